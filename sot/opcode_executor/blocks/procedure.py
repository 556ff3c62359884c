"""A loop or a function as blocks, each translated when a run first comes to it.

A context may have several *versions* of its block, which differ in the guards of their first step
and are tried in turn. When a later guard fails, the block is traced again and ends before that
step. A step that cannot be traced, or has too many versions, is a call of Python.
"""

from __future__ import annotations

import collections
import contextlib
import threading
import time
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _events, _forks
from ... import _reasons as reasons
from ..._cfast.machine.guards import GuardOp
from ..._cfast.machine.procedure import Activation, PythonCall, Stub, StubKind
from ..._errors import BulkWork, Unsupported, is_interruption
from ...compiler.procedures.program import RESULT, Point, Program, Top
from ...compiler.regions.language import Register
from ...guards.history import Retrace
from .. import collector
from ..cache.resumptions import Resumption
from ..interpreter.blame import blame
from ..interpreter.exits import ExitWriter
from ..interpreter.snapshots import Stop
from ..interpreter.values import Value
from . import python_calls, python_steps
from .capture import Capture, Detail
from .contexts import Context, FrameForm, InCell, Path, Place
from .inputs import ShapeHistory
from .iterators import expected_turns
from .tracer import BlockTracer, Reason
from .writer import ERROR, THROW, BlockWriter

if TYPE_CHECKING:
    from ..cache.sites import CodeCache, CodeSite

_MAX_VERSIONS = 6
_VERSIONS_FOR_SHAPES = 3  # later ones take any shape
_CONTEXTS_FOR_EACH_DETAIL = 4
_MAX_REGISTERS = 40_000
_ROOMY = 12_000  # steps of the program
_SMALL_CALLEE, _LARGE_CALLEE = 40, 100  # instructions, the second of all copies together
_TOLERATED_ERRORS = 3
_MANY_TURNS = 64


class Version:
    """One translation of a context's block. `rival` is where its first step's guards fail to."""

    def __init__(self, context: Context, number: int) -> None:
        self.context, self.number = context, number
        self.points: list[Point] = []  # that lead to it, and to any that replaces it
        self.rival: Point | None = None
        self.places: list[Place] = []
        self.risky: list[Place] = []


class Gap(Stub):
    """A stub of a context. One that misses belongs to a version, and fails for a cause."""

    def __init__(self, context: Context, version: Version | None = None, cause: int = 0) -> None:
        self.context, self.version, self.cause = context, version, cause
        self.point = Point(context.registers)
        self.failures = 0
        self.is_wanted = False  # whether leaving by it is no failure, and so needs no Python


class Poll(Gap, Top):
    def __init__(self, context: Context, rank: tuple[int, ...], is_call: bool) -> None:
        Gap.__init__(self, context)
        Top.__init__(self, rank, is_call)


class Procedure(Program):
    """It begins at a site, and is left where the outermost frame leaves its `extent`."""

    def __init__(self, site: CodeSite, roots: int, extent: range, iterator_depth: int = 0) -> None:
        super().__init__(roots, iterator_depth and roots - iterator_depth, bool(site.position))
        self.site, self.roots, self.extent, self.iterator_depth = (
            site,
            roots,
            extent,
            iterator_depth,
        )
        self.history = ShapeHistory()
        self.class_versions: dict[int, set[int]] = {}
        self.copies: collections.Counter[CodeCache] = collections.Counter()  # that are inlined
        self.boundaries: set[Place] = set()
        self.passed: dict[Place, Context] = {}  # the joins that a block has gone through
        self.contexts: dict[Place, dict[Any, Context]] = {}
        self.python_calls: list[tuple[_events.Event, PythonCall | None]] = []
        self.plans: list[Any] = []
        self.lock = threading.RLock()
        self._new_stubs: list[Gap] = []
        self._root = path = Path(site.cache, RESULT + 1)
        count = len(site.cache.decoded.slot_names)
        self.cells = max(self.cells, path.home(count))
        cells = [InCell(path.home(index)) for index in range(max(count, roots - 1))]
        form = FrameForm(path, site.position, tuple(cells[:count]), tuple(cells[count:]))
        self.entry = Context((form,), [])
        self.start = self.entry.point
        self._open(self.entry)
        self._install()

    def path(self, caller: Path, position: int, cache: CodeCache, has_instance: bool) -> Path:
        if (key := (position, cache, has_instance)) not in caller.callees:
            cell = self.cell((caller, *key), 1 + len(cache.decoded.slot_names))
            caller.callees[key] = Path(cache, cell, has_instance)
            self.copies[cache] += 1
        return caller.callees[key]

    def inlines(self, caller: Path, position: int, callee: CodeCache) -> bool:
        """Each copy of a function is translated anew, so a large one is called once it has one."""
        is_inlined = any(key[:2] == (position, callee) for key in caller.callees)
        if is_inlined or (size := len(callee.flow.units)) <= _SMALL_CALLEE:
            return True
        owns = (site.procedure for site in callee.sites() if site.procedure is not self)
        copies = self.copies[callee] + 2 * any(x and x.hits and not x.is_given_up for x in owns)
        is_cheap = callee.is_taken_whole or copies * size < _LARGE_CALLEE
        return self.size < _ROOMY and is_cheap

    # Stubs and contexts

    def _stub(self, kind: StubKind, gap: Gap) -> Point:
        self._new_stubs.append(gap)
        return self.add_stub(gap.point, gap, kind)

    def way_out(self, context: Context, purpose: str) -> Point:
        if purpose not in context.exits:
            kind = StubKind.THROW if purpose == "throw" else StubKind.LEAVE
            context.exits[purpose] = self._stub(kind, gap := Gap(context))
            gap.is_wanted = purpose == "wanted"
        return context.exits[purpose]

    def _open(self, context: Context) -> None:
        """Write what comes before the versions of its block."""
        first = Gap(context, Version(context, 0))
        (path, position), code = context.place, self.begin(self._no_failure)
        awaits_signal = context is not self.entry and path.cache.flow.awaits_signal(position)
        if not (context.is_top or (awaits_signal and context.reason is None)):
            first.point = context.point
            self._stub(StubKind.MISS, first)
            return
        point = context.point
        if context.is_top:
            rank = len(context.frames), position
            point.top = poll = Poll(context, rank, position not in path.cache.flow.tops)
            point.past_turn = Point(context.registers)
            code.jump("turn", self._stub(StubKind.POLL, poll))
            code.jump("jump", point.past_turn)
            self.end(point)
            point, code = point.past_turn, self.begin(self._no_failure)
        if context.is_top and path is self._root and position == self.top:
            poll.is_wanted = True
            code.jump("lap", self.way_out(context, "wanted"))
        if awaits_signal:
            code.failure = lambda: self.way_out(context, "leave")
            code.emit("require_calm", GuardOp.NO_NEWS)
        code.jump("jump", self._stub(StubKind.MISS, first))
        self.end(point)

    @property
    def top(self) -> int:
        """The position of the loop whose turns a race counts."""
        return getattr(self.site, "loop", range(-1, 0)).start

    def _install(self) -> None:
        self.install()
        for gap in self._new_stubs:
            gap.start = gap.context.point.step
            if gap.kind == StubKind.POLL:
                gap.target = gap.context.point.past_turn.step
        self._new_stubs = []

    def _context(self, capture: Capture, reason: Any, is_top: bool, is_shared: bool) -> Context:
        """A new one takes over the registers that its first block leaves its numbers in."""
        last = capture.frames[-1]
        known = self.contexts.setdefault((last.path, last.position), {}) if is_shared else {}
        if (key := (capture.frames, reason is None)) not in known:
            registers: dict[Register, None] = {}
            for part in (part for number in capture.numbers for part in number.parts):
                is_free = part.start is None and part not in registers
                registers[part if is_free else self.builder.register(part.kind)] = None
            known[key] = context = Context(capture.frames, list(registers))
            context.is_top, context.reason = is_top, reason
            self._unopened.append(context)
        return known[key]

    # What the driver asks for

    @contextlib.contextmanager
    def _growing(self) -> Any:
        began = time.perf_counter_ns()
        with self.lock, _forks.postponed(), collector.paused():
            self._unopened: list[Context] = []
            try:
                yield
            except BaseException:
                self.abandon()
                raise
            finally:
                for context in self._unopened:
                    self._open(context)
                self._install()
                self.spent_ns += (elapsed := time.perf_counter_ns() - began)
                self.site.seconds += elapsed / 1e9

    def extend(self, gap: Gap, activation: Activation) -> int:
        """Translate for a run that has missed. Gives the step at which it goes on, or -1."""
        version, context = gap.version, gap.context
        assert version is not None
        gap.failures += 1
        if gap.cause == ERROR and gap.failures <= _TOLERATED_ERRORS:
            return -1
        with self._growing():
            if gap.point.replacement:  # by another thread
                return gap.point.current.step
            is_hopeless = self._learn(gap, version)
            try:
                point = self._translate(version, activation, is_hopeless)
            except (BulkWork, _NoEntry):
                self.is_given_up = True
                return -1
            except Exception as error:
                if is_interruption(error) or isinstance(error, RecursionError):
                    raise
                _events.record_fault(error, self.site.where())
                if context is self.entry:
                    self.is_given_up = True
                    return -1
                point = self.way_out(context, "leave")
            if not gap.point.replacement:
                self.replace(gap.point, point)
        return point.step

    def _learn(self, gap: Gap, version: Version) -> bool:
        """End the block before what failed. Gives whether only Python can take its first step."""
        failed = version.risky if gap.cause == ERROR else version.places[gap.cause :][:1]
        if gap.cause == ERROR and failed == version.places[:1]:
            return True
        is_new = not self.boundaries.issuperset(failed)
        if gap.cause:
            self.boundaries.update(failed)
        return version.number >= _MAX_VERSIONS or (gap.cause == ERROR and not is_new)

    def add_exit(self, gap: Gap, activation: Activation, throws: bool) -> int:
        """Gives the step of code that leaves from the stub's context."""
        context, purpose = gap.context, "throws" if throws else f"exit {gap.is_wanted}"
        gap.failures += gap.cause == THROW
        if gap.cause == THROW and gap.failures > _TOLERATED_ERRORS:
            raise MemoryError
        if purpose not in context.exits:
            with self._growing():
                t = BlockTracer(self, context, activation)
                try:
                    cache, position = t.frames[-1].cache, t.frames[-1].position
                    way = cache.go_to if gap.is_wanted else cache.through_python
                    resumption = cache.throw_at(position) if throws else way(position)
                    failure = self._stub(StubKind.THROW, Gap(context, cause=THROW))
                    writer = BlockWriter(t, lambda _: failure)
                    t.guards.required.clear()  # they are of ints that are in registers already
                    context.exits[purpose] = self._hand_over(writer, resumption)
                finally:
                    t.release()
        if not throws:
            gap.exit = context.exits[purpose].step
        return context.exits[purpose].step

    def optimise(self, gap: Poll) -> None:
        from ...compiler.procedures.units import make_unit  # most procedures never get this hot

        gap.next_look = 2**62
        with self._growing():
            try:
                make_unit(self, gap)
            except Exception as error:
                if is_interruption(error):
                    raise
                _events.record_fault(error, self.site.where())

    # Blocks

    def _translate(self, version: Version, activation: Activation, is_hopeless: bool) -> Point:
        context = version.context
        if len(self.builder.registers) > _MAX_REGISTERS:
            return self.way_out(context, "leave")
        if is_hopeless and context is self.entry:
            raise _NoEntry
        while True:
            t = BlockTracer(self, context, activation)
            t.inputs.fixes_shapes = version.number < _VERSIONS_FOR_SHAPES
            try:
                with contextlib.suppress(Retrace):
                    if context.reason is not None:
                        return python_calls.write_block(t)
                    return self._block(t, version, is_hopeless)
            finally:
                t.release()

    def _way_outs(self, version: Version) -> Callable[[int], Point]:
        context, stubs = version.context, {}

        def way_out(cause: int) -> Point:
            if cause == THROW:
                return self.way_out(context, "throw")
            if not cause:
                rival = Version(context, version.number + 1)
                version.rival = version.rival or self._stub(StubKind.MISS, Gap(context, rival))
                return version.rival
            if cause not in stubs:
                stubs[cause] = self._stub(StubKind.MISS, Gap(context, version, cause))
                version.points.append(stubs[cause])
            return stubs[cause]

        return way_out

    def _block(self, t: BlockTracer, version: Version, is_hopeless: bool) -> Point:
        stop, result, earlier = None, None, version.points
        try:
            if version.context is self.entry:
                t.enter()
            elif t.context.is_top and _suits_a_region(t):
                frame = t.frames[-1]
                writer = BlockWriter(t, lambda _: self.way_out(t.context, "throw"))
                t.guards.required.clear()
                return self._hand_over(writer, frame.cache.go_to(frame.position))
            elif is_hopeless:
                t.reason = Reason(reasons.CHANGING_CONSTANT, blame(t.frames))
            else:
                result = t.trace_block()
        except Stop as stopped:
            stop = stopped
        except Unsupported:
            raise _NoEntry from None
        while True:
            if stop is not None:
                t.stop_at(stop)
            version.points = []
            try:
                point = self._write(t, version, result)
                break
            except Stop as sooner:  # the state holds something that only Python can make
                stop = sooner
            except Unsupported as refusal:
                stop = Stop(t.beginning, refusal)
        version.places, version.risky = t.places, t.risky
        self.passed.update((place, t.context) for place in t.joins if place not in self.passed)
        for old in earlier:
            if not old.replacement:
                self.replace(old, point)
        version.points.append(point)
        return point

    def _write(self, t: BlockTracer, version: Version, result: Value) -> Point:
        t.guard_aliases()
        t.guards.drop_implied()
        writer = BlockWriter(t, self._way_outs(version))
        writer.check()
        if not t.frames:
            objects = ExitWriter(t)
            operand = objects.operand(result)
            return self._end_run(writer, objects, operand, StubKind.RETURN)
        frame = t.frames[-1]
        if len(t.frames) == 1 and frame.position not in self.extent:
            return self._hand_over(writer, frame.cache.go_to(frame.position))
        self.go_on(writer, t.reason, may_check=version.number < 2)
        return writer.finish(Point(t.context.registers))

    def _hand_over(self, writer: BlockWriter, resumption: Resumption) -> Point:
        objects = ExitWriter(writer.t)
        state = objects.state(writer.t.frames, resumption, keeps_locals=False)
        return self._end_run(writer, objects, state, StubKind.HAND_OVER)

    def _end_run(
        self, writer: BlockWriter, objects: ExitWriter, operand: Any, kind: StubKind
    ) -> Point:
        t = writer.t
        objects.finish(operand, returns=True)
        inner = objects.inner_states
        (result,) = writer.run_effects([*objects.builds, *inner], [operand])
        writer.code.emit("assign", RESULT, result)
        writer.jump(self._stub(kind, Gap(t.context)))
        self.plans += [writer.plan.compiled] if writer.plan else []
        return writer.finish(Point(t.context.registers))

    def go_on(
        self, writer: BlockWriter, reason: Reason | None, may_check: bool, is_shared: bool = True
    ) -> None:
        """Write the effects, and the jump to the context of the tracer's frames."""
        t, frame = writer.t, writer.t.frames[-1]
        objects, place, flow = ExitWriter(t), (frame.path, frame.position), frame.cache.flow
        is_first = t.context is self.entry and not frame.position > flow.first_position
        is_top = reason is None and is_shared and (frame.position in flow.tops or is_first)
        boxed: Any = ()
        if reason is not None and (step := python_steps.describe(frame)):
            for operand in step.operands:
                objects.make_unless_immutable(operand)
            boxed = range(len(frame.slots)) if python_calls.shows_locals(step) else ()
        for value in t.wanted_real:
            objects.operand(value)
        detail = min(len(self.contexts.get(place, ())) // _CONTEXTS_FOR_EACH_DETAIL, Detail.LEAST)
        unboxed = flow.slots_stored_around(frame.position) if is_top else ()
        capture = Capture(
            t, objects, writer.rows, Detail(detail * is_shared), is_top, may_check, boxed, unboxed
        )
        objects.finish(None, returns=False)
        writer.check()
        kept = {cell: x for cell, x in capture.cells.items() if t.cells.get(cell) is not x}
        values = writer.run_effects(objects.builds, kept.values())
        writer.fill_cells(
            dict(zip(kept, values, strict=True)), t.cells.keys() - capture.cells.keys()
        )
        writer.jump(self._context(capture, reason, is_top, is_shared).point, capture.numbers)
        self.plans += [writer.plan.compiled] if writer.plan else []
        if is_shared and t.places:
            self.boundaries.add(place)


class _NoEntry(Exception):
    """The procedure cannot begin with this state."""


def _suits_a_region(t: BlockTracer) -> bool:
    """Whether an inner loop is long work on arrays, for which a region has threads and vectors."""
    frame, procedure = t.frames[-1], t.procedure
    is_own = len(t.frames) == 1 and frame.position == procedure.top
    if is_own or frame.position not in frame.cache.flow.tops:
        return False
    site: Any = frame.cache.site(frame.position)
    if site.refusal or site.prefers_blocks:
        return False
    details = dict(frame.code.unit(frame.position).operations).get("next")
    turns = details and expected_turns(frame.stack[-details[0]])
    is_long = frame.position in frame.cache.flow.outer_tops or (turns or 0) >= _MANY_TURNS
    if site.translations:
        return is_long or not turns
    has_array = any(type(python_steps.real(value)) is np.ndarray for value in frame.slots)
    return is_long and has_array and not frame.cache.family.is_unasked
