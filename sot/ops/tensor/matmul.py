"""The matrix product. Its bits depend on neither the layout nor the number of threads."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._errors import WillRaise
from ...graph.arrays import Array
from ...graph.graph import Graph
from ...graph.symbolic import Shape, product
from .. import views
from ..operands import broadcast, cast
from ..products import multiply_stacks
from .dense import Product, common_dtype
from .layout import contiguous
from .op import Op
from .promotion import FLOAT32, require_kinds
from .views import reshape


def _as_matrices(array: Array, transposes: bool, vector_is_row: bool) -> Array:
    if array.ndim == 1:
        column = array.view((*array.shape, 1), (*array.strides, 0))
        return views.transpose(column, (1, 0)) if vector_is_row else column
    *batch, rows, columns = range(array.ndim)
    return views.transpose(array, (*batch, columns, rows)) if transposes else array


def _multiply(graph: Graph, a: Array, b: Array) -> Array:
    if a.dtype.char == "e":
        return cast(graph, _multiply(graph, *(cast(graph, x, FLOAT32) for x in (a, b))), a.dtype)
    if a.dtype.kind != "f":
        return multiply_stacks(graph, np.matmul, contiguous(graph, a), contiguous(graph, b))
    batch, stacks = broadcast(graph, [x.view(x.shape[:-2], x.strides[:-2]) for x in (a, b)])
    operands = [
        x.view((*batch, *x.shape[-2:]), (*stack.broadcast_strides(len(batch)), *x.strides[-2:]))
        for x, stack in zip((a, b), stacks, strict=True)
    ]
    result = graph.new_array(a.dtype, (*batch, a.shape[-2], b.shape[-1]))
    graph.add(Product("matmul", settings=[False]), operands, [result])
    return result


def _lower(graph: Graph, x: Array, y: Array, *, transpose_x: bool, transpose_y: bool) -> Array:
    require_kinds("matmul", "iufc", common_dtype("matmul", x, y), x, y)
    if not (x.ndim and y.ndim):
        raise WillRaise("each tensor needs at least one axis")
    a, b = _as_matrices(x, transpose_x, True), _as_matrices(y, transpose_y, False)
    if not graph.unify(a.shape[-1], b.shape[-2]):
        raise WillRaise("the first matrix must have as many columns as the second has rows")
    result = _multiply(graph, a, b)
    if min(x.ndim, y.ndim) > 1:
        return result
    return views.index(graph, result, (..., *(slice(None) if z.ndim > 1 else 0 for z in (x, y))))


def matmul(x: Any, y: Any, *, transpose_x: bool = False, transpose_y: bool = False) -> Any:
    """As `numpy.matmul`. The transposes swap the last two axes, and leave a vector alone."""
    return MATMUL(x, y, transpose_x=transpose_x, transpose_y=transpose_y)


def _tall(tensor: Any, shape: Shape) -> Any:
    return reshape(tensor, shape=(product(shape[:-1]), shape[-1]))


def _without_vectors(g: Any, x_shape: Shape, y_shape: Shape) -> Any:
    """The result's gradient with the axes of length 1 that a vector's product lacks."""
    shape = g._dims
    if len(y_shape) == 1:
        shape = (*shape, 1)
    if len(x_shape) == 1:
        shape = (*shape[:-1], 1, shape[-1])
    return g if len(shape) == len(g._dims) else reshape(g, shape=shape)


def _of_x(
    g: Any, y: Any, x_shape: Shape, y_shape: Shape, transpose_x: bool, transpose_y: bool
) -> Any:
    g = _without_vectors(g, x_shape, y_shape)
    if len(y_shape) == 1:
        y, transpose_y = reshape(y, shape=(*y_shape, 1)), False
    if transpose_x and len(x_shape) > 1:
        return matmul(y, g, transpose_x=transpose_y, transpose_y=True)
    return matmul(g, y, transpose_y=not transpose_y)


def _of_y(
    g: Any, x: Any, x_shape: Shape, y_shape: Shape, transpose_x: bool, transpose_y: bool
) -> Any:
    g = _without_vectors(g, x_shape, y_shape)
    if len(x_shape) == 1:
        x, transpose_x = reshape(x, shape=(1, *x_shape)), False
    elif len(x_shape) > 2 and len(y_shape) <= 2 and not transpose_x:
        x, g = _tall(x, x_shape), _tall(g, g._dims)  # one product sums over the batch too
    if transpose_y or len(y_shape) == 1:
        return matmul(g, x, transpose_x=True, transpose_y=transpose_x)
    return matmul(x, g, transpose_x=not transpose_x)


MATMUL = Op("matmul", _lower, any_layout=True).gradient(_of_x, _of_y)
