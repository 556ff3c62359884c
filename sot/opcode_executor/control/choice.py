"""Guesses from the bytecode whether a region could take a loop, since a failed try is costly."""

from __future__ import annotations

import math
from collections.abc import Iterable
from types import BuiltinFunctionType, FunctionType, MethodType
from typing import TYPE_CHECKING, Any

import numpy as np

from ..bytecode.decoder import Unit
from ..cache.contents import largest_array

if TYPE_CHECKING:
    from ..cache.sites import CodeCache

_NOT_IN_REGIONS = {"make_function", "build_dict", "build_dict_with_keys", "build_set", "contains"}
_NUMERIC_MODULES = ("math", "cmath", "numpy")
_DEEPEST_HELPER = 2


def _is_slice(constant: Any) -> bool:
    return type(constant) is slice or (type(constant) is tuple and any(map(_is_slice, constant)))


def _is_numeric_name(name: str) -> bool:
    return name != "random" and any(name in vars(x) for x in (np, np.ndarray, np.linalg, math))


def _is_numeric_global(cache: CodeCache, value: Any, depth: int) -> bool:
    if type(value) is FunctionType and not (callee := cache.of_callee(value.__code__)).is_library:
        units = callee.flow.units
        return depth < _DEEPEST_HELPER and _is_numeric(callee, units, value.__globals__, depth + 1)
    if type(value) is BuiltinFunctionType:
        return value.__module__ in _NUMERIC_MODULES
    return not issubclass(type(value), MethodType | type)


def _is_numeric(cache: CodeCache, units: Iterable[Unit], scope: dict[str, Any], depth: int) -> bool:
    """Whether it works on arrays alone. Beside slices, it may also read any attribute."""
    steps = [(name, x, len(unit.operations) > 1) for unit in units for name, x in unit.operations]
    has_slices = any(name == "build_slice" or _is_slice(x) for name, x, _ in steps)
    for name, operand, is_method in steps:
        if name in _NOT_IN_REGIONS or (name == "build_list" and depth):
            return False
        if name == "get_attribute" and (is_method or not has_slices):
            if not (_is_numeric_name(operand) or (operand == "append" and is_method)):
                return False
        elif (name == "get_attribute" and operand == "random") or (
            name == "load_global" and not _is_numeric_global(cache, scope.get(operand), depth)
        ):
            return False
    return True


def may_be_a_region(cache: CodeCache, loop: range, state: list[Any]) -> bool:
    units, scope = cache.flow.units_in(loop), state[0].__globals__
    names = (x for unit in units for name, x in unit.operations if name == "load_global")
    has_array = largest_array([*state[1:], *map(scope.get, names)]) >= 0
    return has_array and _is_numeric(cache, units, scope, 0)
