"""What a loop reads from outside itself, and the globals, cells and attributes that it assigns.

The tracer's protocols find each value, so the path to it is guarded. Numbers and arrays then become
inputs, of which only the type and the layout are assumed.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import TYPE_CHECKING, Any, NoReturn

import numpy as np

from ... import _reasons as reasons
from ..._cfast.kernels.kernels import MAX_DIMS
from ..._cfast.machine.recipes import Kind, Recipe, sequence_as_array
from ..._errors import Unsupported
from ..._missing import MISSING
from ...compiler.regions.language import Code, Label
from ...compiler.scalars.values import NUMBERS, Scalar, Word, dtype_of
from ...graph.arrays import Array, is_ordinary
from ...graph.graph import NeedsCheckpoint
from ...graph.symbolic import SymInt
from ...guards.sources import CONSTANT, Source
from ..interpreter import blame
from ..interpreter.values import Instance, ListValue, Number, Range, Simulated, Table, is_plain
from ..interpreter.values import Iterator as TracedIterator
from . import recipes, scalars, windows
from .values import Formula, Slice, Span, Value, Window, is_compound, walk

if TYPE_CHECKING:
    from ..interpreter.tracer import Tracer
    from .translator import Translator

_ALIGNED, _WRITEABLE, _WARNS_ON_WRITE = 0x100, 0x400, 1 << 31
_SMALL = 4  # a size up to this is taken for a constant, until it changes
_CHANGES = reasons.PYTHON_LOOP.of("it gives a Python object a value that changes between turns")


class Variable(Instance):
    """The tracer is told that this is the value, so that it is what every later read gives."""

    kind: Kind
    owner: Value
    key: Any
    initial: Value

    def __init__(self) -> None:
        super().__init__(object)

    @property
    def holder(self) -> NoReturn:  # type: ignore[override]
        """An exit asks for this before it makes a value real."""
        raise Unsupported("a variable that the loop assigns is kept by an object")


def _int_class(value: int) -> type | None:
    return int if -(2**63) <= value < 2**63 else Word if 0 <= value < 2**64 else None


def _is_huge(value: object) -> bool:
    return type(value) is int and _int_class(value) is None


class Surroundings:
    """What is learnt of the outside and kept from one attempt at translating a loop to the next."""

    def __init__(self, t: Tracer) -> None:
        self.t = t
        self.variables: list[Variable] = []
        self.read_lists: set[ListValue] = set()
        self.grown_lists: set[ListValue] = set()
        self._is_asking = False
        resolve = t.resolve

        def resolve_invariant(value: Value) -> Value:
            if type(value) is Variable:
                raise Unsupported("a variable that the loop assigns is used by code that it calls")
            if type(value := resolve(value)) is ListValue and self._is_asking:
                self.read_lists.add(value)
            return value

        t.resolve = resolve_invariant  # type: ignore[assignment, unused-ignore]

    def ask(self, protocol: Callable[..., Value], *args: Value) -> Value:
        """Have the tracer work out what is the same on every turn."""
        journal, mark = self.t.journal, self.t.journal.mark()
        self._is_asking = True
        try:
            result = protocol(self.t, *args)
            if len(journal.effects) > mark.effects or len(self.t.graph.nodes) > mark.nodes:
                raise Unsupported("it changes a Python object, or has one make an array")
        except NeedsCheckpoint:  # which only a node does
            journal.undo(mark)
            raise Unsupported("it has a Python object make an array") from None
        except BaseException:
            journal.undo(mark)
            raise
        finally:
            self._is_asking = False
        for part in walk(result):
            is_mutable = isinstance(part, ListValue | Table | Instance | TracedIterator)
            if is_mutable and part.source is None and type(part) is not Variable:
                is_object = type(part) is Instance
                raise Unsupported(
                    "it makes an object" if is_object else "it makes a list, a dict or a set"
                )
        return result

    def variable(self, read: Callable[[], Value], write: Callable[[Value], None]) -> Variable:
        """The variable that an assignment sets, if it does nothing else."""
        if isinstance(before := read(), Variable):
            return before
        journal, variable = self.t.journal, Variable()
        mark = journal.mark()
        try:
            write(variable)
            match journal.effects[mark.effects :]:
                case [("set item" | "set field" as kind, owner, key, value)] if value is variable:
                    variable.kind = Kind.SET_ITEM if kind == "set item" else Kind.SET_FIELD
                case _:
                    raise Unsupported("an assignment does more than store a value")
            # Leaving writes every variable back, which would hide the class's value for good.
            if kind == "set item" and before is not MISSING and key not in owner.source.value:
                raise Unsupported("an attribute of a class is first assigned on its instance")
            if read() is not variable:
                raise Unsupported("an attribute does not give back what it is assigned")
        except BaseException:
            journal.undo(mark)
            raise
        del journal.effects[mark.effects :]
        variable.owner, variable.key, variable.initial = owner, key, before
        self.variables.append(variable)
        return self.variables[-1]


class Inputs:
    """The inputs of one attempt. `prologue` checks what is assumed of them, or jumps to `miss`."""

    def __init__(self, r: Translator) -> None:
        self.r, self.t = r, r.t
        self.values: list[Value] = []
        self.readers: list[tuple[int, Recipe]] = []
        self.converted: list[int] = []  # those that are copies of sequences
        self.targets: list[Window] = []  # of the loop's writes
        self.prologue: Code = []
        self.miss, self.decline = Label(), Label()
        self._indices: dict[int, int] = {}
        self._adopted: dict[tuple[Source, bool], Value] = {}

    def index_of(self, value: Value) -> int:
        if id(value) not in self._indices:
            self._indices[id(value)] = len(self.values)
            self.values.append(value)
        return self._indices[id(value)]

    def written(self) -> list[int]:
        """The arrays among the inputs that a write may reach."""
        arrays = (i for i, _ in self.readers if type(self.values[i].value) is np.ndarray)
        is_unknown = any(x.origin.value is None for x in self.targets)
        known = {x.origin.value >> 1 for x in self.targets if x.origin.value is not None}
        return [i for i in arrays if i not in self.converted and (is_unknown or i in known)]

    def as_nan(self, value: Value) -> Number | None:
        """A NaN stays an object while it is only moved, since lists find it by identity."""
        source = value.source if type(value) is Number else value
        if type(source) is not Source or type(source.value) is not float:
            return None
        if source.op != CONSTANT:
            self.t.guards.pin_type(source)
            self.t.guards.pin(self.t.guards.call(math.isnan, source))
        nan = self.t.resolve(source) if math.isnan(source.value) else None
        return nan if type(nan) is Number else None

    @contextlib.contextmanager
    def _in_prologue(self) -> Iterator[None]:
        b = self.r.b
        before = b.code, b.known, b.failure
        b.code, b.known, b.failure = self.prologue, {}, lambda: self.miss
        try:
            yield
        finally:
            b.code, b.known, b.failure = before

    def adopt(self, value: Value, is_setting: bool = False) -> Value:
        """As a region's value. An int that `is_setting` is a constant until it changes."""
        if type(value) is Source:
            if (value, is_setting) not in self._adopted:
                self._adopted[value, is_setting] = self._read(value, is_setting)
            return self._adopted[value, is_setting]
        if is_compound(value) or not isinstance(value, Simulated | Array | SymInt | slice):
            return self.r.number(value) if type(value) in NUMBERS and not _is_huge(value) else value
        match value:
            case slice():
                return Slice(value.start, value.stop, value.step)
            case Range():
                ends = value.start, value.stop, value.step
                return Span(*(scalars.to_index(self.r, end) for end in ends))
            case Number():
                return self.adopt(value.source)
            case SymInt():
                return self.adopt(self.t.guards.boxed(value))
            case Array() if (origin := self.t.inputs.origin(value)) is not None:
                return self.adopt(origin)
            case Array():
                raise Unsupported("it gets an array from a property or a library")
        return value

    def _read(self, source: Source, is_setting: bool) -> Value:
        real, guards = source.value, self.t.guards
        cls = type(real)
        if cls is np.ndarray:
            return self._read_array(source, source)
        if cls is bytes:  # whatever it holds, unlike the tracer's
            return Instance(guards.pin_type(source), source)
        if cls not in NUMBERS:
            return self.adopt(self.t.resolve(source))
        guards.pin_type(source)
        if _is_huge(real):
            guards.pin(guards.call(_is_huge, source))
            return self.t.resolve(source) if real != 2**64 else guards.pin_equal(source)
        number = self.r.new_scalar(_int_class(real) or int if cls is int else cls)
        self.readers.append((self.index_of(source), recipes.of(self.r, number)))
        if is_setting and cls is int and not self.t.history.varies(str(source), real):
            with self._in_prologue():
                self.r.b.emit("require_equal", number.real, real)
            return self.r.number(real)
        return number

    def _read_array(self, source: Source, origin: Value) -> Window:
        real, r = source.value, self.r
        self.t.guards.check_array(source, _ALIGNED | _WRITEABLE | _WARNS_ON_WRITE)
        is_usual = real.flags.num & (_ALIGNED | _WARNS_ON_WRITE) == _ALIGNED
        if not (is_usual and 0 < real.ndim <= MAX_DIMS and is_ordinary(real.dtype)) or (
            real.dtype.type not in NUMBERS
        ):
            unusual = blame.unusual_array(Instance(np.ndarray, source))
            raise Unsupported(unusual if real.ndim else "it uses an array that has no axes")
        fixed = [
            dim == 1
            or (not self.t.history.varies(f"{source}.shape[{axis}]", dim) and dim <= _SMALL)
            for axis, dim in enumerate(real.shape)
        ]
        window = windows.like(r, real, r.b.zero)
        self.readers.append((self.index_of(source), recipes.of(r, window)))
        with self._in_prologue():
            window = windows.assume_layout(r, window, real, fixed)
            for dim in window.shape if real.ndim > 1 else ():
                r.b.emit("require", r.b.emit("not_equal_i", dim, 1 if dim.value is None else -1))
        return window._replace(origin=r.b.constant(2 * self.index_of(origin)))

    def as_window(self, sequence: Value) -> Window | None:
        """A copy, made on entry, of a list, a tuple or bytes with numbers of one class."""
        source = self.t.inputs.origin(sequence)
        if source is None and type(sequence) in (tuple, bytes) and is_plain(sequence):
            source = self.t.guards.constant(sequence)
        if source is None or sequence_as_array(source.value) is None:
            return None
        if type(sequence) is ListValue:
            self.r.surroundings.read_lists.add(sequence)
        copy = self.t.guards.call(sequence_as_array, source)
        if (copy, False) not in self._adopted:
            cls = float if copy.value.dtype == dtype_of(float) else int
            window = self._read_array(copy, source)._replace(is_readonly=True, items=cls)
            self._adopted[copy, False] = window
            self.converted.append(self.index_of(copy))
        return self._adopted[copy, False]  # type: ignore[no-any-return]


def invariant(value: Value, reason: reasons.Reason | str = _CHANGES) -> Value:
    """The value as the tracer would have it. One that changes between turns is refused."""
    if type(value) is tuple:
        return tuple(invariant(item, reason) for item in value)
    if type(value) is Slice:
        return slice(*(invariant(part, reason) for part in value))
    if type(value) is Scalar and value.constant is not None:
        return value.constant
    if is_compound(value) or value is MISSING or type(value) is Formula:
        raise Unsupported(reason)
    return value
