"""The base of callbacks, and those that every training has."""

from __future__ import annotations

import os
from typing import Any

from ..distributed import get_rank
from ..optimizer import lr

Logs = dict[str, Any]


class Callback:
    """Override the events that you need. `logs` has the latest loss and metrics, by name."""

    model: Any = None

    def __init__(self) -> None:
        self.params: dict[str, Any] = {}

    def set_params(self, params: dict[str, Any]) -> None:
        self.params = params

    def set_model(self, model: Any) -> None:
        self.model = model

    def _ignore(self, *args: Any, **kwargs: Any) -> None:
        pass

    # These are given `logs`.
    on_train_begin: Any = _ignore
    on_train_end: Any = _ignore
    on_eval_begin: Any = _ignore
    on_eval_end: Any = _ignore
    on_predict_begin: Any = _ignore
    on_predict_end: Any = _ignore
    # These are given the number of the epoch or of the step, and then `logs`.
    on_epoch_begin: Any = _ignore
    on_epoch_end: Any = _ignore
    on_train_batch_begin: Any = _ignore
    on_train_batch_end: Any = _ignore
    on_eval_batch_begin: Any = _ignore
    on_eval_batch_end: Any = _ignore
    on_predict_batch_begin: Any = _ignore
    on_predict_batch_end: Any = _ignore


class ModelCheckpoint(Callback):
    """Saves every `save_freq` epochs under the epoch's number, and at the end as `final`."""

    def __init__(self, save_freq: int = 1, save_dir: Any = None) -> None:
        super().__init__()
        self.save_freq, self.save_dir = save_freq, save_dir

    def _save(self, name: str) -> None:
        if self.save_dir and get_rank() == 0:
            path = os.path.join(self.save_dir, name)
            print(f"save checkpoint at {os.path.abspath(path)}")
            self.model.save(path)

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        if epoch % self.save_freq == 0:
            self._save(str(epoch))

    def on_train_end(self, logs: Logs | None = None) -> None:
        self._save("final")


class LRScheduler(Callback):
    """Steps the optimiser's schedule, if it has one."""

    def __init__(self, by_step: bool = True, by_epoch: bool = False) -> None:
        super().__init__()
        if by_step and by_epoch:
            raise ValueError("a schedule moves either by_step or by_epoch, not both")
        self.by_step, self.by_epoch = by_step, by_epoch

    def _step(self, is_due: bool) -> None:
        if is_due and isinstance(schedule := self.model._optimizer._learning_rate, lr.LRScheduler):
            schedule.step()

    def on_train_batch_end(self, step: int, logs: Logs | None = None) -> None:
        self._step(self.by_step)

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        self._step(self.by_epoch)
