"""Which functions are public, as names of `sot` and as methods of `Tensor`."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, TypeVar, cast

F = TypeVar("F", bound=Callable[..., Any])

FUNCTIONS: dict[str, Any] = {}
METHODS: dict[str, Any] = {}


def _also_taking_dim(original: F) -> F:
    """Paddle also takes PyTorch's word for `axis`."""
    code = original.__code__
    if "axis" not in code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]:
        return original

    @functools.wraps(original)
    def call(*args: Any, **kwargs: Any) -> Any:
        if "dim" in kwargs and "axis" not in kwargs:
            kwargs["axis"] = kwargs.pop("dim")
        return original(*args, **kwargs)

    return cast(F, call)


def function(original: F) -> F:
    FUNCTIONS[original.__name__] = wrapped = _also_taking_dim(original)
    return wrapped


def method(original: F) -> F:
    METHODS[original.__name__] = wrapped = _also_taking_dim(original)
    return wrapped


def public(original: F) -> F:
    """Both a function and a method."""
    METHODS[original.__name__] = wrapped = function(original)
    return wrapped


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
