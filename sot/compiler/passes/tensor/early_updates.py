"""Moves each parameter's update up into the backward pass, to where its gradient is complete.

The gradient is then still in the cache, and its memory is free for the next one. Clipping by a
global norm makes every update depend on every gradient, and so leaves them all at the end.
"""

from __future__ import annotations

import bisect
import itertools
from collections.abc import Mapping, Sequence
from typing import Any

from ....graph.arrays import Array, Buffer
from ....graph.graph import Node
from ....ops.tensor.dense import Product


def update_of(node: Node) -> object:
    """What the nodes of one large parameter's update have in common, or None."""
    return node.maker and node.maker.update


def update_early(nodes: Sequence[Node], regions: Mapping[Buffer, Any]) -> list[Node]:
    def memory(arrays: Sequence[Array]) -> list[Any]:
        return [regions.get(array.buffer, array.buffer) for array in arrays]

    placed: list[list[Node]] = []  # a node, then the updates that have moved to just after it
    stops: list[int] = []  # the places before a product, where an update parts no fused kernel
    last_write: dict[Any, int] = {}
    last_use: dict[Any, int] = {}
    barrier = 0  # no write may come before a node that can fail
    for update, run in itertools.groupby(nodes, update_of):
        for part in [list(run)] if update else ([node] for node in run):
            reads = [region for node in part for region in memory(node.inputs)]
            writes = [region for node in part for region in memory(node.outputs)]
            place = len(placed)
            if update:
                after = [last_write.get(x, 0) for x in reads] + [last_use.get(x, 0) for x in writes]
                first = bisect.bisect_left(stops, max(barrier, *after))
                place = stops[first] if first < len(stops) else place
            if place == len(placed):
                placed.append([])
            placed[place] += part
            if isinstance(part[0].op, Product) and not update:
                stops.append(place - 1)
            if any(node.can_fail or node.stage for node in part):
                barrier = max(barrier, place)
            last_write.update(dict.fromkeys(writes, place))
            last_use.update({x: max(place, last_use.get(x, 0)) for x in (*reads, *writes)})
    return [node for part in placed for node in part]
