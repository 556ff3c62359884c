"""Turning ids into vectors."""

from __future__ import annotations

from typing import Any

from ...ops.tensor.elementwise import maximum, where
from ...ops.tensor.neural import embedding as tables
from ...ops.tensor.neural import softmax
from ...ops.tensor.promotion import FLOAT32
from ...ops.tensor.views import detach
from ...ops.tensor.writes import full, overwrite
from ...tensor.core import Tensor
from ...tensor.functions.arguments import integer, require
from ...tensor.functions.creation import arange
from ...tensor.functions.norms import vector_norm
from ._arguments import widely


def look_up(
    x: Tensor,
    weight: Tensor,
    padding_idx: int | None,
    max_norm: float | None,
    norm_type: float,
    scale_grad_by_freq: bool,
) -> Tensor:
    require(weight.ndim == 2, "embedding", "the weight must have 2 axes", x, weight)
    if padding_idx is not None:
        entries = weight.shape[0]
        require(
            -entries <= padding_idx < entries, "embedding", f"there is no row {padding_idx}", weight
        )
        padding_idx = integer(padding_idx) % entries
    if max_norm is None and not scale_grad_by_freq:
        return widely(tables.embedding, weight, x, blank=padding_idx)
    values, uses = detach(weight), _uses(x, weight)
    zeros = weight - values  # which carry the gradient
    if scale_grad_by_freq:
        zeros = zeros / maximum(uses, 1)
    if max_norm is not None:
        norms = vector_norm(values, norm_type, 1, True)
        values = where(
            (uses > 0) & (norms > max_norm), values * (max_norm / (norms + 1e-7)), values
        )
    rows = widely(tables.embedding, values + zeros, x, blank=padding_idx)
    if max_norm is not None:
        overwrite(weight, values)
    return rows


def _uses(ids: Tensor, weight: Tensor) -> Tensor:
    """How often each row is looked up, as a column."""
    ones = full(1, shape=(*ids.shape, 1), dtype=weight._dtype)
    return widely(tables.embedding_gradient, ones, ids, entries=weight.shape[0], blank=None)


def one_hot(x: Tensor, num_classes: int = -1, name: str | None = None) -> Tensor:
    """float32, with one more axis. By default there are just enough classes."""
    classes = integer(x.max()) + 1 if num_classes == -1 else integer(num_classes)
    return softmax.one_hot(x, classes=classes, dtype=FLOAT32)


def sequence_mask(
    x: Tensor, maxlen: int | None = None, dtype: Any = "int64", name: str | None = None
) -> Tensor:
    """For each length, a row that starts with so many ones."""
    positions = arange(integer(x.max() if maxlen is None else maxlen), dtype=x.dtype)
    return (positions < x.unsqueeze(-1)).astype(dtype)


def label_smooth(
    label: Tensor, prior_dist: Tensor | None = None, epsilon: float = 0.1, name: str | None = None
) -> Tensor:
    require(0 <= epsilon <= 1, "label_smooth", "epsilon must be from 0 to 1", label)
    return label * (1 - epsilon) + (
        epsilon / label.shape[-1] if prior_dist is None else prior_dist * epsilon
    )
