"""What OrderedDict, defaultdict and deque add to the built-in containers."""

from __future__ import annotations

import collections
from typing import TYPE_CHECKING, Any

from .... import _reasons as reasons
from ...._errors import Unsupported, WillRaise
from ...._missing import MISSING
from ....ops.calls import rehearse
from ...interpreter.inputs import MAX_ITEMS
from ...interpreter.values import UNREAD, Instance, Iterator, Value
from ...protocols import (
    attributes,
    calls,
    constants,
    containers,
    exceptions,
    iteration,
    natives,
    numbers,
    operators,
)
from ..registry import handles, handles_each

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer

Ordered, Default, Deque = collections.OrderedDict, collections.defaultdict, collections.deque
_MAXLEN = vars(Deque)["maxlen"]

handles_each(Ordered, Default, Deque)(
    lambda t, cls, /, *args, **kwargs: calls.construct(t, cls, [*args], kwargs)
)


@handles(Ordered.move_to_end)
def _move_to_end(t: Tracer, table: Value, /, key: Value, last: Value = True) -> None:
    key, last = constants.key(t, key), operators.truth(t, last)
    others = dict(containers.entries(t, table))
    if key not in others:
        raise containers.no_such_key(key)
    key = next(each for each in others if each == key)
    moved = {key: others.pop(key)}
    t.journal.set(table, "entries", others | moved if last else moved | others)
    t.journal.set(table, "removals", table.removals + 1)
    t.journal.defer(table, "call", Ordered.move_to_end, table, key, last)


@handles(Default.__init__)
def _initialise_default(
    t: Tracer, table: Value, factory: Value = None, /, *args: Value, **values: Value
) -> None:
    if t.resolve(factory) is not None and not calls.call(t, callable, [factory]):
        raise WillRaise("a default factory cannot be called")
    natives.write_field(t, table, natives.FACTORY, factory)
    calls.call(t, dict.__init__, [table, *args], values)


@handles(Default.__missing__)
def _missing(t: Tracer, table: Value, key: Value, /) -> Value:
    if (factory := t.resolve(natives.read_field(t, table, natives.FACTORY))) is None:
        raise containers.no_such_key(key)
    value = calls.call(t, factory, [])
    containers.set_item(t, table, key, value)
    return value


@handles(collections._count_elements)  # type: ignore[attr-defined]
def _count(t: Tracer, counts: Value, iterable: Value, /) -> None:
    for item in iteration.each(t, iterable):
        count = calls.call(t, attributes.require(t, counts, "get"), [item, 0])
        containers.set_item(t, counts, item, operators.binary(t, "+", count, 1))


# A deque's `native` is the calls that changed it, so one that is only added to is never read.


def _steps(deque: Instance) -> tuple[tuple[Value, ...], ...]:
    return () if deque.native is UNREAD else deque.native


def _items_of(deque: Any) -> tuple[Any, ...]:
    return tuple(Deque.__iter__(deque))


def _replay(t: Tracer, deque: Instance) -> collections.deque[Value]:
    """A real deque of the simulated items."""
    items: Value = ()
    if deque.source is not None:
        if Deque.__len__(deque.source.value) > MAX_ITEMS:
            raise Unsupported(reasons.LARGE_CONTAINER.of(f"deque of more than {MAX_ITEMS}"))
        items = t.resolve(t.guards.call(_items_of, deque.source))
    result = Deque(items, constants.of(t, natives.read_field(t, deque, _MAXLEN)))
    for method, *args in _steps(deque):
        method(result, *args)
    return result


def _record(t: Tracer, deque: Instance, method: Any, *args: Value) -> None:
    t.journal.set(deque, "native", (*_steps(deque), (method, *args)))
    t.journal.defer(deque, "call", method, deque, *args)


handles(Deque.__new__)(
    lambda t, cls, /, *_, **__: calls.new_instance(t, t.resolve(cls), Deque.__new__)
)
handles(Deque.__len__)(lambda t, deque, /: len(_replay(t, deque)))
handles_each(Deque.append, Deque.appendleft)(
    lambda t, f, deque, item, /: _record(t, deque, f, item)
)
handles_each(Deque.clear, Deque.reverse)(lambda t, f, deque, /: _record(t, deque, f))
handles(Deque.rotate)(
    lambda t, deque, n=1, /: _record(t, deque, Deque.rotate, numbers.to_fixed_index(t, n))
)
handles(Deque.__contains__)(
    lambda t, x, item, /: containers.contains(t, tuple(_replay(t, x)), item)
)


@handles(Deque.__init__)
def _initialise_deque(
    t: Tracer, deque: Value, /, iterable: Value = (), maxlen: Value = None
) -> None:
    if deque.source is not None or _steps(deque):
        raise Unsupported("a deque is initialised again")
    maxlen = None if t.resolve(maxlen) is None else numbers.to_fixed_index(t, maxlen)
    rehearse(Deque, (), maxlen)
    t.journal.set(deque, "slots", {**deque.slots, _MAXLEN: maxlen})
    _record(t, deque, Deque.__init__, (), maxlen)
    _extend(t, Deque.extend, deque, iterable)


@handles_each(Deque.extend, Deque.extendleft)
def _extend(t: Tracer, method: Any, deque: Value, iterable: Value, /) -> None:
    for item in iteration.each(t, iterable):
        _record(t, deque, method, (item,))


@handles_each(Deque.pop, Deque.popleft, Deque.__getitem__, Deque.__setitem__)
def _take(t: Tracer, method: Any, deque: Value, /, *args: Value) -> Value:
    args = (numbers.to_fixed_index(t, args[0]), *args[1:]) if args else ()
    result = exceptions.rehearse(method, _replay(t, deque), *args)
    if method is not Deque.__getitem__:
        _record(t, deque, method, *args)
    return result


class _DequeIterator(Iterator):
    cls: type = type(iter(Deque()))

    def __init__(self, t: Tracer, deque: Instance) -> None:
        self.deque, self.steps = deque, _steps(deque)
        self.items, self.index = tuple(_replay(t, deque)), 0

    def _refuse_if_changed(self) -> None:
        if _steps(self.deque) is not self.steps:
            raise Unsupported("a deque changed while it was iterated over")

    @property
    def reads_changed(self) -> bool:
        return self.deque.changed

    def remaining(self, t: Tracer) -> int:
        return len(self.items) - self.index

    def next(self, t: Tracer) -> Value:
        self._refuse_if_changed()
        if self.index == len(self.items):
            return MISSING
        t.journal.set(self, "index", self.index + 1)
        return self.items[self.index - 1]

    def recipe(self) -> tuple[Value, ...]:
        self._refuse_if_changed()
        return self.cls, self.deque, self.index


handles(Deque.__iter__)(_DequeIterator)
