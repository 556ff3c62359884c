"""What a region has done for it: passes over arrays, matrix products, and calls of Python."""

from __future__ import annotations

from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple, TypeAlias

from ..._cfast.kernels import Kernel
from ..._cfast.machine import Service
from ..._cfast.recipes import Recipe
from ...graph.arrays import DType
from ...ops.primitives import COPY, Elementwise, Reduce
from .language import Register

_MEMORY_COST = 3  # of reading or writing one element, in additions


class Elements(NamedTuple):
    """Memory that a pass visits, with a stride for each of its axes."""

    dtype: DType
    address: Register
    offset: Register
    strides: tuple[Register, ...]
    constant: Any = None  # its one value, if that is known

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

    @property
    def reads(self) -> list[Register]:
        arrays = (*self.sources, self.target or self.result)
        return [*self.shape, *(register for array in arrays for register in array.registers)]

    @property
    def reduced(self) -> tuple[int, int]:
        return (self.reduction.axes[0], self.reduction.axes[-1] + 1) if self.reduction else (0, 0)

    def _kernel(self) -> Kernel:
        dense = {step.operands[i] for step in self.steps for i in step.op.dense_inputs}
        if self.reduction:
            dense.add(self.expression)
        arrays = [("read dense" if x in dense else "read", x) for x in self.sources]
        if not (self.steps or self.reduction):
            arrays = [("read strided", self.sources[0])]
        arrays += [] if self.reduction else [("write", self.result)]
        lanes: dict[Expression, int] = {x: i for i, x in enumerate(self.sources)}
        held = self.steps if self.reduction else self.steps[:-1]
        lanes.update({step: len(arrays) + i for i, step in enumerate(held)})
        operands = [
            (role, x.dtype.itemsize, x.address.number, x.offset.number, _numbers(x.strides))
            for role, x in arrays
        ]
        kernel = Kernel(
            _numbers(self.shape),
            self.reduced,
            operands,
            [step.dtype.itemsize for step in held],
            0,
            len(self.steps) + 1,
            1,
            cost=sum(step.op.cost for step in self.steps) + _MEMORY_COST * len(arrays),
            passes_saved=0,
            decisive=-1,
        )
        for step in self.steps:
            used = [*(lanes[x] for x in step.operands), lanes.get(step, len(self.sources))]
            step.op.add_to(kernel, used, 0 if step.can_warn else -1)
        if self.reduction:
            note = 0 if self.kind == "sums" else -1
            buffer = self.result.address.number
            self.reduction.add_to(kernel, self.result.dtype, lanes[self.expression], buffer, note)
        elif not self.steps:
            COPY.add_to(kernel, [0, 1], -1)
        return kernel

    def service(self) -> Service:
        target = _numbers((self.target.address, *self.target.strides)) if self.target else ()
        can_warn = any(step.can_warn for step in self.steps)
        return Service.for_pass(self._kernel(), self.kind, can_warn, target)

    def __str__(self) -> str:
        ops = [*(step.op for step in self.steps), *filter(None, [self.reduction])]
        return f"a pass that {self.kind} over {list(self.shape)}: {ops}"


class Product(NamedTuple):
    """The inner loop of `matmul`, for one pair of matrices."""

    loop: tuple[int, int]
    addresses: Sequence[Register]
    sizes: Sequence[Register]
    strides: Sequence[Register]

    def service(self) -> Service:
        return Service.for_product(*self.loop, *map(_numbers, self[1:]))

    def __str__(self) -> str:
        return f"a matrix product of sizes {list(self.sizes)}"


class CallOut(NamedTuple):
    name: str
    call: Recipe
    result: Recipe | None

    def service(self) -> Service:
        return Service.for_call(self.call, self.result)

    def __str__(self) -> str:
        return f"a call of {self.name}"


def _numbers(registers: Any) -> list[int]:
    return [register.number for register in registers]
