"""Real containers and strings, used as they are and whatever they hold.

A whole graph is better off knowing every key and length, and is traced again when one changes. A
block meets new ones on every run. So these come first there, and assume no more than classes. Each
gives UNREAD where it does not apply.
"""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._cfast.machine.procedure import is_found_simply
from ..._errors import Cut, Unsupported
from ..._missing import MISSING
from ...compiler.procedures.boxes import UNBOXED
from ...graph.arrays import Array
from ...graph.symbolic import Int, SymInt
from ...guards import intrinsics
from ...guards.sources import CONSTANT, REGISTER, Source
from ...ops.calls import rehearse
from ..interpreter.values import UNREAD, Instance, ListValue, Number, Record, Table, Value, type_of
from . import boxed_calls, constants, containers, elements, numbers

if TYPE_CHECKING:
    from ..interpreter.tracer import Tracer

_TEXT = (str, bytes)
_SEQUENCES = (tuple, *_TEXT)
_SIMPLE_KEYS = {*_TEXT, np.str_, *UNBOXED}
MAX_KEY_PARTS = 8


def real_class(value: Value) -> type | None:
    """Of an object from outside that nothing has looked at."""
    return type(value.value) if type(value) is Source and value.op != CONSTANT else None


def is_index(t: Tracer, value: Value) -> bool:
    cls = real_class(value) or (type_of(value) if numbers.is_known(value) else type(None))
    return cls is int or (issubclass(cls, np.integer) and cls in UNBOXED)


def boxed_index(t: Tracer, value: Value) -> Source:
    return t.guards.boxed(numbers.to_index(t, value))


def may_have_lost_identity(t: Tracer, a: Value, b: Value) -> bool:
    """Whether they are numbers of one class, of which one has been in a register."""
    sources = [t.guards.boxed(x) if type(x) is SymInt else t.inputs.origin(x) for x in (a, b)]
    if not any(source and source.op == REGISTER for source in sources):
        return False
    return type_of(t.resolve(a)) is type_of(t.resolve(b))


# Sequences


def length(t: Tracer, value: Value) -> Value:
    if real_class(value) not in _SEQUENCES:
        return boxed_calls.length(t, value)
    t.guards.pin_type(value)
    return t.guards.symbol(t.guards.length(value), is_size=True)


def sequence_item(t: Tracer, sequence: Source, index: Int) -> Source:
    """Its class has been checked. An index that is out of range fails the row."""
    if type(sequence.value) in _TEXT:
        rehearse(operator.getitem, sequence.value, t.guards.boxed(index).value)
        return t.guards.call(operator.getitem, sequence, t.guards.boxed(index))
    rehearse(operator.getitem, range(len(sequence.value)), t.guards.boxed(index).value)
    found = t.guards.sequence_item(sequence, index)
    return t.guards.check(found.op, *found.args, value=found.value)  # type: ignore[arg-type]


def item(t: Tracer, container: Value, key: Value) -> Value:
    cls = real_class(container)
    if type(container) is str and is_index(t, key) and type(t.resolve(key)) is not int:
        container, cls = t.guards.constant(container), str
    if cls in _TEXT and type(key) is slice:
        return boxed_calls.part(t, container, key)
    if cls in _SEQUENCES and is_index(t, key):
        t.guards.pin_type(container)
        return sequence_item(t, container, numbers.to_index(t, key))
    if cls is np.ndarray or type(container) in (Array, Record):
        return elements.read(t, container, key)
    container = t.resolve(container)
    if type(container) is Table and (found := find(t, container, key)) is not UNREAD:
        if found is MISSING and container.holder is None:
            raise Unsupported("a key is not in the dict")
        return UNREAD if found is MISSING else found  # a subclass may have `__missing__`
    if (found := boxed_calls.item(t, container, key)) is not UNREAD:
        return found
    if type(container) is not ListValue or container.cls is not list or not is_index(t, key):
        return UNREAD
    if container.source is None and type(t.resolve(key)) is not int and t.can_stop:
        raise Cut("a new list is read at an index that changes", container)
    if container.items is None and not (container.appended or container.replaced):
        return sequence_item(t, container.source, numbers.to_index(t, key))  # type: ignore[arg-type]
    return UNREAD


def set_item(t: Tracer, container: Value, key: Value, value: Value) -> bool:
    """Gives whether it applied."""
    if real_class(container) is np.ndarray or type(container) in (Array, Record):
        return elements.write(t, container, key, value)
    container = t.resolve(container)
    is_new_list = type(container) is ListValue and container.source is None
    if is_new_list and is_index(t, key) and type(t.resolve(key)) is not int and t.can_stop:
        raise Cut("a new list is written at an index that changes", container)
    if type(container) is not Table or (source := _changing_key(t, container, key)) is None:
        return False
    container.any_key_matters = True
    t.journal.set(container, "has_unknown_keys", True)
    containers.defer_store(t, container, source, value)
    return True


# Dicts and sets


def key_source(t: Tracer, key: Value) -> Source | None:
    """The key as an object, if hashing and comparing it run none of the user's code."""
    if (cls := real_class(key)) in _SIMPLE_KEYS:
        t.guards.pin_type(key)
        return key  # type: ignore[no-any-return]
    if cls is tuple and len(key.value) > MAX_KEY_PARTS:
        return None
    key = t.resolve(key)
    if type(key) is tuple:
        parts = [key_source(t, part) for part in key]
        return None if None in parts else t.inputs.origin(key) or t.guards.pack(parts)  # type: ignore[arg-type]
    if numbers.is_known(key):
        return numbers.boxed(t, key)
    if type(key) is Instance:
        return key.source if constants.is_compared_by_identity(t, key) else None
    return t.guards.constant(key) if key is None or type(key) in _TEXT else None


def _varies(key: Value) -> bool:
    if type(key) is tuple:
        return any(map(_varies, key))
    return type(key) in (SymInt, Number, Instance) or real_class(key) is not None


def _changing_key(t: Tracer, table: Table, key: Value) -> Source | None:
    if not _varies(key) or not (t.can_stop or table.source):
        return None
    if table.source is None:
        raise Cut("a new dict is used with a key that changes")
    return None if table.complete else key_source(t, key)


def require_simple_search(container: Source, key: Source) -> None:
    if not is_found_simply(container.value, key.value):
        raise Unsupported("a key meets another that has an `__eq__` of its own")


def find(t: Tracer, table: Table, key: Value) -> Value:
    if (source := _changing_key(t, table, key)) is None:
        return UNREAD
    if table.entries or table.removals or table.has_unknown_keys:
        raise Cut("a dict is read after it was written")
    require_simple_search(table.source, source)  # type: ignore[arg-type]
    table.any_key_matters = True
    found = t.guards.dict_item(table.source, source)  # type: ignore[arg-type]
    return MISSING if t.guards.is_missing(found) else found


def contains(t: Tracer, container: Value, member: Value) -> Value:
    if (cls := real_class(container) or type(container)) is str:
        is_text = str in (real_class(member), type(member))
        return _on_text(t, operator.contains, container, member) if is_text else UNREAD
    if cls not in (set, frozenset):
        return boxed_calls.contains(t, container, member)
    if not _varies(member) or not (key := key_source(t, member)):
        return UNREAD
    if type(container) is Source:
        t.resolve(container)
    require_simple_search(members := t.guards.input(container), key)
    return t.guards.pin(t.guards.call(intrinsics.is_member, members, key))


# Text


def _on_text(t: Tracer, function: Any, *texts: Value) -> Value:
    if not any(map(real_class, texts)):
        return UNREAD
    sources = [*map(t.guards.input, texts)]
    for source in sources:
        t.guards.pin_type(source)
    result = t.guards.call(function, *sources)
    return t.guards.pin(result) if type(result.value) is bool else result


def binary(t: Tracer, function: Any, is_comparison: bool, a: Value, b: Value) -> Value:
    kinds = (str, np.str_) if function in (operator.eq, operator.ne) else (str,)
    if not all((real_class(x) or type(x)) in kinds for x in (a, b)):
        return boxed_calls.binary(t, function, a, b)
    return _on_text(t, function, a, b) if is_comparison or function is operator.add else UNREAD
