"""Lowers what a block does once its checks have passed: the objects it makes, and its writes."""

from __future__ import annotations

import types
from collections.abc import Iterable, Iterator
from typing import Any

import numpy as np

from ..._cfast.machine.containers import Direct
from ..._cfast.machine.procedure import manages_attributes
from ..._missing import MISSING
from ...graph.arrays import Array
from ...graph.graph import Build
from ...guards.sources import CONSTANT, Source
from ..regions.language import Register
from ..scalars.values import Scalar
from . import boxes
from .rows import Rows, is_name

Operand = Source | Array | Build

# These run no Python code and free nothing, whatever they are given.
_QUIET = (
    *(range, slice, dict, list, types.CellType, types.FunctionType, types.MethodType),
    *(object.__new__, tuple.__new__, types.MethodDescriptorType.__get__),
)


def _function_of(build: Build) -> Any:
    first = build.args[0] if build.kind == "call" else None
    return first.value if isinstance(first, Source) and first.op == CONSTANT else None


def _new_instance(table: Operand) -> tuple[Build, type] | None:
    """The instance and its class, if this is the `__dict__` of one that the block makes."""
    if not (isinstance(table, Build) and _function_of(table) is object.__getattribute__):
        return None
    instance = table.args[1]
    if not (isinstance(instance, Build) and _function_of(instance) is object.__new__):
        return None
    cls = instance.args[1].value
    return (instance, cls) if manages_attributes(cls) else None


class Builds:
    """`arrays` has the objects that the block's plan gave."""

    def __init__(self, rows: Rows) -> None:
        self.rows, self.code = rows, rows.code
        self.arrays: dict[Array, Register] = {}
        self._made: dict[Build, Register] = {}

    def reads(self, builds: Iterable[Build]) -> Iterator[tuple[Build, Register]]:
        """Evaluate all that they read, as it is before any of them runs. Gives the objects."""
        for build in builds:
            for index, arg in enumerate(build.args):
                if not isinstance(arg, Source) or type(arg.value) is Direct:
                    continue
                if index == 0 and build.kind == "set item" and is_name(build.args[1]):
                    arg = self.rows.instance_of(arg) or arg
                if build.kind == "set element" and not index:
                    self.rows.data(arg)
                if (build.kind == "set element" and index) or self._is_index(build, index):
                    self.rows.scalar(arg)
                elif not isinstance(self.rows.computed(arg), Scalar):
                    yield build, self.rows.object(arg)

    @staticmethod
    def _is_index(build: Build, index: int) -> bool:
        if type(function := _function_of(build)) is Direct:
            return index > 0 and function.operands[index - 1] == "i"
        is_store = index == 2 and _function_of(build) is list.__setitem__
        return is_store and type(getattr(build.args[2], "value", None)) is int

    @staticmethod
    def may_free(build: Build) -> bool:
        """Whether an object that nobody holds could die in it."""
        if build.kind == "call":
            function = _function_of(build)
            is_quiet = function is list.append or any(function is each for each in _QUIET)
            is_quiet |= type(function) is Direct
            return not (is_quiet or _new_instance(build))
        is_fresh = isinstance(build.args[0], Build) if build.args else True
        return build.kind in ("set item", "set field") and not is_fresh

    def object(self, operand: Operand) -> Register:
        if isinstance(operand, Source):
            return self.rows.object(operand)
        if isinstance(operand, Array):
            return self.arrays[operand]
        if operand not in self._made:
            self._made[operand] = self._make(operand)
        return self._made[operand]

    def run(self, build: Build) -> None:
        function, args = _function_of(build), build.args
        if build.kind == "set item":
            self._set_item(*args)
        elif build.kind == "set field":
            self._store("field", self.object(args[0]), args[1], 0, 0, value=args[2])
        elif build.kind == "set element":
            address, offset = self.rows.data(args[0]), self.rows.index(args[1])
            boxes.store(self.rows.program, address, offset, self.rows.scalar(args[2]))
        elif type(function) is Direct:
            self.rows.call_directly(function, args[1:], self.object)
        elif function is list.append:
            self.code.emit("append", *map(self.object, args[1:]))
        elif self._is_index(build, 2):
            self._store("item", self.object(args[1]), self.rows.index(args[2]), 0, 0, value=args[3])
        elif build.kind != "warn" and not _new_instance(build):
            self.object(build)

    def _make(self, build: Build) -> Register:
        if _function_of(build) is object.__new__:
            return self.rows.make("new_instance", self.object(build.args[1]))
        if _function_of(build) is types.FunctionType:
            code, scope, _, _, closure = build.args[1:]
            cells = 0 if getattr(closure, "value", 1) is None else self.object(closure)
            return self.rows.make("new_function", self.object(code), self.object(scope), cells)
        first, *others = [*map(self.object, build.args)] or [self.code.zero]
        if build.kind != "call":
            items = [first, *others][: len(build.args)]
            return self.rows.sequence(tuple if build.kind == "tuple" else list, items)
        return self.rows.call("perform" if self.may_free(build) else "compute", first, others)

    def _set_item(self, table: Operand, key: Operand, value: Operand) -> None:
        rows, name = self.rows, key.value if is_name(key) else None
        if isinstance(value, Source) and value.op == CONSTANT and value.value is MISSING:
            rows.call("perform", rows.address(dict.__delitem__), [*map(self.object, (table, key))])
        elif name is not None and (found := self._instance(table)):
            self._store(
                "attribute", self.object(found[0]), *rows.place_of(found[1], name), value=value
            )
        else:
            is_no_text = not (isinstance(key, Source) and isinstance(key.value, str))
            hint = 0 if name is None else rows.program.new_hint()
            self._store(
                "entry",
                self.object(table),
                self.object(key) if name is None else rows.name(name),
                hint,
                is_no_text,
                value=value,
            )

    def _instance(self, table: Operand) -> tuple[Operand, type] | None:
        if isinstance(table, Source) and (instance := self.rows.instance_of(table)):
            return instance, type(instance.value)
        return _new_instance(table)

    def _store(self, kind: str, *place: Register | int, value: Operand) -> None:
        number = self.rows.unboxed_only(value) if isinstance(value, Source) else None
        if number is not None and number.cls in (float, np.float64):
            self.code.emit(f"set_{kind}_d", *place, self.rows.address(number.cls), number.real)
        else:
            self.code.emit(f"set_{kind}", *place, self.object(value))
