"""Quantiles and medians."""

from __future__ import annotations

import math
from typing import Any

from ...ops.tensor import elementwise as ops
from ...ops.tensor import views
from ...ops.tensor.reductions import reduce_all, reduce_any
from ..core import Tensor
from ..state import state
from .arguments import as_inexact, axes_of, is_sequence, require
from .conventions import with_out, with_pytorch_form
from .conversion import astype, clone
from .joining import stack
from .registry import public
from .selection import take_along_axis
from .sorting import Ranked, argsort


def _floor(x: Any) -> Any:
    return ops.floor(x) if isinstance(x, Tensor) else float(math.floor(x))


def _ceil(x: Any) -> Any:
    return ops.ceil(x) if isinstance(x, Tensor) else float(math.ceil(x))


_POSITIONS: dict[str, Any] = {
    "linear": lambda position: position,
    "lower": _floor,
    "higher": _ceil,
    "nearest": lambda x: ops.rint(x) if isinstance(x, Tensor) else float(round(x)),
    "midpoint": lambda position: (_floor(position) + _ceil(position)) / 2,
}


class _Rows:
    """A tensor with the axes to reduce as one last axis, and its order. NaN may be skipped.

    `last` is the rank of the largest number. It is an int where that is known and the same for
    all rows, which saves most operations, and otherwise a column. Both give the same bits.
    """

    def __init__(self, name: str, x: Tensor, axis: Any, keepdim: bool, skips_nan: bool) -> None:
        axes = axes_of(name, x, axis)
        is_last = axes == (x.ndim - 1,)
        rows = x if is_last else x.moveaxis(axes, range(-len(axes), 0)).flatten(-len(axes))
        if rows._dims[-1] < 1:  # a saved model would take `== 0` for a short cut that it can skip
            rows = as_inexact(rows).new_full([*rows._dims[:-1], 1], math.nan)
        self.values, self.kept_axes, self.order = rows, axes if keepdim else (), argsort(rows)
        nans = rows.isnan()
        self.is_nan = (reduce_all if skips_nan else reduce_any)(
            nans, axes=(rows.ndim - 1,), keepdim=True
        )
        self.last = rows._dims[-1] - 1
        if skips_nan or type(self.last) is not int:
            self.last = ((~nans).sum(-1, None, True) - 1).clip(0)

    def sorted(self) -> Tensor:
        return take_along_axis(self.values, self.order, -1)

    def finished(self, column: Tensor) -> Tensor:
        if column._dtype.kind == "f":
            column = ops.where(self.is_nan, math.nan, column)
        column = views.index(column, key=(..., 0))
        return column.unsqueeze(self.kept_axes) if self.kept_axes else column


def _column(rows: Tensor, rank: Any) -> Tensor:
    if isinstance(rank, Tensor):
        return take_along_axis(rows, astype(rank, "int64"), -1)
    return views.index(rows, key=(..., int(rank), None))


def _quantiles(
    name: str, x: Tensor, q: Any, axis: Any, keepdim: bool, interpolation: str, skips_nan: bool
) -> Tensor:
    require(interpolation in _POSITIONS, name, f"there is no interpolation {interpolation!r}", x)
    q = q.tolist() if isinstance(q, Tensor) else q
    rows = _Rows(name, as_inexact(x), axis, keepdim, skips_nan)
    ordered, dtype = rows.sorted(), rows.values._dtype

    def at(share: float) -> Tensor:
        require(0 <= share <= 1, name, f"q must be from 0 to 1, not {share}", x)
        last = rows.last
        if type(last) is int and type(share) not in (int, float):
            last = rows.order.new_full([1] * rows.order.ndim, last)
        last = float(last) if type(last) is int else astype(last, "float64")
        position = _POSITIONS[interpolation](last * share)
        low, high = (_column(ordered, each(position)) for each in (_floor, _ceil))
        if isinstance(position, Tensor):
            weight = astype(position % 1, dtype)
            return rows.finished(ops.where(weight == 0, low, low * (1 - weight) + high * weight))
        weight = dtype.type(position % 1).real
        if weight:
            low = low * float(1 - weight) + high * float(weight)
        return rows.finished(low)

    results = [at(share) for share in (q if is_sequence(q) else [q])]
    return results[0] if len(results) == 1 else stack(results)


@public
@with_out
def quantile(
    x: Tensor,
    q: Any,
    axis: Any = None,
    keepdim: bool = False,
    interpolation: str = "linear",
    name: str | None = None,
) -> Tensor:
    return _quantiles("quantile", x, q, axis, keepdim, interpolation, skips_nan=False)


@public
def nanquantile(
    x: Tensor, q: Any, axis: Any = None, keepdim: bool = False, interpolation: str = "linear"
) -> Tensor:
    return _quantiles("nanquantile", x, q, axis, keepdim, interpolation, skips_nan=True)


def _median(name: str, x: Tensor, axis: Any, keepdim: bool, mode: str, skips_nan: bool) -> Any:
    require(mode in ("avg", "min"), name, "mode must be 'avg' or 'min'", x)
    rows = _Rows(name, as_inexact(x) if mode == "avg" else x, axis, keepdim, skips_nan)
    values = rows.values
    if mode == "min" and axis is not None:
        index = _column(rows.order, rows.last // 2)
        index = ops.where(rows.is_nan, values.isnan().argmax(-1, True), index)
        low = rows.finished(take_along_axis(values, index, -1))
        return low if is_sequence(axis) else Ranked(low, rows.finished(index))
    ordered = rows.sorted()
    if values._dtype.kind != "f":
        return clone(rows.finished(_column(ordered, rows.last // 2)))
    # A recorded program may be run with gradients later.
    is_tracked = state.recorder is not None or not values.stop_gradient

    def at(rank: Any) -> Tensor:
        """Equal elements share the gradient."""
        value = _column(ordered, rank)
        return ops.where(values == value, values, -math.inf).max(-1, True) if is_tracked else value

    middle = at(rows.last // 2)
    if mode == "avg":
        middle = middle * 0.5 + at((rows.last + 1) // 2) * 0.5
    return rows.finished(middle + 0.0)  # which of 0 and -0 was chosen must not show


@with_out
def _lower_median(x: Tensor, axis: Any = None, keepdim: bool = False, mode: str = "min") -> Any:
    return _median("median", x, axis, keepdim, mode, skips_nan=False)


@public
@with_out
@with_pytorch_form(_lower_median)
def median(
    x: Tensor,
    axis: int | None = None,
    keepdim: bool = False,
    mode: str = "avg",
    name: str | None = None,
) -> Any:
    """With `mode="min"` it is the lower of two middles, and along an axis it has its indices."""
    return _median("median", x, axis, keepdim, mode, skips_nan=False)


@public
def nanmedian(
    x: Tensor, axis: Any = None, keepdim: bool = False, mode: str = "avg", name: str | None = None
) -> Any:
    return _median("nanmedian", x, axis, keepdim, mode, skips_nan=True)
