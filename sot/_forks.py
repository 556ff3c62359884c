"""Keeps a fork from coming while another thread translates or writes native code.

That thread may hold the lock of an import or of a `cached_property`, which the child could then
never take.
"""

from __future__ import annotations

import contextlib
import os
import threading
import time
from collections.abc import Iterator

_MOST_SECONDS = 10

_gate = threading.RLock()
_inside: set[int] = set()


@contextlib.contextmanager
def postponed() -> Iterator[None]:
    """Any number of threads can be in here at once."""
    thread = threading.get_ident()
    is_outermost = thread not in _inside
    try:
        if is_outermost:
            with _gate:
                _inside.add(thread)
        yield
    finally:
        if is_outermost:
            _inside.discard(thread)


def _wait() -> None:
    _gate.acquire()
    deadline = time.monotonic() + _MOST_SECONDS
    while _inside - {threading.get_ident()} and time.monotonic() < deadline:
        time.sleep(0.001)


def _reopen_in_child() -> None:
    _inside.intersection_update([threading.get_ident()])
    _gate.release()


os.register_at_fork(before=_wait, after_in_parent=_gate.release, after_in_child=_reopen_in_child)
