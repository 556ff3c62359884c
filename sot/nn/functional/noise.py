"""Functions that draw random numbers."""

from __future__ import annotations

from ...ops.tensor.elementwise import where
from ...ops.tensor.neural.random import random_mask
from ...ops.tensor.writes import assign
from ...tensor.core import Tensor
from ...tensor.dtypes import finfo
from ...tensor.functions.arguments import operand, require
from ...tensor.functions.creation import zeros_like
from ...tensor.functions.sampling import rand_like
from ...tensor.random import draw
from ._arguments import Ints, has_channels_last, require_choice, require_rank
from .activations import softmax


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
