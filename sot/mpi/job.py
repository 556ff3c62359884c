"""Starts the ranks of a job."""

from __future__ import annotations

import importlib.util
import json
import os
import shutil
import signal
import subprocess
import sys
import sysconfig
import tempfile
from collections.abc import Sequence

_ON_ONE_MACHINE = {"UCX_TLS": "self,sm", "FI_PROVIDER": "shm"}  # MPICH then opens no port
# Open MPI otherwise refuses to start more ranks than there are physical cores.
_OVERSUBSCRIBE = {
    "OMPI_MCA_rmaps_base_oversubscribe": "1",
    "PRTE_MCA_rmaps_default_mapping_policy": ":oversubscribe",
}


def _mpiexec() -> str:
    """The one that was installed with this Python's packages, or else the system's."""
    folders = os.pathsep.join([sysconfig.get_path("scripts"), *os.get_exec_path()])
    if not (
        importlib.util.find_spec("mpi4py") and (found := shutil.which("mpiexec", path=folders))
    ):
        raise RuntimeError('several ranks need mpi4py and an mpiexec: pip install "sot-jit[mpi]"')
    return found


def command(program: list[str], ranks: int, hosts: Sequence[str]) -> list[str]:
    """The words that run a program `ranks` times on each host, or else on this machine."""
    if ranks < 1:
        raise ValueError(f"a job needs at least 1 rank, not {ranks}")
    if ranks == 1 and not hosts:
        return program
    mpiexec = _mpiexec()
    if hosts:
        places, total = ",".join(f"{host}:{ranks}" for host in hosts), ranks * len(hosts)
        return [mpiexec, "--bind-to", "none", "--host", places, "-n", str(total), *program]
    if not (forker := shutil.which(f"{mpiexec}.gforker")):
        raise RuntimeError(
            f"{mpiexec} may listen on every network interface, and has no mpiexec.gforker beside "
            'it, which opens no port. Get one with pip install "sot-jit[mpi]", or accept that with '
            "python -m sot.distributed.launch --hosts localhost"
        )
    return [forker, "-n", str(ranks), *program]


class Job:
    """Ranks that each run `python ARGUMENTS`, under the watch of `rank.py`."""

    def __init__(
        self, arguments: Sequence[str], ranks: int, hosts: Sequence[str] = (), log_folder: str = ""
    ) -> None:
        self._folder = tempfile.TemporaryDirectory(prefix="sot-job-")
        launcher = None if hosts else os.getpid()
        # In hex, since mpiexec and ssh each give a meaning to some words, such as a colon.
        order = json.dumps([self._folder.name, launcher, log_folder, [*arguments]]).encode().hex()
        program = [sys.executable, "-m", "sot.mpi.rank", order]
        defaults = _OVERSUBSCRIBE if hosts else _ON_ONE_MACHINE
        try:
            # In a session of its own, so that Ctrl-C reaches each rank once, by way of `wait`.
            words, environment = command(program, ranks, hosts), defaults | os.environ
            self.process = subprocess.Popen(words, env=environment, start_new_session=True)
        except BaseException:
            self._folder.cleanup()
            raise

    def wait(self, seconds: float | None = None) -> int:
        """The exit status, which is 0 only if every rank's was."""
        try:
            status = self.process.wait(seconds)
        except KeyboardInterrupt:
            self.process.send_signal(signal.SIGINT)
            raise
        has_failed = os.path.exists(os.path.join(self._folder.name, "failed"))
        self._folder.cleanup()
        self.process.returncode = 128 - status if status < 0 else status or int(has_failed)
        return self.process.returncode
