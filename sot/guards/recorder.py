"""Every read of outside state goes through here, which makes it a row of the guard program."""

from __future__ import annotations

import operator
import types
import weakref
from collections.abc import Callable, Sequence
from typing import Any

from .. import _reasons as reasons
from .._cfast.machine import guards as native
from .._cfast.machine.guards import GuardOp
from .._classes import LAZY_IMPORT, is_static_type
from .._errors import FirstUse, Unsupported
from .._missing import MISSING
from ..graph.graph import Stage
from ..graph.symbolic import Int, SymInt, divide_exactly, hint, never_negative, new_symbol
from .intrinsics import as_tuple
from .late import Stages
from .sources import CONSTANT, INT_CONSTANT, ROOT, Source

_WRITEABLE = 0x400
# Each of these fails if its first argument is MISSING.
_KIND_CHECKS = {GuardOp.HAS_TYPE, GuardOp.IS_REFERENT, GuardOp.EQUALS, GuardOp.ARRAY, GuardOp.UNBOX}
# What a break may have depended on without making the trace before it any less valid.
_VALUE_CHECKS = {
    GuardOp.EQUALS,
    GuardOp.HAS_KEYS,
    GuardOp.INT_EQUAL,
    GuardOp.INT_UNEQUAL,
    GuardOp.INT_AT_LEAST,
    GuardOp.HAS_SHAPE,
    GuardOp.HAS_STRIDES,
    GuardOp.DISJOINT,
}


def _holds_lazy_import(table: dict[Any, Any], key: Any) -> bool:
    return type(dict.get(table, key)) is LAZY_IMPORT


def _is_aligned(array: Any, alignment: int) -> bool:
    return not array.ctypes.data % alignment


class Guards:
    """The rows so far, in order. A row is only valid after the type checks that precede it."""

    def __init__(self, roots: Sequence[Any], names: Sequence[str]) -> None:
        self.roots = [Source(ROOT, (i,), root, names[i]) for i, root in enumerate(roots)]
        self.rows: list[Source] = []
        self.required: dict[Source, Any] = {}  # checks and reads that can fail, with their lines
        self.packed: list[Source] = []  # the rows that the finished program has
        self.find_line: Callable[[], Any] = lambda: None
        self.before_call: Callable[[object], None] | None = None
        self.stages = Stages()  # the rows that wait for something that only the plan finds out
        self._known: dict[tuple[Any, ...], Source] = {}
        self._ints: dict[Int, Source] = {}
        self._symbols: dict[Source, SymInt] = {}

    def _row(self, op: GuardOp, args: tuple[Any, ...], value: Any, label: str = "") -> Source:
        key = (op, *args)
        stage = self.stages.of_row(op, args) if self.stages else None
        if (source := self._known.get(key)) is None:
            source = self._known[key] = Source(op, args, value, label)
            self.rows.append(source)
            if issubclass(type(value), float) and float.__ne__(value, value) and op == GuardOp.CALL:
                del self._known[key]  # each NaN is a key of its own
        if stage is not None:
            self.stages[source] = stage
        return source

    def check(self, op: GuardOp, *args: Any, value: Any = None) -> Source:
        source = self._row(op, args, value)
        if source not in self.required:
            self.required[source] = self.find_line()
        return source

    def relax(self, start: int) -> None:
        """Keep only the checks of kind, not of value, among those from this position on.

        They were made by a step that has been undone, so only the decision to break rests on
        them. A check that an earlier step also made has an earlier position, and stays.
        """
        for source in list(self.required)[start:]:
            compares_result = source.op == GuardOp.IS and source.args[0].op == GuardOp.CALL
            if source.op in _VALUE_CHECKS or source.op == GuardOp.CALL or compares_result:
                del self.required[source]

    def drop_implied(self) -> None:
        """That a name is bound needs no check of its own if what it is bound to has one."""
        missing, bound = self.constant(MISSING), set()
        for check in self.required:
            is_pin = check.op == GuardOp.IS and check.args[1].op == CONSTANT
            if is_pin or check.op in _KIND_CHECKS:
                subject = check.args[0]
                bound.add(subject)
                if subject.op == GuardOp.FIELD and subject.label == "__class__":
                    bound.add(subject.args[0])
        for subject in bound:
            if check_of_name := self._known.get((GuardOp.IS_NOT, subject, missing)):
                self.required.pop(check_of_name, None)

    def run_python(self) -> bool:
        """Whether a row calls a Python function, in which another thread may get a turn."""
        called = (row.args[0].value for row in self.required if row.op == GuardOp.CALL)
        return any(type(function) is types.FunctionType for function in called)

    def release(self) -> None:
        for source in (*self.roots, *self.rows, *self.stages):
            source.value = None
        self.before_call = None

    # Reads

    def constant(self, value: object) -> Source:
        """A value that the entry keeps alive, so never one of the user's objects."""
        key = (CONSTANT, id(value))
        if (source := self._known.get(key)) is None:
            source = self._known[key] = Source(CONSTANT, (), value)
        return source

    def input(self, value: object) -> Source:
        return value if isinstance(value, Source) else self.constant(value)

    def field(self, owner: Source, name: str, offset: int | None = None) -> Source:
        offset = native.FIELD_OFFSETS[name] if offset is None else offset
        value = native.read_field(owner.value, offset, MISSING)
        return self._row(GuardOp.FIELD, (owner, offset), value, name)

    def dict_item(self, table: Source, key: Source) -> Source:
        """A lazy import stands for a value that only Python can find, so the row fails on one."""
        value = dict.get(table.value, key.value, MISSING)
        if type(value) is LAZY_IMPORT:
            self.pin(self.call(_holds_lazy_import, table, key))
            raise FirstUse("a lazy import is used for the first time")
        return self._row(GuardOp.DICT_ITEM, (table, key), value)

    def sequence_item(self, sequence: Source, index: Int) -> Source:
        base: Any = list if issubclass(type(sequence.value), list) else tuple
        try:
            value = base.__getitem__(sequence.value, hint(index))
        except IndexError:  # the caller has checked the length
            raise Unsupported("another thread shortens this list") from None
        return self._row(GuardOp.SEQUENCE_ITEM, (sequence, self.integer(index)), value)

    def class_attribute(self, cls: Source, name: str) -> Source:
        value = native.class_attribute(cls.value, name, MISSING)
        return self._row(GuardOp.CLASS_ATTRIBUTE, (cls, self.constant(name)), value)

    def instance_dict(self, instance: Source) -> Source | None:
        table = native.instance_dict(instance.value)
        return None if table is None else self._row(GuardOp.INSTANCE_DICT, (instance,), table)

    def call(self, function: Callable[..., Any], *args: Source) -> Source:
        """The result of a function that has no effects and runs no user code. It may raise."""
        if self.before_call:
            self.before_call(function)
        value = function(*(arg.value for arg in args))
        return self.check(GuardOp.CALL, self.constant(function), args, value=value)

    def make(self, function: Callable[..., Any], *args: Source) -> Source:
        """The same, for a new object that can change, and so is not shared with an equal call."""
        source = self.call(function, *args)
        del self._known[(source.op, *source.args)]
        return source

    def attribute(self, owner: Source, name: str) -> Source:
        """A read-only attribute of an object whose type is built in and already checked."""
        return self.call(getattr, owner, self.constant(name))

    def pack(self, items: Sequence[Source]) -> Source:
        """A tuple, by which `call` can be given more than the few arguments that it takes."""
        first = self.call(as_tuple, *items[: native.MAX_CALL_ARGS])
        rest = items[native.MAX_CALL_ARGS :]
        return self.call(operator.add, first, self.pack(rest)) if rest else first

    def length(self, container: Source) -> Source:
        return self._row(GuardOp.LENGTH, (container,), len(container.value))

    def dim(self, array: Source, axis: int) -> Source:
        return self._row(GuardOp.DIM, (array, axis), array.value.shape[axis])

    def stride(self, array: Source, axis: int) -> Source:
        return self._row(GuardOp.STRIDE, (array, axis), array.value.strides[axis])

    def unboxed(self, number: Source) -> Source:
        return self.check(GuardOp.UNBOX, number, value=number.value)

    def boxed(self, value: Int) -> Source:
        if isinstance(value, int):
            return self.constant(value)
        source = self.integer(value)
        if source.op == GuardOp.UNBOX:
            return source.args[0]  # type: ignore[no-any-return]
        return self._row(GuardOp.BOX, (source,), value.hint)

    def late(self, stage: Stage, example: Any, label: str) -> Source:
        """An object that the plan will make. The trace goes on as if it were the example."""
        source = Source(ROOT, (), example, label)
        self.stages[source] = stage
        return source

    def late_size(self, source: Source, axis: int | None, likely: int) -> SymInt:
        """A dimension of such an array or, without an axis, the value of such a count."""
        guess = self.stages[source].guess
        likely = guess.sizes[-1] if guess and guess.sizes else likely
        if axis is None:
            number = self.check(
                GuardOp.CALL, self.constant(operator.index), (source,), value=likely
            )
            return self.symbol(self.unboxed(number), is_size=True)
        self.check_array(source, 0)
        return self.symbol(self._row(GuardOp.DIM, (source, axis), likely), is_size=True)

    # Assumptions about objects

    def same(self, a: Source, b: Source) -> bool:
        if a is not b and not a.op == b.op == CONSTANT:
            self.check(GuardOp.IS if a.value is b.value else GuardOp.IS_NOT, a, b)
        return a.value is b.value

    def pin(self, source: Source) -> Any:
        """Assume that it is this very object, which the entry keeps alive."""
        self.same(source, self.constant(source.value))
        return source.value

    def pin_weakly(self, source: Source) -> Any:
        if source.op != CONSTANT:
            self.check(GuardOp.IS_REFERENT, source, self.constant(weakref.ref(source.value)))
        return source.value

    def pin_equal(self, source: Source) -> Any:
        if source.op != CONSTANT:
            self.check(GuardOp.EQUALS, source, self.constant(source.value))
        return source.value

    def pin_type(self, source: Source) -> type:
        cls = type(source.value)
        if not is_static_type(cls):
            self.pin_weakly(self.field(source, "__class__"))
        elif source.op != CONSTANT:
            self.check(GuardOp.HAS_TYPE, source, self.constant(cls))
        return cls

    def is_missing(self, source: Source) -> bool:
        return self.same(source, self.constant(MISSING))

    def check_array(self, source: Source, flag_mask: int) -> None:
        array = source.value
        details = (array.ndim, flag_mask, array.flags.num & flag_mask)
        as_int32 = tuple((number + 2**31) % 2**32 - 2**31 for number in details)
        self.check(GuardOp.ARRAY, source, self.constant(array.dtype), as_int32)

    def pin_loop(self, ufunc: Any, index: int, address: int) -> None:
        self.check(GuardOp.HAS_LOOP, self.constant(ufunc), index, self.integer(address))

    def can_write(self, origin: Source) -> bool:
        self.check_array(origin, _WRITEABLE)
        return bool(origin.value.flags.writeable)

    def is_aligned(self, origin: Source, alignment: int) -> bool:
        return bool(self.pin(self.call(_is_aligned, origin, self.constant(alignment))))

    def may_overlap(self, a: Source, b: Source) -> bool:
        if native.extents_overlap(a.value, b.value):
            return True
        self.check(GuardOp.DISJOINT, a, b)
        return False

    def all_disjoint(self, written: Sequence[Source], read: Sequence[Source]) -> bool:
        """Whether none of the written arrays overlaps another array. Only a yes is assumed."""
        arrays = (*written, *read)
        values = [source.value for source in arrays]
        for index, target in enumerate(values[: len(written)]):
            if any(native.extents_overlap(target, other) for other in values[index + 1 :]):
                return False
        self.check(GuardOp.ALL_DISJOINT, arrays, len(written))
        return True

    # Ints

    def symbol(self, source: Source, is_size: bool = False) -> SymInt:
        if source not in self._symbols:
            self._symbols[source] = symbol = new_symbol(source, source.value, is_size)
            self._ints[symbol] = source
        return self._symbols[source]

    def integer(self, value: Int) -> Source:
        """The row that computes an int, unboxed."""
        source = self._ints.get(value)
        if source is None:
            if isinstance(value, int):
                source = Source(INT_CONSTANT, (), value)
            else:
                terms = [
                    [self.integer(factor)] * (factor != 1 or not symbols)
                    + [symbol.origin for symbol in symbols]
                    for symbols, factor in value.terms.items()
                ]
                products = [self._fold(GuardOp.MULTIPLY, operator.mul, term) for term in terms]
                source = self._fold(GuardOp.ADD, operator.add, products)
            self._ints[value] = source
        return source

    def _fold(self, op: GuardOp, compute: Callable[[int, int], int], parts: list[Source]) -> Source:
        result = parts[0]
        for part in parts[1:]:
            result = self._row(op, (result, part), compute(result.value, part.value))
        return result

    def known_from(self, value: Int) -> int:
        """The position of the node that finds it out, or -1 if it is known as the call starts."""
        return self.stages.position_of(value) if self.stages else -1

    def must_equal(self, a: Int, b: Int) -> bool:
        """`equal`, where the code would fail otherwise. That tells what a late size will be."""
        if self.stages:
            self.stages.expect_zero(a - b)
        return self.equal(a, b)

    def equal(self, a: Int, b: Int) -> bool:
        holds = hint(a) == hint(b)
        if isinstance(a - b, SymInt):
            if holds and self.stages and self.stages.is_zero_by_chance(a - b):
                raise Unsupported(reasons.ARRAY_CONTENTS)
            op = GuardOp.INT_EQUAL if holds else GuardOp.INT_UNEQUAL
            self.check(op, self.integer(a), self.integer(b))
        return holds

    def at_least(self, a: Int, b: Int) -> bool:
        holds = hint(a) >= hint(b)
        if isinstance(a - b, SymInt):
            high, low = (a, b) if holds else (b, a + 1)
            if not never_negative(high - low):
                self.check(GuardOp.INT_AT_LEAST, self.integer(high), self.integer(low))
        return holds

    def floor_divide(self, a: Int, b: Int) -> Int:
        if isinstance(a, int) and isinstance(b, int):
            return a // b
        if (quotient := divide_exactly(a, b)) is not None and not self.equal(b, 0):
            return quotient
        args, value = (self.integer(a), self.integer(b)), hint(a) // hint(b)
        source = self.check(GuardOp.FLOOR_DIVIDE, *args, value=value)
        return self.symbol(source, never_negative(a) and never_negative(b))

    def modulo(self, a: Int, b: Int) -> Int:
        args, value = (self.integer(a), self.integer(b)), hint(a) % hint(b)
        return self.symbol(self.check(GuardOp.MODULO, *args, value=value), never_negative(b))
