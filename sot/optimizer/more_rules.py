"""The less used optimisers, written as those of `rules.py` are."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ..ops.tensor.elementwise import where
from ..ops.tensor.writes import overwrite
from ..tensor.core import Tensor
from .base import Optimizer, Settings, setting
from .rules import Results, WithMoments, average, checked


def _moments(settings: Settings, g: Tensor, first: Tensor, second: Tensor) -> Results:
    return average(first, g, settings["beta1"]), average(second, g * g, settings["beta2"])


class _Plain(WithMoments):
    def __init__(
        self,
        learning_rate: Any = 0.001,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-08,
        parameters: Any = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        settings = checked(beta1=beta1, beta2=beta2, epsilon=epsilon)
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, **settings)


class Adamax(_Plain):
    _powers = ("beta1",)

    def _first_states(self, settings: Settings) -> dict[str, float]:
        return {"moment": 0, "inf_norm": 0}

    def _numbers(self, settings: Settings, rate: float, step: int) -> tuple[float, ...]:
        return (rate / (1 - settings["beta1"] ** step),)

    @staticmethod
    def _rule(settings: Settings, p: Tensor, g: Tensor, *others: Any) -> Results:
        first, peak, size = others
        first = average(first, g, settings["beta1"])
        peak = abs(g).maximum(peak * settings["beta2"] + settings["epsilon"])
        return p - first / peak * size, first, peak


def _rho(beta2: float, step: int) -> float:
    return step * beta2**step / (1 - beta2**step) if step else 1.0


class RAdam(_Plain):
    """Plain momentum, until the second moment has averaged enough steps to be trusted."""

    def _counters(self, settings: Settings, steps: int) -> dict[str, float]:
        powers = {f"{name}_pow": settings[name] ** steps for name in self._powers}
        # Paddle goes on from `rho` with a `beta2` of float32, and would magnify any difference.
        return powers | {"rho": _rho(float(np.float32(settings["beta2"])), steps)}

    def _numbers(self, settings: Settings, rate: float, step: int) -> tuple[float, ...]:
        size, beta2 = rate / (1 - settings["beta1"] ** step), settings["beta2"]
        limit = 2 / (1 - beta2) - 1
        length = limit - 2 * _rho(beta2, step)
        if length <= 5:
            return size, 0.0, 1.0
        trust = (length - 4) * (length - 2) * limit / ((limit - 4) * (limit - 2) * length)
        return size * math.sqrt(trust * (1 - beta2**step)), 1.0, settings["epsilon"]

    @staticmethod
    def _rule(settings: Settings, p: Tensor, g: Tensor, *others: Any) -> Results:
        first, second = _moments(settings, g, *others[:2])
        size, adapts, floor = others[2:]
        return p - first / (second.sqrt() * adapts + floor) * size, first, second


def _mu(settings: Settings, step: int) -> float:
    return settings["beta1"] * (1 - 0.5 * 0.96 ** (step * settings["momentum_decay"]))


def _mu_product(settings: Settings, steps: int) -> float:
    product = 1.0
    for step in range(1, steps + 1):
        if (product := product * _mu(settings, step)) < 1e-18:
            return 0.0
    return product


class NAdam(WithMoments):
    """Adam with Nesterov's momentum, which grows towards `beta1`."""

    _momentum_decay = setting("momentum_decay")

    def __init__(
        self,
        learning_rate: Any = 0.002,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-08,
        momentum_decay: float = 0.004,
        parameters: Any = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        name: str | None = None,
    ) -> None:
        settings = checked(beta1=beta1, beta2=beta2, epsilon=epsilon, momentum_decay=momentum_decay)
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, **settings)

    def _counters(self, settings: Settings, steps: int) -> dict[str, float]:
        powers = {"momentum_decay_pow": 0.96**steps, "beta2_pow": settings["beta2"] ** steps}
        return powers | {"mu_product": _mu_product(settings, steps)}

    def _numbers(self, settings: Settings, rate: float, step: int) -> tuple[float, ...]:
        now, ahead, product = (
            _mu(settings, step),
            _mu(settings, step + 1),
            _mu_product(settings, step),
        )
        of_moment, of_gradient = ahead / (1 - product * ahead), (1 - now) / (1 - product)
        return rate * of_moment, rate * of_gradient, 1 - settings["beta2"] ** step

    @staticmethod
    def _rule(settings: Settings, p: Tensor, g: Tensor, *others: Any) -> Results:
        first, second = _moments(settings, g, *others[:2])
        of_moment, of_gradient, correction = others[2:]
        spread = (second / correction).sqrt() + settings["epsilon"]
        return p - (first * of_moment + g * of_gradient) / spread, first, second


class Lamb(WithMoments):
    """Scales each parameter's step to its norm, if it has a weight decay or `always_adapt`."""

    _lamb_weight_decay, always_adapt = setting("lamb_weight_decay"), setting("always_adapt")

    def __init__(
        self,
        learning_rate: Any = 0.001,
        lamb_weight_decay: float = 0.01,
        beta1: float = 0.9,
        beta2: float = 0.999,
        epsilon: float = 1e-06,
        parameters: Any = None,
        grad_clip: Any = None,
        exclude_from_weight_decay_fn: Callable[[Tensor], bool] | None = None,
        multi_precision: bool = False,
        always_adapt: bool = False,
        name: str | None = None,
    ) -> None:
        settings = checked(beta1=beta1, beta2=beta2, epsilon=epsilon)
        settings |= {"always_adapt": always_adapt, "multi_precision": multi_precision}
        settings["lamb_weight_decay"] = float(lamb_weight_decay)
        super().__init__(learning_rate, parameters, None, grad_clip, name, **settings)
        self._exclude_from_weight_decay_fn = exclude_from_weight_decay_fn

    def _settings_for(self, p: Any, group: Settings) -> tuple[Settings, Any, float]:
        if self._exclude_from_weight_decay_fn and self._exclude_from_weight_decay_fn(p):
            group = group | {"lamb_weight_decay": 0.0}
        return super()._settings_for(p, group)

    def _numbers(self, settings: Settings, rate: float, step: int) -> tuple[float, ...]:
        return rate, 1 - settings["beta1"] ** step, 1 - settings["beta2"] ** step

    @staticmethod
    def _rule(settings: Settings, p: Tensor, g: Tensor, *others: Any) -> Results:
        first, second = _moments(settings, g, *others[:2])
        (rate, seen1, seen2), decay = others[2:], settings["lamb_weight_decay"]
        move = first / seen1 / ((second / seen2).sqrt() + settings["epsilon"]) + p * decay
        if decay or settings["always_adapt"]:
            own, moved = (p * p).sum().sqrt(), (move * move).sum().sqrt()
            move = move * where((own > 0) & (moved > 0), own / moved, 1)
        return p - move * rate, first, second


class ASGD(Optimizer):
    """Steps along the mean of the last `batch_num` gradients, and so keeps that many of them."""

    def __init__(
        self,
        learning_rate: Any = 0.001,
        batch_num: int = 1,
        parameters: Any = None,
        weight_decay: Any = None,
        grad_clip: Any = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        if batch_num < 1:
            raise ValueError(f"batch_num must be at least 1, not {batch_num}")
        settings = {"batch_num": batch_num, "multi_precision": multi_precision}
        super().__init__(learning_rate, parameters, weight_decay, grad_clip, name, **settings)

    def _first_states(self, settings: Settings) -> dict[str, float]:
        return {"d": 0, "y": 0}

    def _state_shape(self, name: str, p: Tensor, group: Settings) -> list[int]:
        return {"y": [group["batch_num"], *p.shape], "m": [1]}.get(name, p.shape)

    def _counters(self, settings: Settings, steps: int) -> dict[str, float]:
        return {"m": steps}

    def _steps_from(self, settings: Settings, counters: dict[str, float]) -> int:
        return round(counters["m"])

    def _numbers(self, settings: Settings, rate: float, step: int) -> tuple[float, ...]:
        return rate / min(step, settings["batch_num"]), (step - 1) % settings["batch_num"]

    @staticmethod
    def _rule(settings: Settings, p: Tensor, g: Tensor, *others: Any) -> Results:
        total, kept, size, oldest = others
        total = total - kept[oldest] + g
        overwrite(kept[oldest], g)
        return p - total * size, total, None


class Rprop(Optimizer):
    """Each element has a step of its own, which grows while its gradient keeps its sign.

    `learning_rate` is only the first size of those steps.
    """

    def __init__(
        self,
        learning_rate: float = 0.001,
        learning_rate_range: tuple[float, float] = (1e-05, 50),
        parameters: Any = None,
        etas: tuple[float, float] = (0.5, 1.2),
        grad_clip: Any = None,
        multi_precision: bool = False,
        name: str | None = None,
    ) -> None:
        if not 0 < learning_rate_range[0] <= learning_rate <= learning_rate_range[1]:
            raise ValueError(f"learning_rate must be positive and within {learning_rate_range}")
        if not 0 < etas[0] < 1 < etas[1]:
            raise ValueError(f"etas must be one factor below 1 and one above it, not {etas}")
        settings = {"learning_rate_range": tuple(learning_rate_range), "etas": tuple(etas)}
        super().__init__(
            learning_rate,
            parameters,
            None,
            grad_clip,
            name,
            multi_precision=multi_precision,
            **settings,
        )

    def _first_states(self, settings: Settings) -> dict[str, float]:
        return {"prevs": 0, "learning_rates": self.get_lr()}

    @staticmethod
    def _rule(settings: Settings, p: Tensor, g: Tensor, *others: Any) -> Results:
        (previous, sizes, _), (shrink, grow) = others, settings["etas"]
        agreement = g * previous
        sizes = where(agreement > 0, sizes * grow, where(agreement < 0, sizes * shrink, sizes))
        sizes, g = sizes.clip(*settings["learning_rate_range"]), where(agreement < 0, 0, g)
        return p - g.sign() * sizes, g, sizes
