"""Operations whose result shares its input's memory."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._errors import WillRaise
from ...graph.arrays import Array
from ...graph.graph import Graph
from ...graph.symbolic import Shape, product
from .. import views
from .layout import own_copy
from .op import describe, primitive
from .writes import assign, full


def shares_memory(reshaped: Any, x: Any) -> bool:
    return bool(x.flags.c_contiguous or np.may_share_memory(reshaped, x))


def _reshape(x: Any, shape: Shape) -> Any:
    try:
        return x.reshape(shape)
    except ValueError:
        raise ValueError(f"reshape: cannot take the shape {list(shape)}; {describe(x)}") from None


@primitive(view=True, numpy=_reshape)
def reshape(graph: Graph, x: Array, *, shape: Shape) -> Array:
    """One size may be -1. It is a copy if the strides allow no view."""
    shape = views.complete_shape(graph, shape, x.size)
    result = views.reshape(graph, x, shape) or views.reshape(graph, own_copy(graph, x), shape)
    assert result is not None
    return result


reshape.gradient(lambda g, x_shape: reshape(g, shape=x_shape))


def _check_permutation(x: Any, axes: tuple[int, ...]) -> Any:
    if sorted(axes) != list(range(x.ndim)):
        raise ValueError(f"transpose: {list(axes)} is no permutation of the axes; {describe(x)}")
    return x


@primitive(view=True, numpy=lambda x, axes: _check_permutation(x, axes).transpose(axes))
def transpose(graph: Graph, x: Array, *, axes: tuple[int, ...]) -> Array:
    return views.transpose(_check_permutation(x, axes), axes)


transpose.gradient(lambda g, axes: transpose(g, axes=tuple(map(axes.index, range(len(axes))))))


def _parts(key: tuple[Any, ...]) -> tuple[Any, ...]:
    parts = tuple([slice(*part) if type(part) is tuple else part for part in key])
    return parts if ... in parts else (*parts, ...)


@primitive(view=True, numpy=lambda x, key: x[_parts(key)])
def index(graph: Graph, x: Array, *, key: tuple[Any, ...]) -> Array:
    """`key` holds ints, None, an ellipsis, and (start, stop, step) for each slice."""
    try:
        return views.index(graph, x, _parts(key))
    except WillRaise as error:
        raise IndexError(f"{error}; {describe(x)}") from None


def _embed(g: Any, x_shape: Shape, key: tuple[Any, ...]) -> Any:
    has_slices = any(type(part) is tuple and part != (None, None, None) for part in key)
    if not has_slices and product(g._dims) == product(x_shape):
        return reshape(g, shape=x_shape)
    whole = full(0, shape=x_shape, dtype=g._dtype)
    assign(index(whole, key=key), g)
    return whole


index.gradient(_embed)


@primitive(view=True, numpy=lambda x: np.einsum("...ii->...i", x))
def diagonal(graph: Graph, x: Array) -> Array:
    """Of the last two axes, which are equally long."""
    if x.ndim < 2 or not graph.unify(*x.shape[-2:]):
        raise WillRaise("it needs square matrices")
    return x.view(x.shape[:-1], (*x.strides[:-2], x.strides[-2] + x.strides[-1]))


def _embed_diagonal(g: Any, x_shape: Shape) -> Any:
    whole = full(0, shape=x_shape, dtype=g._dtype)
    assign(diagonal(whole), g)
    return whole


diagonal.gradient(_embed_diagonal)


@primitive(view=True, numpy=lambda x: x[...])
def detach(graph: Graph, x: Array) -> Array:
    """The same memory and version, without the history."""
    return x.view(x.shape, x.strides)
