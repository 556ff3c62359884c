"""Loss functions. `reduction` is "mean", "sum" or "none".

As in Paddle, the cross entropies and `kl_div` give their labels no gradient.
"""

from __future__ import annotations

from operator import index
from typing import Any

from ...ops.tensor.elementwise import exp, log, maximum, minimum, square, where
from ...ops.tensor.neural.activations import relu
from ...ops.tensor.neural.embedding import embedding
from ...ops.tensor.neural.softmax import class_loss, class_loss_gradient
from ...ops.tensor.views import detach
from ...ops.tensor.writes import full
from ...tensor.core import Tensor
from ...tensor.functions.arguments import require
from ._arguments import require_choice, widely
from .activations import log_sigmoid, log_softmax, sigmoid, softmax
from .norms import cosine_similarity, pairwise_distance

REDUCTIONS = "mean", "sum", "none"


def reduced(name: str, losses: Tensor, reduction: str, weights: Tensor | None = None) -> Tensor:
    """`weights` are those that the losses include, and that a mean is therefore divided by."""
    require_choice(name, "reduction", reduction, *REDUCTIONS)
    if reduction != "mean":
        return losses if reduction == "none" else losses.sum()
    if weights is None:
        return losses.mean()
    total = weights.sum()
    return losses.sum() / where(total == 0, 1, total)


def require_equal_shapes(name: str, input: Tensor, label: Tensor) -> None:
    require(input.shape == label.shape, name, "input and label must have one shape", input, label)


def _check_class_weights(name: str, input: Tensor, weight: Tensor | None, axis: int) -> None:
    require(-input.ndim <= axis < input.ndim, name, f"there is no axis {axis}", input)
    fits = weight is None or weight.shape == [input.shape[axis]]
    require(fits, name, "the weight must have a value for each class", input, weight)


def _loss_of_labels(
    name: str, input: Tensor, label: Tensor, weight: Tensor | None, reduction: str, **options: Any
) -> Tensor:
    if weight is None:
        return widely(class_loss, input, label, reduction=reduction, **options)
    _check_class_weights(name, input, weight, options["axis"])
    losses = widely(class_loss, input, label, reduction="none", **options)
    weights = embedding(weight.unsqueeze(1), label, blank=options["ignored"]).reshape(label.shape)
    return reduced(name, losses * weights, reduction, weights)


def cross_entropy(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    soft_label: bool = False,
    axis: int = -1,
    use_softmax: bool = True,
    label_smoothing: float = 0.0,
    name: str | None = None,
) -> Tensor:
    """`input` holds logits, or probabilities if not `use_softmax`. `label` holds classes, with
    `axis` left out or of size 1, or else, for `soft_label`, probabilities.

    A label equal to `ignore_index` adds nothing. As in Paddle, an unweighted mean leaves it out of
    the count only if `ignore_index` is not negative.
    """
    name = "cross_entropy"
    require_choice(name, "reduction", reduction, *REDUCTIONS)
    require(0 <= label_smoothing <= 1, name, "label_smoothing must be from 0 to 1", input)
    is_soft = soft_label or (
        label_smoothing and label._dtype.kind == "f" and label.shape == input.shape
    )
    if not is_soft and label._dtype.kind == "f":
        label = label.astype("int64")
    if is_soft or label_smoothing:
        _check_class_weights(name, input, weight, axis)
        targets = (
            detach(label).astype(input.dtype)
            if is_soft
            else _as_probabilities(input, label, ignore_index, axis)
        )
        require_equal_shapes(name, input, targets)
        counted = None if is_soft or ignore_index < 0 else targets.sum(axis)
        if label_smoothing:
            spread = 1 if is_soft else targets.sum(axis, keepdim=True)
            targets = targets * (1 - label_smoothing) + spread * (
                label_smoothing / input.shape[axis]
            )
        logs = log_softmax(input, axis) if use_softmax else _finite_log(input)
        losses = -where(logs == float("-inf"), where(targets == 0, 0, logs), targets * logs).sum(
            axis, keepdim=True
        )
        if weight is not None:
            along = weight.reshape([-1, *[1] * (input.ndim - 1 - axis % input.ndim)])
            counted = (targets * along).sum(axis, keepdim=True)
            losses = losses * counted
        return reduced(name, losses, reduction, counted)
    if reduction == "mean" and weight is None and ignore_index < 0:
        reduction = "mean of all"
    scores = input if use_softmax else _finite_log(input)
    options = {"axis": index(axis), "ignored": index(ignore_index), "logits": bool(use_softmax)}
    return _loss_of_labels(name, scores, label, weight, reduction, **options)


def _as_probabilities(input: Tensor, label: Tensor, ignored: int, axis: int) -> Tensor:
    """1 at each label's class. It is minus the gradient of picking them."""
    minus_one = full(-1, shape=(), dtype=input._dtype)
    return class_loss_gradient(
        minus_one,
        detach(input),
        label,
        axis=index(axis),
        ignored=index(ignored),
        logits=False,
        reduction="sum",
    )


def _finite_log(x: Tensor, floor: float = -1e20) -> Tensor:
    """The floor stands in for the logarithm of 0, and has no gradient."""
    is_zero = x == 0
    return where(is_zero, floor, maximum(log(where(is_zero, 1, x)), floor))


def softmax_with_cross_entropy(
    logits: Tensor,
    label: Tensor,
    soft_label: bool = False,
    ignore_index: int = -100,
    numeric_stable_mode: bool = True,
    return_softmax: bool = False,
    axis: int = -1,
) -> Any:
    """The older form of `cross_entropy`, which keeps `axis` and reduces nothing."""
    losses = cross_entropy(logits, label, None, ignore_index, "none", soft_label, axis)
    losses = losses if losses.ndim == logits.ndim else losses.unsqueeze(axis)
    return (losses, softmax(logits, axis)) if return_softmax else losses


def nll_loss(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    ignore_index: int = -100,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """`input` holds log-probabilities, with the classes along axis 1."""
    require_choice("nll_loss", "reduction", reduction, *REDUCTIONS)
    if label.ndim == input.ndim > 1:
        label = label.squeeze(1)
    weight = None if weight is None else detach(weight)
    return _loss_of_labels(
        "nll_loss",
        input,
        label,
        weight,
        reduction,
        axis=1,
        ignored=index(ignore_index),
        logits=False,
    )


def square_error_cost(input: Tensor, label: Tensor) -> Tensor:
    return square(input - label)


def mse_loss(
    input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None
) -> Tensor:
    return reduced("mse_loss", square(input - label), reduction)


def l1_loss(
    input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None
) -> Tensor:
    return reduced("l1_loss", abs(input - label), reduction)


def smooth_l1_loss(
    input: Tensor,
    label: Tensor,
    reduction: str = "mean",
    delta: float = 1.0,
    is_huber: bool = True,
    name: str | None = None,
) -> Tensor:
    """Half the squared error up to `delta`, then a line. Unless `is_huber`, over `delta`."""
    error = abs(input - label)
    losses = where(error <= delta, square(error) * 0.5, (error - 0.5 * delta) * delta)
    if not is_huber:
        losses = losses / delta if delta else error
    return reduced("smooth_l1_loss", losses, reduction)


def _steepest(x: Tensor) -> float:
    return 1e12 if x.element_size() > 2 else 1e4


def binary_cross_entropy(
    input: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """`input` holds probabilities. No logarithm counts for less than -100."""
    require_equal_shapes("binary_cross_entropy", input, label)
    fixed, label = detach(input), detach(label)
    is_extreme = fixed * (1 - fixed) < 1e-12  # where the slope is limited, but is not 0
    chance = where(is_extreme, fixed, input)
    losses = (label - 1) * _finite_log(1 - chance, -100) - label * _finite_log(chance, -100)
    losses = losses + where(is_extreme, input - fixed, 0) * ((fixed - label) * _steepest(input))
    return reduced("binary_cross_entropy", losses if weight is None else losses * weight, reduction)


def binary_cross_entropy_with_logits(
    logit: Tensor,
    label: Tensor,
    weight: Tensor | None = None,
    reduction: str = "mean",
    pos_weight: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    name = "binary_cross_entropy_with_logits"
    require_equal_shapes(name, logit, label)
    of_yes, label = log_sigmoid(logit), detach(label)
    losses = (1 - label) * logit - (
        of_yes if pos_weight is None else of_yes * ((pos_weight - 1) * label + 1)
    )
    return reduced(name, losses if weight is None else losses * weight, reduction)


def sigmoid_focal_loss(
    logit: Tensor,
    label: Tensor,
    normalizer: Tensor | None = None,
    alpha: float = 0.25,
    gamma: float = 2.0,
    reduction: str = "sum",
    name: str | None = None,
) -> Tensor:
    miss = label * sigmoid(-logit) + (1 - label) * sigmoid(logit)
    balance = alpha * label + (1 - alpha) * (1 - label)
    losses = binary_cross_entropy_with_logits(logit, label, balance * miss**gamma, "none")
    return reduced(
        "sigmoid_focal_loss", losses if normalizer is None else losses / normalizer, reduction
    )


def log_loss(
    input: Tensor, label: Tensor, epsilon: float = 1e-4, name: str | None = None
) -> Tensor:
    label = detach(label)
    return (label - 1) * log(1 - input + epsilon) - label * log(input + epsilon)


def kl_div(
    input: Tensor,
    label: Tensor,
    reduction: str = "mean",
    log_target: bool = False,
    name: str | None = None,
) -> Tensor:
    """`input` holds log-probabilities. The reduction "batchmean" divides the sum by the batch."""
    require_equal_shapes("kl_div", input, label)
    require_choice("kl_div", "reduction", reduction, *REDUCTIONS, "batchmean")
    label = detach(label)
    if log_target:
        losses = exp(label) * (label - input)
    else:
        is_absent = label <= 0
        losses = where(is_absent, 0, label * (log(where(is_absent, 1, label)) - input))
    if reduction == "batchmean":
        return losses.sum() / (input.shape[0] if input.ndim else 1)
    return reduced("kl_div", losses, reduction)


def margin_ranking_loss(
    input: Tensor,
    other: Tensor,
    label: Tensor,
    margin: float = 0.0,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    """`label` is 1 where `input` should be the larger, and -1 where `other` should."""
    gap = other - input
    return reduced("margin_ranking_loss", relu(gap * label + margin), reduction)


def soft_margin_loss(
    input: Tensor, label: Tensor, reduction: str = "mean", name: str | None = None
) -> Tensor:
    require_equal_shapes("soft_margin_loss", input, label)
    return reduced("soft_margin_loss", -log_sigmoid(input * label.astype(input.dtype)), reduction)


def hinge_embedding_loss(
    input: Tensor,
    label: Tensor,
    margin: float = 1.0,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    losses = where(label == 1, input, where(label == -1, relu(margin - input), 0))
    return reduced("hinge_embedding_loss", losses, reduction)


def cosine_embedding_loss(
    input1: Tensor,
    input2: Tensor,
    label: Tensor,
    margin: float = 0,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    cosine = cosine_similarity(input1, input2, -1)
    losses = where(label == 1, 1 - cosine, where(label == -1, relu(cosine - margin), 0))
    return reduced("cosine_embedding_loss", losses, reduction)


def triplet_margin_loss(
    input: Tensor,
    positive: Tensor,
    negative: Tensor,
    margin: float = 1.0,
    p: float = 2,
    epsilon: float = 1e-6,
    swap: bool = False,
    reduction: str = "mean",
    name: str | None = None,
) -> Tensor:
    near, far = (pairwise_distance(input, other, p, epsilon) for other in (positive, negative))
    if swap:
        far = minimum(far, pairwise_distance(positive, negative, p, epsilon))
    return reduced("triplet_margin_loss", relu(near - far + margin), reduction)
