"""Starts a job from Python, whose ranks each call one function."""

from __future__ import annotations

import atexit
import multiprocessing.spawn
import pickle
import subprocess
import sys
import tempfile
from collections.abc import Callable, Iterable
from typing import Any

from .._alias import install_as_paddle
from .._threads import allowed_cores
from ..mpi import world
from ..mpi.job import Job

_IN_EACH_RANK = f"import sys, {__name__} as spawning; spawning.run_rank(sys.argv[1])"
_is_importing = False


def run_rank(path: str) -> None:
    global _is_importing
    with open(path, "rb") as file:
        is_paddle, preparation = pickle.load(file)
        if is_paddle:
            install_as_paddle()
        _is_importing = True
        multiprocessing.spawn.prepare(preparation)  # imports the script, where the function is
        _is_importing = False
        function, args = pickle.load(file)
    function(*args)


class Spawned:
    def __init__(self, function: Callable[..., Any], args: Any, ranks: int, daemon: bool) -> None:
        preparation = multiprocessing.spawn.get_preparation_data("rank")
        del preparation["authkey"]
        self._call = tempfile.NamedTemporaryFile(prefix="sot-spawn-")  # noqa: SIM115
        pickle.dump((sys.modules.get("paddle") is sys.modules["sot"], preparation), self._call)
        pickle.dump((function, args), self._call)
        self._call.flush()
        self._job = Job(["-c", _IN_EACH_RANK, self._call.name], ranks)
        atexit.register(self._end, daemon)

    def _end(self, daemon: bool) -> None:
        if daemon:
            self._job.process.terminate()
        self._job.wait()
        self._call.close()

    def join(self, timeout: float | None = None) -> bool:
        """Whether the job has ended within that many seconds. Raises if it has failed."""
        try:
            status = self._job.wait(timeout)
        except subprocess.TimeoutExpired:
            return False
        self._call.close()
        if status:
            raise RuntimeError(f"a rank has failed, and the job has ended with status {status}")
        return True


def spawn(
    func: Callable[..., Any],
    args: Iterable[Any] = (),
    nprocs: int = -1,
    join: bool = True,
    daemon: bool = False,
    **options: Any,
) -> Spawned:
    """Call `func(*args)` in new processes, by default one for each core or each of `gpus`.

    As with `multiprocessing`, a script must call this under `if __name__ == "__main__":`.
    """
    if world.SIZE > 1 or _is_importing:
        raise RuntimeError('a rank cannot spawn: put the call under `if __name__ == "__main__":`')
    if unknown := options.keys() - {"gpus", "backend", "start_method"}:
        raise TypeError(f"spawn has no option {min(unknown)!r}; for several machines, use launch")
    if options.get("backend") not in (None, "auto", "gloo", "mpi"):
        raise ValueError(f"the backend {options['backend']!r} is not for CPUs; ranks talk by MPI")
    if options.get("start_method") not in (None, "spawn"):
        raise ValueError("ranks are new processes, so start_method can only be 'spawn'")
    if nprocs == -1:
        nprocs = len(options["gpus"].split(",") if options.get("gpus") else allowed_cores())
    started = Spawned(func, tuple(args), nprocs, daemon)
    if join:
        started.join()
    return started
