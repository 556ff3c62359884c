"""Appending to a list."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..._errors import Unsupported
from ..values import ListValue
from . import callouts
from .values import Display, Value, Window, walk

if TYPE_CHECKING:
    from .translator import Translator


def append(r: Translator, target: ListValue, item: Value) -> None:
    item = r.settle(item)
    if type(item) is Window and not item.items:
        item = callouts.made_real(r, item)
    elif any(type(part) in (Window, Display) for part in walk(item)):
        raise Unsupported("something other than numbers or one array is appended to a list")
    target.changed = True
    r.surroundings.grown_lists.add(target)
    callouts.perform(r, list.append, [target, item])
