"""Reading and changing a list, where its length or the index is only known at run time."""

from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ..nn import Layer
from ..nn.parameter import Parameter
from ..program.arrays import TracedArray, is_traced, numpy_call
from ..program.builder import current_builder, needed_builder
from ..program.library import with_checked_guesses
from ..program.numbers import Number
from ..program.placeholders import Placeholder
from ..program.steps import leaves_of
from ..tensor.core import Tensor
from .lists import has_items, length_of, pack, refuse_list_use
from .sequences import all_of, as_int, is_fixed, select
from .trace import needed_trace


def _is_traced(items: Any, index: Any) -> bool:
    bounds = (index.start, index.stop, index.step) if type(index) is slice else (index,)
    return has_items(items) or any(
        isinstance(bound, Tensor | Number | TracedArray) for bound in bounds
    )


def _splice(items: list[Any], start: Any, stop: Any, new: list[Any]) -> None:
    """`items[start:stop] = new`, as the program will do it."""
    builder, whole = needed_builder(), all_of(items + new)
    packed = pack(builder, items)
    head, tail = (builder.compute("getitem", packed, x) for x in (slice(start), slice(stop, None)))
    head = builder.compute("concatenate", head, pack(builder, new))
    builder.define(whole.value, head, tail, function="concatenate")
    items[:] = [whole]


def _replace(items: list[Any], index: Any, new: list[Any]) -> None:
    """Put these in the place of one item."""
    if type(items) is not list or type(index) is slice:
        refuse_list_use()
    if is_fixed(items, index := as_int(index)):
        position = range(len(items))[index]
        items[position : position + 1] = new
    else:
        position = needed_builder().number("position", index, length_of(items), kind=int)
        _splice(items, position, position + 1, new)


def _pop(items: list[Any], index: Any = -1, /) -> Any:
    if not _is_traced(items, index):
        return items.pop(index)
    item = select(items, index)
    _replace(items, index, [])
    return item


def _insert(items: list[Any], index: Any, item: Any, /) -> None:
    if _is_traced(items, index := as_int(index)) and not (type(index) is int and index == 0):
        _splice(items, index, index, [item])
    else:
        items.insert(index, item)


def _reverse(items: list[Any], /) -> None:
    items[:] = select(items, slice(None, None, -1)) if has_items(items) else items[::-1]


_METHODS: dict[str, Callable[..., Any]] = {"pop": _pop, "insert": _insert, "reverse": _reverse}


def list_method(method: Any) -> Any:
    """What to call instead of a method of a list."""
    items, name = method.__self__, method.__name__
    if name in _METHODS:
        return functools.partial(_METHODS[name], items)
    if has_items(items) and name not in ("append", "extend", "clear", "copy"):
        refuse_list_use()
    return method


class _Indexable:
    def __init__(self, items: Any) -> None:
        self.items = items

    def __getitem__(self, index: Any) -> Any:
        return select(self.items, index) if _is_traced(self.items, index) else self.items[index]

    def __setitem__(self, index: Any, item: Any) -> None:
        if _is_traced(self.items, index):
            _replace(self.items, index, [item])
        else:
            self.items[index] = item

    def __delitem__(self, index: Any) -> None:
        if _is_traced(self.items, index):
            _replace(self.items, index, [])
        else:
            del self.items[index]


class _IndexableTensor:
    def __init__(self, tensor: Tensor) -> None:
        self.tensor = tensor

    def __getitem__(self, key: Any) -> Any:
        return with_checked_guesses(type(self.tensor).__getitem__, self.tensor, key)

    def __setitem__(self, key: Any, value: Any) -> None:
        with_checked_guesses(type(self.tensor).__setitem__, self.tensor, key, value)


class _IndexableArray:
    """A real array, from which the program may select."""

    def __init__(self, array: Any) -> None:
        self.array = array

    def __getitem__(self, key: Any) -> Any:
        if any(map(is_traced, leaves_of(key))):
            return numpy_call(needed_builder(), "operator.getitem", self.array, key)
        return self.array[key]

    def __setitem__(self, key: Any, value: Any) -> None:
        self.array[key] = value


class _IndexableGlobals:
    """What `globals()` gives, in which a name may be computed."""

    def __init__(self, table: dict[str, Any]) -> None:
        self.table = table

    def __getitem__(self, name: str) -> Any:
        needed_trace().read_global(self.table, name)
        return self.table[name]

    def __setitem__(self, name: str, value: Any) -> None:
        needed_trace().read_global(self.table, name)
        self.table[name] = value

    def __delitem__(self, name: str) -> None:
        del self.table[name]


def indexable(value: Any) -> Any:
    if not current_builder():
        return value
    if type(value) in (Tensor, Placeholder, Parameter):
        return _IndexableTensor(value)
    if type(value) is np.ndarray:
        return _IndexableArray(value)
    if type(value) is dict and value is sys._getframe(1).f_globals:
        return _IndexableGlobals(value)
    is_sequence = isinstance(value, list | tuple) or (
        isinstance(value, Layer) and hasattr(type(value), "__len__")
    )
    return _Indexable(value) if is_sequence else value
