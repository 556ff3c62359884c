"""States that Python could take over from, kept in case what follows cannot be captured."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING

from ..._errors import Unsupported

if TYPE_CHECKING:
    from .frames import Frame
    from .tracer import Tracer


class Snapshot:
    """The start of the current step in the innermost frame that can be resumed.

    A callee that has captured nothing is better called, and left to the hook, so such frames are
    left out unless `keeps_callees`.
    """

    def __init__(self, t: Tracer, keeps_callees: bool = False) -> None:
        *callers, last = itertools.takewhile(lambda frame: frame.resumable, t.frames)
        while callers and not keeps_callees and last.mark.nodes == last.first_node:
            last = callers.pop()
        self.mark, self.depth = last.mark, len(callers) + 1
        self.steps = last.steps_at_mark
        self.checks = last.mark.checks  # how many of the guards the decision to stop here needs
        self._states = [
            *((frame, frame.position, frame.slots[:], frame.stack[:]) for frame in callers),
            (last, last.position, last.slots[:], last.stack_at_mark),
        ]

    def restore(self, t: Tracer) -> list[Frame]:
        t.journal.undo(self.mark)
        for frame, *state in self._states:
            frame.position, frame.slots, frame.stack = state  # type: ignore[assignment]
        return [frame for frame, *_ in self._states]


class Stop(BaseException):
    """Ends the trace at a snapshot, however far it has come since."""

    def __init__(self, snapshot: Snapshot, reason: Unsupported) -> None:
        self.snapshot, self.reason = snapshot, reason
