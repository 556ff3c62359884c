"""Where a graph must end, so that those who look on see only states that Python would show them.

A graph reads shared state as it starts and writes it as it ends. Nobody can tell, unless they get
a turn in between. Signal handlers get none, so the graph need only keep them from waiting long for
an effect. Other threads get one whenever the GIL is released, so where there are any, a graph
either writes shared state or releases the GIL, and never does both.
"""

from __future__ import annotations

import math
import types
from typing import TYPE_CHECKING, NoReturn

from ... import _reasons as reasons
from ..._cfast.frames import observers
from ..._cfast.machine.guards import GuardOp
from ..._errors import Cut, Handover, Unsupported
from ...graph.arrays import Array
from ...graph.graph import Node
from ...graph.symbolic import hint
from ...ops.primitives import Call, Routine
from . import cleanups
from .blame import blame
from .snapshots import Snapshot, Stop
from .values import Iterator, Later, ListValue, Partial, SetValue, Value

if TYPE_CHECKING:
    from .frames import Frame
    from .tracer import Tracer

LONG = 1 << 20  # operations on elements, which take about a millisecond
_CALL_WEIGHT = 16  # a sort or a product does more than one for each element
_PROLOGUE = ("COPY_FREE_VARS", "MAKE_CELL", "RESUME")
_DELAYS = "long array work follows an effect, which must happen first"
_FAILS = "an array is written after output, which may fail"
_SHARES = "other threads are running, and may use what this writes"
_HANDLES = "a signal that arrives in a `try` or a `with` is raised there"
_BYPASSES = reasons.TRAINING_STEP.of("a `try` or a `with` would not see an error in one whole plan")


def _weight(node: Node) -> int:
    return _CALL_WEIGHT if isinstance(node.op, Call | Routine) else 1


def _length(array: Array) -> int:
    return math.prod(map(hint, array.shape))


def _is_made_by_python(value: Value, depth: int = 0) -> bool:
    items = value.items if type(value) is ListValue and value.source is None else value
    if type(items) is tuple:
        return depth > 4 or any(_is_made_by_python(item, depth + 1) for item in items)
    return isinstance(value, Later | Partial | SetValue | Iterator)


class Safepoints:
    def __init__(self, t: Tracer) -> None:
        self.t, self.is_alone = t, observers.runs_alone()
        self.is_on = False  # only while steps are taken that Python could take over
        self.relies_on_solitude = False
        # These change through the journal.
        self.waits_from: int | None = None  # the node since which something has been put off
        self.is_urgent = False  # whether that is more than a write to an object
        self.may_fail = False  # and so must come before any write to an array
        self.has_handled_work = False  # a node whose error the user's handlers must see
        self.has_stored = False  # only a block puts off writes to elements
        self.writes = False  # to shared state
        self.has_paused = False  # whether another thread may have had a turn
        self.place: Snapshot | None = None  # after the latest effect or pause
        self.needs_place = False  # that was in the current step
        self.scope_end: tuple[Frame, Snapshot] | None = None  # the first since the latest node

    def _work(self, nodes: int) -> int:
        return self.t.graph.nodes[nodes - 1].work if nodes else 0

    def _cut(self, why: str) -> NoReturn:
        t = self.t
        is_too_soon = self.needs_place or self.place is None
        reason = Handover(why) if is_too_soon else Cut(why)
        reason.where = blame(t.frames)
        raise Stop(t.pin or Snapshot(t) if is_too_soon else self.place, reason)  # type: ignore[arg-type]

    def _cut_here(self, why: str) -> NoReturn:
        raise Stop(Snapshot(self.t, keeps_callees=True), Cut(why))

    # What the trace does

    def before_node(self, node: Node) -> None:
        length = max(map(_length, (*node.inputs, *node.outputs)))
        node.work = self._work(len(self.t.graph.nodes)) + length * _weight(node)
        if not self.is_on:
            return
        self._keep_errors_catchable()
        if self.may_fail and node.shows:
            self._cut(_FAILS)
        if self.waits_from is not None and node.work - self._work(self.waits_from) >= LONG:
            # A training step needs one graph for its backward, and keeps its tensors anyway.
            tensors = self.t.tensors
            is_training = tensors and (tensors.has_tape or (node.maker and tensors.grad_enabled))
            if self.is_urgent or not is_training:
                self._cut(_DELAYS)
        if not self.is_alone and (node.work >= LONG or isinstance(node.op, Call)):
            self._pause()

    def _keep_errors_catchable(self) -> None:
        """A graph that trains may run out of memory after a write, and a collective may fail.

        Neither has a state to go back to, in which Python could raise the error.
        """
        graph, is_handled = self.t.graph, cleanups.would_run(self.t)
        if is_handled and not self.has_handled_work:
            self.t.journal.set(self, "has_handled_work", True)
        if (graph.trains and self.has_handled_work) or (graph.is_trusting and is_handled):
            raise Unsupported(_BYPASSES)

    def before_guard(self, function: object) -> None:
        if type(function) is types.FunctionType:
            self.before_python()

    def before_python(self) -> None:
        """The guards or the exit will call a Python function, in which threads may switch."""
        if self.is_on and not self.is_alone:
            self._pause()

    def before_effect(self, args: tuple[Value, ...], is_output: bool) -> None:
        """What sot's own layers and optimisers keep of their state is no business of others'."""
        if not self.is_on or next(f for f in self.t.frames[::-1] if f.resumable).cache.is_ours:
            return
        if self.has_paused and not is_output:
            self._cut(_SHARES)
        if not self.is_alone and (is_output or _is_made_by_python(args)):
            self._pause()
        self.t.journal.set(self, "writes", self.writes or not is_output)
        self.put_off(is_output)

    def put_off(self, is_urgent: bool = True) -> None:
        """Something happens only when the graph is left, and so should not wait for long work."""
        if self.waits_from is None:
            self.t.journal.set(self, "waits_from", len(self.t.graph.nodes))
        self.t.journal.set(self, "is_urgent", self.is_urgent or is_urgent)
        self.t.journal.set(self, "needs_place", True)

    def _pause(self) -> None:
        if self.writes:
            self._cut(_SHARES)
        self.t.journal.set(self, "has_paused", True)
        self.t.journal.set(self, "needs_place", True)

    def before_turn(self, frame: Frame, target: int) -> None:
        """A loop that tests something may be waiting for another thread to set a flag."""
        t = self.t
        if self.is_on and frame.resumable and self._work(len(t.graph.nodes)) >= LONG:
            units = (x for x in frame.cache.flow.units if target <= x.position <= frame.position)
            if any(name.startswith("branch") for unit in units for name, _ in unit.operations):
                self.relies_on_solitude = True
                if not self.is_alone and t.pin is None:
                    self._cut(_SHARES)

    def arrive(self, frame: Frame) -> None:
        """Called before each step that Python could take over."""
        t = self.t
        if frame.code.catches and t.bytecodes:
            self._follow_scopes(frame)
        if (place := self.place) is None and not self.needs_place:
            return
        # The fewer frames are under way, the less there is to resume.
        is_better = (
            place is not None
            and not self.has_paused
            and len(t.frames) < place.depth
            and len(t.graph.nodes) == place.mark.nodes
        )
        if (self.needs_place or is_better) and frame.code.unit(
            frame.position
        ).name not in _PROLOGUE:
            t.journal.set(self, "place", Snapshot(t, keeps_callees=True))
            t.journal.set(self, "needs_place", False)

    def _follow_scopes(self, frame: Frame) -> None:
        t, flow, nodes = self.t, frame.cache.flow, len(self.t.graph.nodes)
        if frame.position in flow.scope_starts:
            scope = frame.code.handler(frame.position).target // 2
            frame.scopes[scope] = nodes
            if frame.code.expects_signal(scope) or not frame.code.is_with(scope):
                self.put_off()
        if (handler := flow.scope_ends.get(frame.position)) is None:
            return
        if nodes > frame.scopes.get(handler.target // 2, frame.first_node):
            if frame.code.expects_signal(handler.target // 2):
                self._cut_here(_HANDLES)
            if self.scope_end is None or self.scope_end[1].mark.nodes < nodes:
                t.journal.set(self, "scope_end", (frame, Snapshot(t, keeps_callees=True)))

    # The end of the trace

    def before_cleanup(self) -> Stop | None:
        """Where to stop instead, if a waiting signal would cut a `finally` or `__exit__` short."""
        if self.scope_end is None:
            return None
        frame, snapshot = self.scope_end
        is_latest = snapshot.mark.nodes == len(self.t.graph.nodes) and frame in self.t.frames
        if is_latest and frame.code.line(frame.position) in frame.cache.flow.cleanup_lines:
            return Stop(snapshot, Cut(_HANDLES))
        return None

    def finish(self) -> None:
        """Guard what was relied on: that there are no other threads, or that work is short."""
        graph, guards = self.t.graph, self.t.guards
        if self.is_alone and (self.writes or self.relies_on_solitude):
            guards.check(GuardOp.ALONE)
        graph.keeps_gil = self.writes and not self.is_alone
        if (start := 0 if graph.keeps_gil else self.waits_from) is None:
            return
        shapes = {(x.shape, _weight(n)): x for n in graph.nodes[start:] for x in n.inputs}
        for (_, weight), array in shapes.items():
            if guards.known_from(array.size) < 0:
                guards.at_least(LONG // weight, array.size)
