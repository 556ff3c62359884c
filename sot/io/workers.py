"""The threads or processes that prepare a `DataLoader`'s batches ahead of the loop."""

from __future__ import annotations

import collections
import os
import random
import signal
import sys
import threading
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NamedTuple

import numpy as np

from .._flags import get_flags
from ..tensor.random import seed

if TYPE_CHECKING:
    from concurrent.futures import Executor, Future

EXHAUSTED = StopIteration  # what a worker gives, in place of a batch, once its stream has ended


class WorkerInfo(NamedTuple):
    id: int
    num_workers: int
    dataset: Any
    seed: int | None  # threads have none of their own


_worker = threading.local()


def get_worker_info() -> WorkerInfo | None:
    """Which worker is asking, or None outside one."""
    return getattr(_worker, "info", None)


def uses_processes() -> bool:
    """A program for Paddle expects each worker to have its own open files and random numbers."""
    chosen = get_flags()["FLAGS_sot_loader_workers"]
    is_paddle = sys.modules.get("paddle") is sys.modules["sot"]
    return chosen == "processes" or (chosen == "auto" and is_paddle and sys.platform == "linux")


def _start_thread(info: WorkerInfo, load: Callable[[Any], Any], prepare: Any) -> None:
    _worker.info, _worker.load, _worker.prepare = info, load, prepare


def _start_process(info: WorkerInfo, load: Callable[[Any], Any], prepare: Any) -> None:
    _start_thread(info, load, prepare)
    signal.signal(signal.SIGINT, signal.SIG_IGN)  # the loop hears of Ctrl-C, and ends its workers
    threading.Thread(target=_end_with_parent, daemon=True).start()
    seeds = np.random.SeedSequence(info.seed, spawn_key=[info.id]).generate_state(3).tolist()
    random.seed(seeds[0])
    np.random.seed(seeds[1])
    seed(seeds[2])


def _end_with_parent() -> None:
    import multiprocessing

    if (parent := multiprocessing.parent_process()) is not None:
        parent.join()
        os._exit(1)


def _prepare() -> int:
    if _worker.prepare is not None:
        _worker.prepare(_worker.info.id)
    return os.getpid()


def _load(request: Any) -> Any:
    return _worker.load(request)


class Workers:
    """Each is an executor of its own. They take turns, so a seed decides what each one draws."""

    def __init__(
        self,
        count: int,
        dataset: Any,
        load: Callable[[Any], Any],
        prepare: Callable[[int], Any] | None,
    ) -> None:
        import multiprocessing
        from concurrent.futures import ProcessPoolExecutor, ThreadPoolExecutor

        base_seed = int(np.random.randint(sys.maxsize)) if uses_processes() else None
        self._executors: list[Executor] = []
        self._prepared: list[Future[int]] = []
        for number in range(count):
            arguments = WorkerInfo(number, count, dataset, base_seed), load, prepare
            # A forked process inherits these arguments, so none of them has to be pickled.
            executor = (
                ThreadPoolExecutor(1, "sot-loader", _start_thread, arguments)
                if base_seed is None
                else ProcessPoolExecutor(
                    1, multiprocessing.get_context("fork"), _start_process, arguments
                )
            )
            self._executors.append(executor)
            self._prepared.append(executor.submit(_prepare))

    def results(self, requests: Iterator[Any], ahead: int, timeout: float | None) -> Iterator[Any]:
        """What `load` gives for each request, in order, until every worker is `EXHAUSTED`."""
        pending: collections.deque[tuple[int, Future[Any]]] = collections.deque()

        def ask(number: int) -> None:
            if (request := next(requests, None)) is not None:
                pending.append((number, self._executors[number].submit(_load, request)))

        try:
            for number in list(range(len(self._executors))) * ahead:
                ask(number)
            while pending:
                number, future = pending.popleft()
                if (result := self._awaited(number, future, timeout)) is not EXHAUSTED:
                    ask(number)
                    yield result
        finally:
            for _, future in pending:
                future.cancel()

    def _awaited(self, number: int, future: Future[Any], timeout: float | None) -> Any:
        from concurrent.futures import wait

        self._prepared[number].result()
        if not wait([future], timeout).done:
            # The program's exit would wait for the processes that are stuck.
            for process in {each.result() for each in self._prepared} - {os.getpid()}:
                os.kill(process, signal.SIGKILL)
            raise TimeoutError(f"worker {number} of the DataLoader gave no batch in {timeout} s")
        return future.result()

    def close(self) -> None:
        for executor in self._executors:
            executor.shutdown(wait=False, cancel_futures=True)
