"""Finds the forms in which the end of a block hands its values on. See `contexts.py`."""

from __future__ import annotations

import enum
import math
import types
from collections.abc import Container, Hashable
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._missing import MISSING
from ...compiler.procedures import boxes
from ...compiler.procedures.rows import Rows
from ...compiler.scalars.values import Scalar
from ...graph.arrays import Array
from ...graph.symbolic import SymInt
from ...guards.sources import CONSTANT, Source
from ..interpreter.exits import ExitWriter
from ..interpreter.frames import Frame
from ..interpreter.values import (
    UNREAD,
    Instance,
    ListValue,
    Method,
    Number,
    Range,
    Simulated,
    Table,
    Value,
    base_of,
    is_plain,
)
from ..protocols.iterators import ByIndex, Enumerate, Zip
from .contexts import Again, Constant, Form, FrameForm, InCell, InRegisters, Virtual, parts_of
from .iterators import Counting, Indexing, generalised

if TYPE_CHECKING:
    from .tracer import BlockTracer

_MAX_PARTS, _MAX_DEPTH = 12, 3
_ITERATORS = (Counting, Indexing, Enumerate, Zip)


class Detail(enum.IntEnum):
    """How much a context tells apart. A place that has many contexts gets coarser ones."""

    ALL = 0
    FIXED = 1  # no object that can change is virtual, and every number is unboxed
    LEAST = 2  # everything but iterators is boxed


class Capture:
    """`cells` and `numbers` are what the forms stand for, as operands and in registers.

    The `boxed` slots of the last frame go to their homes, and its `unboxed` ones leave them.
    """

    def __init__(
        self,
        t: BlockTracer,
        writer: ExitWriter,
        rows: Rows,
        detail: Detail,
        is_top: bool,
        may_check: bool,
        boxed: Container[int] = (),
        unboxed: Container[int] = (),
    ) -> None:
        self.t, self.writer, self.rows, self.detail = t, writer, rows, detail
        self.is_top, self.may_check, self.boxed, self.unboxed = is_top, may_check, boxed, unboxed
        self._generalised: dict[ByIndex, Any] = {}
        self._real: set[int] = set()  # the ids of those that must not be virtual
        self._capture()
        while real := {key for key in self._virtual if writer.has_made(key)} - self._real:
            self._real |= real
            self._capture()

    def _capture(self) -> None:
        self.cells: dict[int, Any] = {}
        self.numbers: list[Scalar] = []
        self._virtual: set[int] = set()
        self._earlier: dict[int, tuple[int, Value]] = {}
        self._count = 0
        self._dead: list[tuple[int, Value]] = []
        self.frames = tuple(map(self._frame, self.t.frames))
        for cell, value in self._dead:
            is_number = type(value) is Source and self.rows.is_known_number(value)
            if not (is_number or self._is_nothing(value) or self.writer.is_disposable(value)):
                self.cells[cell] = self.writer.operand(value)

    @staticmethod
    def _is_nothing(value: Value) -> bool:
        return value is MISSING or type(value) is SymInt or is_plain(value)

    def _frame(self, frame: Frame) -> FrameForm:
        path, is_last = frame.path, frame is self.t.frames[-1]
        flow = frame.cache.flow
        live = flow.live_slots(frame.position)
        self.cells[path.cell] = self.writer.operand(frame.function)
        slots: list[Form] = []
        cells, before, unboxed_homes = self.cells, self.t.cells, self.t.unboxed_homes
        for slot, value in enumerate(frame.slots):
            home, form, is_live = path.homes[slot].cell, None, live >> slot & 1
            if not is_live:
                if before.get(home) is value:
                    cells[home] = value
                else:
                    self._dead.append((home, value))
            elif value is not MISSING:
                unboxes = (is_last and slot in self.unboxed) or home in unboxed_homes
                if before.get(home, MISSING) is value and not (unboxes or self.detail):
                    cells[home] = value  # most locals stay as they were
                else:
                    if not (is_last and slot in self.boxed) and not flow.is_always_live(slot):
                        form = self._unboxed(value, (home,), unboxes, keeps_constants=False)
                    if form is None:
                        cells[home] = self.writer.operand(value)
            if form is None:
                self._remember(cells.get(home) if is_live else None)
            slots.append(form or path.homes[slot])
        stack = (self._form(x, (path, ~depth)) for depth, x in enumerate(frame.stack))
        return FrameForm(path, frame.position, tuple(slots), tuple(stack))

    def _remember(self, value: Value) -> None:
        if value is not None:
            self._earlier.setdefault(id(value), (self._count, value))
        self._count += 1

    def _form(self, value: Value, key: tuple[Hashable, ...], keeps_constants: bool = True) -> Form:
        if (form := self._unboxed(value, key, False, keeps_constants)) is not None:
            return form
        operand = self.writer.operand(value)
        if id(operand) in self._earlier and not self.is_top:
            return Again(self._earlier[id(operand)][0])
        self.cells[cell := self.rows.program.cell(key)] = operand
        self._remember(operand)
        return InCell(cell)

    def _unboxed(
        self, value: Value, key: tuple[Hashable, ...], unboxes: bool, keeps_constants: bool
    ) -> Form | None:
        """None if the value must be an object."""
        cls = type(value)
        if cls is ByIndex and not self.writer.has_made(id(value)):
            if value not in self._generalised:
                self._generalised[value] = generalised(self.t, value)
            self._virtual.add(id(value))
            value = self._generalised[value] or value
        if cls in (Source, Number, SymInt):
            return self._number(value, unboxes)
        if cls is not bool and cls in boxes.UNBOXED:
            is_kept = keeps_constants and self.detail is Detail.ALL
            return Constant(value) if is_kept else self._number(value, False)
        if self._can_be_virtual(value, len(key)):
            return self._virtual_form(value, key)
        is_constant = (
            not isinstance(value, Simulated | Array) and self.t.inputs.origin(value) is None
        )
        if cls in (tuple, slice):
            is_constant &= is_plain(value)
        is_needed = value is MISSING or cls is types.CodeType or (cls is tuple and is_constant)
        is_kept = is_needed or (is_constant and self.detail is not Detail.LEAST)
        return Constant(value) if keeps_constants and is_kept else None

    def _number(self, value: Value, unboxes: bool, is_size: bool = False) -> Form | None:
        """One that came as an object stays one, and so keeps its identity, unless `unboxes`."""
        guards, rows = self.t.guards, self.rows
        if type(value) is SymInt:
            source = guards.boxed(value)
        else:
            source = value.source if type(value) is Number else guards.input(value)
        if self.detail is Detail.LEAST and not is_size:
            return None
        real = source.value
        is_word = type(real) is int and 0 <= real < 2**64
        if type(real) is bool or not (is_word or boxes.can_unbox(real)):
            return None
        if source.op != CONSTANT and rows.computed(source) is None:
            is_sure = is_size or rows.is_known_number(source)
            if not ((unboxes or is_size or self.detail) and (is_sure or self.may_check)):
                return None
            if not boxes.can_unbox(real) or not self._require_finite(source):
                return None
        elif self.writer.uses(source) and not self._require_finite(source):
            return None
        is_boxed = source.op != CONSTANT and not boxes.can_unbox(real)
        if is_boxed and not isinstance(rows.computed(source), Scalar):
            return None
        self.numbers.append(number := rows.scalar(source))
        return InRegisters(number.cls, is_size)

    def _require_finite(self, source: Source) -> bool:
        """Programs look for an infinity or a NaN by its identity."""
        if type(source.value) not in (float, np.float64):
            return True
        if math.isfinite(source.value) and self.may_check:
            self.rows.code.emit("require_finite", self.rows.scalar(source).real)
            return True
        return False

    def _can_be_virtual(self, value: Value, depth: int) -> bool:
        cls = type(value)
        if cls not in (tuple, slice, ListValue, Method, Range, Instance, *_ITERATORS):
            return False
        if self.t.inputs.origin(value) or self.writer.has_made(id(value)):
            return False
        if cls in _ITERATORS:
            return not getattr(value, "finished", False)
        if self.detail is Detail.LEAST or depth > _MAX_DEPTH + 1:
            return False
        if cls in (tuple, slice):
            return not is_plain(value) and len(parts_of(value)[1]) <= _MAX_PARTS
        if cls in (Method, Range):
            return True
        if self.is_top or self.detail is not Detail.ALL or value.holder is not None:
            return False
        if cls is ListValue:
            return value.cls is list and len(value.items) <= _MAX_PARTS
        is_simple = base_of(value.cls) is object and value.native is UNREAD
        if not is_simple or value.cls is object or self.writer.has_made(id(value.table)):
            return False
        names = value.table.entries if type(value.table) is Table else ()
        return len(names) + len(value.slots) <= _MAX_PARTS and all(type(x) is str for x in names)

    def _virtual_form(self, value: Value, key: tuple[Hashable, ...]) -> Form | None:
        if id(value) in self._earlier:
            return Again(self._earlier[id(value)][0])
        if id(value) in self._virtual:  # it holds itself
            self.writer.operand(value)
            return None
        self._virtual.add(id(value))
        if type(value) is Instance and type(value.table) is Table:
            self._virtual.add(id(value.table))
        fixed, parts = parts_of(value)
        forms = tuple(self._part(value, i, part, (*key, i)) for i, part in enumerate(parts))
        self._remember(value)
        return Virtual(type(value), fixed, forms)

    def _part(self, whole: Value, index: int, part: Value, key: tuple[Hashable, ...]) -> Form:
        cls = type(whole)
        if cls in (*_ITERATORS, Range) and type(part) in (int, SymInt):
            if cls is Counting and index < 3 and type(part) is int and self.detail is Detail.ALL:
                return Constant(part)
            is_size = (cls is Counting and index >= 2) or (cls is Indexing and whole.step > 0)
            self.numbers.append(Scalar(int, self.rows.integer(self.t.guards.integer(part))))
            return InRegisters(int, is_size)
        if (cls, index) in ((Indexing, 0), (Instance, 0)):
            operand = self.writer.operand(part)
            self.cells[cell := self.rows.program.cell(key)] = operand
            self._remember(operand)
            return InCell(cell)
        return self._form(part, key, keeps_constants=cls in (Method, Zip, slice) or part is MISSING)
