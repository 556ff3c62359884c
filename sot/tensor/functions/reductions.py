"""Sums, extremes and statistics over axes."""

from __future__ import annotations

import math
from typing import Any

from ...ops.tensor import reductions as ops
from ...ops.tensor import sequences
from ...ops.tensor.elementwise import where
from ...ops.tensor.op import Op
from ...ops.tensor.promotion import INT64
from ..core import Tensor
from .arguments import axes_of, axis_of
from .conversion import astype
from .registry import alias, named, public


def _reduce(op: Op, x: Tensor, axis: Any, keepdim: bool) -> Tensor:
    return op(x, axes=axes_of(op.name, x, axis), keepdim=bool(keepdim))


def _plain(op: Op) -> Any:
    def call(x: Tensor, axis: Any = None, keepdim: bool = False, name: str | None = None) -> Tensor:
        return _reduce(op, x, axis, keepdim)

    return public(named(op.name.removeprefix("reduce_"), call))


max, min, all, any = map(_plain, (ops.reduce_max, ops.reduce_min, ops.reduce_all, ops.reduce_any))
alias("max", "amax")
alias("min", "amin")


def _as(x: Tensor, dtype: Any) -> Tensor:
    return x if dtype is None else astype(x, dtype)


def _for_adding(x: Tensor, dtype: Any) -> Tensor:
    return _as(x, INT64 if dtype is None and x._dtype.kind in "bi" else dtype)


@public
def sum(
    x: Tensor, axis: Any = None, dtype: Any = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """Bools and signed ints are added as int64."""
    if type(dtype) is bool:  # in PyTorch's order of arguments
        dtype, keepdim = None, dtype
    return _reduce(ops.reduce_sum, _for_adding(x, dtype), axis, keepdim)


@public
def mean(
    x: Tensor,
    axis: Any = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    dtype: Any = None,
) -> Tensor:
    return _reduce(ops.reduce_mean, _as(x, dtype), axis, keepdim)


@public
def prod(
    x: Tensor, axis: Any = None, keepdim: bool = False, dtype: Any = None, name: str | None = None
) -> Tensor:
    return _reduce(ops.reduce_prod, _as(x, dtype), axis, keepdim)


@public
def count_nonzero(
    x: Tensor, axis: Any = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    return sum(x != 0, axis, None, keepdim)


@public
def nansum(
    x: Tensor, axis: Any = None, dtype: Any = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    return sum(where(x.isnan(), 0, x), axis, dtype, keepdim)


@public
def nanmean(x: Tensor, axis: Any = None, keepdim: bool = False, name: str | None = None) -> Tensor:
    return nansum(x, axis, None, keepdim) / sum(~x.isnan(), axis, x.dtype, keepdim)


@public
def var(
    x: Tensor,
    axis: Any = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    correction: float = 1,
) -> Tensor:
    count = math.prod(x._dims[each] for each in axes_of("var", x, axis))
    count -= correction if unbiased is None else int(unbiased)
    centered = x - mean(x, axis, True)
    return sum(centered * centered, axis, None, keepdim) / (count if count > 0 else 0)


@public
def std(
    x: Tensor,
    axis: Any = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    correction: float = 1,
) -> Tensor:
    return var(x, axis, unbiased, keepdim, correction=correction).sqrt()


@public
def logsumexp(
    x: Tensor, axis: Any = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    peak = max(x.detach(), axis, True)
    peak = where(peak.isfinite(), peak, 0)
    result = sum((x - peak).exp(), axis, None, keepdim).log()
    return result + peak.view_as(result)


def _along_one_axis(name: str, x: Tensor, axis: Any) -> tuple[Tensor, int]:
    """Without an axis, the tensor counts as flat."""
    normal = 0 if axis is None else axis_of(name, x, axis)
    return x.flatten() if axis is None or not x.ndim else x, normal


def _position(word: str, largest: bool) -> Any:
    def call(
        x: Tensor,
        axis: Any = None,
        keepdim: bool = False,
        dtype: Any = "int64",
        name: str | None = None,
    ) -> Tensor:
        rows, normal = _along_one_axis(word, x, axis)
        found = sequences.find_extreme(rows, axis=normal, largest=largest)
        if keepdim:
            found = found.unsqueeze(normal if rows is x else [0] * x.ndim)
        return astype(found, dtype)

    return public(named(word, call))


argmax, argmin = _position("argmax", largest=True), _position("argmin", largest=False)


@public
def cumsum(x: Tensor, axis: Any = None, dtype: Any = None, name: str | None = None) -> Tensor:
    x, axis = _along_one_axis("cumsum", _for_adding(x, dtype), axis)
    return sequences.cumsum(x, axis=axis)


@public
def cumprod(x: Tensor, dim: Any = None, dtype: Any = None, name: str | None = None) -> Tensor:
    x, axis = _along_one_axis("cumprod", _as(x, dtype), dim)
    return sequences.cumprod(x, axis=axis)
