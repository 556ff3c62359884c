"""The first values of parameters. Calling an initialiser on a tensor fills it."""

from __future__ import annotations

import math
from dataclasses import dataclass
from typing import Any

import numpy as np

from ..tensor.core import Tensor
from ..tensor.functions.conversion import to_tensor
from ..tensor.functions.creation import full_like
from ..tensor.functions.sampling import randn, randn_like, uniform

__all__ = [
    "Assign",
    "Bilinear",
    "Constant",
    "Dirac",
    "Initializer",
    "KaimingNormal",
    "KaimingUniform",
    "Normal",
    "Orthogonal",
    "TruncatedNormal",
    "Uniform",
    "XavierNormal",
    "XavierUniform",
    "calculate_gain",
    "set_global_initializer",
]
__dir__ = __all__.copy

global_initializers: list[Any] = [None, None]  # of weights, and of biases


def set_global_initializer(weight_init: Any, bias_init: Any = None) -> None:
    """These outrank a layer's own choice, but not a `ParamAttr`."""
    global_initializers[:] = weight_init, bias_init


def calculate_gain(nonlinearity: str, param: float | None = None) -> float:
    if nonlinearity == "leaky_relu":
        return math.sqrt(2 / (1 + (0.01 if param is None else param) ** 2))
    if nonlinearity in ("linear", "sigmoid") or nonlinearity.startswith("conv"):
        return 1.0
    gains = {"tanh": 5 / 3, "relu": math.sqrt(2), "selu": 3 / 4}
    if nonlinearity not in gains:
        raise ValueError(f"there is no gain for the nonlinearity {nonlinearity!r}")
    return gains[nonlinearity]


def _fans(param: Tensor) -> tuple[int, int]:
    """A matrix is [in, out], and a filter [out, in, ...]."""
    shape = list(param.shape) or [1]
    if len(shape) <= 2:
        return shape[0], shape[-1]
    taps = math.prod(shape[2:])
    return shape[1] * taps, shape[0] * taps


def _even(param: Tensor, std: float) -> Tensor:
    return uniform(param.shape, param.dtype, -math.sqrt(3) * std, math.sqrt(3) * std)


class Initializer:
    def __call__(self, param: Tensor, block: None = None) -> None:
        self.forward(param, block)

    def forward(self, param: Tensor, block: None = None) -> None:
        param.set_value(self.values(param))

    def _compute_fans(self, var: Tensor) -> tuple[int, int]:
        return _fans(var)

    def values(self, param: Tensor) -> Tensor:
        raise NotImplementedError("an initialiser must define `values`, `forward` or `__call__`")


@dataclass
class Constant(Initializer):
    value: float = 0.0

    def values(self, param: Tensor) -> Tensor:
        return full_like(param, self.value)


@dataclass(eq=False)
class Assign(Initializer):
    value: Any
    name: str | None = None

    def values(self, param: Tensor) -> Tensor:
        return to_tensor(self.value, param.dtype).view_as(param)


@dataclass
class Uniform(Initializer):
    low: float = -1.0
    high: float = 1.0
    name: str | None = None

    def values(self, param: Tensor) -> Tensor:
        return uniform(param.shape, param.dtype, self.low, self.high)


@dataclass
class Normal(Initializer):
    mean: float = 0.0
    std: float = 1.0
    name: str | None = None

    def values(self, param: Tensor) -> Tensor:
        return randn_like(param) * self.std + self.mean


@dataclass
class TruncatedNormal(Initializer):
    """Normal, but between the values `a` and `b`."""

    mean: float = 0.0
    std: float = 1.0
    a: float = -2.0
    b: float = 2.0
    name: str | None = None

    def values(self, param: Tensor) -> Tensor:
        from statistics import NormalDist

        values = (randn_like(param) * self.std + self.mean).numpy()
        outside = (values < self.a) | (values > self.b)
        if outside.any():  # drawn again through the inverse distribution, which is slow but sure
            normal = NormalDist(self.mean, self.std)
            low, high = normal.cdf(self.a), normal.cdf(self.b)
            shares = uniform([outside.sum()], "float64", low, high).clip(1e-300, 1 - 1e-16)
            values[outside] = list(map(normal.inv_cdf, shares.tolist()))
        return to_tensor(values).clip(self.a, self.b)


@dataclass
class _Xavier(Initializer):
    fan_in: float | None = None
    fan_out: float | None = None
    gain: float = 1.0
    name: str | None = None

    def deviation(self, param: Tensor) -> float:
        fan_in, fan_out = _fans(param)
        return self.gain * math.sqrt(2 / ((self.fan_in or fan_in) + (self.fan_out or fan_out) or 1))


class XavierUniform(_Xavier):
    def values(self, param: Tensor) -> Tensor:
        return _even(param, self.deviation(param))


class XavierNormal(_Xavier):
    def values(self, param: Tensor) -> Tensor:
        return randn_like(param) * self.deviation(param)


@dataclass
class _Kaiming(Initializer):
    fan_in: float | None = None
    negative_slope: float = 0.0
    nonlinearity: str = "relu"
    mode: str = "fan_in"

    def deviation(self, param: Tensor) -> float:
        if self.mode not in ("fan_in", "fan_out"):
            raise ValueError(f"mode must be 'fan_in' or 'fan_out', not {self.mode!r}")
        fan = self.fan_in or _fans(param)[self.mode == "fan_out"]
        return calculate_gain(self.nonlinearity, self.negative_slope) / math.sqrt(fan or 1)


class KaimingUniform(_Kaiming):
    def values(self, param: Tensor) -> Tensor:
        return _even(param, self.deviation(param))


class KaimingNormal(_Kaiming):
    def values(self, param: Tensor) -> Tensor:
        return randn_like(param) * self.deviation(param)


@dataclass
class Orthogonal(Initializer):
    gain: float = 1.0
    name: str | None = None

    def values(self, param: Tensor) -> Tensor:
        rows, columns = param.flatten(1).shape
        q, r = np.linalg.qr(randn([max(rows, columns), min(rows, columns)], "float64").numpy())
        q *= np.sign(np.diag(r)) * self.gain
        return to_tensor(q if rows >= columns else q.T, param.dtype).view_as(param)


@dataclass
class Bilinear(Initializer):
    """Square filters with which a transposed convolution enlarges an image smoothly."""

    def values(self, param: Tensor) -> Tensor:
        if param.ndim != 4 or param.shape[2] != param.shape[3]:
            raise ValueError(
                f"Bilinear needs square 2-D filters, not the shape {list(param.shape)}"
            )
        factor = (param.shape[3] + 1) // 2
        centre = factor - (1 + factor % 2) / 2
        tent = 1 - abs(np.arange(param.shape[3]) - centre) / factor
        return to_tensor(np.outer(tent, tent), param.dtype).expand_as(param)


@dataclass
class Dirac(Initializer):
    """Filters with which a convolution passes on as many of its channels as it can."""

    groups: int = 1
    name: str | None = None

    def values(self, param: Tensor) -> Tensor:
        if not 3 <= param.ndim <= 5 or self.groups < 1 or param.shape[0] % self.groups:
            raise ValueError(
                f"Dirac needs filters in {self.groups} groups, not the shape {list(param.shape)}"
            )
        outputs, inputs, *sizes = param.shape
        filters = np.zeros(param.shape)
        identities = np.tile(np.eye(outputs // self.groups, inputs), (self.groups, 1))
        filters[(..., *(size // 2 for size in sizes))] = identities
        return to_tensor(filters, param.dtype)
