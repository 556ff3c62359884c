"""Native code is written in the middle of the user's call, which a fault in it must not end."""

from __future__ import annotations

from collections.abc import Callable

from ... import _events, _forks


def safely(advance: Callable[[], bool]) -> bool:
    """Take a step towards tier 2, and give whether to take another later."""
    try:
        with _forks.postponed():
            return advance()
    except Exception as error:
        import traceback

        *_, (frame, line) = traceback.walk_tb(error.__traceback__)
        if not frame.f_globals.get("__name__", "").startswith("sot."):  # a signal handler's
            raise
        if isinstance(error, RecursionError):
            return True
        _events.record_fault(error, (frame.f_code.co_filename, line, frame.f_code.co_name))
        return False
