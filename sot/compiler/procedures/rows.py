"""Lowers the rows of a block's guards: its reads, its checks and its arithmetic on numbers.

A row is lowered when it is first needed, in the form in which it is needed: as an object, an int
or a number in registers. So a number that no Python code gets to see is never boxed.
"""

from __future__ import annotations

import itertools
import math
import operator
import sys
import types
import weakref
from collections.abc import Callable, Sequence
from typing import Any, TypeGuard

import numpy as np

from ..._cfast.machine import generic
from ..._cfast.machine import guards as native
from ..._cfast.machine.containers import Direct
from ..._cfast.machine.guards import FIELD_OFFSETS, GuardOp
from ..._cfast.machine.procedure import (
    CAN_HASH_INTS,
    class_version,
    find_attribute,
    manages_attributes,
)
from ..._missing import MISSING
from ...guards import intrinsics
from ...guards.sources import CONSTANT, INT_CONSTANT, REGISTER, ROOT, Source
from ..regions.language import Register
from ..scalars import arithmetic, functions
from ..scalars.functions import Number
from ..scalars.integers import LARGEST
from ..scalars.values import Scalar, Word, constant
from . import boxes
from .program import Program

_MODULE_DICT = object.__basicsize__
_MAX_OPERANDS = 4  # of `compute`
_MAX_VERSIONS = 3  # of a class that keeps changing, before its attributes are looked up instead
_INTRINSICS = (
    intrinsics.as_tuple,
    intrinsics.range_length,
    intrinsics.offset_of,
    intrinsics.element_at,
    intrinsics.stored_as,
    intrinsics.is_member,
)
_PARTS_OF_BUILTINS = FIELD_OFFSETS.keys() - {"cell_contents"}
_GIVE_AN_OPERAND = (min, max, operator.pos, float, np.float64)
_EQUALITIES, _TEXT = (operator.eq, operator.ne), (str, np.str_)
_MAKES_DIRECTLY = {"n": "new_container", "c": "change"}
_INTS = (int, np.int64, np.int32)
_PARTS = {"real": 0, "imag": 1}


def runs_python(row: Source) -> bool:
    """Whether anything may happen while it is evaluated, since other threads get a turn."""
    if row.op != GuardOp.CALL or (function := row.args[0].value) in _INTRINSICS:
        return False
    return type(getattr(function, "func", function)) is types.FunctionType


class Rows:
    """If it `is_careful`, it holds a reference to each object that it reads."""

    def __init__(self, program: Program, versions: dict[int, set[int]]) -> None:
        self.program, self.code, self.is_careful = program, program.builder, False
        self.temporaries: list[int] = []  # the cells that the block has filled for its own use
        self.owners: dict[Register, int] = {}  # the cell that keeps an object alive, if any does
        self.lasting: set[Register] = set()  # those that the program keeps alive
        self._versions = versions  # that each class has had, by its id
        self._objects: dict[Source, Register] = {}
        self._ints: dict[Source, Register] = {}
        self._numbers: dict[Source, Number | None] = {}  # of the rows that compute one
        self._classes: dict[Source, int] = {}  # the versions that have been checked

    def _tables(self) -> tuple[dict[Any, Any], ...]:
        return self._objects, self._ints, self._numbers, self._classes, self.owners

    def mark(self) -> list[int]:
        return [len(table) for table in self._tables()]

    def undo(self, mark: list[int]) -> None:
        """Forget the rows that have been lowered since, whose code has been taken back."""
        for table, size in zip(self._tables(), mark, strict=True):
            while len(table) > size:
                table.popitem()

    # Cells

    def new_cell(self) -> int:
        self.temporaries.append(self.program.cell(("temporary", len(self.temporaries))))
        return self.temporaries[-1]

    def make(self, name: str, *operands: Register | int) -> Register:
        made = self.code.emit(name, cell := self.new_cell(), *operands)
        self.owners[made] = cell
        return made

    def hold(self, borrowed: Register) -> None:
        if borrowed not in self.owners and borrowed not in self.lasting:
            self.owners[borrowed] = cell = self.new_cell()
            self.code.emit("assign", cell, borrowed)

    def address(self, value: object) -> Register:
        self.lasting.add(register := self.program.address(value))
        return register

    def box(self, number: Scalar) -> Register:
        count = len(self.temporaries)
        made = boxes.box(self.program, number, self.new_cell)
        if len(self.temporaries) > count:
            self.owners[made] = self.temporaries[-1]
        else:
            self.lasting.add(made)
        return made

    def sequence(self, cls: type, items: list[Register]) -> Register:
        made = self.make(f"new_{cls.__name__}", len(items))
        for index, item in enumerate(items):
            self.code.emit(f"fill_{cls.__name__}", made, index, item)
        return made

    def call(self, name: str, function: Register, args: list[Register]) -> Register:
        if len(args) > _MAX_OPERANDS:
            function, args = self.address(generic.apply), [function, self.sequence(tuple, args)]
        return self.make(name, function, *args, *[0] * (_MAX_OPERANDS - len(args)))

    def call_directly(
        self, function: Direct, args: Sequence[Any], make: Callable[[Any], Register]
    ) -> Register:
        """`make` gives the register of an argument that is passed as an object."""
        pairs = zip(function.operands, args, strict=True)
        words = [self.index(x) if kind == "i" else make(x) for kind, x in pairs]
        operands = [self.code.address(function.address), *words, *[self.code.zero] * 2][:4]
        if name := _MAKES_DIRECTLY.get(function.result):
            return self.make(name, *operands)
        return self.code.emit("ask", *operands)

    # Numbers

    def computed(self, row: Source) -> Number | None:
        """The number, if the row has it in registers and not in an object."""
        if row.op == REGISTER:
            return row.args[0]  # type: ignore[no-any-return]
        if row.op == GuardOp.BOX:
            return Scalar(int, self.integer(row.args[0]))
        if row.op != GuardOp.CALL:
            return None
        if row not in self._numbers:
            self._numbers[row] = self._compute(row.args[0].value, row.args[1], row.value)
        return self._numbers[row]

    def unboxed_only(self, row: Source) -> Scalar | None:
        """The number, if no object has been made for it."""
        number = None if row in self._objects else self.computed(row)
        return number if isinstance(number, Scalar) else None

    def is_boxed(self, row: Source) -> bool:
        return row in self._objects

    def is_known_number(self, row: Source) -> bool:
        """Whether the checks so far show that it is a number."""
        known, boxed = self.code.known, self._objects.get(row)
        if (
            row.op in (REGISTER, GuardOp.BOX)
            or self._numbers.get(row)
            or ("unbox_int", boxed) in known
        ):
            return True
        cls = type(row.value)
        return cls in boxes.UNBOXED and ("require_type", boxed, self.address(cls)) in known

    def number(self, row: Source) -> Number | None:
        """None if it is of a class that registers cannot hold, in the traced run."""
        if (found := self.computed(row)) is not None:
            return found
        if row.op == CONSTANT:
            is_word = type(row.value) is int and 0 <= row.value < 2**64
            fits = is_word or boxes.can_unbox(row.value)
            return constant(self.code, row.value) if fits else None
        if not boxes.can_unbox(row.value):
            return None
        return boxes.unbox(self.program, self.object(row), type(row.value))

    def scalar(self, row: Source) -> Scalar:
        number = self.number(row)
        assert number is not None
        return functions.settled(self.code, number)

    def index(self, row: Source) -> Register:
        """The int that an object stands for."""
        number = self.scalar(row)
        if number.cls is Word:
            self.code.emit("require_between", number.real, 0, LARGEST)
        return number.real

    def _compute(self, function: Any, args: tuple[Source, ...], result: Any) -> Number | None:
        emit = self.code.emit
        if type(function) is Direct:
            if function.result not in "i?":
                return None
            return Scalar(
                type(result), self.code.modest(self.call_directly(function, args, self.object))
            )
        if function is intrinsics.range_length:
            return Scalar(int, self.code.modest(emit("range_length", *map(self.index, args))))
        if function is intrinsics.offset_of:
            return Scalar(int, self._offset(self.object(args[0]), args[1:]))
        if function is intrinsics.element_at:
            return boxes.load(self.program, self.data(args[0]), self.index(args[1]), type(result))
        if function is intrinsics.stored_as:
            return arithmetic.convert(self.code, self.scalar(args[1]), args[0].value)
        if function is intrinsics.is_member:
            if entry := self._by_ints(*args):
                return Scalar(bool, emit("not_equal_i", entry, self.address(MISSING)))
            return Scalar(bool, emit("member", *map(self.object, args)))
        if function in _EQUALITIES and all(type(x.value) in _TEXT for x in args):
            is_equal = emit("equal_text", *map(self.object, args))
            return Scalar(bool, is_equal if function is operator.eq else emit("xor", is_equal, 1))
        if type(result) not in boxes.UNBOXED or not all(
            type(x.value) in boxes.UNBOXED for x in args
        ):
            return None
        if None in (numbers := [self.number(arg) for arg in args]):
            return None
        if type(function) is operator.attrgetter and type(args[0].value) is complex:
            part = self.scalar(args[0]).parts[_PARTS[function.__reduce__()[1][0]]]
            return Scalar(float, part)
        # An infinity or a NaN may be looked for by its identity, so that must be passed on.
        may_be_given = type(result) in (float, np.float64) and function in _GIVE_AN_OPERAND
        if may_be_given and not math.isfinite(result):
            return None
        found = functions.apply(self.code, function, *numbers)  # type: ignore[arg-type]
        cls = getattr(found, "cls", int)
        if (int if cls is Word else cls) is not type(result):
            return None
        if may_be_given and isinstance(found, Scalar):
            emit("require_finite", found.real)
        return found

    def data(self, array: Source) -> Register:
        return self._read("array_data", self.object(array))

    def _offset(self, array: Register, indices: tuple[Source, ...]) -> Register:
        emit, offset = self.code.emit, self.code.zero
        for axis, index in enumerate(indices):
            place = emit("index", self.index(index), self._read("array_dim", array, axis))
            offset = emit(
                "plus", offset, emit("times", place, self._read("array_stride", array, axis))
            )
        return offset

    def _read(self, name: str, *operands: Register | int) -> Register:
        """Nothing is written until all the rows are done, so one read of each kind will do."""
        if (key := (name, *operands)) not in self.code.known or self.is_careful:
            self.code.known[key] = self.code.emit(name, *operands)
        return self.code.known[key]

    # Ints

    def integer(self, row: Source) -> Register:
        if row not in self._ints:
            self._ints[row] = self._integer(row)
        return self._ints[row]

    def _integer(self, row: Source) -> Register:
        emit, op, args = self.code.emit, row.op, row.args
        if op == INT_CONSTANT:
            return self.code.constant(row.value)
        if op == GuardOp.UNBOX:
            return self.index(args[0])
        if op == GuardOp.LENGTH:
            cls = type(args[0].value)
            if cls in (tuple, str, bytes):
                return self.code.modest(emit("unbox_i", self.object(args[0]), boxes.VALUE))
            name = "list_size" if cls is list else "length"
            return self.code.modest(emit(name, self.object(args[0])))
        if op in (GuardOp.DIM, GuardOp.STRIDE):
            name = "array_dim" if op == GuardOp.DIM else "array_stride"
            return self.code.modest(self._read(name, self.object(args[0]), args[1]))
        if op == GuardOp.ADD and (negated := _negated(args[1])):
            return emit("checked_subtract", self.integer(args[0]), self.integer(negated), 1)
        first, second = map(self.integer, args)
        if op in (GuardOp.FLOOR_DIVIDE, GuardOp.MODULO):
            return emit("floor_divide" if op == GuardOp.FLOOR_DIVIDE else "modulo", first, second)
        if first.value is not None:
            first, second = second, first
        return emit("checked_add" if op == GuardOp.ADD else "checked_multiply", first, second, 1)

    # Objects

    def object(self, row: Source) -> Register:
        if row not in self._objects:
            self._objects[row] = found = self._object(row)
            if self.is_careful:
                self.hold(found)
        return self._objects[row]

    def _object(self, row: Source) -> Register:
        emit, op, args = self.code.emit, row.op, row.args
        if op == CONSTANT:
            return self.address(row.value)
        if op == ROOT:
            self.owners[found := emit("peek", args[0])] = args[0]
            return found
        if op == GuardOp.FIELD:
            found = emit(
                "part" if row.label in _PARTS_OF_BUILTINS else "field",
                owner := self.object(args[0]),
                args[1],
            )
            if row.label == "__globals__" and owner in self.owners:
                self.lasting.add(found)
            return found
        if op == GuardOp.SEQUENCE_ITEM:
            name = "list_item" if isinstance(args[0].value, list) else "tuple_item"
            return emit(name, self.object(args[0]), self.integer(args[1]))
        if op == GuardOp.DICT_ITEM:
            return self._entry(*args)
        if op == GuardOp.INSTANCE_DICT:
            if isinstance(args[0].value, types.ModuleType):
                return emit("part", self.object(args[0]), _MODULE_DICT)
            return self.call("compute", self.address(native.instance_dict), [self.object(args[0])])
        if self._is_settled(row):
            return self._class_constant(row)
        if op == GuardOp.CLASS_ATTRIBUTE:
            return emit("class_attribute", *map(self.object, args))
        number = self.computed(row)
        if isinstance(number, Scalar) or (number and boxes.can_unbox(row.value)):
            return self.box(functions.settled(self.code, number))
        return self._call(row)

    def _call(self, row: Source) -> Register:
        function, args = row.args[0].value, row.args[1]
        if type(function) is Direct:
            return self.call_directly(function, args, self.object)
        if function is getattr and len(args) == 2 and row.value is not None:
            member = native.class_attribute(type(args[0].value), args[1].value, None)
            if (offset := native.member_offset(member)) > 0:
                return self.code.emit("part", self.object(args[0]), offset)
        if function is operator.getitem and [type(x.value) for x in args] == [str, int]:
            return self.make("character", self.object(args[0]), self.index(args[1]))
        operands = [*map(self.object, args)]
        if function is intrinsics.as_tuple:
            return self.sequence(tuple, operands)
        name = "consult" if runs_python(row) else "compute"
        return self.call(name, self.address(function), operands)

    def instance_of(self, table: Source) -> Source | None:
        """The instance, if this is its `__dict__` and CPython may never have made one."""
        is_managed = table.op == GuardOp.INSTANCE_DICT and manages_attributes(
            type(table.args[0].value)
        )
        return table.args[0] if is_managed else None

    def name(self, name: str) -> Register:
        """Equal names must have one address, by which the optimiser tells them apart."""
        return self.address(sys.intern(name))

    def place_of(self, cls: type, name: str) -> tuple[Register, Register, int]:
        """The operands that find an attribute in an instance of this class."""
        keys, index = find_attribute(cls, name)
        return self.name(name), self.code.address(keys), index

    def _by_ints(self, container: Source, key: Source) -> Register | None:
        """A search that makes no key, if that is an int or a short tuple of ints."""
        parts = key.args[1] if _is_packed(key) else (key,)
        are_ints = all(type(x.value) in _INTS and boxes.can_unbox(x.value) for x in parts)
        if not (CAN_HASH_INTS and are_ints and len(parts) in ((2, 3) if _is_packed(key) else (1,))):
            return None
        ints = [*map(self.index, parts), self.code.zero, self.code.zero][:3]
        return self.code.emit(
            "by_ints", self.object(container), len(parts) * _is_packed(key), *ints
        )

    def _entry(self, table: Source, key: Source) -> Register:
        if not is_name(key):
            found = self._by_ints(table, key)
            return found or self.code.emit("lookup", self.object(table), self.object(key))
        if instance := self.instance_of(table):
            place = self.place_of(type(instance.value), key.value)
            return self.code.emit("attribute", self.object(instance), *place)
        return self.code.emit(
            "entry", self.object(table), self.name(key.value), self.program.new_hint()
        )

    # Classes

    def _version(self, cls: Source) -> int:
        """The version that the class is checked to have, or 0 for one that keeps changing."""
        if cls not in self._classes:
            seen = self._versions.setdefault(id(cls.value), set())
            seen.add(version := class_version(cls.value))
            self._classes[cls] = version = version * (len(seen) <= _MAX_VERSIONS)
            if version and cls.op == GuardOp.FIELD and cls.args[1] == FIELD_OFFSETS["__class__"]:
                self.code.emit("require_class", self.object(cls.args[0]), version)
            elif version:
                self.code.emit("require_version", self.object(cls), version)
        return self._classes[cls]

    def _holder(self, row: Source) -> Source | None:
        """The class, if this row reads one of its attributes."""
        if row.op == GuardOp.CALL and row.args[0].value is native.own_attribute:
            return row.args[1][0]  # type: ignore[no-any-return]
        return row.args[0] if row.op == GuardOp.CLASS_ATTRIBUTE else None

    def _is_settled(self, row: Source) -> bool:
        """Whether it is sure to be the very object that the trace saw."""
        cls = self._holder(row)
        return row.op == CONSTANT or bool(cls and self._version(cls))

    def _class_constant(self, row: Source) -> Register:
        cls = self._holder(row)
        assert cls is not None
        if row.value is MISSING:
            return self.address(MISSING)
        reference, value = self.address(weakref.ref(cls.value)), self.code.address(id(row.value))
        return self.code.emit(
            "class_constant", reference, self._classes[cls], value, self.address(None)
        )

    # Checks

    def require(self, row: Source) -> None:
        if (check := _CHECKS.get(row.op)) is not None:
            check(self, *row.args, *[row.op] * (row.op in _SHARED_CHECKS))
        elif isinstance(row.op, int) and row.op >= GuardOp.UNBOX:
            self.integer(row)
        elif not (_is_packed(row) or self.computed(row) is not None or self._is_settled(row)):
            self.object(row)

    def _identity(self, a: Source, b: Source, op: GuardOp) -> None:
        is_same, emit = op == GuardOp.IS, self.code.emit
        if self._is_settled(a) and self._is_settled(b):
            return
        if b.op == CONSTANT and (number := self.computed(a)) is not None:
            if type(b.value) is bool and isinstance(number, Scalar) and number.cls is bool:
                emit("require" if is_same == b.value else "require_not", number.real)
            if type(b.value) is bool or type(b.value) not in boxes.UNBOXED:
                return
        emit("require_equal" if is_same else "require_unequal", *map(self._address_of, (a, b)))

    def _address_of(self, row: Source) -> Register:
        if instance := self.instance_of(row):
            return self._read("dict_identity", self.object(instance))
        return self.object(row)

    def _referent(self, subject: Source, reference: Source) -> None:
        is_class = subject.op == GuardOp.FIELD and subject.args[1] == FIELD_OFFSETS["__class__"]
        if not (self._is_settled(subject) or (is_class and self._version(subject))):
            none = self.address(None)
            self.code.emit("require_referent", self.object(subject), self.object(reference), none)

    def _type(self, subject: Source, cls: Source) -> None:
        if not (self._is_settled(subject) or self.instance_of(subject) or self.computed(subject)):
            self.code.emit("require_type", self.object(subject), self.object(cls))

    def _equals(self, subject: Source, expected: Source) -> None:
        if type(expected.value) is int and boxes.can_unbox(expected.value):
            self.code.emit("require_equal", self.index(subject), expected.value)
        else:
            operands = self.object(subject), self.object(expected)
            self.code.emit("require_identical", *operands, GuardOp.EQUALS)

    def _compare(self, a: Source, b: Source, op: GuardOp) -> None:
        emit = self.code.emit
        if op != GuardOp.INT_AT_LEAST:
            name = "require_equal" if op == GuardOp.INT_EQUAL else "require_unequal"
            emit(name, self.integer(a), self.integer(b))
        elif b.op == GuardOp.ADD and b.args[1].op == INT_CONSTANT and b.args[1].value == 1:
            emit("require_less", self.integer(b.args[0]), self.integer(a))
        else:
            emit("require_between", self.integer(a), self.integer(b), LARGEST)

    def _array(self, array: Source, dtype: Source, details: tuple[int, ...]) -> None:
        operands: list[Register | int] = [self.object(array), self.object(dtype), *details]
        self._read("require_array", *operands, GuardOp.SAME_DTYPE)

    def _layout(self, array: Source, expected: tuple[Source, ...], op: GuardOp) -> None:
        name = "array_dim" if op == GuardOp.HAS_SHAPE else "array_stride"
        for axis, size in enumerate(expected):
            actual = self._read(name, self.object(array), axis)
            self.code.emit("require_equal", actual, self.integer(size))

    def _other(self, *args: Any) -> None:
        """One that the evaluator of guards is asked to make. The last argument says which."""
        *given, op = args
        operands = [
            x if type(x) is int else self.integer(x) if x.op == INT_CONSTANT else self.object(x)
            for x in given
        ]
        self._read("require_that", op, *operands, *[0] * (3 - len(operands)))

    def _all_disjoint(self, arrays: tuple[Source, ...], written: int) -> None:
        for (index, a), (_, b) in itertools.combinations(enumerate(arrays), 2):
            if index < written:
                self._other(a, b, GuardOp.DISJOINT)


def _is_packed(row: Source) -> bool:
    """Whether it makes a tuple, which can wait until something needs that."""
    return row.op == GuardOp.CALL and row.args[0].value is intrinsics.as_tuple


def is_name(key: object) -> TypeGuard[Source]:
    return isinstance(key, Source) and key.op == CONSTANT and type(key.value) is str


def _negated(row: Source) -> Source | None:
    is_product = row.op == GuardOp.MULTIPLY and row.args[0].op == INT_CONSTANT
    return row.args[1] if is_product and row.args[0].value == -1 else None


_SHARED_CHECKS: dict[Any, Callable[..., None]] = {
    **dict.fromkeys((GuardOp.IS, GuardOp.IS_NOT), Rows._identity),
    **dict.fromkeys((GuardOp.INT_EQUAL, GuardOp.INT_UNEQUAL, GuardOp.INT_AT_LEAST), Rows._compare),
    **dict.fromkeys((GuardOp.HAS_SHAPE, GuardOp.HAS_STRIDES), Rows._layout),
    **dict.fromkeys((GuardOp.HAS_KEYS, GuardOp.DISJOINT, GuardOp.HAS_LOOP), Rows._other),
    **dict.fromkeys((GuardOp.ALONE, GuardOp.ERRORS_MAY_RAISE), Rows._other),
}
_CHECKS: dict[Any, Callable[..., None]] = {
    **_SHARED_CHECKS,
    GuardOp.IS_REFERENT: Rows._referent,
    GuardOp.HAS_TYPE: Rows._type,
    GuardOp.EQUALS: Rows._equals,
    GuardOp.ARRAY: Rows._array,
    GuardOp.ALL_DISJOINT: Rows._all_disjoint,
}
