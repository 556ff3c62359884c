"""The site at the start of a loop, whose entries each run the whole loop as one region."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ... import _events
from ... import _reasons as reasons
from ..._cfast.machine.entry import Entry
from ..._cfast.machine.guards import GuardOp
from ..._cfast.machine.machine import LoopEntry
from ..._cfast.machine.recipes import describe_iterator
from ..._errors import Unsupported
from ...compiler.lowering.entry import compile_entry
from ...compiler.regions.loop import Loop
from ...graph.graph import Exit
from ..cache.records import Translation
from ..cache.resumptions import Resumption, Shortcut
from ..cache.sites import CodeCache, CodeSite
from ..control.loops import loop_starts
from ..interpreter.blame import blame
from ..interpreter.exits import ExitWriter
from .outside import Surroundings
from .state import Frame
from .walker import Walker

if TYPE_CHECKING:
    from ..interpreter.tracer import Tracer


_MAX_REFUSALS = 4
_FEW_TURNS = 16
_LONG_TURN = 1_000_000  # nanoseconds


def _event(refusal: Unsupported) -> _events.Event:
    assert refusal.where is not None
    return _events.Event("handovers", reasons.in_a_loop(refusal.reason), *refusal.where)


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

    def translate(self, state: list[Any]) -> Entry | None:
        if self.iterator_depth:
            state[-self.iterator_depth] = describe_iterator(state, -self.iterator_depth)
        roots, is_unasked = len(state), self.cache.family.is_unasked
        is_seldom = self._turns_seldom(state[-self.iterator_depth] if self.iterator_depth else None)
        entry: Any = None
        if not (self.prefers_blocks and self._find_procedure(roots)):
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

    def _turns_seldom(self, iterator: tuple[Any, ...] | None) -> bool:
        """Then blocks would gain nothing: the functions and loops in a turn are found anyway."""
        cache, pace = self.cache, self.pacer.plain_pace if self.pacer else 0
        if cache.family.is_unasked and pace > _LONG_TURN:
            return True
        is_outermost = sum(self.position in loop for loop in cache.flow.loops) == 1
        match iterator if cache.code.co_name == "<module>" and is_outermost else None:
            case ("range", start, stop, step):
                return not range(start, stop, step)[_FEW_TURNS:]
            case ("sequence", sequence, index):
                return bool(len(sequence) - index <= _FEW_TURNS)
        return False

    def _find_procedure(self, roots: int) -> Entry | None:
        return self.find_procedure(roots, self.cache.extent(self.position), self.iterator_depth)

    def _trace(self, tracer: Tracer) -> Translation:
        graph, guards, count = tracer.graph, tracer.guards, len(tracer.guards.roots)
        try:
            way_out, loop, parts = self._capture(tracer)
            tracer.inputs.guard_aliases()
            compiled = compile_entry(graph, guards, way_out, 0)
        finally:
            guards.release()
        translation = Translation(compiled, graph, guards, self._aliases(guards), self.refusal)
        iterator = self.iterator_depth and count - self.iterator_depth
        translation.runner = LoopEntry(compiled.entry, count, iterator, loop, *parts)
        translation.loop = loop
        if loop is not None:
            self._record("translations", f"a loop of {len(loop.code)} steps", tolerated=True)
        return translation

    def _capture(self, t: Tracer) -> tuple[Exit, Loop | None, tuple[Any, ...]]:
        root = t.root_frame()
        root.resumable = False
        t.frames.append(root)
        frame = Frame(root.function, self.cache, self.position, root.slots, root.stack)
        walker = Walker(Surroundings(t))
        try:
            r = walker.translate(frame, self.iterator_depth)
            exits = r.finish()
            if r.surroundings.variables and (r.may_release_gil or t.guards.run_python()):
                self._require_solitude(t)
            writer = ExitWriter(t)
            way_out = writer.finish(writer.operand(tuple(r.inputs.values)), returns=True)
            loop = Loop(r.b)
        except Unsupported as reason:
            reason.__traceback__ = None  # the walker holds it, and its frames hold the walker
            reason.where = reason.where or blame([root])
            self.refusal = _event(reason)
            return Exit([], None, False, 0, 0), None, ()
        self.refusal = None
        for gap in walker.gaps:
            after = walker.gap_frames[gap]
            self.gaps[_event(gap)] = after.cache.site(after.position)
        inputs, counter = r.inputs, [register.number for register in r.counter]
        traits = bool(r.surroundings.variables), r.may_release_gil, counter
        return way_out, loop, (inputs.readers, inputs.converted, exits, inputs.written(), *traits)

    @staticmethod
    def _require_solitude(t: Tracer) -> None:
        if not t.safepoints.is_alone:
            raise Unsupported("other threads could run in its calls, and miss what it has assigned")
        t.guards.check(GuardOp.ALONE)
