"""How the arrays of tensors lie in memory."""

from __future__ import annotations

from collections.abc import Sequence

from ...graph.arrays import Array, dense_strides
from ...graph.graph import Graph
from ..primitives import COPY

CHANNELS_LAST = (0, 2, 3, 1)


def lies_in(graph: Graph, array: Array, order: Sequence[int] | None = None) -> bool:
    """Whether its spelling alone shows it to be dense, with its axes in this order, or C's."""
    dense = dense_strides(array.shape, array.dtype.itemsize, order or range(array.ndim))
    return all(
        dim == 1 or stride == wanted
        for dim, stride, wanted in zip(array.shape, array.strides, dense, strict=True)
    )


def own_copy(graph: Graph, array: Array, order: Sequence[int] | None = None) -> Array:
    result = graph.new_array(array.dtype, array.shape, order)
    graph.add(COPY, [array], [result])
    return result


def contiguous(graph: Graph, array: Array, order: Sequence[int] | None = None) -> Array:
    """The array itself if its axes lie in this order, outermost first, or else such a copy."""
    return array if lies_in(graph, array, order) else own_copy(graph, array, order)


def is_fresh(array: Array, inputs: Sequence[object]) -> bool:
    """Whether a result can be a new tensor's own memory."""
    if array.is_scalar or array.is_readonly or array.buffer.origin is not None:
        return False
    return not any(isinstance(x, Array) and x.buffer is array.buffer for x in inputs)
