"""The constructors and methods of list, tuple, dict and set."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ..._cfast.instructions import MISSING
from ..._errors import Unsupported, WillRaise
from ..protocols import calls, constants, containers, iteration, numbers, operators
from ..values import (
    Iterator,
    ListValue,
    Range,
    SetValue,
    Table,
    TableView,
    Value,
    describe,
    type_of,
)
from .registry import handles, handles_each

if TYPE_CHECKING:
    from ..tracer import Tracer


def _exactly(kind: type, value: Value) -> Any:
    if type(value) is not kind:
        raise Unsupported(f"a built-in method is called on {describe(value)}")
    return value


# Lists and tuples

handles(list)(lambda t, iterable=(), /: ListValue(tuple(iteration.collect(t, iterable))))
handles(list.copy)(lambda t, source, /: ListValue(containers.items(t, source)))
handles(tuple.__len__)(lambda t, source, /: len(containers.items(t, source)))
handles(tuple.__iter__)(lambda t, source, /: iteration.iterate(t, containers.items(t, source)))
handles(tuple.__getitem__)(lambda t, x, key, /: containers.get_item(t, containers.items(t, x), key))


handles(tuple.__contains__)(
    lambda t, x, item, /: containers.contains(t, containers.items(t, x), item)
)


@handles_each(tuple.__eq__, tuple.__ne__)
def _compare_tuples(t: Tracer, method: Any, a: Value, b: Value, /) -> Value:
    if not issubclass(type_of(b := t.resolve(b)), tuple):
        return NotImplemented
    symbol = "==" if method is tuple.__eq__ else "!="
    return operators.binary(t, symbol, containers.items(t, a), containers.items(t, b))


@handles(tuple)
def _tuple(t: Tracer, iterable: Value = (), /) -> Value:
    iterable = t.resolve(iterable)
    return iterable if type(iterable) is tuple else tuple(iteration.collect(t, iterable))


@handles(tuple.__new__)
def _new_tuple(t: Tracer, cls: Value, iterable: Value = (), /) -> Value:
    instance = calls.new_instance(t, t.resolve(cls), tuple)
    instance.items = tuple(iteration.collect(t, iterable))
    return instance


def _in_batches(t: Tracer, iterable: Value) -> Iterable[tuple[Value, ...]]:
    """An iterator may look at what it is filling, so its items arrive one at a time."""
    if isinstance(iterable := t.resolve(iterable), tuple | ListValue | Range):
        return [tuple(iteration.collect(t, iterable))]
    return ((item,) for item in iteration.each(t, iterable))


@handles(list.extend)
def _extend(t: Tracer, target: Value, iterable: Value, /) -> None:
    target = _exactly(ListValue, target)
    for batch in _in_batches(t, iterable):
        containers.change_list(t, target, list.extend, batch)


@handles_each(list.append, list.insert, list.pop, list.clear, list.reverse)
def _change_list(t: Tracer, method: Any, target: Value, /, *args: Value) -> Value:
    if method is list.append and len(args) != 1:
        raise WillRaise("append takes one argument")
    if method in (list.insert, list.pop) and args:
        args = (numbers.to_fixed_index(t, args[0]), *args[1:])
    return containers.change_list(t, _exactly(ListValue, target), method, *args)


@handles(list.index, tuple.index)
def _index(t: Tracer, sequence: Value, wanted: Value, /) -> Value:
    for index, item in enumerate(containers.items(t, sequence)):
        if operators.equal(t, item, wanted):
            return index
    raise WillRaise("the item is not in the sequence")


@handles(list.count, tuple.count)
def _count(t: Tracer, sequence: Value, wanted: Value, /) -> Value:
    return sum(operators.equal(t, item, wanted) for item in containers.items(t, sequence))


@handles(list.remove)
def _remove(t: Tracer, target: Value, wanted: Value, /) -> None:
    containers.change_list(t, _exactly(ListValue, target), list.pop, _index(t, target, wanted))


# Dicts

handles(dict.copy)(lambda t, table, /: Table(containers.entries(t, table)))
handles(dict.__contains__)(lambda t, x, key, /: containers.contains(t, _exactly(Table, x), key))
handles(dict.__getitem__)(lambda t, x, key, /: containers.get_item(t, _exactly(Table, x), key))
handles(dict.__setitem__)(
    lambda t, x, key, item, /: containers.set_item(t, _exactly(Table, x), key, item)
)
handles_each(dict.keys, dict.values, dict.items)(
    lambda t, method, table, /: TableView(_exactly(Table, table), method.__name__)
)


@handles(dict)
def _dict(t: Tracer, source: Value = (), /, **values: Value) -> Value:
    table = Table({})
    _update(t, table, source, **values)
    return table


@handles(dict.update)
def _update(t: Tracer, table: Value, source: Value = (), /, **values: Value) -> None:
    source = t.resolve(source)
    if type(source) is Table:
        pairs: Any = containers.entries(t, source).items()
    elif isinstance(source, tuple | ListValue | TableView | Iterator):
        pairs = (iteration.collect(t, pair) for pair in iteration.each(t, source))
    else:
        raise Unsupported(f"a dict is filled from {describe(source)}")
    for group in (pairs, values.items()):
        for pair in group:
            if len(pair) != 2:
                raise WillRaise("a dict is filled from something that is not a pair")
            containers.set_item(t, _exactly(Table, table), *pair)


@handles(dict.get)
def _get(t: Tracer, table: Value, key: Value, default: Value = None, /) -> Value:
    value = containers.find(t, _exactly(Table, table), key)
    return default if value is MISSING else value


@handles(dict.popitem)
def _pop_item(t: Tracer, table: Value, /) -> Value:
    if not (keys := list(containers.entries(t, table))):
        raise WillRaise("the dict is empty")
    return keys[-1], _pop(t, table, keys[-1])


@handles(dict.setdefault)
def _setdefault(t: Tracer, table: Value, key: Value, default: Value = None, /) -> Value:
    if (value := _get(t, table, key, MISSING)) is not MISSING:
        return value
    containers.set_item(t, table, key, default)
    return default


@handles(dict.pop)
def _pop(t: Tracer, table: Value, key: Value, default: Value = MISSING, /) -> Value:
    value = _get(t, table, key, MISSING)
    if value is MISSING and default is not MISSING:
        return default
    containers.set_item(t, table, key, MISSING)
    return value


@handles(dict.clear)
def _clear(t: Tracer, table: Value, /) -> None:
    t.journal.set(_exactly(Table, table), "entries", {})
    t.journal.set(table, "complete", True)
    t.journal.set(table, "removals", table.removals + 1)
    t.journal.defer(table, "call", dict.clear, table)


# Sets


@handles(set)
def _set(t: Tracer, iterable: Value = (), /) -> Value:
    result = SetValue()
    _update_set(t, result, iterable)
    return result


@handles_each(set.add, set.discard)
def _change_set(t: Tracer, method: Any, target: Value, argument: Value, /) -> None:
    history = _exactly(SetValue, target).history
    t.journal.set(target, "history", (*history, (method, constants.key(t, argument))))


@handles(set.update)
def _update_set(t: Tracer, target: Value, iterable: Value, /) -> None:
    target, iterable = _exactly(SetValue, target), t.resolve(iterable)
    if type(iterable) is frozenset:
        _change_set(t, set.update, target, iterable)
    elif issubclass(type_of(iterable), set | frozenset | dict):
        # Python sizes the set in advance for these, which changes its order.
        raise Unsupported(f"a set is filled from {describe(iterable)}")
    else:
        for batch in _in_batches(t, iterable):
            _change_set(t, set.update, target, batch)
