"""Schedules for the learning rate. Call `step()` after each epoch, or after each batch."""

from __future__ import annotations

import bisect
import itertools
import math
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from typing import Any

__all__ = [
    "CosineAnnealingDecay",
    "CosineAnnealingWarmRestarts",
    "CyclicLR",
    "ExponentialDecay",
    "InverseTimeDecay",
    "LRScheduler",
    "LambdaDecay",
    "LinearLR",
    "LinearWarmup",
    "MultiStepDecay",
    "MultiplicativeDecay",
    "NaturalExpDecay",
    "NoamDecay",
    "OneCycleLR",
    "PiecewiseDecay",
    "PolynomialDecay",
    "ReduceOnPlateau",
    "StepDecay",
]
__dir__ = __all__.copy


class LRScheduler:
    """Subclasses define `get_lr`, from `base_lr` and `last_epoch`."""

    def __init__(
        self, learning_rate: float = 0.1, last_epoch: int = -1, verbose: bool = False
    ) -> None:
        if not learning_rate >= 0:
            raise ValueError(f"the learning rate must not be negative, and is {learning_rate}")
        self.base_lr = self.last_lr = float(learning_rate)
        self.last_epoch, self.verbose = last_epoch, verbose
        self.step()

    def __call__(self) -> float:
        return self.last_lr

    def get_lr(self) -> float:
        raise NotImplementedError(f"{type(self).__name__} must define `get_lr`")

    def step(self, epoch: int | None = None) -> None:
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        # A subclass whose `get_lr` builds on the last rate may have another way to jump.
        jump = None if epoch is None else getattr(self, "_get_closed_form_lr", None)
        self._set((jump or self.get_lr)())

    def _set(self, rate: float) -> None:
        self.last_lr = rate
        if self.verbose:
            print(f"Epoch {self.last_epoch}: {type(self).__name__} set learning rate to {rate}.")

    def state_keys(self) -> None:
        self.keys = ["last_epoch", "last_lr"]

    def state_dict(self) -> dict[str, Any]:
        self.state_keys()
        return {key: getattr(self, key) for key in self.keys}

    def set_state_dict(self, state_dict: dict[str, Any]) -> None:
        self.state_keys()
        vars(self).update({key: state_dict[key] for key in self.keys})

    set_dict = set_state_dict


def _require_positive(**named: float) -> None:
    for name, value in named.items():
        if not value > 0:
            raise ValueError(f"{name} must be more than 0, not {value}")


def _cosine(start: float, end: float, share: float) -> float:
    return end + (start - end) * (1 + math.cos(math.pi * share)) / 2


def _linear(start: float, end: float, share: float) -> float:
    return start + (end - start) * share


class _Formula(LRScheduler):
    """A dataclass, whose fields are its arguments."""

    def __post_init__(self) -> None:
        counts = {
            k: x for k, x in vars(self).items() if k.endswith(("_steps", "_size", "T_max", "T_0"))
        }
        _require_positive(**counts)
        super().__init__(self._base(), self.last_epoch, self.verbose)

    def _base(self) -> float:
        return vars(self)["learning_rate"]


@dataclass(eq=False)
class _Decay(_Formula):
    learning_rate: float
    gamma: float
    last_epoch: int = -1
    verbose: bool = False


class ExponentialDecay(_Decay):
    def get_lr(self) -> float:
        return self.base_lr * self.gamma**self.last_epoch


class NaturalExpDecay(_Decay):
    def get_lr(self) -> float:
        return self.base_lr * math.exp(-self.gamma * self.last_epoch)


class InverseTimeDecay(_Decay):
    def get_lr(self) -> float:
        return self.base_lr / (1 + self.gamma * self.last_epoch)


@dataclass(eq=False)
class StepDecay(_Formula):
    learning_rate: float
    step_size: int
    gamma: float = 0.1
    last_epoch: int = -1
    verbose: bool = False

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** (self.last_epoch // self.step_size)


@dataclass(eq=False)
class MultiStepDecay(_Formula):
    learning_rate: float
    milestones: Sequence[int]
    gamma: float = 0.1
    last_epoch: int = -1
    verbose: bool = False

    def get_lr(self) -> float:
        return self.base_lr * self.gamma ** sum(self.last_epoch >= x for x in self.milestones)


class PiecewiseDecay(LRScheduler):
    def __init__(
        self,
        boundaries: Sequence[int],
        values: Sequence[float],
        last_epoch: int = -1,
        verbose: bool = False,
    ) -> None:
        if len(values) <= len(boundaries):
            raise ValueError(f"{len(boundaries)} boundaries need {len(boundaries) + 1} values")
        self.boundaries, self.values = boundaries, values
        super().__init__(last_epoch=last_epoch, verbose=verbose)

    def get_lr(self) -> float:
        passed = bisect.bisect_right(self.boundaries, self.last_epoch)
        return self.values[passed if passed < len(self.boundaries) else -1]


@dataclass(eq=False)
class NoamDecay(_Formula):
    d_model: int
    warmup_steps: int
    learning_rate: float = 1.0
    last_epoch: int = -1
    verbose: bool = False

    def get_lr(self) -> float:
        rising = self.last_epoch * self.warmup_steps**-1.5
        return self.base_lr * self.d_model**-0.5 * min(max(self.last_epoch, 1) ** -0.5, rising)


@dataclass(eq=False)
class PolynomialDecay(_Formula):
    learning_rate: float
    decay_steps: int
    end_lr: float = 0.0001
    power: float = 1.0
    cycle: bool = False
    last_epoch: int = -1
    verbose: bool = False

    def get_lr(self) -> float:
        rounds = max(math.ceil(self.last_epoch / self.decay_steps), 1) if self.cycle else 1
        left = max(1 - self.last_epoch / (self.decay_steps * rounds), 0)
        return _linear(self.end_lr, self.base_lr, left**self.power)


@dataclass(eq=False)
class LinearLR(_Formula):
    learning_rate: float
    total_steps: int
    start_factor: float = 1 / 3
    end_factor: float = 1.0
    last_epoch: int = -1
    verbose: bool = False

    def get_lr(self) -> float:
        share = min(self.last_epoch / self.total_steps, 1)
        return self.base_lr * _linear(self.start_factor, self.end_factor, share)


@dataclass(eq=False)
class LinearWarmup(_Formula):
    """Afterwards it follows `learning_rate`, which is a number or another schedule."""

    learning_rate: Any
    warmup_steps: int
    start_lr: float
    end_lr: float
    last_epoch: int = -1
    verbose: bool = False

    def _base(self) -> float:
        return self.start_lr

    def get_lr(self) -> float:
        if self.last_epoch < self.warmup_steps:
            return _linear(self.start_lr, self.end_lr, self.last_epoch / self.warmup_steps)
        if not isinstance(self.learning_rate, LRScheduler):
            return self.learning_rate
        self.learning_rate.step(self.last_epoch - self.warmup_steps)
        return self.learning_rate()

    def state_dict(self) -> dict[str, Any]:
        if not isinstance(self.learning_rate, LRScheduler):
            return super().state_dict()
        return super().state_dict() | {"LinearWarmup_LR": self.learning_rate.state_dict()}

    def set_state_dict(self, state_dict: dict[str, Any]) -> None:
        super().set_state_dict(state_dict)
        if isinstance(self.learning_rate, LRScheduler) and "LinearWarmup_LR" in state_dict:
            self.learning_rate.set_state_dict(state_dict["LinearWarmup_LR"])

    set_dict = set_state_dict


@dataclass(eq=False)
class LambdaDecay(_Formula):
    learning_rate: float
    lr_lambda: Callable[[int], float]
    last_epoch: int = -1
    verbose: bool = False

    def get_lr(self) -> float:
        return self.base_lr * self.lr_lambda(self.last_epoch)


class MultiplicativeDecay(LambdaDecay):
    def get_lr(self) -> float:
        return self.base_lr * math.prod(map(self.lr_lambda, range(1, self.last_epoch + 1)))


@dataclass(eq=False)
class CosineAnnealingDecay(_Formula):
    learning_rate: float
    T_max: int
    eta_min: float = 0
    last_epoch: int = -1
    verbose: bool = False

    def get_lr(self) -> float:
        return _cosine(self.base_lr, self.eta_min, self.last_epoch / self.T_max)


@dataclass(eq=False)
class CosineAnnealingWarmRestarts(_Formula):
    learning_rate: float
    T_0: int
    T_mult: int = 1
    eta_min: float = 0
    last_epoch: int = -1
    verbose: bool = False

    def get_lr(self) -> float:
        epoch, period = self.last_epoch, self.T_0
        while self.T_mult > 1 and epoch >= period:
            epoch, period = epoch - period, period * self.T_mult
        return _cosine(self.base_lr, self.eta_min, epoch % period / period)


@dataclass(eq=False)
class OneCycleLR(_Formula):
    max_learning_rate: float
    total_steps: int
    divide_factor: float = 25.0
    end_learning_rate: float = 0.0001
    phase_pct: float = 0.3
    anneal_strategy: str = "cos"
    three_phase: bool = False
    last_epoch: int = -1
    verbose: bool = False

    def _base(self) -> float:
        if self.anneal_strategy not in ("cos", "linear"):
            raise ValueError(
                f"anneal_strategy must be 'cos' or 'linear', not {self.anneal_strategy!r}"
            )
        return self.max_learning_rate / self.divide_factor

    def get_lr(self) -> float:
        phase = self.phase_pct * self.total_steps
        corners = [(0, self.base_lr), (phase - 1, self.max_learning_rate)]
        corners += [(2 * phase - 2, self.base_lr)] * self.three_phase
        corners += [(self.total_steps - 1, self.end_learning_rate)]
        anneal = _cosine if self.anneal_strategy == "cos" else _linear
        for (start, first), (end, last) in itertools.pairwise(corners):
            if start < end >= self.last_epoch:
                return anneal(first, last, (self.last_epoch - start) / (end - start))
        return self.end_learning_rate


@dataclass(eq=False)
class CyclicLR(_Formula):
    """Rises and falls in straight lines. `scale_fn`, or else `mode`, shrinks the later cycles."""

    base_learning_rate: float
    max_learning_rate: float
    step_size_up: int
    step_size_down: int | None = None
    mode: str = "triangular"
    exp_gamma: float = 1.0
    scale_fn: Callable[[float], float] | None = None
    scale_mode: str = "cycle"
    last_epoch: int = -1
    verbose: bool = False

    def _base(self) -> float:
        if self.step_size_down is None:
            self.step_size_down = self.step_size_up
        _require_positive(step_size_up=self.step_size_up, step_size_down=self.step_size_down)
        if self.scale_fn is None and self.mode not in ("triangular", "triangular2", "exp_range"):
            raise ValueError(
                f"mode must be triangular, triangular2 or exp_range, not {self.mode!r}"
            )
        if self.scale_mode not in ("cycle", "iterations"):
            raise ValueError(f"scale_mode must be cycle or iterations, not {self.scale_mode!r}")
        return self.base_learning_rate

    def get_lr(self) -> float:
        up, down = self.step_size_up, self.step_size_down or self.step_size_up
        finished, place = divmod(self.last_epoch, up + down)
        height = place / up if place <= up else (up + down - place) / down
        if self.scale_fn is not None:
            height *= self.scale_fn(finished + 1 if self.scale_mode == "cycle" else self.last_epoch)
        elif self.mode != "triangular":
            height *= (
                0.5**finished if self.mode == "triangular2" else self.exp_gamma**self.last_epoch
            )
        return _linear(self.base_lr, self.max_learning_rate, height)


class ReduceOnPlateau(LRScheduler):
    """Call `step(metric)`. The rate falls once that has not improved for `patience` epochs."""

    def __init__(
        self,
        learning_rate: float,
        mode: str = "min",
        factor: float = 0.1,
        patience: int = 10,
        threshold: float = 0.0001,
        threshold_mode: str = "rel",
        cooldown: int = 0,
        min_lr: float = 0,
        epsilon: float = 1e-08,
        verbose: bool = False,
    ) -> None:
        mode, threshold_mode = mode.lower(), threshold_mode.lower()
        if mode not in ("min", "max") or threshold_mode not in ("rel", "abs") or not factor < 1:
            raise ValueError(
                "mode is 'min' or 'max', threshold_mode 'rel' or 'abs', and factor < 1"
            )
        self.base_lr = self.last_lr = float(learning_rate)
        self.mode, self.factor, self.patience, self.verbose = mode, factor, patience, verbose
        self.threshold, self.threshold_mode = threshold, threshold_mode
        self.cooldown, self.min_lr, self.epsilon = cooldown, min_lr, epsilon
        self.last_epoch = self.cooldown_counter = self.num_bad_epochs = 0
        self.best: float | None = None

    def state_keys(self) -> None:
        self.keys = ["cooldown_counter", "best", "num_bad_epochs", "last_epoch", "last_lr"]

    def _is_best(self, metric: float) -> bool:
        if self.best is None:
            return True
        margin = self.threshold * (self.best if self.threshold_mode == "rel" else 1)
        return metric < self.best - margin if self.mode == "min" else metric > self.best + margin

    def step(self, metrics: Any, epoch: int | None = None) -> None:  # type: ignore[override]
        metric = float(metrics.item() if hasattr(metrics, "item") else metrics)
        self.last_epoch = self.last_epoch + 1 if epoch is None else epoch
        if self.cooldown_counter:
            self.cooldown_counter -= 1
            return
        self.num_bad_epochs += 1
        if self._is_best(metric):
            self.best, self.num_bad_epochs = metric, 0
        if self.num_bad_epochs > self.patience:
            self.cooldown_counter, self.num_bad_epochs = self.cooldown, 0
            if self.last_lr - (rate := max(self.last_lr * self.factor, self.min_lr)) > self.epsilon:
                self._set(rate)
