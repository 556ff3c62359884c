"""Weight decay: what is added to a parameter's gradient before it is updated."""

from __future__ import annotations

from dataclasses import dataclass

from .tensor.core import Tensor

__all__ = ["L1Decay", "L2Decay"]
__dir__ = __all__.copy


@dataclass(frozen=True)
class WeightDecayRegularizer:
    coeff: float = 0.0

    @property
    def _coeff(self) -> float:
        return self.coeff


class L1Decay(WeightDecayRegularizer):
    def __call__(self, param: Tensor, grad: Tensor) -> Tensor:
        signs: Tensor = param.sign()
        return grad + signs * self.coeff


class L2Decay(WeightDecayRegularizer):
    def __call__(self, param: Tensor, grad: Tensor) -> Tensor:
        return grad + param * self.coeff
