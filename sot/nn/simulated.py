"""The functions of `functional` that change or call the user's objects.

The tracer runs the code in that folder on placeholders. This file it simulates, as it does a layer.
"""

from __future__ import annotations

from collections.abc import Callable

from ..tensor.core import Tensor
from .functional._calls import published
from .functional.lookup import look_up
from .functional.losses import reduced
from .functional.norms import pairwise_distance
from .synonyms import with_synonyms

_look_up = published(look_up, "embedding")


@with_synonyms
def embedding(
    x: Tensor,
    weight: Tensor,
    padding_idx: int | None = None,
    max_norm: float | None = None,
    norm_type: float = 2.0,
    sparse: bool = False,
    scale_grad_by_freq: bool = False,
    name: str | None = None,
) -> Tensor:
    """The rows of `weight` with these ids. `padding_idx` gives zeros, and gets no gradient.

    With `max_norm`, longer rows are shortened in `weight` itself as they are used. The gradient is
    always dense: `sparse` only marks the weight for `Adam(lazy_mode=True)`.
    """
    if isinstance(max_norm, bool):  # Paddle 2 had `sparse, name` in these places
        sparse, max_norm, norm_type = max_norm, None, 2.0
    if sparse and not getattr(weight, "_is_sparse", False):
        weight._is_sparse = True  # type: ignore[attr-defined]
    return _look_up(x, weight, padding_idx, max_norm, norm_type, scale_grad_by_freq)


def triplet_margin_with_distance_loss(
    input: Tensor,
    positive: Tensor,
    negative: Tensor,
    distance_function: Callable[[Tensor, Tensor], Tensor] | None = None,
    margin: float = 1.0,
    swap: bool = False,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    name, distance = "triplet_margin_with_distance_loss", distance_function or pairwise_distance
    if margin < 0:
        raise ValueError(f"{name}: the margin cannot be negative, and is {margin}")
    near, far = distance(input, positive), distance(input, negative)
    if swap:
        far = far.minimum(distance(positive, negative))
    return reduced(name, (near - far + margin).clip(min=0), reduction)
