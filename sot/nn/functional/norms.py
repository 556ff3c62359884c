"""Normalisation."""

from __future__ import annotations

import math
from typing import Any

from ...ops.tensor import elementwise
from ...ops.tensor.elementwise import maximum
from ...ops.tensor.neural import norms
from ...ops.tensor.writes import overwrite
from ...tensor.core import Tensor
from ...tensor.functions.arguments import operand, require, shape_of
from ...tensor.functions.norms import vector_norm
from ._arguments import (
    Ints,
    channels_back,
    channels_first,
    has_channels_last,
    into,
    per_channel,
    widely,
)
from .pooling import avg_pool2d


def _affine(weight: Tensor | None, bias: Tensor | None) -> tuple[Any, Any]:
    return 1 if weight is None else weight, 0 if bias is None else bias


def batch_norm(
    x: Tensor,
    running_mean: Tensor,
    running_var: Tensor,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    training: bool = False,
    momentum: float = 0.9,
    epsilon: float = 1e-5,
    data_format: str = "NCHW",
    use_global_stats: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """In training it uses the batch's mean and biased variance, and moves the running ones:
    `running = momentum * running + (1 - momentum) * batch`.

    If given, `use_global_stats` decides instead of `training`.
    """
    require(x.ndim >= 2, "batch_norm", "the input must have a batch and channels", x)
    axis = -1 if has_channels_last("batch_norm", data_format) else 1
    inputs = x, *_affine(weight, bias), operand(epsilon)
    if not training if use_global_stats is None else use_global_stats:
        return widely(norms.batch_norm, *inputs, running_mean, running_var, axis=axis)
    result, mean, variance = widely(norms.batch_norm_training, *inputs, axis=axis)
    momentum = operand(momentum)
    new_mean = widely(norms.moving_average, running_mean, mean, momentum)
    overwrite(running_var, widely(norms.moving_average, running_var, variance, momentum))
    overwrite(running_mean, new_mean)
    return result


def _over_last_axes(
    x: Tensor,
    sizes: Ints,
    weight: Tensor | None,
    bias: Tensor | None,
    epsilon: float,
    centred: bool,
) -> Tensor:
    shape = shape_of(sizes)
    require(shape, "layer_norm", "normalized_shape is empty", x)
    if len(shape) > 1:
        flat = (math.prod(shape),)
        weight, bias = (
            each.reshape(shape) if each is not None and each._dims == flat else each
            for each in (weight, bias)
        )
    return widely(
        norms.layer_norm, x, *_affine(weight, bias), operand(epsilon), shape=shape, centred=centred
    )


def layer_norm(
    x: Tensor,
    normalized_shape: Ints,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    epsilon: float = 1e-5,
    name: str | None = None,
) -> Tensor:
    """Over the last axes, which have that shape. `weight` and `bias` have it too, or are flat."""
    return _over_last_axes(x, normalized_shape, weight, bias, epsilon, centred=True)


def rms_norm(
    input: Tensor,
    normalized_shape: Ints,
    weight: Tensor | None = None,
    eps: float = 1e-5,
    name: str | None = None,
) -> Tensor:
    return _over_last_axes(input, normalized_shape, weight, None, eps, centred=False)


def group_norm(
    x: Tensor,
    num_groups: int,
    epsilon: float = 1e-5,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    return _norm_in_groups("group_norm", x, num_groups, epsilon, weight, bias, data_format)


def instance_norm(
    x: Tensor,
    running_mean: Tensor | None = None,
    running_var: Tensor | None = None,
    weight: Tensor | None = None,
    bias: Tensor | None = None,
    use_input_stats: bool = True,
    momentum: float = 0.9,
    eps: float = 1e-5,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """As in Paddle, it always uses the input's statistics, and keeps no running ones."""
    return _norm_in_groups("instance_norm", x, None, eps, weight, bias, data_format)


def _norm_in_groups(
    name: str,
    x: Tensor,
    groups: int | None,
    epsilon: float,
    weight: Tensor | None,
    bias: Tensor | None,
    data_format: str,
) -> Tensor:
    require(x.ndim >= 2, name, "the input must have a batch and channels", x)
    is_last = has_channels_last(name, data_format)
    first = channels_first(x, is_last)
    batch, channels, *space = first.shape
    groups = channels if groups is None else groups
    require(
        groups > 0 and channels % groups == 0, name, f"the channels do not form {groups} groups", x
    )
    given = [each for each in (weight, bias) if each is not None]
    fits = all(each.shape == [channels] for each in given)
    require(fits, name, "the weight and the bias must have a value for each channel", x, *given)
    group = (channels // groups, *space)
    result = layer_norm(first.reshape([batch, groups, *group]), group, epsilon=epsilon).reshape(
        first.shape
    )
    if weight is not None:
        result = result * per_channel(weight, x.ndim, False)
    if bias is not None:
        result = result + per_channel(bias, x.ndim, False)
    return channels_back(result, is_last)


def local_response_norm(
    x: Tensor,
    size: int,
    alpha: float = 1e-4,
    beta: float = 0.75,
    k: float = 1.0,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """`x / (k + alpha * mean) ** beta`, for the mean square of `size` nearby channels."""
    require(x.ndim >= 3, "local_response_norm", "the input needs 3 axes or more", x)
    is_last = has_channels_last("local_response_norm", data_format)
    first = channels_first(x, is_last)
    squares = (first * first).flatten(2).unsqueeze(1)
    means = avg_pool2d(squares, (size, 1), 1, (size // 2, (size - 1) // 2, 0, 0), exclusive=False)
    return channels_back(first / (means.view_as(first) * alpha + k) ** beta, is_last)


def normalize(
    x: Tensor,
    p: float = 2,
    axis: int = 1,
    epsilon: float = 1e-12,
    out: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Divide by the p-norm along an axis, or by `epsilon` if that is larger."""
    require(-x.ndim <= axis < x.ndim, "normalize", f"there is no axis {axis}", x)
    return into(out, x / maximum(vector_norm(x, p, axis, True), operand(epsilon)))


def cosine_similarity(x1: Tensor, x2: Tensor, axis: int = 1, eps: float = 1e-8) -> Tensor:
    product = x1 * x2
    stretched = (elementwise.expand(x, shape=product._dims) for x in (x1, x2))
    first, second = (vector_norm(x, 2, axis, False) for x in stretched)
    return product.sum(axis) / maximum(first * second, operand(eps))


def pairwise_distance(
    x: Tensor,
    y: Tensor,
    p: float = 2.0,
    epsilon: float = 1e-6,
    keepdim: bool = False,
    name: str | None = None,
) -> Tensor:
    return vector_norm(x - y + epsilon, p, -1, keepdim)
