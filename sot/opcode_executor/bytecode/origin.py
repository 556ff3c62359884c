"""Whose code a code object is."""

from __future__ import annotations

import functools
import importlib.util
import os
import weakref
from types import CodeType, FunctionType, MethodType

from ..._classes import is_static_type

_SOT = os.path.dirname(os.path.dirname(os.path.dirname(__file__))) + os.sep
_NUMPY = os.path.dirname(importlib.util.find_spec("numpy").origin) + os.sep  # type: ignore[union-attr, arg-type]
_STANDARD = os.path.dirname(os.__file__) + os.sep
_TENSOR_FUNCTIONS = tuple(
    os.path.join(_SOT, *parts, "")
    for parts in (["tensor"], ["nn", "functional"], ["vision", "ops"])
)
# These call the user's code, so they cannot be run for real like the other tensor functions.
_SIMULATED = tuple(os.path.join(_SOT, "tensor", "autograd", x) for x in ("modes.py", "pylayer.py"))
_SIMULATED += (os.path.join(_SOT, "tensor", "functions", "staged.py"),)  # which says why
_MODELS = (
    *_SIMULATED,
    os.path.join(_SOT, "tensor", "functions", "conventions.py"),  # as the wrapper of one of those
    os.path.join(_SOT, "distributed", "parallel.py"),
    os.path.join(_SOT, "distribution", ""),
    os.path.join(_SOT, "nn", ""),
    os.path.join(_SOT, "vision", ""),
)
STAND_INS = os.path.join(_SOT, "opcode_executor", "library", "stand_ins.py")
# Their Python is bookkeeping around compiled code, so tracing it costs much and gains nothing.
_LEFT_ALONE = {"pandas", "xarray", "polars", "dask", "matplotlib", "sympy"}

EXCLUDED: weakref.WeakSet[CodeType] = weakref.WeakSet()  # by `not_to_static`


def is_tensor_code(code: CodeType) -> bool:
    return code.co_filename.startswith(_TENSOR_FUNCTIONS)


def is_simulated(code: CodeType) -> bool:
    return code.co_filename in _SIMULATED


def is_installed_file(filename: str) -> bool:
    return "site-packages" in filename or "dist-packages" in filename


def is_standard_file(filename: str) -> bool:
    return filename.startswith((_STANDARD, "<frozen")) and not is_installed_file(filename)


def is_installed(code: CodeType) -> bool:
    """Whether it is a third party's. sot's own code behaves alike, installed or not."""
    return is_installed_file(code.co_filename) and not code.co_filename.startswith(_SOT)


def package_of(filename: str) -> str:
    """The third party's package that a file is in, if any."""
    if filename.startswith(_SOT) or not is_installed_file(filename):
        return ""
    return filename.rpartition("-packages" + os.sep)[2].split(os.sep)[0].removesuffix(".py")


def is_left_alone(code: CodeType) -> bool:
    return package_of(code.co_filename) in _LEFT_ALONE


def is_numpys(code: CodeType) -> bool:
    return code.co_filename.startswith(_NUMPY)


def is_sots(code: CodeType) -> bool:
    return code.co_filename.startswith(_SOT)


def is_library(code: CodeType) -> bool:
    return is_library_file(code.co_filename)


def is_library_file(filename: str) -> bool:
    """Code of Python, NumPy or sot, layers aside. It is captured whole, or called as it is."""
    is_ours = filename.startswith((_NUMPY, _SOT)) and not filename.startswith(_MODELS)
    return is_ours or is_standard_file(filename)


def is_compiled(function: object) -> bool:
    """Whether it is a function, a method or a class that is written in C."""
    cls = function if type(function) is type else type(function)
    return is_static_type(cls) and cls not in (FunctionType, MethodType, functools.partial)


def is_users(code: CodeType) -> bool:
    """Whether the hook may translate it when nobody asked for just this function."""
    return not (is_sots(code) or is_library(code) or is_left_alone(code) or code in EXCLUDED)
