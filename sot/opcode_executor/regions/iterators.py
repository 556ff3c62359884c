"""Iterators over ranges, arrays and short sequences, alone or in `enumerate` and `zip`."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _reasons as reasons
from ..._errors import Unsupported
from ...compiler.regions.language import Register
from ...compiler.scalars.values import Scalar
from ...guards.sources import Source
from ..interpreter.values import Instance, ListValue
from ..library.numpy.positions import Positions
from ..protocols import attributes, containers
from . import lists, merging, scalars, windows
from .values import ITERATORS, Enumerating, Span, Stepping, Value, Window, Zipping, walk

if TYPE_CHECKING:
    from .state import Frame
    from .translator import Translator

_FARTHEST = 2**61
_SIZED = (list, tuple, bytes, bytearray, np.ndarray)
Indexable = (
    Span | Window | Instance | ListValue | tuple[Value, ...]
)  # an instance is of `Positions`


def indexable(r: Translator, value: Value) -> Indexable:
    """Something that can be indexed by a register."""
    value = r.use(value)
    if type(value) in (Span, Window) or (type(value) is Instance and value.cls is Positions):
        return value  # type: ignore[no-any-return]
    if lists.is_read_in_place(r, value):
        return value  # type: ignore[no-any-return]
    if (window := r.inputs.as_window(value)) is not None:
        return window
    if type(value) is ListValue:
        value = r.ask(lambda t, items: containers.items(t, t.resolve(items)), value)
    if type(value) is not tuple or not 0 < len(value) <= lists.MAX_CHOICES:
        raise Unsupported(
            "it takes a string apart"
            if type(value) is str
            else reasons.LOOP_ITEMS.of("generator, a dict or a set")
        )
    return tuple(map(r.settle, value))


def _shape(r: Translator, positions: Instance) -> list[Register]:
    return [scalars.to_index(r, x) for x in r.use(r.ask(attributes.require, positions, "shape"))]


def length(r: Translator, sequence: Indexable) -> Register:
    if isinstance(sequence, Span):
        return r.b.emit("range_length", *sequence)
    if isinstance(sequence, Instance):
        return windows.checked_product(r, _shape(r, sequence))
    if isinstance(sequence, ListValue):
        return scalars.to_index(r, r.ask(containers.length, sequence))
    return sequence.shape[0] if isinstance(sequence, Window) else r.b.constant(len(sequence))


def item(r: Translator, sequence: Indexable, index: Register) -> Value:
    """For an index that is known to be in range."""
    if isinstance(sequence, Span):
        return Scalar(
            int, r.b.emit("plus", sequence.start, r.b.emit("times", index, sequence.step))
        )
    if isinstance(sequence, Window):
        return windows.item(r, sequence, index)
    if isinstance(sequence, Instance):
        return tuple(Scalar(int, x) for x in windows.unravel(r, index, _shape(r, sequence)))
    if isinstance(sequence, ListValue):
        return lists.fetch(r, sequence, index)
    found = sequence[0]
    for place, other in enumerate(sequence[1:], 1):
        found = merging.select(r, r.b.emit("equal_i", index, place), other, found)
    return found


def iterate(r: Translator, value: Value, backwards: bool = False) -> Value:
    if type(value) in ITERATORS and not backwards:
        return value
    sequence = indexable(r, value)
    if isinstance(sequence, Span):  # so that no step of the way can overflow
        for end in sequence[:2]:
            r.b.emit("require_between", end, -_FARTHEST, _FARTHEST)
    listed = r.use(value) if type(sequence) is tuple and type(r.use(value)) is ListValue else None
    return Stepping(sequence, r.b.zero, length(r, sequence), backwards, listed)


def zipped(r: Translator, inners: list[Value], is_strict: bool) -> Zipping:
    """A strict one is checked now, and is an ordinary one from then on."""
    if not inners or (is_strict and any(type(inner) is not Stepping for inner in inners)):
        raise Unsupported("a zip is empty, or is strict and not of sequences")
    if is_strict:
        first, *others = (r.b.emit("minus", inner.length, inner.taken) for inner in inners)
        for other in others:
            r.b.emit("require_equal", other, first)
    return Zipping(tuple(inners))


def advance(r: Translator, iterator: Value, stop_unless_less: Callable[..., None]) -> Value:
    """The next item, and the iterator after it."""
    match iterator:
        case Stepping(over, taken, count, backwards):
            stop_unless_less(taken, count)
            index = r.b.emit("minus", r.b.emit("minus", count, 1), taken) if backwards else taken
            found = item(r, over, index)
            if type(over) is Span:
                r.b.modest(found.real)
            return found, iterator._replace(taken=r.b.emit("plus", taken, 1))
        case Enumerating(inner, number):
            found, inner = advance(r, inner, stop_unless_less)
            following = r.b.emit("checked_add", number, 1, 1)
            return (Scalar(int, number), found), Enumerating(inner, following)
        case Zipping(inners):
            pairs = [advance(r, inner, stop_unless_less) for inner in inners]
            return tuple(found for found, _ in pairs), Zipping(tuple(rest for _, rest in pairs))
    raise Unsupported(reasons.LOOP_ITEMS.of("generator, a dict or a set"))


def counter(frame: Frame, loop: range) -> Register | None:
    """What counts the turns of a `for`, for a frame that is at its top."""
    operations = dict(frame.cache.decoded.unit(loop.start).operations)
    parts = walk(frame.stack[-operations["next"][0]]) if "next" in operations else ()
    return next((part.taken for part in parts if type(part) is Stepping), None)


def in_motion(iterator: Value) -> Value:
    """Its form, once it has been advanced any number of times."""
    hole = merging.HOLES["i"]
    match iterator:
        case Stepping():
            return iterator._replace(taken=hole)
        case Enumerating():
            return Enumerating(in_motion(iterator.inner), hole)
        case Zipping():
            return Zipping(tuple(map(in_motion, iterator.inners)))
    return iterator


def from_description(r: Translator, description: Source) -> Value:
    """The iterator that `describe_iterator` has described."""
    if r.t.guards.pin_type(description) is not tuple:
        raise Unsupported(reasons.LOOP_ITEMS.of("generator, a dict or a set"))
    first, *parts = r.t.inputs.read_items(description)
    kind = r.t.guards.pin_equal(first)
    if kind == "range":
        step = r.inputs.adopt(parts[2], is_setting=True)
        return iterate(r, Span(*(scalars.to_index(r, end) for end in (*parts[:2], step))))
    if kind == "enumerate":
        return Enumerating(from_description(r, parts[0]), scalars.to_index(r, parts[1]))
    if kind.endswith("zip"):
        return zipped(r, [from_description(r, part) for part in parts], kind != "zip")
    iterator, index = iterate(r, parts[0], kind == "reversed"), scalars.to_index(r, parts[1])
    if kind == "reversed":
        index = r.b.emit("minus", r.b.emit("minus", iterator.length, 1), index)
    r.b.emit("require_between", index, 0, iterator.length)
    return iterator._replace(taken=index)


def count_turns(description: Any) -> int:
    """Roughly how many items are left to the iterator that `describe_iterator` has described."""
    match description:
        case ("range", start, stop, step):
            return int(abs((stop - start) // step))
        case ("sequence" | "reversed", sequence, _):
            return len(sequence) if type(sequence) in _SIZED else 0
        case ("enumerate" | "zip" | "strict zip", inner, *_):
            return count_turns(inner)
    return 0
