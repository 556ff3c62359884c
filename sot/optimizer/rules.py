"""The optimisers. Each rule is tensor code, which `fused.py` compiles.

`lazy_mode`, `multi_precision` and `use_multi_tensor` are taken for Paddle's sake: gradients are
always dense, float16 is always updated in float32, and updates are always fused.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from ..tensor.core import Tensor
from .base import Optimizer, Settings

Results = tuple[Tensor, ...]


def _fractions(**named: float) -> dict[str, float]:
    for name, value in named.items():
        if not 0 <= value < 1:
            raise ValueError(f"{name} must be at least 0 and less than 1, not {value}")
    return {name: float(value) for name, value in named.items()}


def _average(old: Tensor, new: Tensor, keep: float) -> Tensor:
    return old * keep + new * (1 - keep)


class SGD(Optimizer):
    def __init__(
        self,
        learning_rate: Any = 0.001,
        parameters: Any = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__(learning_rate, parameters, weight_decay, grad_clip)

    @staticmethod
    def _rule(settings: Settings, p: Tensor, g: Tensor, rate: float) -> Results:
        return (p - g * rate,)


class Momentum(Optimizer):
    def __init__(
        self,
        learning_rate: Any = 0.001,
        momentum: float = 0.9,
        parameters: Any = None,
        use_nesterov: bool = False,
        weight_decay: Any = None,
        grad_clip: Any = None,
        multi_precision: bool = False,
        rescale_grad: float = 1.0,
        use_multi_tensor: bool = False,
        name: str | None = None,
    ) -> None:
        settings = {"use_nesterov": use_nesterov, "rescale_grad": rescale_grad}
        super().__init__(
            learning_rate,
            parameters,
            weight_decay,
            grad_clip,
            name,
            momentum=float(momentum),
            **settings,
        )

    def _first_states(self, settings: Settings) -> dict[str, float]:
        return {"velocity": 0}

    @staticmethod
    def _rule(settings: Settings, p: Tensor, g: Tensor, velocity: Tensor, rate: float) -> Results:
        velocity = velocity * settings["momentum"] + g
        direction = g + velocity * settings["momentum"] if settings["use_nesterov"] else velocity
        return p - direction * rate, velocity


class Adam(Optimizer):
    _powers = ("beta1", "beta2")

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-08,
        parameters: Any = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        use_multi_tensor: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        settings = _fractions(beta1=beta1, beta2=beta2, epsilon=epsilon) | {"amsgrad": amsgrad}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, **settings)

    def _first_states(self, settings: Settings) -> dict[str, float]:
        return dict.fromkeys(("moment1", "moment2", "moment2_max")[: 2 + settings["amsgrad"]], 0)

    def _numbers(self, settings: Settings, rate: float, step: int) -> tuple[float, ...]:
        correction = math.sqrt(1 - settings["beta2"] ** step)
        size = rate * correction / (1 - settings["beta1"] ** step)
        return size, settings["epsilon"] * correction, 1 - rate * settings.get("shrink", 0.0)

    @staticmethod
    def _rule(settings: Settings, p: Tensor, g: Tensor, *others: Any) -> Results:
        first, second, *peak, size, epsilon, kept = others
        first = _average(first, g, settings["beta1"])
        seconds = [_average(second, g * g, settings["beta2"])]
        seconds += [each.maximum(seconds[0]) for each in peak]
        p = p * kept if settings.get("shrink") else p
        return p - first / (seconds[-1].sqrt() + epsilon) * size, first, *seconds


class AdamW(Adam):
    """Its weight decay shrinks the parameters, and leaves the gradients alone."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-08,
        parameters: Any = None,
        weight_decay: float = 0.01,
        lr_ratio: Callable[[Tensor], float] | None = None,
        apply_decay_param_fun: Callable[[str], bool] | None = None,
        grad_clip: Any = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        settings = beta1, beta2, epsilon, parameters, float(weight_decay), grad_clip
        super().__init__(learning_rate, *settings, amsgrad=amsgrad)
        self._lr_ratio, self._apply_decay_param_fun = lr_ratio, apply_decay_param_fun

    def _settings_for(self, p: Any, group: Settings) -> tuple[Settings, Any, float]:
        settings, regularizer, factor = super()._settings_for(p, group | {"weight_decay": None})
        if self._apply_decay_param_fun is None or self._apply_decay_param_fun(p.name):
            settings["shrink"] = float(group["weight_decay"])
        return settings, regularizer, factor * (self._lr_ratio(p) if self._lr_ratio else 1)


class Adagrad(Optimizer):
    def __init__(
        self,
        learning_rate: Any,
        epsilon: float = 1e-06,
        parameters: Any = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
        initial_accumulator_value: float = 0.0,
    ) -> None:
        settings = {"epsilon": epsilon, "initial_accumulator_value": initial_accumulator_value}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, **settings)

    def _first_states(self, settings: Settings) -> dict[str, float]:
        return {"moment": settings["initial_accumulator_value"]}

    @staticmethod
    def _rule(settings: Settings, p: Tensor, g: Tensor, total: Tensor, rate: float) -> Results:
        total = total + g * g
        return p - g * rate / (total.sqrt() + settings["epsilon"]), total


class RMSProp(Optimizer):
    def __init__(
        self,
        learning_rate: Any,
        rho: float = 0.95,
        epsilon: float = 1e-06,
        momentum: float = 0.0,
        centered: bool = False,
        parameters: Any = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        settings = _fractions(rho=rho, epsilon=epsilon, momentum=momentum) | {"centered": centered}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, **settings)

    def _first_states(self, settings: Settings) -> dict[str, float]:
        return {"momentum": 0, "mean_square": 0, "mean_grad": 0}

    @staticmethod
    def _rule(settings: Settings, p: Tensor, g: Tensor, *others: Any) -> Results:
        velocity, square, mean, rate = others
        spread = square = _average(square, g * g, settings["rho"])
        if settings["centered"]:
            mean = _average(mean, g, settings["rho"])
            spread = square - mean * mean
        velocity = (
            velocity * settings["momentum"] + g * rate / (spread + settings["epsilon"]).sqrt()
        )
        return p - velocity, velocity, square, mean


class Adadelta(Optimizer):
    def __init__(
        self,
        learning_rate: Any = 0.001,
        epsilon: float = 1e-06,
        rho: float = 0.95,
        parameters: Any = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        settings = _fractions(rho=rho, epsilon=epsilon)
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, **settings)

    def _first_states(self, settings: Settings) -> dict[str, float]:
        return {"_avg_squared_grad": 0, "_avg_squared_update": 0}

    @staticmethod
    def _rule(settings: Settings, p: Tensor, g: Tensor, *others: Any) -> Results:
        (square, moved, rate), epsilon = others, settings["epsilon"]
        square = _average(square, g * g, settings["rho"])
        move = ((moved + epsilon) / (square + epsilon)).sqrt() * g
        return p - move * rate, square, _average(moved, move * move, settings["rho"])
