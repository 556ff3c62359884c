"""Calls of tensor functions that choose what to do by a size or a number that is unknown.

The operations that such a function applied while tracing hold only for some values. So the program
calls the function itself instead.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ..tensor.core import Tensor
from ..tensor.functions import registry
from .builder import Builder, needed_builder
from .steps import Compute, Value


@functools.cache
def _names() -> dict[int, str]:
    tables = ("Tensor", registry.METHODS), ("sot", registry.FUNCTIONS)
    return {id(each): f"{owner}.{word}" for owner, table in tables for word, each in table.items()}


def as_library(function: Callable[..., Any]) -> Callable[..., Any]:
    name = _names().get(id(function))
    return function if name is None else functools.partial(_call, name, function)


def _call(name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    builder = needed_builder()
    steps, start = builder.steps, len(builder.steps)

    def has_guessed() -> bool:
        return any(type(step) is Compute and step.function == "expect" for step in steps[start:])

    try:
        result = function(*args, **kwargs)
    except ValueError:
        if builder.has_goodwill or not has_guessed():
            raise
        del steps[start:]
        builder.has_goodwill = True
        try:
            result = function(*args, **kwargs)
        finally:
            builder.has_goodwill = False
    if not (has_guessed() and _has_only_tensors(result)):
        return result
    del steps[start:]
    call = builder.compute("library", name, _plain(args), _plain(kwargs), builder.grad_mode)
    return (
        args[0] if name.endswith("_") and result is args[0] else results_like(builder, call, result)
    )


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_plain, value))
    return value


def _has_only_tensors(result: Any) -> bool:
    if type(result) in (list, tuple):
        return all(map(_has_only_tensors, result))
    return isinstance(result, Tensor)


def results_like(
    builder: Builder,
    call: Value,
    like: Any,
    path: tuple[int, ...] = (),
    stop_gradient: bool | None = None,
) -> Any:
    """The structure `like`, with a placeholder for each tensor that the call will return."""
    if type(like) in (list, tuple):
        return type(like)(
            results_like(builder, call, item, (*path, position), stop_gradient)
            for position, item in enumerate(like)
        )
    if not isinstance(like, Tensor):
        return like
    result = builder.either(like, like)
    if stop_gradient is not None:
        result._stop_gradient = stop_gradient
    builder.define(builder.value_of(result), call, path, like.ndim, function="ranked")
    return result
