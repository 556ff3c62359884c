"""The site at the start of a loop, which chooses between regions and a procedure."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ... import _events
from ..._cfast.frames.pacing import LONGEST_BRIEF_TURN, count_turns
from ..._cfast.frames.runner import Runner
from ..._cfast.machine.recipes import describe_iterator
from ..cache.resumptions import Resumption, Shortcut
from ..cache.sites import CodeCache, CodeSite
from .choice import may_be_a_region
from .loops import loop_starts

if TYPE_CHECKING:
    from ..cache.records import Translation
    from ..interpreter.tracer import Tracer


_MAX_REFUSALS = 4
_FEW_TURNS = 16


class LoopSite(CodeSite):
    """A loop that is no region is run by blocks, or else by Python around its `body`."""

    prefers_blocks = False  # tests set it, to give every loop to them

    def __init__(self, cache: CodeCache, position: int) -> None:
        self.body = CodeSite(cache, position)
        super().__init__(cache, position)
        self.loop = loop_starts(cache)[position]
        self.pacer = cache.pacer(self.loop)
        self.price = cache.price_of(self.loop)
        operations = dict(cache.decoded.unit(position).operations)
        self.iterator_depth: int = operations["next"][0] if "next" in operations else 0
        self._handover = cache.run_one(position) if self.iterator_depth else Shortcut(self.body)

    def clear(self) -> None:
        super().clear()
        self.body.clear()
        self.refusal: _events.Event | None = None  # why the latest translation captured nothing
        # The steps at which a compiled loop is left, each with the site that takes over.
        self.gaps: dict[_events.Event, CodeSite] = {}

    def resume_plainly(self) -> Resumption:
        return self._handover

    def resume_past_loop(self, is_counted: bool) -> Resumption:
        return self.cache.run_past_loop(self.position, self.loop, is_counted)

    def translate(self, state: list[Any]) -> Runner | None:
        is_seldom = self._turns_seldom(state)
        if self.iterator_depth:
            state[-self.iterator_depth] = describe_iterator(state, -self.iterator_depth)
        roots, is_unasked = len(state), self.cache.family.is_unasked
        entry: Any = None
        wants_blocks = self._suits_blocks(state) and (self.prefers_blocks or not is_seldom)
        if not (wants_blocks and self._find_procedure(roots)):
            entry = super().translate(state)
        if (
            (entry and not self.refusal)
            or is_seldom
            or not (procedure := self._find_procedure(roots))
        ):
            return entry  # type: ignore[no-any-return]
        if entry and not is_unasked and len(self.entries) < _MAX_REFUSALS:
            entry.blocks = procedure  # values of other kinds may still get a region
            return entry  # type: ignore[no-any-return]
        self.entries.append(procedure)
        return procedure

    def reconsider(self, roots: int) -> Runner | None:
        """Have blocks take over from a region that keeps being left in the middle of a turn."""
        if self.procedure or not (procedure := self._find_procedure(roots)):
            return None
        self.entries.append(procedure)  # and so it is tried first
        self.forgive()
        return procedure

    def _turns_seldom(self, state: list[Any]) -> bool:
        """Then blocks would gain nothing: the functions and loops in a turn are found anyway."""
        cache, pace = self.cache, self.pacer.plain_pace if self.pacer else 0
        if cache.family.is_unasked and pace > LONGEST_BRIEF_TURN:
            return True
        is_outermost = sum(self.position in loop for loop in cache.flow.source_loops) == 1
        if not (cache.code.co_name == "<module>" and is_outermost and self.iterator_depth):
            return False
        return 0 <= count_turns(state[-self.iterator_depth]) <= _FEW_TURNS

    def _find_procedure(self, roots: int) -> Runner | None:
        return self.find_procedure(roots, self.cache.extent(self.position), self.iterator_depth)

    def _suits_blocks(self, state: list[Any]) -> bool:
        """Whether a region is so unlikely to take it, or to gain more, that trying is a waste."""
        if self.prefers_blocks or not self.cache.family.is_unasked:
            return self.prefers_blocks
        return not may_be_a_region(self.cache, self.loop, state)

    def _trace(self, tracer: Tracer) -> Translation:
        from ..regions.entries import trace_region  # slow to import

        return trace_region(self, tracer)
