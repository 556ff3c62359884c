"""`Model`: the loops that train, evaluate and predict with a network."""

from __future__ import annotations

import contextlib
import inspect
import itertools
import os
from collections.abc import Callable, Iterable, Sequence
from typing import Any

import numpy as np

from .. import distributed, io, jit
from ..files.checkpoints import load, save
from ..files.pickles import NAMES
from ..jit.input_spec import InputSpec
from ..metric import Metric
from ..nn import Layer
from ..tensor.autograd.modes import no_grad
from ..tensor.core import Tensor
from ..tensor.functions.arguments import as_tensor
from ..utils.nests import flatten
from .callbacks import Callback, Logs, LRScheduler, ModelCheckpoint
from .inspection import summary
from .loggers import ProgBarLogger


def _listed(value: Any) -> list[Any]:
    return [] if value is None else list(value) if isinstance(value, list | tuple) else [value]


def _arrays(values: Any) -> list[Any]:
    return [x.numpy() if isinstance(x, Tensor) else x for x in _listed(values)]


def _length(batches: Any, limit: int | None = None) -> int | None:
    with contextlib.suppress(TypeError):  # a stream has none
        return len(batches) if limit is None else min(len(batches), limit)
    return limit


def _loader(data: Any, batch_size: int, num_workers: int, **options: Any) -> Any:
    if not isinstance(data, io.Dataset):
        return data
    if isinstance(data, io.IterableDataset) or not options:
        drop_last = options.get("drop_last", False)
        return io.DataLoader(
            data, batch_size=batch_size, drop_last=drop_last, num_workers=num_workers
        )
    sampler = io.DistributedBatchSampler(data, batch_size, **options)
    return io.DataLoader(data, batch_sampler=sampler, num_workers=num_workers)


def _renamed(state: dict[str, Any], names: dict[str, str]) -> dict[str, Any]:
    """An optimiser's keys start with parameters' names, which differ each time they are made."""

    def renamed(key: str) -> str:
        old = max((name for name in names if f"{key}_".startswith(f"{name}_")), key=len, default="")
        return names.get(old, "") + key.removeprefix(old)

    return {
        renamed(key): _renamed(value, names) if isinstance(value, dict) else value
        for key, value in state.items()
    }


class Model:
    """A batch is the network's inputs followed by the labels.

    `inputs` has an `InputSpec` for each input. Without it, they are counted from `forward`.
    """

    def __init__(self, network: Layer, inputs: Any = None, labels: Any = None) -> None:
        self.network, self.mode, self.stop_training = network, "train", False
        if isinstance(inputs, dict):
            inputs = [inputs[name] for name in self._argument_names() if name in inputs]
        self._inputs, self._labels = _listed(inputs), _listed(labels)
        self._seen_inputs: list[InputSpec] = []
        self._in_training = network
        self.prepare()

    def prepare(
        self,
        optimizer: Any = None,
        loss: Callable[..., Any] | None = None,
        metrics: Metric | Sequence[Metric] | None = None,
        amp_configs: Any = None,
    ) -> None:
        """`amp_configs` changes nothing on a CPU."""
        if not (loss is None or callable(loss)):
            raise TypeError(f"the loss must be a function or a Layer, not {type(loss).__name__}")
        if not all(isinstance(each, Metric) for each in _listed(metrics)):
            raise TypeError(f"each of the metrics must be a Metric, unlike {metrics!r}")
        self._optimizer, self._loss, self._metrics = optimizer, loss, _listed(metrics)
        is_shared = optimizer is not None and distributed.get_world_size() > 1
        if is_shared and self._in_training is self.network:
            self._in_training = distributed.parallel.DataParallel(self.network)

    def parameters(self, *args: Any, **kwargs: Any) -> Any:
        return self.network.parameters(*args, **kwargs)

    def _argument_names(self) -> list[str]:
        parameters = inspect.signature(self.network.forward).parameters.values()
        return [each.name for each in parameters if each.kind <= each.VAR_POSITIONAL]

    def _forward(self, mode: str, inputs: Any) -> list[Any]:
        tensors = [as_tensor(x) for x in _listed(inputs)]
        self._seen_inputs = [InputSpec([None, *x.shape[1:]][: x.ndim], x.dtype) for x in tensors]
        self.mode = mode
        if mode == "train":
            self.network.train()
            return _listed(self._in_training(*tensors))
        self.network.eval()
        return _listed(self.network(*tensors))

    def _assess(self, mode: str, inputs: Any, labels: Any) -> tuple[list[Any], list[Any]]:
        """The losses, and what each metric makes of this batch."""
        both = *self._forward(mode, inputs), *map(as_tensor, _listed(labels))
        losses = _listed(self._loss(*both)) if self._loss else []
        return losses, [each.update(*_arrays(each.compute(*both))) for each in self._metrics]

    def train_batch(self, inputs: Any, labels: Any = None, update: bool = True) -> Any:
        """The losses, paired with the metrics if there are any. `update` also steps."""
        if self._optimizer is None or self._loss is None:
            raise RuntimeError("training needs an optimizer and a loss: give them to `prepare`")
        losses, measures = self._assess("train", inputs, labels)
        sum(losses[1:], losses[0]).backward()
        if update:
            self._optimizer.step()
            self.network.clear_gradients()
        return (_arrays(losses), measures) if measures else _arrays(losses)

    def eval_batch(self, inputs: Any, labels: Any = None) -> Any:
        with no_grad():
            losses, measures = self._assess("eval", inputs, labels)
        return (_arrays(losses), measures) if losses and measures else _arrays(losses) or measures

    def predict_batch(self, inputs: Any) -> list[Any]:
        with no_grad():
            return _arrays(self._forward("test", inputs))

    def _names(self) -> list[str]:
        return ["loss"] * bool(self._loss) + flatten([each.name() for each in self._metrics])

    def _announcer(self, given: Any, usual: list[Callback], **params: Any) -> Callable[..., None]:
        """A function that tells an event to the given callbacks, and the usual ones among them."""
        callbacks = _listed(given)
        for each in usual:
            if not any(isinstance(other, type(each)) for other in callbacks):
                callbacks.insert(0 if isinstance(each, ProgBarLogger) else len(callbacks), each)
        for each in callbacks:
            each.set_model(self)
            each.set_params({"epochs": None, "steps": None, "metrics": self._names(), **params})

        def announce(event: str, *args: Any) -> None:
            for each in callbacks:
                getattr(each, f"on_{event}")(*args)

        return announce

    def _run(
        self,
        mode: str,
        batches: Iterable[Any],
        announce: Callable[..., None],
        run: Callable[..., Any],
    ) -> Logs:
        """One pass over the batches. `run` takes the step's number, the inputs and the labels."""
        logs: Logs = {}
        is_labelled = mode != "predict" and bool(self._names())
        arguments = len(self._argument_names())
        for each in self._metrics:
            each.reset()
        for step, batch in enumerate(batches):
            fields = flatten(batch)
            count = len(self._inputs) or max(min(arguments, len(fields) - is_labelled), 1)
            announce(f"{mode}_batch_begin", step, logs)
            result = run(step, fields[:count], fields[count:])
            if is_labelled:
                values = flatten([each.accumulate() for each in self._metrics])
                if self._loss:
                    losses = result[0] if self._metrics else result
                    values.insert(0, [float(np.mean(each)) for each in losses])
                logs.update(zip(self._names(), values, strict=True))
            logs.update(step=step, batch_size=len(fields[0]))
            announce(f"{mode}_batch_end", step, logs)
        return logs

    def _evaluate(
        self, loader: Any, announce: Callable[..., None], limit: int | None = None
    ) -> Logs:
        announce("eval_begin", {"steps": _length(loader, limit), "metrics": self._names()})
        batches = itertools.islice(loader, limit)
        logs = self._run("eval", batches, announce, lambda _, *batch: self.eval_batch(*batch))
        announce("eval_end", logs)
        return logs

    def fit(
        self,
        train_data: Any = None,
        eval_data: Any = None,
        batch_size: int | Sequence[int] = 1,
        epochs: int = 1,
        eval_freq: int = 1,
        log_freq: int = 10,
        save_dir: Any = None,
        save_freq: int = 1,
        verbose: int = 2,
        drop_last: bool = False,
        shuffle: bool = True,
        num_workers: int = 0,
        callbacks: Any = None,
        accumulate_grad_batches: int = 1,
        num_iters: int | None = None,
    ) -> None:
        """The data is a `Dataset` or a `DataLoader`. `num_iters` limits the steps of all epochs."""
        if train_data is None:
            raise ValueError("fit needs train_data")
        sizes = _listed(batch_size)  # one for both, or one for training and one for evaluation
        loader = _loader(train_data, sizes[0], num_workers, shuffle=shuffle, drop_last=drop_last)
        eval_loader = _loader(eval_data, sizes[-1], num_workers)
        steps, remaining = _length(loader, num_iters), num_iters
        if num_iters is not None and steps:
            epochs = -(-num_iters // steps)
        usual = [
            ProgBarLogger(log_freq, verbose),
            ModelCheckpoint(save_freq, save_dir),
            LRScheduler(),
        ]
        announce = self._announcer(
            callbacks,
            usual,
            batch_size=sizes[0],
            epochs=epochs,
            steps=steps,
            verbose=verbose,
            save_dir=save_dir,
        )

        def train(step: int, inputs: Any, labels: Any) -> Any:
            is_due = (step + 1) % accumulate_grad_batches == 0 or step + 1 == steps
            return self.train_batch(inputs, labels, is_due)

        self.stop_training, logs = False, {}
        announce("train_begin", None)
        for epoch in range(epochs):
            announce("epoch_begin", epoch, None)
            logs = self._run("train", itertools.islice(loader, remaining), announce, train)
            remaining = remaining and remaining - logs.get("step", -1) - 1
            announce("epoch_end", epoch, logs)
            if eval_loader is not None and epoch % eval_freq == 0:
                logs = self._evaluate(eval_loader, announce)
            if self.stop_training:
                break
        announce("train_end", logs)

    def evaluate(
        self,
        eval_data: Any,
        batch_size: int = 1,
        log_freq: int = 10,
        verbose: int = 2,
        num_workers: int = 0,
        callbacks: Any = None,
        num_iters: int | None = None,
    ) -> Logs:
        """The metrics over all the data, and as in Paddle the loss of the last batch."""
        usual: list[Callback] = [ProgBarLogger(log_freq, verbose)]
        announce = self._announcer(callbacks, usual, batch_size=batch_size, verbose=verbose)
        logs = self._evaluate(_loader(eval_data, batch_size, num_workers), announce, num_iters)
        return {name: logs[name] for name in self._names() if name in logs}

    def predict(
        self,
        test_data: Any,
        batch_size: int = 1,
        num_workers: int = 0,
        stack_outputs: bool = False,
        verbose: int = 1,
        callbacks: Any = None,
    ) -> list[Any]:
        """For each of the network's outputs, an array for each batch, or one for them all."""
        loader, results = _loader(test_data, batch_size, num_workers), []
        usual: list[Callback] = [ProgBarLogger(1, verbose)]
        announce = self._announcer(callbacks, usual, batch_size=batch_size, verbose=verbose)
        announce("predict_begin", {"steps": _length(loader)})
        logs = self._run(
            "predict",
            loader,
            announce,
            lambda _, inputs, __: results.append(self.predict_batch(inputs)),
        )
        announce("predict_end", logs)
        return [np.vstack(each) if stack_outputs else each for each in zip(*results, strict=True)]

    def _specs(self) -> list[Any]:
        if not (specs := self._inputs or self._seen_inputs):
            raise RuntimeError("the inputs are unknown: give Model their specs, or run one batch")
        return specs

    def save(self, path: Any, training: bool = True) -> None:
        """Write `path.pdparams` and `path.pdopt`, or else what `jit.save` does."""
        if distributed.get_rank() != 0:
            return
        if not training:
            jit.save(self.network, path, self._specs())
            return
        save(self.network.state_dict(), f"{os.fspath(path)}.pdparams")
        if self._optimizer is not None and (state := self._optimizer.state_dict()):
            save(state, f"{os.fspath(path)}.pdopt")

    def load(self, path: Any, skip_mismatch: bool = False, reset_optimizer: bool = False) -> None:
        """Read what `save` wrote. Without `skip_mismatch`, it is all or nothing."""
        prefix = os.fspath(path).removesuffix(".pdparams").removesuffix(".pdopt")
        state, own = load(f"{prefix}.pdparams", keep_name_table=True), self.network.state_dict()
        saved_names = state.pop(NAMES, {})
        for key, value in own.items():
            if not skip_mismatch and (key not in state or state[key].shape != value.shape):
                raise ValueError(f"{prefix}.pdparams has no {key} of shape {list(value.shape)}")
        self.network.set_state_dict(state)
        if self._optimizer and not reset_optimizer and os.path.exists(f"{prefix}.pdopt"):
            names = {name: own[key].name for key, name in saved_names.items() if key in own}
            self._optimizer.set_state_dict(_renamed(load(f"{prefix}.pdopt"), names))

    def summary(self, input_size: Any = None, dtype: Any = None) -> dict[str, int]:
        return summary(self.network, input_size or self._specs(), dtype)
