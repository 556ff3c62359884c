"""Native code is written in the middle of the user's call, which a fault in it must not end."""

from __future__ import annotations

from collections.abc import Callable

from ... import _events, _forks
from ..._errors import is_interruption


def safely(advance: Callable[[], bool]) -> bool:
    """Take a step towards tier 2, and give whether to take another later."""
    try:
        with _forks.postponed():
            return advance()
    except Exception as error:
        import traceback

        *_, (frame, line) = traceback.walk_tb(error.__traceback__)
        is_a_handlers = not frame.f_globals.get("__name__", "").startswith("sot.")
        if is_a_handlers or is_interruption(error):
            raise
        if isinstance(error, RecursionError):
            return True
        _events.record_fault(error, (frame.f_code.co_filename, line, frame.f_code.co_name))
        return False
