"""Does work in a copy of the process, so that the program itself never sees it.

A fork copies every input, globals and random state included, and nothing that a copy does to its
memory reaches the program. A copy gives up rather than touch anything outside itself.
"""

from __future__ import annotations

import contextlib
import os
import pickle
import random
import signal
import stat
import sys
import time
import warnings
from collections.abc import Callable, Iterator
from typing import Any, NoReturn, TypeVar

import numpy.random  # noqa: F401  (or each copy would seed its own)

from .._cfast.frames import dispatch

T = TypeVar("T")
ENDED = "it ends the process"
_IDLE_SECONDS = 2.0
_WRITING = os.O_WRONLY | os.O_RDWR
_OUTSIDE = (
    *("subprocess.", "socket.", "shutil.", "sqlite3.", "ctypes.call", "builtins.input"),
    *("os.system", "os.exec", "os.fork", "os.spawn", "os.posix_spawn", "os.kill", "os.remove"),
    *("os.rename", "os.mkdir", "os.rmdir", "os.link", "os.symlink", "os.truncate", "os.ch"),
)


def _open_files() -> Iterator[tuple[int, bool]]:
    """Each descriptor, and whether it only reads a regular file."""
    import fcntl

    for descriptor in map(int, os.listdir("/dev/fd")):
        with contextlib.suppress(OSError):
            writes = fcntl.fcntl(descriptor, fcntl.F_GETFL) & _WRITING
            yield descriptor, stat.S_ISREG(os.fstat(descriptor).st_mode) and not writes


def _shares_memory() -> bool:
    """Whether a copy's writes could reach a mapped file or another process. Only Linux tells."""
    with contextlib.suppress(OSError), open("/proc/self/maps", "rb") as maps:
        return any(line.split()[1] == b"rw-s" and b"/sem." not in line for line in maps)
    return False


def _isolate(answer: Callable[[object], NoReturn], keep: int, audits: bool) -> None:
    nowhere = os.open(os.devnull, os.O_RDWR)
    for descriptor, is_harmless in list(_open_files()):
        if not is_harmless and descriptor != keep:
            os.dup2(nowhere, descriptor)
    sys.dont_write_bytecode = True
    busy_until = [time.process_time()]

    def audit(event: str, args: tuple[Any, ...]) -> None:
        if event.startswith(_OUTSIDE) or (event == "open" and args[2] & _WRITING):
            answer("it writes files or reaches outside the process")

    def watch_for_deadlock(*_: object) -> None:
        if time.process_time() - busy_until[0] < 0.001:
            answer("it waits for a thread or for input")
        busy_until[0] = time.process_time()

    if audits:
        sys.addaudithook(audit)
        signal.signal(signal.SIGALRM, watch_for_deadlock)
        signal.setitimer(signal.ITIMER_REAL, _IDLE_SECONDS, _IDLE_SECONDS)


def in_a_copy(work: Callable[[], T], audits: bool = True) -> T | str:
    """What `work` returns, or why that cannot be known."""
    if _shares_memory():
        return "the program has writable shared memory"
    offsets = {fd: os.lseek(fd, 0, os.SEEK_CUR) for fd, harmless in _open_files() if harmless}
    (reader, writer), seeds = os.pipe(), random.getstate()

    def answer(outcome: object) -> NoReturn:
        try:
            pickle.dump(outcome, pipe)
            pipe.flush()
        finally:
            os._exit(0)

    with warnings.catch_warnings(action="ignore"):  # of forking a process that has threads
        child = os.fork()
    if not child:
        pipe = os.fdopen(writer, "wb")
        try:
            random.setstate(seeds)  # the module seeds itself anew in a child
            dispatch.observe(False, None)
            _isolate(answer, writer, audits)
            answer(work())
        except BaseException as error:
            answer(f"looking at its values raised {type(error).__name__}")
    os.close(writer)
    try:
        with open(reader, "rb") as answers:
            return pickle.load(answers)  # type: ignore[no-any-return]
    except (EOFError, pickle.UnpicklingError):
        return ENDED
    finally:
        with contextlib.suppress(OSError):
            os.kill(child, signal.SIGKILL)
            os.waitpid(child, 0)
        for descriptor, offset in offsets.items():  # a fork shares these
            os.lseek(descriptor, offset, os.SEEK_SET)
