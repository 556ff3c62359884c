"""One piece of generated C on its way into the process: from the cache, or through the compiler."""

from __future__ import annotations

import atexit
import os
import threading
import time
from collections.abc import Callable, Sequence
from typing import TYPE_CHECKING

from ... import _flags
from ..._cfast.machine.linking import Library
from ..._version import __version__
from . import cache, toolchain

if TYPE_CHECKING:
    from .job import Job

_MAX_JOBS = 2
_lock = threading.RLock()
_unfinished: list[Unit] = []  # the first few have jobs, and the others wait their turn


def mode() -> str:
    return str(_flags.get_flags("FLAGS_sot_native")["FLAGS_sot_native"])


class Unit:
    """`write` gives the source, and `use` gets the library. `options` follow from the source."""

    def __init__(
        self, write: Callable[[], str], use: Callable[[Library], None], options: Sequence[str] = ()
    ) -> None:
        self.write, self.use, self.options = write, use, options
        self.library: Library | None = None
        self._job: Job | None = None
        self._compiler: list[str] = []
        self._key = ""
        self._failure = ""
        self.origin = ""  # of the library: "cached" or "compiled"

    @property
    def status(self) -> str:
        if mode() == "off":
            return "FLAGS_sot_native is off"
        if self.origin:
            return f"its native code was {self.origin}"
        return self._failure or ("it is being compiled" if self in _unfinished else "it is not hot")

    @property
    def is_settled(self) -> bool:
        return bool(self.origin or self._failure)

    def _find(self) -> None:
        self._compiler = toolchain.find_compiler() or []
        try:
            if not self._compiler:
                raise FileNotFoundError
            self._key = cache.key_of(__version__, self.write(), toolchain.identity(self._compiler))
        except OSError:
            self._failure = "no C compiler was found"
            return
        if (library := cache.read(self._key)) is not None:
            self._load(library, "cached")
            self._failure = ""  # what cannot be loaded is compiled afresh

    def advance(self, is_hot: bool) -> bool:
        """Use what the cache has, or else have it compiled if it is hot. Gives whether to ask
        again."""
        if not (self._key or self._failure or mode() == "off"):
            self._find()
        is_wanted = mode() == "always" or (is_hot and mode() == "auto")
        if self.is_settled or not is_wanted or not _lock.acquire(blocking=False):
            return not self.is_settled
        try:
            if self not in _unfinished:
                _unfinished.append(self)
            _tend()
        finally:
            _lock.release()
        if mode() == "always":
            wait()
        return not self.is_settled

    def _load(self, library: bytes, origin: str) -> bool:
        try:
            loaded = cache.load(library)
            if not loaded.call("is_exact"):
                self._failure = "the C compiler's arithmetic is not exact, as with -ffast-math"
                return False
            self.use(loaded)
            self.library, self.origin = loaded, origin
        except OSError as error:
            self._failure = f"its native code could not be loaded: {error}"
        return self.library is not None

    def _tend(self) -> None:
        from .job import CompilerError, Job  # a program that finds its code cached needs neither

        try:
            self._job = self._job or Job(
                self._compiler, self.write() + toolchain.SELF_TEST, self.options
            )
            if (library := self._job.result()) is not None and self._load(library, "compiled"):
                cache.write(self._key, library)
        except (OSError, CompilerError) as error:
            self._failure = f"the C compiler failed: {error}"
        finally:
            if self._job and self._job.is_over:  # whatever has been raised since
                self._job = None
                self._failure = self._failure or "its compilation was interrupted"


def _tend() -> None:
    try:
        for unit in _unfinished[:_MAX_JOBS]:
            unit._tend()
    finally:
        _unfinished[:] = [unit for unit in _unfinished if not unit.is_settled]


def wait() -> None:
    """Until nothing is being compiled."""
    while _unfinished:
        with _lock:
            _tend()
        time.sleep(0.002 if _unfinished else 0)


@atexit.register
def _stop() -> None:
    """What has finished is kept for the next process, and the rest is given up."""
    for unit in _unfinished:
        if job := unit._job:
            unit._tend()
            job.stop()
    _unfinished.clear()


def _forget_jobs() -> None:
    """They are the parent's. The child starts its own, when it finds the code hot."""
    global _lock
    _lock = threading.RLock()
    for unit in _unfinished:
        if unit._job:
            unit._job.forget()
        unit._job = None
    _unfinished.clear()


os.register_at_fork(after_in_child=_forget_jobs)
