"""Gives each buffer its memory just before its first use, and takes it back after its last."""

from __future__ import annotations

from collections.abc import Callable, Container, Iterable, Sequence

import numpy as np

from ..._cfast.machine.plan import PlanOp
from ..._cfast.memory.buffers import ArrayKind
from ...graph.arrays import Array, Buffer
from ...graph.symbolic import Int, SymInt
from ...guards.registers import Registers

_ARENA_LIMIT = 8192  # bytes; smaller temporaries live beside the registers

Emit = Callable[..., None]


class MemoryPlan:
    """`objects` are the buffers that Python or NumPy will see as real arrays."""

    def __init__(self, registers: Registers, emit: Emit, objects: Container[Buffer]) -> None:
        self.registers, self.emit, self.objects = registers, emit, objects
        self.of_tensors: Container[Buffer] = ()  # those that the user never sees as arrays
        self.recycles = False  # whether those are too many for the pool, as in a training step
        self.numbers: dict[Buffer, int] = {}
        self.arena_bytes = 0
        self.owners: dict[Buffer, int] = {}  # the register of the object that has its memory
        self._blocks: dict[Buffer, int] = {}
        self._offsets: dict[Buffer, tuple[int, int]] = {}
        self._free_offsets: dict[int, list[int]] = {}
        self._spare_blocks: dict[Int, list[int]] = {}
        self._inputs: dict[object, int] = {}
        self.count = 0

    def layout(self, array: Array) -> list[int]:
        return [self.registers.of_int(n) for n in (array.offset, *array.shape, *array.strides)]

    def _new_number(self, op: PlanOp, argument: int) -> int:
        self.emit(op, self.count, argument)
        self.count += 1
        return self.count - 1

    def adopt(self, array: Array, register: int) -> None:
        """Take the result of a call as the array's memory."""
        op = PlanOp.USE_NUMBER if array.is_scalar else PlanOp.USE_ARRAY
        self.owners[array.buffer] = register
        self.numbers[array.buffer] = self._new_number(op, register)

    def is_private(self, buffer: Buffer) -> bool:
        """Whether it is a temporary that only kernels see, and has no memory yet."""
        is_seen = buffer.origin is not None or buffer in self.objects or buffer.zeroed
        return not (is_seen or buffer in self.numbers)

    def reserve(self, buffer: Buffer) -> int:
        """Number a private buffer whose kernels find memory for it themselves."""
        self.numbers[buffer], self.count = self.count, self.count + 1
        return self.numbers[buffer]

    def number(self, buffer: Buffer) -> int:
        if buffer not in self.numbers:
            place = self._allocate if buffer.origin is None else self._bind_input
            self.numbers[buffer] = place(buffer)
        return self.numbers[buffer]

    def _bind_input(self, buffer: Buffer) -> int:
        origin = buffer.origin
        if origin not in self._inputs:
            if isinstance(origin, SymInt):
                op, register = PlanOp.USE_INT, self.registers.of_int(origin)
            else:
                is_array = type(origin.value) is np.ndarray
                op = PlanOp.USE_ARRAY if is_array else PlanOp.USE_NUMBER
                register = self.registers.of(origin)
            self._inputs[origin] = self._new_number(op, register)
        return self._inputs[origin]

    def _allocate(self, buffer: Buffer) -> int:
        size = buffer.nbytes
        is_small = isinstance(size, int) and size <= _ARENA_LIMIT
        is_recycled = self.recycles and not is_small and buffer in self.of_tensors
        if buffer in self.objects or buffer.zeroed or is_recycled:
            register = self.owners[buffer] = self.registers.new_object()
            dtype = self.registers.of_constant(buffer.dtype)
            kind = ArrayKind.RECYCLED if buffer in self.of_tensors else ArrayKind.EMPTY
            kind = ArrayKind.ZEROED if buffer.zeroed else kind
            self.emit(PlanOp.NEW_ARRAY, register, int(kind), dtype, self.layout(Array(buffer)))
            return self._new_number(PlanOp.USE_ARRAY, register)
        if isinstance(size, int) and is_small:
            # NumPy's loops change algorithm for operands that touch, so leave a gap.
            size = (size + 16) // 16 * 16
            if not self._free_offsets.setdefault(size, []):
                self._free_offsets[size].append(self.arena_bytes)
                self.arena_bytes += size
            self._offsets[buffer] = size, self._free_offsets[size].pop()
            return self._new_number(PlanOp.USE_ARENA, self._offsets[buffer][1])
        if self._spare_blocks.get(size):
            register = self._spare_blocks[size].pop()
        else:
            register = self.registers.new_object()
            self.emit(PlanOp.NEW_BLOCK, register, self.registers.of_int(size))
        self._blocks[buffer] = register
        return self._new_number(PlanOp.USE_BLOCK, register)

    def free_spare_blocks(self) -> None:
        for registers in self._spare_blocks.values():
            while registers:
                self.emit(PlanOp.FREE_BLOCK, 0, registers.pop())

    def release(self, buffers: Sequence[Buffer], next_needed: Iterable[Buffer]) -> None:
        """Free these, keeping the blocks that suit what the next steps will allocate."""
        next_needed = set(next_needed) if any(map(self._blocks.__contains__, buffers)) else ()
        wanted = [buffer.nbytes for buffer in next_needed if self.is_private(buffer)]
        for buffer in buffers:
            if buffer in self._offsets:
                size, offset = self._offsets.pop(buffer)
                self._free_offsets[size].append(offset)
            elif buffer in self.owners:
                self.emit(PlanOp.DROP, 0, self.owners.pop(buffer))
            elif buffer in self._blocks and buffer.nbytes in wanted:
                wanted.remove(buffer.nbytes)
                self._spare_blocks.setdefault(buffer.nbytes, []).append(self._blocks.pop(buffer))
            elif buffer in self._blocks:
                self.emit(PlanOp.FREE_BLOCK, 0, self._blocks.pop(buffer))
