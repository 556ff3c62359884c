"""Control flow as functions. Both modes of `to_static` treat these as the statements they hold."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

__all__ = ["case", "cond", "switch_case", "while_loop"]
__dir__ = __all__.copy


def cond(
    pred: Any,
    true_fn: Callable[[], Any] | None = None,
    false_fn: Callable[[], Any] | None = None,
    name: str | None = None,
    return_names: Sequence[str] | None = None,
) -> Any:
    if pred:
        return true_fn and true_fn()
    return false_fn and false_fn()


def case(
    pred_fn_pairs: Sequence[tuple[Any, Callable[[], Any]]],
    default: Callable[[], Any] | None = None,
    name: str | None = None,
) -> Any:
    """Call the first function whose condition holds, or else `default`, or else the last."""
    if not pred_fn_pairs:
        raise ValueError("case needs at least one pair of a condition and a function")
    (pred, function), *rest = pred_fn_pairs
    if not rest and default is None:
        return function()
    if pred:
        return function()
    return case(rest, default) if rest else default()  # type: ignore[misc]


def switch_case(
    branch_index: Any,
    branch_fns: Any,
    default: Callable[[], Any] | None = None,
    name: str | None = None,
) -> Any:
    """Call the function with that index, or else `default`, or else the one with the highest.

    `branch_fns` is a dict by index, or a list of functions or of pairs.
    """
    items = branch_fns.items() if isinstance(branch_fns, dict) else branch_fns
    pairs = [(i, item) if callable(item) else item for i, item in enumerate(items)]
    if len(functions := dict(pairs)) != len(pairs):
        raise ValueError("switch_case is given the same index twice")
    return case([(branch_index == i, functions[i]) for i in sorted(functions)], default)


def while_loop(
    cond: Callable[..., Any],
    body: Callable[..., Any],
    loop_vars: Sequence[Any],
    is_test: bool = False,
    name: str | None = None,
) -> list[Any]:
    """`loop_vars = body(*loop_vars)`, for as long as `cond(*loop_vars)` holds."""
    values = tuple(loop_vars)
    while cond(*values):
        result = body(*values)
        values = tuple(result) if isinstance(result, list | tuple) else (result,)
    return list(values)
