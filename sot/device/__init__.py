"""There is one device, the CPU. As in Paddle, the lists and counts are of the other devices."""

from __future__ import annotations

import contextlib
from typing import Any

from .._unavailable import needing_gpu
from ..tensor import methods as _methods  # noqa: F401
from ..tensor import random
from ..tensor.functions.registry import FUNCTIONS
from ..tensor.places import CPU, CPUPlace, check_place
from . import cuda
from .cuda import device_count, empty_cache

_FOR_GPUS = needing_gpu(
    """Event IPUPlace Stream XPUPlace current_stream get_device_capability get_device_name
    get_device_properties get_stream_from_external ipc_collect max_memory_allocated
    max_memory_reserved memory_allocated memory_reserved reset_max_memory_allocated
    reset_max_memory_reserved reset_peak_memory_stats set_stream"""
)
_KINDS = "Bool", "Byte", "Char", "Double", "Float", "Half", "Int", "Long", "Short"
_CONSTRUCTORS = {f"{kind}Tensor": FUNCTIONS[f"{kind}Tensor"] for kind in _KINDS}
globals().update(_FOR_GPUS | _CONSTRUCTORS)

__all__ = [
    "StreamContext",
    "cuda",
    "device",
    "device_count",
    "device_guard",
    "empty_cache",
    "get_all_custom_device_type",
    "get_all_device_type",
    "get_available_custom_device",
    "get_available_device",
    "get_cudnn_version",
    "get_device",
    "get_rng_state",
    "is_available",
    "is_bf16_supported",
    "is_compiled_with_cinn",
    "is_compiled_with_cuda",
    "is_compiled_with_custom_device",
    "is_compiled_with_distribute",
    "is_compiled_with_ipu",
    "is_compiled_with_rocm",
    "is_compiled_with_xpu",
    "is_current_stream_capturing",
    "manual_seed",
    "set_device",
    "set_rng_state",
    "stream_guard",
    "synchronize",
]
__all__ += [*_FOR_GPUS, *_CONSTRUCTORS]
__dir__ = __all__.copy


def get_device(input: Any = None) -> Any:
    """The name of the device, or for a tensor the number of its GPU, which is -1."""
    return "cpu" if input is None else -1


def set_device(device: Any) -> CPUPlace:
    check_place(device)
    return CPU


def device(device: Any = None) -> contextlib.nullcontext[None]:
    check_place(CPU if device is None else device)
    return contextlib.nullcontext()


device_guard = device


def stream_guard(stream: None = None) -> contextlib.nullcontext[None]:
    return device(stream)


StreamContext = stream_guard


def synchronize(device: Any = None) -> None:
    """Every operation has finished by the time it returns, so there is nothing to wait for."""
    check_place(CPU if device is None else device)


def is_compiled_with_cuda() -> bool:
    return False


is_compiled_with_rocm = is_compiled_with_xpu = is_compiled_with_ipu = is_compiled_with_cuda
is_compiled_with_cinn = is_available = is_current_stream_capturing = is_compiled_with_cuda


def is_compiled_with_custom_device(device_type: str) -> bool:
    return False


def is_compiled_with_distribute() -> bool:
    return True


def is_bf16_supported(including_emulation: bool = True) -> bool:
    return False


def get_cudnn_version() -> None:
    return None


def get_all_device_type() -> list[str]:
    return []


get_all_custom_device_type = get_all_device_type
get_available_device = get_available_custom_device = get_all_device_type


def manual_seed(seed: int) -> None:
    random.seed(seed)


def get_rng_state(device: Any = None) -> Any:
    synchronize(device)
    return random.get_rng_state()[0]


def set_rng_state(new_state: Any, device: Any = None) -> None:
    synchronize(device)
    random.set_rng_state([new_state])


def get_cuda_rng_state() -> list[Any]:
    """A state for each GPU."""
    return []


def set_cuda_rng_state(state_list: list[Any]) -> None:
    if state_list:
        raise ValueError(f"there is no GPU, so the {len(state_list)} states have nowhere to go")


def disable_signal_handler() -> None:
    """Unlike Paddle, sot installs no handler for crashes."""
