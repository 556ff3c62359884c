"""Reductions. Those whose order of operations a kernel can match are fused; NumPy does the rest."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

import numpy as np

from .._cfast.kernels import shortcuts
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
from .primitives import COPY, Loop, Reduce, is_numpys

_LONGEST_PRODUCT = 128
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


def _is_exact(ufunc: np.ufunc, source: DType, dtype: DType) -> bool:
    """Whether the result is the same in any order, as is the mean of bools or of pixels."""
    if dtype.kind in "biu":
        return ufunc in _ANY_ORDER_ON_INTS and (source.kind in "biu" or dtype.kind == "b")
    return ufunc is np.add and dtype.char == "d" and source.kind in "biu" and source.itemsize <= 2


def _is_fusable(
    graph: Graph, ufunc: np.ufunc, array: Array, dtype: DType, order: list[int], axes: Sequence[int]
) -> bool:
    """`order` has the axes longer than 1, outermost first."""
    places = [place for place, axis in enumerate(order) if axis in axes]
    if not places:
        return False
    is_one_run = places[-1] - places[0] < len(places)
    if not (is_one_run or all(graph.assume.at_least(array.shape[axis], 2) for axis in order)):
        return False
    length = product(array.shape[axis] for axis in axes)
    if not _starts_filled(graph, ufunc, length) and not graph.assume.at_least(length, 1):
        return False
    if _is_exact(ufunc, array.dtype, dtype):
        return True
    if dtype.char not in "fd" or array.dtype.char != dtype.char:
        return False
    # NumPy adds up each evenly spaced run on its own, in an order that its buffering decides.
    evenly_spaced = all(
        graph.assume.equal(array.strides[outer], array.strides[inner] * array.shape[inner])
        for outer, inner in itertools.pairwise([order[i] for i in places] if is_one_run else order)
    )
    if not evenly_spaced or any(hint(array.strides[axis]) == 0 for axis in order):
        return False
    if ufunc is np.multiply:  # a kernel would split a long row, which NumPy takes from end to end
        return is_one_run and graph.assume.at_least(_LONGEST_PRODUCT, length)
    return ufunc in (np.add, np.maximum, np.minimum)


def _add_reduction(
    graph: Graph, loop: Loop, array: Array, order: list[int], axes: Sequence[int], result: Array
) -> None:
    """Over axes that lie apart NumPy folds each innermost run, and then those results in turn."""
    note = graph.note("reduce") if can_warn(loop.ufunc, [result.dtype]) else None
    runs = [list(run) for _, run in itertools.groupby(order, axes.__contains__)]
    if sum(run[0] in axes for run in runs) > 1:
        if order[-1] in axes:
            shape = _reduced_shape(array.shape, runs[-1], keepdims=True)
            short = [axis for axis in range(array.ndim) if axis not in order]
            partial = graph.new_array(result.dtype, shape, [*short, *order])
            graph.add(Reduce(loop, order, runs.pop()), [array], [partial], note)
            array = partial
        outer = [axis for run in runs[:-1] for axis in run]
        order = [*sorted(outer, key=axes.__contains__), *runs[-1]]
    graph.add(Reduce(loop, order, axes), [array], [result], note)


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
    loop = None if options else find_loop(graph.assume, ufunc, result_dtype.char * 3)
    if loop and not array.ndim and _is_exact(ufunc, array.dtype, result_dtype):
        graph.add(COPY, [cast(graph, array, result_dtype)], [result])
    elif loop is None or not _is_fusable(graph, ufunc, array, result_dtype, long_axes, axes):
        call(graph, result, ufunc.reduce, *arguments, None, keepdims, **options)
    else:
        if _starts_filled(graph, ufunc, product(array.shape[axis] for axis in axes)):
            nothing = ufunc.reduce(np.empty(0, result_dtype), dtype=result_dtype)
            graph.add(COPY, [scalar_constant(graph, nothing)], [result])
        _add_reduction(graph, loop, cast(graph, array, result_dtype), long_axes, axes, result)
    if out is not None:
        store(graph, out, result)
    return out or result


def find_extreme(
    graph: Graph, name: str, array: Array, axis: int | None, keepdims: bool, out: Array | None
) -> Array:
    """`argmax` or `argmin`."""
    shape = _reduced_shape(array.shape, range(array.ndim) if axis is None else [axis], keepdims)
    result = graph.new_array(DTYPES["l"], shape, scalar=True)
    call(graph, result, getattr(shortcuts, name), array, axis, keepdims)
    if out is None:
        return result
    if out.dtype.char != "l" or not shape:
        raise Unsupported(f"`out` is not like the array that {name} would make")
    check_exact_target(graph, out, shape)
    store(graph, out, result)
    return out
