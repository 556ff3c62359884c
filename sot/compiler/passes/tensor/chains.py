"""Joins routines that only hand each other a large array, so that it stays in the cache.

These are the pointwise and depthwise convolutions of a mobile network, and the two products of
attention with the softmax between them. `c/dense/chain.c` runs them a band of rows at a time.
"""

from __future__ import annotations

import itertools
from collections import Counter
from collections.abc import Container, Iterator, Sequence

from ...._cfast.kernels import dense
from ....graph.arrays import Array, Buffer
from ....graph.graph import Graph, Node
from ....graph.symbolic import Int, hint
from ....ops.primitives import Routine
from ....ops.tensor.dense import Product
from ....ops.tensor.layout import lies_in
from .packing import uses_onednn
from .permissions import Permissions
from .rewritten import Rewritten

_LEAST_BYTES = 192 << 10  # of an array that is worth keeping out of memory
_MOST_WEIGHT_BYTES = 160 << 10  # of a chain, since every band reads them
_MOST_ARRAYS = 32
_WINOGRAD_CHANNELS = 16


class Chain(Routine):
    """Its node has the arrays of each stage in turn. Those never stored have strides of 0."""

    def __init__(self, stages: Sequence[Node]) -> None:
        options: list[Int] = []
        for node in stages:
            kind = dense.STAGE_KINDS[node.op.name]
            arrays = len(node.inputs) + len(node.outputs)
            options += kind, node.op.address, arrays, len(node.op.options), *node.op.options
        super().__init__("chain", dense.ROUTINES["chain"], options, stages[0].op.refusal)
        self.stages = [node.op for node in stages]

    def __repr__(self) -> str:
        return " > ".join(map(repr, self.stages))


def _can_be_a_stage(node: Node) -> bool:
    if not isinstance(node.op, Routine) or len(node.outputs) != 1 or node.shows:
        return False
    if not isinstance(node.op, Product):
        return node.op.name == "softmax"
    if node.op.name == "conv2d":
        # Only a packed filter is one that is being served. Winograd's rounding goes by the rows.
        height, width, *strides = node.op.settings[:4]
        is_dense = node.op.settings[-2] == 1 and hint(node.inputs[0].shape[3]) >= _WINOGRAD_CHANNELS
        is_winograd = is_dense and (height, width, *strides) == (3, 3, 1, 1)
        return node.op.settings[-1] is True and not is_winograd
    return node.op.name == "matmul" and not node.op.settings[-1]


def _is_handed_on(graph: Graph, made: Array, read: Array) -> bool:
    """Whether each is the whole of their buffer, in C order, with rows of the same width."""
    return (read.ndim == 2 or made.ndim == 2 or read.shape == made.shape) and all(
        x.offset == 0
        and x.shape[-1] == made.shape[-1]
        and x.size * x.dtype.itemsize == x.buffer.nbytes
        and lies_in(graph, x)
        for x in (made, read)
    )


def _bytes_of(array: Array) -> int:
    return hint(array.buffer.nbytes)


def _cut(run: list[Node]) -> Iterator[list[Node]]:
    """Convolutions in chains that fit the cache. They are cut where the least is handed on."""
    if len(run) < 2:
        return
    least = min(range(1, len(run)), key=lambda i: _bytes_of(run[i].inputs[0]))
    fits = (
        len(run) <= dense.MAX_STAGES
        and sum(len(node.inputs) + 1 for node in run) <= _MOST_ARRAYS
        and sum(_bytes_of(node.inputs[1]) for node in run) <= _MOST_WEIGHT_BYTES
    )
    if fits and _bytes_of(run[least].inputs[0]) >= _LEAST_BYTES:
        yield run
    else:
        yield from itertools.chain(_cut(run[:least]), _cut(run[least:]))


def _attention(run: list[Node]) -> Iterator[list[Node]]:
    for start in range(len(run) - 2):
        first, _, second = three = run[start : start + 3]
        scores = first.outputs[0]
        if (
            [node.op.name for node in three] == ["matmul", "softmax", "matmul"]
            and second.inputs[0].shape == scores.shape
            and _bytes_of(scores) >= _LEAST_BYTES
        ):
            yield three
            yield from _attention(run[start + 3 :])
            return


def _joined(stages: list[Node]) -> Node:
    anchor, arrays = stages[0].inputs[0], list[Array]()
    for before, node in zip([None, *stages], stages, strict=False):
        is_softmax = node.op.name == "softmax" and before is not None
        read = before.outputs[0] if before and is_softmax else node.inputs[0]
        made = read if is_softmax else node.outputs[0]
        unstored = [anchor.view(x.shape, (0,) * x.ndim) for x in (read, made)]
        arrays += unstored[0] if before else read, *node.inputs[1:]
        arrays += [] if node is stages[-1] else unstored[1:]
    return Rewritten(stages, Chain(stages), arrays, stages[-1].outputs)


def chain_routines(
    graph: Graph, nodes: Sequence[Node], live: Container[Buffer], permissions: Permissions
) -> Sequence[Node]:
    """A chain takes the place of its last stage. `live` holds the buffers that are read later."""
    uses = Counter(array.buffer for node in nodes for array in (*node.inputs, *node.outputs))
    last_write = {array.buffer: i for i, node in enumerate(nodes) for array in node.outputs}
    shows = max((i for i, node in enumerate(nodes) if node.shows), default=0)
    runs: dict[Buffer, list[Node]] = {}  # by the result of the last
    for place, node in enumerate(nodes):
        # A stage moves later, so its operands must not change, under any name.
        is_steady = all(last_write.get(x.buffer, shows) <= place for x in node.inputs)
        if not (_can_be_a_stage(node) and is_steady):
            continue
        read = node.inputs[0]
        run = runs.get(read.buffer, [])
        if (
            run
            and uses[read.buffer] == 2
            and read.buffer not in live
            and _is_handed_on(graph, run[-1].outputs[0], read)
            and (run[-1].op.name == "conv2d") == (node.op.name == "conv2d")
            and permissions.may_fuse(run[-1], node)
        ):
            runs[node.outputs[0].buffer] = [*runs.pop(read.buffer), node]
        else:
            runs[node.outputs[0].buffer] = [node]
    found = (_cut(run) if run[0].op.name == "conv2d" else _attention(run) for run in runs.values())
    chains = {stages[-1]: stages for stages in itertools.chain.from_iterable(found)}
    if not chains or uses_onednn(graph):
        return nodes
    moved = {node for stages in chains.values() for node in stages[:-1]}
    return [_joined(chains[x]) if x in chains else x for x in nodes if x not in moved]
