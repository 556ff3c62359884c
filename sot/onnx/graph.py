"""Collects ONNX nodes. A value is known by its name."""

from __future__ import annotations

import contextlib
import functools
import itertools
from collections.abc import Iterator, Sequence
from typing import Any, NamedTuple

import numpy as np
import onnx
from onnx import helper, numpy_helper

OLDEST_OPSET = 11


class NeedsOpset(Exception):
    """The model must be written again, with at least this version of the operator set."""

    def __init__(self, version: int) -> None:
        self.version = version


class NotExportable(Exception):
    """Its text names the thing that has no counterpart in ONNX."""


class Node(NamedTuple):
    kind: str
    inputs: tuple[str, ...]
    outputs: tuple[str, ...]
    attrs: dict[str, Any]


class Subgraph(NamedTuple):
    nodes: list[Node]
    inputs: Sequence[onnx.ValueInfoProto]
    outputs: Sequence[onnx.ValueInfoProto]


def code_of(dtype: Any) -> int:
    if np.dtype(dtype).kind == "c":
        raise NotExportable("a complex number")
    return int(helper.np_dtype_to_tensor_dtype(np.dtype(dtype)))


@functools.cache
def _first_opset(kind: str) -> int:
    versions = range(OLDEST_OPSET, onnx.defs.onnx_opset_version() + 1)
    return next(version for version in versions if onnx.defs.has(kind, version))


class Graph:
    """`scopes` has the nodes of the main graph, and then those of each open subgraph."""

    def __init__(self, opset: int, taken: Sequence[str]) -> None:
        self.opset, self.arrays = opset, dict[str, Any]()
        self.scopes: list[dict[Any, Node]] = [{}]
        self._constants: dict[Any, str] = {}
        self._taken, self._numbers = set(taken), itertools.count()

    def needs(self, opset: int) -> None:
        if self.opset < opset:
            raise NeedsOpset(opset)

    def new_name(self, stem: str) -> str:
        name = stem
        while name in self._taken:
            name = f"{stem}_{next(self._numbers)}"
        self._taken.add(name)
        return name

    def weight(self, array: Any, name: str) -> str:
        self.arrays[name := self.new_name(name)] = array
        return name

    def constant(self, array: Any) -> str:
        array = np.asarray(array)
        if (key := (array.dtype.str, array.shape, array.tobytes())) not in self._constants:
            self._constants[key] = self.weight(array, "constant")
        return self._constants[key]

    def add(self, kind: str, inputs: Sequence[str], count: int, **attrs: Any) -> tuple[str, ...]:
        """The names of its outputs. A node that an open scope already has is not added again."""
        self.needs(_first_opset(kind))
        is_unique = kind.startswith(("Random", "Identity", "If", "Loop"))
        key = object() if is_unique else (kind, tuple(inputs), count, repr(attrs))
        for scope in self.scopes:
            if key in scope:
                return scope[key].outputs
        outputs = tuple(self.new_name(kind) for _ in range(count))
        self.scopes[-1][key] = Node(kind, tuple(inputs), outputs, attrs)
        return outputs

    @contextlib.contextmanager
    def scope(self, nodes: dict[Any, Node]) -> Iterator[None]:
        self.scopes.append(nodes)
        try:
            yield
        finally:
            self.scopes.pop()


def as_proto(graph: Subgraph, name: str, read: set[str]) -> onnx.GraphProto:
    """Without the nodes that no output needs. `read` gains the names that the others read."""

    def attribute(value: Any, owner: Node) -> Any:
        if isinstance(value, Subgraph):
            return as_proto(value, f"body of {owner.outputs[0]}", read)
        return numpy_helper.from_array(value) if isinstance(value, np.ndarray) else value

    read.update(output.name for output in graph.outputs)
    kept = []
    for node in reversed(graph.nodes):
        if not read.isdisjoint(node.outputs):
            read.update(node.inputs)
            attrs = {key: attribute(value, node) for key, value in node.attrs.items()}
            kept.append(
                helper.make_node(node.kind, node.inputs, node.outputs, node.outputs[0], **attrs)
            )
    return helper.make_graph(kept[::-1], name, graph.inputs, graph.outputs)
