"""Beginning an iteration over any value, and taking its items."""

from __future__ import annotations

import collections.abc
import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _reasons as reasons
from ..._errors import Unsupported, WillRaise
from ..._missing import MISSING
from ...graph.arrays import Array
from ...graph.symbolic import SymInt
from ..interpreter.values import (
    UNREAD,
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
from ..library import stand_ins
from . import attributes, calls, containers, exceptions, iterators
from .generators import Generator, refuse_real

if TYPE_CHECKING:
    from ..interpreter.tracer import Tracer

_BY_INDEX = type(iter(np.empty(0)))
# The real iterators that ours turn into. Python turning a loop over one is no graph break.
_ITERABLES: tuple[Any, ...] = (
    *((), [], "", "\N{EM DASH}", b"", range(1), range(2**64), {}, {}.values(), {}.items(), set()),
    *(
        reversed([]),
        reversed(()),
        *(reversed({}), reversed({}.values()), reversed({}.items())),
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


def iterate(t: Tracer, value: Value) -> Value:
    if t.is_block and t.can_stop and (found := t.iterate(value)) is not UNREAD:  # type: ignore[attr-defined]
        return found
    value = t.resolve(value)
    match value:
        case Iterator():
            return value
        case Array(shape=()):
            raise WillRaise("an array without axes cannot be iterated over")
        case tuple() | str() | bytes() | ListValue() | Range() | Array():
            return iterators.ByIndex(value)
        case Table():
            return iterators.ByCount(t, TableView(value, "keys"))
        case TableView() | SetValue() | frozenset():
            return iterators.ByCount(t, value)
        case Instance() if value.cls in (set, frozenset):
            return iterators.ByCount(t, value)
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
        return iterators.Stepped(iterator)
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
    if t.resolve(sent) is not None or type(iterator) is iterators.Stepped:
        raise Unsupported(f"`yield from` talks to {describe(iterator)}")
    item = advance(t, iterator)
    return (None, True) if item is MISSING else (item, False)


def each(t: Tracer, iterable: Value) -> collections.abc.Iterator[Value]:
    iterator = iterate(t, iterable)
    for _ in range(t.most_items + 1):
        if (item := advance(t, iterator)) is MISSING:
            return
        yield item
    raise Unsupported(reasons.LARGE_CONTAINER.of(f"sequence of more than {t.most_items}"))


def collect(t: Tracer, iterable: Value) -> list[Value]:
    iterable = t.resolve(iterable)
    if isinstance(iterable, tuple | ListValue):
        return list(containers.items(t, iterable))
    return list(each(t, iterable))
