"""Guarded plans for code that has no Python frame behind it, such as one eager operation."""

from __future__ import annotations

import functools
import weakref
from collections.abc import Callable, Iterable
from typing import Any

from ..._cfast.machine.entry import Entry
from ..._cfast.tensors import tensors
from ..._cfast.tensors.cache import EntryCache
from ...compiler.lowering.entry import compile_entry
from ...graph.arrays import Array
from ...graph.graph import Build, Exit, Graph
from ...guards.arrays import read_array, size_name
from ...guards.history import History, Retrace
from ...guards.recorder import Guards
from ...guards.sources import Source
from ...ops.operands import Operand, Weak
from ...ops.tensor.layout import contiguous
from ...ops.tensor.op import Op

_all_plans: weakref.WeakSet[Plans] = weakref.WeakSet()


def likely_free_axes(array: Any) -> Iterable[int]:
    """All but an image's channels, or the features of a sequence. Ints are ids, and have none."""
    return (0, 2, 3) if array.ndim == 4 else range(array.ndim - (array.dtype.kind == "f"))


class Reader:
    """Turns the sources of tensors and numbers into inputs of a graph."""

    def __init__(self, graph: Graph, guards: Guards, history: History) -> None:
        self.graph, self.guards, self.history = graph, guards, history

    def field(self, tensor: Source, name: str) -> Source:
        return self.guards.field(tensor, name, tensors.FIELD_OFFSETS[name])

    def check_tensor(self, source: Source) -> None:
        """Assume that it is a tensor, of whatever subclass."""
        cls = self.guards.field(source, "__class__")
        self.guards.pin(self.guards.class_attribute(cls, "_array"))

    def expect_to_vary(self, source: Source, axes: Callable[[Any], Iterable[int]]) -> None:
        if isinstance(source.value, tensors.TensorBase):
            array = self.field(source, "_array")
            for axis in axes(array.value):
                self.history.expect(size_name(array, axis))
        elif type(source.value) is int:
            self.history.expect(str(source))

    def array(self, source: Source, storage: Source | None = None) -> Array:
        # Another size that changes says nothing of a weight's, which must be known for packing.
        tensor = storage.args[0].value if storage else None
        is_weight = tensor is None or hasattr(type(tensor), "trainable")
        if self.history.has_free_sizes and not is_weight:
            for axis in likely_free_axes(source.value):
                self.history.expect(size_name(source, axis))
        if (array := read_array(self.guards, self.history, source, is_weight)) is None:
            raise ValueError(f"a tensor has too many axes ({source.value.ndim}) or is misaligned")
        if storage is not None:
            self.graph.storages[array.buffer] = storage, self.array
        return array

    def data_of(self, tensor: Source) -> Array:
        return self.array(self.field(tensor, "_array"), self.field(tensor, "_storage"))

    def number(self, source: Source) -> Weak:
        """A float is an input. An int is a constant until it changes."""
        guards, kind = self.guards, type(source.value)
        if kind is int and not -(2**63) <= source.value < 2**63:
            raise OverflowError(f"{source.value} does not fit in int64")
        if kind is int and self.history.varies(str(source), source.value):
            return Weak(int, guards.symbol(guards.unboxed(source)))
        if kind is int or kind is bool:
            return Weak(kind, guards.pin_equal(source))
        if kind is not float and kind is not complex:
            raise TypeError(f"a Tensor or a Python number is needed, not {kind.__name__}")
        guards.pin_type(source)
        return Weak(kind, source)

    def call(self, function: Any, *args: Any) -> Build:
        return Build("call", self.guards.constant(function), *args)


class Plans(EntryCache):
    """Call `run(roots)`. Sizes are constants at first, and symbolic once they have changed."""

    is_counted = True  # among the graph runs of `sot.stats`
    strategy: Any = None

    def __init__(self) -> None:
        self.history = History()
        _all_plans.add(self)

    def build(self, reader: Reader, roots: list[Source]) -> tuple[list[Build], Any]:
        """Add the nodes. Returns the builds that must run, and the one that makes the result."""
        raise NotImplementedError

    def compile(self, roots: tuple[Any, ...]) -> Entry:
        self.history.traces += 1
        while True:
            guards = Guards(roots, [f"input{index}" for index in range(len(roots))])
            graph = Graph(guards)
            graph.strategy = self.strategy
            try:
                builds, result = self.build(Reader(graph, guards, self.history), guards.roots)
                way_out = Exit(builds, result, True, len(graph.nodes), 0)
                entry = compile_entry(graph, guards, way_out, 0).entry
            except Retrace:
                continue
            finally:
                guards.release()
            entry.is_counted = self.is_counted
            return entry


class _OnePrimitive(Plans):
    is_counted = False

    def __init__(self, op: Op, attrs: dict[str, Any]) -> None:
        super().__init__()
        self.op, self.attrs = op, attrs

    def build(self, reader: Reader, roots: list[Source]) -> Any:
        inputs: list[Operand] = []
        for root in roots:
            if isinstance(root.value, tensors.TensorBase):
                reader.check_tensor(root)
                inputs.append(reader.data_of(root))
            elif type(root.value) not in (bool, int, float, complex):
                raise TypeError(f"{self.op} needs tensors, not {type(root.value).__name__}")
            else:
                inputs.append(reader.number(root))
        results = self.op.lower(reader.graph, inputs, self.attrs)
        made = (reader.call(tensors.wrap, contiguous(reader.graph, x)) for x in results)
        return [], Build("tuple", *made)


@functools.lru_cache(maxsize=4096)
def plans_of(op: Op, inputs: int, *attrs: tuple[str, Any]) -> Plans:
    return _OnePrimitive(op, dict(attrs))


def forget_all() -> None:
    for plans in list(_all_plans):
        plans.entries, plans.history = (), History()
