"""Windows that slide along an axis, and may overlap."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ..._errors import WillRaise
from ...graph.arrays import Array
from ...graph.graph import Graph
from ...graph.symbolic import Int, Shape
from ..views import normalize_axes
from .gathering import scatter
from .op import describe, primitive
from .promotion import INT64
from .sequences import count_up
from .writes import full

_TOO_LARGE = "the windows do not fit the axis"


def _fits(length: Int, shape: Shape, steps: Shape, start: Int, at_least: Any) -> bool:
    if not all(at_least(size, 1) for size in shape):
        return all(at_least(size, 0) for size in shape)
    reaches = [((n - 1) * step, at_least(step, 0)) for n, step in zip(shape, steps, strict=True)]
    first = start + sum(reach for reach, is_forward in reaches if not is_forward)
    last = start + sum(reach for reach, is_forward in reaches if is_forward)
    return bool(at_least(first, 0) and at_least(length, last + 1))


def _layout(x: Any, axis: int, shape: Shape, steps: Shape) -> tuple[Shape, Shape]:
    strides = [step * x.strides[axis] for step in steps]
    return (
        (*x.shape[:axis], *shape, *x.shape[axis + 1 :]),
        (*x.strides[:axis], *strides, *x.strides[axis + 1 :]),
    )


def _windows(x: Any, axis: int, shape: Any, steps: Any, start: int, overlap: bool) -> Any:
    if not (0 <= axis < x.ndim and _fits(x.shape[axis], shape, steps, start, operator.ge)):
        raise ValueError(f"windows: {_TOO_LARGE}; {describe(x)}")
    first = x[(*[slice(None)] * axis, slice(start, None))]
    sizes, strides = map(list[Any], _layout(x, axis, shape, steps))
    return np.lib.stride_tricks.as_strided(first, sizes, strides, writeable=not overlap)


@primitive(view=True, numpy=_windows)
def windows(
    graph: Graph, x: Array, *, axis: int, shape: Shape, steps: Shape, start: Int, overlap: bool
) -> Array:
    """The axis is replaced by those of `shape`, each of which moves along it by its step.

    Windows that `overlap` are read-only, since a write to them would have no one result.
    """
    normalize_axes([axis], x.ndim)
    if not _fits(x.shape[axis], shape, steps, start, graph.assume.at_least):
        raise WillRaise(_TOO_LARGE)
    result = x.view(*_layout(x, axis, shape, steps), start * x.strides[axis])
    result.is_readonly |= overlap
    return result


def positions(shape: Shape, steps: Shape, start: Int) -> Any:
    """Where along the axis each element of the windows lies, as a tensor."""
    places = full(start, shape=(), dtype=INT64)
    for size, step in zip(shape, steps, strict=True):
        places = places.unsqueeze(-1) + count_up(count=size) * step
    return places


def _added_up(g: Any, x_shape: Shape, axis: int, shape: Shape, steps: Shape, start: Int) -> Any:
    zeros = full(0, shape=x_shape, dtype=g._dtype)
    return scatter(zeros, g, positions(shape, steps, start), axis=axis, mode="add")


windows.gradient(_added_up)
