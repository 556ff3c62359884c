"""One trace: runs frames on simulated values until the root returns or Python must take over."""

from __future__ import annotations

from collections.abc import Mapping
from typing import TYPE_CHECKING, Any

from ... import _reasons as reasons
from ..._cfast.frames.site import is_overdue
from ..._cfast.machine import fperrors
from ..._errors import (
    Cut,
    FirstUse,
    Handover,
    OutOfTime,
    OverBudget,
    RunPlain,
    Unsupported,
    WillRaise,
)
from ...graph.graph import Exit, Graph, NeedsCheckpoint, Place
from ...guards.recorder import Guards
from ..bytecode.origin import STAND_INS
from ..control import loops
from ..protocols import exceptions
from .blame import blame
from .exits import ExitWriter
from .frames import Frame, make_slots
from .inputs import MAX_ITEMS, Inputs, has_finaliser
from .instructions import HANDLERS
from .journal import Journal
from .safepoints import Safepoints
from .snapshots import Snapshot, Stop
from .values import UNREAD, Function, Value

if TYPE_CHECKING:
    from ..cache.sites import CodeCache, CodeSite
    from ..library.python.contexts import Token
    from ..library.tensors.bridge import Bridge
    from ..protocols.generators import Generator

MAX_BYTECODES = 100_000
MAX_NODES = 20_000
MAX_DEPTH = 40


class Tracer:
    """It traces a whole graph. `blocks/tracer.py` has the changes that make it trace a block."""

    is_block = False
    most_items = MAX_ITEMS  # of a container that is read whole
    most_bytecodes_per_step = 10_000  # in calls that Python cannot take over, and so cut short
    guards_class: Any = Guards
    inputs_class: Any = Inputs
    safepoints_class: Any = Safepoints
    handlers: Mapping[str, Any] = HANDLERS

    def __init__(self, site: CodeSite, state: list[Any]) -> None:
        self.site, self.history = site, site.history
        self.guards: Guards = self.guards_class(state, site.root_names(len(state)))
        self.graph: Graph = Graph(self.guards, fperrors.may_raise(), self._locate)
        self.graph.strategy = site.cache.family.strategy
        self.tensors: Bridge | None = None
        self.journal: Journal = Journal(self.graph, self.guards)
        self.safepoints = safepoints = self.safepoints_class(self)
        self.graph.before_node = safepoints.before_node
        self.guards.before_call = safepoints.before_guard
        self.journal.before_effect = safepoints.before_effect
        self.inputs: Inputs = self.inputs_class(self.guards, site.history)
        self.resolve = self.inputs.resolve
        self.frames: list[Frame] = []
        self.class_writes: dict[tuple[type, str], Value] = {}
        self.bytecodes: int = 0
        self.places: list[Any] = []  # of the steps that a block has taken
        self._step_began = 0
        self.scalar_operations = 0  # by NumPy, which may warn
        self.decisions = 0  # comparisons of numbers that change between calls
        self.stopped_by: Unsupported | None = None
        self.is_handled = True  # False if it stopped at an error that ends the call
        self.pin: Snapshot | None = None  # where the exception that is being handled was raised
        self.doubt: exceptions.Doubt | None = None
        self.generators: tuple[Generator, ...] = ()  # those that have handlers
        self.tokens: tuple[Token, ...] = ()  # of the context variables that it has set

    @property
    def can_stop(self) -> bool:
        """Whether Python could take over at the start of the current step."""
        return self.pin is None and self.frames[-1].resumable

    def root_frame(self) -> Frame:
        cache, position, (source, *values) = self.site.cache, self.site.position, self.guards.roots
        function = self.inputs.root_function(source, cache.code)
        if not position:
            return Frame(function, cache, make_slots(self, function, cache, values), resumable=True)
        count = len(cache.decoded.slot_names)
        frame = Frame(function, cache, list(values[:count]), resumable=True)
        frame.stack += values[count:]
        frame.start = frame.position = position
        # Waiting to see these ints change would only cost a translation.
        assigned, at_entry = cache.flow.slots_stored_around(position), cache.site(0).history
        self.inputs.counters.update(frame.stack)
        for slot, name in enumerate(cache.decoded.slot_names):
            if slot in assigned or at_entry.has_varied(name):
                self.inputs.counters.add(values[slot])
        return frame

    def trace(self) -> Exit:
        try:
            result = self._run_root()
            if self.doubt is not None:
                raise self.doubt.stop()
            writer = ExitWriter(self)
            way_out = writer.finish(writer.operand(result), returns=True)
        except exceptions.Raised as raised:
            self.is_handled = False
            way_out = self._stop(raised.origin, raised)
        except Stop as stop:
            way_out = self._stop(stop.snapshot, stop.reason)
        self.inputs.guard_aliases()
        self.safepoints.finish()
        return way_out

    def _run_root(self) -> Value:
        frame = self.root_frame()
        self.safepoints.is_on = True
        try:
            return self.run(frame)
        finally:
            self.safepoints.is_on, self.graph.before_node = False, None

    def let_go(self, *reals: object) -> None:
        """References are dropped. If one may be the last, Python must run its finaliser now."""
        if any(map(has_finaliser, reals)):
            raise Handover("an object that has a finaliser is dropped")

    def end_after_step(self) -> None:
        """Only a block can."""
        raise NotImplementedError

    def admit(self, function: Function, cache: CodeCache, is_resumable: bool) -> None:
        """Refuse a function that should not be inlined."""

    def enters(self, function: Value, operation: str) -> bool:
        """Whether a function that this step calls behind the scenes gets a frame like any callee's.

        Python can then take over within it, and its result must be that of the step.
        """
        return False

    def run(self, frame: Frame, thrown: exceptions.Raised | None = None) -> Value:
        """Run a frame until it returns or yields."""
        if len(self.frames) >= MAX_DEPTH:
            raise OverBudget(reasons.TOO_LONG.of(f"{MAX_DEPTH} nested calls"))
        frame.first_node, frame.result = len(self.graph.nodes), UNREAD
        step = self._step_or_stop if frame.resumable else self._step
        self.frames.append(frame)
        try:
            if thrown is not None:
                self._unwind(frame, thrown)
            while frame.result is UNREAD:
                try:
                    step(frame)
                except WillRaise as failure:
                    self._unwind(frame, failure)
        except Unsupported as reason:
            reason.where = reason.where or blame(self.frames)
            raise
        finally:
            self.frames.pop()
        return frame.result

    def _unwind(self, frame: Frame, failure: WillRaise) -> None:
        raised = exceptions.from_failure(self, failure)
        if not exceptions.enter_handler(self, frame, raised):
            raise raised

    def where(self, frame: Frame) -> tuple[str, int, str]:
        code = frame.function.code
        return code.co_filename, frame.code.line(frame.position), code.co_qualname

    def _locate(self) -> Place:
        frame = next(f for f in reversed(self.frames) if f.cache.filename != STAND_INS)
        scope = self.guards.field(frame.function.owner, "__globals__")
        return Place(*self.where(frame)[:2], scope)

    def _step(self, frame: Frame) -> None:
        unit = frame.code.unit(frame.position)
        self.bytecodes += 1
        if not self.bytecodes % 64 and is_overdue():
            raise OutOfTime
        if self.bytecodes > MAX_BYTECODES:
            raise OverBudget(reasons.TOO_LONG.of(f"{MAX_BYTECODES} instructions"))
        if len(self.graph.nodes) > MAX_NODES:
            raise OverBudget(reasons.TOO_LONG.of(f"{MAX_NODES} operations"))
        if self.bytecodes - self._step_began > self.most_bytecodes_per_step:
            raise Unsupported("a call runs too long to inline")
        frame.following = unit.end
        for name, argument in unit.operations:
            self.handlers[name](self, frame, argument)
        frame.position = frame.following

    def extend_step(self) -> None:
        """Renew the budget of the current step, which has found work that is worth capturing."""
        self._step_began = self.bytecodes

    def _step_or_stop(self, frame: Frame) -> None:
        """Take one step in a frame that Python could take over. If it fails, Python will."""
        if self.pin is not None or self.doubt is not None:
            self._leave_handler(frame)
        try:
            if self.pin is not None:
                self._step(frame)
                return
            frame.mark, frame.stack_at_mark = self.journal.mark(), frame.stack[:]
            self._step_began = self.bytecodes
            self.safepoints.arrive(frame)
            loops.arrive(self, frame)
            try:
                self._step(frame)
            except NeedsCheckpoint:
                # Give the node that can fail a state to go back to: the start of this step.
                self.journal.undo(frame.mark)
                frame.stack = frame.stack_at_mark[:]
                if not self.graph.needs_checkpoint:
                    raise
                self._add_checkpoint(frame)
                self.safepoints.arrive(frame)
                self._step(frame)
            return
        except NeedsCheckpoint:
            reason = Unsupported("a step that can fail follows a write")
        except WillRaise:
            raise
        except Unsupported as refusal:
            reason = refusal
        reason.where = reason.where or blame(self.frames)
        raise Stop(self.pin or Snapshot(self, keeps_callees=isinstance(reason, Handover)), reason)

    def _add_checkpoint(self, frame: Frame) -> None:
        self.safepoints.is_on = False
        self.graph.checkpoints.append(self._leave(frame.cache.run_plainly(frame.position)))
        self.safepoints.is_on = True

    def _leave_handler(self, frame: Frame) -> None:
        """Once the frame is back on its ordinary path, Python can take over again."""
        if frame.position in frame.cache.flow.depths:
            if self.doubt is not None:
                raise self.doubt.stop()
            self.journal.set(self, "pin", None)

    def _leave(self, resumption: Any, keeps_locals: bool = False) -> Exit:
        writer = ExitWriter(self)
        return writer.finish(writer.state(self.frames, resumption, keeps_locals), returns=False)

    def _stop(self, snapshot: Snapshot, reason: Unsupported, is_early: bool = False) -> Exit:
        """`is_early` says that the snapshot is from before the step that the reason is about."""
        self.frames = snapshot.restore(self)
        if (sooner := self.safepoints.before_cleanup()) is not None:
            return self._stop(sooner.snapshot, sooner.reason)
        if not isinstance(reason, WillRaise | FirstUse):  # or other values deserve their own trace
            self.guards.relax(snapshot.checks)
        self.stopped_by = reason.with_traceback(None)
        cache, position = self.frames[-1].cache, self.frames[-1].position
        try:
            if isinstance(reason, Cut):
                return self._leave(cache.go_to(position))
            if not (isinstance(reason, RunPlain) or (is_early and not self.is_handled)):
                # What is called may read any local from the frame, as pandas and numexpr do.
                operations = cache.decoded.unit(position).operations
                calls = any(name.startswith("call") for name, _ in operations)
                resumption = loops.way_out(self, reason) or cache.run_one(position)
                return self._leave(resumption, calls and not isinstance(reason, Handover))
            has_loop = any(loop.stop > position for loop in cache.flow.loops)
            if has_loop and self.is_handled and not isinstance(reason, OverBudget):
                return self._leave(cache.through_python(position))  # its loops may fare better
            if self.graph.nodes or len(self.frames) > 1:
                return self._leave(cache.run_plainly(position))
        except Stop as earlier:  # the state holds something that only Python can make
            if isinstance(reason, Cut):
                return self._stop(earlier.snapshot, Handover(str(reason)), True)
            stands = not (self.is_handled and isinstance(reason, Handover))
            return self._stop(earlier.snapshot, reason if stands else earlier.reason, True)
        return Exit([], None, False, 0, 0)
