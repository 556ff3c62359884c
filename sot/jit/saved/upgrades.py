"""Calls of tensor functions in programs of version 1, where those have since become Paddle's."""

from __future__ import annotations

from typing import Any

from ...tensor.core import Tensor
from ...tensor.functions import counting, joining, quantiles, windows
from ...tensor.functions.arguments import is_sequence
from ...tensor.functions.registry import OWNERS, member_of


@member_of("version_1")
def quantile(x: Tensor, q: Any, *args: Any, **kwargs: Any) -> Any:
    result = quantiles.quantile(x, q, *args, **kwargs)
    return result.unsqueeze(0) if is_sequence(q) and len(q) == 1 else result


@member_of("version_1")
def diagonal(*args: Any, **kwargs: Any) -> Any:
    return windows.diagonal(*args, **kwargs).clone()


@member_of("version_1")
def tensor_split(x: Tensor, num_or_indices: Any, axis: int = 0, name: str | None = None) -> Any:
    return joining.pieces_of(x, num_or_indices, axis)


@member_of("version_1")
def bincount(x: Tensor, weights: Tensor | None = None, *args: Any, **kwargs: Any) -> Any:
    counts = counting.bincount(x, weights, *args, **kwargs)
    return counts if weights is None else counts.astype(weights.dtype)


_RENAMED = {
    "sot.as_tensor": "sot.to_tensor",
    "sot.true_divide": "sot.divide",
    **{f"sot.{word}": f"version_1.{word}" for word in OWNERS["version_1"]},
}


def upgraded_call(name: str, args: Any, kwargs: dict[str, Any], *rest: Any) -> tuple[Any, ...]:
    if name in ("sot.median", "sot.gather"):  # for which `dim` now selects PyTorch's form
        kwargs = {"axis" if word == "dim" else word: value for word, value in kwargs.items()}
    return _RENAMED.get(name, name), args, kwargs, *rest
