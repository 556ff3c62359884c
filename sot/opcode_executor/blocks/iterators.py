"""Iterators whose position is in a register, so that one block serves every turn."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..._cfast.machine.procedure import SEQUENCES
from ..._cfast.machine.ranges import iterate_range
from ..._errors import Unsupported
from ..._missing import MISSING
from ...graph.arrays import Array
from ...graph.symbolic import Int, hint
from ...guards import intrinsics
from ...guards.sources import Source
from ..interpreter.values import UNREAD, Iterator, ListValue, Range, TableView, Value, type_of
from ..protocols import boxed, containers, numbers
from ..protocols.iterators import ByCount, ByIndex, Enumerate, Zip, at_index

if TYPE_CHECKING:
    from ..interpreter.tracer import Tracer


class Counting(Iterator):
    """Goes through a range of `length` items, of which it has given `index`."""

    cls = type(iter(range(0)))

    def __init__(self, start: Int, step: Int, length: Int, index: Int = 0) -> None:
        self.start, self.step, self.length, self.index = start, step, length, index

    @staticmethod
    def over(t: Tracer, start: Int, stop: Int, step: Int) -> Counting:
        if type(start) is type(stop) is type(step) is int:
            return Counting(start, step, len(range(start, stop, step)))
        length = t.guards.call(intrinsics.range_length, *map(t.guards.boxed, (start, stop, step)))
        return Counting(start, step, t.guards.symbol(t.guards.unboxed(length), is_size=True))

    def remaining(self, t: Tracer) -> Int:
        return self.length - self.index

    def next(self, t: Tracer) -> Value:
        if t.guards.at_least(index := self.index, self.length):
            return MISSING
        t.journal.set(self, "index", index + 1)
        return self.start + index * self.step

    def recipe(self) -> tuple[Value, ...]:
        first, stop = (self.start + count * self.step for count in (self.index, self.length))
        return iterate_range, first, stop, self.step


class Indexing(Iterator):
    """Goes through a sequence of the class `kind`, forwards or backwards."""

    def __init__(self, sequence: Value, kind: type, index: Int, step: int) -> None:
        self.sequence, self.kind, self.index, self.step = sequence, kind, index, step
        self.start: Any = iter if step > 0 else reversed
        self.empty = np.empty(0) if kind is np.ndarray else kind()
        self.cls, self.finished = type(self.start(self.empty)), False

    @property
    def reads_changed(self) -> bool:
        return self.kind is list

    def _length(self, t: Tracer) -> Int:
        if boxed.real_class(self.sequence) is not np.ndarray:
            return containers.length(t, self.sequence)
        t.guards.check_array(self.sequence, 0)
        return t.guards.symbol(t.guards.dim(self.sequence, 0), is_size=True)

    def next(self, t: Tracer) -> Value:
        if self.finished:
            return MISSING
        index, at_least = self.index, t.guards.at_least
        if (self.step < 0 and not at_least(index, 0)) or at_least(index, self._length(t)):
            t.journal.set(self, "finished", True)
            return MISSING
        t.journal.set(self, "index", index + self.step)
        return containers.get_item(t, self.sequence, index)

    def recipe(self) -> tuple[Value, ...]:
        if self.finished:
            return self.start, self.empty
        return at_index, self.start, self.sequence, self.index


def iterate(t: Tracer, value: Value, index: Int = 0, step: int = 1) -> Value:
    """An iterator that assumes nothing of the length of a sequence from outside, or UNREAD."""
    kind = boxed.real_class(value)
    if kind in (dict, set, frozenset) or (type(value) is TableView and value.table.source):
        raise Unsupported("the items of a dict or a set are not followed")
    if kind is None or kind not in SEQUENCES or (kind is np.ndarray and not value.value.ndim):
        return UNREAD
    t.guards.pin_type(value)
    return Indexing(value, kind, index, step)


def generalised(t: Tracer, iterator: ByIndex) -> Iterator | None:
    """The same iterator, in a form that can go on from any position."""
    sequence, index, step = iterator.sequence, iterator.index, iterator.step
    if iterator.finished or type(iterator) is not ByIndex:
        return None
    if type(sequence) is Range:
        first = sequence.start + index * sequence.step
        stop = sequence.stop if step > 0 else sequence.start - sequence.step
        return Counting.over(t, first, stop, sequence.step * step)
    is_plain = type_of(sequence) in SEQUENCES and getattr(sequence, "holder", None) is None
    return Indexing(sequence, type_of(sequence), index, step) if is_plain else None


def turns_left(iterator: Value) -> int | None:
    """If that is known with no more guards."""
    if type(iterator) is Enumerate:
        return turns_left(iterator.inner)
    if type(iterator) is Zip:
        known = [count for count in map(turns_left, iterator.inners) if count is not None]
        return min(known, default=None)
    if type(iterator) is ByCount:
        return max(len(iterator.keys) - iterator.index, 0)
    if not isinstance(iterator, ByIndex):
        return None
    length: Any
    match sequence := iterator.sequence:
        case Range(start=int(start), stop=int(stop)):
            length = len(range(start, stop, sequence.step))
        case tuple(items) | ListValue(items=tuple(items)):
            length = len(items)
        case str():
            length = len(sequence)
        case Array(shape=(int(length), *_)):
            pass
        case _:
            return None
    return length - iterator.index if iterator.step > 0 else iterator.index + 1


def expected_turns(iterator: Value) -> int | None:
    """In the traced run, for one that is in a context."""
    if type(iterator) in (Enumerate, Zip):
        return expected_turns(iterator.inner if type(iterator) is Enumerate else iterator.inners[0])
    if type(iterator) is Indexing and type(iterator.sequence) is Source:
        return len(iterator.sequence.value)
    return hint(iterator.length) if type(iterator) is Counting else None


def from_description(t: Tracer, description: Source) -> Value:
    """What `describe_iterator` has described. An iterator that it could not describe is itself."""
    if t.guards.pin_type(description) is not tuple:
        return description
    first, *parts = t.inputs.read_items(description)
    kind = t.guards.pin_equal(first)
    if kind == "range":
        step = t.guards.pin_equal(parts[2]) if abs(parts[2].value) == 1 else parts[2]
        return Counting.over(t, *(numbers.to_index(t, part) for part in (*parts[:2], step)))
    if kind == "enumerate":
        return Enumerate(from_description(t, parts[0]), numbers.to_index(t, parts[1]))
    if kind.endswith("zip"):
        return Zip(tuple(from_description(t, part) for part in parts), kind != "zip")
    cls = t.guards.pin_type(parts[0])
    return Indexing(parts[0], cls, numbers.to_index(t, parts[1]), -1 if kind == "reversed" else 1)
