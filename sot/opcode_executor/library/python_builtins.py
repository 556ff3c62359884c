"""Built-ins on numbers and strings, `math` and `operator`."""

from __future__ import annotations

import functools
import math
import operator
import types
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._cfast.instructions import MISSING
from ..._errors import Unsupported
from ...graph.arrays import Array
from ..protocols import (
    constants,
    containers,
    iteration,
    numbers,
    operators,
    text,
)
from ..values import Value, describe, type_of
from . import array_operators
from .registry import fold, handles, handles_each, pure

if TYPE_CHECKING:
    from ..tracer import Tracer

_GIVE_OR_TAKE_SEQUENCES = (math.dist, math.modf, math.frexp)
_MATH = [
    function
    for function in vars(math).values()
    if isinstance(function, types.BuiltinFunctionType)
    and function not in (math.prod, math.fsum, *_GIVE_OR_TAKE_SEQUENCES)
]

pure(chr, ord, frozenset, *_GIVE_OR_TAKE_SEQUENCES)


@handles_each(str, repr, format, str.format)
def _text(t: Tracer, function: Any, /, *args: Value, **kwargs: Value) -> Value:
    return fold(t, function, [*args], kwargs) if kwargs else text.render(t, function, *args)


@handles(str.join)
def _join(t: Tracer, separator: Value, parts: Value, /) -> Value:
    return text.join(t, separator, iteration.collect(t, parts))


@handles_each(int, float, complex, round, pow, *_MATH)
def _numeric(t: Tracer, function: Any, /, *args: Value, **kwargs: Value) -> Value:
    values = [t.resolve(arg) for arg in args]
    if function is pow and len(values) == 2 and not kwargs:
        return operators.binary(t, "**", *values)
    if any(isinstance(value, Array) for value in values):
        raise Unsupported(f"{describe(function)} needs the contents of an array")
    if not all(map(numbers.is_known, values)):
        return fold(t, function, values, kwargs)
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


@handles_each(float.is_integer, int.bit_length)
def _number_method(t: Tracer, method: Any, number: Value, /) -> Value:
    if not numbers.is_known(number):
        raise Unsupported(f"{describe(method)} is called on {describe(number)}")
    return numbers.compute(t, method, number)


@handles(divmod)
def _divmod(t: Tracer, a: Value, b: Value, /) -> Value:
    a, b = t.resolve(a), t.resolve(b)
    if array_operators.is_numpy(a) or array_operators.is_numpy(b):
        return array_operators.binary(t, divmod, a, b, in_place=False)
    if not all(type_of(value) in (int, float) for value in (a, b)):
        raise Unsupported("divmod is called on more than Python's numbers")
    return operators.binary(t, "//", a, b), operators.binary(t, "%", a, b)


handles(bool, operator.truth)(lambda t, value=False, /: operators.truth(t, value))
handles(operator.not_)(lambda t, value, /: not operators.truth(t, value))
handles(operator.is_)(lambda t, a, b, /: operators.is_same(t, a, b))
handles(operator.index)(lambda t, value, /: numbers.to_index(t, value))
handles(operator.getitem)(lambda t, container, key, /: containers.get_item(t, container, key))
handles(len)(lambda t, value, /: containers.length(t, value))
handles(abs, operator.abs)(lambda t, value, /: operators.unary(t, abs, value))
handles_each(operator.neg, operator.pos, operator.invert)(operators.unary)
handles_each(*operators.SYMBOLS)(
    lambda t, f, a, b, /: operators.binary(t, operators.SYMBOLS[f], a, b)
)


@handles(slice)
def _slice(t: Tracer, first: Value, second: Value = MISSING, step: Value = None, /) -> Value:
    return slice(first) if second is MISSING else slice(first, second, step)
