"""Gives products their weights already packed, where the same ones will be used call after call.

Otherwise a product packs each part of its second operand just before it uses it.
"""

from __future__ import annotations

import math
from collections.abc import Container, Sequence
from typing import Any, cast

import numpy as np

from .... import _flags
from ...._cfast.kernels import dense
from ...._cfast.machine.guards import GuardOp
from ....graph.arrays import Array, Buffer
from ....graph.graph import Graph, Node
from ....graph.symbolic import hint
from ....ops.tensor.dense import Product
from ....ops.tensor.derived import derived
from ....ops.tensor.layout import lies_in
from .rewritten import Rewritten

# A few rows read a small matrix where it lies, if its columns are contiguous.
_FEW_ROWS, _SMALL_BYTES = 12, 64 << 10
_Ints = tuple[int, ...]


def _pack(whole: Any, stale: Any, shape: _Ints, strides: _Ints) -> Any:
    """The matrices that `shape` and `strides` find in `whole`, as `sot_pack` lays them out."""
    if stale is None:
        width = dense.STRIP_BYTES // whole.itemsize
        packed_shape = (shape[0], -(-shape[2] // width), shape[1], width)
        memory = np.empty(math.prod(packed_shape) + width, whole.dtype)
        start = -memory.ctypes.data % dense.STRIP_BYTES // whole.itemsize
        stale = memory[start : start - width].reshape(packed_shape)
    dense.pack(np.lib.stride_tricks.as_strided(whole, shape, strides), stale)
    return stale


def _as_matrices(graph: Graph, node: Node) -> tuple[Any, ...] | None:
    """The shape and strides of the second operand as a stack, if packing it would save time."""
    a, b = node.inputs[:2]
    item = b.dtype.itemsize
    if node.op.name == "matmul":
        is_shared = not any(b.broadcast_strides(b.ndim)[:-2])
        has_few_rows = math.prod(map(hint, a.shape[:-1])) <= _FEW_ROWS
        is_small = hint(b.buffer.nbytes) <= _SMALL_BYTES
        if is_shared and not (has_few_rows and is_small and b.strides[-1] == item):
            return (1, *b.shape[-2:]), (0, *b.strides[-2:])
    elif node.op.name == "conv2d" and lies_in(graph, b):
        groups, depth = hint(node.op.settings[-2]), math.prod(map(hint, b.shape[1:]))
        if groups != node.op.settings[-2]:
            return None
        if b.shape[:2] == (groups, 1) and depth <= dense.MAX_DEPTHWISE_TAPS:
            return (1, depth, groups), (0, item, depth * item)  # a column for each channel
        if b.shape[1] != 1:
            out = hint(b.shape[0]) // groups
            return (groups, depth, out), (out * depth * item, item, depth * item)
    return None


def uses_onednn(graph: Graph) -> bool:
    """The plan is then good only while the flag stays as it is."""
    guards = cast(Any, graph.assume)
    flag = guards.dict_item(guards.constant(_flags._values), guards.constant("FLAGS_use_onednn"))
    return bool(guards.pin(flag))


def _with_packed_weight(graph: Graph, node: Node, live: Container[Buffer]) -> Node:
    a, b = node.inputs[:2]
    weight = b.buffer
    # An operand that is kept is kept for backward, and then the weight is about to change.
    if weight not in graph.storages or weight in live or a.buffer in live:
        return node
    if weight.origin.op != GuardOp.FIELD or len(weight.shape) not in (2, 4) or b.offset != 0:
        return node
    matrices = _as_matrices(graph, node)
    if matrices is None or not all(
        type(n) is int for n in (*weight.shape, *weight.strides, *matrices[0], *matrices[1])
    ):
        return node
    if not all(matrices[0]) or uses_onednn(graph):
        return node
    if (packed := derived(graph, Array(weight), _pack, *matrices)) is None:
        return node
    op = Product(node.op.name, (*node.op.settings[:-1], True), node.op.steps, node.op.overwritable)
    return Rewritten([node], op, [a, packed, *node.inputs[2:]], node.outputs)


def pack_weights(graph: Graph, nodes: Sequence[Node], live: Container[Buffer]) -> Sequence[Node]:
    """`live` holds the buffers that are read after these nodes."""
    if (
        len({node.maker for node in graph.nodes} - {None}) < 2
    ):  # one eager operation may be on anything
        return nodes
    return [_with_packed_weight(graph, x, live) if isinstance(x.op, Product) else x for x in nodes]
