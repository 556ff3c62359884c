"""The optimisers. Each rule is tensor code, which `fused.py` compiles.

`use_multi_tensor` has no effect, since updates are always fused. float16 is always updated in
float32, and `multi_precision` keeps that copy between steps.
"""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any, ClassVar

from ..tensor.core import Tensor
from .base import Optimizer, Settings, setting

Results = tuple[Any, ...]


def checked(**named: float) -> dict[str, float]:
    for name, value in named.items():
        if name in ("epsilon", "momentum", "momentum_decay"):
            if not value >= 0:
                raise ValueError(f"{name} must be at least 0, not {value}")
        elif not 0 <= value < 1:
            raise ValueError(f"{name} must be at least 0 and less than 1, not {value}")
    return {name: float(value) for name, value in named.items()}


def average(old: Tensor, new: Tensor, keep: float) -> Tensor:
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
        settings = {"multi_precision": multi_precision}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, **settings)

    @staticmethod
    def _rule(settings: Settings, p: Tensor, g: Tensor, rate: float) -> Results:
        return (p - g * rate,)


class Momentum(Optimizer):
    _varying = ("momentum",)  # some models warm it up
    _momentum, _use_nesterov = setting("momentum"), setting("use_nesterov")
    _rescale_grad = setting("rescale_grad")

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
            multi_precision=multi_precision,
            **settings,
        )

    def _first_states(self, settings: Settings) -> dict[str, float]:
        return {"velocity": 0}

    def _numbers(self, settings: Settings, rate: float, step: int) -> tuple[float, ...]:
        return rate, float(settings["momentum"])

    @staticmethod
    def _rule(settings: Settings, p: Tensor, g: Tensor, *others: Any) -> Results:
        velocity, rate, momentum = others
        velocity = velocity * momentum + g
        direction = g + velocity * momentum if settings["use_nesterov"] else velocity
        return p - direction * rate, velocity


class WithMoments(Optimizer):
    """Keeps running averages of the gradient and of its square."""

    _powers: ClassVar[tuple[str, ...]] = ("beta1", "beta2")
    _beta1, _beta2, _epsilon = setting("beta1"), setting("beta2"), setting("epsilon")
    _moment1_acc_str, _moment2_acc_str = "moment1", "moment2"
    _beta1_pow_acc_str, _beta2_pow_acc_str = "beta1_pow_acc", "beta2_pow_acc"

    def _first_states(self, settings: Settings) -> dict[str, float]:
        return {"moment1": 0, "moment2": 0}


class Adam(WithMoments):
    """With `lazy_mode`, a row of a sparse embedding stays as it is while its gradient is all 0."""

    _lazy_mode, _amsgrad = setting("lazy_mode"), setting("amsgrad")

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
        settings = checked(beta1=beta1, beta2=beta2, epsilon=epsilon)
        settings |= {"amsgrad": amsgrad, "lazy_mode": lazy_mode, "multi_precision": multi_precision}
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
        first = average(first, g, settings["beta1"])
        seconds = [average(second, g * g, settings["beta2"])]
        seconds += [each.maximum(seconds[0]) for each in peak]
        p = p * kept if settings.get("shrink") else p
        return p - first / (seconds[-1].sqrt() + epsilon) * size, first, *seconds


class AdamW(Adam):
    """Its weight decay shrinks the parameters, and leaves the gradients alone."""

    _varying, _decays_gradients = ("shrink",), False
    _weight_decay = setting("weight_decay")
    regularization = None

    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-08,
        parameters: Any = None,
        weight_decay: float = 0.01,
        use_lowprecision_moment: bool = False,
        lr_ratio: Callable[[Tensor], float] | None = None,
        apply_decay_param_fun: Callable[[str], bool] | None = None,
        grad_clip: Any = None,
        lazy_mode: bool = False,
        multi_precision: bool = False,
        amsgrad: bool = False,
        name: str | None = None,
    ) -> None:
        settings = beta1, beta2, epsilon, parameters, float(weight_decay), grad_clip
        if not isinstance(use_lowprecision_moment, bool):
            raise TypeError(
                "use_lowprecision_moment is a bool: pass lr_ratio and the rest by keyword"
            )
        super().__init__(learning_rate, *settings, lazy_mode, multi_precision, False, amsgrad, name)
        self._lr_ratio, self._apply_decay_param_fun = lr_ratio, apply_decay_param_fun

    def _settings_for(self, p: Any, group: Settings) -> tuple[Settings, Any, float]:
        settings, regularizer, factor = super()._settings_for(p, group)
        if self._apply_decay_param_fun is None or self._apply_decay_param_fun(p.name):
            settings["shrink"] = float(group["weight_decay"] or 0)
        return settings, regularizer, factor * (self._lr_ratio(p) if self._lr_ratio else 1)


class Adagrad(Optimizer):
    _epsilon = setting("epsilon")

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
    _rho, _epsilon = setting("rho"), setting("epsilon")
    _momentum, _centered = setting("momentum"), setting("centered")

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
        settings = checked(rho=rho, epsilon=epsilon, momentum=momentum) | {"centered": centered}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, **settings)

    def _first_states(self, settings: Settings) -> dict[str, float]:
        return {"momentum": 0, "mean_square": 0, "mean_grad": 0}

    @staticmethod
    def _rule(settings: Settings, p: Tensor, g: Tensor, *others: Any) -> Results:
        velocity, square, mean, rate = others
        spread = square = average(square, g * g, settings["rho"])
        if settings["centered"]:
            mean = average(mean, g, settings["rho"])
            spread = square - mean * mean
        velocity = (
            velocity * settings["momentum"] + g * rate / (spread + settings["epsilon"]).sqrt()
        )
        return p - velocity, velocity, square, mean


class Adadelta(Optimizer):
    _rho, _epsilon = setting("rho"), setting("epsilon")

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
        settings = checked(rho=rho, epsilon=epsilon)
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, **settings)

    def _first_states(self, settings: Settings) -> dict[str, float]:
        return {"_avg_squared_grad": 0, "_avg_squared_update": 0}

    @staticmethod
    def _rule(settings: Settings, p: Tensor, g: Tensor, *others: Any) -> Results:
        (square, moved, rate), epsilon = others, settings["epsilon"]
        square = average(square, g * g, settings["rho"])
        move = ((moved + epsilon) / (square + epsilon)).sqrt() * g
        return p - move * rate, square, average(moved, move * move, settings["rho"])
