"""Appending to a list, and reading its items where they are."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from ..._cfast.kernels import shortcuts
from ..._errors import Unsupported
from ...compiler.regions.language import Register
from ...compiler.scalars.values import NUMBERS, Scalar
from ..interpreter.values import ListValue
from . import callouts
from .values import Display, Value, Window, walk

if TYPE_CHECKING:
    from .translator import Translator

MAX_CHOICES = 32  # a shorter sequence is read whole, and an index chooses among its items
_COPIES_PER_TURN = 32  # this many items are copied in the time that one is fetched
_ALWAYS_COPIED = 256


def is_read_in_place(r: Translator, value: Value) -> bool:
    """Whether to fetch each item when it is wanted, and not copy them all on entering the loop.

    That is for lists of vectors, and for numbers of which the loop will look at only a few.
    """
    if type(value) is not ListValue or value.source is None or value.changed:
        return False
    items = value.source.value
    if type(items) is not list or len(items) <= MAX_CHOICES:
        return False
    if type(first := items[0]) is np.ndarray:
        return bool(first.ndim == 1 and first.flags.c_contiguous and first.dtype.type in NUMBERS)
    most_read = _ALWAYS_COPIED + _COPIES_PER_TURN * r.walker.expected_turns
    return type(first) in (int, float) and len(items) > most_read


def fetch(r: Translator, items: ListValue, index: Register) -> Value:
    """One that is unlike the first is left to Python."""
    assert items.source is not None
    r.surroundings.read_lists.add(items)
    first = items.source.value[0]
    sample = np.zeros(2, first.dtype.char) if type(first) is np.ndarray else first
    found = callouts.receive(
        r, shortcuts.list_item, [items, Scalar(int, index)], sample, [False], is_new=False
    )
    return found._replace(is_readonly=True) if type(found) is Window else found


def append(r: Translator, target: ListValue, item: Value) -> None:
    item = r.settle(item)
    if type(item) is Window and not item.items:
        item = callouts.made_real(r, item)
    elif any(type(part) in (Window, Display) for part in walk(item)):
        raise Unsupported("something other than numbers or one array is appended to a list")
    if type(item) is Scalar and item.cls is float:  # only Python knows which object a NaN is
        r.b.emit("require_between", r.b.emit("equal_d", item.real, item.real), 1, 1)
    target.changed = True
    r.surroundings.grown_lists.add(target)
    callouts.perform(r, list.append, [target, item])
