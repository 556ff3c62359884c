"""Making, copying and overwriting arrays."""

from __future__ import annotations

import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .. import _reasons as reasons
from .._cfast.kernels.kernels import MAX_DIMS
from .._errors import Unsupported, WillRaise
from ..graph.arrays import Array, DType, sort_axes, surely_disjoint
from ..graph.graph import Graph
from ..graph.symbolic import Int, Shape, hint, product
from .calls import add_call, call, ordinary, rehearse
from .operands import (
    Operand,
    Weak,
    broadcast,
    cast,
    cast_into,
    convert,
    convert_checked,
    refuse_complex_to_real,
    scalar_constant,
    telling_strides,
)
from .primitives import COPY, Result
from .views import is_contiguous

_CALLOC_FROM = 1 << 15  # bytes; the system zeroes large blocks lazily, and so for less
_MAX_BYTES = 1 << 46


def empty(graph: Graph, shape: Shape, dtype: DType, order: Sequence[int] | None = None) -> Array:
    if len(shape) > MAX_DIMS:
        raise Unsupported(f"arrays of more than {MAX_DIMS} dimensions are not compiled")
    if not all(graph.assume.at_least(dim, 0) for dim in shape):
        raise WillRaise("negative dimensions are not allowed")
    if hint(product(max(dim, 1) if isinstance(dim, int) else dim for dim in shape)) > _MAX_BYTES:
        raise WillRaise("the array is too big")
    return graph.new_array(dtype, shape, order)


def zeros(graph: Graph, shape: Shape, dtype: DType, order: Sequence[int] | None = None) -> Array:
    array = empty(graph, shape, dtype, order)
    size = array.buffer.nbytes
    if isinstance(size, int) and size < _CALLOC_FROM:
        graph.add(COPY, [scalar_constant(graph, dtype.type(0))], [array])
    else:
        array.buffer.zeroed = True
    return array


def order_like(graph: Graph, array: Array, order: str) -> Sequence[int]:
    """The axes of a copy, outermost first, for one of NumPy's `order` arguments."""
    axes = range(array.ndim)
    if order not in ("C", "F", "A", "K"):
        raise Unsupported(reasons.ARGUMENT.of(f"order={order!r}"))
    if order == "C" or array.ndim < 2 or (order != "F" and is_contiguous(graph, array)):
        return axes
    if order == "F" or is_contiguous(graph, array, fortran=True):
        return axes[::-1]
    strides = telling_strides(graph, array, array.ndim)
    return sorted(axes, key=lambda axis: -abs(hint(strides[axis]))) if order == "K" else axes


def copy(graph: Graph, array: Array, order: str = "K", dtype: DType | None = None) -> Array:
    dtype = array.dtype if dtype is None else dtype
    result = graph.new_array(dtype, array.shape, order_like(graph, array, order))
    if dtype.char != array.dtype.char:
        return cast_into(graph, array, result)
    graph.add(COPY, [array], [result])
    return result


def as_scalar(graph: Graph, array: Array) -> Array:
    """The value that an array without axes has now."""
    result = graph.new_array(array.dtype, (), scalar=True)
    graph.add(COPY, [array], [result])
    return result


def _overlaps_itself(graph: Graph, array: Array) -> bool:
    if any(hint(dim) == 0 and graph.assume.equal(dim, 0) for dim in array.shape):
        return False
    reach: Int = array.dtype.itemsize
    for axis in sorted(range(array.ndim), key=lambda axis: abs(hint(array.strides[axis]))):
        dim, stride = array.shape[axis], array.strides[axis]
        if dim != 1:
            stride = stride if hint(stride) >= 0 else -stride
            if not graph.assume.at_least(stride, reach):
                return True
            reach = reach + (dim - 1) * stride
    return False


def check_target(graph: Graph, target: Array, shape: Shape) -> None:
    """See that a value of this shape can be written to the target."""
    buffer = target.buffer
    if target.is_scalar or target.is_readonly:
        raise WillRaise("the destination is a NumPy scalar or read-only")
    if buffer.origin is not None:
        if not graph.assume.can_write(buffer.origin):
            raise WillRaise("the destination is read-only")
        whole = Array(buffer)
        if not is_contiguous(graph, whole) and _overlaps_itself(graph, whole):
            raise Unsupported("the destination's elements overlap each other")
    if len(shape) > target.ndim or not all(
        dim == 1 or graph.unify(full, dim) or graph.is_one(dim)
        for dim, full in zip(reversed(shape), reversed(target.shape), strict=False)
    ):
        raise WillRaise("the value cannot be broadcast to the destination")


def check_exact_target(graph: Graph, target: Array, shape: Shape) -> None:
    """The same, for an `out` that NumPy does not broadcast to."""
    if len(shape) != target.ndim or not all(map(graph.unify, target.shape, shape)):
        raise Unsupported("`out` does not have the shape of the result")
    check_target(graph, target, target.shape)


def _placement(array: Array) -> tuple[Int, Shape, Shape]:
    return array.offset, array.shape, array.strides


def store(graph: Graph, target: Array, value: Array) -> None:
    """Write a value of the target's dtype, as if it had been copied first."""
    shares = value.buffer is target.buffer
    if shares and _placement(value) == _placement(target):
        return
    if shares or (value.buffer.origin is not None and not value.is_scalar):
        value = copy(graph, value)  # fusion drops this copy where nothing overlaps
    graph.add(COPY, [broadcast(graph, [target, value])[1][1]], [target])


def may_overlap(graph: Graph, a: Array, b: Array) -> bool:
    if a.buffer is b.buffer:
        return not surely_disjoint(a, b)
    origins = a.buffer.origin, b.buffer.origin
    if a.is_scalar or b.is_scalar or None in origins:
        return False
    return graph.assume.may_overlap(*origins)


def put(graph: Graph, target: Array, key: Any, value: Array) -> None:
    """Have NumPy do `target[key] = value`, for a value of the target's dtype."""
    add_call(graph, operator.setitem, (target, key, value), {}, Result(), [target])


def _transfer(graph: Graph, target: Array, value: Array) -> None:
    """Between vectors NumPy makes no copy, so with unequal steps it reads what it has written."""
    is_alike = value.dtype == target.dtype
    if (
        target.ndim == value.ndim == 1
        and not (is_alike and (value.strides == target.strides or value.shape == (1,)))
        and may_overlap(graph, target, value)
    ):
        if not is_alike:
            raise Unsupported("a vector is cast onto its own memory")
        put(graph, target, ..., value)
    else:
        store(graph, target, cast(graph, value, target.dtype))


def assign(graph: Graph, target: Array, value: Operand) -> None:
    """`target[...] = value`"""
    if isinstance(value, Weak):
        check_target(graph, target, ())
        store(graph, target, convert(graph, value, target.dtype))
        return
    refuse_complex_to_real(value.dtype, target.dtype)
    if value.is_scalar and target.dtype.kind in "iu" and not np.can_cast(value.dtype, target.dtype):
        value = convert_checked(graph, value, target.dtype)
    while value.ndim > target.ndim and graph.is_one(value.shape[0]):
        value = value.view(value.shape[1:], value.strides[1:])
    check_target(graph, target, value.shape)
    # For an empty target NumPy casts nothing, and so cannot warn.
    if value.is_scalar or value.dtype == target.dtype or not graph.assume.equal(target.size, 0):
        _transfer(graph, target, value)


def call_into(
    graph: Graph, target: Array, function: Callable[..., Any], *args: Any, **kwargs: Any
) -> Array:
    """Call a function with `out`. It gets a stand-in, so that failing leaves the target alone."""
    order = order_like(graph, target, "K")
    stand_in, result = (graph.new_array(target.dtype, target.shape, order) for _ in range(2))
    if "where" in kwargs:
        store(graph, stand_in, target)
    store(graph, target, call(graph, result, function, *args, out=stand_in, **kwargs))
    return target


def _joining_strides(graph: Graph, array: Array) -> Shape:
    """For `concatenate`, an axis that repeats has a say too, as the one of the smallest stride."""
    pairs = zip(telling_strides(graph, array, array.ndim), array.shape, strict=True)
    return tuple(2 * hint(stride) or int(hint(dim) > 1) for stride, dim in pairs)


def concatenate(
    graph: Graph, arrays: Sequence[Array], axis: int, dtype: DType | None, out: Array | None
) -> Array:
    first = arrays[0]
    for array in arrays:
        if array.ndim != first.ndim or not all(
            graph.unify(first.shape[i], array.shape[i]) for i in range(first.ndim) if i != axis
        ):
            raise WillRaise("the arrays' shapes do not match")
    length = sum(array.shape[axis] for array in arrays)
    shape = (*first.shape[:axis], length, *first.shape[axis + 1 :])
    if out is None:
        if dtype is None:
            dtype = ordinary(rehearse(np.result_type, *(array.dtype for array in arrays)))
        strides = [_joining_strides(graph, array) for array in arrays]
        order = sort_axes(strides, from_inside=False)
        # An axis whose length shrinks to 1 loses its say.
        if any(sort_axes([each]) != sorted(order) for each in strides):
            for dim in {dim for array in arrays for dim in array.shape}:
                graph.assume.at_least(dim, 2)
        result = graph.new_array(dtype, shape, order)
    else:
        check_exact_target(graph, result := out, shape)
    start: Int = 0
    for array in arrays:
        part = result.view(array.shape, result.strides, start * result.strides[axis])
        if out is None:
            graph.add(COPY, [cast(graph, array, result.dtype)], [part])
        else:  # as in NumPy, a later array sees what an earlier one wrote over it
            _transfer(graph, part, array)
        start = start + array.shape[axis]
    return result
