"""Iterators, each of which can be turned into the real one in mid-loop."""

from __future__ import annotations

import collections.abc
import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._cfast.instructions import MISSING
from ..._errors import Unsupported, WillRaise
from ...graph.arrays import Array
from ...graph.symbolic import Int, SymInt
from ..inputs import MAX_ITEMS
from ..library import stand_ins
from ..values import (
    Function,
    Instance,
    Iterator,
    ListValue,
    Number,
    Range,
    SetValue,
    Table,
    TableView,
    Value,
    base_of,
    describe,
    type_of,
)
from . import attributes, calls, constants, containers, exceptions, operators
from .generators import Generator, refuse_real

if TYPE_CHECKING:
    from ..tracer import Tracer

_EMPTY: tuple[Any, ...] = ([], (), "", b"", range(0), np.empty(0))
_EMPTY_SEQUENCES = {type(empty): empty for empty in _EMPTY}
_BY_INDEX = type(iter(np.empty(0)))
# The real iterators that ours turn into. Python turning a loop over one is no graph break.
_ITERABLES: tuple[Any, ...] = (
    *((), [], "", "\N{EM DASH}", b"", range(1), range(2**64), {}, {}.values(), {}.items(), set()),
    *(
        reversed([]),
        reversed(()),
        *map(reversed, ({}, {}.values(), {}.items())),
        enumerate(()),
        zip(),
        map(id, ()),
        filter(id, ()),
        np.empty(0),
        collections.OrderedDict(),
        collections.deque(),
    ),
)
PLAIN_ITERATORS = frozenset(type(iter(iterable)) for iterable in _ITERABLES) | {
    cls for cls in vars(itertools).values() if isinstance(cls, type) and hasattr(cls, "__next__")
}


def _rest_of(start: Any, args: tuple[Any, ...], count: int) -> Any:
    iterator = start(*args)
    next(itertools.islice(iterator, count, count), None)
    return iterator


def _exhausted(start: Any, collection: Any) -> Any:
    return _rest_of(start, (collection,), len(collection) + 1)


def _at_index(start: Any, sequence: Any, index: int) -> Any:
    iterator = start(sequence)
    iterator.__setstate__(index)
    return iterator


def _rest_of_range(start: int, stop: int, step: int) -> Any:
    return iter(range(start, stop, step))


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
        self.empty = _EMPTY_SEQUENCES[type_of(sequence)]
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
            return _rest_of_range, start, sequence.stop, sequence.step
        return _at_index, self.start, sequence, self.index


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
        return advance(t, self.iterator)

    def recipe(self) -> tuple[Value, ...]:
        return _stepping, self.iterator


class ByCount(Iterator):
    """Goes through a dict or a set, which must then keep its keys as they are."""

    def __init__(self, t: Tracer, collection: Value, backwards: bool = False) -> None:
        self.collection, self.index = collection, 0
        self.start: Any = reversed if backwards else iter
        self.table: Table | None = collection.table if type(collection) is TableView else None
        empty = getattr(self.table.cls(), collection.method)() if self.table else set()
        self.cls = type(self.start(empty))
        self.keys, self.state = tuple(self.start(self._read_keys(t))), self._state()

    def _read_keys(self, t: Tracer) -> tuple[Value, ...]:
        if self.table:
            return tuple(containers.entries(t, self.table))
        if type(self.collection) is Instance and self.collection.source is not None:
            return containers.items(t, t.resolve(t.guards.call(tuple, self.collection.source)))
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
        if (item := advance(t, self.inner)) is MISSING:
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
            if (item := advance(t, inner)) is MISSING:
                if self.strict and (items or self._any_is_longer(t)):
                    raise WillRaise("the arguments of zip differ in length")
                return MISSING
            items.append(item)
        if self.function is not MISSING:
            return _apply(t, self.function, items)
        return tuple(items) or MISSING

    def _any_is_longer(self, t: Tracer) -> bool:
        return any(advance(t, inner) is not MISSING for inner in self.inners[1:])

    def recipe(self) -> tuple[Value, ...]:
        if self.function is not MISSING:
            return map, self.function, *self.inners
        return _strict_zip if self.strict else zip, *self.inners


class Filter(Iterator):
    cls = filter

    def __init__(self, function: Value, inner: Value) -> None:
        self.function, self.inner = function, inner

    def next(self, t: Tracer) -> Value:
        for item in each(t, self.inner):
            test = item if self.function is None else _apply(t, self.function, [item])
            if operators.truth(t, test):
                return item
        return MISSING

    def recipe(self) -> tuple[Value, ...]:
        return filter, self.function, self.inner


def iterate(t: Tracer, value: Value) -> Value:
    value = t.resolve(value)
    match value:
        case Iterator():
            return value
        case Array(shape=()):
            raise WillRaise("an array without axes cannot be iterated over")
        case tuple() | str() | bytes() | ListValue() | Range() | Array():
            return ByIndex(value)
        case Table():
            return ByCount(t, TableView(value, "keys"))
        case TableView() | SetValue() | frozenset():
            return ByCount(t, value)
        case Instance() if value.cls in (set, frozenset):
            return ByCount(t, value)
        case Instance() if value.cls in PLAIN_ITERATORS or value.cls is Generator.cls:
            return value
        case Instance() | type() if (
            method := attributes.special(t, value, "__iter__")
        ) is not MISSING:
            iterator = t.resolve(calls.call(t, method, []))
            if attributes.lookup(t, type_of(iterator), "__next__") is not MISSING:
                return iterator
        case Instance() if is_sequence(t, value):
            return stand_in(t, stand_ins.by_index, _BY_INDEX, [value])
        case None | bool() | int() | float() | SymInt() | Number():
            raise WillRaise(f"{describe(value)} is iterated over", TypeError)
    raise Unsupported(f"{describe(value)} is iterated over")


def is_sequence(t: Tracer, value: Instance) -> bool:
    method = t.resolve(attributes.lookup(t, value.cls, "__getitem__"))
    return type(method) is Function and base_of(value.cls) is object


def stand_in(
    t: Tracer, function: Any, cls: type, args: list[Value], kwargs: dict[str, Value] | None = None
) -> Value:
    """Call one of `stand_ins`, for an iterator of this class."""
    try:
        generator = calls.call(t, t.guards.constant(function), args, kwargs)
    except WillRaise:
        raise Unsupported(f"{describe(cls)} is given these arguments") from None
    generator.cls = cls
    return generator


def _has_own_next(t: Tracer, iterator: Value) -> bool:
    is_object = type(iterator) is Instance
    return is_object and type(t.resolve(attributes.lookup(t, iterator.cls, "__next__"))) is Function


def inner_iterator(t: Tracer, iterable: Value) -> Value:
    """`iterate`, for an iterator that the program does not get to see."""
    iterator = iterate(t, iterable)
    if _has_own_next(t, iterator):
        return Stepped(iterator)
    if type(iterator) is Instance and iterator.cls not in (*PLAIN_ITERATORS, Generator.cls):
        raise Unsupported(f"the items come from {describe(iterator)}")
    return iterator


def can_be_turned(t: Tracer, iterator: Value) -> bool:
    """Whether Python can turn a loop over an iterator from outside, and no work is lost."""
    return type_of(iterator) in PLAIN_ITERATORS or _has_own_next(t, iterator)


def advance(t: Tracer, iterator: Value) -> Value:
    """The next item, or MISSING."""
    if isinstance(iterator, Iterator):
        return iterator.next(t)
    if not _has_own_next(t, iterator):
        refuse_real(t, iterator)
    try:
        return calls.call(t, attributes.special(t, iterator, "__next__"), [])
    except WillRaise as failure:
        if exceptions.is_caught(t, failure, StopIteration):
            return MISSING
        raise


def delegate(t: Tracer, iterator: Value, sent: Value) -> tuple[Value, bool]:
    """One step of `yield from`: an item and False, or else the result and True."""
    if type(iterator) is Generator and type_of(iterator) is Generator.cls:
        item = iterator.resume(t, sent)
        return (iterator.frame.result, True) if item is MISSING else (item, False)
    if t.resolve(sent) is not None or type(iterator) is Stepped:
        raise Unsupported(f"`yield from` talks to {describe(iterator)}")
    item = advance(t, iterator)
    return (None, True) if item is MISSING else (item, False)


def each(t: Tracer, iterable: Value) -> collections.abc.Iterator[Value]:
    iterator = iterate(t, iterable)
    for _ in range(MAX_ITEMS + 1):
        if (item := advance(t, iterator)) is MISSING:
            return
        yield item
    raise Unsupported(f"more than {MAX_ITEMS} items are consumed at once")


def collect(t: Tracer, iterable: Value) -> list[Value]:
    iterable = t.resolve(iterable)
    if isinstance(iterable, tuple | ListValue):
        return list(containers.items(t, iterable))
    return list(each(t, iterable))
