"""Order, ranks and counts."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

from ...ops.tensor import sequences
from ..core import Tensor
from .arguments import along_one_axis, axis_of, integer, require
from .conventions import with_out
from .conversion import astype, clone
from .creation import arange
from .registry import function, public
from .selection import take_along_axis, where
from .shapes import along


class Ranked(NamedTuple):
    values: Tensor
    indices: Tensor


@public
def argsort(
    x: Tensor,
    axis: int = -1,
    descending: bool = False,
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    """It is always stable."""
    axis, rows = axis_of("sort", x, axis), x if x.ndim else x.flatten()
    order = sequences.argsort(rows, axis=axis, descending=bool(descending))
    return order if x.ndim else order.view_as(x)


@public
def sort(
    x: Tensor,
    axis: int = -1,
    descending: bool = False,
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    return take_along_axis(x, argsort(x, axis, descending), axis) if x.ndim else clone(x)


@public
@with_out
def msort(input: Tensor) -> Tensor:
    return sort(input, 0)


def _first_smallest(x: Tensor, axis: int) -> Tensor:
    """Unlike for `argmin`, a NaN counts as the largest."""
    if x._dtype.kind != "f":
        return x.argmin(axis, True)
    smallest = where(x.isnan(), math.inf, x.detach()).min(axis, True)
    return (x == smallest).argmax(axis, True)


def _ranks(name: str, x: Tensor, k: Any, axis: Any, largest: bool, only_last: bool) -> Ranked:
    axis, k = axis_of(name, x, -1 if axis is None else axis), integer(k)
    if not x.ndim:
        return Ranked(*(y.view_as(x) for y in _ranks(name, x.flatten(), k, 0, largest, only_last)))
    fits = only_last <= k <= x._dims[axis]
    require(fits, name, f"axis {axis} has no {k} elements to choose", x)
    if k == 1:
        indices = x.argmax(axis, True) if largest else _first_smallest(x, axis)
    else:
        indices = clone(
            along(argsort(x, axis, largest), axis, (k - 1 if only_last else 0, k, None))
        )
    return Ranked(take_along_axis(x, indices, axis), indices)


@public
@with_out
def topk(
    x: Tensor,
    k: Any,
    axis: int | None = None,
    largest: bool = True,
    sorted: bool = True,
    name: str | None = None,
) -> Ranked:
    return _ranks("topk", x, k, axis, largest, only_last=False)


@public
def kthvalue(
    x: Tensor, k: int, axis: int | None = None, keepdim: bool = False, name: str | None = None
) -> Ranked:
    found = _ranks("kthvalue", x, k, axis, largest=False, only_last=True)
    return found if keepdim else Ranked(*(y.squeeze(-1 if axis is None else axis) for y in found))


@public
def mode(x: Tensor, axis: int = -1, keepdim: bool = False, name: str | None = None) -> Ranked:
    """The smallest of the commonest values, and its last position."""
    rows, axis = along_one_axis("mode", x, axis)
    order = argsort(rows, axis)
    ordered = take_along_axis(rows.detach(), order, axis)
    positions = arange(rows._dims[axis]).unsqueeze([-1] * (rows.ndim - axis - 1))
    starts = where(ordered != ordered.roll(1, axis), positions, 0)
    repeats = positions - starts.cummax(axis).values
    indices = take_along_axis(order, repeats.argmax(axis, True), axis)
    found = take_along_axis(rows, indices, axis), indices
    return Ranked(*(y if keepdim and x.ndim else y.squeeze(axis) for y in found))


@function
@with_out
def searchsorted(
    sorted_sequence: Tensor,
    values: Tensor,
    out_int32: bool = False,
    right: bool = False,
    name: str | None = None,
    *,
    side: str | None = None,
    sorter: Tensor | None = None,
) -> Tensor:
    """`sorter` has the indices that sort the sequence, if that is not sorted yet."""
    fits = side in (None, "right") or (side == "left" and not right)
    require(fits, "searchsorted", f"side={side!r} does not go with right={right}", values)
    if sorter is not None:
        sorted_sequence = take_along_axis(sorted_sequence, sorter, -1)
    found = sequences.searchsorted(sorted_sequence, values, right=bool(right or side == "right"))
    return astype(found, "int32") if out_int32 else found


@public
@with_out
def bucketize(
    x: Tensor,
    sorted_sequence: Tensor,
    out_int32: bool = False,
    right: bool = False,
    name: str | None = None,
) -> Tensor:
    return searchsorted(sorted_sequence, x, out_int32, right)
