"""Callbacks that report progress. Of several ranks, only the first does."""

from __future__ import annotations

import time
from typing import Any

import numpy as np

from ..distributed import get_rank
from ..utils.installation import try_import
from .callbacks import Callback, Logs

_BAR_WIDTH = 30
_SECONDS_BETWEEN_BARS = 0.1


def _duration(seconds: float) -> str:
    if seconds >= 1:
        return f"{seconds:.0f}s"
    return f"{seconds * 1e3:.0f}ms" if seconds >= 1e-3 else f"{seconds * 1e6:.0f}us"


def _figure(value: float) -> str:
    return f"{value:.4f}" if value == 0 or abs(value) > 1e-3 else f"{value:.4e}"


class ProgBarLogger(Callback):
    """Every `log_freq` steps, `verbose=2` prints a line and `verbose=1` redraws a bar."""

    def __init__(self, log_freq: int = 1, verbose: int = 2) -> None:
        super().__init__()
        self.log_freq, self.verbose = log_freq, verbose

    def _print(self, text: str, end: str = "\n") -> None:
        if self.verbose and get_rank() == 0:
            print(text, end=end, flush=True)

    def _begin(self, title: str, steps: int | None) -> None:
        self._print(title)
        self._steps, self._done, self._samples, self._shown, self._width = steps, 0, 0, 0, 0
        self._began = self._drawn = time.perf_counter()

    def _line(self, logs: Logs) -> str:
        line = f"step {self._done}"
        if self._steps:
            line = f"step {self._done:{len(str(self._steps))}}/{self._steps}"
            if self.verbose == 1:
                filled = _BAR_WIDTH * self._done // self._steps
                line += f" [{('=' * filled + '>')[:_BAR_WIDTH]:.<{_BAR_WIDTH}}]"
        for name in self.params.get("metrics", ()):
            if name in logs:
                line += f" - {name}: " + " ".join(map(_figure, np.ravel(logs[name])))
        each = (time.perf_counter() - self._began) / self._done
        if self.verbose == 1 and self._done < (self._steps or 0):
            line += f" - ETA: {each * ((self._steps or 0) - self._done):.0f}s"
        return f"{line} - {_duration(each)}/step"

    def _show(self, logs: Logs, is_last: bool = False) -> None:
        line, self._shown, self._drawn = self._line(logs), self._done, time.perf_counter()
        if self.verbose == 1:
            start = "\r" if self._width else ""
            self._print(f"{start}{line.ljust(self._width)}", "\n" if is_last else "")
            self._width = len(line)
        else:
            self._print(line)

    def _step(self, step: int, logs: Logs | None = None) -> None:
        self._done += 1
        self._samples += (logs or {}).get("batch_size", 1)
        is_too_soon = (
            self.verbose == 1 and time.perf_counter() - self._drawn < _SECONDS_BETWEEN_BARS
        )
        if self._done % self.log_freq == 0 and self._done != self._steps and not is_too_soon:
            self._show(logs or {})

    def _end(self, logs: Logs | None) -> None:
        if self._done and (self.verbose == 1 or self._shown != self._done):
            self._show(logs or {}, is_last=True)

    on_train_batch_end = on_eval_batch_end = on_predict_batch_end = _step

    def on_epoch_begin(self, epoch: int, logs: Logs | None = None) -> None:
        self._begin(f"Epoch {epoch + 1}/{self.params['epochs']}", self.params["steps"])

    def on_epoch_end(self, epoch: int, logs: Logs | None = None) -> None:
        self._end(logs)

    def on_eval_begin(self, logs: Logs) -> None:
        self._begin("Eval begin...", logs["steps"])

    def on_eval_end(self, logs: Logs | None = None) -> None:
        self._end(logs)
        self._print(f"Eval samples: {self._samples}")

    def on_predict_begin(self, logs: Logs) -> None:
        self._begin("Predict begin...", logs["steps"])

    def on_predict_end(self, logs: Logs | None = None) -> None:
        self._end(logs)
        self._print(f"Predict samples: {self._samples}")


class _ScalarLogger(Callback):
    """Hands the loss and the metrics to another library: after each step, and each evaluation."""

    _train_steps = _evaluations = 0

    def _write(self, scalars: dict[str, float], step: int) -> None:
        raise NotImplementedError

    def _log(self, prefix: str, step: int, logs: Logs) -> None:
        names = [name for name in self.params["metrics"] if name in logs]
        if get_rank() == 0:
            self._write(
                {f"{prefix}/{name}": float(np.ravel(logs[name])[0]) for name in names}, step
            )

    def on_train_batch_end(self, step: int, logs: Logs | None = None) -> None:
        self._train_steps += 1
        self._log("train", self._train_steps, logs or {})

    def on_eval_end(self, logs: Logs | None = None) -> None:
        self._log("eval", self._evaluations, logs or {})
        self._evaluations += 1


class VisualDL(_ScalarLogger):
    """Needs the package `visualdl`."""

    def __init__(self, log_dir: str) -> None:
        super().__init__()
        self.log_dir, self.writer = log_dir, None

    def _write(self, scalars: dict[str, float], step: int) -> None:
        self.writer = writer = self.writer or try_import("visualdl").LogWriter(self.log_dir)
        for tag, value in scalars.items():
            writer.add_scalar(tag=tag, step=step, value=value)

    def on_eval_end(self, logs: Logs | None = None) -> None:
        super().on_eval_end(logs)
        if self.params["epochs"] is None:  # which is outside training
            self.on_train_end()

    def on_train_end(self, logs: Logs | None = None) -> None:
        if self.writer is not None:
            self.writer.close()
        self.writer = None


class WandbCallback(_ScalarLogger):
    """Needs the package `wandb`, whose `init` gets the arguments unless a run is under way."""

    def __init__(
        self,
        project: str | None = None,
        entity: str | None = None,
        name: str | None = None,
        dir: str | None = None,
        mode: str | None = None,
        job_type: str | None = None,
        **kwargs: Any,
    ) -> None:
        super().__init__()
        wandb = try_import("wandb")
        kwargs |= {"project": project, "entity": entity, "name": name, "dir": dir, "mode": mode}
        self.run: Any = get_rank() == 0 and (wandb.run or wandb.init(job_type=job_type, **kwargs))

    def _write(self, scalars: dict[str, float], step: int) -> None:
        self.run.log(scalars)
