"""Real Python values for simulated ones, so that pure built-ins can simply be run."""

from __future__ import annotations

import abc
import enum
import types
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._classes import is_static_type
from ..._errors import Unsupported, WillRaise
from ...graph.arrays import Array
from ...graph.symbolic import SymInt
from ...guards.sources import Source
from ...ops.calls import ordinary, rehearse_quietly
from ..interpreter.inputs import MAX_ITEMS, SCALAR_TYPES
from ..interpreter.values import (
    Function,
    Instance,
    ListValue,
    Number,
    Range,
    SetValue,
    Simulated,
    Value,
    describe,
    is_plain,
    replay_set,
)
from . import attributes, containers, exceptions

if TYPE_CHECKING:
    from ..interpreter.tracer import Tracer

_ATOMS = frozenset(
    {type(None), type(...), type(NotImplemented), bool, int, float, complex, str, bytes}
    | {frozenset, np.iinfo, np.finfo, np.ufunc, *SCALAR_TYPES}
)
_MAX_TEXT = 1 << 16


def is_constant(value: Value) -> bool:
    """Whether a resolved value is the real thing, through and through."""
    if type(value) is slice:
        value = (value.start, value.stop, value.step)
    if type(value) is tuple:
        return all(map(is_constant, value))
    if isinstance(value, type):  # any other metaclass could run the user's code
        return type(value) in (type, abc.ABCMeta) or type(value).__module__ == "numpy"
    return not isinstance(value, Simulated | Array | SymInt | Source)


def _equality_tells_all(number: Any) -> bool:
    """Guards see the sign of a zero only in Python's own floats."""
    if isinstance(number, complex | np.complexfloating):
        return False
    return not (isinstance(number, np.floating) and number == 0)


def of(t: Tracer, value: Value, specialise: bool = True) -> Any:
    """The real value. A number that varies is tied to the one it has now, if `specialise`."""
    value = t.resolve(value)
    if is_constant(value):
        return value
    match value:
        case tuple():
            return tuple(of(t, item, specialise) for item in value)
        case slice():
            return slice(*of(t, (value.start, value.stop, value.step), specialise))
        case ListValue():
            return value.cls(of(t, containers.items(t, value), specialise))
        case SetValue():
            if not any(type(item) is Instance for item in replay_set(value.history)):
                return replay_set(value.history)
        case Range():
            return range(*of(t, (value.start, value.stop, value.step), specialise))
        case SymInt() if specialise:
            return t.inputs.specialise(value)
        case Number() if specialise and _equality_tells_all(value.source.value):
            t.history.specialise(str(value.source), value.source.value)
            return t.guards.pin_equal(value.source)
    raise Unsupported(f"{describe(value)} is used where a constant is needed")


def is_compared_by_identity(t: Tracer, key: Instance) -> bool:
    """Whether a dict finds it without running the user's code. Enum members hash their name."""
    equals, hashes = (t.resolve(attributes.lookup(t, key.cls, x)) for x in ("__eq__", "__hash__"))
    is_enum = type(hashes) is Function and hashes.code is enum.Enum.__hash__.__code__
    return equals is object.__eq__ and (is_enum or hashes is object.__hash__)


def key(t: Tracer, value: Value) -> Any:
    """What stands for a value in a dict or a set: a constant, or an object that is its own key."""
    if type(value := t.resolve(value)) is Instance and is_compared_by_identity(t, value):
        t.inputs.tell_apart(value)
        return value
    result = of(t, value)
    exceptions.rehearse(hash, result)
    if result != result:
        raise Unsupported("a NaN is used as a key")
    return result


def wrap(real: Any) -> Value:
    """The value for something that a pure built-in made out of constants."""
    if type(real) in (tuple, list) and len(real) <= MAX_ITEMS:
        items = tuple(map(wrap, real))
        return items if type(real) is tuple else ListValue(items)
    if type(real) in (str, bytes) and len(real) > _MAX_TEXT:
        raise Unsupported("a string is too long to keep")
    if isinstance(real, np.dtype):
        return ordinary(real)
    if type(real) in _ATOMS or isinstance(real, type) or is_plain(real):
        return real
    if type(real) is types.UnionType and all(
        isinstance(member, type) and is_static_type(member) for member in real.__args__
    ):
        return real
    raise Unsupported(f"an object of type {type(real).__name__} cannot be kept as a constant")


def fold(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Value:
    try:
        return wrap(rehearse_quietly(function, *args, **kwargs))
    except WillRaise as failure:
        raise exceptions.confirmed(failure) from None
