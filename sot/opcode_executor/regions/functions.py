"""The functions that a region can call without inlining them: built-ins and `math`."""

from __future__ import annotations

import cmath
import functools
import inspect
import math
import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._errors import Unsupported
from ..._missing import MISSING
from ...compiler.scalars import integers
from ...compiler.scalars.functions import ON_DOUBLES, apply
from ...compiler.scalars.values import NUMBERS, Scalar, Word, dtype_of, is_python
from ...graph.arrays import DTYPES
from ..interpreter.values import Instance
from ..protocols import containers
from . import callouts, iterators, merging, operators, scalars
from .arrays import NotFusable
from .outside import invariant
from .values import Display, Either, Enumerating, Slice, Span, Value, Window, is_number, members

if TYPE_CHECKING:
    from .translator import Translator

Handler = Callable[..., Value]
_handlers: dict[int, tuple[Any, Handler | None]] = {}  # holding the function keeps its id its own
_DOUBLE = DTYPES["d"]


def _key(function: Any) -> int:
    return id(function.__code__ if inspect.isfunction(function) else function)


def handles(*functions: Any) -> Callable[[Any], Any]:
    """A handler takes the translator, the function and its arguments. Where it has none, or raises
    NotFusable, the function itself is called: so it must be pure, and its result new."""

    def register(handler: Handler | None) -> Handler | None:
        for function in functions:
            _handlers[_key(function)] = function, handler
        return handler

    return register


def is_handled(function: Any) -> bool:
    return _key(function) in _handlers


_signature = functools.cache(inspect.signature)


def is_callable_with(handler: Handler, /, *args: Any, **keywords: Any) -> bool:
    try:
        _signature(handler).bind(*args, **keywords)
    except TypeError:
        return False
    return True


def call(r: Translator, key: Any, args: list[Value], keywords: dict[str, Value]) -> Value:
    function, handler = _handlers[id(key)]
    try:
        if handler is not None:
            if not is_callable_with(handler, r, function, *args, **keywords):
                raise NotFusable("a function is called with unusual arguments")
            with r.attempt():
                return handler(r, function, *args, **keywords)
    except NotFusable:
        pass
    return callouts.call(r, function, args, keywords)


def _number(r: Translator, value: Value) -> Value:
    if not is_number(value := r.use(value)):
        raise NotFusable("a function is given something other than a number")
    return value


def _double(r: Translator, value: Value) -> Any:
    return scalars.convert(r, _number(r, value), _DOUBLE).real


@handles(range)
def _range(r: Translator, _: Any, /, *args: Value) -> Value:
    if not 0 < len(args) <= 3:
        raise Unsupported("range is given too few arguments, or too many")
    parts = (0, *args, 1) if len(args) == 1 else (*args, 1)[:3]
    span = Span(*(scalars.to_index(r, part) for part in parts))
    r.b.emit("require", span.step)
    return span


@handles(enumerate)
def _enumerate(r: Translator, _: Any, iterable: Value, start: Value = 0) -> Value:
    return Enumerating(iterators.iterate(r, iterable), scalars.to_index(r, start))


@handles(zip)
def _zip(r: Translator, _: Any, first: Value, /, *others: Value, strict: Value = False) -> Value:
    inners = [iterators.iterate(r, iterable) for iterable in (first, *others)]
    return iterators.zipped(r, inners, bool(invariant(r.adopt(strict))))


handles(reversed)(lambda r, _, sequence, /: iterators.iterate(r, sequence, backwards=True))
handles(slice)(
    lambda r, _, a, b=MISSING, c=None, /: Slice(None, a) if b is MISSING else Slice(a, b, c)
)
handles(abs)(lambda r, _, value, /: operators.unary(r, abs, value))
handles(bool)(lambda r, _, value, /: Scalar(bool, operators.truth(r, value)))
handles(float)(lambda r, _, value, /: Scalar(float, _double(r, value)))


@handles(len)
def _len(r: Translator, _: Any, value: Value, /) -> Value:
    value = r.use(value)
    if type(value) in (Window, Span, tuple):
        return Scalar(int, iterators.length(r, value))
    if type(value) is Instance and value.cls in (bytes, bytearray):
        return Scalar(int, iterators.length(r, iterators.indexable(r, value)))
    return r.adopt(r.ask(containers.length, invariant(value)))


@handles(min, max)
def _extreme(r: Translator, function: Any, first: Value, /, *others: Value) -> Value:
    values: Any = [first, *others]
    if not others:
        listed = r.use(first)
        values = listed.items if type(listed) is Display else listed
        if type(values) is not tuple or not values:
            raise NotFusable("min or max goes through an array")
    return scalars.extreme(r, "<" if function is min else ">", list(values))


_ROUNDINGS = {
    int: "trunc",
    math.trunc: "trunc",
    math.floor: "floor",
    math.ceil: "ceil",
    round: "rint",
}


@handles(*_ROUNDINGS)
def _to_int(r: Translator, function: Any, value: Value, /) -> Value:
    if integers.is_integer(value := r.adopt(value)) and getattr(value, "cls", int) is not bool:
        return value
    value = _number(r, value)
    kinds = {member.dtype.kind for member in members(value)}
    if type(value) is Either and not (function is int and scalars.is_index(value)):
        return merging.dispatch(r, lambda x: _to_int(r, function, x), value)
    if function is not int and not (is_python(value.cls) or value.cls is np.float64):
        raise NotFusable("NumPy's scalars round in ways of their own")
    if "f" in kinds:
        whole = _double(r, value)
        if _ROUNDINGS[function] != "trunc":
            whole = r.b.emit(f"{_ROUNDINGS[function]}_d", whole)
        return Scalar(int, r.b.emit("truncate", whole))
    if type(value) is Scalar and value.dtype == np.uint64:
        return Scalar(Word, value.real)
    return scalars.convert(r, value, dtype_of(int))._replace(cls=int)


@handles(round)
def _round(r: Translator, function: Any, value: Value, digits: Value = MISSING, /) -> Value:
    if digits is MISSING:
        return _to_int(r, function, value)
    numbers = [_number(r, value), _number(r, digits)]
    if {*map(type, numbers)} != {Scalar} or (rounded := apply(r.b, round, *numbers)) is None:
        raise NotFusable("only a float is rounded to fixed digits")
    return rounded


@handles(complex)
def _complex(r: Translator, _: Any, real: Value, imag: Value = MISSING, /) -> Value:
    if imag is MISSING:
        return scalars.convert(r, _number(r, real), dtype_of(complex))._replace(cls=complex)
    return Scalar(complex, _double(r, real), _double(r, imag))


@handles(*(cls for cls in NUMBERS if not is_python(cls)))
def _numpy_scalar(r: Translator, cls: type, value: Value, /) -> Value:
    return scalars.convert(r, _number(r, value), dtype_of(cls), wraps=True)


@handles(divmod)
def _divmod(r: Translator, _: Any, a: Value, b: Value, /) -> Value:
    return tuple(scalars.binary(r, symbol, _number(r, a), _number(r, b)) for symbol in ("//", "%"))


handles(pow)(lambda r, _, a, b, /: operators.binary(r, "**", a, b))
handles(operator.index)(lambda r, _, value, /: Scalar(int, scalars.to_index(r, value)))


@handles(*ON_DOUBLES)
def _on_doubles(r: Translator, function: Any, /, *args: Value) -> Value:
    if (result := apply(r.b, function, *(Scalar(float, _double(r, x)) for x in args))) is None:
        raise NotFusable("a function is called with unusual arguments")
    return result


handles(
    sum,
    *(
        function
        for module in (math, cmath)
        for function in vars(module).values()
        if inspect.isbuiltin(function) and not is_handled(function)
    ),
)(None)
