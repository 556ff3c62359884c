"""Lengths, items and membership of lists, tuples, dicts, cells and what imitates them."""

from __future__ import annotations

import operator
import types
from typing import TYPE_CHECKING, Any

from ... import _reasons as reasons
from ..._cfast.machine.guards import FIELD_OFFSETS, GuardOp, read_field
from ..._classes import is_static_type
from ..._errors import Routine, Unsupported, WillRaise
from ..._missing import MISSING
from ...graph.arrays import Array
from ...graph.symbolic import Int, SymInt
from ...guards.sources import Source
from ...ops import views
from ..interpreter.values import (
    UNREAD,
    Cell,
    Instance,
    Iterator,
    ListValue,
    Method,
    Number,
    Range,
    SetValue,
    Table,
    TableView,
    Value,
    describe,
    is_plain,
    replay_set,
    type_of,
)
from ..library.numpy import indexing as array_indexing
from . import (
    attributes,
    boxed,
    calls,
    constants,
    exceptions,
    iteration,
    natives,
    numbers,
    operators,
    unread,
)
from .exceptions import rehearse

if TYPE_CHECKING:
    from ..interpreter.tracer import Tracer

_KEY_TYPES = (str, int, bool, float, bytes, type(None))


def read_cell(t: Tracer, cell: Cell) -> Value:
    contents = cell.contents
    if contents is UNREAD and cell.source is not None:
        contents = t.guards.field(cell.source, "cell_contents")
        contents = MISSING if t.guards.is_missing(contents) else contents
    if contents is MISSING:
        raise WillRaise("a variable of an enclosing scope is unbound")
    return contents


def write_cell(t: Tracer, cell: Cell, value: Value) -> None:
    offset = FIELD_OFFSETS["cell_contents"]
    if cell.source is not None:
        t.let_go(read_field(cell.source.value, offset, None))
    t.journal.set(cell, "contents", value)
    t.journal.defer(cell, "set field", cell, offset, value)


def _require_known_keys(table: Table) -> None:
    if table.has_unknown_keys:
        raise Unsupported("a dict is read after a write under a key that changes between calls")


def _real_entry(t: Tracer, table: Source, key: Source) -> Value:
    boxed.require_simple_search(table, key)
    source = t.guards.dict_item(table, key)
    return MISSING if t.guards.is_missing(source) else source


def lookup(t: Tracer, table: Table, key: Any) -> Value:
    """The value under a constant key, or MISSING."""
    if type(key) is not str or t.is_block:
        _require_known_keys(table)
    table.keys_used.add(key)
    if table.complete or key in table.entries or table.source is None:
        return table.entries.get(key, MISSING)
    if type(key) is Instance and key.source is None:
        return MISSING
    return _real_entry(t, table.source, t.inputs.source_of(key))


def no_such_key(key: Value) -> WillRaise:
    return exceptions.with_arguments(WillRaise("a key is not in the dict", KeyError), (key,))


def find(t: Tracer, table: Table, key: Value) -> Value:
    """`lookup` for any key. The real dict is asked if the key cannot be one that was written."""
    if t.is_block and (found := boxed.find(t, table, key)) is not UNREAD:
        return found
    for unwrap in (natives.as_builtin, natives.as_tuple):
        key = unwrap(t, t.resolve(key), "__hash__", "__eq__")
    is_untouched = not (table.removals or table.entries or table.has_unknown_keys)
    if table.source is not None and is_untouched and type(key) is SymInt:
        table.any_key_matters = True
        return _real_entry(t, table.source, t.guards.boxed(key))
    return lookup(t, table, constants.key(t, key))


def _is_simple_key(key: Any) -> bool:
    return type(key) in _KEY_TYPES or (type(key) is tuple and all(map(_is_simple_key, key)))


def _read_keys(t: Tracer, table: Table, source: Source) -> tuple[Any, ...]:
    if len(source.value) > t.most_items:
        raise Unsupported(reasons.LARGE_CONTAINER.of(f"dict of more than {t.most_items}"))
    if not all(map(_is_simple_key, keys := tuple(dict.keys(source.value)))):
        if table.cls is not dict or table.holder is not None:
            raise Unsupported("a subclass of dict that has objects as keys is read whole")
        return tuple(constants.key(t, key) for key in t.resolve(t.guards.call(tuple, source)))
    t.history.specialise(f"{source}.keys()", keys)
    t.guards.check(GuardOp.HAS_KEYS, source, t.guards.constant(keys))
    # An OrderedDict has an order of its own.
    return keys if table.cls is dict else t.guards.pin_equal(t.guards.call(tuple, source))


def entries(t: Tracer, value: Value) -> dict[Any, Value]:
    table = t.resolve(value)
    if type(table) is not Table:
        raise Unsupported(f"{describe(table)} is used as a dict")
    _require_known_keys(table)
    if not table.complete and (source := table.source) is not None:
        keys = _read_keys(t, table, source)
        found = {key: t.guards.dict_item(source, t.inputs.source_of(key)) for key in keys}
        t.journal.set(table, "entries", found | table.entries)
        t.journal.set(table, "complete", True)
    return table.entries


def mapping(t: Tracer, value: Value) -> dict[Any, Value]:
    """The items of any mapping, as `**` and `dict.update` read them."""
    value = t.resolve(value)
    if type(value) is not Instance:
        return entries(t, value)
    if issubclass(value.cls, dict) and natives.is_inherited(t, value.cls, "__iter__"):
        return entries(t, natives.contents(t, value))
    if (keys := attributes.get(t, value, "keys")) is MISSING:
        raise Unsupported(f"{describe(value)} is used as a dict")
    found = iteration.collect(t, calls.call(t, keys, []))
    return {constants.key(t, key): get_item(t, value, key) for key in found}


def store(t: Tracer, table: Table, key: Any, value: Value) -> None:
    """Set a key, or delete it if the value is MISSING."""
    table.keys_used.add(key)
    if table.source is not None and type(key) is str:
        t.let_go(dict.get(table.source.value, key))
    if value is MISSING:
        updated = dict(entries(t, table))
        if updated.pop(key, MISSING) is MISSING:
            raise no_such_key(key)
        t.journal.set(table, "removals", table.removals + 1)
    else:
        updated = {**table.entries, key: value}
    t.journal.set(table, "entries", updated)
    defer_store(t, table, key, value)


def defer_store(t: Tracer, table: Table, key: Value, value: Value) -> None:
    if table.cls is dict:
        t.journal.defer(table, "set item", table, key, value)
    elif value is MISSING:
        t.journal.defer(table, "call", vars(table.cls)["__delitem__"], table, key)
    else:
        t.journal.defer(table, "call", vars(table.cls)["__setitem__"], table, key, value)


def items(t: Tracer, sequence: Value) -> tuple[Value, ...]:
    """All the items of a list, a tuple, or an instance of a subclass of tuple."""
    if type(sequence) is Instance and issubclass(sequence.cls, tuple):
        sequence = natives.contents(t, sequence)
    if type(sequence) is tuple:
        return sequence
    if type(sequence) is not ListValue:
        raise Unsupported(f"{describe(sequence)} is used as a list or tuple")
    if sequence.items is None:
        assert sequence.source is not None
        if t.guards.length(sequence.source).value > t.most_items:
            raise Unsupported(reasons.LARGE_CONTAINER.of(f"sequence of more than {t.most_items}"))
        found = [*t.inputs.read_items(sequence.source), *sequence.appended]
        for index, item in sequence.replaced:
            found[t.inputs.specialise(index)] = item
        t.journal.set(sequence, "items", tuple(found))
    return sequence.items or ()


def change_list(t: Tracer, target: ListValue, method: Any, *args: Value) -> Value:
    """Apply one of list's own methods, which must not look into the items."""
    result = None
    if target.items is None and method in (list.append, list.extend):
        added = args if method is list.append else args[0]
        t.journal.set(target, "appended", target.appended + added)
    elif target.items is None and t.is_block and t.can_stop:
        raise Routine(reasons.CALL.of(f"list.{method.__name__}"))  # whatever its length is
    else:
        changed = list(items(t, target))
        result = rehearse(method, changed, *args)
        if target.source is not None:
            kept = set(map(id, changed))
            t.let_go(
                *(x.value for x in items(t, target) if type(x) is Source and id(x) not in kept)
            )
        t.journal.set(target, "items", tuple(changed))
    t.journal.defer(target, "call", method, target, *args)
    return result


def length(t: Tracer, value: Value) -> Int:
    if t.is_block and (found := boxed.length(t, value)) is not UNREAD:
        return found  # type: ignore[no-any-return]
    value = t.resolve(value)
    match value:
        case Array(shape=(first, *_)):
            return first  # type: ignore[no-any-return, unused-ignore]
        case tuple():
            return len(value)
        case ListValue() if value.items is not None:
            return len(value.items)
        case ListValue() if value.source is not None:
            return t.inputs.size(t.guards.length(value.source)) + len(value.appended)
        case Instance(source=Source() as source) if value.cls in (set, frozenset):
            return t.inputs.size(t.guards.length(source))
        case Table(source=Source() as source, complete=False, has_unknown_keys=False) if (
            not value.entries
        ):
            value.any_key_matters = True
            return t.inputs.size(t.guards.length(source))
        case Table():
            return len(entries(t, value))
        case TableView():
            return length(t, value.table)
        case Range():
            return views.count_steps(t.graph, value.stop - value.start, value.step)
        case SetValue():
            return len(replay_set(value.history))
        case Instance() | type():
            result = numbers.to_index(
                t, calls.call(t, attributes.require_special(t, value, "__len__"), [])
            )
            if not t.guards.at_least(result, 0):
                raise WillRaise("__len__ is negative")
            return result
    return rehearse(len, constants.of(t, value))


def _index_key(t: Tracer, key: Value) -> int | slice:
    if type(key) is not slice:
        return numbers.to_fixed_index(t, key)
    parts = map(t.resolve, (key.start, key.stop, key.step))
    return slice(*(None if part is None else numbers.to_fixed_index(t, part) for part in parts))


def _array_key(t: Tracer, key: Value) -> Value:
    """With the members of IntEnums as ints."""
    if type(key) is tuple and any(type(t.resolve(part)) is Instance for part in key):
        return tuple(_array_key(t, t.resolve(part)) for part in key)
    return natives.as_builtin(t, key) if issubclass(type_of(key), int) else key


def _is_annotation(t: Tracer, value: Value) -> bool:
    """Whether subscripting it only describes a type, as `list[int]` and `NDArray[...]` do."""
    if type(value) is Instance:
        return (
            value.source is not None
            and value.cls.__module__ in ("typing", "types")
            and (value.cls is not types.MappingProxyType)
        )
    return isinstance(value, type) and is_static_type(value) and hasattr(value, "__class_getitem__")


def _annotation(t: Tracer, value: Value) -> Source:
    if type(value) is tuple:
        return t.guards.pack([_annotation(t, item) for item in value])
    if _is_annotation(t, value := t.resolve(value)) or isinstance(value, type):
        return t.inputs.source_of(value)
    return t.guards.constant(constants.key(t, constants.of(t, value)))


def get_item(t: Tracer, container: Value, key: Value) -> Value:
    if t.is_block and (found := boxed.item(t, container, key)) is not UNREAD:
        return found
    container, key = t.resolve(container), t.resolve(key)
    match container:
        case Array():
            return array_indexing.get_item(t, container, _array_key(t, key))
        case ListValue(items=None) if type(key) is not slice:
            return unread.item(t, container, numbers.to_index(t, key))
        case ListValue(items=None) if (
            ends := unread.indices_at_an_end(t, container, key)
        ) is not None:
            return ListValue(
                tuple(unread.item(t, container, index) for index in ends), cls=container.cls
            )
        case tuple() if type(key) is SymInt and (t.inputs.origin(container) or is_plain(container)):
            return unread.real_item(t, t.inputs.source_of(container), key)
        case tuple():
            return rehearse(operator.getitem, container, _index_key(t, key))
        case ListValue():
            result: Value = rehearse(operator.getitem, [*items(t, container)], _index_key(t, key))
            return ListValue(tuple(result), cls=container.cls) if type(key) is slice else result
        case Table():
            if (value := find(t, container, key)) is not MISSING:
                return value
            holder = container.holder
            if holder and (method := attributes.special(t, holder, "__missing__")) is not MISSING:
                return calls.call(t, method, [key])
            raise no_such_key(key)
        case Range() if type(key) is not slice:
            index = views.normalize_index(t.graph, numbers.to_index(t, key), length(t, container))
            return container.start + index * container.step
        case Instance() | type() if _is_annotation(t, container):
            parts = _annotation(t, container), _annotation(t, key)
            rehearse(operator.getitem, *(part.value for part in parts))
            return t.guards.call(operator.getitem, *parts)
        case Instance():
            method = t.resolve(attributes.require_special(t, container, "__getitem__"))
            direct = type(method) is Method and t.enters(t.resolve(method.function), "get_item")
            return calls.call(t, method, [key], direct=direct)
        case type():
            if (method := attributes.special(t, container, "__getitem__")) is MISSING:
                raise Unsupported("a class is subscripted")
            return calls.call(t, method, [key])
    result = rehearse(operator.getitem, constants.of(t, container), constants.of(t, key))
    if type(result) is range:
        return Range(result.start, result.stop, result.step)
    return constants.wrap(result)


def set_item(t: Tracer, container: Value, key: Value, value: Value) -> None:
    """Set an item, or delete it if the value is MISSING."""
    if t.is_block and value is not MISSING and boxed.set_item(t, container, key, value):
        return
    container, key, deletes = t.resolve(container), t.resolve(key), value is MISSING
    match container:
        case Array() if not deletes:
            array_indexing.set_item(t, container, _array_key(t, key), value)
        case Table(complete=False) if type(key) in (SymInt, Number) and not deletes:
            container.any_key_matters = True
            t.journal.set(container, "has_unknown_keys", True)
            defer_store(t, container, key, value)
        case Table():
            store(t, container, constants.key(t, key), value)
        case ListValue() if deletes:
            change_list(t, container, list.__delitem__, _index_key(t, key))
        case ListValue(items=None) if type(key) is not slice:
            unread.replace_item(t, container, numbers.to_index(t, key), value)
        case ListValue():
            value = tuple(iteration.collect(t, value)) if type(key) is slice else value
            change_list(t, container, list.__setitem__, _index_key(t, key), value)
        case Instance():
            name, args = ("__delitem__", [key]) if deletes else ("__setitem__", [key, value])
            calls.call(t, attributes.require_special(t, container, name), args)
        case _:
            raise WillRaise(f"{describe(container)} does not allow that change")


def _real_contains(t: Tracer, members: Source, item: Source) -> bool:
    return bool(t.guards.pin(t.guards.call(operator.contains, members, item)))


def _search(t: Tracer, iterable: Value, item: Value) -> bool:
    return any(operators.equal(t, each, item) for each in iteration.each(t, iterable))


def contains(t: Tracer, container: Value, item: Value) -> bool:
    if t.is_block and (found := boxed.contains(t, container, item)) is not UNREAD:
        return found  # type: ignore[no-any-return]
    container = t.resolve(container)
    match container:
        case (Table() as table) | TableView(method="keys", table=table):
            return find(t, table, item) is not MISSING
        case tuple() | ListValue() | TableView() | Iterator():
            return _search(t, container, item)
        case Instance(source=Source() as source) if container.cls in (set, frozenset):
            if numbers.is_known(item := t.resolve(item)):
                return _real_contains(t, source, numbers.boxed(t, item))
            if type(key := constants.key(t, item)) is Instance and key.source is None:
                return False
            return _real_contains(t, source, t.inputs.source_of(key))
        case Instance() | type():
            if (method := attributes.special(t, container, "__contains__")) is MISSING:
                return _search(t, container, item)
            return operators.truth(t, calls.call(t, method, [item]))
        case Range(step=1) if type(item := t.resolve(item)) in (int, SymInt):
            at_least = t.guards.at_least
            return at_least(item, container.start) and not at_least(item, container.stop)
        case frozenset() | SetValue() if type(item := t.resolve(item)) in (SymInt, Number):
            members = t.guards.constant(constants.of(t, container))
            return _real_contains(t, members, numbers.boxed(t, item))
        case SetValue() if type(item) is not SetValue:
            return constants.key(t, item) in replay_set(container.history)
    return rehearse(operator.contains, constants.of(t, container), constants.of(t, item))
