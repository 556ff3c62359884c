"""What native code needs to know of a kernel. Unlike a dataflow, it keeps no graph alive."""

from __future__ import annotations

from typing import Any, NamedTuple

from ...graph.arrays import DType
from ...graph.symbolic import Int, new_symbol
from ..passes.dataflow import Dataflow, Step, Value
from ..passes.fusion import Access


class Operand(NamedTuple):
    value: int
    itemsize: int
    strides: tuple[Int, ...]
    overwrites: bool = False  # it is written where another is read


class Operation(NamedTuple):
    op: Any
    values: tuple[int, ...]  # the inputs, then the outputs
    dtypes: tuple[DType, ...]
    can_warn: bool


class Nest(NamedTuple):
    """Axes are outermost first, values are numbered, and operands are in the kernel's order."""

    shape: tuple[Int, ...]
    reduced: tuple[int, int]
    loads: tuple[Operand, ...]
    stores: tuple[Operand, ...]
    steps: tuple[Operation, ...]
    reductions: tuple[Operation, ...]
    rolled: tuple[bool, ...]  # by axis. It is run in pieces, within which no operand wraps


def nest_of(flow: Dataflow) -> Nest:
    numbers: dict[Value, int] = {}

    def number(value: Value) -> int:
        return numbers.setdefault(value, len(numbers))

    def operand(value: Value, access: Access, overwrites: bool = False) -> Operand:
        strides = tuple(access.strides[axis] for axis in flow.order)
        return Operand(number(value), access.itemsize, strides, overwrites)

    def operation(step: Step) -> Operation:
        node, values = step.task.node, map(number, (*step.inputs, *step.outputs))
        arrays = (*node.inputs[: len(step.inputs)], *node.outputs)  # a take's table is no value
        dtypes = tuple(array.dtype for array in arrays)
        return Operation(step.op, tuple(values), dtypes, step.note >= 0)

    loaded = set(flow.loads.values())
    rolled = {i: any(x.shifts and x.shifts[i] != 0 for x in loaded) for i in flow.order}
    return Nest(
        tuple(new_symbol(None, 1) if rolled[i] else flow.shape[i] for i in flow.order),
        flow.reduced,
        tuple(operand(*load) for load in flow.loads.items()),
        tuple(operand(x, place, place in loaded) for x in flow.stored for place in x.stores),
        tuple(map(operation, flow.steps)),
        tuple(map(operation, flow.reductions)),
        tuple(rolled.values()),
    )
