"""Turns what lies outside the trace into values, and guards just what that takes."""

from __future__ import annotations

import itertools
import sys
import types
import warnings
import weakref
from collections.abc import Callable
from typing import Any

import numpy as np

from ... import _reasons as reasons
from ..._cfast.machine.guards import class_attribute
from ..._classes import is_static_type
from ..._errors import Handover, Unsupported
from ..._missing import MISSING
from ...graph.arrays import DTYPES, is_ordinary
from ...graph.symbolic import Int, SymInt, hint
from ...guards.arrays import read_array
from ...guards.history import History
from ...guards.recorder import Guards
from ...guards.sources import CONSTANT, Source
from .values import (
    UNREAD,
    Cell,
    Function,
    Instance,
    Later,
    ListValue,
    Method,
    Number,
    Range,
    Record,
    Simulated,
    Table,
    Value,
    describe,
)

MAX_ITEMS = 512  # of a container that is read whole
_MAX_OBJECT_KEYS = 32  # each pair takes a guard
DISPATCHER: type[Any] = type(np.concatenate)
SCALAR_TYPES = frozenset(dtype.type for dtype in DTYPES.values())
DESCRIPTORS = (
    types.MethodDescriptorType,
    types.WrapperDescriptorType,
    types.ClassMethodDescriptorType,
)
_SINGLETONS = (type(None), bool, type(...), type(NotImplemented), type(MISSING))


def fits_a_register(value: int) -> bool:
    return -(2**62) < value < 2**62


def is_cython_function(cls: type) -> bool:
    return is_static_type(cls) and cls.__name__ == "cython_function_or_method"


def _is_permanent(value: Any) -> bool:
    """Whether it is a callable that an entry can hold without holding anything of the user's."""
    cls = type(value)
    if cls is types.BuiltinFunctionType:
        owner = value.__self__
        is_builtin_class = type(owner) is type and is_static_type(owner)
        return owner is None or type(owner) is types.ModuleType or is_builtin_class
    if cls is np.ufunc:  # `frompyfunc` makes ufuncs with only a loop for objects
        return not value.types or any("O" not in loop for loop in value.types)
    if is_cython_function(cls):
        return str(value.__module__).startswith("numpy.random")
    if (
        cls is DISPATCHER or cls is types.MethodDescriptorType
    ):  # only classes written in C have them
        return True
    return cls in DESCRIPTORS and is_static_type(value.__objclass__)


def has_finaliser(real: object, depth: int = 0) -> bool:
    if type(real) is tuple:  # such as the entry of a heap
        return depth < 2 and any(has_finaliser(item, depth + 1) for item in real[:8])
    if class_attribute(type(real), "__del__", None) is not None:
        return True
    if issubclass(type(real), type | types.FunctionType | types.CodeType):  # which caches refer to
        return False
    references = weakref.getweakrefs(real)
    return any(issubclass(type(x), weakref.ref) and x.__callback__ for x in references)


def _collects_warnings(real: object) -> bool:
    """Whether it is the list of `catch_warnings(record=True)`, which a graph fills as it ends."""
    show = getattr(warnings, "_showwarnmsg_impl", None)
    is_appended_to = type(show) is types.BuiltinMethodType and show.__self__ is real
    return is_appended_to or real is getattr(getattr(warnings, "_get_context", bool)(), "log", None)


def _is_size(cls: type) -> bool:
    return cls is getattr(sys.modules.get("sot.tensor.core"), "Size", None)


def _refuse_meddling(metaclass: type) -> None:
    """The tracer handles classes as they are, which with these hooks would run the user's code."""
    for name in ("__getattribute__", "__eq__", "__hash__"):
        if class_attribute(metaclass, name, None) is not class_attribute(type, name, None):
            raise Unsupported(f"the metaclass {describe(metaclass)} defines {name}")


def _would_show(written: Simulated, other: Simulated) -> bool:
    """Whether the trace would have gone differently had these been one object."""
    if isinstance(written, Table) and isinstance(other, Table):
        sees_all = any(table.complete or table.any_key_matters for table in (written, other))
        return sees_all or not written.keys_used.isdisjoint(other.keys_used)
    return written.cls is other.cls


class Inputs:
    def __init__(self, guards: Guards, history: History) -> None:
        self.guards, self.history = guards, history
        self.counters: set[Source] = set()  # ints that are expected to change
        self.origins: dict[int, Source] = {}  # by the id of a value that is no Simulated
        self.insides: list[Simulated] = []  # the contents of instances of subclasses of containers
        self._keys: dict[Instance, Source] = {}
        self._values: dict[Source, Value] = {}
        self._mutables: dict[int, tuple[Source, Value]] = {}  # by the id of the real object

    def resolve(self, value: Value) -> Value:
        if type(value) is not Source:
            if isinstance(value, Later):
                raise Unsupported(reasons.ARRAY_CONTENTS)
            if type(value) is Record:
                raise Unsupported(reasons.RECORDS)
            return value
        if value not in self._values:
            self._values[value] = self._read(value)
        return self._values[value]

    def root_function(self, source: Source, code: types.CodeType) -> Function:
        """The function being traced, whose code the cache has already matched."""
        self._values[source] = function = Function(code, source, source)
        return function

    def origin(self, value: Value) -> Source | None:
        if type(value) is Source:
            return value
        return value.source if isinstance(value, Simulated) else self.origins.get(id(value))

    def source_of(self, constant: Value) -> Source:
        return self.origin(constant) or self.guards.constant(constant)

    def size(self, source: Source, name: str | None = None) -> Int:
        """A length, as a symbol if it has changed before."""
        if self.history.varies(name or str(source), source.value):
            return self.guards.symbol(source, is_size=True)
        self.guards.equal(self.guards.symbol(source, is_size=True), source.value)
        return source.value  # type: ignore[no-any-return]

    def specialise(self, value: Int) -> int:
        if isinstance(value, SymInt):
            self.history.specialise(repr(value), value.hint)
            self.guards.equal(value, value.hint)
        return hint(value)

    def tell_apart(self, key: Instance) -> None:
        """Objects that were different keys must stay so."""
        if key.source is not None and key not in self._keys:
            if len(self._keys) >= _MAX_OBJECT_KEYS:
                raise Unsupported(f"more than {_MAX_OBJECT_KEYS} objects are used as keys")
            for other in self._keys.values():
                self.guards.same(key.source, other)
            self._keys[key] = key.source

    def changed_tables(self) -> list[tuple[Any, Table]]:
        """The real dicts that the trace has written to, each with its simulated one."""
        known = self._mutables.values()
        return [(x.value, table) for x, table in known if type(table) is Table and table.changed]

    def count(self) -> tuple[int, int]:
        """Of the objects that have been read so far."""
        return len(self._mutables), len(self.insides)

    def forget_since(self, count: tuple[int, int]) -> None:
        while len(self._mutables) > count[0]:
            self._mutables.popitem()
        del self.insides[count[1] :]

    def guard_aliases(self, before_each: Callable[[tuple[int, int]], None] | None = None) -> None:
        """What was written must stay distinct from all else that the write would show in.

        `before_each` is given the least `count` that includes both objects of a guard.
        """
        values = [(x, (i + 1, 0)) for i, (_, x) in enumerate(self._mutables.values())]
        values = [pair for pair in values if isinstance(pair[0], Simulated)]
        values += [(x, (0, i + 1)) for i, x in enumerate(self.insides)]
        changed = [pair for pair in values if pair[0].changed]
        for (written, first), (other, second) in itertools.product(changed, values):
            if other is not written and _would_show(written, other):
                assert written.source is not None and other.source is not None
                if before_each:
                    before_each((max(first[0], second[0]), max(first[1], second[1])))
                self.guards.same(written.source, other.source)

    def _read(self, source: Source) -> Value:
        guards, cls = self.guards, type(source.value)
        if type(cls) is not type or issubclass(cls, type):
            _refuse_meddling(cls if issubclass(cls, type) else type(cls))
        if cls in _SINGLETONS or _is_permanent(source.value):
            return guards.pin(source)
        if cls is np.ndarray:
            return self._mutable(source, self._read_array)
        if issubclass(cls, type):
            if is_static_type(source.value):
                return guards.pin(source)
            return self._read_class(source)
        if issubclass(cls, np.dtype) and is_ordinary(source.value):
            return DTYPES[guards.pin_equal(source).char]
        if cls is int:
            return self._read_int(source)
        if cls is str or cls is bytes:
            if source.op != CONSTANT:
                self.history.specialise(str(source), source.value)
            return guards.pin_equal(source)
        if cls is float or cls is complex or cls in SCALAR_TYPES:
            guards.pin_type(source)
            return source.value if source.op == CONSTANT else Number(source)
        if not is_static_type(cls):
            self.resolve(guards.field(source, "__class__"))
            return self._mutable(source, self._read_object)
        guards.pin_type(source)
        value = self._read_immutable(source, cls)
        if value is None:
            return self._mutable(source, self._read_object)
        if isinstance(value, Simulated):
            value.source = source
        elif value != ():
            self.origins[id(value)] = source
        return value

    def _read_class(self, source: Source) -> Value:
        """An entry finds a class again by its origin, since holding it would keep it alive."""
        cls = self.guards.pin_weakly(source)
        self.origins.setdefault(id(cls), source)
        if not is_static_type(type(cls)):
            self.origins.setdefault(id(type(cls)), self.guards.field(source, "__class__"))
        return cls

    def _read_int(self, source: Source) -> Value:
        if source.op == CONSTANT:
            return source.value
        if not (source in self.counters or self.history.varies(str(source), source.value)):
            return self.guards.pin_equal(source)
        if fits_a_register(source.value):
            return self.guards.symbol(self.guards.unboxed(source))
        self.guards.pin_type(source)
        return Number(source)

    def _read_immutable(self, source: Source, cls: type) -> Value:
        guards = self.guards

        if cls is tuple and len(source.value) <= MAX_ITEMS:
            return self.read_items(source)
        if cls is types.FunctionType:
            return Function(guards.pin_weakly(guards.field(source, "__code__")), source, source)
        if cls is types.MethodType:
            return Method(guards.field(source, "__func__"), guards.field(source, "__self__"))
        if cls is types.BuiltinMethodType:
            return self._read_builtin_method(source)
        if cls is slice or cls is range:
            bounds = [guards.attribute(source, name) for name in ("start", "stop", "step")]
            if cls is slice:
                return slice(*bounds)
            start, stop, step = map(self.resolve, bounds)
            if not any(isinstance(bound, Number) for bound in (start, stop, step)):
                return Range(start, stop, self.specialise(step))
        return None

    def _read_builtin_method(self, source: Source) -> Method | None:
        """Such as the `items.append` that a break in its argument leaves on the stack."""
        guards, bound = self.guards, source.value
        receiver_type = type(bound.__self__)
        method = class_attribute(receiver_type, bound.__name__, None)
        is_known = is_static_type(receiver_type) and type(method) is types.MethodDescriptorType
        if not (is_known and method.__get__(bound.__self__, receiver_type) == bound):
            return None
        receiver = guards.attribute(source, "__self__")
        guards.pin_type(receiver)
        guards.pin_equal(guards.attribute(source, "__name__"))
        return Method(method, receiver, types.BuiltinMethodType)

    def read_items(self, source: Source) -> tuple[Source, ...]:
        """All the items of a list or tuple."""
        length = self.specialise(self.guards.symbol(self.guards.length(source), is_size=True))
        return tuple(self.guards.sequence_item(source, index) for index in range(length))

    def _mutable(self, source: Source, read: Callable[[Source], Value]) -> Value:
        """One object is one value, by whatever path it is reached."""
        if id(source.value) not in self._mutables:
            self._mutables[id(source.value)] = source, read(source)
        first, value = self._mutables[id(source.value)]
        self.guards.same(first, source)
        return value

    def _read_object(self, source: Source) -> Value:
        cls = type(source.value)
        if cls is list and _collects_warnings(source.value):
            raise Handover("the warnings that have been caught are read")
        if cls is list or _is_size(cls):
            return ListValue(None, source, cls)
        if cls is dict:
            return Table({}, source)
        return Cell(UNREAD, source) if cls is types.CellType else Instance(cls, source)

    def _read_array(self, source: Source) -> Value:
        if (array := read_array(self.guards, self.history, source)) is None:
            return Instance(np.ndarray, source)
        self.origins[id(array)] = source
        return array
