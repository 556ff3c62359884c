"""Makes the errors of a trace read as errors of the user's own code."""

from __future__ import annotations

import re
from pathlib import Path
from types import TracebackType

from ..program.builder import MARK
from ..program.errors import Dygraph2StaticException, is_ours, refusal, show
from ..program.steps import Place
from .trace import Trace


def _entries(error: Exception) -> list[TracebackType]:
    entries, entry = [], error.__traceback__
    while entry is not None:
        entries.append(entry)
        entry = entry.tb_next
    return entries


def users_frames(error: Exception) -> TracebackType | None:
    """Its traceback, without the frames that only rewriting put there."""
    kept = None
    for entry in reversed(_entries(error)):
        filename = entry.tb_frame.f_code.co_filename
        if not (is_ours(filename) and Path(filename).parent.name in ("ast_transformer", "program")):
            kept = TracebackType(kept, entry.tb_frame, entry.tb_lasti, entry.tb_lineno)
    return kept


def unbound_error(error: Exception, trace: Trace) -> Exception | None:
    """The true cause, if this came of reading a variable that two paths could not agree on."""
    named = re.search(r"variable '(.+?)'", str(error)) if isinstance(error, NameError) else None
    lost = [each for each in trace.lost.values() if named and each.holder.name == named[1]]
    if not lost:
        return None
    _, reason, advice, place = lost[-1]
    last = _entries(error)[-1]
    read = Place(last.tb_frame.f_code.co_filename, last.tb_lineno, last.tb_frame.f_code.co_name)
    return refusal(f"{reason}{show(place)}\nand is then read:", advice, read)


def annotate(error: Exception, trace: Trace) -> None:
    if any(isinstance(arg, str) and MARK.search(arg) for arg in error.args):
        error.args = tuple(
            MARK.sub("?", arg) if isinstance(arg, str) else arg for arg in error.args
        )
        error.add_note("Each ? is a value that is only known when the program runs.")
    if len(trace.regions) > 1 and not isinstance(error, Dygraph2StaticException):
        error.add_note("This was raised while tracing, which follows both ways of a tensor's test.")
