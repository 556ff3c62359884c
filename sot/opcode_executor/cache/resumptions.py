"""The ways from translated code into Python, each assembled when it is first taken."""

from __future__ import annotations

from collections.abc import Iterable
from typing import TYPE_CHECKING

from ... import _forks
from ..._cfast.frames import dispatch
from ..._cfast.frames.pacing import Alert
from ..bytecode import assembler

if TYPE_CHECKING:
    from .sites import CodeCache, CodeSite


class Resumption(dispatch.Resume):
    """It stops at all of its `stops`, and at the top of its `loops` when their pacers say so."""

    throws = False

    def __init__(
        self, cache: CodeCache, position: int, stops: set[int], loops: Iterable[range] = ()
    ) -> None:
        self.cache, self.position = cache, position
        self.paced = {loop.start: cache.pacer(loop) for loop in loops}
        self.alerts: dict[int, Alert] = {}
        self.stop_positions = sorted({*stops, *self.paced})
        self.stops = [None] * len(self.stop_positions)

    @_forks.postponed()
    def assemble(self) -> None:
        self.code = assembler.assemble(
            self.cache.code,
            self.cache.flow,
            self.position,
            self.stop_positions,
            self.awaits_callee,
            self.alerts | self.paced,
            self.throws,
        )

    @_forks.postponed()
    def find_stop(self, number: int) -> CodeSite:
        return self.cache.site(self.stop_positions[number])


class Throwing(Resumption):
    """The instruction at its position has failed, and its handlers come first."""

    throws = True


class Awaiting(Resumption):
    """The call at its position is under way. If it `has_instance`, that is on the stack."""

    def __init__(
        self, cache: CodeCache, position: int, stops: set[int], has_instance: bool
    ) -> None:
        super().__init__(cache, position, stops)
        self.awaits_callee, self.has_instance = True, has_instance
        self.attribute = cache.decoded.unit(position).attribute_read if has_instance else None


class Shortcut(Resumption):
    """Goes to a site with no Python on the way, unless a signal or a thread is due its turn."""

    def __init__(self, site: CodeSite, skips_site: bool = False) -> None:
        super().__init__(site.cache, site.position, {site.position})
        self.leads_to, self.stops, self.skips_site = site, [site], skips_site


class Waiting(Resumption):
    """Runs plain until a translation can be afforded, and then stops at the top of a loop."""

    def __init__(self, cache: CodeCache, position: int, is_long: bool) -> None:
        """Counting the turns of an innermost loop slows it, so a long wait does without that."""
        loops = cache.flow.source_loops
        outer = {x for x in loops if any(y != x and y.start in x for y in loops)}
        inner = {x for x in loops if any(y != x and x.start in y for y in loops)} - outer
        paced = [x for x in loops if not (is_long and x in inner) or x.start in cache.positions()]
        super().__init__(cache, position, set(), loops=paced)
        self.pacers = tuple(self.paced.values())
        if cache.family.is_unasked:
            calls = (x for x in cache.flow.calls if not any(x in loop for loop in cache.flow.loops))
            self.alerts = dict.fromkeys(calls, Alert())
