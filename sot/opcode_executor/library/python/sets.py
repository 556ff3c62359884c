"""Sets. One that the trace makes can be changed, and one from outside only read."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ...._errors import Unsupported
from ...interpreter.values import SetValue, Table, Value, describe, replay_set, type_of
from ...protocols import constants, containers, sets
from ..registry import handles, handles_each
from .containers import exactly, in_batches

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer

_QUESTIONS = ("issubset", "issuperset", "isdisjoint")


@handles(set)
def _set(t: Tracer, iterable: Value = (), /) -> Value:
    result = SetValue()
    _update_set(t, result, iterable)
    return result


def _add_step(t: Tracer, target: Value, method: Any, argument: Any, is_set: bool = False) -> None:
    history = exactly(SetValue, target).history
    t.journal.set(target, "history", (*history, (method, argument, is_set)))


@handles_each(set.add, set.discard, set.remove)
def _change_set(t: Tracer, method: Any, target: Value, item: Value, /) -> None:
    if method is set.remove and not containers.contains(t, exactly(SetValue, target), item):
        raise containers.no_such_key(item)
    _add_step(t, target, method, constants.key(t, item))


@handles(set.pop)
def _pop(t: Tracer, target: Value, /) -> Value:
    if len(members := replay_set(exactly(SetValue, target).history)) != 1:
        raise Unsupported("an item is taken from a set that has not just one")
    _add_step(t, target, _drop_one, None)
    return members.pop()


def _drop_one(target: set[Any], _: None) -> None:
    target.pop()


@handles(set.update)
def _update_set(t: Tracer, target: Value, iterable: Value, /) -> None:
    target, iterable = exactly(SetValue, target), t.resolve(iterable)
    if type(iterable) is SetValue:
        _add_step(t, target, set.update, iterable.history, is_set=True)
    elif type(iterable) is frozenset:
        _add_step(t, target, set.update, iterable)
    elif type(iterable) is Table:  # Python sizes the set in advance for it, which changes its order
        _add_step(t, target, _update_from_dict, tuple(containers.entries(t, iterable)))
    elif issubclass(type_of(iterable), set | frozenset | dict):
        raise Unsupported(f"a set is filled from {describe(iterable)}")
    else:
        for batch in in_batches(t, iterable):
            _add_step(t, target, set.update, tuple(constants.key(t, item) for item in batch))


def _update_from_dict(target: set[Any], keys: tuple[Any, ...]) -> None:
    target.update(dict.fromkeys(keys))


@handles_each(set.union, set.intersection, set.difference, set.symmetric_difference)
def _combine(t: Tracer, method: Any, target: Value, /, *others: Value) -> Value:
    if [type(value) for value in (target, *map(t.resolve, others))] != [SetValue] * 2:
        return sets.compute(t, method, target, *others)
    result = SetValue()
    result.history = target.history
    return _combine_in_place(t, method, result, *others)


@handles_each(set.__ior__, set.__iand__, set.__isub__, set.__ixor__)
def _combine_in_place(t: Tracer, method: Any, target: Value, other: Value, /) -> Value:
    _add_step(t, target, method, exactly(SetValue, t.resolve(other)).history, is_set=True)
    return target


handles(set.copy)(_set)
handles_each(
    *(getattr(cls, name) for cls in (set, frozenset) for name in _QUESTIONS),
    *(frozenset.union, frozenset.intersection, frozenset.difference),
)(sets.compute)
