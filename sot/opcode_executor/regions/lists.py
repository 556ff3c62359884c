"""Appending to a list."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..._cfast.machine import lasting
from ..._errors import Unsupported
from ..values import ListValue
from . import callouts, windows
from .values import Display, Value, Window, is_same, walk

if TYPE_CHECKING:
    from .translator import Translator


def _made_real(r: Translator, window: Window) -> Window:
    """Move it to an array of NumPy's, with the variables that hold it. It must have no views."""
    emit, state = r.b.emit, r.state
    own = [place for place, value in state.places().items() if is_same(value, window)]
    others = [part for value in state.values() for part in walk(value) if type(part) is Window]
    if window.blocks.value == 0 and not any(is_same(other, window) for other in others):
        return window
    if (window.origin.value or 0) & 1:  # it would be made twice, as two objects
        raise Unsupported("a view that has a name, or is of a temporary, is appended to a list")
    emit("require_equal", emit("and", window.origin, 1), 0)
    if window.blocks.value == 0:
        return window
    if sum(is_same(other, window) for other in others) > len(own):
        raise Unsupported("an array that is appended to a list is held in other ways too")
    emit("require", window.blocks)
    for other in others:
        if not is_same(other, window):
            emit("require_equal", emit("and", other.blocks, window.blocks), 0)
    real, read = windows.awaited(r, window.dtype, window.shape, window.strides, window.ranks)
    r.b.serve(callouts.request(r, lasting, [window], read, is_new=False))
    for place in own:
        state.put(place, real)
    return real


def append(r: Translator, target: ListValue, item: Value) -> None:
    item = r.settle(item)
    if type(item) is Window and not item.items:
        r.frame.forget_dead_locals()
        item = _made_real(r, item)
    elif any(type(part) in (Window, Display) for part in walk(item)):
        raise Unsupported("something other than numbers or one array is appended to a list")
    target.changed = True
    r.surroundings.grown_lists.add(target)
    callouts.perform(r, list.append, [target, item])
