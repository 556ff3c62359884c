"""Built-in functions, and the parts of `math`, `operator` and `object` that code leans on."""

from __future__ import annotations

import abc
import math
import operator
import sys
import types
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._cfast.instructions import MISSING
from ..._errors import Unsupported, WillRaise
from ...graph.arrays import Array
from ...guards.recorder import is_static_type
from ...ops.calls import rehearse
from ..protocols import attributes, calls, constants, containers, iteration, numbers, operators
from ..values import Cell, Instance, ListValue, Range, Super, Value, describe, type_of
from .registry import fold, handles, handles_each, pure

if TYPE_CHECKING:
    from ..tracer import Tracer

_SPECIAL_MATH = (math.prod, math.fsum, math.isclose, math.dist, math.modf, math.frexp)
_MATH = [
    f for f in vars(math).values() if callable(f) and type(f) is not type and f not in _SPECIAL_MATH
]

pure(str, repr, format, chr, ord, frozenset, *_SPECIAL_MATH[1:])


@handles_each(int, float, complex, round, pow, *_MATH)
def _numeric(t: Tracer, function: Any, *args: Value, **kwargs: Value) -> Value:
    values = [t.resolve(arg) for arg in args]
    if any(isinstance(value, Array) for value in values):
        raise Unsupported(f"{describe(function)} needs the contents of an array")
    if kwargs or not all(map(numbers.is_known, values)):
        return fold(t, function, values, kwargs)
    if any(issubclass(type_of(value), np.complexfloating) for value in values):
        raise Unsupported(f"{describe(function)} is given a complex NumPy scalar")
    if function in (int, float) and len(values) == 1 and type_of(values[0]) is function:
        return values[0]
    return numbers.compute(t, function, *values)


@handles(divmod)
def _divmod(t: Tracer, a: Value, b: Value, /) -> Value:
    if not all(type_of(t.resolve(value)) in (int, float) for value in (a, b)):
        raise Unsupported("divmod is called on more than Python's numbers")
    return operators.binary(t, "//", a, b), operators.binary(t, "%", a, b)


handles(bool, operator.truth)(lambda t, value=False, /: operators.truth(t, value))
handles(operator.not_)(lambda t, value, /: not operators.truth(t, value))
handles(operator.is_)(lambda t, a, b, /: operators.is_same(t, a, b))
handles(operator.index)(lambda t, value, /: numbers.to_index(t, value))
handles(operator.getitem)(lambda t, container, key, /: containers.get_item(t, container, key))
handles(len)(lambda t, value, /: containers.length(t, value))
handles(iter)(lambda t, value, /: iteration.iterate(t, value))
handles(abs, operator.abs)(lambda t, value, /: operators.unary(t, abs, value))
handles_each(operator.neg, operator.pos, operator.invert)(operators.unary)
handles_each(*operators.SYMBOLS)(
    lambda t, f, a, b, /: operators.binary(t, operators.SYMBOLS[f], a, b)
)


@handles(slice)
def _slice(t: Tracer, first: Value, second: Value = MISSING, step: Value = None, /) -> Value:
    return slice(first) if second is MISSING else slice(first, second, step)


# Iteration


@handles(range)
def _range(t: Tracer, first: Value, second: Value = MISSING, step: Value = 1, /) -> Value:
    start, stop = (0, first) if second is MISSING else (first, second)
    if (step := numbers.to_fixed_index(t, step)) == 0:
        raise WillRaise("the step of a range is zero")
    return Range(numbers.to_index(t, start), numbers.to_index(t, stop), step)


@handles(enumerate)
def _enumerate(t: Tracer, iterable: Value, start: Value = 0) -> Value:
    return iteration.Enumerate(iteration.iterate(t, iterable), numbers.to_index(t, start))


@handles(zip)
def _zip(t: Tracer, *iterables: Value, strict: Value = False) -> Value:
    inners = tuple(iteration.iterate(t, iterable) for iterable in iterables)
    return iteration.Zip(inners, operators.truth(t, strict))


@handles(map)
def _map(t: Tracer, function: Value, first: Value, /, *others: Value) -> Value:
    inners = tuple(iteration.iterate(t, iterable) for iterable in (first, *others))
    return iteration.Zip(inners, False, function)


@handles(reversed)
def _reversed(t: Tracer, sequence: Value, /) -> Value:
    sequence = t.resolve(sequence)
    if not isinstance(sequence, tuple | str | ListValue | Range | Array):
        raise Unsupported(f"{describe(sequence)} is reversed")
    last = containers.length(t, sequence) - 1
    if isinstance(sequence, Range):
        start, step = sequence.start, sequence.step
        return iteration.ByIndex(Range(start + last * step, start - step, -step))
    return iteration.ByIndex(sequence, t.inputs.specialise(last), -1)


@handles(next)
def _next(t: Tracer, iterator: Value, default: Value = MISSING, /) -> Value:
    item = iteration.advance(t, t.resolve(iterator))
    if item is MISSING and default is MISSING:
        raise WillRaise("the iterator is exhausted")
    return default if item is MISSING else item


@handles_each(any, all)
def _any_or_all(t: Tracer, function: Any, iterable: Value, /) -> Value:
    return function(operators.truth(t, item) for item in iteration.each(t, iterable))


@handles(sum)
def _sum(t: Tracer, iterable: Value, /, start: Value = 0) -> Value:
    total, leading = t.resolve(start), []
    if type_of(total) in (str, bytes):
        raise WillRaise("sum is given strings")
    # Python adds up a run of its own numbers more precisely than `+` does.
    for item in map(t.resolve, iteration.each(t, iterable)):
        if all(type_of(value) in numbers.PYTHON_NUMBERS for value in (total, item)):
            leading.append(item)
        else:
            total, leading = operators.binary(t, "+", _sum_numbers(t, total, leading), item), []
    return _sum_numbers(t, total, leading)


def _sum_numbers(t: Tracer, total: Value, items: list[Value]) -> Value:
    if sys.version_info >= (3, 12) and any(
        type_of(x) in (float, complex) for x in items[1:] and [total, *items]
    ):
        return numbers.compute(t, _add_up, total, *items)
    for item in items:
        total = operators.binary(t, "+", total, item)
    return total


def _add_up(start: Any, *items: Any) -> Any:
    return sum(items, start)


@handles(math.prod)
def _prod(t: Tracer, iterable: Value, /, *, start: Value = 1) -> Value:
    for item in iteration.each(t, iterable):
        start = operators.binary(t, "*", start, item)
    return start


@handles_each(min, max)
def _extreme(
    t: Tracer, function: Any, *args: Value, key: Value = None, default: Value = MISSING
) -> Value:
    if len(args) != 1 and (not args or default is not MISSING):
        raise WillRaise(f"{function.__name__} is given the wrong arguments")
    key, best, best_key = t.resolve(key), default, MISSING
    for item in iteration.each(t, args[0]) if len(args) == 1 else args:
        item_key = t.resolve(item) if key is None else calls.call(t, key, [item])
        if best_key is MISSING:
            best, best_key = item, item_key
        elif key is None and all(type_of(x) in (int, float) for x in (best_key, item_key)):
            best = best_key = numbers.compute(t, function, best_key, item_key)  # needs no branch
        elif operators.truth(
            t, operators.binary(t, "<" if function is min else ">", item_key, best_key)
        ):
            best, best_key = item, item_key
    if best is MISSING:
        raise WillRaise(f"{function.__name__} is given nothing")
    return best


@handles(sorted)
def _sorted(t: Tracer, iterable: Value, /, *, key: Value = None, reverse: Value = False) -> Value:
    items, key = iteration.collect(t, iterable), t.resolve(key)
    keys = [constants.of(t, item if key is None else calls.call(t, key, [item])) for item in items]
    reverse = bool(numbers.to_fixed_index(t, reverse))
    order = rehearse(sorted, range(len(items)), key=keys.__getitem__, reverse=reverse)
    return ListValue(tuple(items[index] for index in order))


# Classes and attributes


@handles(type)
def _type(t: Tracer, value: Value, /) -> Value:
    value = t.resolve(value)
    return attributes.metaclass(t, value) if isinstance(value, type) else type_of(value)


def _is_subclass(t: Tracer, cls: type, candidates: Value, check: str) -> bool:
    candidates = t.resolve(candidates)
    if isinstance(candidates, tuple):
        return any(_is_subclass(t, cls, candidate, check) for candidate in candidates)
    if not isinstance(candidates, type):
        raise Unsupported(f"{describe(candidates)} is used as a class")
    if is_static_type(cls) and is_static_type(candidates):
        return issubclass(cls, candidates)
    checker = attributes.lookup(t, attributes.metaclass(t, candidates), check).value
    is_standard = candidates.__module__ in ("numbers", "collections.abc")
    if checker is not type.__dict__[check] and not (
        checker is vars(abc.ABCMeta)[check] and is_standard
    ):
        if candidates in attributes.mro(t, cls) and checker is vars(abc.ABCMeta)[check]:
            return True
        raise Unsupported(f"the metaclass of {candidates.__name__} decides what belongs to it")
    source = t.guards.call(issubclass, t.inputs.source_of(cls), t.inputs.source_of(candidates))
    return bool(t.guards.pin(source))


@handles(isinstance)
def _isinstance(t: Tracer, value: Value, candidates: Value, /) -> Value:
    cls = attributes.class_of(t, value)
    if _is_subclass(t, cls, candidates, "__instancecheck__"):
        return True
    if not is_static_type(cls) and isinstance(t.resolve(value), Instance):
        if t.resolve(attributes.require(t, value, "__class__")) is not cls:
            raise Unsupported(f"an instance of {cls.__name__} claims another class")
    elif cls.__module__ == "weakref":
        raise Unsupported("a proxy claims another class")
    return False


@handles(issubclass)
def _issubclass(t: Tracer, cls: Value, candidates: Value, /) -> Value:
    if not isinstance(cls := t.resolve(cls), type):
        raise Unsupported(f"{describe(cls)} is used as a class")
    return _is_subclass(t, cls, candidates, "__subclasscheck__")


@handles(callable)
def _callable(t: Tracer, value: Value, /) -> Value:
    return attributes.lookup(t, attributes.class_of(t, value), "__call__") is not MISSING


def _name(t: Tracer, name: Value) -> str:
    if type(name := t.resolve(name)) is not str:
        raise Unsupported(f"{describe(name)} is used as an attribute's name")
    return name


@handles(getattr)
def _getattr(t: Tracer, owner: Value, name: Value, default: Value = MISSING, /) -> Value:
    if default is MISSING:
        return attributes.require(t, owner, _name(t, name))
    return default if (value := attributes.get(t, owner, _name(t, name))) is MISSING else value


handles(hasattr)(lambda t, owner, name, /: attributes.get(t, owner, _name(t, name)) is not MISSING)
handles(setattr)(
    lambda t, owner, name, value, /: attributes.assign(t, owner, _name(t, name), value)
)
handles(vars)(lambda t, owner, /: attributes.require(t, owner, "__dict__"))


@handles(super)
def _super(t: Tracer, *args: Value) -> Value:
    frame = t.frames[-1]
    code = frame.function.code
    if not args and code.co_argcount and "__class__" in code.co_freevars:
        receiver = frame.slots[0]
        if code.co_varnames[0] in code.co_cellvars:
            receiver = containers.read_cell(t, t.resolve(receiver))
        cell: Cell = t.resolve(frame.slots[frame.code.slot_names.index("__class__")])
        args = containers.read_cell(t, cell), receiver
    if len(args) != 2 or not isinstance(t.resolve(args[0]), type):
        raise Unsupported("this use of super() is not simulated")
    return Super(*map(t.resolve, args))


def _plain_instance(t: Tracer, value: Value) -> Instance:
    if type(value) is not Instance or not all(
        base in (object, tuple) for base in attributes.mro(t, value.cls) if is_static_type(base)
    ):
        raise Unsupported(f"a method of object is called on {describe(value)}")
    return value


handles(object.__new__)(lambda t, cls, /: calls.new_instance(t, t.resolve(cls), object))
handles(object.__init__)(lambda t, instance, /: None)
handles(object.__lt__, object.__le__, object.__gt__, object.__ge__)(
    lambda t, a, b, /: NotImplemented
)
handles(object.__eq__)(lambda t, a, b, /: operators.is_same(t, a, b) or NotImplemented)


@handles(object.__ne__)
def _not_equal(t: Tracer, a: Value, b: Value, /) -> Value:
    result = calls.call(t, attributes.special(t, a, "__eq__"), [b])
    return (
        result if operators.is_same(t, result, NotImplemented) else not operators.truth(t, result)
    )


@handles(object.__setattr__)
def _set_generic(t: Tracer, instance: Value, name: Value, value: Value, /) -> None:
    attributes.assign_generic(t, _plain_instance(t, instance), _name(t, name), value)


@handles(object.__getattribute__)
def _get_generic(t: Tracer, instance: Value, name: Value, /) -> Value:
    if (
        value := attributes.get_generic(t, _plain_instance(t, instance), _name(t, name))
    ) is MISSING:
        raise WillRaise("the attribute is missing")
    return value


@handles(types.SimpleNamespace)
def _namespace(t: Tracer, /, **values: Value) -> Value:
    instance = Instance(types.SimpleNamespace)
    for name, value in values.items():
        attributes.assign(t, instance, name, value)
    return instance
