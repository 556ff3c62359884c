"""Matrix products, which stay with NumPy's BLAS unless they are many and tiny."""

from __future__ import annotations

import numpy as np

from .._errors import Unsupported, WillRaise
from ..graph.arrays import Array
from ..graph.graph import Graph
from ..graph.symbolic import Int
from . import batches
from .calls import call, ordinary, rehearse
from .memory import call_into, check_exact_target, store
from .operands import broadcast, common_order, example
from .views import is_contiguous

# The core axes of each operand and of the result. `n` is summed over.
VECTOR_PRODUCTS: dict[np.ufunc, tuple[str, str, str]] = {
    np.vecdot: ("n", "n", ""),
    np.matvec: ("mn", "n", "m"),
    np.vecmat: ("n", "nm", "m"),
}


def multiply_stacks(
    graph: Graph, ufunc: np.ufunc, a: Array, b: Array, out: Array | None = None
) -> Array:
    """`matmul`, or one of `VECTOR_PRODUCTS`."""
    rows, columns = "m" * (a.ndim > 1), "p" * (b.ndim > 1)
    *cores, kept = VECTOR_PRODUCTS.get(ufunc, (rows + "n", "n" + columns, rows + columns))
    sizes: dict[str, Int] = {}
    stacks = []
    for array, core in zip((a, b), cores, strict=True):
        if (depth := array.ndim - len(core)) < 0:
            raise WillRaise(f"{ufunc.__name__} needs arrays with more axes")
        for name, dim in zip(core, array.shape[depth:], strict=True):
            if not graph.unify(sizes.setdefault(name, dim), dim):
                raise WillRaise("the matrices' shapes do not match")
        stacks.append(array.view(array.shape[:depth], array.strides[:depth]))
    batch, stacks = broadcast(graph, stacks)
    shape = (*batch, *(sizes[name] for name in kept))
    dtype = ordinary(
        rehearse(ufunc.resolve_dtypes, (a.dtype, b.dtype, out.dtype if out else None))[2]
    )
    if out is not None:
        check_exact_target(graph, out, shape)
        return call_into(graph, out, ufunc, a, b)
    order = [*common_order(graph, stacks, len(batch)), *range(len(batch), len(shape))]
    function = batches.for_matmul(a, b) if batch and ufunc is np.matmul else ufunc
    return call(graph, graph.new_array(dtype, shape, order, scalar=True), function, a, b)


def dot(graph: Graph, a: Array, b: Array, out: Array | None) -> Array:
    if a.ndim and b.ndim:
        if not graph.unify(a.shape[-1], b.shape[max(b.ndim - 2, 0)]):
            raise WillRaise("the matrices' shapes do not match")
        shape = (*a.shape[:-1], *b.shape[:-2], *b.shape[1:][-1:])
    elif max(a.ndim, b.ndim) < 2 or all(is_contiguous(graph, each) for each in (a, b)):
        shape = a.shape or b.shape
    else:
        raise Unsupported("dot is given a scalar and an array that is not in C order")
    dtype = ordinary(rehearse(np.dot, example(a), example(b)).dtype)
    result = call(graph, graph.new_array(dtype, shape, scalar=True), np.ndarray.dot, a, b)
    if out is None:
        return result
    if out.dtype.char != dtype.char or not (
        a.ndim and b.ndim and shape and is_contiguous(graph, out)
    ):
        raise Unsupported("`out` is not like the array that dot would make")
    check_exact_target(graph, out, shape)
    store(graph, out, result)
    return out
