"""Functions that draw random numbers."""

from __future__ import annotations

from typing import Any

from ...ops.tensor.elementwise import where
from ...ops.tensor.neural.random import random_mask
from ...ops.tensor.writes import assign
from ...tensor.core import Tensor
from ...tensor.dtypes import finfo
from ...tensor.functions.arguments import operand, require
from ...tensor.functions.creation import zeros_like
from ...tensor.functions.joining import concat
from ...tensor.functions.sampling import rand_like, randperm
from ...tensor.random import draw
from ._arguments import Ints, has_channels_last, require_choice, require_rank
from .activations import softmax

_SELU_FLOOR = -1.0507009873554805 * 1.6732632423543772


def dropout(
    x: Tensor,
    p: float = 0.5,
    axis: Ints | None = None,
    training: bool = True,
    inplace: bool = False,
    mode: str = "upscale_in_train",
    name: str | None = None,
) -> Tensor:
    """Zero each value with probability `p`, or, given `axis`, each slice at an index of those axes.

    To keep the mean, "upscale_in_train" divides by 1 - p in training, and "downscale_in_infer"
    multiplies by it otherwise.
    """
    require_choice("dropout", "mode", mode, "upscale_in_train", "downscale_in_infer")
    if not 0 <= p <= 1:
        raise ValueError(f"dropout: p must be from 0 to 1, not {p}")
    upscales = mode == "upscale_in_train"
    if p == 0 or (upscales and not training):
        return x
    if training:
        keeps = draw(random_mask, operand(1 - p), shape=_mask_shape(x, axis))
        result = where(keeps, x * (1 / (1 - p)) if upscales and p < 1 else x, 0)
    else:
        result = x * (1 - p)
    if inplace:
        assign(x, result)
    return x if inplace else result


def _mask_shape(x: Tensor, axis: Ints | None) -> tuple[int, ...]:
    if axis is None:
        return tuple(x.shape)
    axes = axis if isinstance(axis, list | tuple) else [axis]
    require(all(each in range(x.ndim) for each in axes), "dropout", f"there is no axis {axis}", x)
    return tuple(size if each in axes else 1 for each, size in enumerate(x.shape))


def dropout2d(
    x: Tensor,
    p: float = 0.5,
    training: bool = True,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """Zero whole channels."""
    require_rank("dropout2d", 4, x)
    return dropout(x, p, [0, 3 if has_channels_last("dropout2d", data_format) else 1], training)


def dropout1d(
    input: Tensor, p: float = 0.5, training: bool = True, inplace: bool = False
) -> Tensor:
    """Zero whole channels of [N, C, L] or [C, L]."""
    require(input.ndim in (2, 3), "dropout1d", "the input must have 2 or 3 axes", input)
    return dropout(input, p, list(range(input.ndim - 1)), training, inplace)


def dropout3d(
    x: Tensor,
    p: float = 0.5,
    training: bool = True,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    require_rank("dropout3d", 5, x)
    return dropout(x, p, [0, 4 if has_channels_last("dropout3d", data_format) else 1], training)


def _alpha_dropout(x: Tensor, p: float, training: bool, axes: Ints | None) -> Tensor:
    if not 0 <= p <= 1:
        raise ValueError(f"p must be from 0 to 1, not {p}")
    if not training or p == 0:
        return x
    if p == 1:
        return x * 0
    keeps = draw(random_mask, operand(1 - p), shape=_mask_shape(x, axes))
    scale = ((1 - p) * (1 + p * _SELU_FLOOR**2)) ** -0.5
    return (where(keeps, x, _SELU_FLOOR) - _SELU_FLOOR * p) * scale


def alpha_dropout(
    x: Tensor, p: float = 0.5, training: bool = True, name: str | None = None
) -> Tensor:
    """Drops values to the floor of `selu`, and keeps a mean of 0 and a variance of 1."""
    return _alpha_dropout(x, p, training, None)


def feature_alpha_dropout(
    x: Tensor, p: float = 0.5, training: bool = True, name: str | None = None
) -> Tensor:
    """The same for whole channels."""
    require(x.ndim >= 2, "feature_alpha_dropout", "the input must have a batch and channels", x)
    return _alpha_dropout(x, p, training, [0, 1])


def rrelu(
    x: Tensor,
    lower: float = 1 / 8,
    upper: float = 1 / 3,
    training: bool = True,
    name: str | None = None,
) -> Tensor:
    """A leaky ReLU whose slopes are drawn from that range in training, and else are its middle."""
    require(0 <= lower <= upper <= 1, "rrelu", "it needs 0 <= lower <= upper <= 1", x)
    slopes = rand_like(x) * (upper - lower) + lower if training else (lower + upper) / 2
    return where(x < 0, x * slopes, x)


def class_center_sample(
    label: Tensor, num_classes: int, num_samples: int, group: Any = None
) -> tuple[Tensor, Tensor]:
    """Pick the labels' classes, and random others up to `num_samples`.

    It returns each label's position among those, and the classes. All of them must be in this
    process, so there is no `group`.
    """
    name = "class_center_sample"
    require(not group, name, "the classes cannot be shared among a group of processes", label)
    require(0 < num_samples <= num_classes, name, "num_samples must be 1 to num_classes", label)
    present, renumbered = label.unique(return_inverse=True)
    require(present[0] >= 0 and present[-1] < num_classes, name, "a label is no class", label)
    shuffled = randperm(num_classes, label.dtype)
    others = shuffled[~shuffled.isin(present)][: max(num_samples - present.size, 0)]
    return renumbered.astype(label.dtype), concat([present, others])


def gumbel_softmax(
    x: Tensor, temperature: float = 1.0, hard: bool = False, axis: int = -1, name: str | None = None
) -> Tensor:
    """A sample of the categories with these logits. A `hard` one has the soft one's gradient."""
    noise = -(-rand_like(x).clip(min=finfo(x.dtype).tiny).log()).log()
    soft = softmax((x + noise) / temperature, axis)
    if not hard:
        return soft
    chosen = zeros_like(soft).put_along_axis(soft.argmax(axis, keepdim=True), 1, axis)
    return chosen + (soft - soft.detach())
