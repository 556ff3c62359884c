"""Where tensors live, which is always the CPU."""

from __future__ import annotations

from typing import Any

from .dtypes import Permanent


class CPUPlace(Permanent):
    __module__ = "sot"
    __slots__ = ()

    def __new__(cls) -> CPUPlace:
        return CPU

    def __repr__(self) -> str:
        return "Place(cpu)"

    def is_cpu_place(self) -> bool:
        return True

    def is_gpu_place(self) -> bool:
        return False


class Device(str, Permanent):
    """A place as PyTorch has it."""

    __slots__ = ()
    type, index = "cpu", None  # type: ignore[assignment]


CPU, DEVICE = object.__new__(CPUPlace), Device("cpu")


def check_place(place: Any) -> None:
    if place is not CPU and not (isinstance(place, str) and place.lower() in ("cpu", "cpu:0")):
        raise ValueError(f"sot runs on the CPU alone, so {place!r} is no place for a tensor")
