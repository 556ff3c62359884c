"""Judges, for the sampler, how soon a function of a running program is worth translating."""

from __future__ import annotations

import gc
import itertools
import opcode
import sys
import types
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .._cfast import sampler
from .._cfast.sampler import HOT
from .._cfast.tensors import TensorBase
from ..guards.recorder import LAZY_IMPORT, is_static_type
from ..opcode_executor import sites
from ..opcode_executor.code.origin import is_installed

_LOOPS = {code for name, code in opcode.opmap.items() if "BACKWARD" in name and "NO_" not in name}
_FOUND = sites.Family(is_unasked=True)
_DEPTH, _BREADTH = 3, 24
_LARGE = 100_000  # elements, for which one call takes about as long as its trace


def _contents(value: Any) -> Iterable[Any]:
    """Some of what an object holds, found without running any of its code."""
    cls = type(value)
    for base in (list, tuple):
        if issubclass(cls, base):
            return list(itertools.islice(base.__iter__(value), 4))
    if issubclass(cls, dict):
        return list(itertools.islice(dict.values(value), _BREADTH))
    if issubclass(cls, TensorBase):
        return (value._array,)
    is_instance = not (is_static_type(cls) or issubclass(cls, type | set | types.ModuleType))
    if is_instance or cls is types.CellType or cls is types.SimpleNamespace:
        return gc.get_referents(value)[:_BREADTH]
    return ()


def _largest_array(values: list[Any]) -> int | None:
    sizes = []
    for _ in range(_DEPTH + 1):
        sizes += [value.size for value in values if type(value) is np.ndarray]
        inner = (item for value in values for item in _contents(value))
        values = list(itertools.islice(inner, _BREADTH**2))
    return max(sizes, default=None)


def _is_array_library(value: Any) -> bool:
    return (
        value is np
        or value is sys.modules["sot"]
        or type(value) is np.ufunc
        or type(value) is type(np.concatenate)
        or type(value) is LAZY_IMPORT  # which may turn out to be one
    )


def assess(function: types.FunctionType, arguments: list[Any]) -> int:
    """The heat of one call. A loop is hot at once, since a running frame cannot be taken over."""
    code, scope = function.__code__, function.__globals__
    if code.co_filename == "<string>":  # made by `namedtuple` or `dataclass`, and only stores
        return 0
    named = [dict.get(scope, name) for name in code.co_names]
    size = _largest_array([*arguments, *named, *(function.__closure__ or ())])
    has_loop = not _LOOPS.isdisjoint(code.co_code[::2])
    if is_installed(code):
        if size is None or not _FOUND.root_site(code).looks_numeric():
            return 0
        if has_loop and size >= _LARGE // 2:
            return HOT
        return min(1 + HOT * size // (10 * _LARGE), HOT // 10)
    if size is None and not any(map(_is_array_library, named)):
        return 0
    return HOT if has_loop else HOT // 50 + HOT * (size or 0) // _LARGE


def assess_eagerly(function: types.FunctionType, arguments: list[Any]) -> int:
    """All the user's own array code is hot at once."""
    heat = assess(function, arguments)
    return HOT if heat and not is_installed(function.__code__) else heat


def start_sampling(assessor: Callable[[types.FunctionType, list[Any]], int] = assess) -> None:
    """With any other assessor the hook stays on, so that what is found is the same on each run."""
    sampler.start(_FOUND, assessor, tireless=assessor is not assess)
