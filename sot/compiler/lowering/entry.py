"""From a graph, its guards and its exits to an entry that can run."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any, NamedTuple

import numpy as np

from ..._cfast.kernels.kernels import BandedKernels, Work
from ..._cfast.kernels.routines import RoutineCall
from ..._cfast.machine import entry
from ..._cfast.machine.guards import MAX_CALL_ARGS, GuardOp, GuardProgram
from ..._cfast.machine.plan import Escape, Plan, PlanOp
from ..._errors import RunPlain
from ...graph.arrays import Buffer
from ...graph.graph import Build, Exit, Graph, Node, Stage
from ...guards.recorder import Guards
from ...guards.registers import Registers
from ...guards.sources import Source
from ...ops.primitives import Call, Prebuilt, Reveal, Routine
from ..native.plans import Kernels
from ..passes.banding import Bands, find_bands
from ..passes.dataflow import Dataflow
from ..passes.fusion import Task, fuse
from . import fpwarnings
from .kernel_builder import build_kernel
from .memory import MemoryPlan
from .objects import ObjectMaker, arrays_in

# Rough times in nanoseconds. They only tell a race how soon it can afford to time a plain run.
_NUMPY_CALL, _NUMPY_SCALAR_OP, _BYTECODE = 400, 50, 8
_ENTRY, _KERNEL, _GUARD, _OUR_CALL = 80, 60, 6, 100
_FIRST_EAGER_OP = 100_000  # which has its own plan to compile
_FEW_PAIRS = 32


class Compiled(NamedTuple):
    entry: entry.Entry
    kernels: int
    calls: int
    schedule: list[Any]  # the bands, calls and exits, in order
    native: Kernels


def _find_regions(graph: Graph, guards: Guards) -> dict[Buffer, Any]:
    """Label the buffers that are written, alike where they may overlap."""
    regions: dict[Buffer, Any] = {a.buffer: a.buffer for n in graph.nodes for a in n.outputs}
    touched = {a.buffer: None for n in graph.nodes for a in (*n.inputs, *n.outputs)}
    inputs = [
        buffer
        for buffer in touched
        if isinstance(buffer.origin, Source) and type(buffer.origin.value) is np.ndarray
    ]
    written = [buffer for buffer in inputs if buffer in regions]
    if len(written) * len(inputs) > _FEW_PAIRS and guards.all_disjoint(
        [buffer.origin for buffer in written], [b.origin for b in inputs if b not in regions]
    ):
        return regions
    for index, target in enumerate(written):
        done = set(written[: index + 1])
        for other in inputs:
            if other not in done and guards.may_overlap(target.origin, other.origin):
                regions[target] = regions[other] = "overlapping inputs"
    return regions


def _exit_arrays(way_out: Exit) -> list[Any]:
    return list(arrays_in([*way_out.builds, way_out.result]))


def _is_needed(node: Node, live: set[Buffer]) -> bool:
    is_heard = node.can_fail or node.note is not None
    return is_heard or any(a.buffer in live or a.buffer.origin for a in node.outputs)


def _group(
    graph: Graph, nodes: Sequence[Node], regions: dict[Buffer, Any], live: set[Buffer]
) -> list[list[Task]]:
    """Run the passes on one segment. Each is imported by the first graph that has a use for it."""
    if any(type(node.op) is Routine for node in nodes):
        from .updates import fuse_updates

        nodes = fuse_updates(graph, nodes, regions, live)
    if any(node.maker for node in nodes):
        from ..passes.tensor.schedule import schedule

        return schedule(graph, nodes, regions, live)
    return fuse(graph, nodes, regions)


def _shows(item: Exit | Node | Bands) -> bool:
    if isinstance(item, Bands):
        return any(flow.shows for flow in item.flows)
    return isinstance(item, Node) and item.shows


class _Lowering:
    def __init__(self, graph: Graph, guards: Guards, last_exit: Exit) -> None:
        if graph.notes and any(node.shows for node in graph.nodes):
            guards.check(GuardOp.ERRORS_MAY_RAISE, int(graph.errors_may_raise))
        self.graph, self.registers = graph, Registers(guards)
        self.exits = [*graph.checkpoints, last_exit]
        self.rows: list[Any] = []
        self.last_way_back: tuple[int, int] | None = None  # the row and escape before a write
        self.escape: int = Escape.RESTART if graph.can_restart else Escape.RAISE
        self.warning_table, self.warning_scopes = fpwarnings.tabulate(graph.notes)
        self.flows: list[Dataflow] = []
        self.stages: dict[Stage, list[Any]] = {}  # the row that checks the guards of each
        self.calls, self.native = 0, Kernels()

        seen = [array for way_out in self.exits for array in _exit_arrays(way_out)]
        self.items = self._schedule(_find_regions(graph, guards), {a.buffer for a in seen})
        calls = (x for x in self.items if isinstance(x, Node) and isinstance(x.op, Call))
        seen += [array for node in calls for array in node.inputs]
        self.memory = MemoryPlan(
            self.registers, self.emit, {a.buffer for a in seen if not a.is_scalar}
        )
        self.memory.of_tensors = {a.buffer for n in graph.nodes if n.maker for a in n.outputs}
        self.memory.recycles = graph.trains

    def _schedule(self, regions: dict[Buffer, Any], live: set[Buffer]) -> list[Any]:
        """The kernels, calls and exits, in order. Going backwards shows which stores are dead."""
        items: list[Any] = []
        starts = [0, *(way_out.nodes for way_out in self.exits)]
        for start, way_out in reversed(list(zip(starts, self.exits, strict=False))):
            items.append(way_out)
            nodes = self.graph.nodes[start : way_out.nodes]
            for group in reversed(_group(self.graph, nodes, regions, live)):
                if group[0].shape is None:
                    if _is_needed(node := group[0].node, live):
                        items.append(node)
                        live.update(array.buffer for array in node.inputs)
                elif flow := Dataflow(group, live):
                    items.append(flow)
                    self.flows.append(flow)
        runs = itertools.groupby(reversed(items), type)
        return [
            item
            for kind, run in runs
            for item in (find_bands(run, regions) if kind is Dataflow else run)
        ]

    def emit(self, op: PlanOp, out: int, a: Any = 0, b: Any = 0, c: Any = 0) -> None:
        if self.last_way_back and op in (PlanOp.NEW_ARRAY, PlanOp.NEW_BLOCK):
            # Memory is found while running out of it can still be left to Python.
            place, escape = self.last_way_back
            self.rows.insert(place, [op, out, a, b, c, escape])
        else:
            self.rows.append([op, out, a, b, c, self.escape])

    def lower(self) -> list[entry.Exit | None]:
        needs = [self._buffers(item) for item in self.items]
        exit_places = [place for place, item in enumerate(self.items) if isinstance(item, Exit)]
        # A side exit's arrays must last as long as something can leave through it.
        until = {
            start: next((place for place in range(start, end) if _shows(self.items[place])), end)
            for start, end in itertools.pairwise(exit_places)
        }
        last_use: dict[Buffer, int] = {}
        for place, buffers in enumerate(needs):
            for buffer in buffers:
                last_use[buffer] = max(until.get(place, place), last_use.get(buffer, 0))
        dying: list[list[Buffer]] = [[] for _ in self.items]
        for buffer, place in last_use.items():
            dying[place].append(buffer)

        exits = []
        for place, item in enumerate(self.items):
            start = len(self.rows), self.escape
            if isinstance(item, Exit):
                exits.append(self._lower_exit(item))
                self.memory.free_spare_blocks()
                self.escape, self.last_way_back = len(exits) - 1, None
            elif isinstance(item, Node) and isinstance(item.op, Routine):
                self._lower_routine(item)
            elif isinstance(item, Node) and isinstance(item.op, Reveal):
                self._lower_reveal(item)
            elif isinstance(item, Node) and isinstance(item.op, Prebuilt):
                self._emit_work(item.op.build(self.memory), item.shows)
            elif isinstance(item, Node):
                self._lower_call(item)
            else:
                self._lower_kernels(item, dying[place])
            # A training step that found all its memory before its first write would double it.
            if self.escape == Escape.RAISE != start[1] and not self.graph.trains:
                self.last_way_back = start
            if place + 1 < len(self.items):
                end = place + 1 + isinstance(self.items[place + 1], Bands)
                if self.last_way_back:
                    end = exit_places[len(exits)]
                self.memory.release(dying[place], itertools.chain(*needs[place + 1 : end]))
        return exits

    def _buffers(self, item: Exit | Node | Bands) -> list[Buffer]:
        if isinstance(item, Bands):
            return item.buffers()
        arrays = _exit_arrays(item) if isinstance(item, Exit) else [*item.inputs, *item.outputs]
        return [array.buffer for array in arrays]

    def _lower_kernels(self, bands: Bands, dying: list[Buffer]) -> None:
        memory, of_int = self.memory, self.registers.of_int
        ends_here = set(dying)
        local = {
            buffer: (memory.reserve(buffer), of_int(size), *life)
            for buffer, life in (bands.lives().items() if len(bands.flows) > 1 else ())
            if buffer in ends_here
            and memory.is_private(buffer)
            and (size := bands.row_bytes(buffer)) is not None
        }
        kernels = [build_kernel(flow, of_int, memory.number) for flow in bands.flows]
        work: Work = kernels[0]
        if len(kernels) > 1:
            members = zip(kernels, bands.lags, bands.edges, strict=True)
            work = BandedKernels(
                [(x, lag, row is not None, of_int(row or 0)) for x, lag, row in members],
                list(local.values()),
                memory.count,
                of_int(bands.longest_row()),
                arrays=sum(buffer not in local for buffer in bands.swept_buffers()),
            )
        if not self.graph.keeps_gil:  # writing native code would release it
            work = self.native.counted(work, kernels, bands.flows)
        self._emit_work(work, _shows(bands))

    def _emit_work(self, work: Work, shows: bool) -> None:
        work.keeps_gil = self.graph.keeps_gil
        if shows:
            self.escape = Escape.RAISE
        self.emit(PlanOp.KERNEL, 0, self.registers.of_constant(work))

    def _lower_routine(self, node: Node) -> None:
        memory, routine = self.memory, node.op
        arrays = [
            (memory.number(array.buffer), array.dtype.itemsize, memory.layout(array))
            for array in (*node.inputs, *node.outputs)
        ]
        options = [self.registers.of_int(option) for option in routine.options]
        work = RoutineCall(routine.address, arrays, options, routine.refusal)
        self._emit_work(work, shows=False)  # it refuses before it writes
        if node.shows:
            self.escape = Escape.RAISE

    def _lower_call(self, node: Node) -> None:
        registers, maker, op = self.registers, ObjectMaker(self.memory, self.emit), node.op
        constant, results = registers.of_constant, op.each_result()
        args = [maker.register(arg) for arg in op.args]
        keywords = constant(op.keywords) if op.keywords else 0
        places = [registers.of(r.source) if r.source else registers.new_object() for r in results]
        whole = registers.new_object() if isinstance(op.results, list) else places[0]
        self.emit(PlanOp.CALL_NUMPY, whole, constant(op.function), args, keywords)
        if node.shows:
            self.escape = Escape.RAISE
        temporaries = list(maker.made.values())
        if isinstance(op.results, list):
            temporaries.append(whole)
            for index, place in enumerate(places):
                self.emit(PlanOp.ITEM, place, whole, index)
        for temporary in temporaries:
            self.emit(PlanOp.DROP, 0, temporary)
        guess = constant(op.guess) if op.guess else 0
        for (array, source), place in zip(results, places, strict=True):
            if array.is_scalar if array else source:
                cls = array.dtype.type if array else type(source.value)
                self.emit(PlanOp.CHECK_TYPE, guess, place, constant(cls))
        self._recheck(node)
        for (array, _), place in zip(results, places, strict=True):
            if array and not array.is_scalar:
                layout = self.memory.layout(array)
                self.emit(PlanOp.CHECK_ARRAY, guess, place, constant(array.dtype), layout)
            if array:
                self.memory.adopt(array, place)
        self.calls += 1

    def _lower_reveal(self, node: Node) -> None:
        for scalar in node.inputs:
            place, buffer = self.registers.of(node.op.source), self.memory.number(scalar.buffer)
            dtype, offset = self.registers.of_constant(scalar.dtype), scalar.offset
            self.emit(PlanOp.SCALAR, place, buffer, dtype, self.registers.of_int(offset))
        self._recheck(node)

    def _recheck(self, node: Node) -> None:
        """Leave room for the guards of its stage, which are not all known until the end."""
        if node.stage and node.stage.begins_at(node):
            guess = node.stage.guess
            self.emit(PlanOp.RECHECK, self.registers.of_constant(guess) if guess else 0)
            self.stages[node.stage] = self.rows[-1]

    def pack_guards(self) -> tuple[GuardProgram, int]:
        """The program for the start of the call, and how many rows there are in all."""
        programs = self.registers.pack_guards(self.stages)
        for stage, row in self.stages.items():
            row[2] = self.registers.of_constant(GuardProgram(programs[stage]))
        return GuardProgram(programs[None]), sum(map(len, programs.values()))

    def _warn(self, start: int, stop: int) -> tuple[Any, ...]:
        if len(self.warning_scopes) + 2 > MAX_CALL_ARGS:
            raise RunPlain("the graph spans too many modules")
        raised, constant = self.registers.new_object(), self.registers.of_constant
        table = constant(fpwarnings.after(self.warning_table, start))
        args = [table, raised, *map(self.registers.of, self.warning_scopes)]
        return PlanOp.WARN, raised, constant(fpwarnings.warn), args, stop

    def _lower_exit(self, way_out: Exit) -> entry.Exit | None:
        if way_out.result is None:
            return None
        rows: list[tuple[Any, ...]] = []
        maker, warned = ObjectMaker(self.memory, lambda *row: rows.append(row)), 0
        # A "warn" build stands where the warnings of that many notes are due.
        for build in (*way_out.builds, Build("warn", way_out.notes)):
            if build.kind != "warn":
                maker.register(build)
            elif build.args[0] > warned:
                rows.append(self._warn(warned, warned := build.args[0]))
        result = maker.register(way_out.result)
        return entry.Exit(Plan(rows), result, way_out.returns)


def compile_entry(graph: Graph, guards: Guards, last_exit: Exit, bytecodes: int) -> Compiled:
    """`bytecodes` is how many of Python's instructions the entry stands for."""
    lowering = _Lowering(graph, guards, last_exit)
    return _finish(lowering, lowering.lower(), *lowering.pack_guards(), bytecodes)


def compile_plan(
    graph: Graph, guards: Guards, last_exit: Exit
) -> tuple[Compiled, dict[Source, int]]:
    """An entry with no guards of its own, and the register in which it expects each source."""
    lowering = _Lowering(graph, guards, last_exit)
    compiled = _finish(lowering, lowering.lower(), GuardProgram([]), 0, 0)
    return compiled, lowering.registers.computed()


def _finish(
    lowering: _Lowering, exits: list[Any], program: GuardProgram, guard_count: int, bytecodes: int
) -> Compiled:
    graph, registers, memory = lowering.graph, lowering.registers, lowering.memory

    kernels = len(lowering.flows)
    gain = -_ENTRY - _GUARD * guard_count - _KERNEL * kernels - _OUR_CALL * lowering.calls
    if graph.nodes:
        gain += _BYTECODE * bytecodes + sum(
            _NUMPY_CALL if task.node.outputs[0].shape or task.split else _NUMPY_SCALAR_OP
            for flow in lowering.flows
            for task in flow.group
        )
        gain += _FIRST_EAGER_OP * len({node.maker for node in graph.nodes} - {None})
    plan = Plan(lowering.rows)
    plan.policies = fpwarnings.policies(graph.notes, graph.callers_policy)
    compiled = entry.Entry(
        program,
        plan if graph.nodes or lowering.rows else None,
        exits,
        roots=len(registers.guards.roots),
        constants=registers.constants,
        int_constants=registers.int_constants,
        objects=registers.objects,
        ints=registers.ints,
        buffers=memory.count,
        notes=len(graph.notes),
        arena_bytes=memory.arena_bytes,
        gain=gain,
    )
    return Compiled(compiled, kernels, lowering.calls, lowering.items, lowering.native)
