"""How many threads the kernels may use."""

from __future__ import annotations

import functools
import operator
import os

from ._cfast.kernels import kernels

_was_chosen = False
_sharers = 1  # how many ranks of a job run on this process's cores


def set_num_threads(count: int) -> None:
    """Let each kernel use up to this many threads. Results do not depend on it."""
    global _was_chosen
    count = operator.index(count)
    if not 1 <= count <= kernels.MAX_THREADS:
        raise ValueError(f"the number of threads must be 1 to {kernels.MAX_THREADS}, not {count}")
    kernels.set_thread_count(count)
    _was_chosen = True


def get_num_threads() -> int:
    """Until it is set, `OMP_NUM_THREADS`, or else how many CPUs the process may use."""
    follow_environment()
    return kernels.thread_count()


def _read(path: str) -> str:
    try:
        with open(path, errors="replace") as file:
            return file.read()
    except OSError:
        return ""


@functools.cache
def cpu_quotas(membership: str = "/proc/self/cgroup", root: str = "/sys/fs/cgroup") -> list[int]:
    """How many CPUs' worth of time each control group around this process allows, rounded up.

    A container sees its own group at the root, whatever path its membership names.
    """
    quotas = []
    for line in _read(membership).splitlines():
        _, controllers, path = line.split(":", 2)
        if controllers and "cpu" not in controllers.split(","):
            continue
        names = ("cpu.cfs_quota_us", "cpu.cfs_period_us") if controllers else ("cpu.max",)
        steps = [step for step in path.split("/") if step]
        for depth in range(len(steps) + 1):
            folder = os.path.join(root, controllers, *steps[:depth])
            words = " ".join(_read(f"{folder}/{name}") for name in names).split()
            if len(words) == 2 and all(word.isdecimal() and int(word) for word in words):
                quotas.append(-(-int(words[0]) // int(words[1])))
    return quotas


def _default() -> int:
    asked = os.environ.get("OMP_NUM_THREADS", "").split(",")[0].strip()
    if asked.isdecimal() and int(asked):
        return int(asked)
    cpus = os.cpu_count() or 1  # which obeys PYTHON_CPU_COUNT
    return max(1, min(cpus, len(allowed_cores()), *cpu_quotas()) // _sharers)


def allowed_cores() -> set[int]:
    if hasattr(os, "sched_getaffinity"):
        return os.sched_getaffinity(os.getpid())
    return set(range(os.cpu_count() or 1))


def share_with(processes: int) -> None:
    """Unless the user has said how many threads to use, use this process's share of its cores."""
    global _sharers
    _sharers = processes
    follow_environment()


def follow_environment() -> None:
    """Called before each translation: a worker is often limited after it has imported sot."""
    if (
        not _was_chosen
        and (count := min(_default(), kernels.MAX_THREADS)) != kernels.thread_count()
    ):
        kernels.set_thread_count(count)


follow_environment()
