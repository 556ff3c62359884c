"""Moves the elementwise nodes that follow a product or a convolution into its epilogue.

The product moves down to the last node that it takes in. It can do so only while no other node has
touched its results or changed its operands.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Container, Sequence
from typing import Any

import numpy as np

from ...._cfast.kernels.dense import MAX_LANES
from ...._cfast.kernels.neural import ACTIVATION_CODES, GRADIENTS
from ....graph.arrays import Array, Buffer
from ....graph.graph import Node
from ....ops.primitives import COPY, Loop
from ....ops.tensor.dense import Product, Step
from .lanes import as_lane
from .permissions import Permissions
from .rewritten import Rewritten

_MOST_STEPS = 14
_COMMUTATIVE = (np.add, np.multiply)
_STEPS: dict[Any, Step] = {
    **{ufunc: Step(ufunc.__name__) for ufunc in (np.add, np.subtract, np.multiply, np.divide)},
    **{
        ufunc: Step("activate", 0, code, ufunc.__name__) for ufunc, code in ACTIVATION_CODES.items()
    },
    **{
        gradient: Step("gradient", 0, ACTIVATION_CODES[ufunc], gradient.__name__)
        for ufunc, (gradient, _) in GRADIENTS.items()
    },
}


class _Chain:
    """A product with the steps that it has so far. `result` is where it would store the last."""

    def __init__(self, node: Node) -> None:
        self.node, self.parts = node, [node]
        self.result = node.outputs[0]
        self.steps: list[tuple[Step, Array | None]] = []
        self.touched = {array.buffer for array in (*node.inputs, *node.outputs)}
        self.overwritable: list[Array] = []

    def take(self, node: Node, position: int, stores: bool, permissions: Permissions) -> bool:
        """Add the node, whose input at this position is the result. `stores` keeps that too."""
        read, (written,) = node.inputs[position], node.outputs
        others = [*node.inputs[:position], *node.inputs[position + 1 :]]
        if node.op is not COPY and position and node.op.ufunc not in _COMMUTATIVE:
            return False
        if read.shape != written.shape or any(
            x.dtype != self.result.dtype for x in (read, written)
        ):
            return False
        stored = {
            self.result.buffer,
            *(x.buffer for step, x in self.steps if x and step.kind == "store"),
        }
        if written.buffer in self.touched or any(x.buffer in stored for x in others):
            return False
        used = 1 + sum(x is not None for _, x in self.steps)
        if used + stores + len(others) > MAX_LANES or len(self.steps) + 2 >= _MOST_STEPS:
            return False
        has_pixels = self.node.op.name != "matmul"
        result, *lanes = (as_lane(self.result, read, x, has_pixels) for x in (written, *others))
        if result is None or None in lanes:
            return False

        if stores:
            self.steps.append((Step("store"), self.result))
        if node.op is not COPY:
            self.steps.append((_STEPS[node.op.ufunc], lanes[0] if lanes else None))
        if permissions.may_overwrite(node):
            self.overwritable += filter(None, lanes)
        self.result = result
        self.parts.append(node)
        self.touched.update(array.buffer for array in (written, *others))
        return True

    def fused(self) -> Node:
        if len(self.parts) == 1:
            return self.node
        steps = [*self.steps, (Step("store"), self.result)]
        reads = [lane for step, lane in steps if lane and step.kind != "store"]
        stores = [lane for step, lane in steps if lane and step.kind == "store"]
        lanes = [*reads, *stores]
        numbered = [step._replace(lane=lanes.index(lane)) if lane else step for step, lane in steps]
        overwritable = [2 + lanes.index(lane) for lane in self.overwritable]
        op = Product(self.node.op.name, self.node.op.settings, numbered, overwritable)
        return Rewritten(self.parts, op, [*self.node.inputs, *reads], stores)


def _could_be_a_step(node: Node) -> bool:
    is_known = node.op is COPY or (isinstance(node.op, Loop) and node.op.ufunc in _STEPS)
    is_update = node.maker and node.maker.is_update  # it would drag the product to the step's end
    return is_known and not (node.note or node.can_fail or node.shows or is_update)


def absorb_epilogues(
    nodes: Sequence[Node], live: Container[Buffer], permissions: Permissions
) -> list[Node]:
    """`live` holds the buffers that are read after these nodes."""
    uses = Counter(array.buffer for node in nodes for array in (*node.inputs, *node.outputs))
    placed: dict[Node | _Chain, None] = {}
    growing: dict[Buffer, _Chain] = {}  # by each buffer that they would store, oldest first
    seen: set[Buffer] = set()

    def join(node: Node) -> _Chain | None:
        # The newest product is the one whose operands are still in the cache.
        positions = {
            array.buffer: i for i, array in enumerate(node.inputs) if array.buffer in growing
        }
        for buffer in (b for b in reversed(growing) if b in positions) if positions else ():
            chain, stores = growing[buffer], uses[buffer] > 2 or buffer in live
            if buffer is not chain.result.buffer or not permissions.may_fuse(chain.parts[-1], node):
                continue
            if chain.take(node, positions[buffer], stores, permissions):
                return chain
        return None

    for node in nodes:
        touched = [array.buffer for array in (*node.inputs, *node.outputs)]
        if node.stage or node.shows:
            growing.clear()
        for rewritten in seen.intersection(array.buffer for array in node.outputs):
            growing = {b: chain for b, chain in growing.items() if rewritten not in chain.touched}
        chain = join(node) if _could_be_a_step(node) else None
        if ended := {growing.get(buffer) for buffer in touched} - {None, chain}:
            growing = {buffer: each for buffer, each in growing.items() if each not in ended}
        if isinstance(node.op, Product):
            chain = _Chain(node)
        if chain:
            placed.pop(chain, None)
            growing[chain.result.buffer] = chain
        placed[chain or node] = None
        seen.update(touched)
    return [item.fused() if isinstance(item, _Chain) else item for item in placed]
