"""The undocumented parts of Paddle that its model repositories use in eager code."""

from __future__ import annotations

import contextlib
from collections.abc import Iterable
from typing import Any

import numpy as np

from .. import nn
from .._flags import get_flags
from .._unavailable import UnavailableError
from ..jit.switches import in_dynamic_mode
from ..nn.parameter import Parameter
from ..tensor.core import Tensor
from ..tensor.dtypes import numpy_dtype
from ..tensor.places import CPU, CPUPlace, check_place
from ..tensor.random import seed

Variable = Tensor  # in eager mode, Paddle's tensors are instances of its `Variable`
EagerParamBase = Parameter
in_dygraph_mode = in_dynamic_mode
_manual_program_seed = seed


def use_pir_api() -> bool:
    """Whether the program should take the paths that it has for Paddle 3. `sot` serves both."""
    return bool(get_flags("FLAGS_enable_pir_api")["FLAGS_enable_pir_api"])


def in_dynamic_or_pir_mode() -> bool:
    return in_dynamic_mode() or use_pir_api()


def in_pir_mode() -> bool:
    return not in_dynamic_mode() and use_pir_api()


def _current_expected_place() -> CPUPlace:
    return CPU


def set_prim_eager_enabled(value: bool) -> None:
    """Paddle needs this for higher derivatives of some operations. Here they always have them."""


_set_prim_all_enabled = set_prim_eager_enabled


def cpu_places(device_count: int | None = None) -> list[CPUPlace]:
    return [CPU] * (device_count or 1)


def name_scope(prefix: str | None = None) -> contextlib.nullcontext[None]:
    """This and the next few only annotate a static program, so eager code runs as without them."""
    return contextlib.nullcontext()


def fp16_guard() -> contextlib.nullcontext[None]:
    return contextlib.nullcontext()


_no_check_dy2st_diff = _stride_in_no_check_dy2st_diff = fp16_guard


def device_guard(device: str | None = None) -> contextlib.nullcontext[None]:
    check_place(device or CPU)
    return contextlib.nullcontext()


class _DefaultProgram:
    """Eager programs set its `random_seed`, which seeds only what is in it: here, nothing."""

    random_seed = 0

    def __getattr__(self, name: str) -> Any:
        raise AttributeError(f"sot builds no static program by hand, so it has no {name!r}")


_DEFAULT_PROGRAM = _DefaultProgram()


def default_main_program() -> _DefaultProgram:
    return _DEFAULT_PROGRAM


default_startup_program = default_main_program


class LayerHelper:
    """Adds operators to a static program. Functions make one before they ask for the mode."""

    def __init__(self, layer_type: str, **kwargs: Any) -> None:
        self.layer_type, self.kwargs = layer_type, kwargs

    def append_op(self, *args: Any, **kwargs: Any) -> None:
        raise UnavailableError(f"sot builds no static program by hand, as {self.layer_type} does")

    create_variable_for_type_inference = input_dtype = append_op


def convert_dtype(dtype: Any) -> str:
    return str(np.dtype(numpy_dtype(dtype)).name)


def check_type(input: Any, input_name: str, expected_type: Any, *details: Any, **more: Any) -> None:
    """Paddle checks only while it builds a static program, and so do the other two."""


check_dtype = check_variable_and_dtype = check_type


def _get_unique_endpoints(trainer_endpoints: Iterable[str]) -> set[str]:
    """One `host:port` for each machine."""
    by_host = {each.split(":")[0]: each for each in sorted(trainer_endpoints, reverse=True)}
    return set(by_host.values())


class FusedLinear(nn.Linear):
    """`Linear`, whose bias the compiler fuses in any case."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        transpose_weight: bool = False,
        name: str | None = None,
    ) -> None:
        if transpose_weight:
            raise UnavailableError("FusedLinear cannot store its weight transposed")
        super().__init__(in_features, out_features, weight_attr, bias_attr, name)
