"""How many threads the kernels may use."""

from __future__ import annotations

import operator
import os

from ._cfast import kernels


def set_num_threads(count: int) -> None:
    """Let each kernel use up to this many threads. Results do not depend on it."""
    count = operator.index(count)
    if not 1 <= count <= kernels.MAX_THREADS:
        raise ValueError(f"the number of threads must be 1 to {kernels.MAX_THREADS}, not {count}")
    kernels.set_thread_count(count)


def get_num_threads() -> int:
    """At first `OMP_NUM_THREADS`, or else the number of CPUs that the process may run on."""
    return kernels.thread_count()


def _default() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if asked.isdecimal() and int(asked):
        return int(asked)
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


set_num_threads(min(_default(), kernels.MAX_THREADS))
