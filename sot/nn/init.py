"""The initialisers as functions that fill a tensor, under PyTorch's names."""

from __future__ import annotations

from ..tensor.core import Tensor
from ..tensor.functions.creation import eye
from . import initializer
from .initializer import Initializer, calculate_gain

__all__ = [
    "calculate_gain",
    "constant_",
    "dirac_",
    "eye_",
    "kaiming_normal_",
    "kaiming_uniform_",
    "normal_",
    "ones_",
    "orthogonal_",
    "trunc_normal_",
    "uniform_",
    "xavier_normal_",
    "xavier_uniform_",
    "zeros_",
]
__dir__ = __all__.copy


def _filled(tensor: Tensor, fill: Initializer) -> Tensor:
    fill(tensor)
    return tensor


def constant_(tensor: Tensor, val: float) -> Tensor:
    return _filled(tensor, initializer.Constant(val))


def zeros_(tensor: Tensor) -> Tensor:
    return constant_(tensor, 0.0)


def ones_(tensor: Tensor) -> Tensor:
    return constant_(tensor, 1.0)


def eye_(tensor: Tensor) -> Tensor:
    if tensor.ndim != 2:
        raise ValueError(f"eye_ needs a matrix, not the shape {list(tensor.shape)}")
    return _filled(tensor, initializer.Assign(eye(*tensor.shape)))


def dirac_(tensor: Tensor, groups: int = 1) -> Tensor:
    return _filled(tensor, initializer.Dirac(groups))


def uniform_(tensor: Tensor, a: float = 0.0, b: float = 1.0) -> Tensor:
    return _filled(tensor, initializer.Uniform(a, b))


def normal_(tensor: Tensor, mean: float = 0.0, std: float = 1.0) -> Tensor:
    return _filled(tensor, initializer.Normal(mean, std))


def trunc_normal_(
    tensor: Tensor, mean: float = 0.0, std: float = 1.0, a: float = -2.0, b: float = 2.0
) -> Tensor:
    return _filled(tensor, initializer.TruncatedNormal(mean, std, a, b))


def orthogonal_(tensor: Tensor, gain: float = 1.0) -> Tensor:
    return _filled(tensor, initializer.Orthogonal(gain))


def xavier_uniform_(
    tensor: Tensor, gain: float = 1.0, fan_in: float | None = None, fan_out: float | None = None
) -> Tensor:
    return _filled(tensor, initializer.XavierUniform(fan_in, fan_out, gain))


def xavier_normal_(
    tensor: Tensor, gain: float = 1.0, fan_in: float | None = None, fan_out: float | None = None
) -> Tensor:
    return _filled(tensor, initializer.XavierNormal(fan_in, fan_out, gain))


def kaiming_uniform_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Tensor:
    return _filled(tensor, initializer.KaimingUniform(None, a, nonlinearity, mode))


def kaiming_normal_(
    tensor: Tensor, a: float = 0, mode: str = "fan_in", nonlinearity: str = "leaky_relu"
) -> Tensor:
    return _filled(tensor, initializer.KaimingNormal(None, a, nonlinearity, mode))
