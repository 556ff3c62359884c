"""Which modules fill the registry. Loading them all takes longer than most first calls do."""

from __future__ import annotations

import types
from typing import Any

from ..bytecode import origin

# The most used come first. A function has its handler in only one of them.
_FOR_NUMPY = (
    *("numpy.ufuncs", "numpy.methods", "numpy.creation", "numpy.shaping", "numpy.numbers"),
    *("numpy.checks", "numpy.moving", "numpy.padding", "numpy.routines", "numpy.draws"),
    *("python.contexts", "python.objects"),
)
_FOR_PYTHON = (
    *("python.builtins", "python.iteration", "python.containers", "python.objects"),
    *("python.output", "python.contexts", "python.collections", "python.sets"),
    *("python.exceptions", "python.caches"),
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
