"""Matrix products, which stay with NumPy's BLAS."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from .._errors import Unsupported, WillRaise
from ..graph.arrays import Array
from ..graph.graph import Graph
from ..graph.symbolic import Shape
from .calls import call, ordinary, rehearse
from .operands import broadcast, common_order, example


def _product(
    graph: Graph, function: Callable[..., Any], a: Array, b: Array, shape: Shape, order: Any = None
) -> Array:
    if not graph.unify(a.shape[-1], b.shape[max(b.ndim - 2, 0)]):
        raise WillRaise("the matrices' shapes do not match")
    dtype = ordinary(rehearse(function, example(a), example(b)).dtype)
    return call(graph, graph.new_array(dtype, shape, order, scalar=True), function, a, b)


def matmul(graph: Graph, a: Array, b: Array) -> Array:
    if not (a.ndim and b.ndim):
        raise WillRaise("matmul needs arrays with axes")
    batch, stacks = broadcast(graph, [x.view(x.shape[:-2], x.strides[:-2]) for x in (a, b)])
    shape = (*batch, *a.shape[-2:-1], *b.shape[1:][-1:])
    order = [*common_order(stacks, len(batch)), *range(len(batch), len(shape))]
    return _product(graph, np.matmul, a, b, shape, order)


def dot(graph: Graph, a: Array, b: Array) -> Array:
    if not (a.ndim and b.ndim):
        raise Unsupported("dot is given a scalar")
    shape = (*a.shape[:-1], *b.shape[:-2], *b.shape[1:][-1:])
    return _product(graph, np.ndarray.dot, a, b, shape)
