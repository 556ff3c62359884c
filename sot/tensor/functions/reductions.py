"""Sums, extremes and statistics over axes."""

from __future__ import annotations

import math
from typing import Any

from ...ops.tensor import reductions as ops
from ...ops.tensor import sequences
from ...ops.tensor.elementwise import where
from ...ops.tensor.neural.softmax import softmax as softmax_op
from ...ops.tensor.op import Op
from ...ops.tensor.promotion import INT64
from ..core import Tensor
from .arguments import along_one_axis, as_inexact, axes_of, require
from .conventions import into, with_out
from .conversion import astype
from .registry import alias, named, public


def _reduce(op: Op, x: Tensor, axis: Any, keepdim: bool) -> Tensor:
    return op(x, axes=axes_of(op.name, x, axis), keepdim=bool(keepdim))


def _plain(op: Op) -> Any:
    def call(x: Tensor, axis: Any = None, keepdim: bool = False, name: str | None = None) -> Tensor:
        return _reduce(op, x, axis, keepdim)

    return public(with_out(named(op.name.removeprefix("reduce_"), call)))


max, min, all, any = map(_plain, (ops.reduce_max, ops.reduce_min, ops.reduce_all, ops.reduce_any))
alias("max", "amax")
alias("min", "amin")


def _as(x: Tensor, dtype: Any) -> Tensor:
    return x if dtype is None else astype(x, dtype)


@public
@with_out
def sum(
    x: Tensor, axis: Any = None, dtype: Any = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """Bools and signed ints are added as int64."""
    if type(dtype) is bool:  # in PyTorch's order of arguments
        dtype, keepdim = keepdim or None, dtype
    x = _as(x, INT64 if dtype is None and x._dtype.kind in "bi" else dtype)
    return _reduce(ops.reduce_any if x._dtype.kind == "b" else ops.reduce_sum, x, axis, keepdim)


@public
def reduce_as(x: Tensor, target: Tensor, name: str | None = None) -> Tensor:
    """The sum that undoes broadcasting `target` to the shape of `x`."""
    sizes = (1,) * (x.ndim - target.ndim) + target._dims
    axes = [i for i, (n, m) in enumerate(zip(sizes, x._dims, strict=False)) if n != m]
    fits = x.ndim >= target.ndim and not [i for i in axes if sizes[i] != 1]
    require(fits, "reduce_as", "the target cannot be broadcast to the tensor's shape", x, target)
    return (sum(x, axes) if axes else sum(x.unsqueeze(0), 0)).view_as(target)


@public
@with_out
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
    x: Tensor,
    axis: Any = None,
    keepdim: bool = False,
    dtype: Any = None,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    return into(out, _reduce(ops.reduce_prod, _as(x, dtype), axis, keepdim))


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
@with_out
def var(
    x: Tensor,
    axis: Any = None,
    unbiased: bool | None = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    correction: float = 1,
) -> Tensor:
    x = as_inexact(x)
    count = math.prod(x._dims[each] for each in axes_of("var", x, axis))
    count -= correction if unbiased is None else int(unbiased)
    centered = x - mean(x, axis, True)
    centered = centered.abs() if x._dtype.kind == "c" else centered
    return sum(centered * centered, axis, None, keepdim) / (count if count > 0 else 0)


@public
def std(
    x: Tensor,
    axis: Any = None,
    unbiased: bool = True,
    keepdim: bool = False,
    name: str | None = None,
    *,
    correction: float = 1,
) -> Tensor:
    return var(x, axis, None if unbiased else False, keepdim, correction=correction).sqrt()


@public
@with_out
def logsumexp(
    x: Tensor, axis: Any = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    x = as_inexact(x)
    peak = ops.reduce_peak(x.detach(), axes=axes_of("logsumexp", x, axis), keepdim=True)
    peak = where(peak.isfinite(), peak, 0)
    result = sum((x - peak).exp(), axis, None, keepdim).log()
    return result + peak.view_as(result)


@public
@with_out
def softmax(input: Tensor, dim: int | None = None, dtype: Any = None) -> Tensor:
    """By default along axis 0 of a tensor with 0, 1 or 3 axes, and otherwise along axis 1."""
    x = _as(input, dtype)
    rows, axis = along_one_axis("softmax", x, int(x.ndim not in (0, 1, 3)) if dim is None else dim)
    wide = astype(rows, "float32") if x._dtype.char == "e" else rows
    return astype(softmax_op(wide, axis=axis, log=False), x.dtype).view_as(x)


def _position(word: str, largest: bool) -> Any:
    def call(
        x: Tensor,
        axis: Any = None,
        keepdim: bool = False,
        dtype: Any = "int64",
        name: str | None = None,
    ) -> Tensor:
        rows, normal = along_one_axis(word, x, axis)
        found = sequences.find_extreme(rows, axis=normal, largest=largest)
        if keepdim:
            found = found.unsqueeze(normal if rows is x else [0] * x.ndim)
        return astype(found, dtype)

    return public(named(word, call))


argmax, argmin = _position("argmax", largest=True), _position("argmin", largest=False)
