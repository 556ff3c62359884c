"""The constructors and methods of list, tuple, dict and set."""

from __future__ import annotations

from collections import OrderedDict
from collections.abc import Iterable
from typing import TYPE_CHECKING, Any

from ..._cfast.instructions import MISSING
from ..._errors import Unsupported, WillRaise
from ..protocols import (
    attributes,
    calls,
    constants,
    containers,
    iteration,
    natives,
    numbers,
    operators,
)
from ..values import (
    Instance,
    ListValue,
    Range,
    SetValue,
    Table,
    TableView,
    Value,
    base_of,
    describe,
    type_of,
)
from .registry import handles, handles_each, pure

if TYPE_CHECKING:
    from ..tracer import Tracer


def _exactly(kind: type, value: Value) -> Any:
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


def _in_batches(t: Tracer, iterable: Value) -> Iterable[tuple[Value, ...]]:
    """An iterator may look at what it is filling, so its items arrive one at a time."""
    iterable = t.resolve(iterable)
    if type(iterable) is Instance and issubclass(iterable.cls, list):  # it may be the target
        return [tuple(iteration.collect(t, iterable))]
    if isinstance(iterable, tuple | ListValue | Range):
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
    raise WillRaise("the item is not in the sequence", ValueError)


@handles(list.count, tuple.count)
def _count(t: Tracer, sequence: Value, wanted: Value, /) -> Value:
    return sum(operators.equal(t, item, wanted) for item in containers.items(t, sequence))


@handles(list.remove)
def _remove(t: Tracer, target: Value, wanted: Value, /) -> None:
    containers.change_list(t, _exactly(ListValue, target), list.pop, _index(t, target, wanted))


# Dicts

handles(dict.copy)(lambda t, table, /: Table(containers.entries(t, table)))
handles_each(
    *(method for name in ("keys", "values", "items") for method in _methods(name, *_DICTS))
)(lambda t, method, table, /: TableView(_exactly(Table, table), method.__name__))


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
            containers.set_item(t, _exactly(Table, table), *pair)


@handles(dict.get)
def _get(t: Tracer, table: Value, key: Value, default: Value = None, /) -> Value:
    value = containers.find(t, _exactly(Table, table), key)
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
    t.journal.set(_exactly(Table, table), "entries", {})
    t.journal.set(table, "complete", True)
    t.journal.set(table, "removals", table.removals + 1)
    t.journal.defer(table, "call", table.cls.clear, table)


# Sets


@handles(set)
def _set(t: Tracer, iterable: Value = (), /) -> Value:
    result = SetValue()
    _update_set(t, result, iterable)
    return result


def _add_step(t: Tracer, target: Value, method: Any, argument: Any, is_set: bool = False) -> None:
    history = _exactly(SetValue, target).history
    t.journal.set(target, "history", (*history, (method, argument, is_set)))


@handles_each(set.add, set.discard, set.remove)
def _change_set(t: Tracer, method: Any, target: Value, item: Value, /) -> None:
    if method is set.remove and not containers.contains(t, _exactly(SetValue, target), item):
        raise containers.no_such_key(item)
    _add_step(t, target, method, constants.key(t, item))


@handles(set.update)
def _update_set(t: Tracer, target: Value, iterable: Value, /) -> None:
    target, iterable = _exactly(SetValue, target), t.resolve(iterable)
    if type(iterable) is SetValue:
        _add_step(t, target, set.update, iterable.history, is_set=True)
    elif type(iterable) is frozenset:
        _add_step(t, target, set.update, iterable)
    elif type(iterable) is Table:  # Python sizes the set in advance for it, which changes its order
        _add_step(t, target, _update_from_dict, tuple(containers.entries(t, iterable)))
    elif issubclass(type_of(iterable), set | frozenset | dict):
        raise Unsupported(f"a set is filled from {describe(iterable)}")
    else:
        for batch in _in_batches(t, iterable):
            _add_step(t, target, set.update, tuple(constants.key(t, item) for item in batch))


def _update_from_dict(target: set[Any], keys: tuple[Any, ...]) -> None:
    target.update(dict.fromkeys(keys))


@handles_each(set.union, set.intersection, set.difference, set.__ior__, set.__iand__, set.__isub__)
def _combine_sets(t: Tracer, method: Any, target: Value, other: Value, /) -> Value:
    history = _exactly(SetValue, t.resolve(other)).history
    if not method.__name__.startswith("__i"):
        original, target = _exactly(SetValue, target), SetValue()
        target.history = original.history
    _add_step(t, target, method, history, is_set=True)
    return target


handles(set.copy)(_set)
pure(set.issubset, set.issuperset, set.isdisjoint)
