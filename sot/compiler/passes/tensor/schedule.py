"""Runs the passes on one segment of a graph of tensors."""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Container, Iterator, Mapping, Sequence
from typing import Any

from ....graph.arrays import Buffer
from ....graph.graph import Graph, Node
from ....graph.symbolic import hint
from ....ops.primitives import Elementwise
from ....ops.tensor.dense import Product
from ..fusion import Task, fuse
from .chains import Chain, chain_routines
from .early_updates import update_early, update_of
from .epilogues import absorb_epilogues
from .inplace import reuse_operands
from .packing import pack_weights
from .permissions import permissions

_LARGE_BYTES = 1 << 16


def _numbers_first(
    nodes: Sequence[Node], regions: Container[Buffer]
) -> tuple[list[Node], list[Node]]:
    """The arithmetic on numbers that the call was given, and the rest.

    Left in place, a cast of a learning rate would part its users from the nodes before them.
    """
    numbers: list[Node] = []
    known: set[Buffer] = set()
    writes = Counter(array.buffer for node in nodes for array in node.outputs)
    for node in itertools.takewhile(lambda node: not node.stage, nodes):
        if not isinstance(node.op, Elementwise) or node.note or node.can_fail or node.shows:
            continue
        is_ready = all(x.buffer in known or x.buffer not in regions for x in node.inputs)
        if is_ready and all(not x.buffer.shape and writes[x.buffer] == 1 for x in node.outputs):
            numbers.append(node)
            known.update(array.buffer for array in node.outputs)
    moved = set(numbers)
    return numbers, [node for node in nodes if node not in moved]


def _stretches(nodes: Sequence[Node]) -> Iterator[Sequence[Node]]:
    """Cut before each large product, so that fusion's windows do not end within a layer.

    A large parameter's update is a stretch too, so that it becomes one kernel.
    """
    start = 0
    for place, node in enumerate(nodes):
        is_large = (
            isinstance(node.op, Product | Chain)
            and hint(node.outputs[-1].buffer.nbytes) > _LARGE_BYTES
        )
        if is_large or update_of(node) is not update_of(nodes[start]):
            yield nodes[start:place]
            start = place
    yield nodes[start:]


def schedule(
    graph: Graph, nodes: Sequence[Node], regions: Mapping[Buffer, Any], live: Container[Buffer]
) -> list[list[Task]]:
    """The nodes in groups, as `fuse` gives them. `live` holds the buffers that are read later."""
    allowed = permissions(graph.strategy, nodes)
    numbers, nodes = _numbers_first(nodes, regions)
    nodes = pack_weights(graph, absorb_epilogues(nodes, live, allowed), live)
    nodes = update_early(nodes, regions) if graph.trains else nodes
    nodes = chain_routines(graph, nodes, live, allowed)
    parts = [numbers, *_stretches(nodes)]
    groups = [g for part in parts for g in fuse(graph, part, regions, allowed.may_fuse)]
    return reuse_operands(graph, groups, live, allowed)
