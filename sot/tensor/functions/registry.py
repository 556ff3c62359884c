"""Which functions are public, as names of `sot` and its modules and as methods of `Tensor`."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from .conventions import F, conventional

FUNCTIONS: dict[str, Any] = {}
METHODS: dict[str, Any] = {}
# A saved model names a function by its owner here and its name there.
OWNERS = {"linalg": {}, "fft": {}, "signal": {}, "Tensor": METHODS, "sot": FUNCTIONS}


def member_of(*owners: str) -> Callable[[F], F]:
    def register(original: F) -> F:
        made = conventional(original, is_only_a_method=owners == ("Tensor",))
        for owner in owners:
            OWNERS.setdefault(owner, {})[original.__name__] = made
        return made

    return register


def function(original: F) -> F:
    return member_of("sot")(original)


def method(original: F) -> F:
    return member_of("Tensor")(original)


def public(original: F) -> F:
    """Both a function and a method."""
    return member_of("sot", "Tensor")(original)


def named(name: str, made: F) -> F:
    made.__name__ = made.__qualname__ = name
    return made


def alias(original: str, *names: str) -> None:
    for table in (FUNCTIONS, METHODS):
        if original in table:
            table.update(dict.fromkeys(names, table[original]))


def takes_any_float(original: F) -> F:
    """Mark a function that only hands its floats to `apply`, so that they may change freely."""
    vars(original)["_takes_any_float"] = True
    return original
