"""A block's graph, as one plan that the machine has run for it."""

from __future__ import annotations

import array
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from ..._cfast.machine.entry import Entry
from ..._cfast.machine.guards import GuardOp
from ..._cfast.machine.procedure import PlanCall, Service
from ...graph.arrays import Array
from ...graph.graph import Build, Exit, Graph
from ...guards.recorder import Guards
from ...guards.sources import Source
from ...ops.primitives import Call
from ..lowering.entry import Compiled, compile_plan
from ..regions.language import Instruction, Register, Request
from . import effects
from .rows import Rows


class PlanWork(NamedTuple):
    """It reads the objects for these of the entry's registers, and then the ints for those."""

    entry: Entry
    objects: Sequence[int]
    ints: Sequence[int]
    result: int  # a cell
    runs_python: bool
    changes: tuple[effects.Kind, ...] = (effects.ELEMENTS,)

    def service_for(self, reads: Sequence[Register]) -> Service:
        def pairs(numbers: Sequence[int], given: Sequence[Register]) -> bytes:
            flat = (
                x for pair in zip(numbers, given, strict=True) for x in (pair[0], pair[1].number)
            )
            return array.array("i", flat).tobytes()

        count = len(self.objects)
        objects, ints = pairs(self.objects, reads[:count]), pairs(self.ints, reads[count:])
        return PlanCall(self.entry, objects, ints, self.result, self.runs_python)

    def __str__(self) -> str:
        return "a plan"


def _is_int(source: Source) -> bool:
    return isinstance(source.op, int) and source.op >= GuardOp.UNBOX


class BlockPlan:
    """Making one may add guards. `wanted` are the arrays that the rest of the block uses."""

    def __init__(self, graph: Graph, guards: Guards, wanted: Sequence[Array]) -> None:
        self.wanted = wanted
        calls = (node.op.function for node in graph.nodes if isinstance(node.op, Call))
        self._runs_python = not all(isinstance(function, np.ufunc) for function in calls)
        result = wanted[0] if len(wanted) == 1 else Build("tuple", *wanted)
        way_out = Exit([], result, True, len(graph.nodes), len(graph.notes))
        self.compiled: Compiled
        self.compiled, inputs = compile_plan(graph, guards, way_out)
        self._objects = {x: number for x, number in inputs.items() if not _is_int(x)}
        self._ints = {x: number for x, number in inputs.items() if _is_int(x)}

    def read(self, rows: Rows) -> list[Register]:
        return [*map(rows.object, self._objects), *map(rows.integer, self._ints)]

    def run(self, rows: Rows) -> dict[Array, Register]:
        code, reads, cell = rows.code, self.read(rows), rows.new_cell()
        work = PlanWork(
            self.compiled.entry,
            [*self._objects.values()],
            [*self._ints.values()],
            cell,
            self._runs_python,
        )
        number = rows.program.add_service(work.service_for(reads))
        code.forget_memory()
        code.code.append(
            Instruction("serve", None, (number,), code.failure(), Request(work, reads))
        )
        rows.owners[result := code.emit("peek", cell)] = cell
        if len(self.wanted) == 1:
            return {self.wanted[0]: result}
        items = [code.emit("unbox_i", result, _item_offset(i)) for i in range(len(self.wanted))]
        rows.lasting.update(items)  # the tuple is the last thing that the block lets go of
        return dict(zip(self.wanted, items, strict=True))


def _item_offset(index: int) -> int:
    return tuple.__basicsize__ + index * tuple.__itemsize__
