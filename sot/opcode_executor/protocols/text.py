"""Strings made from other values. Those that change are made anew along with the guards."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..._cfast.guards import MAX_CALL_ARGS, GuardOp
from ..._errors import Unsupported
from ...graph.symbolic import SymInt
from ...guards.sources import CONSTANT, Source
from ...ops.calls import rehearse
from ..inputs import SCALAR_TYPES
from ..values import Number, Value, describe
from . import constants, numbers

if TYPE_CHECKING:
    from ..tracer import Tracer

_PRINTABLE = frozenset({str, int, float, complex, bool, *SCALAR_TYPES})


def _part(t: Tracer, value: Value) -> Source:
    """Assumes its type alone, as a message is not worth a translation for each number in it."""
    if type(value) is Source and type(value.value) in _PRINTABLE:
        t.guards.pin_type(value)
        return value
    value = t.resolve(value)
    if type(value) in (Number, SymInt):
        return numbers.boxed(t, value)
    if type(value) is tuple and not constants.is_constant(value):
        return t.guards.pack([_part(t, item) for item in value])
    return t.inputs.source_of(constants.of(t, value, specialise=False))


def render(t: Tracer, function: Callable[..., Any], *values: Value) -> Value:
    """Apply `str`, `format`, `%` or the like. The result is a constant or an unread string."""
    parts = [_part(t, value) for value in values]
    real = [part.value for part in parts]
    if all(part.op == CONSTANT for part in parts):
        return constants.fold(function, *real)
    if len(parts) > MAX_CALL_ARGS:
        raise Unsupported(f"{describe(function)} is given too many values")
    try:
        rehearse(function, *real)
    except Unsupported as reason:  # not for certain in other calls, whose values are not checked
        raise Unsupported(str(reason)) from None
    return t.guards.call(function, *parts)


def extends_a_message(a: Value, b: Value) -> bool:
    """Whether both are strings and one of them came from `render`."""
    unread = [value for value in (a, b) if type(value) is Source]
    return any(source.op == GuardOp.CALL for source in unread) and all(
        type(value.value if type(value) is Source else value) is str for value in (a, b)
    )


def join(t: Tracer, separator: Value, parts: list[Value]) -> Value:
    return render(t, str.join, separator, tuple(parts))
