"""What a `Job` has `mpiexec` start. It runs one rank on its share of the cores, and watches it.

Launchers differ in which failures they notice, so the watchers of one machine tell each other,
by files in the job's folder.
"""

from __future__ import annotations

import contextlib
import json
import os
import signal
import subprocess
import sys
from pathlib import Path
from typing import Any

from .._threads import allowed_cores
from . import world

_POLL_SECONDS = 0.1
_SECONDS_TO_END = 5  # between SIGTERM and SIGKILL
_signals: list[int] = []  # those that have yet to be passed on to the program


def _position(core: int) -> tuple[int, ...]:
    """Sorts the threads of one physical core together, and the cores of one socket."""
    folder = Path(f"/sys/devices/system/cpu/cpu{core}/topology")
    try:
        return tuple(int((folder / x).read_text()) for x in ("physical_package_id", "core_id"))
    except OSError:
        return (0, core)


def share_of(cores: list[int], rank: int, ranks: int) -> list[int]:
    """Equal runs, since the slowest rank sets the pace. Too few cores are dealt in turn."""
    each = len(cores) // ranks
    return cores[rank * each :][:each] if each else [cores[rank % len(cores)]]


def _logging(log: Path, shown: Any) -> subprocess.Popen[bytes]:
    log.parent.mkdir(parents=True, exist_ok=True)
    return subprocess.Popen(["tee", "-ai", "--", log], stdin=subprocess.PIPE, stdout=shown)


def _say(text: str) -> None:
    print(f"sot.distributed: rank {world.RANK} {text}", file=sys.stderr, flush=True)


def _has_ended(process: int) -> bool:
    try:
        os.kill(process, 0)
    except ProcessLookupError:
        return True
    return False


def _must_end(folder: Path, parent: int, launcher: int | None) -> bool:
    if (folder / "absent").exists() and (folder / f"joined {world.RANK}").exists():
        _say("waits for a rank that has exited without joining the job")
        return True
    is_orphaned = os.getppid() != parent or (launcher is not None and _has_ended(launcher))
    return is_orphaned or (folder / "failed").exists()


def _watch(program: subprocess.Popen[bytes], folder: Path, launcher: int | None) -> int:
    parent = os.getppid()
    while program.returncode is None and not _must_end(folder, parent, launcher):
        while _signals:
            program.send_signal(_signals.pop(0))
        with contextlib.suppress(subprocess.TimeoutExpired):
            program.wait(_POLL_SECONDS)
    if (status := program.returncode) is None:
        program.terminate()
        with contextlib.suppress(subprocess.TimeoutExpired):
            program.wait(_SECONDS_TO_END)
        program.kill()
        status = 1
    elif status < 0:
        _say(f"was killed by {signal.Signals(-status).name}")
    elif status:
        _say(f"has failed with status {status}")
    if folder.is_dir() and (status or not (folder / f"joined {world.RANK}").exists()):
        (folder / ("failed" if status else "absent")).touch()
    return 128 - status if status < 0 else status


def main(folder: str, launcher: int | None, log_folder: str, arguments: list[str]) -> int:
    for number in (signal.SIGINT, signal.SIGTERM):
        signal.signal(number, lambda number, _: _signals.append(number))
    cores = share_of(sorted(allowed_cores(), key=_position), world.LOCAL_RANK, world.LOCAL_SIZE)
    if hasattr(os, "sched_setaffinity"):
        os.sched_setaffinity(0, cores)
    os.environ.setdefault("OMP_NUM_THREADS", str(len(cores)))
    os.environ.setdefault("PYTHONUNBUFFERED", "1")  # a rank's output goes through a pipe
    os.environ[world.FOLDER_VARIABLE] = folder
    os.environ.update(  # Paddle's projects read these
        PADDLE_TRAINER_ID=str(world.RANK),
        PADDLE_TRAINERS_NUM=str(world.SIZE),
        PADDLE_RANK_IN_NODE=str(world.LOCAL_RANK),
        PADDLE_LOCAL_SIZE=str(world.LOCAL_SIZE),
    )
    with contextlib.ExitStack() as stack:
        streams: dict[str, Any] = {}
        if log_folder:
            log = Path(log_folder, f"workerlog.{world.RANK}")
            shown = {"stdout": subprocess.DEVNULL if world.RANK else 1, "stderr": 2}
            streams = {k: stack.enter_context(_logging(log, to)).stdin for k, to in shown.items()}
        # MPI finds its launcher through a descriptor that the program must inherit.
        program = subprocess.Popen(
            [sys.executable, *arguments], close_fds=False, process_group=0, **streams
        )
        return _watch(program, Path(folder), launcher)


if __name__ == "__main__":
    sys.exit(main(*json.loads(bytes.fromhex(sys.argv[1]))))
