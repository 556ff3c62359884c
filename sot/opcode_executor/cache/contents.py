"""Looks a little way into a program's objects, to guess what kind of work it does."""

from __future__ import annotations

import gc
import itertools
import sys
import types
from collections.abc import Iterable
from typing import Any

from ..._cfast.frames.site import SMALLEST_LARGE_ARRAY
from ..._classes import is_static_type

_DEPTH, _BREADTH = 3, 24


def _loaded(module: str, name: str) -> Any:
    """A class, or None as long as the program has no use for it."""
    return getattr(sys.modules.get(module), name, None)


def _contents(value: Any) -> Iterable[Any]:
    """Some of what an object holds, found without running any of its code."""
    cls = type(value)
    for base in (list, tuple):
        if issubclass(cls, base):
            return list(itertools.islice(base.__iter__(value), 4))
    if issubclass(cls, dict):
        return list(itertools.islice(dict.values(value), _BREADTH))
    if issubclass(cls, _loaded("sot._cfast.tensors.tensors", "TensorBase") or ()):
        return (value._array,)
    is_instance = not (is_static_type(cls) or issubclass(cls, type | set | types.ModuleType))
    if is_instance or cls is types.CellType or cls is types.SimpleNamespace:
        return gc.get_referents(value)[:_BREADTH]
    return ()


def largest_array(values: list[Any]) -> int:
    """The size of the largest that they hold, or of a large one, or else -1."""
    largest, array = -1, _loaded("numpy", "ndarray")
    for _ in range(_DEPTH + 1 if array else 0):
        largest = max([largest, *(value.size for value in values if type(value) is array)])
        if largest >= SMALLEST_LARGE_ARRAY:
            break
        inner = (item for value in values for item in _contents(value))
        values = list(itertools.islice(inner, _BREADTH**2))
    return largest
