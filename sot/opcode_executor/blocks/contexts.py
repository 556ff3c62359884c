"""What a block begins with: its frames, and the form in which each value is handed to it.

An object is in a cell. Each frame has a *home* for its function and for each of its locals, and a
local that is not in its home leaves that empty. A number that was computed is in registers. A
tuple, an iterator or a new object that nothing else refers to is *virtual*: only its parts exist.
"""

from __future__ import annotations

import struct
import weakref
from collections.abc import Iterator
from typing import TYPE_CHECKING, Any, NamedTuple, TypeAlias

import numpy as np

from ..._classes import is_static_type
from ...compiler.procedures.program import Point
from ...compiler.regions.language import Register
from ...compiler.scalars.values import Scalar, Word, dtype_of
from ...guards.sources import REGISTER, ROOT, Source
from ..interpreter.frames import Frame
from ..interpreter.inputs import fits_a_register
from ..interpreter.values import (
    Function,
    Instance,
    ListValue,
    Method,
    Number,
    Range,
    Table,
    Value,
)
from ..protocols.iterators import Enumerate, Zip
from .iterators import Counting, Indexing

if TYPE_CHECKING:
    from ..._cfast.machine.procedure import Activation
    from ..cache.sites import CodeCache
    from .tracer import BlockTracer


class Path:
    """One place at which a function is inlined. Its homes begin with its function's, at `cell`."""

    def __init__(self, cache: CodeCache, cell: int, has_instance: bool = False) -> None:
        self.cache, self.cell, self.has_instance = cache, cell, has_instance
        names = cache.decoded.slot_names
        self.names = tuple(f"{cache.name}.{name}" for name in names) if cell > 1 else names
        self.homes = [InCell(self.home(slot)) for slot in range(len(names))]
        self.callees: dict[tuple[int, CodeCache, bool], Path] = {}

    def home(self, slot: int) -> int:
        return self.cell + 1 + slot


Place: TypeAlias = tuple[Path, int]  # of an instruction


class Constant:
    """It equals another only if the two values cannot be told apart."""

    __slots__ = ("key", "value")

    def __init__(self, value: Value) -> None:
        self.value, self.key = value, (value,) if type(value) is int else id(value)

    def __hash__(self) -> int:
        return hash(self.key)

    def __eq__(self, other: object) -> bool:
        return type(other) is Constant and self.key == other.key


class InCell(NamedTuple):
    cell: int


class InRegisters(NamedTuple):
    cls: type
    is_size: bool


class Again(NamedTuple):
    """The same object as an earlier one of the context's, counted in the order of `remember`."""

    earlier: int
    unlike_a_cell: None = None


class Virtual(NamedTuple):
    kind: type
    fixed: Any
    parts: tuple[Form, ...]


Form: TypeAlias = "Constant | InCell | InRegisters | Again | Virtual"


class FrameForm(NamedTuple):
    path: Path
    position: int
    slots: tuple[Form, ...]
    stack: tuple[Form, ...]


class Context:
    """`registers` has the parts of the numbers, in order. Code jumps to its `point`."""

    def __init__(self, frames: tuple[FrameForm, ...], registers: list[Register]) -> None:
        self.frames, self.registers, self.point = frames, registers, Point(registers)
        self.is_top = False  # of a loop, so that it polls
        self.reason: Any = None  # why Python takes its step, if it does
        self.exits: dict[str, Point] = {}

    @property
    def place(self) -> Place:
        return self.frames[-1].path, self.frames[-1].position


def parts_of(value: Value) -> tuple[Any, tuple[Value, ...]]:
    """What is fixed of a value that can be virtual, and the values that it is made of."""
    match value:
        case tuple():
            return None, value
        case slice():
            return None, (value.start, value.stop, value.step)
        case ListValue():
            return None, value.items or ()
        case Method():
            return value.cls, (value.function, value.receiver)
        case Range():
            return value.step, (value.start, value.stop)
        case Counting():
            return None, (value.start, value.step, value.length, value.index)
        case Indexing():
            return (value.kind, value.step), (value.sequence, value.index)
        case Enumerate():
            return None, (value.inner, value.count)
        case Zip():
            return value.strict, (value.function, *value.inners)
    entries = value.table.entries if type(value.table) is Table else {}
    fixed = weakref.ref(value.cls), tuple(value.slots), tuple(entries)
    return fixed, (value.cls, *value.slots.values(), *entries.values())


def _number_in(slots: list[bytes], cls: type) -> Any:
    if cls in (int, Word):
        return struct.unpack("q" if cls is int else "Q", slots[0])[0]
    if cls in (float, np.float64):
        return cls(struct.unpack("d", slots[0])[0])
    dtype = dtype_of(cls)
    raw = b"".join(slots)[: dtype.itemsize]
    return cls(np.frombuffer(raw, dtype)[0])


class Instantiation:
    """Gives a tracer the frames of a context. A run that has stopped there has the real values."""

    def __init__(self, t: BlockTracer, context: Context, activation: Activation) -> None:
        self.t, self.activation = t, activation
        self.cells: dict[int, Source] = {}  # those that may be filled
        self._registers: Iterator[Register] = iter(context.registers)
        self._earlier: list[Value] = []
        self.frames = [self._frame(form) for form in context.frames]

    def cell(self, cell: int, name: str) -> Source:
        self.cells[cell] = source = Source(ROOT, (cell,), self.activation.cell(cell), name)
        self.t.roots.append(source)
        return source

    def _frame(self, form: FrameForm) -> Frame:
        cache = form.path.cache
        source = self.cell(form.path.cell, cache.name)
        slots = list(map(self._value, form.slots, form.path.names))
        frame = Frame(Function(cache.code, source, source), cache, slots, resumable=True)
        frame.stack = [self._value(each, f"{cache.name}[{form.position}]") for each in form.stack]
        frame.path, frame.position, frame.start = form.path, form.position, -1
        frame.has_instance = form.path.has_instance
        return frame

    def _value(self, form: Form, name: str) -> Value:
        if type(form) is InCell:
            self._earlier.append(source := self.cell(form.cell, name))
            return source
        if type(form) is Constant:
            return form.value
        if type(form) is InRegisters:
            return self._number(form, name)
        if type(form) is Again:
            return self._earlier[form.earlier]
        assert type(form) is Virtual
        parts = [self._value(part, f"{name}[{i}]") for i, part in enumerate(form.parts)]
        self._earlier.append(value := self._virtual(form, parts))
        return value

    def _number(self, form: InRegisters, name: str) -> Value:
        count = 1 + (dtype_of(form.cls).kind == "c")
        number = Scalar(form.cls, *(next(self._registers) for _ in range(count)))
        real = _number_in([self.activation.slot(part.number) for part in number.parts], form.cls)
        source, guards = Source(REGISTER, (number,), real, name), self.t.guards
        if form.is_size:
            self.t.sizes.append(number.real)
        if form.cls is int and (form.is_size or fits_a_register(real)):
            return guards.symbol(guards.unboxed(source), form.is_size)
        return Number(source)

    def _virtual(self, form: Virtual, parts: list[Value]) -> Value:
        kind: Any = form.kind
        fixed = form.fixed
        if kind is tuple:
            return tuple(parts)
        if kind is ListValue:
            return ListValue(tuple(parts))
        if kind in (Method, Range):
            return kind(*parts, fixed)
        if kind is Indexing:
            return Indexing(parts[0], fixed[0], parts[1], fixed[1])
        if kind is Zip:
            return Zip(tuple(parts[1:]), fixed, parts[0])
        return self._instance(*fixed[1:], *parts) if kind is Instance else kind(*parts)

    def _instance(self, slots: tuple[Any, ...], names: Any, cls: Source, *values: Value) -> Value:
        origins = self.t.inputs.origins
        origins.setdefault(id(cls.value), cls)
        if not is_static_type(type(cls.value)):
            origins.setdefault(id(type(cls.value)), self.t.guards.field(cls, "__class__"))
        instance = Instance(cls.value)
        instance.slots = dict(zip(slots, values, strict=False))
        if names:
            instance.table = Table(dict(zip(names, values[len(slots) :], strict=True)))
        return instance
