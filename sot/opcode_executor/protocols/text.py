"""Strings made from other values.

Those that depend on numbers which change are made anew along with the guards. Those that depend
on arrays are made when the graph is left, from the arrays as they were.
"""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._cfast.machine.guards import MAX_CALL_ARGS, GuardOp
from ..._errors import Handover, Unsupported, WillRaise
from ...graph.arrays import Array
from ...graph.symbolic import SymInt, hint
from ...guards.sources import CONSTANT, Source
from ...ops import memory
from ...ops.calls import rehearse
from ..interpreter.inputs import SCALAR_TYPES
from ..interpreter.values import AsItWas, Instance, Later, ListValue, Number, Table, Value, describe
from . import attributes, calls, constants, containers, numbers

if TYPE_CHECKING:
    from ..interpreter.tracer import Tracer

_PRINTABLE = frozenset({str, int, float, complex, bool, *SCALAR_TYPES})
_METHODS = {str: "__str__", repr: "__repr__", format: "__format__"}
_MAX_NESTING = 6
_LARGEST_COPY = 1 << 15  # elements; a larger one takes longer than to show its corners
_NO_CHARACTER = 0x110000


def _hardest_like(array: Any) -> Any:
    """A value of this kind that fails in every format in which any other would."""
    dtype = array.dtype
    if array.ndim:
        return np.empty((0,) * array.ndim, dtype)
    if dtype.kind in "iu":
        is_small = dtype.kind == "i" and dtype.itemsize < 4
        return dtype.type(-1 if is_small else min(_NO_CHARACTER, np.iinfo(dtype).max))
    return 1j if dtype.kind == "c" else dtype.type(np.nan)


def _tuple(*items: Any) -> tuple[Any, ...]:
    return items


def shadow(part: Source | Later) -> Source:
    return part.shadow if isinstance(part, Later) else part


def apply(t: Tracer, function: Callable[..., Any], parts: list[Source | Later]) -> Source | Later:
    shadows = list(map(shadow, parts))
    if all(each.op == CONSTANT for each in shadows):
        result = t.guards.constant(function(*(each.value for each in shadows)))
    else:
        result = t.guards.pack(shadows) if function is _tuple else t.guards.call(function, *shadows)
    if shadows == parts:
        return result
    return (
        Later(result, tuple, (tuple(parts),))
        if function is _tuple
        else Later(result, function, tuple(parts))
    )


def freeze(t: Tracer, value: Value, nesting: int = 0) -> Source | Later:
    """A value to be shown as it is now.

    Only its type is assumed, as a message is not worth a translation for each number in it.
    """
    if isinstance(value, Later):
        return value
    if type(value) is Source and type(value.value) in _PRINTABLE:
        t.guards.pin_type(value)
        return value
    value = t.resolve(value)
    if type(value) in (Number, SymInt):
        if (source := numbers.boxed(t, value)) not in t.guards.stages:
            return source
        hardest = type(source.value)(_hardest_like(np.array(source.value)))
        return Later(t.guards.constant(hardest), operator.getitem, ((source,), 0))
    if isinstance(value, Array):
        if hint(value.size) > _LARGEST_COPY:
            raise Handover("a large array is shown")
        copy = value if value.is_scalar else memory.copy(t.graph, value)  # dropped if not needed
        return AsItWas(t.guards.constant(_hardest_like(value)), value, copy, len(t.graph.nodes))
    is_container = type(value) in (tuple, ListValue, Table) and not constants.is_constant(value)
    if not is_container or nesting > _MAX_NESTING:
        if is_container:
            raise Unsupported("a value is nested too deeply to be shown")
        return t.inputs.source_of(constants.of(t, value, specialise=False))
    if type(value) is tuple:
        return apply(t, _tuple, [freeze(t, item, nesting + 1) for item in value])
    items = (
        containers.entries(t, value).items() if type(value) is Table else containers.items(t, value)
    )
    frozen = apply(t, _tuple, [freeze(t, item, nesting + 1) for item in items])
    return _copy_of(t, value.cls, frozen)


def _copy_of(t: Tracer, cls: type, items: Source | Later) -> Source | Later:
    """A new list or dict in each call, since whoever is handed it may keep it."""
    copy = t.guards.call(cls, shadow(items))
    return Later(copy, cls, (items,)) if isinstance(items, Later) else copy


def render(t: Tracer, function: Callable[..., Any], *values: Value) -> Value:
    """Apply `str`, `format`, `%` or the like. The result is a constant or an unread string."""
    parts = [freeze(t, value) for value in values]
    real = [shadow(part).value for part in parts]
    if all(type(part) is Source and part.op == CONSTANT for part in parts):
        return constants.fold(function, *real)
    if len(parts) >= MAX_CALL_ARGS:
        raise Unsupported(f"{describe(function)} is given too many values")
    try:
        rehearse(function, *real)
    except Unsupported as reason:  # not for certain in other calls, whose values are not checked
        raise Unsupported(reason.reason) from None
    return apply(t, function, parts)


def is_object(t: Tracer, value: Value) -> bool:
    """Whether its class has a say in how it is shown."""
    if isinstance(value, Later) or (type(value) is Source and type(value.value) in _PRINTABLE):
        return False
    return type(t.resolve(value)) is Instance


def convert(t: Tracer, function: Any, value: Value, *spec: Value) -> Value:
    """`str`, `repr`, `ascii` or `format` of any value."""
    is_verbatim = function in (str, format) and spec in ((), ("",))
    if is_verbatim and attributes.class_of(t, value) is str:
        return value
    if function is ascii or not is_object(t, value):
        return render(t, function, value, *spec)
    method = attributes.require_special(t, t.resolve(value), _METHODS[function])
    result = calls.call(t, method, [*spec, ""][: function is format])
    if attributes.class_of(t, result) is not str:
        raise WillRaise(f"{_METHODS[function]} does not return a plain string")
    return result


def extends_a_message(a: Value, b: Value) -> bool:
    """Whether both are strings and one of them came from `render`."""
    shadows = [value.shadow if isinstance(value, Later) else value for value in (a, b)]
    is_rendered = any(
        isinstance(x, Later) or (type(x) is Source and x.op == GuardOp.CALL) for x in (a, b)
    )
    return is_rendered and all(type(x.value if type(x) is Source else x) is str for x in shadows)


def join(t: Tracer, separator: Value, parts: list[Value]) -> Value:
    return render(t, str.join, separator, tuple(parts))
