"""Makes the kernel for a group's dataflow."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

import numpy as np

from ..._cfast.kernels.kernels import Kernel
from ...graph.arrays import Buffer
from ...graph.symbolic import Int
from ...ops.primitives import COPY, Loop, Take
from ..passes.dataflow import Dataflow, Step
from .chains import Chain
from .lanes import TEMPORARY, Lane, Lanes

_MEMORY_COST = 3  # of reading or writing one element, in additions


def _chain_size(step: Step) -> int:
    return step.outputs[0].itemsize if step.op.links else 0


Program = list[
    Chain | tuple[Any, list[Lane], int]
]  # or an op or a take's step, with lanes and note


def _lone_op(flow: Dataflow, lanes: Lanes) -> Program | None:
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
    if len(flow.group) > 1 and not step.op.links:  # NumPy had a copy, and strides can change bits
        return None
    if all(role != "write late" and a.strides[inner] in (0, a.itemsize) for role, a in operands):
        return None
    operands[:] = [(f"{role.split()[0]} strided", access) for role, access in operands]
    return [(step.op, [lanes.place(value) for value in (*step.inputs, *step.outputs)], step.note)]


def _program(flow: Dataflow, lanes: Lanes) -> Program:
    program: Program = []
    for itemsize, run in itertools.groupby(flow.steps, _chain_size):
        steps = list(run)
        if itemsize:
            program.append(Chain(steps, lanes))
        for step in steps:
            if not itemsize:
                used = [lanes.place(value) for value in (*step.inputs, *step.outputs)]
                program.append((step if isinstance(step.op, Take) else step.op, used, step.note))
            # Only now, because a chain must be able to run again on the same inputs.
            lanes.retire(step, TEMPORARY)
    program += [(COPY, [lanes.of[value], lane], -1) for value, lane in lanes.copies]
    # Reductions run after a block's late writes, so they need a copy of what those replace.
    for value in dict.fromkeys(step.inputs[0] for step in flow.reductions):
        if ("write late", value.loaded_from) in lanes.operands:
            program.append((COPY, [lanes.of.pop(value), lanes.place(value)], -1))
    return program


def _decisive_truth(flow: Dataflow) -> int:
    """`any` and `all` can stop early, if nothing else would come of the elements left."""
    is_heard = flow.can_fail or any(step.note >= 0 for step in flow.steps)
    if len(flow.reductions) != 1 or flow.stored or is_heard:
        return -1
    return {np.logical_or: 1, np.logical_and: 0}.get(flow.reductions[0].op.loop.ufunc, -1)


def build_kernel(
    flow: Dataflow, of_int: Callable[[Int], int], of_buffer: Callable[[Buffer], int]
) -> Kernel:
    lanes = Lanes(flow)
    program = _lone_op(flow, lanes) or _program(flow, lanes)
    order, shape = flow.order, flow.shape
    operands = [
        (
            role,
            a.itemsize,
            of_buffer(a.buffer),
            of_int(a.offset),
            [of_int(a.strides[i]) for i in order],
            [of_int(a.shifts[i]) for i in order if a.shifts],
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
    for item in program:
        if isinstance(item, Chain):
            item.add_to(kernel)
            continue
        op, used, note = item
        numbers = [lanes.number(lane) for lane in used]
        if isinstance(op, Step):
            table = op.task.inputs[-1]
            layout = (table.offset, *itertools.chain(*zip(table.shape, table.strides, strict=True)))
            registers = [of_buffer(table.buffer), *map(of_int, layout)]
            kernel.add_take(table.dtype.itemsize, registers, numbers)
        else:
            op.add_to(kernel, numbers, note)
    for step in flow.reductions:
        result = step.task.node.outputs[0]
        lane = lanes.number(lanes.of[step.inputs[0]])
        step.op.add_to(kernel, result.dtype, lane, of_buffer(result.buffer), step.note)
    return kernel
