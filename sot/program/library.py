"""Calls of tensor functions that go by a size, a number or data that is unknown.

The operations that such a function applied while tracing hold only for some values. So the program
calls the function itself instead.
"""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .._cfast.tensors import wrap
from ..graph.symbolic import hint
from ..tensor import random
from ..tensor.core import Tensor
from ..tensor.functions import registry
from ..tensor.state import switched_to
from .builder import Builder, needed_builder
from .errors import Dygraph2StaticException
from .functions import ARITHMETIC
from .numbers import Number
from .shapes import unknown_size
from .steps import Compute, Step, Value, substitute


@functools.cache
def _names() -> dict[int, str]:
    tables = ("Tensor", registry.METHODS), ("sot", registry.FUNCTIONS)
    return {id(each): f"{owner}.{word}" for owner, table in tables for word, each in table.items()}


def as_library(function: Callable[..., Any]) -> Callable[..., Any]:
    if (name := _names().get(id(function))) is not None:
        return functools.partial(_call, name, function)
    is_neural = function.__module__ == "sot.nn.functional"
    return functools.partial(_with_goodwill, function) if is_neural else function


def _has_guessed(steps: list[Step]) -> bool:
    return any(type(step) is Compute and step.function == "expect" for step in steps)


def _with_goodwill(function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    """If the examples of unknown sizes fail its checks, guess that the real sizes will pass."""
    builder = needed_builder()
    steps, start = builder.steps, len(builder.steps)
    try:
        return function(*args, **kwargs)
    except ValueError:
        if builder.has_goodwill or not _has_guessed(steps[start:]):
            raise
    del steps[start:]
    builder.has_goodwill = True
    try:
        return function(*args, **kwargs)
    finally:
        builder.has_goodwill = False


def _call(name: str, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    builder = needed_builder()
    steps, start = builder.steps, len(builder.steps)
    refusals, reason = builder.data_refusals, builder.refusal
    try:
        result = _with_goodwill(function, *args, **kwargs)
    except Dygraph2StaticException:
        if builder.data_refusals == refusals or name.endswith("_"):
            raise
        if (result := _by_example(builder, function, args, kwargs)) is None:
            raise
        builder.refusal = reason
    has_read = builder.data_refusals > refusals
    if not ((has_read or _has_guessed(steps[start:])) and _has_only_tensors(result)):
        return result
    used = {step.function for step in steps[start:] if type(step) is Compute}
    how = (
        "library"
        if has_read or used - {"size", "repr", "writable", *ARITHMETIC}
        else "library_in_block"
    )
    del steps[start:]
    call = builder.compute(how, name, _plain(args), _plain(kwargs), builder.grad_mode)
    return (
        args[0] if name.endswith("_") and result is args[0] else results_like(builder, call, result)
    )


def _by_example(builder: Builder, function: Any, args: Any, kwargs: Any) -> Any:
    """Placeholders for what a function such as `unique` returns, or None if that is no tensors."""

    def example(value: Any) -> Any:
        if not isinstance(value, Tensor):
            return value.hint if isinstance(value, Number) else value
        return wrap(np.ones([hint(size) for size in value._array.shape], value._dtype))

    def placeholder(value: Any) -> Any:
        if not isinstance(value, Tensor):
            return _like(value, map(placeholder, value))
        return builder.placeholder(value._dtype, tuple(map(unknown_size, value.shape)), True)

    with switched_to(None, False):
        random_state = random.get_rng_state()
        try:
            result = function(*substitute(_plain(args), example), **substitute(kwargs, example))
        except (ValueError, IndexError, TypeError):
            return None
        finally:
            random.set_rng_state(random_state)
    return placeholder(result) if _has_only_tensors(result) else None


def _like(sequence: Any, items: Iterable[Any]) -> Any:
    return list(items) if isinstance(sequence, list) else tuple.__new__(type(sequence), items)


def _plain(value: Any) -> Any:
    if isinstance(value, dict):
        return {key: _plain(item) for key, item in value.items()}
    if isinstance(value, list | tuple):
        return (list if isinstance(value, list) else tuple)(map(_plain, value))
    return value


def _has_only_tensors(result: Any) -> bool:
    if isinstance(result, list | tuple):
        return bool(result) and all(map(_has_only_tensors, result))
    return isinstance(result, Tensor)


def results_like(
    builder: Builder, call: Value, like: Any, stop_gradient: bool | None = None
) -> Any:
    """The structure `like`, with a placeholder for each tensor that the call will return."""

    def visit(part: Any, path: tuple[int, ...], lengths: tuple[int, ...]) -> Any:
        if isinstance(part, list | tuple):
            lengths = (*lengths, len(part))
            return _like(part, [visit(item, (*path, i), lengths) for i, item in enumerate(part)])
        if not isinstance(part, Tensor):
            return part
        result = builder.either(part, part)
        if stop_gradient is not None:
            result._stop_gradient = stop_gradient
        builder.define(builder.value_of(result), call, path, part.ndim, lengths, function="ranked")
        return result

    return visit(like, (), ())
