"""Activation functions."""

from __future__ import annotations

import operator
from typing import Any

from ...ops.tensor import elementwise
from ...ops.tensor.elementwise import exp, expm1, log1p, where
from ...ops.tensor.neural import activations
from ...ops.tensor.neural.softmax import softmax as softmax_op
from ...ops.tensor.writes import assign
from ...tensor.core import Tensor
from ...tensor.functions.arguments import operand, require
from ._arguments import has_channels_last, into, per_channel, require_choice, widely

_HARDSIGMOID = 0.1666667, 0.5


def _overwritten(x: Tensor, result: Tensor) -> Tensor:
    assign(x, result)
    return x


def relu(x: Tensor, name: str | None = None) -> Tensor:
    return activations.relu(x)


def relu_(x: Tensor, name: str | None = None) -> Tensor:
    return _overwritten(x, relu(x))


def relu6(x: Tensor, name: str | None = None) -> Tensor:
    return activations.relu6(x)


def leaky_relu(x: Tensor, negative_slope: float = 0.01, name: str | None = None) -> Tensor:
    return where(x < 0, x * negative_slope, x)


def leaky_relu_(x: Tensor, negative_slope: float = 0.01, name: str | None = None) -> Tensor:
    return _overwritten(x, leaky_relu(x, negative_slope))


def prelu(x: Tensor, weight: Tensor, data_format: str = "NCHW", name: str | None = None) -> Tensor:
    """`weight` holds one slope, or one for each channel."""
    is_last = has_channels_last("prelu", data_format)
    if weight.ndim <= 1 and weight.size == 1:
        return where(x > 0, x, x * weight.reshape([]))
    fits = x.ndim > 1 and weight.shape == [x.shape[-1 if is_last else 1]]
    require(fits, "prelu", "the weight must hold one slope, or one for each channel", x, weight)
    return where(x > 0, x, x * per_channel(weight, x.ndim, is_last))


def thresholded_relu(
    x: Tensor, threshold: float = 1.0, value: float = 0.0, name: str | None = None
) -> Tensor:
    return where(x > threshold, x, operand(value))


def thresholded_relu_(
    x: Tensor, threshold: float = 1.0, value: float = 0.0, name: str | None = None
) -> Tensor:
    return _overwritten(x, thresholded_relu(x, threshold, value))


def _exponential_below_zero(x: Tensor, height: float, width: float = 1) -> Tensor:
    is_positive = x > 0  # positive values must not reach `expm1`, whose gradient would overflow
    negative = where(is_positive, 0, x)
    return where(is_positive, x, expm1(negative if width == 1 else negative / width) * height)


def elu(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    return _exponential_below_zero(x, alpha)


def elu_(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    return _overwritten(x, elu(x, alpha))


def celu(x: Tensor, alpha: float = 1.0, name: str | None = None) -> Tensor:
    if alpha == 0:
        raise ZeroDivisionError("celu: alpha cannot be 0")
    return _exponential_below_zero(x, alpha, alpha)


def selu(
    x: Tensor,
    scale: float = 1.0507009873554805,
    alpha: float = 1.6732632423543772,
    name: str | None = None,
) -> Tensor:
    return _exponential_below_zero(x, alpha) * scale


def gelu(x: Tensor, approximate: bool | str = False, name: str | None = None) -> Tensor:
    if isinstance(approximate, str):
        require_choice("gelu", "approximate", approximate, "none", "tanh")
        approximate = approximate == "tanh"
    return activations.gelu_tanh(x) if approximate else activations.gelu(x)


def sigmoid(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    return into(out, activations.sigmoid(x))


def silu(x: Tensor, inplace: bool = False, name: str | None = None) -> Tensor:
    return _overwritten(x, activations.silu(x.clone())) if inplace else activations.silu(x)


def swish(x: Tensor, name: str | None = None) -> Tensor:
    return activations.silu(x)


def tanh(x: Tensor, name: str | None = None, *, out: Tensor | None = None) -> Tensor:
    return into(out, elementwise.tanh(x))


def tanh_(x: Tensor, name: str | None = None) -> Tensor:
    return _overwritten(x, tanh(x))


def hardtanh(x: Tensor, min: float = -1.0, max: float = 1.0, name: str | None = None) -> Tensor:
    return where(x <= min, operand(min), where(x >= max, operand(max), x))


def hardtanh_(x: Tensor, min: float = -1.0, max: float = 1.0, name: str | None = None) -> Tensor:
    return _overwritten(x, hardtanh(x, min, max))


def hardsigmoid(
    x: Tensor, slope: float = 0.1666667, offset: float = 0.5, name: str | None = None
) -> Tensor:
    if (slope, offset) == _HARDSIGMOID:
        return activations.hardsigmoid(x)
    return hardtanh(x * slope + offset, 0.0, 1.0)


def hardswish(x: Tensor, name: str | None = None) -> Tensor:
    return activations.hardswish(x)


def hardshrink(x: Tensor, threshold: float = 0.5, name: str | None = None) -> Tensor:
    return where(abs(x) < threshold, 0, x)


def softshrink(x: Tensor, threshold: float = 0.5, name: str | None = None) -> Tensor:
    require(threshold >= 0, "softshrink", "the threshold cannot be negative", x)
    return where(abs(x) <= threshold, 0, where(x > 0, x - threshold, x + threshold))


def tanhshrink(x: Tensor, name: str | None = None) -> Tensor:
    return x - tanh(x)


def softsign(x: Tensor, name: str | None = None) -> Tensor:
    return x / (abs(x) + 1)


def log_sigmoid(x: Tensor, name: str | None = None) -> Tensor:
    is_negative = x < 0  # one test for both terms, so that the gradient is right at 0
    return where(is_negative, x, 0) - log1p(exp(where(is_negative, x, -x)))


logsigmoid = log_sigmoid


def softplus(x: Tensor, beta: float = 1, threshold: float = 20, name: str | None = None) -> Tensor:
    scaled = x * beta
    return where(scaled > threshold, x, log_sigmoid(-scaled) / -beta)


def mish(x: Tensor, name: str | None = None) -> Tensor:
    return x * tanh(softplus(x))


def glu(x: Tensor, axis: int = -1, name: str | None = None) -> Tensor:
    fits = -x.ndim <= axis < x.ndim and x.shape[axis] % 2 == 0
    require(fits, "glu", f"axis {axis} must exist and have an even length", x)
    value, gate = x.split(2, axis)
    return value * sigmoid(gate)


def swiglu(x: Tensor, y: Tensor | None = None, name: str | None = None) -> Tensor:
    """`silu(x) * y`. Without `y`, the two are the halves of the last axis."""
    x, y = x.split(2, -1) if y is None else (x, y)
    return silu(x) * y


def maxout(x: Tensor, groups: int, axis: int = 1, name: str | None = None) -> Tensor:
    """The first largest of each run of `groups` channels."""
    fits = x.ndim == 4 and axis in (1, 3, -1) and groups > 0 and x.shape[axis] % groups == 0
    require(fits, "maxout", f"axis {axis} must be that of channels, in runs of {groups}", x)
    axis %= 4
    runs = x.unflatten(axis, [x.shape[axis] // groups, groups])
    return runs.take_along_axis(runs.argmax(axis + 1, keepdim=True), axis + 1).squeeze(axis + 1)


def _softmax(x: Tensor, axis: int, dtype: Any, log: bool) -> Tensor:
    x, axis = x if dtype is None else x.astype(dtype), operator.index(axis)
    if x.ndim == 0:
        return widely(softmax_op, x.reshape([1]), axis=axis, log=log).reshape([])
    return widely(softmax_op, x, axis=axis, log=log)


def softmax(
    x: Tensor,
    axis: int = -1,
    dtype: Any = None,
    name: str | None = None,
    *,
    out: Tensor | None = None,
) -> Tensor:
    return into(out, _softmax(x, axis, dtype, log=False))


def softmax_(x: Tensor, axis: int = -1, dtype: Any = None, name: str | None = None) -> Tensor:
    """Given another dtype, it is a copy that changes."""
    x = x if dtype is None else x.astype(dtype)
    return _overwritten(x, softmax(x, axis))


def log_softmax(x: Tensor, axis: int = -1, dtype: Any = None, name: str | None = None) -> Tensor:
    return _softmax(x, axis, dtype, log=True)
