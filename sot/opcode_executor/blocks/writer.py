"""Writes the code of one traced block: its checks, its plan, its effects, and its way on.

Until the effects begin nothing has changed, so a check that fails leaves the block's own context
as it was, for another version of the block or for Python.
"""

from __future__ import annotations

import itertools
from collections.abc import Callable, Iterable, Sequence
from typing import TYPE_CHECKING, Any

from ..._cfast.machine.guards import GuardOp
from ..._errors import Unsupported
from ...compiler.lowering.objects import arrays_in
from ...compiler.procedures.builds import Builds
from ...compiler.procedures.program import Point
from ...compiler.procedures.rows import Rows, runs_python
from ...compiler.procedures.unrolling import Unrolled
from ...compiler.regions.language import Label, Register
from ...compiler.scalars.values import Scalar
from ...graph.arrays import Array
from ...graph.graph import Build
from ...guards.sources import Source

if TYPE_CHECKING:
    from ...compiler.procedures.plans import BlockPlan
    from .tracer import BlockTracer

# Beside the numbers of steps, the causes for which a block can fail.
ERROR, THROW = -1, -2


class BlockWriter:
    """`way_out` gives the point to go to when the block fails for a cause."""

    def __init__(self, t: BlockTracer, way_out: Callable[[int], Point]) -> None:
        self.t, self.program, self._way_out = t, t.procedure, way_out
        self.code = self.program.begin(self._failure)
        self.rows = Rows(self.program, t.procedure.class_versions)
        self.builds = Builds(self.rows)
        self.cause = 0
        self.plan: BlockPlan | None = None
        self._checked = 0
        self._cleanups: dict[int, Point] = {}
        for size in t.sizes:
            self.code.modest(size)

    def _failure(self) -> Label:
        if not self.rows.temporaries or self.cause == THROW:
            return self._way_out(self.cause)
        return self._cleanups.setdefault(self.cause, Point(self.t.context.registers))

    def check(self) -> None:
        """Write the checks that the trace has made since this was last called."""
        required = self.t.guards.required
        if len(required) == self._checked:
            return
        new = list(required.items())[self._checked :]
        self.rows.is_careful |= any([runs_python(row) for row, _ in new if row.op == GuardOp.CALL])
        for row, step in new:
            self.cause = step
            self.rows.require(row)
        self._checked, self.cause = len(required), 0

    def run_effects(self, builds: Sequence[Build], operands: Iterable[Any]) -> list[Register]:
        """Run the plan and the builds, and give the objects that these operands stand for."""
        t, rows, operands = self.t, self.rows, list(operands)
        arrays = list(dict.fromkeys(arrays_in([*builds, *operands])))
        unrolled = self._unroll(arrays) if arrays or t.graph.nodes else None
        if unrolled is None and (arrays or t.graph.nodes):
            from ...compiler.procedures.plans import BlockPlan  # slow to import

            self.plan = BlockPlan(t.graph, t.guards, arrays)
            self.check()
            self.plan.read(rows)
        hazards = [i for i, build in enumerate(builds) if self.builds.may_free(build)]
        may_pause = self.plan or rows.is_careful or any(builds[i].kind == "call" for i in hazards)
        if may_pause and t.places and t.safepoints.is_alone:
            t.guards.check(GuardOp.ALONE)  # or a thread could come between a read and its write
        self.check()
        first_hazard = -1 if self.plan else min(hazards, default=len(builds) + 1)
        places = {build: i + (build.kind == "call") for i, build in enumerate(builds)}
        used = [(places[build], x) for build, x in self.builds.reads(builds)]
        used += [(len(builds), rows.object(x)) for x in operands if isinstance(x, Source)]
        self.cause = ERROR
        self.code.check_floats()
        for place, borrowed in used:
            if place > first_hazard:
                rows.hold(borrowed)
        if self.plan:
            self.builds.arrays = self.plan.run(rows)
        self.cause = THROW
        if unrolled:
            self.builds.arrays = unrolled.run(rows)
        for build in builds:
            self.builds.run(build)
        return [*map(self.builds.object, operands)]

    def _unroll(self, wanted: list[Array]) -> Unrolled | None:
        code, self.cause = self.code, ERROR
        size, known, unchecked = len(code.code), dict(code.known), dict(code.unchecked)
        rows = self.rows.mark()
        try:
            return Unrolled(self.t.graph, self.t.guards, wanted, self.rows)
        except Unsupported:
            del code.code[size:]
            code.known, code.unchecked = known, unchecked
            self.rows.undo(rows)
            return None
        finally:
            self.cause = 0

    def fill_cells(self, cells: dict[int, Register], emptied: Iterable[int]) -> None:
        rows, emit = self.rows, self.code.emit
        changes = {cell: x for cell, x in cells.items() if rows.owners.get(x) != cell}
        for value in list(changes.values())[1:]:  # each change may free what a later one stores
            if rows.owners.get(value) in changes:
                del rows.owners[value]
            rows.hold(value)
        spare, values = {*rows.temporaries, *emptied}, list(changes.values())
        for index, (cell, value) in enumerate(changes.items()):
            owner = rows.owners.get(value)
            if owner in spare and value not in values[index + 1 :]:
                spare.remove(owner)
                emit("give", cell, owner)
            else:
                emit("assign", cell, value)
        self._clear(spare)

    def _clear(self, cells: Iterable[int]) -> None:
        for _, run in itertools.groupby(enumerate(sorted(cells)), lambda x: x[1] - x[0]):
            first, *others = (cell for _, cell in run)
            self.code.emit("clear", first, 1 + len(others))

    def jump(self, target: Point, numbers: Sequence[Scalar] = ()) -> None:
        parts = [part for number in numbers for part in number.parts]
        self.code.move_all(list(zip(target.live, parts, strict=False)))
        self.code.jump("jump", target)

    def finish(self, point: Point) -> Point:
        self.program.end(point)
        for cause, cleanup in self._cleanups.items():
            self.program.begin(self._failure)
            self._clear(self.rows.temporaries)
            self.code.jump("jump", self._way_out(cause))
            self.program.end(cleanup)
        return point
