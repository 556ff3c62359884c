"""Iterators, each of which can be turned into the real one in mid-loop."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._cfast.machine.ranges import iterate_range
from ..._errors import Unsupported, WillRaise
from ..._missing import MISSING
from ...graph.symbolic import Int, SymInt
from ..interpreter.inputs import MAX_ITEMS
from ..interpreter.values import (
    Instance,
    Iterator,
    ListValue,
    Range,
    SetValue,
    Table,
    TableView,
    Value,
    describe,
    replay_set,
    type_of,
)
from . import calls, constants, containers, exceptions, iteration, operators

if TYPE_CHECKING:
    from ..interpreter.tracer import Tracer


_EMPTY: tuple[Any, ...] = ([], (), "", b"", range(0), np.empty(0))
_EMPTY_SEQUENCES = {type(empty): empty for empty in _EMPTY}


def _rest_of(start: Any, args: tuple[Any, ...], count: int) -> Any:
    iterator = start(*args)
    next(itertools.islice(iterator, count, count), None)
    return iterator


def _exhausted(start: Any, collection: Any) -> Any:
    return _rest_of(start, (collection,), len(collection) + 1)


def at_index(start: Any, sequence: Any, index: int) -> Any:
    iterator = start(sequence)
    iterator.__setstate__(index)
    return iterator


def _stepping(iterator: Any) -> Any:
    """Takes an iterator's items without asking it for its iterator once more."""
    return map(next, itertools.repeat(iterator))


def _strict_zip(*iterators: Any) -> Any:
    return zip(*iterators, strict=True)


class ByIndex(Iterator):
    """Goes through a sequence, which it reads afresh at each step as Python's own do."""

    def __init__(self, sequence: Value, index: int = 0, step: int = 1) -> None:
        self.sequence, self.index, self.step = sequence, index, step
        self.finished = False
        self.start: Any = iter if step > 0 else reversed
        if type(sequence) is ListValue:  # a subclass may have others
            self.start = list.__iter__ if step > 0 else list.__reversed__
        self.empty = _EMPTY_SEQUENCES[list if type(sequence) is ListValue else type_of(sequence)]
        self.cls = type(self.start(self.empty))

    @property
    def reads_changed(self) -> bool:
        return isinstance(self.sequence, ListValue) and self.sequence.changed

    def remaining(self, t: Tracer) -> Int:
        if self.finished:
            return 0
        return containers.length(t, self.sequence) - self.index if self.step > 0 else self.index + 1

    def next(self, t: Tracer) -> Value:
        if self.finished:
            return MISSING
        if not 0 <= self.index < t.inputs.specialise(containers.length(t, self.sequence)):
            t.journal.set(self, "finished", True)
            return MISSING
        t.journal.set(self, "index", self.index + self.step)
        return containers.get_item(t, self.sequence, self.index - self.step)

    def recipe(self) -> tuple[Value, ...]:
        sequence = self.sequence
        if self.finished or self.index < 0:
            return self.start, self.empty
        if type(sequence) is Range:
            start = sequence.start + self.index * sequence.step
            return iterate_range, start, sequence.stop, sequence.step
        return at_index, self.start, sequence, self.index


class Choices(ByIndex):
    """`product`, `combinations` or the like, which do not look into the items."""

    def __init__(self, cls: Any, *args: Value) -> None:
        super().__init__(tuple(itertools.islice(cls(*args), MAX_ITEMS + 1)))
        if len(self.sequence) > MAX_ITEMS:
            raise Unsupported(f"{describe(cls)} gives more than {MAX_ITEMS} items")
        self.cls, self.args = cls, args

    def recipe(self) -> tuple[Value, ...]:
        return _rest_of, self.cls, self.args, self.index


class Stepped(Iterator):
    """Takes the items of an object whose `__next__` is written in Python."""

    cls = map

    def __init__(self, iterator: Instance) -> None:
        self.iterator = iterator

    def next(self, t: Tracer) -> Value:
        return iteration.advance(t, self.iterator)

    def recipe(self) -> tuple[Value, ...]:
        return _stepping, self.iterator


class ByCount(Iterator):
    """Goes through a dict or a set, which must then keep its keys as they are."""

    def __init__(self, t: Tracer, collection: Value, backwards: bool = False) -> None:
        self.collection, self.index = collection, 0
        self.start: Any = reversed if backwards else iter
        self.table: Table | None = collection.table if type(collection) is TableView else None
        empty: Any = getattr(self.table.cls(), collection.method)() if self.table else set()
        self.cls = type(self.start(empty))
        self.keys, self.state = tuple(self.start(self._read_keys(t))), self._state()

    def _read_keys(self, t: Tracer) -> tuple[Value, ...]:
        if self.table:
            return tuple(containers.entries(t, self.table))
        if type(self.collection) is Instance and self.collection.source is not None:
            return containers.items(t, t.resolve(t.guards.call(tuple, self.collection.source)))
        if type(self.collection) is SetValue and containers.length(t, self.collection) == 1:
            return tuple(replay_set(self.collection.history))  # so an object's address is no matter
        return tuple(constants.of(t, self.collection))

    def _state(self) -> object:
        if self.table:
            return len(self.table.entries), self.table.removals
        return len(self.collection.history) if type(self.collection) is SetValue else None

    def _refuse_if_changed(self) -> None:
        if self._state() != self.state:
            raise Unsupported("a dict or set changed while it was iterated over")

    @property
    def reads_changed(self) -> bool:
        return self.table is not None and self.table.changed

    def remaining(self, t: Tracer) -> Int:
        return max(len(self.keys) - self.index, 0)

    def next(self, t: Tracer) -> Value:
        if self.index > len(self.keys):
            return MISSING
        self._refuse_if_changed()
        t.journal.set(self, "index", self.index + 1)
        if self.index > len(self.keys):
            return MISSING
        key = self.keys[self.index - 1]
        if self.table is None or self.collection.method == "keys":
            return key
        value = self.table.entries[key]
        return value if self.collection.method == "values" else (key, value)

    def recipe(self) -> tuple[Value, ...]:
        if self.index > len(self.keys):
            return _exhausted, self.start, self.collection
        self._refuse_if_changed()
        return _rest_of, self.start, (self.collection,), self.index


def _apply(t: Tracer, function: Value, args: list[Value]) -> Value:
    try:
        return calls.call(t, function, args)
    except WillRaise as failure:
        if exceptions.is_caught(t, failure, StopIteration):
            raise Unsupported("StopIteration ends a `map` or a `filter`") from None
        raise


def _remaining(t: Tracer, iterators: tuple[Value, ...]) -> Int | None:
    counts = [x.remaining(t) if isinstance(x, Iterator) else None for x in iterators]
    if any(count is None for count in counts):
        return None
    varying = [count for count in counts if isinstance(count, SymInt)]
    return varying[0] if varying else min(counts, default=0)  # type: ignore[type-var]


class Enumerate(Iterator):
    cls = enumerate

    def __init__(self, inner: Value, count: Int) -> None:
        self.inner, self.count = inner, count

    def remaining(self, t: Tracer) -> Int | None:
        return _remaining(t, (self.inner,))

    def next(self, t: Tracer) -> Value:
        if (item := iteration.advance(t, self.inner)) is MISSING:
            return MISSING
        t.journal.set(self, "count", self.count + 1)
        return self.count - 1, item

    def recipe(self) -> tuple[Value, ...]:
        return enumerate, self.inner, self.count


class Zip(Iterator):
    """With a function, this is `map`."""

    def __init__(self, inners: tuple[Value, ...], strict: bool, function: Value = MISSING) -> None:
        self.inners, self.strict, self.function = inners, strict, function
        self.cls = zip if function is MISSING else map

    def remaining(self, t: Tracer) -> Int | None:
        return _remaining(t, self.inners)

    def next(self, t: Tracer) -> Value:
        items: list[Value] = []
        for inner in self.inners:
            if (item := iteration.advance(t, inner)) is MISSING:
                if self.strict and (items or self._any_is_longer(t)):
                    raise WillRaise("the arguments of zip differ in length")
                return MISSING
            items.append(item)
        if self.function is not MISSING:
            return _apply(t, self.function, items)
        return tuple(items) or MISSING

    def _any_is_longer(self, t: Tracer) -> bool:
        return any(iteration.advance(t, inner) is not MISSING for inner in self.inners[1:])

    def recipe(self) -> tuple[Value, ...]:
        if self.function is not MISSING:
            return map, self.function, *self.inners
        return _strict_zip if self.strict else zip, *self.inners


class Filter(Iterator):
    cls = filter

    def __init__(self, function: Value, inner: Value) -> None:
        self.function, self.inner = function, inner

    def next(self, t: Tracer) -> Value:
        for item in iteration.each(t, self.inner):
            test = item if self.function is None else _apply(t, self.function, [item])
            if operators.truth(t, test):
                return item
        return MISSING

    def recipe(self) -> tuple[Value, ...]:
        return filter, self.function, self.inner
