"""Arithmetic on numbers whose class may depend on the path taken."""

from __future__ import annotations

import functools
import itertools
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._errors import Unsupported
from ...compiler.regions.language import Register
from ...compiler.scalars import arithmetic, integers
from ...compiler.scalars.arithmetic import FUNCTIONS
from ...compiler.scalars.values import (
    Scalar,
    Word,
    is_python,
)
from ...graph.arrays import DTYPES, DType
from ...ops.calls import rehearse_quietly
from . import callouts, merging
from .values import Either, Value, is_number, members, primary

if TYPE_CHECKING:
    from .translator import Translator

_INT64, _FLOAT64 = DTYPES["l"], DTYPES["d"]


def truth(r: Translator, value: Value) -> Register:
    if type(value) is Either:
        top = primary(value)
        if top is None or top.real.kind == "f":
            either = merging.dispatch(r, lambda x: Scalar(bool, truth(r, x)), value)
            return either.real  # type: ignore[no-any-return]
        value = top
    return arithmetic.truth(r.b, value)


def convert(r: Translator, value: Value, dtype: DType, wraps: bool = False) -> Scalar:
    """A number that does not fit leaves the loop, unless it is one of NumPy's ints and `wraps`."""
    if dtype.kind == "b":
        return Scalar(dtype.type, truth(r, value))
    if type(value) is Either:
        top = primary(value)
        if top and top.dtype.kind in "iu" and dtype.kind in "iu" and not wraps:
            value = Scalar(int, top.real)
        elif top and top.dtype == dtype and dtype.kind in "fc":
            value = top
        else:
            return merging.dispatch(r, lambda x: convert(r, x, dtype, wraps), value)  # type: ignore[no-any-return]
    return arithmetic.convert(r.b, value, dtype, wraps)


def is_index(value: Value) -> bool:
    return all(type(x) is Scalar and x.dtype.kind in "iu" for x in members(value))


def to_index(r: Translator, value: Value) -> Register:
    if not is_index(value := r.use(value)):
        raise Unsupported("something other than an int is used as an index or a size")
    return convert(r, value, _INT64).real


def _is_uniform(symbol: str, plans: dict[tuple[type, type], tuple[type, DType]]) -> bool:
    """Whether one computation serves all the members of the operands."""
    classes, dtypes = {cls for cls, _ in plans.values()}, {dtype for _, dtype in plans.values()}
    if len(dtypes) > 1 or any(arithmetic.needs_exact_ints(symbol, *pair) for pair in plans):
        return False
    if not any(map(is_python, classes)):
        return len(classes) == 1
    if any(is_python(cls) != all(map(is_python, pair)) for pair, (cls, _) in plans.items()):
        return False
    is_alike = symbol not in ("<<", ">>", "**") if _INT64 in dtypes else _FLOAT64 in dtypes
    has_word = any(Word in pair for pair in plans)
    return is_alike and not has_word and len(classes) == len(set(map(is_python, classes)))


def _tagged(r: Translator, classes: set[type], result: Scalar, *operands: Value) -> Value:
    """The result as Python's if all the operands are, and otherwise as NumPy's."""
    choices = [result._replace(cls=cls) for cls in sorted(classes, key=is_python)]
    if len(choices) == 1:
        return choices[0]
    tag = r.tag(choices[1])
    for operand in operands:
        for member in members(operand):
            if not is_python(member.cls):
                test = merging.is_member(r, operand, member)
                tag = r.b.emit("select_i", test, r.tag(choices[0]), tag)
    return Either(tag, tuple(choices))


def binary(r: Translator, symbol: str, a: Value, b: Value) -> Value:
    function = FUNCTIONS[symbol]
    if type(a) is type(b) is Scalar and None not in (a.constant, b.constant):
        is_modest = symbol not in ("**", "<<") or abs(b.constant) < 1024
        if is_modest and all(is_python(x.cls) for x in (a, b)):
            return r.adopt(rehearse_quietly(function, a.constant, b.constant))
    if integers.is_integer(a) and integers.is_integer(b):
        if (exact := integers.binary(r.b, symbol, a, b)) is not None:
            return exact
        if symbol == "**":
            a = convert(r, r.use(a), _FLOAT64)._replace(cls=float)
    a, b = r.use(a), r.use(b)
    pairs = itertools.product(*([x.cls for x in members(value)] for value in (a, b)))
    plans = {pair: arithmetic.plan(symbol, *pair) for pair in pairs}
    if len(plans) > 1 and not _is_uniform(symbol, plans):
        return merging.dispatch(r, functools.partial(binary, r, symbol), a, b)
    (cls, dtype), classes = next(iter(plans.values())), {plan[0] for plan in plans.values()}
    first, second = (min(members(value), key=lambda x: x.cls is not complex) for value in (a, b))
    converted = convert(r, a, dtype), convert(r, b, dtype)
    if (parts := arithmetic.compute(r.b, symbol, (first, second), converted, classes)) is None:
        return callouts.call(r, function, [a, b])
    result = Scalar(cls, *parts)
    return result if result.imag else _tagged(r, classes, result, a, b)


def unary(r: Translator, function: Any, value: Value) -> Value:
    """`-x`, `+x`, `~x` and `abs(x)`"""
    if integers.is_integer(value) and function is not abs:
        start = r.number(-1 if function is operator.invert else 0)
        return binary(r, "+" if function is operator.pos else "-", start, value)
    value = r.use(value)
    if type(value) is Either:
        classes = {member.cls for member in value.members}
        if classes != {float, np.float64}:
            return merging.dispatch(r, functools.partial(unary, r, function), value)
        return _tagged(r, classes, unary(r, function, primary(value)), value)
    return arithmetic.unary(r.b, function, value)


def extreme(r: Translator, symbol: str, values: list[Value]) -> Value:
    """`min` with "<" and `max` with ">": the first of equals, as the object that it is."""
    best, *others = map(r.use, values)
    for value in others:
        if not (is_number(best) and is_number(value)):
            raise Unsupported("min or max is given something other than numbers")
        best = merging.select(r, truth(r, binary(r, symbol, value, best)), value, best)
    return best
