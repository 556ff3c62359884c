"""The nodes that passes make. The graph keeps its own, for reports and for saving."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ....graph.arrays import Array
from ....graph.graph import Node


class Rewritten(Node):
    """It stands for the graph's nodes in `parts`, and is like the first in all else."""

    __slots__ = ("parts",)

    def __init__(
        self, parts: Sequence[Node], op: Any, inputs: Sequence[Array], outputs: Sequence[Array]
    ) -> None:
        for name in Node.__slots__:
            setattr(self, name, getattr(parts[0], name))
        self.op, self.inputs, self.outputs = op, inputs, outputs
        self.parts: list[Node] = [node for part in parts for node in parts_of(part)]


def parts_of(node: Node) -> list[Node]:
    return node.parts if isinstance(node, Rewritten) else [node]
