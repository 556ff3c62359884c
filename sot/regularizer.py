"""Weight decay: what is added to a parameter's gradient before it is updated."""

from __future__ import annotations

from dataclasses import dataclass

from .tensor.core import Tensor

__all__ = ["L1Decay", "L2Decay"]
__dir__ = __all__.copy


@dataclass(frozen=True)
class L1Decay:
    coeff: float = 0.0

    def __call__(self, param: Tensor, grad: Tensor) -> Tensor:
        signs: Tensor = param.sign()
        return grad + signs * self.coeff


@dataclass(frozen=True)
class L2Decay:
    coeff: float = 0.0

    def __call__(self, param: Tensor, grad: Tensor) -> Tensor:
        return grad + param * self.coeff
