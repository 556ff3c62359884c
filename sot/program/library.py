"""Calls of tensor functions that go by a size, a number or data that is unknown.

The operations that such a function applied while tracing hold only for some values. So the program
calls the function itself instead.
"""

from __future__ import annotations

import functools
import sys
from collections import Counter
from collections.abc import Callable, Iterable
from typing import Any

import numpy as np

from .._cfast.tensors.tensors import wrap
from ..graph.symbolic import SymInt, hint
from ..tensor import random
from ..tensor.core import Tensor
from ..tensor.functions import registry
from ..tensor.state import switched_to
from .arrays import TracedArray
from .builder import Builder, needed_builder
from .errors import Dygraph2StaticException
from .functions import ARITHMETIC, NAMESPACES
from .guesses import Manner, Outcome, explore, guesses_in, guessing
from .numbers import Number
from .shapes import unknown_size
from .steps import Compute, Value, leaves_of, substitute


@functools.cache
def _names() -> dict[int, str]:
    tables = registry.OWNERS.items()
    return {id(each): f"{owner}.{word}" for owner, table in tables for word, each in table.items()}


def _name_of(function: Callable[..., Any]) -> str | None:
    if (name := _names().get(id(function))) is not None:
        return name
    word = getattr(function, "__name__", "")
    for owner, module in NAMESPACES.items():
        namespace = vars(sys.modules[module]) if module in sys.modules else {}
        if namespace.get(word) is function and word in namespace["__all__"]:
            return f"{owner}.{word}"
    return None


def as_library(function: Callable[..., Any]) -> Callable[..., Any]:
    """What to call instead of a function that is not rewritten."""
    if (name := _name_of(function)) is None and not _is_tensor_code(function):
        return function
    return functools.partial(_call, name, function)


def _is_tensor_code(function: Any) -> bool:
    module = getattr(function, "__globals__", {}).get("__name__", "")
    return f"{module}.".startswith(("sot.tensor.functions.", "sot.nn.functional.", "sot.ops."))


def with_checked_guesses(function: Callable[..., Any], *args: Any) -> Any:
    """For what the program cannot call by name, such as indexing."""
    return _call(None, function, *args)


def _call(name: str | None, function: Callable[..., Any], /, *args: Any, **kwargs: Any) -> Any:
    builder = needed_builder()
    if TracedArray in map(type, leaves_of((args, kwargs))):
        is_copy = name in ("sot.to_tensor", "sot.assign")  # which keeps a scalar's dtype
        convert = TracedArray.as_tensor if is_copy else TracedArray.as_operand
        args, kwargs = substitute(
            (args, kwargs), lambda x: convert(x) if type(x) is TracedArray else x
        )
    steps, start = builder.steps, len(builder.steps)
    refusals, reason = builder.data_refusals, builder.refusal
    call, manner = functools.partial(function, *args, **kwargs), Manner()
    is_in_place = (name or function.__name__).endswith("_") and "item" not in function.__name__
    try:
        result, manner = guessing(builder, call)
    except Dygraph2StaticException:
        if builder.data_refusals == refusals or name is None or is_in_place:
            raise
        if (result := _by_example(builder, function, args, kwargs)) is None:
            raise
        builder.refusal = reason
    has_read, others = builder.data_refusals > refusals, []
    if not has_read:
        if not (guesses := guesses_in(steps[start:])):
            return result
        outcome = Outcome(True, []) if is_in_place else explore(builder, call, len(guesses), manner)
        others = outcome.others
        # A function of `sot` itself is called even so, to raise its own error if a check fails.
        if not outcome.has_chosen and not (id(function) in _names() and name):
            builder.checks.update(guesses)
            return result
        builder.checks.update(() if outcome.has_chosen else guesses)
    # Nothing would check the rank that `squeeze_` leaves, so its guesses stay in the program.
    if name is None or name.endswith(".squeeze_") or not _has_only_tensors(result):
        return result
    used = {step.function for step in steps[start:] if type(step) is Compute}
    how = (
        "library"
        if has_read or used - {"size", "repr", "writable", *ARITHMETIC}
        else "library_in_block"
    )
    del steps[start:]
    made = builder.compute(how, name, _plain(args), _plain(kwargs), builder.grad_mode)
    if name.endswith(".squeeze"):
        dropped = _sizes_dropped_if_one(result, others)
        builder.squeezed[made] = [n if n in dropped else None for n in result._array.shape]
    if is_in_place and result is args[0]:
        return result
    return results_like(builder, made, functools.reduce(_widened, others, result))


def _sizes_dropped_if_one(result: Tensor, others: list[Tensor]) -> set[SymInt]:
    """The unknown sizes that `squeeze` kept here, and dropped where it guessed otherwise."""
    sizes = Counter(size for size in result._array.shape if isinstance(size, SymInt))
    return {size for other in others for size in sizes - Counter(other._array.shape)}


def _widened(result: Any, other: Any) -> Any:
    """The result, with only those sizes known that the other has too."""
    if isinstance(result, list | tuple):
        is_alike = isinstance(other, list | tuple) and len(other) == len(result)
        return _like(result, map(_widened, result, other)) if is_alike else result
    is_alike = isinstance(other, Tensor) and other.ndim == result.ndim
    return needed_builder().either(result, other) if is_alike else result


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
