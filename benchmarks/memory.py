"""Resident memory, which unlike tracemalloc sees every engine's allocator. Linux only."""

import ctypes
import gc
from pathlib import Path

import numpy as np


def settle_allocator() -> None:
    """Put malloc in the state that it reaches in a long-running program.

    glibc gives blocks back to the kernel until it has seen a larger one freed (up to 32 MiB).
    NumPy's temporaries would page-fault in one process and not in the next, depending on what
    the engine happened to allocate, and the ratios of two engines could not be compared.
    """
    np.empty(31 * 2**20, np.uint8)


def reset_peak() -> int | None:
    """Restart the high-water mark and return the bytes now resident, if the system can."""
    gc.collect()
    try:
        # Freed memory that stayed resident could be reused without showing.
        ctypes.CDLL(None).malloc_trim(0)
        Path("/proc/self/clear_refs").write_text("5")
    except (AttributeError, OSError):
        return None
    return peak()


def peak() -> int:
    status = Path("/proc/self/status").read_text()
    return int(status.partition("VmHWM:")[2].split()[0]) * 1024
