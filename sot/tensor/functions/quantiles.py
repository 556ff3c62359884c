"""Quantiles and medians."""

from __future__ import annotations

import math
from typing import Any

from ...ops.tensor import elementwise as ops
from ..core import Tensor
from .arguments import as_inexact, axes_of, is_sequence, require
from .conventions import with_out, with_pytorch_form
from .conversion import astype
from .joining import stack
from .registry import public
from .selection import take_along_axis
from .sorting import Ranked, argsort, sort

_POSITIONS: dict[str, Any] = {
    "linear": lambda position: position,
    "lower": ops.floor,
    "higher": ops.ceil,
    "nearest": ops.rint,
    "midpoint": lambda position: (ops.floor(position) + ops.ceil(position)) / 2,
}


class _Rows:
    """A tensor with the axes to reduce as one last axis, in which NaN may be skipped."""

    def __init__(self, name: str, x: Tensor, axis: Any, keepdim: bool, skips_nan: bool) -> None:
        axes = axes_of(name, x, axis)
        rows = x.moveaxis(axes, range(-len(axes), 0)).flatten(-len(axes))
        if rows._dims[-1] == 0:
            rows = as_inexact(rows).new_full([*rows._dims[:-1], 1], math.nan)
        self.values, self.kept_axes = rows, axes if keepdim else ()
        count = (~rows.isnan()).sum(-1, None, True)
        self.last = (count - 1).clip(0)  # the rank of the largest number
        self.is_nan = count == 0 if skips_nan else count < rows._dims[-1]

    def finished(self, column: Tensor) -> Tensor:
        if column._dtype.kind == "f":
            column = ops.where(self.is_nan, math.nan, column)
        return column.squeeze(-1).unsqueeze(self.kept_axes)


def _quantiles(
    name: str, x: Tensor, q: Any, axis: Any, keepdim: bool, interpolation: str, skips_nan: bool
) -> Tensor:
    require(interpolation in _POSITIONS, name, f"there is no interpolation {interpolation!r}", x)
    q = q.tolist() if isinstance(q, Tensor) else q
    rows = _Rows(name, as_inexact(x), axis, keepdim, skips_nan)
    ordered = sort(rows.values)

    def at(share: float) -> Tensor:
        require(0 <= share <= 1, name, f"q must be from 0 to 1, not {share}", x)
        position = _POSITIONS[interpolation](astype(rows.last, "float64") * share)
        low, high = (
            take_along_axis(ordered, astype(each(position), "int64"), -1)
            for each in (ops.floor, ops.ceil)
        )
        weight = astype(position % 1, ordered.dtype)
        return rows.finished(ops.where(weight == 0, low, low * (1 - weight) + high * weight))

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
    values, order = rows.values, argsort(rows.values)
    index = take_along_axis(order, rows.last // 2, -1)
    if mode == "min" and axis is not None:
        index = ops.where(rows.is_nan, values.isnan().argmax(-1, True), index)
        low = rows.finished(take_along_axis(values, index, -1))
        return low if is_sequence(axis) else Ranked(low, rows.finished(index))

    def at(index: Tensor) -> Tensor:
        """Equal elements share the gradient."""
        value = take_along_axis(values, index, -1)
        if values._dtype.kind != "f":
            return value
        return ops.where(values == value, values, -math.inf).max(-1, True)

    if mode == "min":
        return rows.finished(at(index))
    high = at(take_along_axis(order, (rows.last + 1) // 2, -1))
    return rows.finished(at(index) * 0.5 + high * 0.5)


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
