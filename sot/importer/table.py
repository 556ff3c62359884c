"""The table of Paddle's operations. `rules/` fills it.

A rule is tensor code. It takes the operation's inputs by position, and by name those attributes
that it has parameters for. It may also ask for `declared`, the type that Paddle gave the first
output. A parameter's annotation says in which form it arrives, and the default is a tensor.
Outputs that only training reads are left out.
"""

from __future__ import annotations

import inspect
from collections.abc import Callable, Sequence
from typing import Any, NamedTuple, TypeAlias

from ..nn import functional
from ..program.functions import library_function
from ..program.library import as_library
from .values import Known, as_int, as_ints, as_scalar, as_tensor

Ints: TypeAlias = Any  # a tuple of numbers
Int: TypeAlias = Any
Scalar: TypeAlias = Any  # a number, or else a tensor without axes
Raw: TypeAlias = Any  # whatever stands for the value

_FORMS: dict[str, Callable[[Any], Any]] = {
    "Ints": as_ints,
    "Int": as_int,
    "Scalar": as_scalar,
    "Raw": lambda value: value,
}


class Rule(NamedTuple):
    function: Callable[..., Any]
    signature: inspect.Signature

    def __call__(self, inputs: Sequence[Any], attrs: dict[str, Any]) -> Any:
        parameters = self.signature.parameters
        bound = self.signature.bind(*inputs, **{k: x for k, x in attrs.items() if k in parameters})
        for name, value in bound.arguments.items():
            form = _FORMS.get(parameters[name].annotation, as_tensor)
            is_rest = parameters[name].kind is inspect.Parameter.VAR_POSITIONAL
            bound.arguments[name] = tuple(map(form, value)) if is_rest else form(value)
        return self.function(*bound.args, **bound.kwargs)


RULES: dict[str, Rule] = {}
# Tried first where all inputs are `Known`. They give None for what they cannot follow.
FOLDS: dict[str, Rule] = {}


def _entering(table: dict[str, Rule], names: str) -> Callable[[Any], Any]:
    def enter(function: Any) -> Any:
        for name in names.split():
            assert name not in table, f"{name} has two rules"
            table[name] = Rule(function, inspect.signature(function))
        return function

    return enter


def rule(names: str) -> Callable[[Any], Any]:
    return _entering(RULES, names)


def fold(names: str) -> Callable[[Any], Any]:
    return _entering(FOLDS, names)


def _are_known(values: Sequence[Any]) -> bool:
    return all(_are_known(x) if type(x) is list else type(x) is Known for x in values)


def apply(name: str, inputs: Sequence[Any], attrs: dict[str, Any]) -> Any:
    if name in FOLDS and _are_known(inputs) and (found := FOLDS[name](inputs, attrs)) is not None:
        return found
    return RULES[name](inputs, attrs)


class _Library:
    """Our functions by name. One that chooses by a free size is left for the program to call."""

    def __init__(self, find: Callable[[str], Any]) -> None:
        self._find = find

    def __getattr__(self, name: str) -> Any:
        return as_library(self._find(name))


T = _Library(lambda name: library_function(f"sot.{name}"))
F = _Library(lambda name: getattr(functional, name))
