"""The guards of a program. They also find its inputs, by paths, so that it keeps none alive.

A program is traced again when something changes that its code may have read.
"""

from __future__ import annotations

import math
import types
from collections import OrderedDict
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._cfast.machine.entry import Entry
from .._cfast.machine.guards import GuardOp, instance_dict
from .._cfast.tensors.tensors import FIELD_OFFSETS
from ..compiler.lowering.entry import compile_entry
from ..graph.graph import Build, Exit, Graph
from ..guards.recorder import Guards
from ..guards.sources import Source
from ..program.errors import refusal
from ..tensor.core import Tensor
from .kinds import (
    CONSTANTS,
    SEQUENCES,
    SINGLETONS,
    fingerprint,
    has_fingerprint,
    has_state,
    is_generator,
    is_opaque,
    view_of,
)
from .names import Use
from .reach import Node, Walk, is_constant, is_constant_key, is_record
from .trace import Trace

_MADE_OF_PARTS = (types.MethodType, types.CellType)
_TRANSPARENT = (Tensor, dict, *SEQUENCES, *_MADE_OF_PARTS, types.ModuleType)


class Watch:
    """For the call that was just traced. The last two of `roots` are its arguments."""

    def __init__(
        self, trace: Trace, roots: tuple[Any, ...], parameter_names: Sequence[str]
    ) -> None:
        self.trace, self.guards = trace, Guards(roots, ("self", "args", "kwargs"))
        self.walk = Walk(trace, self.guards, parameter_names)

    def name_of(self, value: Any) -> str | None:
        node = self.walk.first.get(id(value))
        return None if node is None else node.name

    def unsteady(self) -> str | None:
        """What the call read that the next call may find different, with no guard to tell."""
        trace, found = self.trace, [f"`{name}`" for name in self.walk.changed]
        for node in self.walk.nodes:
            if node.use is not Use.READ or (node.is_argument and type(node.value) is np.ndarray):
                continue
            if not node.is_argument and (place := trace.changed_in_region.get(id(node.value))):
                reason = f"a tensor decides whether this changes `{node.name}`, which is also read:"
                raise refusal(reason, "Keep that state in a tensor", place)
            if self._cannot_be_guarded(node):
                found.append(f"`{node.name}`")
        found += (f"`{x.ask.func.__name__}()`" for x in trace.queries if not x.holds())
        if trace.volatile:
            return trace.volatile[0]
        return "a random number" if trace.outside.has_drawn() else next(iter(found), None)

    def _cannot_be_guarded(self, node: Node) -> bool:
        value = node.value
        if node.is_fixed:
            return False
        if self._has_fingerprint(node):
            is_sealed = (
                type(value) is np.ndarray and value.base is None and not value.flags.writeable
            )
            is_known = id(value) in self.trace.outside.hashes or fingerprint(value) is not None
            return self.trace.outside.has_changed(value) or not (is_known or is_sealed)
        if is_constant(value) or issubclass(type(value), _TRANSPARENT) or view_of(value):
            return False
        has_attributes = instance_dict(value) is not None or hasattr(type(value), "__slots__")
        return not (has_state(value) and has_attributes) and is_opaque(value)

    def _has_fingerprint(self, node: Node) -> bool:
        is_walked = node.is_argument and isinstance(node.value, tuple | list | dict)
        return has_fingerprint(node.value) and not is_walked

    def entry(self, inputs: Sequence[Any], shapes: dict[int, tuple[int | None, ...]]) -> Entry:
        """Returns the inputs if the guards hold. `shapes` has the free sizes, by an input's id."""
        guards, first, self.shapes = self.guards, self.walk.first, shapes
        self.needed = {id(value) for value in inputs}
        for node in self.walk.nodes:
            if node.use or id(node.value) in self.needed:
                self._guard(node)
        for table in self.walk.tables:
            guards.equal(guards.symbol(guards.length(self._guard(table))), len(table.value))
        sources = [
            self._guard(first[id(value)]) if id(value) in first else guards.constant(value)
            for value in inputs
        ]
        for (_, name), (owner, value) in self.trace.settings.items():
            setting = guards.attribute(guards.constant(owner), name)
            guards.check(GuardOp.IS, setting, guards.constant(value))
        for query in self.trace.queries:
            guards.pin(guards.call(query.holds))
        way_out = Exit([], Build("tuple", *sources), True, 0, 0)
        entry = compile_entry(Graph(guards), guards, way_out, 0).entry
        entry.is_counted = False
        return entry

    def _guard(self, node: Node) -> Source:
        if node.source is None:
            parent = self._guard(node.parent) if node.parent else None
            node.source = source = node.read(parent)  # type: ignore[arg-type]
            first = self.walk.first.get(id(node.value), node)
            if first is not node and not is_constant(node.value) and not _leads_to(node, first):
                self.guards.same(self._guard(first), source)
            else:
                self._check(node, source)
        return node.source

    def _check(self, node: Node, source: Source) -> None:
        guards, value, cls = self.guards, source.value, type(source.value)
        if issubclass(cls, SINGLETONS):
            guards.pin(source)
        elif issubclass(cls, float) and math.isnan(value):
            guards.pin_type(source)
            guards.pin(guards.call(math.isnan, source))
        elif issubclass(cls, CONSTANTS):
            guards.pin_equal(source)
        elif issubclass(cls, Tensor) or (cls is np.ndarray and node.is_argument):
            self._check_tensor(source)
        elif self._has_fingerprint(node) and not is_generator(value):
            self._check_contents(node, source)
        elif issubclass(cls, (tuple, dict, *SEQUENCES)):
            self._check_container(node, source)
        elif node.is_fixed:
            guards.pin(source)
        elif cls is types.FunctionType:
            guards.pin_type(source)
            guards.pin_weakly(guards.field(source, "__code__"))
        elif cls in _MADE_OF_PARTS or view_of(value) or (has_state(value) and is_record(value)):
            guards.pin_type(source)
        elif cls.__weakrefoffset__ and cls is not types.BuiltinMethodType:
            guards.pin_weakly(source)
        else:
            guards.pin_equal(source)

    def _check_contents(self, node: Node, source: Source) -> None:
        guards = self.guards
        guards.pin_type(source)
        if node.use is not Use.READ:
            return
        if fingerprint(source.value) is None:  # a large array that nobody can write to
            guards.pin_weakly(source)
            guards.can_write(source)
        else:
            guards.pin_equal(guards.call(fingerprint, source))

    def _check_container(self, node: Node, source: Source) -> None:
        guards, value = self.guards, source.value
        guards.pin_type(source)
        if not isinstance(value, dict):
            if node.use or any(id(item) in self.needed for item in value):
                guards.equal(guards.symbol(guards.length(source)), len(value))
        elif node.use is Use.READ and all(map(is_constant_key, value)):
            guards.check(GuardOp.HAS_KEYS, source, guards.constant(tuple(dict.keys(value))))
            if isinstance(value, OrderedDict) and len(value) > 1:  # it keeps an order of its own
                guards.pin_equal(guards.call(_in_order, source))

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


def _in_order(table: OrderedDict[Any, Any]) -> tuple[Any, ...]:
    return tuple(OrderedDict.keys(table))


def _leads_to(node: Node, other: Node | None) -> bool:
    """Whether the path to the other node goes through this one."""
    while other is not None and other is not node:
        other = other.parent
    return other is node
