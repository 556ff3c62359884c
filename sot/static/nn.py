"""Control flow as functions. Both modes of `to_static` treat these as the statements they hold."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

__all__ = ["cond", "while_loop"]
__dir__ = __all__.copy


def cond(
    pred: Any,
    true_fn: Callable[[], Any] | None = None,
    false_fn: Callable[[], Any] | None = None,
    name: str | None = None,
) -> Any:
    if pred:
        return true_fn and true_fn()
    return false_fn and false_fn()


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Sequence[Any],
    name: str | None = None,
) -> list[Any]:
    """`loop_vars = body(*loop_vars)`, for as long as `cond(*loop_vars)` holds."""
    values = tuple(loop_vars)
    while cond(*values):
        result = body(*values)
        values = tuple(result) if isinstance(result, list | tuple) else (result,)
    return list(values)
