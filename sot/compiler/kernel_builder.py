"""Gives a group's values their lanes, strings its arithmetic into chains, and makes the kernel."""

from __future__ import annotations

import itertools
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._cfast.kernels import Kernel
from ..graph.arrays import Buffer
from ..graph.symbolic import Int
from ..ops.primitives import COPY, Loop
from .dataflow import Dataflow, Step, Value
from .fusion import Access

_OPERAND, _TEMPORARY, _SPILL = range(3)
_MEMORY_COST = 3  # of reading or writing one element, in additions

Lane = tuple[int, int]  # its kind, and its number among that kind


class _Lanes:
    """Operands, block temporaries and chain spills. The last two are reused once they are free."""

    def __init__(self, flow: Dataflow) -> None:
        self.operands: list[tuple[str, Access]] = []
        self.temporaries: list[int] = []
        self.spills = 0
        self.of: dict[Value, Lane] = {}
        self.copies: list[tuple[Value, Lane]] = []
        self._free_temporaries: dict[int, list[Lane]] = {}
        self._free_spills: list[Lane] = []

        dense = {step.inputs[0] for step in flow.reductions}
        dense.update(step.inputs[i] for step in flow.steps for i in step.op.dense_inputs)
        for value, access in flow.loads.items():
            self.of[value] = self._operand("read dense" if value in dense else "read", access)
        loaded = set(flow.loads.values())
        for value in flow.stored:
            for access in value.stores:
                lane = self._operand("write late" if access in loaded else "write", access)
                if self.of.setdefault(value, lane) != lane:
                    self.copies.append((value, lane))

    def _operand(self, role: str, access: Access) -> Lane:
        self.operands.append((role, access))
        return _OPERAND, len(self.operands) - 1

    def place(self, value: Value, spill: bool = False) -> Lane:
        if value not in self.of:
            if spill and not self._free_spills:
                self._free_spills.append((_SPILL, self.spills))
                self.spills += 1
            elif not spill and not self._free_temporaries.setdefault(value.itemsize, []):
                self._free_temporaries[value.itemsize].append((_TEMPORARY, len(self.temporaries)))
                self.temporaries.append(value.itemsize)
            free = self._free_spills if spill else self._free_temporaries[value.itemsize]
            self.of[value] = free.pop()
        return self.of[value]

    def retire(self, step: Step, kind: int) -> None:
        """Free the lanes of this kind that no later step needs."""
        for value in dict.fromkeys((*step.inputs, *step.outputs)):
            lane = self.of.get(value)
            if lane is None or lane[0] != kind:
                continue
            # Reductions run after all the steps.
            if not value.users or (
                value.users[0] is step and not any(user.task.split for user in value.users)
            ):
                free = (
                    self._free_spills if kind == _SPILL else self._free_temporaries[value.itemsize]
                )
                free.append(lane)

    def number(self, lane: Lane) -> int:
        kind, index = lane
        return index + (0, len(self.operands), len(self.operands) + len(self.temporaries))[kind]


def _string_chain(steps: Sequence[Step], lanes: _Lanes) -> list[tuple[str, Lane, int]]:
    members, links = set(steps), []
    held: Value | None = None
    unused = (_OPERAND, 0)
    for step, following in itertools.zip_longest(steps, steps[1:]):
        first, second = step.inputs[0], step.inputs[-1]
        name = step.op.links[0]
        if held is second and held is not first:
            first, second, name = second, first, step.op.links[1]
        if held is not first:
            links.append(("load", lanes.of[first], -1))
        links.append((name, lanes.of[second] if len(step.inputs) == 2 else unused, step.note))
        lanes.retire(step, _SPILL)
        held = step.outputs[0]
        if held.stores or held.users not in ([following], []):
            links.append(("store", lanes.place(held, spill=members.issuperset(held.users)), -1))
    return links


def _chain_size(step: Step) -> int:
    return step.outputs[0].itemsize if step.op.links else 0


Program = list[tuple[Any, Any, int]]  # an op, its lanes and its note; or None, links and item size


def _lone_op(flow: Dataflow, lanes: _Lanes) -> Program | None:
    """A single loop or copy is not worth gathering for: let it take the operands as they lie."""
    operands = lanes.operands
    inner = flow.order[-1] if flow.shape else None
    if inner is None or flow.reductions or len(flow.steps) + len(lanes.copies) != 1:
        return None
    if lanes.copies:
        operands[0] = "read strided", operands[0][1]
        return None
    (step,) = flow.steps
    if not isinstance(step.op, Loop) or step.op.dense_inputs:
        return None
    if all(role != "write late" and a.strides[inner] in (0, a.itemsize) for role, a in operands):
        return None
    operands[:] = [(f"{role.split()[0]} strided", access) for role, access in operands]
    return [(step.op, [lanes.place(value) for value in (*step.inputs, *step.outputs)], step.note)]


def _program(flow: Dataflow, lanes: _Lanes) -> Program:
    program: Program = []
    for itemsize, run in itertools.groupby(flow.steps, _chain_size):
        steps = list(run)
        if itemsize:
            program.append((None, _string_chain(steps, lanes), itemsize))
        for step in steps:
            if not itemsize:
                used = [lanes.place(value) for value in (*step.inputs, *step.outputs)]
                program.append((step.op, used, step.note))
            # Only now, because a chain must be able to run again on the same inputs.
            lanes.retire(step, _TEMPORARY)
    program += [(COPY, [lanes.of[value], lane], -1) for value, lane in lanes.copies]
    # Reductions run after a block's late writes, so they need a copy of what those replace.
    for value in dict.fromkeys(step.inputs[0] for step in flow.reductions):
        if ("write late", value.loaded_from) in lanes.operands:
            program.append((COPY, [lanes.of.pop(value), lanes.place(value)], -1))
    return program


def _decisive_truth(flow: Dataflow) -> int:
    """`any` and `all` can stop early, if nothing else would come of the elements left."""
    if len(flow.reductions) != 1 or flow.stored or any(step.note >= 0 for step in flow.steps):
        return -1
    return {np.logical_or: 1, np.logical_and: 0}.get(flow.reductions[0].op.loop.ufunc, -1)


def build_kernel(
    flow: Dataflow, of_int: Callable[[Int], int], of_buffer: Callable[[Buffer], int]
) -> Kernel:
    lanes = _Lanes(flow)
    program = _lone_op(flow, lanes) or _program(flow, lanes)
    order, shape = flow.order, flow.shape
    operands = [
        (
            role,
            a.itemsize,
            of_buffer(a.buffer),
            of_int(a.offset),
            [of_int(a.strides[i]) for i in order],
        )
        for role, a in lanes.operands
    ]
    streams = sum(any(stride != 0 for stride in access.strides) for _, access in lanes.operands)
    kernel = Kernel(
        [of_int(shape[axis]) for axis in order],
        flow.reduced,
        operands,
        lanes.temporaries,
        lanes.spills,
        len(program),
        len(flow.reductions),
        cost=sum(step.op.cost for step in (*flow.steps, *flow.reductions)) + _MEMORY_COST * streams,
        passes_saved=len(flow.group) - 1,
        decisive=_decisive_truth(flow),
    )
    for op, parts, detail in program:
        if op is None:
            kernel.add_chain(detail, [(name, lanes.number(x), note) for name, x, note in parts])
        else:
            op.add_to(kernel, [lanes.number(lane) for lane in parts], detail)
    for step in flow.reductions:
        result = step.task.node.outputs[0]
        lane = lanes.number(lanes.of[step.inputs[0]])
        step.op.add_to(kernel, result.dtype, lane, of_buffer(result.buffer), step.note)
    return kernel
