"""What a `BuildStrategy` allows between the operations of one graph.

Each field that fuses has its patterns: runs of operations, each of which reads the one before. Two
neighbours that are in some pattern may fuse if any such pattern is on. `enable_auto_fusion` decides
for all the others.
"""

from __future__ import annotations

import itertools
from collections import defaultdict
from collections.abc import Iterator, Sequence

from .... import _flags
from ...._cfast.kernels.neural import GRADIENTS
from ....graph.arrays import Buffer
from ....graph.graph import Maker, Node
from .strategy import BuildStrategy

_ROLES = {
    **{ufunc.__name__: "activation" for ufunc in GRADIENTS},
    **{gradient.__name__: "activation gradient" for gradient, _ in GRADIENTS.values()},
    **dict.fromkeys(("matmul", "conv2d", "conv2d_input_gradient"), "product"),
    **dict.fromkeys(("batch_norm", "batch_norm_training"), "norm"),
    "conv2d_weight_gradient": "product",
    "batch_norm_gradient": "norm gradient",
    "add": "add",
    "accumulate_grad": "accumulate",
    "reduce_sum": "sum",
}
_PATTERNS: dict[str, list[tuple[str, ...]]] = {
    "fuse_elewise_add_act_ops": [
        ("add", "activation"),
        ("accumulate", "activation gradient"),
        ("activation gradient", "accumulate"),
        ("activation gradient", "sum"),
    ],
    "fuse_bn_act_ops": [
        ("norm", "activation"),
        ("product", "norm"),
        ("activation gradient", "norm gradient"),
        ("product", "activation gradient", "norm gradient"),
    ],
    "fuse_bn_add_act_ops": [
        ("norm", "add", "activation"),
        ("product", "norm"),
        ("accumulate", "activation gradient", "norm gradient"),
    ],
    "fuse_gemm_epilogue": [
        *(("product", role) for role in ("add", "activation", "activation gradient", "other")),
        ("product", "add", "activation"),
    ],
    "enable_addto": [("product", "accumulate")],
}

_Edge = tuple[Maker, Maker]


def _role(maker: Maker) -> str:
    return _ROLES.get(maker.name, "other")


class Permissions:
    """Everything is allowed."""

    def may_fuse(self, earlier: Node, later: Node) -> bool:
        return True

    def may_overwrite(self, node: Node) -> bool:
        """Whether its result may take the memory of an input."""
        return True


class _ByStrategy(Permissions):
    def __init__(self, strategy: BuildStrategy, nodes: Sequence[Node]) -> None:
        self.strategy = strategy
        self.sources: dict[Maker, dict[Maker, None]] = defaultdict(dict)
        self.terms: dict[Maker | None, int] = {}  # how many gradients each sum has gathered
        writers: dict[Buffer, Maker] = {}
        for node in nodes:
            if (maker := node.maker) is None:
                continue
            found = [writers.get(array.buffer) for array in node.inputs]
            self.sources[maker].update({each: None for each in found if each and each is not maker})
            if _role(maker) == "accumulate":
                self.terms[maker] = self.terms.get(found[0], 1) + 1
            writers.update({array.buffer: maker for array in node.outputs})
        self.most_terms = _flags.get_flags()["FLAGS_max_inplace_grad_add"]

        self.allowed: dict[_Edge, bool] = {}
        for field, patterns in _PATTERNS.items():
            for maker in self.sources:
                is_on = getattr(strategy, field)
                if field == "enable_addto":
                    is_on = self._adds_in_place(maker)
                for run in (run for pattern in patterns for run in self._runs(maker, pattern)):
                    for edge in itertools.pairwise(run):
                        self.allowed[edge] = self.allowed.get(edge) or is_on

    def _runs(self, last: Maker, pattern: Sequence[str]) -> Iterator[tuple[Maker, ...]]:
        if _role(last) != pattern[-1]:
            return
        if len(pattern) == 1:
            yield (last,)
            return
        for source in self.sources[last]:
            yield from ((*run, last) for run in self._runs(source, pattern[:-1]))

    def _adds_in_place(self, maker: Maker) -> bool:
        return self.strategy.enable_addto and 0 < self.terms.get(maker, 0) <= self.most_terms

    def may_fuse(self, earlier: Node, later: Node) -> bool:
        if earlier.maker is later.maker or earlier.maker is None or later.maker is None:
            return True
        return self.allowed.get((earlier.maker, later.maker), self.strategy.enable_auto_fusion)

    def may_overwrite(self, node: Node) -> bool:
        if node.maker and node.maker in self.terms:
            return self._adds_in_place(node.maker)
        return self.strategy.enable_inplace


def permissions(strategy: BuildStrategy | None, nodes: Sequence[Node]) -> Permissions:
    return Permissions() if strategy is None else _ByStrategy(strategy, nodes)
