"""A loaded model, with handles for its inputs and outputs."""

from __future__ import annotations

import enum
import threading
import warnings
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._flags import set_flags
from .._onednn import is_compiled_with_onednn
from .._threads import set_num_threads
from ..compiler.passes.tensor.strategy import FIELDS, BuildStrategy
from ..jit.saved import storage
from ..jit.saved.model import Model
from .config import Config

_SEQUENCES = (list, tuple)


class DataType(enum.Enum):
    FLOAT32, INT64, INT32, UINT8, INT8, FLOAT16, BOOL, FLOAT64, BFLOAT16 = range(9)


def get_num_bytes_of_data_type(dtype: DataType) -> int:
    return 2 if dtype is DataType.BFLOAT16 else np.dtype(dtype.name.lower()).itemsize


class Tensor:
    """An input or an output. A thread sees what it put there, or else the latest of any thread."""

    def __init__(self, name: str, dtype: str | None = None) -> None:
        self._name, self._dtype, self._own = name, dtype, threading.local()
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

    def type(self) -> DataType:
        return DataType[(self._dtype or np.asarray(self._get()).dtype.name).upper()]

    def reshape(self, shape: Sequence[int]) -> None:
        """Not needed, since `copy_from_cpu` brings the shape along."""

    def copy_from_cpu(self, data: Any) -> None:
        if not isinstance(data, np.ndarray):
            raise TypeError(f"copy_from_cpu needs a NumPy array, not {type(data).__name__}")
        self._put(np.array(data))  # each run takes a copy, since a model may write to its input

    def share_external_data(self, data: Any) -> None:
        """Takes a tensor or an array, and reads it anew at each run."""
        self._put(data)

    def copy_to_cpu(self) -> Any:
        data = self._get()
        return np.array(getattr(data, "_array", data), order="C")


class Predictor:
    """Threads may share one, or each take a `clone`. Kernels run without the GIL."""

    def __init__(self, model: Model, runner: Any) -> None:
        self._model, self._runner = model, runner
        self._inputs = {x.name: Tensor(x.name, x.type and x.type.dtype) for x in model.feeds}
        self._outputs = {name: Tensor(name) for name in model.fetch_names}

    def clone(self) -> Predictor:
        """It has handles of its own, and shares the weights and the compiled code."""
        return Predictor(self._model, self._runner)

    def clear_intermediate_tensor(self) -> None:
        """Each is already let go of after its last use."""

    try_shrink_memory = clear_intermediate_tensor

    def get_input_names(self) -> list[str]:
        return list(self._inputs)

    def get_output_names(self) -> list[str]:
        return list(self._outputs)

    def get_input_handle(self, name: str) -> Tensor:
        return _find(self._inputs, name)

    def get_output_handle(self, name: str) -> Tensor:
        return _find(self._outputs, name)

    def run(self, inputs: Sequence[Any] | None = None) -> Any:
        """Given tensors, it returns a list of tensors. Without, it uses the handles."""
        given = [handle._get() for handle in self._inputs.values()] if inputs is None else inputs
        if not isinstance(given, _SEQUENCES):
            raise TypeError(f"run needs a list of tensors, not {type(given).__name__}")
        outputs = self._runner.predict(given, self._model.tensors)
        if inputs is not None:
            return outputs
        for name, result in zip(self._runner.fetch_names, outputs, strict=True):
            self._outputs[name]._put(result)
        return True


def _find(handles: dict[str, Tensor], name: str) -> Tensor:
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
    if config._uses_onednn and is_compiled_with_onednn():
        set_flags({"FLAGS_use_onednn": True})
    elif config._uses_onednn:
        warnings.warn("oneDNN is not installed, so sot's own kernels run the model", stacklevel=2)
    strategy = BuildStrategy(**{name: name not in config._switched_off for name in FIELDS})
    return Predictor(model, model.runner(strategy if config._switched_off else None))


class PredictorPool:
    """So many predictors, which share one copy of the weights."""

    def __init__(self, config: Config, size: int = 1) -> None:
        if size < 1:
            raise ValueError(f"a pool needs at least one predictor, not {size}")
        first = create_predictor(config)
        self._predictors = [first, *(first.clone() for _ in range(size - 1))]

    def retrieve(self, index: int) -> Predictor:
        return self._predictors[index]
