"""Serving a saved model through Paddle's predictor interface."""

from __future__ import annotations

import os
import threading
from collections.abc import Sequence
from pathlib import Path
from typing import Any

import numpy as np

from ._flags import set_flags
from ._threads import set_num_threads
from .compiler.passes.strategy import FIELDS, BuildStrategy
from .jit.saved import storage
from .jit.saved.model import Model

__all__ = ["Config", "Predictor", "create_predictor"]
__dir__ = __all__.copy


class Config:
    """Takes the two files, or their folder and their common name, or their prefix."""

    def __init__(self, model: Any = None, params: Any = None) -> None:
        self._paths: tuple[Path, Path] | None = None
        self._switched_off: set[str] = set()
        self._threads: int | None = None
        self._uses_onednn = False
        if model is not None:
            self.set_model(model, params)

    def set_model(self, model: Any, params: Any = None) -> None:
        if params is None:
            self._paths = storage.paths_of(os.fspath(model).removesuffix(".json"))
        elif os.path.isdir(model):
            self._paths = storage.paths_of(Path(model, params))
        else:
            self._paths = Path(model), Path(params)

    def prog_file(self) -> str:
        return str(self._paths[0]) if self._paths else ""

    def params_file(self) -> str:
        return str(self._paths[1]) if self._paths else ""

    def switch_ir_optim(self, x: bool = True) -> None:
        """Whether operations are fused. It changes no result."""
        self._switch(set(FIELDS) - {"enable_inplace"}, x)

    def enable_memory_optim(self, x: bool = True) -> None:
        """Whether an operation may reuse its input's memory."""
        self._switch({"enable_inplace"}, x)

    def _switch(self, fields: set[str], is_on: bool) -> None:
        self._switched_off = self._switched_off - fields if is_on else self._switched_off | fields

    def set_cpu_math_library_num_threads(self, count: int) -> None:
        """Making the predictor then calls `sot.set_num_threads`, which holds for the process."""
        self._threads = count

    def enable_onednn(self) -> None:
        """Making the predictor then sets `FLAGS_use_onednn`, which holds for the process."""
        self._uses_onednn = True

    def disable_onednn(self) -> None:
        self._uses_onednn = False

    def onednn_enabled(self) -> bool:
        return self._uses_onednn

    enable_mkldnn, disable_mkldnn, mkldnn_enabled = enable_onednn, disable_onednn, onednn_enabled

    def enable_use_gpu(self, *_: Any, **__: Any) -> None:
        raise RuntimeError("sot runs on the CPU only")

    def disable_gpu(self) -> None:
        """No GPU is ever used."""

    def disable_glog_info(self) -> None:
        """Nothing is ever logged."""

    def enable_new_ir(self, x: bool = True) -> None:
        """Paddle chooses here between its older and newer machinery. sot has just one."""

    enable_new_executor = switch_use_feed_fetch_ops = switch_specify_input_names = enable_new_ir


class _Handle:
    """An input or an output. A thread sees what it put there, or else the latest of any thread."""

    def __init__(self, name: str) -> None:
        self._name, self._own = name, threading.local()
        self._latest: Any = None

    def _put(self, tensor: Any) -> None:
        self._own.tensor = self._latest = tensor

    def _get(self) -> Any:
        if (tensor := getattr(self._own, "tensor", self._latest)) is None:
            raise RuntimeError(f"{self._name} has no data yet: copy the inputs in, and then run")
        return tensor

    def name(self) -> str:
        return self._name

    def shape(self) -> list[int]:
        return list(np.shape(self._get()))

    def reshape(self, shape: Sequence[int]) -> None:
        """Not needed, since `copy_from_cpu` brings the shape along."""

    def copy_from_cpu(self, data: Any) -> None:
        if not isinstance(data, np.ndarray):
            raise TypeError(f"copy_from_cpu needs a NumPy array, not {type(data).__name__}")
        self._put(np.array(data))  # each run takes a copy, since a model may write to its input

    def copy_to_cpu(self) -> Any:
        return np.array(self._get())


class Predictor:
    """Threads may share one, or each take a `clone`. Kernels run without the GIL."""

    def __init__(self, model: Model, runner: Any) -> None:
        self._model, self._runner = model, runner
        self._inputs = {feed.name: _Handle(feed.name) for feed in model.feeds}
        self._outputs = {name: _Handle(name) for name in model.fetch_names}

    def clone(self) -> Predictor:
        """It has handles of its own, and shares the weights and the compiled code."""
        return Predictor(self._model, self._runner)

    def get_input_names(self) -> list[str]:
        return list(self._inputs)

    def get_output_names(self) -> list[str]:
        return list(self._outputs)

    def get_input_handle(self, name: str) -> _Handle:
        return _find(self._inputs, name)

    def get_output_handle(self, name: str) -> _Handle:
        return _find(self._outputs, name)

    def run(self, inputs: Sequence[Any] | None = None) -> Any:
        """Given tensors, it returns a list of tensors. Without, it uses the handles."""
        given = [handle._get() for handle in self._inputs.values()] if inputs is None else inputs
        if not isinstance(given, list | tuple):
            raise TypeError(f"run needs a list of tensors, not {type(given).__name__}")
        outputs = self._model.predict(self._runner, given)
        if inputs is not None:
            return list(outputs.values())
        for name, result in outputs.items():
            self._outputs[name]._put(result)
        return True


def _find(handles: dict[str, _Handle], name: str) -> _Handle:
    if name not in handles:
        raise ValueError(f"there is no handle {name!r}, only {list(handles)}")
    return handles[name]


def create_predictor(config: Config) -> Predictor:
    if config._paths is None:
        raise RuntimeError("the Config names no model")
    try:
        model = storage.read(*config._paths)
    except ValueError as error:
        raise RuntimeError(str(error)) from None
    if config._threads is not None:
        set_num_threads(config._threads)
    if config._uses_onednn:
        set_flags({"FLAGS_use_onednn": True})
    strategy = BuildStrategy(**{name: name not in config._switched_off for name in FIELDS})
    return Predictor(model, model.runner(strategy if config._switched_off else None))
