"""What a region has done for it: passes over arrays, matrix products, and calls of Python."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias, cast

from ..._cfast.kernels.kernels import inner_loop
from ..._cfast.machine.machine import Service
from ..._cfast.machine.recipes import Recipe
from ...graph.arrays import Array, Buffer, DType
from ...graph.graph import Graph, Node, Note
from ...graph.symbolic import Int, new_symbol
from ...ops.primitives import COPY, Elementwise, Loop, Reduce
from ..lowering.kernel_builder import build_kernel
from ..native.nests import nest_of
from ..passes.dataflow import Dataflow
from ..passes.fusion import Task
from .language import Builder, Register

_SOME_SIZE = 1000


class Elements(NamedTuple):
    """Memory that a pass visits, with a stride for each of its axes."""

    dtype: DType
    address: Register
    offset: Register
    strides: tuple[Register, ...]
    is_cell: bool = False  # it is one number, among the slots

    @property
    def registers(self) -> tuple[Register, ...]:
        return self.address, self.offset, *self.strides


class Step:
    """An elementwise operation. Two uses of one step are one computation."""

    def __init__(
        self, op: Elementwise, operands: Sequence[Expression], dtype: DType, can_warn: bool
    ) -> None:
        self.op, self.operands, self.dtype, self.can_warn = op, operands, dtype, can_warn


Expression: TypeAlias = "Elements | Step"


def _walk(expression: Expression) -> Iterator[Expression]:
    if isinstance(expression, Step):
        for operand in expression.operands:
            yield from _walk(operand)
    yield expression


class Pass:
    """Evaluates an expression over a shape, outermost axis first. `kind` is one of `passes.h`'s.

    A pass that updates or copies has a `target`, and `result` has registers of its own.
    One that reduces has a `reduction`, and writes its results densely.
    """

    def __init__(
        self,
        kind: str,
        shape: Sequence[Register],
        expression: Expression,
        result: Elements,
        target: Elements | None = None,
        reduction: Reduce | None = None,
    ) -> None:
        self.kind, self.shape, self.expression = kind, shape, expression
        self.result, self.target, self.reduction = result, target, reduction
        parts = dict.fromkeys(_walk(expression))
        self.sources = [part for part in parts if isinstance(part, Elements)]
        self.steps = [part for part in parts if isinstance(part, Step)]
        self.can_warn = any(step.can_warn for step in self.steps)
        self.keeps_target = False  # whether a failure must leave the target as it was

    @property
    def reads(self) -> list[Register]:
        arrays = (*self.sources, self.target or self.result)
        return [*self.shape, *(register for array in arrays for register in array.registers)]

    @property
    def reduced(self) -> tuple[int, int]:
        return (self.reduction.axes[0], self.reduction.axes[-1] + 1) if self.reduction else (0, 0)

    def _dataflow(self) -> Dataflow:
        """As a graph's fused nodes would give it. A symbol stands for a register."""
        symbol = functools.cache(lambda register: new_symbol(register, _SOME_SIZE))
        shape = tuple(x.value if (x.value or 0) > 1 else symbol(x) for x in self.shape)

        def array(elements: Elements) -> Array:
            strides = tuple(symbol(x) if x.value is None else x.value for x in elements.strides)
            found = Array(Buffer(elements.dtype, shape[: len(strides)], strides, -1, elements))
            found.offset = elements.offset.value
            return found

        graph, result = Graph(cast(Any, None)), array(self.result)
        arrays: dict[Expression, Array] = {source: array(source) for source in self.sources}
        note = Note(0, *cast(Any, [None] * (len(Note._fields) - 1)))
        nodes = []
        for step in self.steps:
            arrays[step], inputs = (
                graph.new_array(step.dtype, shape),
                [arrays[x] for x in step.operands],
            )
            nodes.append(Node(step.op, inputs, [arrays[step]], note if step.can_warn else None))
        last = self.reduction or COPY, [arrays[self.expression]], [result]
        nodes.append(Node(*last, note if self.kind == "sums" else None))
        flow = Dataflow([Task(graph, node) for node in nodes], {result.buffer})
        flow.order = range(len(shape))
        return flow

    def service(self, builder: Builder) -> Service:
        def slot(value: Int) -> int:
            if isinstance(value, int):
                return builder.constant(value).number
            return cast(int, next(iter(value.terms))[0].origin.number)

        flow = self._dataflow()
        self.kernel = build_kernel(flow, slot, lambda buffer: buffer.origin.address.number)
        self.loads: list[Elements] = [access.buffer.origin for access in flow.loads.values()]
        self.nest = nest_of(flow)
        if self.target:  # whether it is staged or not, a dense last axis stays dense
            (store,), last = self.nest.stores, self.target.strides[-1].value
            strides = (*store.strides[:-1], last if last == store.itemsize else store.strides[-1])
            overwrites = self.keeps_target or self.target in self.loads
            store = store._replace(strides=strides, overwrites=overwrites)
            self.nest = self.nest._replace(stores=(store,))
        loops = (x.op for x in self.steps if isinstance(x.op, Loop) and not x.op.links)
        self.addresses = {
            a: builder.address(a) for x in loops for a in inner_loop(x.ufunc, x.index)
        }
        target = _numbers((self.target.address, *self.target.strides)) if self.target else ()
        return Service.for_pass(self.kernel, self.kind, self.can_warn, self.keeps_target, target)

    def __str__(self) -> str:
        ops = [*(step.op for step in self.steps), *filter(None, [self.reduction])]
        return f"a pass that {self.kind} over {list(self.shape)}: {ops}"


class Product(NamedTuple):
    """The inner loop of `matmul`, for one pair of matrices."""

    loop: tuple[int, int]
    addresses: Sequence[Register]
    sizes: Sequence[Register]
    strides: Sequence[Register]

    def service(self, _: object) -> Service:
        return Service.for_product(*self.loop, *map(_numbers, self[1:]))

    def __str__(self) -> str:
        return f"a matrix product of sizes {list(self.sizes)}"


class RoutineCall(NamedTuple):
    """Of a function of `routine.h`."""

    name: str
    address: int
    arrays: Sequence[Recipe]

    def service(self, _: object) -> Service:
        return Service.for_routine(self.address, self.arrays)

    def __str__(self) -> str:
        return f"a {self.name} by a mask"


class CallOut(NamedTuple):
    name: str
    call: Recipe
    result: Recipe | None
    is_new: bool  # an array that it gives must be

    def service(self, _: object) -> Service:
        return Service.for_call(self.call, self.result, self.is_new)

    def __str__(self) -> str:
        return f"a call of {self.name}"


def _numbers(registers: Any) -> list[int]:
    return [register.number for register in registers]
