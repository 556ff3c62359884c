"""Running totals and extremes, and integrals."""

from __future__ import annotations

from typing import Any

from ...ops.tensor import sequences
from ...ops.tensor.op import Op
from ...ops.tensor.promotion import INT64
from ..core import Tensor
from .arguments import along_one_axis, as_inexact, axis_of, require
from .conventions import with_out
from .conversion import astype
from .registry import named, public
from .selection import take_along_axis
from .shapes import along
from .sorting import Ranked


def _running(op: Op, x: Tensor, axis: Any, dtype: Any) -> Tensor:
    rows, normal = along_one_axis(op.name, x if dtype is None else astype(x, dtype), axis)
    result = op(rows, axis=normal)
    return result if x.ndim or axis is None else result.view_as(x)


@public
@with_out
def cumsum(x: Tensor, axis: Any = None, dtype: Any = None, name: str | None = None) -> Tensor:
    """Bools and ints are added as int64."""
    is_whole = dtype is None and x._dtype.kind in "biu"
    return _running(sequences.cumsum, x, axis, INT64 if is_whole else dtype)


@public
@with_out
def cumprod(x: Tensor, dim: Any = None, dtype: Any = None, name: str | None = None) -> Tensor:
    return _running(sequences.cumprod, x, dim, dtype)


@public
def logcumsumexp(x: Tensor, axis: Any = None, dtype: Any = None, name: str | None = None) -> Tensor:
    return _running(sequences.logcumsumexp, as_inexact(x), axis, dtype)


def _extreme_so_far(word: str, largest: bool) -> None:
    def call(x: Tensor, axis: Any = None, dtype: Any = "int64", name: str | None = None) -> Ranked:
        rows, normal = along_one_axis(word, x, axis)
        indices = sequences.running_extreme(rows, axis=normal, largest=largest)
        found = take_along_axis(rows, indices, normal), astype(indices, dtype)
        return Ranked(*(y if x.ndim or axis is None else y.view_as(x) for y in found))

    public(named(word, call))


_extreme_so_far("cummax", largest=True)
_extreme_so_far("cummin", largest=False)


def _trapezoids(name: str, y: Tensor, x: Tensor | None, dx: Any, axis: int) -> Tensor:
    require(x is None or dx is None, name, "it takes x or dx, but not both", y)
    axis = axis_of(name, y, axis)
    widths = 1 if dx is None else dx
    if x is not None:
        widths = x.diff().unsqueeze([-1] * (y.ndim - axis - 1)) if x.ndim == 1 else x.diff(1, axis)
    return (along(y, axis, (1, None, None)) + along(y, axis, (None, -1, None))) * widths * 0.5


@public
def trapezoid(
    y: Tensor, x: Tensor | None = None, dx: Any = None, axis: int = -1, name: str | None = None
) -> Tensor:
    return _trapezoids("trapezoid", y, x, dx, axis).sum(axis)


@public
def cumulative_trapezoid(
    y: Tensor, x: Tensor | None = None, dx: Any = None, axis: int = -1, name: str | None = None
) -> Tensor:
    return cumsum(_trapezoids("cumulative_trapezoid", y, x, dx, axis), axis)
