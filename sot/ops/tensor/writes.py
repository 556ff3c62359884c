"""Making tensors out of nothing, and changing those that exist."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from ...graph.arrays import Array, Buffer, DType, dense_strides
from ...graph.graph import Graph
from ...graph.symbolic import Shape
from .. import memory
from ..operands import Operand
from .elementwise import cast, conj
from .op import OPS, primitive
from .promotion import as_dtype


def _full(value: Any, shape: tuple[int, ...], dtype: DType) -> Any:
    if shape and min(shape) < 0:
        raise ValueError(f"full: the shape {list(shape)} has a negative size")
    if type(value) is int and not value:
        return np.zeros(shape, dtype)
    with np.errstate(all="ignore"):
        return np.full(shape, np.array(value).astype(dtype))


@primitive(any_layout=True, numpy=_full)
def full(graph: Graph, value: Operand, *, shape: Shape, dtype: DType) -> Array:
    """`value` is a number, or a tensor without axes."""
    result = memory.empty(graph, shape, dtype)
    memory.check_target(graph, result, value.shape if isinstance(value, Array) else ())
    memory.store(graph, result, as_dtype(graph, value, dtype))
    return result


def _decode(data: bytes, shape: tuple[int, ...], dtype: DType) -> Any:
    return np.frombuffer(data, dtype).reshape(shape).copy()


@primitive(numpy=_decode)
def constant(graph: Graph, *, data: bytes, shape: tuple[int, ...], dtype: DType) -> Array:
    strides = dense_strides(shape, dtype.itemsize, range(len(shape)))
    return Array(Buffer(dtype, shape, strides, -1, graph.assume.input(_decode(data, shape, dtype))))


@primitive(effect=True)
def overwrite(graph: Graph, target: Array, value: Operand) -> None:
    """`target[...] = value`, which neither counts as a version nor enters the history."""
    origin = target.buffer.origin
    if target.is_readonly or not (origin is None or graph.assume.can_write(origin)):
        raise ValueError(
            "windows that overlap, from `unfold` or `as_strided`, cannot be written. "
            "Write to the tensor that they lie on, or to a clone of them"
        )
    while isinstance(value, Array) and value.ndim > target.ndim and graph.is_one(value.shape[0]):
        value = value.view(value.shape[1:], value.strides[1:])
    memory.check_target(graph, target, value.shape if isinstance(value, Array) else ())
    memory.store(graph, target, as_dtype(graph, value, target.dtype))


@primitive(effect=True)
def assign(graph: Graph, target: Array, value: Operand) -> None:
    """`target[...] = value`, as a new version with a gradient."""
    overwrite.function(graph, target, value)


def _windows(g: Any, path: tuple[Any, ...]) -> list[Any]:
    windows = [g]
    for op, attrs in path:
        windows.append(op(windows[-1], **dict(attrs)))
    return windows


def _outside_the_window(g: Any, path: tuple[Any, ...]) -> Any:
    windows = _windows(cast(g, dtype=g._dtype), path)
    assign(windows[-1], 0)
    for outer, inner in reversed(list(itertools.pairwise(windows))):
        if outer._storage is not inner._storage:  # a reshape had to copy
            assign(outer, OPS["reshape"](inner, shape=outer._dims))
    return windows[0]


def _inside_the_window(g: Any, path: tuple[Any, ...]) -> Any:
    """A rule sees the conjugate of a complex gradient, which a change of dtype must not."""
    window = _windows(g, path)[-1]
    return window if window._dtype == g._dtype else conj(_windows(conj(g), path)[-1])


# On the tape the target is the base, and `path` has the views that lead to what was written.
assign.gradient(_outside_the_window, _inside_the_window)


@primitive(effect=True)
def set_stop_gradient(graph: Graph, x: Array, *, stop: bool) -> None:
    """Changes no data. It is an operation so that whoever records sees it."""


@primitive(effect=True)
def become(graph: Graph, x: Array, view: Array) -> None:
    """Give a tensor the memory, shape and history of another, as `reshape_` and `cast_` do."""
