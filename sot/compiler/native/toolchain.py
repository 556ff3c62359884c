"""Finds the system's C compiler, and runs it as a child process that nobody waits for.

Whoever wants a result asks again later. There is no thread for a fork or an exit to join.
"""

from __future__ import annotations

import contextlib
import functools
import os
import platform
import shlex
import shutil
import signal
import sys
import tempfile
import time
from pathlib import Path

# Results must match NumPy's in every bit, so no fused multiply-add.
FLAGS = ["-O3", "-ffp-contract=off", "-fno-math-errno", "-fno-strict-aliasing", "-fPIC", "-shared"]
FLAGS += ["-w", "-pipe", "-fno-tree-slp-vectorize"]  # packing numbers lengthens a recurrence
if platform.machine() == "x86_64":
    FLAGS += ["-march=native", "-mprefer-vector-width=512"]
else:
    FLAGS += ["-mcpu=native"]
TIMEOUT = 60.0  # seconds


def find_compiler() -> list[str] | None:
    """The command that `CC` names, if it is set, or else the first of the usual ones."""
    return _find(os.environ.get("CC", ""), os.environ.get("PATH"))


@functools.cache
def _find(chosen: str, path: str | None) -> list[str] | None:
    try:
        candidates = [shlex.split(chosen)] if chosen.strip() else [["cc"], ["gcc"], ["clang"]]
    except ValueError:
        return None
    for name, *arguments in candidates:
        if found := shutil.which(name, path=path):
            return [os.path.abspath(found), *arguments]
    return None


@functools.cache
def _processor() -> str:
    """What `-march=native` would look at."""
    wanted = (
        "vendor_id",
        "cpu family",
        "model",
        "flags",
        "Features",
        "CPU implementer",
        "CPU part",
    )
    lines = []
    with contextlib.suppress(OSError), open("/proc/cpuinfo") as info:
        while (line := info.readline()).strip():
            lines += [line] * line.startswith(wanted)
    return "".join(lines) or platform.node()


def identity(compiler: list[str]) -> str:
    """All that decides what a source compiles to, found without running anything."""
    file = os.stat(compiler[0])
    build = os.path.realpath(compiler[0]), file.st_size, file.st_mtime_ns
    return repr((compiler[1:], build, FLAGS, sys.platform, platform.machine(), _processor()))


class CompilerError(Exception):
    pass


class Job:
    def __init__(self, compiler: list[str], source: str) -> None:
        self.folder = Path(tempfile.mkdtemp(prefix="sot-"))
        source_file, log = self.folder / "unit.c", self.folder / "log"
        command = [*compiler, *FLAGS, "-o", str(self.folder / "unit.so"), str(source_file), "-lm"]
        try:
            source_file.write_text(source)
            self.pid: int | None = os.posix_spawn(
                command[0],
                command,
                {**os.environ, "TMPDIR": str(self.folder)},
                file_actions=[
                    (os.POSIX_SPAWN_OPEN, 0, os.devnull, os.O_RDONLY, 0),
                    (os.POSIX_SPAWN_OPEN, 1, log, os.O_WRONLY | os.O_CREAT, 0o600),
                    (os.POSIX_SPAWN_DUP2, 1, 2),
                ],
                setpgroup=0,  # to be stopped with its own children, and spared by Ctrl-C
            )
        except BaseException:
            shutil.rmtree(self.folder, ignore_errors=True)
            raise
        self.deadline = time.monotonic() + TIMEOUT

    def result(self) -> bytes | None:
        """The library, or None while the compiler runs."""
        assert self.pid is not None
        try:
            finished, status = os.waitpid(self.pid, os.WNOHANG)
        except ChildProcessError:  # the program collected it, or ignores its children
            finished, status = self.pid, 0
        if not finished and time.monotonic() < self.deadline:
            return None
        try:
            if not finished:
                raise CompilerError(f"it did not finish in {TIMEOUT:g} s")
            self.pid, library = None, self.folder / "unit.so"
            if status or not library.exists():
                lines = (self.folder / "log").read_text(errors="replace").strip().splitlines()
                first = next((line for line in lines if "error" in line), lines[0] if lines else "")
                raise CompilerError(first[:200] or f"status {os.waitstatus_to_exitcode(status)}")
            return library.read_bytes()
        finally:
            self.stop()

    def stop(self) -> None:
        if self.pid is not None:
            with contextlib.suppress(OSError):
                os.killpg(self.pid, signal.SIGKILL)
                os.waitpid(self.pid, 0)
            self.pid = None
        shutil.rmtree(self.folder, ignore_errors=True)
