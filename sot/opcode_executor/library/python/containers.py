"""The constructors and methods of list, tuple and dict."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterable
from types import MappingProxyType
from typing import TYPE_CHECKING, Any

from ...._errors import Unsupported, WillRaise
from ...._missing import MISSING
from ...interpreter.values import (
    Instance,
    ListValue,
    Range,
    Table,
    TableView,
    Value,
    base_of,
    describe,
    type_of,
)
from ...protocols import (
    attributes,
    calls,
    containers,
    iteration,
    natives,
    numbers,
    operators,
)
from ..registry import handles, handles_each

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer


def exactly(kind: type, value: Value) -> Any:
    if type(value) is not kind:
        raise Unsupported(f"a built-in method is called on {describe(value)}")
    return value


# Lists and tuples

handles(list)(lambda t, iterable=(), /: ListValue(tuple(iteration.collect(t, iterable))))
handles(list.copy)(lambda t, source, /: ListValue(containers.items(t, source)))
_ORDERINGS = {
    "__eq__": "==",
    "__ne__": "!=",
    "__lt__": "<",
    "__le__": "<=",
    "__gt__": ">",
    "__ge__": ">=",
}


def _methods(name: str, *owners: type) -> list[Any]:
    """Only a subclass calls these by name, and its instance arrives as its contents."""
    return [getattr(owner, name) for owner in owners or (list, tuple, dict, OrderedDict)]


_PROXIED = ("__getitem__", "__contains__", "__len__", "__iter__", "get", "keys", "values", "items")
_MUTABLE, _DICTS = (list, dict, OrderedDict), (dict, OrderedDict)
handles(*_methods("__len__"))(containers.length)
handles(*_methods("__iter__"))(iteration.iterate)
handles(*_methods("__getitem__"))(containers.get_item)
handles(*_methods("__contains__"))(containers.contains)
handles(*_methods("__setitem__", *_MUTABLE))(containers.set_item)
handles(*_methods("__delitem__", *_MUTABLE))(
    lambda t, x, key, /: containers.set_item(t, x, key, MISSING)
)


@handles_each(
    *(method for name in _ORDERINGS for method in _methods(name, list, tuple)),
    *(method for name in ("__eq__", "__ne__") for method in _methods(name, *_DICTS)),
    *_methods("__add__", list, tuple),
)
def _combine(t: Tracer, method: Any, a: Value, b: Value, /) -> Value:
    b, symbol = t.resolve(b), _ORDERINGS.get(method.__name__, "+")
    if issubclass(type_of(b), dict if type(a) is Table else type_of(a)):
        if symbol != "+" or type(b) is not Instance:
            return operators.binary(t, symbol, a, natives.contents(t, b))
    elif symbol != "+":
        return NotImplemented
    raise Unsupported(f"{describe(b)} is added to a sequence")


@handles_each(list.__new__, dict.__new__)
def _new(t: Tracer, new: Any, cls: Value, /, *_: Value, **__: Value) -> Value:
    return calls.new_instance(t, t.resolve(cls), new)


@handles(list.__init__)
def _initialise_list(t: Tracer, target: Value, iterable: Value = (), /) -> None:
    containers.change_list(t, target, list.clear)
    _extend(t, target, iterable)


@handles(list.__iadd__)
def _add_to_list(t: Tracer, target: Value, iterable: Value, /) -> Value:
    _extend(t, target, iterable)
    return target


@handles(tuple)
def _tuple(t: Tracer, iterable: Value = (), /) -> Value:
    iterable = t.resolve(iterable)
    return iterable if type(iterable) is tuple else tuple(iteration.collect(t, iterable))


@handles(tuple.__new__)
def _new_tuple(t: Tracer, cls: Value, iterable: Value = (), /) -> Value:
    instance = calls.new_instance(t, t.resolve(cls), tuple.__new__)
    instance.native = tuple(iteration.collect(t, iterable))
    return instance


def in_batches(t: Tracer, iterable: Value) -> Iterable[tuple[Value, ...]]:
    """An iterator may look at what it is filling, so its items arrive one at a time."""
    iterable = t.resolve(iterable)
    if type(iterable) is Instance and issubclass(iterable.cls, list):  # it may be the target
        return [tuple(iteration.collect(t, iterable))]
    if isinstance(iterable, tuple | ListValue | Range):
        return [tuple(iteration.collect(t, iterable))]
    return ((item,) for item in iteration.each(t, iterable))


@handles(list.extend)
def _extend(t: Tracer, target: Value, iterable: Value, /) -> None:
    target = exactly(ListValue, target)
    for batch in in_batches(t, iterable):
        containers.change_list(t, target, list.extend, batch)


@handles_each(list.append, list.insert, list.pop, list.clear, list.reverse)
def _change_list(t: Tracer, method: Any, target: Value, /, *args: Value) -> Value:
    if method is list.append and len(args) != 1:
        raise WillRaise("append takes one argument")
    if method in (list.insert, list.pop) and args:
        args = (numbers.to_fixed_index(t, args[0]), *args[1:])
    return containers.change_list(t, exactly(ListValue, target), method, *args)


@handles(list.index, tuple.index)
def _index(t: Tracer, sequence: Value, wanted: Value, /, *bounds: Value) -> Value:
    if len(bounds) > 2:
        raise WillRaise("index is given too many arguments")
    start, stop, *_ = *(numbers.to_fixed_index(t, bound) for bound in bounds), None, None
    for index, item in [*enumerate(containers.items(t, sequence))][start:stop]:
        if operators.equal(t, item, wanted):
            return index
    raise WillRaise("the item is not in the sequence", ValueError)


@handles(list.count, tuple.count)
def _count(t: Tracer, sequence: Value, wanted: Value, /) -> Value:
    return sum(operators.equal(t, item, wanted) for item in containers.items(t, sequence))


@handles(list.remove)
def _remove(t: Tracer, target: Value, wanted: Value, /) -> None:
    containers.change_list(t, exactly(ListValue, target), list.pop, _index(t, target, wanted))


# Dicts

handles(dict.copy)(lambda t, table, /: Table(containers.entries(t, table)))
handles_each(
    *(method for name in ("keys", "values", "items") for method in _methods(name, *_DICTS))
)(lambda t, method, table, /: TableView(exactly(Table, table), method.__name__))


@handles(OrderedDict.copy)
def _copy_ordered(t: Tracer, table: Value, /) -> Value:
    if table.holder.cls is not OrderedDict:
        raise Unsupported(f"{describe(table.holder)} is copied")
    return calls.call(t, OrderedDict, [table.holder])


@handles(dict)
def _dict(t: Tracer, source: Value = (), /, **values: Value) -> Value:
    table = Table({})
    _update(t, table, source, **values)
    return table


@handles(vars(dict)["fromkeys"], vars(OrderedDict)["fromkeys"])
def _from_keys(t: Tracer, cls: Value, keys: Value, value: Value = None, /) -> Value:
    table = calls.call(t, cls, [])
    for key in iteration.each(t, keys):
        containers.set_item(t, table, key, value)
    return table


@handles(*_methods("update", *_DICTS), *_methods("__init__", *_DICTS))
def _update(t: Tracer, table: Value, source: Value = (), /, **values: Value) -> None:
    source = t.resolve(source)
    is_object = type(source) is Instance
    if type(source) is Table or (is_object and attributes.get(t, source, "keys") is not MISSING):
        if is_object and table.cls is not dict and base_of(source.cls) is dict:
            raise Unsupported(f"an OrderedDict is filled from {describe(source)}")
        pairs: Any = containers.mapping(t, source).items()
    else:
        pairs = (iteration.collect(t, pair) for pair in iteration.each(t, source))
    for group in (pairs, values.items()):
        for pair in group:
            if len(pair) != 2:
                raise WillRaise("a dict is filled from something that is not a pair")
            containers.set_item(t, exactly(Table, table), *pair)


@handles(dict.get)
def _get(t: Tracer, table: Value, key: Value, default: Value = None, /) -> Value:
    value = containers.find(t, exactly(Table, table), key)
    return default if value is MISSING else value


@handles(OrderedDict.popitem)
def _pop_item(t: Tracer, table: Value, /, last: Value = True) -> Value:
    if not (keys := list(containers.entries(t, table))):
        raise WillRaise("the dict is empty", KeyError)
    key = keys[-operators.truth(t, last)]
    return key, _pop(t, table, key)


handles(dict.popitem)(lambda t, table, /: _pop_item(t, table))


@handles(*_methods("setdefault", *_DICTS))
def _setdefault(t: Tracer, table: Value, key: Value, default: Value = None, /) -> Value:
    if (value := _get(t, table, key, MISSING)) is not MISSING:
        return value
    containers.set_item(t, table, key, default)
    return default


@handles(*_methods("pop", *_DICTS))
def _pop(t: Tracer, table: Value, key: Value, default: Value = MISSING, /) -> Value:
    value = _get(t, table, key, MISSING)
    if value is MISSING and default is not MISSING:
        return default
    containers.set_item(t, table, key, MISSING)
    return value


@handles(*_methods("clear", *_DICTS))
def _clear(t: Tracer, table: Value, /) -> None:
    if exactly(Table, table).source is not None:
        t.let_go(*dict.values(table.source.value))
    t.journal.set(table, "entries", {})
    t.journal.set(table, "complete", True)
    t.journal.set(table, "removals", table.removals + 1)
    t.journal.defer(table, "call", table.cls.clear, table)


@handles_each(*(getattr(MappingProxyType, name) for name in _PROXIED))
def _through_proxy(t: Tracer, method: Any, proxy: Value, /, *args: Value) -> Value:
    if t.class_writes:  # it may be that class's `__dict__`
        raise Unsupported("a read-only mapping is used after a class was changed")
    mapping = t.resolve(t.guards.field(proxy.source, "mapping", object.__basicsize__))
    if not issubclass(type_of(mapping), dict):
        raise Unsupported(f"{describe(mapping)} is used through a proxy")
    find = attributes.require_special if method.__name__.startswith("__") else attributes.require
    return calls.call(t, find(t, mapping, method.__name__), [*args])
