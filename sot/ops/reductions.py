"""Reductions. Those whose order of operations a kernel can match are fused; NumPy does the rest."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._errors import Unsupported, WillRaise
from ..graph.arrays import DTYPES, Array, DType
from ..graph.graph import Graph
from ..graph.symbolic import Int, Shape, hint, product
from .calls import call, ordinary, rehearse
from .loops import can_warn, find_loop
from .memory import call_into, check_exact_target, store
from .operands import (
    Operand,
    as_argument,
    cast,
    common_order,
    example,
    refuse_complex_to_real,
    scalar_constant,
)
from .primitives import COPY, Reduce, is_numpys

_ANY_ORDER_ON_INTS = {
    *(np.add, np.multiply, np.maximum, np.minimum, np.logical_and, np.logical_or),
    *(np.bitwise_and, np.bitwise_or, np.bitwise_xor),
}


def _reduced_shape(shape: Shape, axes: Sequence[int], keepdims: bool) -> Shape:
    dims = (1 if axis in axes else dim for axis, dim in enumerate(shape))
    return tuple(dim for axis, dim in enumerate(dims) if keepdims or axis not in axes)


def _starts_filled(graph: Graph, ufunc: np.ufunc, length: Int) -> bool:
    """A selection may be empty in any call, and then the kernel leaves the result as it is."""
    return ufunc.identity is not None and graph.assume.known_from(length) >= 0


def _is_fusable(
    graph: Graph, ufunc: np.ufunc, array: Array, dtype: DType, order: list[int], axes: Sequence[int]
) -> bool:
    """`order` has the axes longer than 1, outermost first."""
    places = [place for place, axis in enumerate(order) if axis in axes]
    if not places or places[-1] - places[0] >= len(places):
        return False
    length = product(array.shape[axis] for axis in axes)
    if not _starts_filled(graph, ufunc, length) and not graph.assume.at_least(length, 1):
        return False
    if dtype.kind in "biu":
        return ufunc in _ANY_ORDER_ON_INTS and (array.dtype.kind in "biu" or dtype.kind == "b")
    if dtype.char not in "fd" or array.dtype.char != dtype.char:
        return False
    # NumPy adds up each evenly spaced run on its own, in an order that its buffering decides.
    run = [order[place] for place in places]
    evenly_spaced = all(
        graph.assume.equal(array.strides[outer], array.strides[inner] * array.shape[inner])
        for outer, inner in itertools.pairwise(run)
    )
    repeats = any(hint(array.strides[axis]) == 0 for axis in order)
    return ufunc in (np.add, np.maximum, np.minimum) and evenly_spaced and not repeats


def reduce(
    graph: Graph,
    ufunc: np.ufunc,
    array: Array,
    axes: Sequence[int],
    dtype: DType | None,
    keepdims: bool,
    *,
    out: Array | None = None,
    initial: Operand | None = None,
    mask: Array | None = None,
) -> Array:
    if not is_numpys(ufunc):
        raise Unsupported(f"{ufunc.__name__} is not NumPy's own, and may warn as it reduces")
    if dtype is not None:
        refuse_complex_to_real(array.dtype, dtype)
    sample = np.ones((1,) * array.ndim, array.dtype)
    result_dtype = ordinary(rehearse(ufunc.reduce, sample, tuple(axes), dtype).dtype)
    options: dict[str, Any] = {}
    if initial is not None:
        refuse_complex_to_real(np.result_type(example(initial)), result_dtype)
        options["initial"] = as_argument(initial)
    if mask is not None:
        options["where"] = mask
        if mask.ndim > array.ndim:
            raise WillRaise("`where` has more axes than the array")
    order = common_order(graph, [array, mask] if mask else [array], array.ndim)
    kept = [axis for axis in range(array.ndim) if keepdims or axis not in axes]
    shape = _reduced_shape(array.shape, axes, keepdims)
    result_order = [kept.index(axis) for axis in order if axis in kept]
    result = graph.new_array(result_dtype, shape, result_order, scalar=True)
    arguments = (array, tuple(axes), dtype)

    if out is not None:
        check_exact_target(graph, out, shape)
        # NumPy accumulates in `out`, so its dtype and layout decide how the result is rounded.
        if out.dtype.char != result_dtype.char or (out.ndim > 1 and out.strides != result.strides):
            refuse_complex_to_real(result_dtype, out.dtype)
            refuse_complex_to_real(out.dtype, result_dtype)
            return call_into(graph, out, ufunc.reduce, *arguments, keepdims=keepdims, **options)

    long_axes = [axis for axis in order if array.shape[axis] != 1]
    loop = None if options else find_loop(ufunc, result_dtype.char * 3)
    if loop is None or not _is_fusable(graph, ufunc, array, result_dtype, long_axes, axes):
        call(graph, result, ufunc.reduce, *arguments, None, keepdims, **options)
    else:
        if _starts_filled(graph, ufunc, product(array.shape[axis] for axis in axes)):
            nothing = ufunc.reduce(np.empty(0, result_dtype), dtype=result_dtype)
            graph.add(COPY, [scalar_constant(graph, nothing)], [result])
        note = graph.note("reduce") if can_warn(ufunc, [result_dtype]) else None
        graph.add(Reduce(loop, long_axes, axes), [cast(graph, array, result_dtype)], [result], note)
    if out is not None:
        store(graph, out, result)
    return out or result


def find_extreme(
    graph: Graph, name: str, array: Array, axis: int | None, keepdims: bool, out: Array | None
) -> Array:
    """`argmax` or `argmin`."""
    shape = _reduced_shape(array.shape, range(array.ndim) if axis is None else [axis], keepdims)
    result = graph.new_array(DTYPES["l"], shape, scalar=True)
    call(graph, result, getattr(np.ndarray, name), array, axis, keepdims=keepdims)
    if out is None:
        return result
    if out.dtype.char != "l" or not shape:
        raise Unsupported(f"`out` is not like the array that {name} would make")
    check_exact_target(graph, out, shape)
    store(graph, out, result)
    return out
