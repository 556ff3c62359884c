"""Arithmetic on sizes, which needs no tensor."""

from __future__ import annotations

import math
import operator
from collections.abc import Callable
from typing import Any

from ...program.builder import needed_builder
from ...program.numbers import Number
from ...tensor.dtypes import numpy_dtype
from ..table import Int, Ints, Raw, Scalar, fold
from ..values import LONGEST_KNOWN, Known, known


def _is_whole(x: Known) -> bool:
    return numpy_dtype(x.dtype).kind in "bi"


def _is_constant(*numbers: Any) -> bool:
    return Number not in map(type, numbers)


def _extreme(choose: Any) -> Callable[[Any, Any], Any]:
    def extreme(a: Any, b: Any) -> Any:
        is_constant = _is_constant(a, b)
        return choose(a, b) if is_constant else needed_builder().number(choose.__name__, a, b)

    return extreme


def _binary(names: str, function: Callable[[Any, Any], Any], dtype: str | None = None) -> None:
    @fold(names)
    def _(x: Raw, y: Raw) -> Known | None:
        count = len(y.items) if len(x.items) == 1 else len(x.items)
        is_logic = function in (operator.and_, operator.or_)
        if not all(_is_whole(z) and (z.dtype == "bool") == is_logic for z in (x, y)):
            return None
        left, right = (z.items * count if len(z.items) == 1 else z.items for z in (x, y))
        items = [function(a, b) for a, b in zip(left, right, strict=True)]
        return known(items, dtype or x.dtype, max(x.ndim, y.ndim))


_binary("add", operator.add)
_binary("subtract", operator.sub)
_binary("multiply", operator.mul)
_binary("floor_divide", operator.floordiv)
_binary("remainder", operator.mod)
_binary("maximum", _extreme(max))
_binary("minimum", _extreme(min))
_binary("equal", operator.eq, "bool")
_binary("not_equal", operator.ne, "bool")
_binary("less_than", operator.lt, "bool")
_binary("less_equal", operator.le, "bool")
_binary("greater_than", operator.gt, "bool")
_binary("greater_equal", operator.ge, "bool")
_binary("logical_and bitwise_and", operator.and_)
_binary("logical_or bitwise_or", operator.or_)


@fold("logical_not")
def _(x: Raw) -> Known | None:
    return x._replace(items=tuple(item ^ True for item in x.items)) if x.dtype == "bool" else None


@fold("scale")
def _(x: Raw, scale: Scalar, bias: Any, bias_after_scale: bool) -> Known | None:
    if not (x.dtype.startswith("int") and _is_constant(scale) and scale % 1 == bias % 1 == 0):
        return None
    scale, shift = int(scale), int(bias if bias_after_scale else bias * scale)
    items = [item if scale == 1 else item * scale for item in x.items]
    return known([item + shift if shift else item for item in items], x.dtype, x.ndim)


@fold("increment")
def _(x: Raw, value: Any) -> Known | None:
    return known([x.items[0] + int(value)], x.dtype, x.ndim) if _is_whole(x) else None


@fold("cast")
def _(x: Raw, dtype: str) -> Known | None:
    is_same_kind = x.dtype == dtype or {x.dtype, dtype} == {"int32", "int64"}
    is_exact = _is_constant(*x.items) and all(abs(item) < 2**15 for item in x.items)
    return (
        known(x.items, dtype, x.ndim) if is_same_kind or (is_exact and dtype[-1] != "8") else None
    )


@fold("assign memcpy share_data")
def _(x: Raw) -> Any:
    return x


def _with_rank(items: Any, dtype: str, declared: Any) -> Known | None:
    fits = len(declared.shape) == 1 or (not declared.shape and len(items) == 1)
    return Known(tuple(items), dtype, len(declared.shape)) if fits else None


@fold("reshape squeeze unsqueeze")
def _(x: Raw, _: Raw, declared: Any) -> Known | None:
    return _with_rank(x.items, x.dtype, declared)


@fold("stack concat")
def _(parts: Raw, *_: Raw, declared: Any) -> Known | None:
    items = [item for part in parts for item in part.items]
    return _with_rank(items, parts[0].dtype, declared) if len(items) <= LONGEST_KNOWN else None


@fold("slice")
def _(x: Raw, starts: Ints, ends: Ints, decrease_axis: Any) -> Known | None:
    if len(starts) != 1 or not _is_constant(*starts, *ends):
        return None
    if decrease_axis:
        return Known((x.items[starts[0]],), x.dtype, 0)
    return Known(x.items[starts[0] : ends[0]], x.dtype, 1)


@fold("gather")
def _(x: Raw, index: Ints, _: Int, declared: Any) -> Known | None:
    is_fit = _is_constant(*index)
    return _with_rank([x.items[i] for i in index], x.dtype, declared) if is_fit else None


@fold("prod")
def _(x: Raw, *_: Raw, declared: Any) -> Known | None:
    return _with_rank([math.prod(x.items)], x.dtype, declared) if x.dtype[:3] == "int" else None
