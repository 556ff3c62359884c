"""Selecting by a boolean mask. How many elements it selects is a size that the plan finds out."""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from .._cfast.kernels import selection
from .._errors import WillRaise
from ..graph.arrays import DTYPES, Array
from ..graph.graph import Graph
from ..graph.symbolic import Int, Shape, SymInt, hint
from .calls import reveal
from .elementwise import where
from .memory import may_overlap, put, store
from .primitives import Elementwise, Loop, Routine

GATHER = Routine("gather", selection.GATHER)
SCATTER = Routine("scatter", selection.SCATTER)
_RECENT_NODES = 100
_MAX_DEPTH = 5


class Count(Routine):
    size: Int

    def __init__(self, recipe: Hashable) -> None:
        super().__init__("count", selection.COUNT)
        self.recipe = recipe


def likely_count(most: Int) -> int:
    """Neither 0 nor 1, which broadcast and reduce in their own ways, nor a size seen elsewhere."""
    return max(hint(most) - 1 - hint(most) // 4, 2)


def _may_write(output: Array, array: Array) -> bool:
    are_inputs = output.buffer.origin is not None and array.buffer.origin is not None
    return output.buffer is array.buffer or (are_inputs and not array.is_scalar)


def _recipe(graph: Graph, array: Array, position: int, depth: int = 0) -> Hashable:
    """Equal for arrays that surely hold the same values, each as of a position among the nodes."""
    origin, nodes = array.buffer.origin, graph.nodes
    placement = array.offset, array.shape, array.strides, array.dtype.char
    if array.is_scalar and origin is not None:
        is_constant = not isinstance(origin, SymInt) and origin.op == "constant"
        return placement, np.asarray(origin.value).tobytes() if is_constant else origin
    position -= 1
    while position >= 0 and not any(_may_write(out, array) for out in nodes[position].outputs):
        position -= 1
    if position >= 0 and depth < _MAX_DEPTH:
        op, outputs = nodes[position].op, nodes[position].outputs
        if isinstance(op, Elementwise) and list(outputs) == [array]:
            kind: Any = (op.ufunc, op.index) if isinstance(op, Loop) else type(op)
            inputs = (_recipe(graph, each, position, depth + 1) for each in nodes[position].inputs)
            return placement, kind, *inputs
    return placement, array.buffer, position


def count(graph: Graph, mask: Array, guess: Callable[[], Any]) -> tuple[Array, Int]:
    """The mask, or an earlier one with the same values, and how many elements it selects."""
    now = len(graph.nodes)
    recipe = _recipe(graph, mask, now)
    for node in graph.nodes[-_RECENT_NODES:]:
        if isinstance(node.op, Count) and node.op.recipe == recipe:
            is_unchanged = _recipe(graph, node.inputs[0], now) == recipe
            return node.inputs[0] if is_unchanged else mask, node.op.size
    op, total = Count(recipe), graph.new_array(DTYPES["l"], (), scalar=True)
    graph.add(op, [mask], [total])
    source = reveal(graph, total, guess(), is_predictable=True)
    op.size = graph.assume.late_size(source, None, likely_count(mask.size))
    return mask, op.size


def check_fits(graph: Graph, mask: Array, shape: Shape) -> None:
    if not all(map(graph.unify, shape, mask.shape)):
        raise WillRaise("a mask does not have the shape of the axes that it selects from")


def gather(graph: Graph, array: Array, mask: Array, guess: Callable[[], Any]) -> Array:
    """`array[mask]`, for a mask of the same rank."""
    check_fits(graph, mask, array.shape)
    mask, size = count(graph, mask, guess)
    result = graph.new_array(array.dtype, (size,))
    graph.add(GATHER, [mask, array], [result])
    return result


def scatter(
    graph: Graph, target: Array, mask: Array, value: Array, guess: Callable[[], Any]
) -> None:
    """`target[mask] = value`, for a mask of the same rank and a value of the same dtype."""
    check_fits(graph, mask, target.shape)
    is_one = value.shape in ((), (1,))
    is_selection = value.ndim == 1 and graph.assume.known_from(value.shape[0]) >= 0
    if not (is_one or is_selection) or any(may_overlap(graph, target, x) for x in (mask, value)):
        put(graph, target, mask, value)
    elif is_selection:
        mask, size = count(graph, mask, guess)
        if not graph.unify(size, value.shape[0]):
            raise WillRaise("the values do not match the elements that a mask selects")
        graph.add(SCATTER, [mask, value], [target])
    elif mask.buffer.origin is None:  # this fuses with the making of the mask
        store(graph, target, where(graph, mask, value, target))
    else:
        graph.add(SCATTER, [mask, value.view([target.size], [0])], [target])
