"""One run of the C compiler, out of the program's sight.

A shell supervises it, and is no child of ours, so `os.wait` never meets either. Whoever wants the
result asks again later: there is no thread for a fork or an exit to join.
"""

from __future__ import annotations

import contextlib
import os
import shutil
import signal
import socket
import tempfile
import time
from collections.abc import Sequence

from ..._cfast.machine.spawning import run_unseen
from .toolchain import FLAGS

TIMEOUT = 60.0  # seconds
_TIME_TO_STOP = 1.0

# Its input is a socket, whose other end closes however this process ends. It then stops the
# compiler and removes the folder. Otherwise it writes the library or the compiler's messages to its
# output, and sends the compiler's exit status back through the socket.
_SUPERVISOR = """
folder=$1
shift
exec 3<&0
{
    trap 'trap "" TERM; wait $watcher; command -p rm -rf "$folder"; kill -s KILL -- -$$' TERM
    { read -r _ <&3; kill -s TERM -- -$$; } &
    watcher=$!
    "$@" >"$folder/log" 2>&1 3<&- &
    wait $!
    status=$?
    if [ $status = 0 ] && command -p cat "$folder/unit.so"; then
        status=done
    else
        command -p cat "$folder/log"
    fi
    echo $status >&3
    kill -s TERM -- -$$
} &
"""


class CompilerError(Exception):
    pass


class Job:
    def __init__(self, compiler: list[str], source: str, options: Sequence[str] = ()) -> None:
        self.deadline = time.monotonic() + TIMEOUT
        with contextlib.ExitStack() as undo:
            self._output = undo.enter_context(tempfile.TemporaryFile(buffering=0))
            self._socket, theirs = map(undo.enter_context, socket.socketpair())
            self._socket.setblocking(False)
            theirs.setblocking(True)  # whatever `socket.setdefaulttimeout` says
            self._folder = folder = tempfile.mkdtemp(prefix="sot-")
            undo.callback(shutil.rmtree, folder, ignore_errors=True)
            with open(f"{folder}/unit.c", "w") as file:
                file.write(source)
            command = [*compiler, *FLAGS, *options, "-o", f"{folder}/unit.so", file.name, "-lm"]
            self._group = run_unseen(
                ["/bin/sh", "-c", _SUPERVISOR, "sot", folder, *command],
                {**os.environ, "TMPDIR": folder},
                theirs.fileno(),
                self._output.fileno(),
            )
            theirs.close()
            undo.pop_all()

    @property
    def is_over(self) -> bool:
        return self._output.closed

    def result(self) -> bytes | None:
        """The library, or None while the compiler runs."""
        try:
            status = self._socket.recv(16).decode().strip()
        except BlockingIOError:
            if time.monotonic() < self.deadline:
                return None
            self.stop()
            raise CompilerError(f"it did not finish in {TIMEOUT:g} s") from None
        try:
            self._output.seek(0)
            output = self._output.readall()
        finally:
            self.stop()
        if status == "done":
            return output
        lines = output.decode(errors="replace").strip().splitlines()
        first = next((line for line in lines if "error" in line), lines[0] if lines else "")
        raise CompilerError(first[:200] or (f"status {status}" if status else "it was killed"))

    def stop(self) -> None:
        """Returns once the supervisor has gone, and the folder with it."""
        if self.is_over:
            return
        try:
            self._socket.settimeout(_TIME_TO_STOP)
            self._socket.shutdown(socket.SHUT_WR)
            while self._socket.recv(16):
                pass
        except TimeoutError:
            with contextlib.suppress(OSError):
                os.killpg(self._group, signal.SIGKILL)
        except OSError:  # it has gone already
            pass
        finally:
            self.forget()
            shutil.rmtree(self._folder, ignore_errors=True)
        with contextlib.suppress(ChildProcessError):
            while os.getpid() == 1:  # the first process of a container is left all orphans
                os.waitpid(-self._group, 0)

    def forget(self) -> None:
        """Let go of it, as a forked child must."""
        for file in (self._socket, self._output):
            with contextlib.suppress(OSError):
                file.close()
