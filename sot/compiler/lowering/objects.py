"""The instructions that make Python objects: a call's arguments, and what an exit hands back."""

from __future__ import annotations

from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..._cfast.machine.plan import PlanOp
from ...graph.arrays import Array
from ...graph.graph import Build
from ...graph.symbolic import SymInt
from ...guards.sources import Source
from .memory import Emit, MemoryPlan


def arrays_in(operands: Iterable[Any]) -> Iterator[Array]:
    pending, seen = list(operands), set()
    while pending:
        operand = pending.pop()
        if isinstance(operand, Array):
            yield operand
        elif isinstance(operand, Build) and operand not in seen:
            seen.add(operand)
            pending += operand.args


class ObjectMaker:
    """Makes each operand once, so that what was one object in the trace is one object again."""

    def __init__(self, memory: MemoryPlan, emit: Emit) -> None:
        self.memory, self.registers, self.emit = memory, memory.registers, emit
        self.made: dict[Any, int] = {}

    def register(self, operand: Source | Array | Build) -> int:
        if isinstance(operand, Source):
            return self.registers.of(operand)
        if isinstance(operand, Array) and (existing := self._existing(operand)) is not None:
            return existing
        if operand not in self.made:
            op, *args = self._array(operand) if isinstance(operand, Array) else self._build(operand)
            self.made[operand] = self.registers.new_object()
            self.emit(op, self.made[operand], *args)
            if isinstance(operand, Array) and operand.is_readonly:
                constant, unused = self.registers.of_constant, self.registers.new_object()
                flags = [self.made[operand], constant(False)]
                self.emit(PlanOp.CALL, unused, constant(np.ndarray.setflags), flags)
        return self.made[operand]

    def _owner(self, array: Array) -> int | None:
        origin = array.buffer.origin
        if origin is None:
            self.memory.number(array.buffer)
            return self.memory.owners.get(array.buffer)
        if isinstance(origin, SymInt) or type(origin.value) in (float, complex):
            return None
        return self.registers.of(origin)

    def _existing(self, array: Array) -> int | None:
        return None if array.is_view else self._owner(array)

    def _array(self, array: Array) -> tuple[Any, ...]:
        dtype = self.registers.of_constant(array.dtype)
        if array.is_scalar:
            offset = self.registers.of_int(array.offset)
            return PlanOp.SCALAR, self.memory.number(array.buffer), dtype, offset
        return PlanOp.VIEW, self._owner(array), dtype, self.memory.layout(array)

    def _build(self, build: Build) -> tuple[Any, ...]:
        if build.kind == "set field":
            owner, offset, value = build.args
            return PlanOp.SET_FIELD, self.register(owner), offset, self.register(value)
        args = [self.register(arg) for arg in build.args]
        if build.kind == "call":
            return PlanOp.CALL, args[0], args[1:]
        if build.kind == "set item":
            return PlanOp.SET_ITEM, *args
        return {"tuple": PlanOp.TUPLE, "list": PlanOp.LIST}[build.kind], args
