"""Operations that only read sets and the keys of dicts."""

from __future__ import annotations

import functools
from typing import TYPE_CHECKING, Any

from ..._cfast.machine.guards import MAX_CALL_ARGS
from ..._errors import Unsupported
from ...guards.sources import Source
from ...ops.calls import rehearse
from ..interpreter.values import Instance, Table, TableView, Value, describe, type_of
from . import constants, containers

if TYPE_CHECKING:
    from ..interpreter.tracer import Tracer


def is_set(value: Value) -> bool:
    is_keys = type(value) is TableView and value.method == "keys"
    return is_keys or type_of(value) in (set, frozenset)


def _keys_only(t: Tracer, table: Table) -> dict[Any, None]:
    return dict.fromkeys(constants.of(t, tuple(containers.entries(t, table))))


def _operand(t: Tracer, value: Value) -> Source:
    """A real collection that will only be read, and whose items are built in."""
    value = t.resolve(value)
    if type(value) is Instance and value.cls in (set, frozenset) and value.source is not None:
        return value.source
    if type(value) is Table:
        return t.guards.constant(_keys_only(t, value))
    if type(value) is TableView and value.method == "keys":
        return t.guards.constant(_keys_only(t, value.table).keys())
    return t.guards.constant(constants.of(t, value))


def compute(t: Tracer, function: Any, /, *args: Value) -> Value:
    """Have the guards do an operation that only reads sets, on the real ones."""
    operands = [_operand(t, arg) for arg in args]
    if len(operands) > MAX_CALL_ARGS:
        raise Unsupported(f"{describe(function)} is given too many values")
    rehearse(function, *(operand.value for operand in operands))
    # Two calls of one function would share a row, and so a result that may then be changed.
    return t.guards.call(functools.partial(function), *operands)
