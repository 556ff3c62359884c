"""Single items of a list or tuple from outside, reached without assuming what the others are."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..._errors import WillRaise
from ...graph.symbolic import Int, hint
from ...guards.sources import Source
from ...ops import views
from ..interpreter.inputs import MAX_ITEMS
from ..interpreter.values import (
    ListValue,
    Value,
)
from . import (
    exceptions,
)

if TYPE_CHECKING:
    from ..interpreter.tracer import Tracer


def _real_size(t: Tracer, sequence: Source) -> Int:
    return t.guards.symbol(t.guards.length(sequence), is_size=True)


def _place(t: Tracer, index: Int, size: Int, cls: type = list, use: str = "") -> Int:
    """An index counted from the start."""
    try:
        return views.normalize_index(t.graph, index, size)
    except WillRaise:
        message = f"{'list' if issubclass(cls, list) else 'tuple'} {use}index out of range"
        raise exceptions.with_arguments(WillRaise(message, IndexError), (message,)) from None


def real_item(t: Tracer, sequence: Source, index: Int) -> Source:
    """One item of a real list or tuple, whatever the others are."""
    _place(t, index, _real_size(t, sequence), type(sequence.value))
    return t.guards.sequence_item(sequence, index)


def item(t: Tracer, sequence: ListValue, index: Int) -> Value:
    assert sequence.source is not None
    if not (sequence.appended or sequence.replaced):
        return real_item(t, sequence.source, index)
    size = _real_size(t, sequence.source)
    index = _place(t, index, size + len(sequence.appended))
    for place, value in reversed(sequence.replaced):
        if t.guards.equal(place, index):
            return value
    if t.guards.at_least(index, size):
        return sequence.appended[t.inputs.specialise(index - size)]
    return t.guards.sequence_item(sequence.source, index)


def indices_at_an_end(t: Tracer, sequence: ListValue, key: slice) -> range | None:
    """For `[:k]` or `[-k:]` of a list that has that many items, however many more."""
    assert sequence.source is not None
    match tuple(map(t.resolve, (key.start, key.stop, key.step))):
        case (None, int(stop), None) if 0 <= stop <= MAX_ITEMS:
            indices = range(stop)
        case (int(start), None, None) if -MAX_ITEMS <= start < 0:
            indices = range(start, 0)
        case _:
            return None
    size = _real_size(t, sequence.source) + len(sequence.appended)
    return indices if t.guards.at_least(size, len(indices)) else None


def replace_item(t: Tracer, target: ListValue, index: Int, value: Value) -> None:
    assert target.source is not None
    size = _real_size(t, target.source) + len(target.appended)
    place = _place(t, index, size, use="assignment ")
    if hint(place) < len(target.source.value):
        t.let_go(list.__getitem__(target.source.value, hint(place)))
    t.journal.set(target, "replaced", (*target.replaced, (place, value)))
    t.journal.defer(target, "call", list.__setitem__, target, index, value)
