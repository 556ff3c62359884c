"""Judges, for the sampler, which functions of a running program may be worth translating."""

from __future__ import annotations

import gc
import itertools
import sys
import types
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .._cfast.frames import sampler
from .._cfast.frames.site import SMALLEST_LARGE_ARRAY
from .._cfast.tensors.tensors import TensorBase
from ..guards.recorder import LAZY_IMPORT, is_static_type
from ..opcode_executor.bytecode.decoder import does_arithmetic, has_loop
from ..opcode_executor.bytecode.origin import is_installed, is_installed_file, is_library_file
from ..opcode_executor.cache import sites
from .experience import Experience

_FOUND = sites.Family(is_unasked=True)
_DEPTH, _BREADTH = 3, 24
_RARELY, _OFTEN = 4, 512  # calls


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


def _largest_array(values: list[Any]) -> int:
    """The size of the largest that they hold, or -1."""
    largest = -1
    for _ in range(_DEPTH + 1):
        largest = max([largest, *(value.size for value in values if type(value) is np.ndarray)])
        inner = (item for value in values for item in _contents(value))
        values = list(itertools.islice(inner, _BREADTH**2))
    return largest


def _is_array_library(value: Any) -> bool:
    return (
        value is np
        or value is sys.modules["sot"]
        or type(value) is np.ufunc
        or type(value) is type(np.concatenate)
        or type(value) is LAZY_IMPORT  # which may turn out to be one
    )


def assess(function: types.FunctionType, arguments: list[Any]) -> bool:
    """Whether it works on arrays or numbers, and so is timed, to be traced if it takes long."""
    code, scope = function.__code__, function.__globals__
    if code.co_filename == "<string>":  # made by `namedtuple` or `dataclass`, and only stores
        return False
    site, computes, turns = _FOUND.root_site(code), does_arithmetic(code), has_loop(code)
    is_busy = (computes and turns) or (not is_installed(code) and (computes or turns))
    if is_installed(code) and not (is_busy or site.looks_numeric()):
        return False
    named = [dict.get(scope, name) for name in code.co_names]
    largest = _largest_array([*arguments, *named, *(function.__closure__ or ())])
    site.has_large_arrays = largest >= SMALLEST_LARGE_ARRAY
    return is_busy or largest >= 0 or any(map(_is_array_library, named))


def assess_eagerly(function: types.FunctionType, arguments: list[Any]) -> bool:
    """For when no budget holds tracing back: a third party's code must then be called often."""
    is_rare = is_installed(code := function.__code__) and _FOUND.root_site(code).sightings < _OFTEN
    return not is_rare and assess(function, arguments)


def _calls_before_a_look(filename: str) -> int:
    return 0 if is_library_file(filename) else _RARELY if is_installed_file(filename) else 1


def start_sampling(assessor: Callable[[types.FunctionType, list[Any]], bool] = assess) -> None:
    """With any other assessor the hook stays on, so that what is found is the same on each run."""
    _FOUND.advise = Experience(_FOUND).advise if assessor is assess else None
    sampler.start(_FOUND, assessor, _calls_before_a_look, tireless=assessor is not assess)
