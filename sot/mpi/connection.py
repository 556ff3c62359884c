"""Starts MPI, waits for its requests, and leaves without stranding the other ranks.

MPI lets a rank wait for ever for one that has ended. So every operation is counted on its
*channel*, and a rank that exits sends all the others its counts, as a *farewell*. Whoever waits
for an operation that the farewell does not cover raises an error. Ranks that are busy with
something else, such as writing a checkpoint, get to finish it.
"""

from __future__ import annotations

import atexit
import collections
import functools
import os
import sys
import threading
import time
from collections.abc import Callable, Hashable, Iterable, Sequence
from pathlib import Path
from typing import Any

from .. import _threads
from . import world

# A rank that waits spins at first, and then naps. Yielding instead would cost it a whole time
# slice for each message, on a machine that has other work.
_SPIN_SECONDS, _NAP_SECONDS = 0.002, 0.001
_BUSY_SECONDS = 0.0001  # a test that takes this long has moved data, and more is likely to follow


class Connection:
    def __init__(self, mpi: Any) -> None:
        self.mpi = mpi
        self.world, self._farewells = mpi.COMM_WORLD.Dup(), mpi.COMM_WORLD.Dup()
        self.lock = threading.RLock()  # MPI is called by one thread at a time
        self.counts: collections.Counter[Hashable] = collections.Counter()
        self.unfinished: set[Task] = set()  # keeps alive the memory that MPI is using
        self._departed: dict[int, collections.Counter[Hashable]] = {}
        self._process, self.is_leaving = os.getpid(), False
        self._share_cores()
        atexit.register(self._leave)

    def _share_cores(self) -> None:
        """Ranks that may run on the same cores divide the threads among themselves."""
        cores, machine = _threads.allowed_cores(), self.world.Split_type(self.mpi.COMM_TYPE_SHARED)
        _threads.share_with(machine.allgather(cores).count(cores))

    @property
    def is_ours(self) -> bool:
        """False in a forked child, which is no rank."""
        return os.getpid() == self._process

    def departed(self) -> dict[int, collections.Counter[Hashable]]:
        """The counts of each rank that has exited."""
        with self.lock:
            while message := self._farewells.improbe():
                rank, counts = message.recv()
                self._departed[rank] = counts
        return self._departed

    def _leave(self) -> None:
        if not self.is_ours or self.mpi.Is_finalized():
            return
        others = [rank for rank in range(world.SIZE) if rank != world.RANK]
        with self.lock:
            self.is_leaving = True  # the counts are final
            sent = [self._farewells.isend((world.RANK, self.counts), rank) for rank in others]
        while len(self.departed()) < len(others):
            time.sleep(_NAP_SECONDS)
        with self.lock:
            self.mpi.Request.Waitall(sent)
        try:
            for task in list(self.unfinished):
                task.wait()
        except (RuntimeError, TimeoutError) as error:  # MPI cannot cancel a collective
            print(f"sot.distributed: the job has failed: {error}", file=sys.stderr)
            sys.stdout.flush()
            sys.stderr.flush()
            self.world.Abort(1)


@functools.cache
def connect() -> Connection:
    """Every rank must call this. Only a job of several ranks needs it."""
    if os.path.isdir(folder := os.environ.get(world.FOLDER_VARIABLE, "")):
        Path(folder, f"joined {world.RANK}").touch()
    try:
        from mpi4py import MPI
    except (ImportError, RuntimeError) as error:
        raise RuntimeError(
            f'a job of {world.SIZE} ranks needs MPI: pip install "sot-jit[mpi]" ({error})'
        ) from None
    if (size := MPI.COMM_WORLD.size) != world.SIZE:
        raise RuntimeError(
            f"mpiexec started {world.SIZE} ranks, but MPI sees {size}: they belong to different "
            "installations of MPI. `python -m sot.distributed.launch` finds the right mpiexec"
        )
    return Connection(MPI)


class Task:
    """An operation that has been started. `then` is called once it is over."""

    def __init__(self) -> None:
        self.then: Callable[[], object] = bool

    def _test(self) -> bool:
        return True

    def is_completed(self) -> bool:
        if is_over := self._test():
            then, self.then = self.then, bool
            then()
        return is_over

    def wait(self) -> bool:
        before = last_busy = time.monotonic()
        while not self.is_completed():
            now = time.monotonic()
            if now - before > _BUSY_SECONDS:
                last_busy = now
            elif now - last_busy > _SPIN_SECONDS:
                time.sleep(min((now - last_busy) / 32, _NAP_SECONDS))
            before = time.monotonic()
        return True

    def advance_in_background(self) -> None:
        """MPI moves data only while it is being called, so have a thread keep calling it."""
        mpi = connect().mpi
        if mpi.Query_thread() >= mpi.THREAD_SERIALIZED:
            threading.Thread(target=self._advance, name="sot-mpi", daemon=True).start()

    def _advance(self) -> None:
        try:
            while not self._test():
                time.sleep(_NAP_SECONDS)
        except (RuntimeError, TimeoutError):
            pass  # whoever waits for the task gets the same error


class Request(Task):
    """`start()` gives MPI's request. `peers` are the ranks that must count the same operation."""

    def __init__(
        self,
        what: str,
        start: Callable[[], Any],
        channel: Hashable,
        peers: Sequence[int],
        seconds: float | None,
    ) -> None:
        super().__init__()
        self._connection = connection = connect()
        if not connection.is_ours:
            raise RuntimeError(f"{what} is called in a child process of rank {world.RANK}")
        self._what, self._channel, self._peers = what, channel, peers
        self._start = start  # it holds the arrays
        self._deadline = None if seconds is None else time.monotonic() + seconds
        with connection.lock:
            if connection.is_leaving:
                raise RuntimeError(f"{what} is called after rank {world.RANK} has left the job")
            self._request = start()
            connection.counts[channel] += 1
            self._number = connection.counts[channel]
            connection.unfinished.add(self)

    def _has_ended(self) -> bool:
        mpi = self._connection.mpi
        try:
            return bool(self._request.Test())
        except mpi.Exception as error:
            if error.Get_error_class() != mpi.ERR_TRUNCATE:
                raise
            return True  # a tensor that is too large, which `recv` reports from its header

    def _test(self) -> bool:
        connection = self._connection
        with connection.lock:
            if self not in connection.unfinished or self._has_ended():
                connection.unfinished.discard(self)
                return True
            for rank, counts in connection.departed().items():
                if rank in self._peers and counts[self._channel] < self._number:
                    raise RuntimeError(
                        f"rank {rank} has exited, and rank {world.RANK} waits for it in "
                        f"{self._what}. It has failed, or has had fewer batches"
                    )
        if self._deadline is not None and time.monotonic() > self._deadline:
            raise TimeoutError(f"rank {world.RANK} has waited too long in {self._what}")
        return False


class Series(Task):
    """Operations that are each started when the one before is over, the first after `earlier`."""

    def __init__(self, earlier: Task, starts: Iterable[Callable[[], Task]]) -> None:
        super().__init__()
        self._current, self._starts = earlier, collections.deque(starts)
        self._lock = threading.Lock()

    def _test(self) -> bool:
        with self._lock:
            while (is_over := self._current._test()) and self._starts:
                self._current = self._starts.popleft()()
            if is_over:
                self._current = Task()  # lets go of the arrays
            return is_over
