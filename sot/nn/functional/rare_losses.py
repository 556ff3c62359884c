"""The less used loss functions."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from ...ops.tensor.elementwise import exp, log, maximum, square, where
from ...ops.tensor.matmul import matmul
from ...tensor.core import Tensor
from ...tensor.functions.arguments import require
from ...tensor.functions.creation import arange
from .activations import log_sigmoid, relu, softmax
from .lookup import one_hot
from .losses import cross_entropy, reduced, require_equal_shapes


def _is_label(name: str, input: Tensor, label: Tensor) -> Tensor:
    """True at each row's class."""
    fits = input.ndim == 2 and label.size == input.shape[0]
    require(fits, name, "it needs [batch, classes], and a label for each row", input, label)
    return one_hot(label.flatten(), input.shape[1]) > 0


def dice_loss(
    input: Tensor, label: Tensor, epsilon: float = 1e-5, name: str | None = None
) -> Tensor:
    """`input` holds probabilities along its last axis, where `label` has a size of 1."""
    fits = input.ndim > 1 and label.shape == [*input.shape[:-1], 1]
    require(fits, "dice_loss", "the label must have the input's shape, but end in 1", input, label)
    wanted = one_hot(label.squeeze(-1), input.shape[-1]).astype(input.dtype).flatten(1)
    found = input.flatten(1)
    return (1 - 2 * (found * wanted).sum(1) / (found.sum(1) + wanted.sum(1) + epsilon)).mean()


def gaussian_nll_loss(
    input: Tensor,
    label: Tensor,
    variance: Tensor,
    full: bool = False,
    epsilon: float = 1e-6,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """`variance` may lack the last axis. It is at least `epsilon`, which its gradient ignores."""
    variance = variance.unsqueeze(-1) if variance.shape == input.shape[:-1] else variance
    fits = variance.shape in (input.shape, [*input.shape[:-1], 1])
    require(fits, "gaussian_nll_loss", "the variance does not suit the input", input, variance)
    fixed = variance.detach()
    variance = where(fixed < 0, math.nan, maximum(fixed, epsilon)) + (variance - fixed)
    losses = (log(variance) + square(input - label) / variance) / 2
    return reduced("gaussian_nll_loss", losses + full * math.log(2 * math.pi) / 2, reduction)


def poisson_nll_loss(
    input: Tensor,
    label: Tensor,
    log_input: bool = True,
    full: bool = False,
    epsilon: float = 1e-8,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """`full` adds Stirling's approximation of the log of the label's factorial."""
    require_equal_shapes("poisson_nll_loss", input, label)
    require(epsilon > 0, "poisson_nll_loss", "epsilon must be positive", input)
    losses = exp(input) - label * input if log_input else input - label * log(input + epsilon)
    if full:
        count = where(label > 1, label, 1)
        stirling = count * log(count) - count + log(2 * math.pi * count) / 2
        losses = losses + where(label > 1, stirling, 0)
    return reduced("poisson_nll_loss", losses, reduction)


def multi_margin_loss(
    input: Tensor,
    label: Tensor,
    p: int = 1,
    margin: float = 1.0,
    weight: Tensor | None = None,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    is_label = _is_label("multi_margin_loss", input, label)
    gaps = (margin - where(is_label, input, 0).sum(1, keepdim=True) + input).clip(min=0)
    losses = where(is_label, 0, gaps**p).mean(1)
    if weight is not None:
        fits = weight.shape == input.shape[1:]
        require(fits, "multi_margin_loss", "each class needs a weight", input, weight)
        losses = losses * weight[label.flatten()]
    return reduced("multi_margin_loss", losses, reduction)


def multi_label_margin_loss(
    input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None
) -> Tensor:
    """Each row of `label` lists its classes, up to the first -1."""
    name = "multi_label_margin_loss"
    require_equal_shapes(name, input, label)
    require(input.ndim == 2, name, "it needs [batch, classes]", input)
    is_listed = (label < 0).astype("int64").cumsum(1) == 0
    listed = one_hot(where(is_listed, label, 0), input.shape[1]).astype(input.dtype)
    counts = where(is_listed.unsqueeze(2), listed, 0).sum(1)
    gaps = relu(1 - input.unsqueeze(2) + input.unsqueeze(1)) * counts.unsqueeze(2)
    losses = where((counts == 0).unsqueeze(1), gaps, 0).sum([1, 2]) / input.shape[1]
    return reduced(name, losses, reduction)


def multi_label_soft_margin_loss(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    require_equal_shapes("multi_label_soft_margin_loss", input, label)
    losses = (1 - label.astype(input.dtype)) * input - log_sigmoid(input)
    losses = losses if weight is None else losses * weight
    return reduced("multi_label_soft_margin_loss", losses.mean(-1), reduction)


def npair_loss(anchor: Tensor, positive: Tensor, labels: Tensor, l2_reg: float = 0.002) -> Tensor:
    """Rows that share a label should be the most alike."""
    same = (labels.reshape([-1, 1]) == labels.reshape([1, -1])).astype(anchor.dtype)
    targets = same / same.sum(1, keepdim=True)
    losses = cross_entropy(matmul(anchor, positive, transpose_y=True), targets, soft_label=True)
    return losses + (square(anchor).sum(1).mean() + square(positive).sum(1).mean()) * (l2_reg / 4)


def margin_cross_entropy(
    logits: Tensor,
    label: Tensor,
    margin1: float = 1.0,
    margin2: float = 0.5,
    margin3: float = 0.0,
    scale: float = 64.0,
    group: Any = None,
    return_softmax: bool = False,
    reduction: str | None = "mean",
) -> Any:
    """ArcFace: `logits` are cosines, and the label's becomes cos(m1 * angle + m2) - m3.

    All the classes must be in this process, so there is no `group`.
    """
    name = "margin_cross_entropy"
    require(not group, name, "the classes cannot be shared among a group of processes", logits)
    is_label = _is_label(name, logits, label)
    cosine = where(is_label, logits, 0).sum(1, keepdim=True)
    if (margin1, margin2) != (1, 0):
        cosine = (cosine.acos() * margin1 + margin2).cos()
    scores = where(is_label, cosine - margin3, logits) * scale
    losses = cross_entropy(scores, label.flatten(), reduction="none").unsqueeze(1)
    losses = reduced(name, losses, reduction or "none")
    return (losses, softmax(scores)) if return_softmax else losses


def hsigmoid_loss(
    input: Tensor,
    label: Tensor,
    num_classes: int,
    weight: Tensor,
    bias: Tensor | None = None,
    path_table: Tensor | None = None,
    path_code: Tensor | None = None,
    is_sparse: bool = False,
    name: str | None = None,
) -> Tensor:
    """A binary choice at each node on the way to the label's leaf, in a complete binary tree.

    For another tree, `path_table` lists each row's nodes up to a -1, and `path_code` its choices.
    The gradient is dense whatever `is_sparse` says.
    """
    name = "hsigmoid_loss"
    require((path_table is None) == (path_code is None), name, "give both paths or neither", input)
    require(num_classes >= 2 and input.ndim == 2, name, "it needs a matrix, and 2 classes", input)
    if path_table is None or path_code is None:
        leaves = label.reshape([-1, 1]).astype("int64") + num_classes
        ancestors = leaves // 2 ** arange((num_classes - 1).bit_length())
        path_table, path_code = ancestors // 2 - 1, ancestors % 2
    is_on_path = (path_table < 0).astype("int64").cumsum(1) == 0
    nodes = where(is_on_path, path_table, 0)
    scores = (weight[nodes] * input.unsqueeze(1)).sum(2)
    scores = scores if bias is None else scores + bias.flatten()[nodes]
    scores = where(is_on_path, scores, 0)
    return (-log_sigmoid(-scores) - scores * path_code.astype(input.dtype)).sum(1, keepdim=True)


def adaptive_log_softmax_with_loss(
    input: Tensor,
    label: Tensor,
    head_weight: Tensor,
    tail_weights: Sequence[Sequence[Tensor]],
    cutoffs: Sequence[int],
    head_bias: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """Each label's log-probability, and minus their mean.

    The head scores the classes below the first cutoff, and each later cluster as a whole. Two
    narrow matrices score the classes within a cluster. Every row goes through every cluster, so
    that no size depends on the labels.
    """
    name = "adaptive_log_softmax_with_loss"
    fits = input.ndim in (1, 2) and label.shape == input.shape[:-1]
    require(fits, name, "each row needs one label", input, label)
    rows, labels = input.reshape([-1, input.shape[-1]]), label.flatten()
    head = matmul(rows, head_weight)
    in_head, within = labels, 0
    for number, (narrow, wide) in enumerate(tail_weights):
        start, is_last = cutoffs[number], number == len(tail_weights) - 1
        is_here = labels >= start if is_last else (labels >= start) & (labels < cutoffs[number + 1])
        scores = matmul(matmul(rows, narrow), wide)
        losses = cross_entropy(scores, where(is_here, labels - start, 0), reduction="none")
        within = within + where(is_here, losses, 0)
        in_head = where(is_here, cutoffs[0] + number, in_head)
    head = head if head_bias is None else head + head_bias
    losses = cross_entropy(head, in_head, reduction="none") + within
    return -losses.reshape(label.shape), losses.mean()
