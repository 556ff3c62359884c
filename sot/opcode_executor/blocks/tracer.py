"""The tracer, as it follows one block: from a context to the next place where blocks meet."""

from __future__ import annotations

import gc
from typing import TYPE_CHECKING, Any, NamedTuple

from ... import _reasons as reasons
from ..._cfast.frames import observers
from ..._errors import BulkWork, Cut, Handover, Routine, Unsupported
from ..._events import Blame
from ...compiler.regions.language import Register
from ...graph.graph import NeedsCheckpoint, Node
from ...graph.symbolic import hint
from ...guards.sources import ROOT, Source
from ...ops.draws import pythons_route
from ..bytecode import origin
from ..bytecode.flags import SUSPENDS
from ..control.batches import sweeps
from ..interpreter.blame import blame
from ..interpreter.frames import Frame, make_slots
from ..interpreter.inputs import has_finaliser
from ..interpreter.instructions import HANDLERS
from ..interpreter.snapshots import Snapshot, Stop
from ..interpreter.tracer import Tracer
from ..interpreter.values import UNREAD, Function, Value
from ..protocols import boxed_calls
from ..protocols.generators import Generator
from .contexts import Context, InCell, Instantiation, Place
from .inputs import BlockGuards, BlockInputs
from .iterators import from_description, iterate, turns_left

if TYPE_CHECKING:
    from ..._cfast.machine.procedure import Activation
    from ..cache.sites import CodeCache
    from .procedure import Procedure

_MAX_STEPS, _MAX_NODES, _MAX_FRAMES = 400, 100, 10
_MAX_UNROLLED = 4
_WITHOUT_PARTS = (type(None), bool, int, float, str)
_MAY_RUN_PYTHON = ("call", "enter", "format", "convert", "build_string", "import")
_LONG = 1 << 17  # elements, beside which a write to an object should not wait


_NEVER_TRACED = [
    reason.of("")
    for reason in (reasons.CALL, reasons.THIRD_PARTY, reasons.EXCLUDED, reasons.LOOP_RECURSION)
]


class Reason(NamedTuple):
    reason: reasons.Reason
    where: Blame
    is_routine: bool = False


class Boundary(Cut):
    """Blocks meet here."""


class BlockOrder:
    """Keeps what a block puts off from waiting long, or from being overtaken."""

    def __init__(self, t: Any) -> None:
        self.t, self.is_alone, self.is_on = t, observers.runs_alone(), False
        self.has_stored = False  # to an element of an array

    def before_node(self, node: Node) -> None:
        if self.has_stored:
            raise Cut("an array is used after an element was written")
        if node.outputs and sweeps(node) and not self.t.procedure.units:
            raise BulkWork
        is_long = any(hint(x.size) > _LONG for x in (*node.inputs, *node.outputs))
        if self.t.journal.effects and (is_long or not self.is_alone):
            raise Cut("array work follows an effect, which must happen first")
        self.t.graph.keeps_gil = not (self.is_alone or is_long)

    def before_effect(self, args: tuple[Value, ...], is_output: bool) -> None:
        if is_output:
            raise Handover("output is written")

    def before_guard(self, function: object) -> None:
        pass

    def before_python(self) -> None:
        pass

    def put_off(self, is_urgent: bool = True) -> None:
        pass


def _store(t: BlockTracer, frame: Frame, slot: int) -> None:
    t.drop(frame.slots[slot])
    t.drop(frame.stack[-1])  # the next turn drops this one, though the first found the slot empty
    frame.slots[slot] = frame.stack.pop()


def _pop(t: BlockTracer, frame: Frame, _: None) -> None:
    if type(frame.stack[-1]) is Source:
        t.discard(frame.stack.pop())
    else:
        HANDLERS["pop"](t, frame, None)


def _delete_item(t: BlockTracer, frame: Frame, _: None) -> None:
    if boxed_calls.delete_item(t, *frame.stack[-2:]):
        frame.pop(2)
    else:
        HANDLERS["delete_item"](t, frame, None)


def _call(t: BlockTracer, frame: Frame, details: tuple[int, tuple[str, ...] | None]) -> None:
    count, names = details
    if names is None and type(frame.stack[-1]) is tuple:
        details = count, (names := frame.stack.pop())
    made, t.new_generator = t.new_generator, None
    is_fed = made and count and frame.stack[-count] is made[0]
    if names is not None and (is_fed or ("key" in names and count == len(names) + 1)):
        from . import consumers  # most loops have no such call

        if made and is_fed:
            if consumers.call(t, frame, count, names, made[1]):
                return
        elif consumers.call_with_key(t, frame, count, names):
            return
    HANDLERS["call"](t, frame, details)
    result = frame.stack[-1]
    if type(result) is Generator and result.frame.cache.code.co_name == "<genexpr>" and t.can_stop:
        t.new_generator = result, frame.position


_HANDLERS = HANDLERS | {"store": _store, "pop": _pop, "call": _call, "delete_item": _delete_item}


class BlockTracer(Tracer):
    """Each guard is filed under the number of the step that made it, among its `places`."""

    is_block, most_items, most_bytecodes_per_step = True, 16, 2500
    guards_class, inputs_class, safepoints_class = BlockGuards, BlockInputs, BlockOrder
    inputs: BlockInputs
    handlers = _HANDLERS

    def __init__(self, procedure: Procedure, context: Context, activation: Activation) -> None:
        super().__init__(procedure.site, [])
        self.procedure, self.context = procedure, context
        self.history = self.inputs.history = procedure.history
        self.roots: list[Source] = []
        self.reason: Reason | None = None  # why Python takes the step at which it has stopped
        self.wanted_real: tuple[Value, ...] = ()
        self.risky: list[Place] = []  # those that may have NumPy warn or raise
        self.joins: list[Place] = []
        self.new_generator: tuple[Generator, int] | None = None  # and where the last call made it
        self.sizes: list[Register] = []
        self.step_number = 0
        self.guards.find_line = lambda: self.step_number
        self.inputs.is_in_library = lambda: not self.frames or self.frames[-1].cache.is_taken_whole
        start = Instantiation(self, context, activation)
        self.cells, self.frames, self.new_root = start.cells, start.frames, start.cell
        self.unboxed_homes = {
            frame.path.home(slot)
            for frame in context.frames
            for slot, form in enumerate(frame.slots)
            if type(form) is not InCell
        }
        self._objects_before: list[tuple[int, int]] = []  # how many had been read, at each step
        self._goes_on_to, self._must_end, self._has_ended = 0, False, False

    iterate = iterate

    def drop(self, value: Value) -> None:
        """A finaliser runs as the block ends, so that should be at once."""
        self._must_end |= type(value) is Source and has_finaliser(value.value)

    def discard(self, value: Source) -> None:
        """What a call has given may be of a class with a finaliser on another turn."""
        self.drop(value)
        if value.op == ROOT and type(value.value) in _WITHOUT_PARTS and self.inputs.fixes_shapes:
            self.guards.pin_type(value)
        else:
            self._must_end |= value.op == ROOT

    def end_after_step(self) -> None:
        self.journal.set(self, "_has_ended", True)

    def let_go(self, *reals: object) -> None:
        """What a container or an instance holds may have a finaliser on another turn."""
        super().let_go(*reals)
        self._must_end |= any(gc.is_tracked(real) and type(real) is not tuple for real in reals)

    def enter(self) -> None:
        """Make the state with which the procedure is called into that of a frame."""
        (frame,), procedure = self.frames, self.procedure
        if depth := procedure.iterator_depth:
            frame.stack[-depth] = from_description(self, frame.stack[-depth])
        if not frame.position:
            parameters = frame.slots[: procedure.roots - 1]
            for slot in range(len(parameters), len(frame.slots)):
                del self.cells[frame.path.home(slot)]
            frame.slots = make_slots(self, frame.function, frame.cache, parameters)
            while frame.position < frame.cache.flow.first_position:
                self._step(frame)

    def trace_block(self) -> Value:
        """Gives the result of the outermost frame, or raises Stop."""
        for frame in self.frames:
            frame.first_node = -1
            self._mark(frame)
        self.beginning = Snapshot(self, keeps_callees=True)
        while True:
            frame = self.frames[-1]
            while frame.result is UNREAD:
                self._step_or_stop(frame)
            self.frames.pop()
            if not self.frames:
                return frame.result
            caller = self.frames[-1]
            unit = caller.code.unit(caller.position)
            if not frame.has_instance:
                caller.stack.append(frame.result)
            elif unit.attribute_read:
                caller.stack[-1] = frame.result
            caller.position = unit.end

    def _refusal(self, cache: CodeCache) -> reasons.Reason | None:
        """Why a function cannot be inlined here with a frame that Python could take over."""
        caller = self.frames[-1]
        if any(frame.cache is cache for frame in self.frames):
            return reasons.LOOP_RECURSION
        has_room = len(self.frames) < _MAX_FRAMES and not cache.needs_one_frame
        if not (has_room and self.procedure.inlines(caller.path, caller.position, cache)):
            return reasons.CALL.of(cache.name)
        return None

    def admit(self, function: Function, cache: CodeCache, is_resumable: bool) -> None:
        if is_resumable and function.source and pythons_route(function.source.value) is not None:
            raise Routine(reasons.CALL.of(cache.name))
        if cache.needs_one_frame:
            raise Unsupported(reasons.CALL.of(cache.name))
        if is_resumable and (refusal := self._refusal(cache)):
            raise Unsupported(refusal)

    def enters(self, function: Value, operation: str) -> bool:
        if not (type(function) is Function and self.can_stop and origin.is_users(function.code)):
            return False
        frame = self.frames[-1]
        names = [name for name, _ in frame.code.unit(frame.position).operations]
        if not (names == [operation] or (operation == "call" and names[-1].startswith("call"))):
            return False
        is_plain = not function.code.co_flags & SUSPENDS
        return is_plain and not self._refusal(frame.cache.of_callee(function.code))

    def run(self, frame: Frame, thrown: Any = None) -> Value:
        if frame.resumable:
            caller = self.frames[-1]
            frame.path = self.procedure.path(
                caller.path, caller.position, frame.cache, frame.has_instance
            )
            self._goes_on_to = frame.cache.flow.first_position + 1
        return super().run(frame, thrown)

    def _step_or_stop(self, frame: Frame) -> None:
        self._mark(frame)
        self._step_began, place = self.bytecodes, (frame.path, frame.position)
        if frame.position >= self._goes_on_to:
            self._goes_on_to = 0
            if self._is_boundary(frame, place):
                raise Stop(Snapshot(self, keeps_callees=True), Boundary("blocks meet"))
        self.step_number = number = len(self.places)
        self.places.append(place)
        self._objects_before.append(self.inputs.count())
        slots, work = frame.slots[:], (len(self.graph.nodes), self.scalar_operations)
        try:
            self._step(frame)
        except NeedsCheckpoint:
            reason: Unsupported = Cut("a step that can fail follows a write")
        except Unsupported as refusal:
            reason = refusal
        else:
            for operand in frame.stack_at_mark[max(len(frame.stack) - 1, 0) :]:
                if (
                    type(operand) is Source
                    and operand.op == ROOT
                    and not any(x is operand for x in frame.slots)
                ):
                    self.drop(operand)
            if work != (len(self.graph.nodes), self.scalar_operations):
                self.risky.append(place)
            self._must_end |= not self.safepoints.is_alone and len(self.graph.nodes) > work[0]
            if not frame.finished and frame.code.unit(frame.position).name == "END_FOR":
                self._goes_on_to = frame.code.skip_loop_cleanup(frame.position)
            return
        frame.slots, self.step_number = slots, number
        reason.where = reason.where or blame(self.frames)
        raise Stop(Snapshot(self, keeps_callees=True), reason)

    def _mark(self, frame: Frame) -> None:
        frame.mark, frame.stack_at_mark = self.journal.mark(), frame.stack[:]
        frame.steps_at_mark = len(self.places)

    def _is_boundary(self, frame: Frame, place: Place) -> bool:
        procedure, flow, position = self.procedure, frame.cache.flow, frame.position
        if self._has_ended or (len(self.frames) == 1 and position not in procedure.extent):
            return True
        if self._holds_new_generator(frame):
            return False
        if position in flow.tops and (self.places or not self.context.is_top):
            return not self._unrolls(frame)
        if not self.safepoints.is_alone and self._lets_threads_run(frame):
            return True
        if not self.places:
            return False
        if place in procedure.boundaries or self._must_end or flow.awaits_signal(position):
            return True
        if position in flow.joins:
            if procedure.passed.get(place, self.context) is not self.context:
                return True
            self.joins.append(place)
        return len(self.places) > _MAX_STEPS or len(self.graph.nodes) > _MAX_NODES

    def _holds_new_generator(self, frame: Frame) -> bool:
        """A boundary would make it real, before the call that it could be folded into."""
        if not self.new_generator or frame.position in frame.cache.flow.tops:
            return False
        is_plain = self.safepoints.is_alone and not self._must_end
        is_new = (frame.path, frame.position) not in self.procedure.boundaries
        return is_plain and is_new and any(x is self.new_generator[0] for x in frame.stack[-5:])

    def _lets_threads_run(self, frame: Frame) -> bool:
        """Such a step has a block to itself, so no thread comes between a read and its write."""
        operations = frame.code.unit(frame.position).operations
        if not any(name.startswith(_MAY_RUN_PYTHON) for name, _ in operations):
            return False
        self._must_end = True
        return bool(self.places)

    def _unrolls(self, frame: Frame) -> bool:
        details = dict(frame.code.unit(frame.position).operations).get("next")
        turns = details and turns_left(frame.stack[-details[0]])
        if turns is None or frame.position in frame.cache.flow.outer_tops:
            return False
        return turns <= _MAX_UNROLLED and (not turns or len(self.places) < _MAX_STEPS // 2)

    def stop_at(self, stop: Stop) -> None:
        """Go back to the start of a step, with none of the guards that were made since."""
        snapshot, why = stop.snapshot, stop.reason
        for error in (stop, why):  # or a cycle through their frames would hold the user's objects
            error.__traceback__ = error.__context__ = None
        self.frames = snapshot.restore(self)
        self.guards.required = dict(list(self.guards.required.items())[: snapshot.checks])
        if snapshot.steps < len(self.places):
            self.inputs.forget_since(self._objects_before[snapshot.steps])
            del self.places[snapshot.steps :], self._objects_before[snapshot.steps :]
        # A step may fail only for what the block has put off, and succeed as the next one's first.
        is_pending = bool(self.graph.nodes or self.journal.effects)
        is_retried = is_pending and not (
            isinstance(why, Routine) or why.reason.of("") in _NEVER_TRACED
        )
        self.wanted_real = why.args[1:] if isinstance(why, Cut) else ()
        if isinstance(why, Boundary) or self.wanted_real or (self.places and isinstance(why, Cut)):
            is_retried = True
        why.where = why.where or blame(self.frames)
        self.reason = (
            None if is_retried else Reason(why.reason, why.where, isinstance(why, Routine))
        )

    def guard_aliases(self) -> None:
        """Each is filed under the step that read the later of its two objects."""

        def file(count: tuple[int, int]) -> None:
            are_sooner = (x[0] < count[0] or x[1] < count[1] for x in self._objects_before)
            self.step_number = max(sum(are_sooner) - 1, 0)

        self.inputs.guard_aliases(file)
        self.step_number = 0

    def release(self) -> None:
        """Let go of the user's objects, which what is kept of the trace must not hold."""
        self.guards.release()
        for source in self.roots:
            source.value = None
        vars(self.inputs).clear()
        vars(self).clear()
