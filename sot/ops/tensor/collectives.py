"""Sums over the ranks of a group, as operations that a graph can hold.

Ranks pair up their sums by order alone. Every node here therefore writes `turn`, one tensor for
the whole process, which keeps the compiler from moving one past another or dropping it.
"""

from __future__ import annotations

from collections.abc import Callable, Hashable
from typing import Any

import numpy as np

from ...graph.arrays import Array, DType, dense_strides
from ...graph.graph import Graph
from ...graph.symbolic import Int
from ...mpi.connection import Task
from ...mpi.group import GROUPS
from ..calls import add_call
from ..operands import Operand, Weak, cast
from ..primitives import COPY, Result
from . import elementwise
from .joining import concat
from .neural import norms
from .op import primitive
from .views import index, reshape

_under_way: dict[Hashable, Task] = {}  # by ticket


def _start(x: Any, turn: Any, *, group: int, ticket: Hashable, what: str) -> None:
    task = _under_way[ticket] = GROUPS[group].sum_in_pieces(what, x)
    if not task.is_completed() and ticket:
        task.advance_in_background()


def _finish(x: Any, turn: Any, *, ticket: Hashable) -> None:
    _under_way.pop(ticket).wait()


def _reduce(x: Any, turn: Any, *, group: int, operation: str) -> None:
    task, result = GROUPS[group].reduce("all_reduce", x, operation)
    task.wait()
    x[...] = result()


def _add(graph: Graph, function: Callable[..., None], *arrays: Array, **attrs: Any) -> None:
    with graph.trusting(True):  # what has been sent cannot be taken back
        add_call(graph, function, arrays, attrs, Result(), writes=arrays, has_effects=True)


@primitive(effect=True, numpy=_start)
def start_sum(
    graph: Graph, x: Array, turn: Array, *, group: int, ticket: Hashable, what: str
) -> None:
    """Begin to sum a dense vector in place. Without a ticket it is to be finished at once."""
    _add(graph, _start, x, turn, group=group, ticket=ticket, what=what)


@primitive(effect=True, numpy=_finish)
def finish_sum(graph: Graph, x: Array, turn: Array, *, ticket: Hashable) -> None:
    _add(graph, _finish, x, turn, ticket=ticket)


@primitive(effect=True, numpy=_reduce)
def all_reduce(graph: Graph, x: Array, turn: Array, *, group: int, operation: str) -> None:
    _add(graph, _reduce, x, turn, group=group, operation=operation)


@primitive(any_layout=True)
def pack_gradients(graph: Graph, *gradients: Array, scale: float, dtype: DType) -> Array:
    """Their values, scaled and end to end. A product can then store its result straight here."""
    packed = graph.new_array(dtype, (sum(each.size for each in gradients),))
    start: Int = 0
    for gradient in gradients:
        strides = dense_strides(gradient.shape, dtype.itemsize, range(gradient.ndim))
        scaled = elementwise.multiply.function(
            graph, cast(graph, gradient, dtype), Weak(float, scale)
        )
        graph.add(COPY, [scaled], [packed.view(gradient.shape, strides, start * dtype.itemsize)])
        start += gradient.size
    return packed


def sum_over_ranks(vectors: list[Any], turn: Any, group: int, what: str) -> list[Any]:
    """The sum of each vector, in float64, by one exchange."""
    joined = concat(*(elementwise.cast(x, dtype=np.dtype(float)) for x in vectors), axis=0)
    start_sum(joined, turn, group=group, ticket=None, what=what)
    finish_sum(joined, turn, ticket=None)
    return split(joined, [x._dims[0] for x in vectors])


def split(vector: Any, sizes: list[Any]) -> list[Any]:
    stop = 0
    return [index(vector, key=((stop, stop := stop + size, None),)) for size in sizes]


@primitive(any_layout=True)
def sync_batch_norm(
    graph: Graph,
    x: Array,
    weight: Operand,
    bias: Operand,
    epsilon: Operand,
    mean: Array,
    variance: Array,
    count: Array,
    turn: Array,
    *,
    axis: int,
    group: int,
) -> Array:
    """The statistics are those of `count` values a channel, of which `x` has this rank's."""
    out: Array = norms.batch_norm.function(
        graph, x, weight, bias, epsilon, mean, variance, axis=axis
    )
    return out


@sync_batch_norm.gradients
def _through_sync_batch_norm(
    g: Any,
    x: Any,
    weight: Any,
    epsilon: Any,
    mean: Any,
    variance: Any,
    count: Any,
    turn: Any,
    axis: int,
    group: int,
) -> Any:
    if not (g.stop_gradient and x.stop_gradient):
        raise NotImplementedError("SyncBatchNorm has no second derivative")
    inputs = g, x, weight, epsilon, mean, variance
    direct, of_weight, of_bias = norms.batch_norm_gradient(*inputs, axis=axis, training=False)
    # Each value also moves the statistics, and through them the outputs of every rank.
    sums = sum_over_ranks([of_weight, of_bias], turn, group, "SyncBatchNorm's backward")
    spread, level = (elementwise.cast(each / count, dtype=mean._dtype) for each in sums)
    deviation = elementwise.sqrt(variance + epsilon)
    scale = weight / deviation
    slope = scale * spread / deviation
    shape = (-1, *(1,) * (x.ndim - axis % x.ndim - 1))
    slope, shift = (reshape(each, shape=shape) for each in (slope, mean * slope - scale * level))
    return direct - x * slope + shift, of_weight, of_bias, *(None,) * 5
