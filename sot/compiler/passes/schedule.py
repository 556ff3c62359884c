"""Runs the passes on one segment of a graph."""

from __future__ import annotations

from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any

from ...graph.arrays import Buffer
from ...graph.graph import Graph, Node
from ...graph.symbolic import hint
from ...ops.tensor.dense import Product
from ..fusion import Task, fuse
from .epilogues import absorb_epilogues
from .inplace import reuse_operands
from .packing import pack_weights
from .permissions import permissions

_LARGE_BYTES = 1 << 16


def _stretches(nodes: Sequence[Node]) -> Iterator[Sequence[Node]]:
    """Cut before each large product, so that fusion's windows do not end within a layer."""
    start = 0
    for place, node in enumerate(nodes):
        if isinstance(node.op, Product) and hint(node.outputs[-1].buffer.nbytes) > _LARGE_BYTES:
            yield nodes[start:place]
            start = place
    yield nodes[start:]


def schedule(
    graph: Graph, nodes: Sequence[Node], regions: Mapping[Buffer, Any], live: Container[Buffer]
) -> list[list[Task]]:
    """The nodes in groups, as `fuse` gives them. `live` holds the buffers that are read later."""
    if not any(node.maker for node in nodes):
        return fuse(graph, nodes, regions)
    allowed = permissions(graph.strategy, nodes)
    nodes = pack_weights(graph, absorb_epilogues(nodes, live, allowed), live)
    groups = [g for part in _stretches(nodes) for g in fuse(graph, part, regions, allowed.may_fuse)]
    return reuse_operands(graph, groups, live, allowed)
