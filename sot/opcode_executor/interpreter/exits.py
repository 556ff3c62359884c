"""Recipes for making the simulated state real, as it is at the moment they are written."""

from __future__ import annotations

import collections
import types
from typing import TYPE_CHECKING, Any

from ..._cfast.machine.guards import FIELD_OFFSETS
from ..._errors import Unsupported
from ..._missing import MISSING
from ...graph.arrays import Array, Buffer
from ...graph.graph import Build, Exit
from ...graph.symbolic import SymInt
from ...guards.sources import Source
from ..protocols.generators import Generator
from .frames import Frame
from .values import (
    TRACEBACK,
    UNREAD,
    AsItWas,
    Cell,
    Function,
    Instance,
    Iterator,
    Later,
    ListValue,
    Number,
    Record,
    Simulated,
    Table,
    Value,
    base_of,
    is_plain,
)

if TYPE_CHECKING:
    from ..cache.resumptions import Resumption
    from .tracer import Tracer

_CELL_OFFSET = FIELD_OFFSETS["cell_contents"]


class ExitWriter:
    def __init__(self, t: Tracer) -> None:
        self.t = t
        self.builds: list[Build] = []
        self._tensors = None if t.tensors is None else t.tensors.ending(self.operand)
        self._made: dict[int, tuple[Value, Any]] = {}  # holding the value keeps its id unique
        self.inner_states: list[Build] = []  # those of `state`, innermost first
        self._shown: set[Buffer] = set()
        # Effects go first: an iterator must find its list or dict as the trace left it.
        self._effects_are_done = False
        self._begun: set[Generator] = set()
        for token in t.tokens:
            self.operand(token)
        for kind, *args in t.journal.effects:
            self._build(kind, *args)
        self._effects_are_done = True

    def finish(self, result: Any, returns: bool) -> Exit:
        graph = self.t.graph
        for generator in self.t.generators:
            if generator.needs_closing and generator not in self._begun:
                generator.give_up()  # nobody can say when it died
        if self._tensors is not None:
            self.builds[:0] = self._tensors.finish()
        return Exit(self.builds, result, returns, len(graph.nodes), len(graph.notes))

    def state(self, frames: list[Frame], last: Resumption, keeps_locals: bool) -> Build:
        """The outermost frame's state. Each frame but the last awaits the one after it."""

        def is_live(frame: Frame, slot: int) -> bool:
            is_kept = keeps_locals and frame is frames[-1] and not frame.cache.is_ours
            return is_kept or frame.cache.flow.is_live(frame.position, slot)

        for frame in frames:  # first, so that it is known which arrays Python gets to see
            live = (x for slot, x in enumerate(frame.slots) if is_live(frame, slot))
            for value in (*live, *frame.stack):
                self.operand(value)
        inner: list[Build] = []
        has_instance = False
        for frame in reversed(frames):
            slots = [
                value if is_live(frame, slot) or not self.is_disposable(value) else MISSING
                for slot, value in enumerate(frame.slots)
            ]
            items = map(self.operand, (frame.function, *slots, *frame.stack))
            resumption = frame.cache.await_callee(frame.position, has_instance) if inner else last
            has_instance = frame.has_instance
            inner = [Build("list", *items, *inner, self.t.guards.constant(resumption))]
            self.inner_states += inner
        return inner[0]

    def is_disposable(self, value: Value, depth: int = 0) -> bool:
        """Whether nobody could tell that a dead local is gone: it keeps nothing else alive."""
        if type(value) is Source or depth > 4:
            return False
        if type(value) is Generator and value.needs_closing:
            return False
        if isinstance(value, Array) and not value.is_scalar:  # Python may take its address
            return value.buffer not in self._shown and self.t.inputs.origin(value) is None
        is_tensor = type(value) is Instance and value.placeholder is not None
        if is_tensor or isinstance(value, Array | Number | Iterator | Later | Record):
            return True
        if self.t.inputs.origin(value) is not None:
            return False
        items = value.items if type(value) is ListValue else value
        return type(items) is tuple and all(self.is_disposable(x, depth + 1) for x in items)

    def has_made(self, identity: int) -> bool:
        return identity in self._made

    def uses(self, source: Source) -> bool:
        return any(arg is source for build in self.builds for arg in build.args)

    def make_unless_immutable(self, value: Value) -> None:
        """Have it made now, unless a copy that is made later would do as well."""
        if type(value) is slice and not is_plain(value):
            value = (value.start, value.stop, value.step)
        if type(value) is tuple and self.t.inputs.origin(value) is None:
            for part in value:
                self.make_unless_immutable(part)
        elif isinstance(value, Simulated) and type(value) is not Number:
            self.operand(value)

    def operand(self, value: Value) -> Any:
        if isinstance(value, Array):
            self._shown.add(value.buffer)
        if (source := self.t.inputs.origin(value)) is not None:
            return source
        if isinstance(value, Array):
            return value
        if isinstance(value, Simulated) and value.holder is not None:
            return self.operand(value.holder)
        if isinstance(value, SymInt):
            return self.t.guards.boxed(value)
        if id(value) not in self._made:
            # A tuple that contains itself by way of a list is made on the inner visit.
            self._made.setdefault(id(value), (value, self._make(value)))
        return self._made[id(value)][1]

    def _build(self, kind: str, *args: Value) -> Build:
        if kind == "set field":
            operands = [self.operand(args[0]), args[1], self.operand(args[2])]
        else:
            operands = list(args if kind == "warn" else map(self.operand, args))
        self.builds.append(Build(kind, *operands))
        return self.builds[-1]

    def _shell(self, value: Value, *recipe: Value) -> Any:
        """Make a mutable object before its contents, which may lead back to it."""
        return self._made.setdefault(id(value), (value, self._build("call", *recipe)))[1]

    def _make(self, value: Value) -> Any:
        match value:
            case tuple() if not is_plain(value):
                return self._build("tuple", *value)
            case slice() if not is_plain(value):
                return self._build("call", slice, value.start, value.stop, value.step)
            case ListValue(items=tuple(items)):
                if value.cls is list and all(
                    isinstance(item, Array | Source | Number) or is_plain(item) for item in items
                ):
                    return self._build("list", *items)
                shell = self._shell(value, value.cls)
                self._build("call", list.extend, value, items)
                return shell
            case Table():
                shell = self._shell(value, dict)
                self._fill(value)
                return shell
            case Cell():
                shell = self._shell(value, types.CellType)
                self._build("set field", value, _CELL_OFFSET, value.contents)
                return shell
            case Instance():
                return self._make_instance(value)
            case Function():
                return self._make_function(value)
            case AsItWas():
                return value.copy if self._is_written(value.array, value.nodes) else value.array
            case Generator():
                # One that an effect stores may have been dropped since, and one may hold itself.
                if value in self._begun or (value.needs_closing and not self._effects_are_done):
                    value.give_up()
                self._begun.add(value)
                return self._build("call", *value.recipe())
            case Iterator() if not self._effects_are_done and value.reads_changed:
                raise Unsupported("an iterator is stored while its container is being changed")
            case Simulated():
                return self._build("call", *value.recipe())
        return self.t.guards.constant(value)

    def _is_written(self, array: Array, since: int) -> bool:
        """Any input may turn out to overlap any other."""
        written = {out.buffer for node in self.t.graph.nodes[since:] for out in node.outputs}
        is_input = array.buffer.origin is not None
        return array.buffer in written or (is_input and any(b.origin is not None for b in written))

    def _fill(self, table: Table) -> None:
        setter = ("set item",) if table.cls is dict else ("call", vars(table.cls)["__setitem__"])
        for key, item in table.entries.items():
            self._build(*setter, table, key, item)

    def _allocate(self, instance: Instance) -> Any:
        """The object, with what its built-in base holds."""
        base, native = base_of(instance.cls), instance.native
        if base is tuple:
            return self._shell(instance, tuple.__new__, instance.cls, native)
        if type(native) is tuple and base.__module__ == "operator":
            return self._shell(instance, base, *native)
        shell = self._shell(instance, base.__new__, instance.cls)
        if type(native) is ListValue:
            self._build("call", list.extend, instance, native.items)
        elif type(native) is Table:
            self._fill(native)
        elif native is not UNREAD and base is collections.deque:
            for method, *args in native:
                self._build("call", method, instance, *args)
        elif native is not UNREAD:
            self._build("call", base.__init__, instance, *native)
        return shell

    def _make_instance(self, instance: Instance) -> Any:
        if TRACEBACK in instance.slots:
            instance.slots[TRACEBACK].recipe()
        if self._tensors is not None and instance.placeholder is not None:
            shell = self._tensors.operand(instance.placeholder)
            self._made[id(instance)] = instance, shell
            if not getattr(instance.table, "entries", None):
                return shell
        else:
            shell = self._allocate(instance)
        for field, item in instance.slots.items():
            if type(field) is int:
                self._build("set field", instance, field, item)
            elif field.__name__ != "maxlen":
                self._build("call", type(field).__set__, field, instance, item)
        self._fill_attributes(instance)
        return shell

    def _fill_attributes(self, owner: Instance | Function) -> None:
        if isinstance(table := owner.table, Table):
            if id(table) in self._made:
                self._build("call", object.__setattr__, owner, "__dict__", table)
            else:
                self._shell(table, object.__getattribute__, owner, "__dict__")
                self._fill(table)

    def _make_function(self, function: Function) -> Any:
        attributes = dict(function.attributes)
        closure = attributes.pop("__closure__", None)
        scope = self.t.guards.field(function.owner, "__globals__")
        # The cells may hold the function itself, so they too start empty.
        cells = [
            c for c in closure or () if self.t.inputs.origin(c) is None and id(c) not in self._made
        ]
        for cell in cells:
            self._shell(cell, types.CellType)
        shell = self._shell(function, types.FunctionType, function.code, scope, None, None, closure)
        for cell in cells:
            self._build("set field", cell, _CELL_OFFSET, cell.contents)
        for name, item in attributes.items():
            self._build("call", setattr, function, name, item)
        self._fill_attributes(function)
        return shell
