"""Which model a predictor runs, and how."""

from __future__ import annotations

import enum
import os
import warnings
from pathlib import Path
from typing import Any

from .._threads import get_num_threads
from .._version import __version__
from ..compiler.passes.tensor.strategy import FIELDS
from ..jit.saved import storage

_FUSIONS = frozenset(FIELDS) - {"enable_inplace"}


class PrecisionType(enum.Enum):
    """Scripts name one for a GPU's engine. A model always runs in the dtypes that it has."""

    Float32, Int8, Half, Bfloat16 = range(4)


class PlaceType(enum.Enum):
    UNK, CPU, GPU, XPU, CUSTOM = -1, 0, 1, 2, 4


def get_version() -> str:
    return f"version: {__version__}\n"


def _prefixes_in(folder: Any) -> list[Path]:
    is_prefix = os.path.exists(f"{os.fspath(folder)}.json")
    return [] if is_prefix else [path.with_suffix("") for path in Path(folder).glob("*.pdiparams")]


class Config:
    """Takes the two files, their folder and their common name, their prefix, or their folder."""

    Precision = PrecisionType

    def __init__(self, model: Any = None, params: Any = None) -> None:
        self._paths: tuple[Path, Path] | None = None
        self._switched_off: set[str] = set()
        self._threads: int | None = None
        self._uses_onednn = False
        if model is not None:
            self.set_model(model, params)

    def set_model(self, model: Any, params: Any = None) -> None:
        if params is None and len(prefixes := _prefixes_in(model)) == 1:
            self._paths = storage.paths_of(prefixes[0])
        elif params is None:
            self._paths = storage.paths_of(os.fspath(model).removesuffix(".json"))
        elif os.path.isdir(model):
            self._paths = storage.paths_of(Path(model, params))
        else:
            self._paths = Path(model), Path(params)

    def set_prog_file(self, path: Any) -> None:
        self._paths = Path(path), self._paths[1] if self._paths else Path()

    def set_params_file(self, path: Any) -> None:
        self._paths = self._paths[0] if self._paths else Path(), Path(path)

    def prog_file(self) -> str:
        return str(self._paths[0]) if self._paths else ""

    def params_file(self) -> str:
        return str(self._paths[1]) if self._paths else ""

    def switch_ir_optim(self, x: bool = True) -> None:
        """Whether operations are fused. It changes no result."""
        self._switch(set(_FUSIONS), x)

    def ir_optim(self) -> bool:
        return self._switched_off.isdisjoint(_FUSIONS)

    def delete_pass(self, name: str) -> None:
        """Scripts avoid passes of Paddle's that change results. We have none of those."""

    def set_optimization_level(self, opt_level: int = 2) -> None:
        self.switch_ir_optim(opt_level > 0)

    def enable_memory_optim(self, x: bool = True) -> None:
        """Whether an operation may reuse its input's memory."""
        self._switch({"enable_inplace"}, x)

    def _switch(self, fields: set[str], is_on: bool) -> None:
        self._switched_off = self._switched_off - fields if is_on else self._switched_off | fields

    def set_cpu_math_library_num_threads(self, count: int) -> None:
        """Making the predictor then calls `sot.set_num_threads`, which holds for the process."""
        self._threads = count

    def cpu_math_library_num_threads(self) -> int:
        return get_num_threads() if self._threads is None else self._threads

    def enable_onednn(self) -> None:
        """Making the predictor then sets `FLAGS_use_onednn` for the process, if oneDNN is there."""
        self._uses_onednn = True

    def disable_onednn(self) -> None:
        self._uses_onednn = False

    def onednn_enabled(self) -> bool:
        return self._uses_onednn

    enable_mkldnn, disable_mkldnn, mkldnn_enabled = enable_onednn, disable_onednn, onednn_enabled

    def set_onednn_cache_capacity(self, capacity: int = 0) -> None:
        """It bounds Paddle's memory when sizes vary. Here the sizes share their compiled code."""

    set_mkldnn_cache_capacity = set_onednn_cache_capacity

    def enable_use_gpu(self, *_: Any, **__: Any) -> None:
        """As in Paddle's build for the CPU, the model then runs there."""
        warnings.warn("sot has no GPU support, so the model runs on the CPU", stacklevel=2)

    def use_gpu(self) -> bool:
        return False

    use_xpu = tensorrt_engine_enabled = use_gpu

    def disable_gpu(self) -> None:
        """No GPU is ever used."""

    def disable_glog_info(self) -> None:
        """Nothing is ever logged."""

    def enable_new_ir(self, x: bool = True) -> None:
        """Paddle chooses here between its older and newer machinery. sot has just one."""

    enable_new_executor = switch_use_feed_fetch_ops = switch_specify_input_names = enable_new_ir
