"""The guards of a program. They also find its inputs, by paths, so that it keeps none alive.

A program is traced again when something changes that its code may have read: an argument, or an
attribute or global whose name the code mentions.
"""

from __future__ import annotations

import dataclasses
import enum
import functools
import math
import types
import weakref
from collections.abc import Callable, Iterator, Sequence
from typing import Any

import numpy as np

from .._cfast.entry import Entry
from .._cfast.guards import GuardOp, class_attribute, instance_dict, slot_offset
from .._cfast.instructions import MISSING
from .._cfast.tensors import FIELD_OFFSETS
from ..compiler.lowering import compile_entry
from ..graph.graph import Build, Exit, Graph
from ..guards.recorder import Guards
from ..guards.sources import Source
from ..nn.layer import Layer
from ..nn.parameter import Parameter
from ..tensor.core import Tensor
from .state import MAX_ITEMS, Holder, has_state, names_in, slots_of
from .trace import Trace

_CONSTANTS = (int, float, complex, str, bytes, range, slice, frozenset, np.generic, np.dtype)
_SINGLETONS = (type(None), bool, type(MISSING), enum.Enum)
_MADE_OF_PARTS = (types.MethodType, types.CellType, functools.partial)
# What a layer's own methods read, however it is that they are called.
_OF_EVERY_LAYER = frozenset({"_sot_hooks", "_sot_items", "training"})
_LISTING_MEMBERS = frozenset({"_sub_layers", "_modules", "_parameters", "_buffers", "_sot_members"})
_CALLED_BY_PYTHON = frozenset({"__getattr__", "__getitem__", "__iter__", "__len__", "__bool__"})
_MAX_NODES = 100_000  # past which only what the code may have read is followed

Read = Callable[[Source], Source]


@dataclasses.dataclass(eq=False)
class _Node:
    value: Any
    name: str
    parent: _Node | None
    read: Read  # from the parent's source
    is_wanted: bool  # the code may have read it
    is_argument: bool = False
    source: Source | None = None


class Watch:
    """Walks from the roots of the call that was just traced. The last two are its arguments."""

    def __init__(self, trace: Trace, roots: tuple[Any, ...], names: Sequence[str]) -> None:
        self.trace, self.guards = trace, Guards(roots, names)
        self.parameter_names: Sequence[str] = ()
        self.nodes: list[_Node] = []
        self.tables: list[_Node] = []  # of attributes, in which a new one may hide the class's
        self.classes: set[type] = set()
        self.watched_classes: set[type] = set()
        self.first: dict[int, _Node] = {}  # by the id of the value

    def walk(self, parameter_names: Sequence[str]) -> None:
        guards, self.parameter_names = self.guards, parameter_names
        roots = [
            _Node(root.value, root.label, None, _giving(root), True, root in guards.roots[-2:])
            for root in reversed(guards.roots)
        ]
        self._walk_from(roots[:2])
        self._walk_from(roots[2:])
        for root in self.trace.roots.values():
            if isinstance(root, Holder):
                table = _Node(root.target, "", None, _giving(guards.constant(root.target)), False)
                self.first.setdefault(id(root.target), table)
                if self._is_steady(root, root.name):
                    self._walk_from([self._item(table, root.name, str(root.name), True)])
            elif id(root) not in self.first:
                source = guards.call(weakref.ref(root))
                self._walk_from([_Node(root, type(root).__name__, None, _giving(source), True)])

    def _walk_from(self, nodes: list[_Node]) -> None:
        for node in nodes:
            self.nodes.append(node)
            first = self.first.get(id(node.value))
            if (
                first is None
                or (node.is_wanted and not first.is_wanted)
                or _is_constant(node.value)
            ):
                self.first[id(node.value)] = node
                if node.is_wanted or len(nodes) < _MAX_NODES:
                    nodes += self._children(node)

    def name_of(self, value: Any) -> str | None:
        node = self.first.get(id(value))
        return None if node is None else node.name

    def entry(self, inputs: Sequence[Any], shapes: dict[int, tuple[int | None, ...]]) -> Entry:
        """Returns the inputs if the guards hold. `shapes` has the free sizes, by an input's id."""
        guards, self.shapes = self.guards, shapes
        self.needed = {id(value) for value in inputs}
        for node in self.nodes:
            if node.is_wanted or id(node.value) in self.needed:
                self._guard(node)
        for table in self.tables:
            guards.equal(guards.symbol(guards.length(self._guard(table))), len(table.value))
        sources = [
            self._guard(self.first[id(value)])
            if id(value) in self.first
            else guards.constant(value)
            for value in inputs
        ]
        for (_, name), (owner, value) in self.trace.settings.items():
            setting = guards.attribute(guards.constant(owner), name)
            guards.check(GuardOp.IS, setting, guards.constant(value))
        way_out = Exit([], Build("tuple", *sources), True, 0, 0)
        entry = compile_entry(Graph(guards), guards, way_out, 0).entry
        entry.is_counted = False
        guards.release()
        return entry

    # What can be reached

    def _children(self, node: _Node) -> Iterator[_Node]:
        guards, value = self.guards, node.value

        def field(name: str) -> _Node:
            read, part = functools.partial(guards.field, name=name), getattr(value, name)
            return _Node(MISSING if part is None else part, node.name, node, read, node.is_wanted)

        if isinstance(value, tuple | list | dict):
            if node.is_argument or len(value) <= MAX_ITEMS:
                yield from self._items(node)
        elif type(value) is types.FunctionType:
            yield from map(field, ("__closure__", "__defaults__", "__kwdefaults__"))
        elif type(value) is types.MethodType:
            yield from map(field, ("__self__", "__func__"))
        elif type(value) is types.CellType and self._is_steady(Holder(value), None):
            read = functools.partial(guards.field, name="cell_contents")
            yield _Node(
                Holder(value).read().get(None, MISSING), node.name, node, read, node.is_wanted
            )
        elif type(value) is functools.partial:
            for name in ("func", "args", "keywords"):
                read = functools.partial(guards.attribute, name=name)
                yield _Node(getattr(value, name), node.name, node, read, node.is_wanted)
        if isinstance(value, Tensor) or (has_state(value) and not isinstance(value, _SINGLETONS)):
            yield from self._attributes(node)

    def _items(self, node: _Node) -> Iterator[_Node]:
        value, is_root = node.value, node.parent is None and node.is_argument
        is_wanted = node.is_wanted and not self._has_grown(value)
        if isinstance(value, dict):
            for key in value:
                if self._is_steady(Holder(value), key) and not isinstance(key, Tensor | Layer):
                    name = key if is_root else f"{node.name}[{key!r}]"
                    yield self._item(node, key, name, is_wanted)
            return
        names: Sequence[str] = self.parameter_names if is_root else ()
        if node.parent and value is getattr(node.parent.value, "__closure__", None):
            names = node.parent.value.__code__.co_freevars
        for index, item in enumerate(value):
            name = names[index] if index < len(names) else f"{node.name}[{index}]"
            read = functools.partial(self.guards.sequence_item, index=index)
            yield _Node(item, name, node, read, is_wanted, node.is_argument)

    def _item(self, node: _Node, key: Any, name: str, is_wanted: bool) -> _Node:
        read = functools.partial(self.guards.dict_item, key=self.guards.constant(key))
        return _Node(
            dict.get(node.value, key, MISSING), name, node, read, is_wanted, node.is_argument
        )

    def _attributes(self, node: _Node) -> Iterator[_Node]:
        guards, value, cls = self.guards, node.value, type(node.value)
        self._learn_names(cls)

        is_listed = isinstance(value, Layer) and not _LISTING_MEMBERS.isdisjoint(self.trace.names)

        def is_wanted(name: str, part: Any) -> bool:
            is_built_in = isinstance(value, Layer) and (
                name in _OF_EVERY_LAYER
                or isinstance(part, Layer | Parameter)
                or (is_listed and (part is None or isinstance(part, Tensor)))
            )
            return node.is_wanted and (_is_record(value) or is_built_in or name in self.trace.names)

        if (attributes := instance_dict(value)) is not None:
            table = _Node(
                attributes, node.name, node, guards.instance_dict, is_listed and node.is_wanted
            )  # type: ignore[arg-type]
            self.first.setdefault(id(attributes), table)
            if node.is_wanted:
                self.tables.append(table)
            for name, part in attributes.items():
                if self._is_steady(Holder(attributes), name):
                    yield self._item(table, name, f"{node.name}.{name}", is_wanted(name, part))
        if node.is_wanted and cls.__module__.partition(".")[0] not in ("sot", "types"):
            yield from self._class_attributes(node)
        for name in slots_of(cls):
            offset = slot_offset(class_attribute(cls, name, None))
            if offset >= 0 and self._is_steady(Holder(value), name):
                read = functools.partial(guards.field, name=name, offset=offset)
                part = getattr(value, name, MISSING)
                yield _Node(part, f"{node.name}.{name}", node, read, is_wanted(name, part))

    def _class_attributes(self, node: _Node) -> Iterator[_Node]:
        """Of the user's own classes: the constants, tensors and methods that the code names."""
        cls, guards = type(node.value), self.guards
        if cls in self.watched_classes:
            return
        self.watched_classes.add(cls)

        def reading(name: str) -> Read:
            return lambda owner: guards.class_attribute(guards.field(owner, "__class__"), name)

        for name in sorted(self.trace.names.intersection(dir(cls))):
            member = class_attribute(cls, name, None)
            if isinstance(member, (*_CONSTANTS, *_SINGLETONS, Tensor, types.FunctionType)):
                yield _Node(member, f"{node.name}.{name}", node, reading(name), True)

    def _learn_names(self, cls: type) -> None:
        """Properties and operators run without being converted, but they read attributes too."""
        if cls not in self.classes:
            self.classes.add(cls)
            for name in (self.trace.names | _CALLED_BY_PYTHON).intersection(dir(cls)):
                member = class_attribute(cls, name, None)
                function = member if name in _CALLED_BY_PYTHON else getattr(member, "fget", None)
                if type(function) is types.FunctionType:
                    self.trace.names |= names_in(function.__code__)

    def _before(self, holder: Holder) -> dict[Any, Any] | None:
        found = self.trace.outside.holders.get(holder.key)
        return found and found[1]

    def _has_grown(self, value: Any) -> bool:
        """Whether it is a container that the call adds to, such as a log."""
        if id(value) in self.trace.extended:
            return True
        before = None if isinstance(value, tuple) else self._before(Holder(value))
        return before is not None and len(before) != len(value) and isinstance(value, list)

    def _is_steady(self, holder: Holder, key: Any) -> bool:
        """False for a number or string that tracing itself changed, such as a count of calls."""
        if (before := self._before(holder)) is None:
            return True
        target = holder.target
        old = before.get(key, MISSING)
        new = (target if isinstance(target, dict) else holder.read()).get(key, MISSING)
        return old is new or not isinstance(new, _CONSTANTS)

    # Guards

    def _guard(self, node: _Node) -> Source:
        if node.source is None:
            parent = self._guard(node.parent) if node.parent else None
            node.source = source = node.read(parent)  # type: ignore[arg-type]
            first = self.first.get(id(node.value), node)
            if first is not node and not _is_constant(node.value):
                self.guards.same(self._guard(first), source)
            else:
                self._check(node, source)
        return node.source

    def _check(self, node: _Node, source: Source) -> None:
        guards, value = self.guards, source.value
        if isinstance(value, _SINGLETONS):
            guards.pin(source)
        elif isinstance(value, float) and math.isnan(value):
            guards.pin_type(source)
            guards.pin(guards.call(math.isnan, source))
        elif isinstance(value, _CONSTANTS):
            guards.pin_equal(source)
        elif isinstance(value, Tensor) or (type(value) is np.ndarray and node.is_argument):
            self._check_tensor(source)
        elif isinstance(value, tuple | list | dict):
            guards.pin_type(source)
            if not node.is_wanted and isinstance(value, dict):
                return
            if isinstance(value, dict) and not any(isinstance(k, Tensor | Layer) for k in value):
                guards.check(GuardOp.HAS_KEYS, source, guards.constant(tuple(dict.keys(value))))
            elif not self._has_grown(value) or node.is_argument or self._holds_input(value):
                guards.equal(guards.symbol(guards.length(source)), len(value))
        elif type(value) is set:
            guards.pin_type(source)
            guards.pin_equal(guards.call(frozenset, source))
        elif type(value) is types.FunctionType:
            guards.pin_type(source)
            guards.pin_weakly(guards.field(source, "__code__"))
        elif isinstance(value, _MADE_OF_PARTS) or (has_state(value) and _is_record(value)):
            guards.pin_type(source)
        elif type(value).__weakrefoffset__ and type(value) is not types.BuiltinMethodType:
            guards.pin_weakly(source)
        else:
            guards.pin_equal(source)

    def _holds_input(self, items: Any) -> bool:
        return any(id(item) in self.needed for item in items)

    def _check_tensor(self, source: Source) -> None:
        guards, shape = self.guards, self.shapes.get(id(source.value))
        if isinstance(source.value, Tensor):
            guards.pin_type(source)
            if shape is None or self.trace.has_read_stop_gradient:
                guards.pin(guards.field(source, "_stop_gradient", FIELD_OFFSETS["_stop_gradient"]))
            source = guards.field(source, "_array", FIELD_OFFSETS["_array"])
        guards.check_array(source, 0)
        for axis, size in enumerate(shape or source.value.shape):
            if size is not None:
                guards.equal(guards.symbol(guards.dim(source, axis)), size)


def _is_constant(value: Any) -> bool:
    """Whether its identity does not matter."""
    return isinstance(value, (*_CONSTANTS, *_SINGLETONS, tuple))


def _giving(source: Source) -> Read:
    return lambda _: source


def _is_record(value: Any) -> bool:
    """Whether an object is no more than its attributes, so that an equal one will do."""
    if isinstance(value, Layer):
        return False
    is_plain = type(value) is types.SimpleNamespace or dataclasses.is_dataclass(value)
    return is_plain or not type(value).__weakrefoffset__
