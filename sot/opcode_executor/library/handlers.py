"""Which modules fill the registry. Loading them all takes longer than most first calls do."""

from __future__ import annotations

import types
from typing import Any

from ..code import origin

# The most used come first. A function has its handler in only one of them.
_FOR_NUMPY = (
    *("ufuncs", "array_methods", "array_creation", "array_shaping", "array_numbers"),
    *("array_checks", "array_moving", "array_padding", "array_routines", "array_draws"),
    *("python_contexts", "python_objects"),
)
_FOR_PYTHON = (
    *("python_builtins", "python_iteration", "python_containers", "python_objects"),
    *("python_output", "python_contexts", "python_collections", "python_sets"),
    *("python_exceptions", "python_caches"),
)
MODULES = tuple(dict.fromkeys(_FOR_PYTHON + _FOR_NUMPY))


def is_numpys(function: Any) -> bool:
    """Of a function in C, of a class, or of a code object."""
    if type(function) is types.CodeType:
        return origin.is_numpys(function)
    if isinstance(function, type):
        home = type.__dict__["__module__"].__get__(function)
    else:
        home = getattr(getattr(function, "__objclass__", function), "__module__", None)
    return type(home) is str and home.startswith("numpy")


def modules_for(function: Any) -> tuple[str, ...]:
    """Those that may have its handler."""
    if is_numpys(function):
        return _FOR_NUMPY
    if type(function) is types.CodeType:
        return _FOR_PYTHON if origin.is_library(function) else ()
    return MODULES
