"""One trace: runs frames on simulated values until the root returns or Python must take over."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from .._cfast import fperrors
from .._errors import RunPlain, Unsupported, WillRaise
from ..graph.graph import Exit, Graph, NeedsCheckpoint, Place
from ..guards.recorder import Guards
from .exits import ExitWriter
from .frames import Frame, make_slots
from .inputs import Inputs
from .instructions import HANDLERS
from .journal import Journal, Mark
from .library import handlers  # noqa: F401
from .loops import PythonLoop
from .values import UNREAD, Value

if TYPE_CHECKING:
    from .sites import CodeSite
    from .tensors.bridge import Bridge

MAX_BYTECODES = 200_000
MAX_BYTECODES_PER_STEP = 10_000  # in calls that Python cannot take over, and so cannot cut short
MAX_NODES = 20_000
MAX_DEPTH = 24


class _Stop(BaseException):
    """Unwinds the tracer from a break to `trace`."""


class Tracer:
    def __init__(self, site: CodeSite, state: list[Any]) -> None:
        self.site, self.history = site, site.history
        self.guards = Guards(state, site.root_names(len(state)))
        self.graph: Graph = Graph(self.guards, fperrors.may_raise(), self._locate)
        self.graph.strategy = site.cache.family.strategy
        self.tensors: Bridge | None = None
        self.journal: Journal = Journal(self.graph, self.guards)
        self.inputs = Inputs(self.guards, site.history)
        self.resolve = self.inputs.resolve
        self.frames: list[Frame] = []
        self.class_writes: dict[tuple[type, str], Value] = {}
        self.bytecodes: int = 0
        self._step_began = 0
        self.decisions = 0  # comparisons of numbers that change between calls
        self.stopped_by: Unsupported | None = None
        self.is_handled = False  # whether a handler covers the place where it stopped
        self._exit: Exit | None = None

    def _root_frame(self) -> Frame:
        cache, position, (source, *values) = self.site.cache, self.site.position, self.guards.roots
        function = self.inputs.root_function(source)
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
        frame = self._root_frame()
        try:
            result = self.run(frame)
            writer = ExitWriter(self)
            self._exit = writer.finish(writer.operand(result), returns=True)
        except _Stop:
            pass
        self.inputs.guard_aliases()
        assert self._exit is not None
        return self._exit

    def run(self, frame: Frame) -> Value:
        """Run a frame until it returns or yields."""
        if len(self.frames) >= MAX_DEPTH:
            raise Unsupported(f"calls are inlined at most {MAX_DEPTH} deep")
        frame.first_node, frame.result = len(self.graph.nodes), UNREAD
        self.frames.append(frame)
        try:
            while frame.result is UNREAD:
                if frame.resumable:
                    self._step_or_stop(frame)
                else:
                    self._step(frame)
        except Unsupported as reason:
            if reason.where is None and not frame.cache.is_library:
                reason.where = self.where(frame)
            raise
        finally:
            self.frames.pop()
        return frame.result

    def where(self, frame: Frame) -> tuple[str, int, str]:
        code = frame.function.code
        return code.co_filename, frame.code.line(frame.position), code.co_qualname

    def _locate(self) -> Place:
        frame = self.frames[-1]
        scope = self.guards.field(frame.function.owner, "__globals__")
        return Place(*self.where(frame)[:2], scope)

    def _step(self, frame: Frame) -> None:
        unit = frame.code.unit(frame.position)
        self.bytecodes += 1
        if self.bytecodes > MAX_BYTECODES or len(self.graph.nodes) > MAX_NODES:
            raise RunPlain("the trace is too long")
        if self.bytecodes - self._step_began > MAX_BYTECODES_PER_STEP:
            raise Unsupported("a call runs too long to inline")
        frame.following = unit.end
        for name, argument in unit.operations:
            HANDLERS[name](self, frame, argument)
        frame.position = frame.following

    def _step_or_stop(self, frame: Frame) -> None:
        """Take one step in a frame that Python could take over. If it fails, Python will."""
        mark, stack = self.journal.mark(), frame.stack[:]
        self._step_began = self.bytecodes
        try:
            try:
                self._step(frame)
            except NeedsCheckpoint:
                # Give the node that can fail a state to go back to: the start of this step.
                self._undo(frame, mark, stack)
                if not self.graph.needs_checkpoint:
                    raise
                self.graph.checkpoints.append(self._leave(frame.cache.run_plainly(frame.position)))
                self._step(frame)
        except NeedsCheckpoint:
            self._stop(frame, mark, stack, Unsupported("a step that can fail follows a write"))
        except Unsupported as reason:
            # A callee that has captured nothing is better called, and left to the hook.
            is_fruitless = frame is not self.frames[0] and mark.nodes == frame.first_node
            if is_fruitless and not isinstance(reason, PythonLoop):
                raise
            self._stop(frame, mark, stack, reason)

    def _undo(self, frame: Frame, mark: Mark, stack: list[Value]) -> None:
        self.journal.undo(mark)
        frame.stack = stack[:]

    def _leave(self, resumption: Any) -> Exit:
        writer = ExitWriter(self)
        return writer.finish(writer.state(self.frames, resumption), returns=False)

    def _stop(self, frame: Frame, mark: Mark, stack: list[Value], reason: Unsupported) -> None:
        self._undo(frame, mark, stack)
        if not isinstance(reason, WillRaise):  # values that do not raise deserve their own trace
            self.guards.relax(mark.checks)
        reason.where = reason.where or self.where(frame)
        self.stopped_by = reason.with_traceback(None)
        self.is_handled = any(each.code.handler(each.position) for each in self.frames)
        if not isinstance(reason, RunPlain):
            self._exit = self._leave(frame.cache.run_one(frame.position))
        elif self.graph.nodes or len(self.frames) > 1:
            self._exit = self._leave(frame.cache.run_plainly(frame.position))
        else:
            self._exit = Exit([], None, False, 0, 0)
        raise _Stop
