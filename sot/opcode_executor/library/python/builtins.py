"""Built-ins on numbers and strings, `math` and `operator`."""

from __future__ import annotations

import cmath
import functools
import math
import operator
import sys
import types
from typing import TYPE_CHECKING, Any

import numpy as np

from ...._errors import Unsupported, WillRaise
from ...._missing import MISSING
from ...interpreter.values import Instance, Table, Value, base_of, describe, type_of
from ...protocols import (
    attributes,
    calls,
    constants,
    containers,
    iteration,
    natives,
    numbers,
    operators,
    text,
)
from ..numpy import numbers as array_numbers
from ..numpy import operators as array_operators
from ..registry import fold, handles, handles_each, pure

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer

_GIVE_PAIRS = (math.modf, math.frexp, cmath.polar, float.as_integer_ratio)
_TAKE_PAIRS = (math.dist, getattr(math, "sumprod", math.dist))
_MATH = [
    function
    for function in (*vars(math).values(), *vars(cmath).values())
    if isinstance(function, types.BuiltinFunctionType)
    and function not in (math.prod, math.fsum, *_GIVE_PAIRS, *_TAKE_PAIRS)
]

_MAX_GETTER_PARTS = 8
_CONVERSIONS: dict[Any, str] = {
    **{int: "__int__", float: "__float__", complex: "__complex__", round: "__round__"},
    **{math.floor: "__floor__", math.ceil: "__ceil__", math.trunc: "__trunc__"},
}
pure(chr, ord, bin, hex, oct, bytes, frozenset)


@handles_each(str, repr, ascii, format)
def _text(t: Tracer, function: Any, /, *args: Value, **kwargs: Value) -> Value:
    if kwargs or not 1 <= len(args) <= 1 + (function is format):
        return fold(t, function, [*args], kwargs)
    return text.convert(t, function, *args)


def _format_by_name(template: str, args: tuple[Any, ...], names: dict[str, Any]) -> str:
    return template.format(*args, **names)


@handles(str.format)
def _format(t: Tracer, template: Value, /, *args: Value, **names: Value) -> Value:
    return text.render(t, _format_by_name, template, args, Table(names))


handles(str.format_map)(
    lambda t, template, names, /: text.render(t, str.format_map, template, names)
)
handles(object.__str__)(lambda t, value, /: text.convert(t, repr, value))


@handles_each(int.__format__, float.__format__, str.__format__)
def _format_builtin(t: Tracer, method: Any, value: Value, spec: Value, /) -> Value:
    if t.resolve(spec) == "":
        return text.convert(t, str, value)
    return text.render(t, method, natives.contents(t, value), spec)


@handles(object.__format__)
def _format_object(t: Tracer, value: Value, spec: Value, /) -> Value:
    if t.resolve(spec) != "":
        raise WillRaise(f"{describe(value)} is given a format")
    return text.convert(t, str, value)


@handles(str.join)
def _join(t: Tracer, separator: Value, parts: Value, /) -> Value:
    return text.join(t, separator, iteration.collect(t, parts))


@handles_each(int, float, complex, round, pow, *_MATH)
def _numeric(t: Tracer, function: Any, /, *args: Value, **kwargs: Value) -> Value:
    values = [t.resolve(arg) for arg in args]
    if function is pow and len(values) == 2 and not kwargs:
        return operators.binary(t, "**", *values)
    if values and type(values[0]) is Instance and function in _CONVERSIONS and not kwargs:
        return _convert(t, function, *values)
    values = [array_numbers.known(t, value) for value in values]
    if not all(map(numbers.is_known, values)):
        folded = fold(t, function, values, kwargs)
        if function is float and folded != folded:  # a new object each time, and so a new key
            return t.guards.call(float, t.guards.constant(constants.of(t, values[0])))
        return folded
    if any(issubclass(type_of(value), np.complexfloating) for value in values):
        raise Unsupported(f"{describe(function)} is given a complex NumPy scalar")
    if (
        function is round
        and len(args) + len(kwargs) > 1
        and any(map(array_operators.is_numpy, values))
    ):
        raise Unsupported("a NumPy scalar is rounded, which may warn")
    if kwargs:
        options = {name: constants.of(t, value) for name, value in kwargs.items()}
        if not all(type(option) in numbers.PYTHON_NUMBERS for option in options.values()):
            return fold(t, function, values, kwargs)
        return numbers.compute(t, functools.partial(function, **options), *values)
    if function in (int, float) and len(values) == 1 and type_of(values[0]) is function:
        return values[0]
    return numbers.compute(t, function, *values)


def _convert(t: Tracer, function: Any, value: Instance, *args: Value) -> Value:
    """`float(value)` or the like, by the object's own method."""
    method = attributes.special(t, value, _CONVERSIONS[function])
    if (
        method is not MISSING
        and base_of(value.cls) in (object, int)
        and (function is round or not args)
    ):
        result = calls.call(t, method, [*args])
        if not isinstance(function, type) or attributes.class_of(t, result) is function:
            return result
    raise Unsupported(f"{describe(function)} is called on {describe(value)}")


@handles_each(float.is_integer, int.bit_length, int.bit_count)
@handles_each(int.conjugate, float.conjugate, complex.conjugate)
def _on_numbers(t: Tracer, function: Any, /, *args: Value) -> Value:
    values = [t.resolve(arg) for arg in args]
    if not all(type_of(value) in (*numbers.PYTHON_NUMBERS, np.float64) for value in values):
        raise Unsupported(f"{describe(function)} is given more than Python's numbers")
    return numbers.compute(t, function, *(array_numbers.known(t, value) for value in values))


def _one_of_a_pair(function: Any, index: int, number: Any) -> Any:
    return function(number)[index]


@handles_each(*_GIVE_PAIRS)
def _give_pair(t: Tracer, function: Any, number: Value, /) -> Value:
    halves = (functools.partial(_one_of_a_pair, function, index) for index in (0, 1))
    return tuple(_on_numbers(t, half, number) for half in halves)


def _on_two_sequences(function: Any, count: int, *values: Any) -> Any:
    return function(values[:count], values[count:])


@handles_each(*_TAKE_PAIRS)
def _take_pair(t: Tracer, function: Any, first: Value, second: Value, /) -> Value:
    first, second = (containers.items(t, t.resolve(each)) for each in (first, second))
    joined = functools.partial(_on_two_sequences, function, len(first))
    return _on_numbers(t, joined, *first, *second)


@handles(hash)
def _hash(t: Tracer, value: Value, /) -> Value:
    if type(value := t.resolve(value)) is not Instance:
        return fold(t, hash, [value], {})
    result = t.resolve(calls.call(t, attributes.require_special(t, value, "__hash__"), []))
    if type_of(result) is not int or not constants.is_constant(result):
        raise Unsupported(f"{describe(value)} is hashed")
    return result if result != -1 and abs(result) <= sys.maxsize else hash(result)


@handles(divmod)
def _divmod(t: Tracer, a: Value, b: Value, /) -> Value:
    a, b = t.resolve(a), t.resolve(b)
    if array_operators.is_numpy(a) or array_operators.is_numpy(b):
        return array_operators.binary(t, divmod, a, b, in_place=False)
    if type(a) is Instance and (type(b) is not Instance or b.cls is a.cls):
        result = calls.call(t, attributes.require_special(t, a, "__divmod__"), [b])
        if not operators.is_same(t, result, NotImplemented):
            return result
    if not all(type_of(value) in (int, float) for value in (a, b)):
        raise Unsupported("divmod is called on more than Python's numbers")
    return operators.binary(t, "//", a, b), operators.binary(t, "%", a, b)


handles(bool, operator.truth)(lambda t, value=False, /: operators.truth(t, value))
handles(operator.not_)(lambda t, value, /: not operators.truth(t, value))
handles(operator.is_)(lambda t, a, b, /: operators.is_same(t, a, b))
handles(operator.is_not)(lambda t, a, b, /: not operators.is_same(t, a, b))
handles(operator.contains)(lambda t, container, item, /: containers.contains(t, container, item))
handles(operator.setitem)(lambda t, x, key, item, /: containers.set_item(t, x, key, item))
handles(operator.delitem)(lambda t, x, key, /: containers.set_item(t, x, key, MISSING))
handles(operator.inv)(lambda t, value, /: operators.unary(t, operator.invert, value))
handles(operator.call)(lambda t, f, /, *args, **kwargs: calls.call(t, f, [*args], kwargs))
handles(operator.index)(lambda t, value, /: numbers.to_index(t, value))
handles(operator.getitem)(lambda t, container, key, /: containers.get_item(t, container, key))
handles(len)(lambda t, value, /: containers.length(t, value))
handles(abs, operator.abs)(lambda t, value, /: operators.unary(t, abs, value))
handles_each(operator.neg, operator.pos, operator.invert)(operators.unary)
handles_each(*operators.SYMBOLS)(
    lambda t, f, a, b, /: operators.binary(t, operators.SYMBOLS[f], a, b)
)


@handles(operator.concat)
def _concatenate(t: Tracer, a: Value, b: Value, /) -> Value:
    if not all(attributes.class_of(t, value) in (list, tuple, str) for value in (a, b)):
        raise Unsupported("concat is given something other than lists, tuples or strings")
    return operators.binary(t, "+", a, b)


@handles_each(operator.itemgetter, operator.attrgetter, operator.methodcaller)
def _new_getter(t: Tracer, cls: Any, first: Value, /, *others: Value) -> Value:
    names = {operator.itemgetter: (), operator.attrgetter: (first, *others)}.get(cls, (first,))
    if len(others) > _MAX_GETTER_PARTS or any(type(t.resolve(x)) is not str for x in names):
        raise Unsupported(f"{describe(cls)} is given these arguments")
    getter = Instance(cls)
    getter.native = (first, *others)
    return getter


def _getter_parts(t: Tracer, getter: Instance) -> tuple[Value, ...]:
    if getter.source is None:
        return getter.native  # type: ignore[no-any-return]
    maker, parts = t.resolve(t.guards.call(getter.cls.__reduce__, getter.source))
    if t.resolve(maker) is not getter.cls:
        raise Unsupported("a methodcaller has keywords")
    return containers.items(t, t.resolve(parts))


@handles(operator.itemgetter.__call__, operator.attrgetter.__call__)
def _get(t: Tracer, getter: Value, target: Value, /) -> Value:
    def get(part: Value) -> Value:
        if getter.cls is operator.itemgetter:
            return containers.get_item(t, target, part)
        step = functools.partial(attributes.require, t)
        return functools.reduce(step, t.resolve(part).split("."), target)

    found = tuple(map(get, _getter_parts(t, getter)))
    return found if len(found) > 1 else found[0]


@handles(operator.methodcaller.__call__)
def _call_method(t: Tracer, caller: Value, target: Value, /) -> Value:
    name, *args = _getter_parts(t, caller)
    return calls.call(t, attributes.require(t, target, t.resolve(name)), args)


@handles(slice)
def _slice(t: Tracer, first: Value, second: Value = MISSING, step: Value = None, /) -> Value:
    return slice(first) if second is MISSING else slice(first, second, step)
