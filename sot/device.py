"""There is one device, the CPU."""

from __future__ import annotations

from typing import Any

from .tensor.places import CPU, CPUPlace, check_place

__all__ = [
    "get_device",
    "is_compiled_with_cuda",
    "is_compiled_with_rocm",
    "is_compiled_with_xpu",
    "set_device",
    "synchronize",
]
__dir__ = __all__.copy


def get_device() -> str:
    return "cpu"


def set_device(device: Any) -> CPUPlace:
    check_place(device)
    return CPU


def is_compiled_with_cuda() -> bool:
    return False


is_compiled_with_rocm = is_compiled_with_xpu = is_compiled_with_cuda


def synchronize(device: Any = "cpu") -> None:
    """Every operation has finished by the time it returns, so there is nothing to wait for."""
    check_place(device)
