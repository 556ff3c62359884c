"""What a loop can go over, and an index can select from, when only the running program knows."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any, NoReturn

from ..program.arrays import TracedArray
from ..program.builder import current_builder, needed_builder
from ..program.errors import refusal
from ..program.numbers import Number, widest_kind
from ..tensor.core import Tensor
from .flow import choose
from .joining import ADVICE, Join, Mismatch
from .lists import Items, element_of, has_items, length_of, pack
from .state import Snapshot
from .trace import needed_trace

# Unrolling puts no limit on what a body does with Python objects, but makes a longer program.
_MAX_UNROLLED_ROWS = 128
_MAX_UNROLLED_AFTER_A_BREAK = 16


class Sequence:
    """A range, a tensor's rows or the like, with a length or an index that is traced."""

    def __init__(self, length: int | Number | None, item: Callable[[Any], Any]) -> None:
        self.length, self.item = length, item  # None is endless

    def __getitem__(self, index: Any) -> Any:
        builder, length = needed_builder(), self.length
        if not isinstance(index, slice):
            return self.item(builder.number("position", as_int(index), length, kind=int))
        bounds = [builder.number("slice_bound", index, length, i, kind=int) for i in range(3)]
        positions = forced_sequence(traced_range(*bounds))
        return Sequence(positions.length, lambda turn: self.item(positions.item(turn)))

    def __iter__(self) -> NoReturn:
        reason = "the number of these items depends on a tensor, so only `for` can go over them:"
        raise refusal(reason, "Write a `for` statement that appends to a list")


def as_int(value: Any) -> Any:
    """As `operator.index`."""
    value = value.item() if type(value) is TracedArray else value
    if not isinstance(value, Tensor | Number):
        return value.__index__() if hasattr(value, "__index__") else range(value)
    builder = needed_builder()
    if isinstance(value, Number) and widest_kind(value) is int:
        return value
    if isinstance(value, Number):
        range(value.hint)  # raises for a float
    return builder.number("index", value, kind=int)


def traced_range(*bounds: Any) -> range | Sequence:
    if not 0 < len(bounds) < 4 or not any(
        isinstance(b, Tensor | Number | TracedArray) for b in bounds
    ):
        return range(*bounds)
    ints = [as_int(bound) for bound in bounds]
    start, _, step = (0, *ints, 1) if len(ints) == 1 else (*ints, 1)[:3]
    length = needed_builder().number("range_length", *ints, kind=int)
    return Sequence(length, _stepping(start, step))


def _stepping(start: Any, step: Any) -> Callable[[Any], Any]:
    def item(turn: Any) -> Any:
        offset = turn if type(step) is int and step == 1 else turn * step
        return offset if type(start) is int and start == 0 else start + offset

    return item


def as_sequence(iterable: Any, to_loop: bool = False) -> Sequence | None:
    """None if Python can go over it while tracing."""
    if isinstance(iterable, Sequence):
        return iterable
    if has_items(iterable):
        return Sequence(length_of(iterable), lambda index: select(iterable, index))
    if isinstance(iterable, Tensor | TracedArray) and current_builder() and iterable.ndim:
        rows = iterable.shape[0]
        if isinstance(rows, Number) or (to_loop and rows > _MAX_UNROLLED_ROWS):
            return Sequence(rows, iterable.__getitem__)
    return None


def forced_sequence(iterable: Any) -> Sequence:
    """For what is zipped with a sequence."""
    if (sequence := as_sequence(iterable)) is not None:
        return sequence
    if isinstance(iterable, Tensor):
        return Sequence(len(iterable), iterable.__getitem__)
    if isinstance(iterable, range):
        return Sequence(len(iterable), _stepping(iterable.start, iterable.step))
    if isinstance(iterable, itertools.count):
        start = next(iterable)
        return Sequence(None, _stepping(start, next(iterable) - start))
    if not hasattr(iterable, "__len__"):
        reason = "an iterator cannot be read in a loop whose length depends on a tensor:"
        raise refusal(reason, "Make it a list first")
    items = list(iterable)
    return Sequence(len(items), lambda index: select(items, index))


def rest_as_sequence(iterable: Any, done: int) -> Sequence | None:
    """The turns that remain of a Python loop that a tensor may have ended, if they are many."""
    if isinstance(iterable, range) and iterable[done + _MAX_UNROLLED_AFTER_A_BREAK :]:
        return forced_sequence(iterable[done:])
    return forced_sequence(iterable) if isinstance(iterable, itertools.count) else None


def all_of(items: list[Any]) -> Items:
    """One `Items` for a whole list of tensors or of numbers."""
    join = Join(needed_trace(), Snapshot(()), {}, None, is_loop=False)
    join.paths = "among the items"
    try:
        return join.items([element_of(item) for item in items])
    except Mismatch as mismatch:
        raise refusal(f"the item {mismatch} a list that the program reads:", ADVICE) from None


def is_fixed(items: list[Any], index: int | Number) -> bool:
    """Whether the index stands for the same item of this list in every run."""
    if isinstance(index, Number):
        return False
    return not has_items(items[index:] if index < 0 else items[: index + 1])


def select(items: Any, index: Any) -> Any:
    """`items[index]`, where the index or the length is traced."""
    if isinstance(index, slice):
        return _select_many(list(items), index)
    builder, index, items = needed_builder(), as_int(index), list(items)
    if is_fixed(items, index):
        return items[index]
    if not items:
        raise IndexError("list index out of range")
    if all(type(item) is tuple and len(item) == len(items[0]) for item in items):
        return tuple(select(column, index) for column in zip(*items, strict=True))
    if all(not isinstance(item, Items) and callable(item) for item in items):
        return _Choice(items, builder.number("getitem", tuple(range(len(items))), index, kind=int))
    return _item_like(all_of(items).element, pack(builder, items), index)


def _item_like(element: Any, packed: Any, index: Any) -> Any:
    builder = needed_builder()
    if type(element) is not tuple:
        builder.define(builder.operand(element), packed, index, function="getitem")
        return element
    parts = builder.compute("getitem", packed, index)
    return tuple(_item_like(part, parts, position) for position, part in enumerate(element))


def _select_many(items: list[Any], part: slice) -> list[Any]:
    builder, selected = needed_builder(), all_of(items)
    builder.define(selected.value, pack(builder, items), part, function="getitem")
    return [selected]


class _Choice:
    """One of several layers or functions. Calling it is a chain of branches."""

    def __init__(self, options: list[Any], position: Number) -> None:
        self._options, self._position = options, position

    def __call__(self, *args: Any, **kwargs: Any) -> Any:
        convert = needed_trace().runtime.callee

        def among(low: int, high: int) -> Any:
            if high - low == 1:
                return convert(self._options[low])(*args, **kwargs)
            middle = (low + high) // 2
            earlier = self._position < middle
            return choose(earlier, lambda: among(low, middle), lambda: among(middle, high))

        return among(0, len(self._options))
