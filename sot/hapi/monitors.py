"""Callbacks that act when a measure of the evaluation stops improving."""

from __future__ import annotations

import math
import os
import warnings

import numpy as np

from ..distributed import get_rank
from ..optimizer import lr
from .callbacks import Callback, Logs


class _Monitor(Callback):
    """With the mode "auto", higher is better for a name that contains "acc", and else lower."""

    def __init__(
        self, monitor: str, mode: str, patience: int, verbose: int, min_delta: float
    ) -> None:
        super().__init__()
        if mode not in ("auto", "min", "max"):
            raise ValueError(f"the mode must be 'auto', 'min' or 'max', not {mode!r}")
        self.monitor, self.patience, self.verbose = monitor, patience, verbose
        self.min_delta = abs(min_delta)
        self._sign = 1 if mode == "max" or (mode == "auto" and "acc" in monitor) else -1
        self.on_train_begin()

    def on_train_begin(self, logs: Logs | None = None) -> None:
        self.best_value, self.wait_epoch = -self._sign * math.inf, 0

    def on_eval_end(self, logs: Logs | None = None) -> None:
        if not logs or self.monitor not in logs:
            warnings.warn(f"there is no loss or metric {self.monitor!r} to monitor", stacklevel=2)
            return
        value = float(np.ravel(logs[self.monitor])[0])
        if is_better := self._sign * (value - self.best_value) > self.min_delta:
            self.best_value, self.wait_epoch = value, 0
        self._react(is_better)

    def _react(self, is_better: bool) -> None:
        raise NotImplementedError

    def _say(self, message: str) -> None:
        if self.verbose and get_rank() == 0:
            print(message)


class EarlyStopping(_Monitor):
    """Stops after `patience` evaluations that are no better. The best is saved as `best_model`."""

    def __init__(
        self,
        monitor: str = "loss",
        mode: str = "auto",
        patience: int = 0,
        verbose: int = 1,
        min_delta: float = 0,
        baseline: float | None = None,
        save_best_model: bool = True,
    ) -> None:
        self.baseline, self.save_best_model = baseline, save_best_model
        super().__init__(monitor, mode, patience, verbose, min_delta)

    def on_train_begin(self, logs: Logs | None = None) -> None:
        super().on_train_begin()
        self.best_value = self.best_value if self.baseline is None else self.baseline

    def _react(self, is_better: bool) -> None:
        if is_better:
            if self.save_best_model and (folder := self.params.get("save_dir")):
                self.model.save(os.path.join(folder, "best_model"))
            return
        self.wait_epoch += 1
        if self.wait_epoch >= self.patience:
            self.model.stop_training = True
            self._say(f"Early stopping: the best {self.monitor} was {self.best_value:.4f}.")


class ReduceLROnPlateau(_Monitor):
    """Multiplies the learning rate by `factor` after `patience` evaluations that are no better."""

    def __init__(
        self,
        monitor: str = "loss",
        factor: float = 0.1,
        patience: int = 10,
        verbose: int = 1,
        mode: str = "auto",
        min_delta: float = 1e-4,
        cooldown: int = 0,
        min_lr: float = 0,
    ) -> None:
        if factor >= 1:
            raise ValueError(f"the factor must be less than 1, not {factor}")
        super().__init__(monitor, mode, patience, verbose, min_delta)
        self.factor, self.cooldown, self.min_lr = factor, cooldown, min_lr
        self.cooldown_counter = 0

    def _react(self, is_better: bool) -> None:
        optimizer = self.model._optimizer
        if isinstance(optimizer._learning_rate, lr.LRScheduler):
            warnings.warn(
                "ReduceLROnPlateau cannot change a rate that has a schedule", stacklevel=2
            )
            return
        self.cooldown_counter = max(self.cooldown_counter - 1, 0)
        if is_better or self.cooldown_counter:
            return
        self.wait_epoch += 1
        if self.wait_epoch >= self.patience and optimizer.get_lr() > self.min_lr:
            optimizer.set_lr(float(max(optimizer.get_lr() * self.factor, self.min_lr)))
            self.cooldown_counter, self.wait_epoch = self.cooldown, 0
            self._say(f"ReduceLROnPlateau: the learning rate is now {optimizer.get_lr():g}.")
