"""Judges, for the sampler, which functions of a running program may be worth translating."""

from __future__ import annotations

import sys
import types
from collections.abc import Callable
from typing import Any

from .._cfast.frames import sampler
from .._cfast.frames.site import SMALLEST_LARGE_ARRAY
from .._classes import LAZY_IMPORT, is_static_type
from ..opcode_executor.bytecode.decoder import does_arithmetic, has_loop
from ..opcode_executor.bytecode.origin import is_installed, is_installed_file, is_library_file
from ..opcode_executor.cache import sites
from ..opcode_executor.cache.contents import largest_array
from .experience import Experience

_FOUND = sites.Family(is_unasked=True)
_EXPERIENCE = Experience(_FOUND)
_NUMPY_FUNCTIONS = ("ufunc", "_ArrayFunctionDispatcher")
_FOR_EVER = 2**62
_RARELY, _OFTEN = 4, 512  # calls


def _is_array_library(value: Any) -> bool:
    if type(value) is types.ModuleType:
        return value is sys.modules.get("numpy") or value is sys.modules["sot"]
    is_numpys = is_static_type(type(value)) and type(value).__name__ in _NUMPY_FUNCTIONS
    return is_numpys or type(value) is LAZY_IMPORT  # which may turn out to be one


def _may_gain(function: types.FunctionType, arguments: list[Any]) -> bool:
    """Whether it works on arrays or numbers, and so is timed, to be traced if it takes long."""
    code, scope = function.__code__, function.__globals__
    if code.co_filename == "<string>":  # made by `namedtuple` or `dataclass`, and only stores
        return False
    site, computes, turns = _FOUND.root_site(code), does_arithmetic(code), has_loop(code)
    is_busy = (computes and turns) or (not is_installed(code) and (computes or turns))
    if is_installed(code) and not (is_busy or site.looks_numeric()):
        return False
    named = [dict.get(scope, name) for name in code.co_names]
    largest = largest_array([*arguments, *named, *(function.__closure__ or ())])
    site.has_large_arrays = largest >= SMALLEST_LARGE_ARRAY
    return is_busy or largest >= 0 or any(map(_is_array_library, named))


def assess(function: types.FunctionType, arguments: list[Any]) -> bool:
    """Any other function of the user's is timed too, since a long one must announce its calls."""
    may_gain, code = _may_gain(function, arguments), function.__code__
    if may_gain or is_installed(code) or code.co_filename == "<string>":
        return may_gain
    site = _FOUND.root_site(code)
    site.patience = 0 if site.is_called_by_blocks else _FOR_EVER
    return True


def assess_eagerly(function: types.FunctionType, arguments: list[Any]) -> bool:
    """For when no budget holds tracing back: a third party's code must then be called often."""
    is_rare = is_installed(code := function.__code__) and _FOUND.root_site(code).sightings < _OFTEN
    return not is_rare and _may_gain(function, arguments)


def _calls_before_a_look(filename: str) -> int:
    return 0 if is_library_file(filename) else _RARELY if is_installed_file(filename) else 1


def start_sampling(assessor: Callable[[types.FunctionType, list[Any]], bool] = assess) -> None:
    """With any other assessor the hook stays on, so that what is found is the same on each run."""
    _FOUND.advise = _EXPERIENCE.advise if assessor is assess else None
    sampler.start(_FOUND, assessor, _calls_before_a_look, tireless=assessor is not assess)
