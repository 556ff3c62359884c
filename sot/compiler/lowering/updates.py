"""Fuses `x[mask] = f(x[mask], y[mask])` into one pass, which computes on the selection alone."""

from __future__ import annotations

from collections import Counter
from collections.abc import Mapping, Sequence
from typing import Any

from ..._cfast.kernels.selection import MAX_SOURCES, MaskedUpdate
from ...graph.arrays import Array, Buffer, surely_disjoint
from ...graph.graph import Graph, Node
from ...ops.masks import GATHER, SCATTER
from ...ops.primitives import Elementwise, Prebuilt
from ..passes.dataflow import Dataflow
from ..passes.fusion import Task
from .kernel_builder import build_kernel
from .memory import MemoryPlan


class Update(Prebuilt):
    """Gathers, the elementwise nodes between them, and a scatter."""

    def __init__(self, graph: Graph, nodes: Sequence[Node]) -> None:
        self.nodes, self.scatter = nodes, nodes[-1]
        self.gathers = [node for node in nodes if node.op is GATHER]
        tasks = [Task(graph, node) for node in nodes if isinstance(node.op, Elementwise)]
        self.flow = Dataflow(tasks, {self.scatter.inputs[1].buffer}) if tasks else None

    def __repr__(self) -> str:
        return f"masked({', '.join(str(node.op) for node in self.nodes[:-1])})"

    def build(self, memory: MemoryPlan) -> MaskedUpdate:
        (mask, value), (target,) = self.scatter.inputs, self.scatter.outputs
        pairs = [(target, value), *((node.inputs[1], node.outputs[0]) for node in self.gathers)]
        for buffer in dict.fromkeys(selected.buffer for _, selected in pairs):
            memory.reserve(buffer)
        arrays = [
            (memory.number(a.buffer), a.dtype.itemsize, memory.layout(a), memory.number(b.buffer))
            for a, b in ((mask, mask), *pairs)
        ]
        of_int = memory.registers.of_int
        kernel = build_kernel(self.flow, of_int, memory.number) if self.flow else None
        return MaskedUpdate(arrays, kernel, memory.count)


def _is_whole(array: Array) -> bool:
    buffer = array.buffer
    is_vector = array.shape == buffer.shape and array.strides == (buffer.dtype.itemsize,)
    return is_vector and array.offset == 0 and array.dtype == buffer.dtype and not buffer.zeroed


def _is_repeated(array: Array) -> bool:
    return array.shape in ((), (1,))


def _parts(nodes: Sequence[Node], scatter: Node, regions: Mapping[Buffer, Any]) -> list[Node]:
    """Those of the nodes before a scatter that make its values, if they can all move down to it."""
    (mask, value), (target,) = scatter.inputs, scatter.outputs
    parts, vectors, written = [scatter], [value], set[Any]()
    wanted, made = {value.buffer}, set[Buffer]()

    def is_steady(array: Array, may_be_target: bool = False) -> bool:
        if (region := regions.get(array.buffer)) in written:
            return False
        if array.buffer is not target.buffer:
            return region is not regions[target.buffer]
        places = [(each.offset, each.strides, each.dtype) for each in (array, target)]
        return (may_be_target and places[0] == places[1]) or surely_disjoint(array, target)

    for node in reversed(nodes):
        outputs = {array.buffer for array in node.outputs}
        if not outputs & wanted:
            written.update(regions[buffer] for buffer in outputs)
            continue
        if node.op is GATHER:
            fits = node.inputs[0] is mask and is_steady(mask) and is_steady(node.inputs[1], True)
            reads = []
        else:
            fits = isinstance(node.op, Elementwise) and not (node.can_fail or node.shows)
            fits = fits and all(map(is_steady, filter(_is_repeated, node.inputs)))
            reads = [array for array in node.inputs if not _is_repeated(array)]
        if not fits:
            return []
        parts.append(node)
        vectors += [*reads, *node.outputs]
        wanted.update(array.buffer for array in vectors)
        made |= outputs
    are_made_here = wanted == made and all(buffer.origin is None for buffer in made)
    are_alike = all(_is_whole(array) and array.shape == value.shape for array in vectors)
    gathers = sum(node.op is GATHER for node in parts)
    return parts[::-1] if are_made_here and are_alike and 0 < gathers <= MAX_SOURCES else []


def _uses(nodes: Sequence[Node]) -> Counter[Buffer]:
    return Counter(array.buffer for node in nodes for array in (*node.inputs, *node.outputs))


def fuse_updates(
    graph: Graph, nodes: Sequence[Node], regions: Mapping[Buffer, Any], live: set[Buffer]
) -> Sequence[Node]:
    """The nodes of a segment, after which the `live` buffers are read, with updates fused."""
    if not any(node.op is SCATTER for node in nodes):
        return nodes
    uses, result = _uses(graph.nodes), list[Node]()
    for node in nodes:
        parts = _parts(result, node, regions) if node.op is SCATTER else []
        selected = {array.buffer for part in parts[:-1] for array in part.outputs}
        own_uses = _uses(parts)
        if not parts or any(b in live or uses[b] != own_uses[b] for b in selected):
            result.append(node)
            continue
        inputs = [array for part in parts for array in part.inputs if array.buffer not in selected]
        note = next((part.note for part in parts if part.note), None)
        fused = Node(Update(graph, parts), inputs, node.outputs, note)
        fused.line, fused.shows, fused.after_write = node.line, node.shows, node.after_write
        result = [*(other for other in result if other not in parts), fused]
    return result
