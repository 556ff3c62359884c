"""The recorder that turns operations on placeholders into ONNX nodes.

ONNX has no writes and no views. So a write gives the tensor that owns the memory a new name, and a
view is worked out again from that owner whenever it is read.
"""

from __future__ import annotations

import contextlib
import math
from collections.abc import Callable, Iterator
from typing import Any, NamedTuple

import numpy as np

from ..ops.tensor import elementwise, gathering, sequences, views, writes
from ..ops.tensor.op import Op
from ..program.builder import Builder
from ..program.functions import FUNCTIONS
from ..program.numbers import Number
from ..program.placeholders import Placeholder
from ..program.shapes import unknown_size
from ..program.steps import Value, leaves_of
from ..tensor import random
from ..tensor.core import Tensor
from . import numbers, rules  # noqa: F401 (they fill the table)
from .graph import Graph, NotExportable
from .nodes import INT64, Nodes, dtype_of
from .table import RULES, reason_against

UNKNOWN = "?"  # the name of a tensor that a write may or may not have reached
_RESULT_KINDS: dict[str, type] = {"bool": bool, "float": float}
_RESULT_KINDS |= dict.fromkeys(("int", "index", "position", "range_length", "slice_bound"), int)


class _View(NamedTuple):
    op: Op
    source: Placeholder
    attrs: dict[str, Any]


class Recorder(Builder, Nodes):
    """`names` has the latest name of each tensor that is no view, and `owners` its placeholder.

    `failed` is a bool of the model's, which says whether one of its checks has failed.
    """

    def __init__(self, graph: Graph) -> None:
        super().__init__()
        self.graph = graph
        self.names: dict[Value, str] = {}
        self.owners: dict[Value, Placeholder] = {}
        self.relatives: dict[Value, set[Value]] = {}  # which may be the same tensor at run time
        self.decide: Callable[[Number, bool], bool] = lambda _, guess: guess
        self.weight_names: dict[int, str] = {}
        self._views: dict[Value, _View] = {}
        self._numbers: dict[Value, str] = {}
        self._sizes: dict[Value, tuple[Placeholder, int]] = {}
        self._weights: dict[Value, str] = {}
        self._fillings: dict[str, Any] = {}  # of the tensors that hold one number throughout
        self.failed = self.placeholder(np.dtype(bool), (), True)
        self.bind(self.failed, graph.constant(False))
        self.listed = self.placeholder(INT64, (), True)  # the relative of all that a sequence holds
        self.writes = 0

    # Names

    def bind(self, stand_in: Any, name: str) -> None:
        if type(stand_in) is Number:
            self._numbers[stand_in.value] = name
        else:
            self.names[stand_in._value], self.owners[stand_in._value] = name, self.copy(stand_in)

    def copy(self, tensor: Placeholder, shape: Any = None) -> Placeholder:
        """Another placeholder for it, which stays as it is if the tensor is reshaped in place."""
        copy = self.placeholder(tensor._dtype, shape or tensor._array.shape, True)
        copy._value = tensor._value
        return copy

    def twin(self, tensor: Tensor, shape: Any = None) -> Placeholder:
        is_new = not isinstance(tensor, Placeholder) and id(tensor) not in self.captured
        twin = super().twin(tensor, shape)
        if is_new:
            name = self.weight_names.get(id(tensor), "weight")
            self._weights[twin._value] = self.graph.weight(tensor._array, name)
        return twin

    def name(self, value: Any) -> str:
        if type(value) is Number:
            if value.value in self._sizes:
                tensor, axis = self._sizes[value.value]
                return self("Gather", self("Shape", tensor), axis)
            return self._numbers[value.value]
        tensor = self.twin(value)
        if (view := self._views.get(tensor._value)) is not None:
            return self._input(RULES[view.op.name](self, tensor, view.source, **view.attrs))
        if (name := self._weights.get(tensor._value) or self.names[tensor._value]) == UNKNOWN:
            raise NotExportable("a write to a tensor that may share its memory with one read here")
        return name

    def _path(self, tensor: Any) -> tuple[Placeholder, list[_View]]:
        """The owner of its memory, and the views that lead from there to it."""
        tensor, path = self.twin(tensor), list[_View]()
        while (view := self._views.get(tensor._value)) is not None:
            tensor, path = view.source, [view, *path]
        return tensor, path

    def relate(self, tensor: Any, other: Any) -> None:
        a, b = self._path(tensor)[0]._value, self._path(other)[0]._value
        family = {a, b} | self.relatives.get(a, set()) | self.relatives.get(b, set())
        self.relatives.update(dict.fromkeys(family, family))

    def in_list(self, item: Any) -> Any:
        """A sequence holds a copy, which a later write to the tensor would not reach."""
        if isinstance(item, Tensor):
            self.relate(item, self.listed)
        return item

    # Operations

    def apply(self, op: Op, inputs: tuple[Any, ...], attrs: dict[str, Any]) -> Any:
        inputs = tuple(self.twin(x) if isinstance(x, Tensor) else x for x in inputs)
        if op.is_effect:
            self._change(op, *inputs)
            return inputs[0]
        if op.name not in RULES:
            reason = reason_against(op.name) or "ONNX has no counterpart"
            raise NotExportable(f"the operation {op.name} ({reason})")
        results = super().apply(op, inputs, attrs)
        outputs = results if type(results) is tuple else (results,)
        if op.is_view and not (op is views.reshape and self._may_copy(inputs[0], results)):
            self._views[results._value] = _View(op, self.copy(inputs[0]), attrs)
            return results
        made = RULES[op.name](self, outputs[0], *inputs, **attrs)
        for output, each in zip(outputs, made if type(made) is tuple else (made,), strict=True):
            self.bind(output, each if type(each) is str else self.typed(each, output._dtype))
        if op.is_view:
            self.relate(results, inputs[0])
        elif op is writes.full:
            self._fillings[self.name(results)] = inputs[0]
        return results

    def _may_copy(self, source: Placeholder, result: Placeholder) -> bool:
        """Whether a reshape shares its source's memory may depend on the strides."""
        before, after = ([n for n in x._array.shape if n != 1] for x in (source, result))
        path = self._path(source)[1]
        return before != after and any(x.op not in (views.reshape, views.detach) for x in path)

    def _change(self, op: Op, target: Any, value: Any = None) -> None:
        if op is writes.become:
            target._value, target._array = value._value, value._array
        if op in (writes.become, writes.set_stop_gradient):
            return
        owner, path = self._path(target)
        if owner._value == self.twin(random.STATE)._value:
            return  # a runtime has its own
        if owner._value in self._weights:
            raise NotExportable("a write to a parameter or a buffer")
        if self.listed._value in self.relatives.get(owner._value, ()):
            raise NotExportable("a write to a tensor that is in a list that grows")
        self.writes += 1
        if not isinstance(value, Tensor):
            value = writes.full(value, shape=(), dtype=owner._dtype)
        value = views.index(value, key=(0,) * max(value.ndim - target.ndim, 0))
        value = elementwise.expand(elementwise.cast(value, dtype=owner._dtype), shape=target._dims)
        name = self._as_padding(owner, path, value) or self.name(_written(owner, path, value))
        relatives = self.relatives.get(owner._value, set()) & self.names.keys()
        self.names |= dict.fromkeys(relatives, UNKNOWN) | {owner._value: name}

    def _as_padding(self, owner: Placeholder, path: list[_View], value: Any) -> str | None:
        """A write to a box within a new constant tensor, as `pad` makes."""
        if len(path) != 1 or path[0].op is not views.index or owner._dtype.kind != "f":
            return None
        key, filling = path[0].attrs["key"], self._fillings.get(self.name(owner))
        is_box = all(type(part) is tuple and part[2] in (None, 1) for part in key)
        if filling is None or not is_box or len(key) != owner.ndim:
            return None
        starts = [0 if part[0] is None else part[0] for part in key]
        if not all(type(start) is int and start >= 0 for start in starts):
            return None
        sizes = zip(starts, owner._dims, value._dims, strict=True)
        amounts = [(start, whole - start - size) for start, whole, size in sizes]
        return self.padded(value, owner._dtype, amounts, filling)

    def read(self, tensor: Any, how: str) -> Any:
        if how != "nonzero":
            return super().read(tensor, how)
        found = self.placeholder(INT64, (unknown_size(0), tensor.ndim), True)
        self.bind(found, self("Transpose", self("NonZero", self.typed(tensor, np.dtype(bool)))))
        return found

    # Numbers

    def define(self, output: Value, *inputs: Any, function: str = "same") -> Value:
        if function == "size":
            self._sizes[output] = self.copy(inputs[0]), inputs[1]
        return output

    def number(self, function: str, *inputs: Any, kind: type | None = None) -> Number:
        result = super().number(function, *inputs, kind=kind)
        if type(result.size) is int:  # the sizes cancel out
            self.bind(result, self.typed(result.size, INT64))
        else:
            tensor = numbers.computed(self, function, inputs, result)
            self.bind(result, self.typed(tensor, dtype_of(result)))
        return result

    def arithmetic(self, function: str, *inputs: Any) -> Any:
        """As `number`, but constants give a constant."""
        if not any(isinstance(leaf, Tensor | Number) for leaf in leaves_of(inputs)):
            return FUNCTIONS[function](*inputs)
        return self.number(function, *inputs, kind=_RESULT_KINDS.get(function))

    def guess(self, holds: Number, guess: bool) -> bool:
        return self.decide(holds, guess)

    def fail_if(self, condition: Any) -> None:
        self.bind(self.failed, self("Or", self.failed, condition))

    @contextlib.contextmanager
    def apart(self, nodes: dict[Any, Any], names: dict[Value, str]) -> Iterator[None]:
        """Record into a subgraph, which has its own latest names."""
        outer, self.names = self.names, names
        try:
            with self.graph.scope(nodes):
                yield
        finally:
            self.names = outer


def _written(owner: Placeholder, path: list[_View], value: Any) -> Any:
    """The views are applied to the elements' positions, which tells where the value goes."""
    if not path:
        return value
    shape = owner._dims
    places = views.reshape(sequences.count_up(count=math.prod(shape)), shape=shape)
    for op, _, attrs in path:
        places = op(places, **attrs)
    flat = gathering.scatter(
        views.reshape(owner, shape=(-1,)), value, places, axis=0, mode="assign"
    )
    return views.reshape(flat, shape=shape)
