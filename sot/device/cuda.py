"""What programs ask about GPUs before they use one. There are none."""

from __future__ import annotations

from .._unavailable import needing_gpu

_FOR_GPUS = needing_gpu(
    """Event Stream current_stream get_device_capability get_device_name get_device_properties
    max_memory_allocated max_memory_reserved memory_allocated memory_reserved memory_summary
    reset_max_memory_allocated reset_max_memory_reserved stream_guard synchronize"""
)
globals().update(_FOR_GPUS)

__all__ = ["device_count", "empty_cache"]
__all__ += list(_FOR_GPUS)
__dir__ = __all__.copy


def device_count() -> int:
    return 0


def empty_cache() -> None:
    """No memory is held on a GPU, so there is none to give back."""
