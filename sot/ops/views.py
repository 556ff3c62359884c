"""Basic indexing, reshapes and transposes. They only compute a new window, and add no node."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from .._cfast.kernels.kernels import MAX_DIMS
from .._errors import Unsupported, WillRaise
from ..graph.arrays import Array, DType, dense_strides
from ..graph.graph import Graph
from ..graph.symbolic import Int, Shape, hint, product


def normalize_axes(axes: Sequence[int], ndim: int) -> list[int]:
    if not all(-ndim <= axis < ndim for axis in axes):
        raise WillRaise("an axis is out of bounds")
    normal = [axis % ndim for axis in axes]
    if len(set(normal)) != len(normal):
        raise WillRaise("an axis is repeated")
    return normal


def is_contiguous(graph: Graph, array: Array, fortran: bool = False) -> bool:
    equal = graph.assume.equal
    step: Int = array.dtype.itemsize
    for axis in range(array.ndim) if fortran else reversed(range(array.ndim)):
        dim = array.shape[axis]
        if dim != 1 and not equal(array.strides[axis], step) and not equal(dim, 1):
            return equal(array.size, 0)
        step = step * dim
    return True


def normalize_index(graph: Graph, index: Int, length: Int) -> Int:
    if not graph.assume.at_least(index, 0):
        index = index + length
    if not (graph.assume.at_least(index, 0) and graph.assume.at_least(length, index + 1)):
        raise WillRaise("an index is out of bounds")
    return index


def count_steps(graph: Graph, distance: Int, step: int) -> Int:
    """The length of `range(0, distance, step)`."""
    if step < 0:
        distance, step = -distance, -step
    if not graph.assume.at_least(distance, 0):
        return 0
    return distance if step == 1 else graph.assume.floor_divide(distance + (step - 1), step)


def _slice(graph: Graph, part: slice, length: Int) -> tuple[Int, Int, int]:
    """The start, length and step of a slice, whose step is a constant."""
    step = 1 if part.step is None else part.step
    if step == 0:
        raise WillRaise("a slice's step is zero")
    low, high = (0, length) if step > 0 else (-1, length - 1)

    def clamp(bound: Int | None, default: Int) -> Int:
        if bound is None:
            return default
        if graph.assume.at_least(bound, 0):
            return bound if graph.assume.at_least(high, bound) else high
        return bound + length if graph.assume.at_least(bound + length, low) else low

    first, last = (low, high) if step > 0 else (high, low)
    start = clamp(part.start, first)
    count = count_steps(graph, clamp(part.stop, last) - start, step)
    return (0, 0, 1) if count == 0 else (start, count, step)


def index(graph: Graph, array: Array, parts: Sequence[Any]) -> Array:
    """Apply ints, slices, None and an ellipsis."""
    skipped = array.ndim - sum(part is not None and part is not ... for part in parts)
    ellipses = sum(part is ... for part in parts)
    if skipped < 0 or ellipses > 1:
        raise WillRaise("there are too many indices")
    shape: list[Int] = []
    strides: list[Int] = []
    shift: Int = 0
    axis = 0
    for part in parts if ellipses else (*parts, ...):
        if part is None:
            shape.append(1)
            strides.append(0)
        elif part is ...:
            shape += array.shape[axis : axis + skipped]
            strides += array.strides[axis : axis + skipped]
            axis += skipped
        else:
            if isinstance(part, slice):
                start, count, step = _slice(graph, part, array.shape[axis])
                shape.append(count)
                strides.append(array.strides[axis] * (1 if abs(step) > 2**31 else step))
            else:
                start = normalize_index(graph, part, array.shape[axis])
            shift = shift + start * array.strides[axis]
            axis += 1
    return _window(array, shape, strides, shift)


def _window(array: Array, shape: Sequence[Int], strides: Sequence[Int], shift: Int = 0) -> Array:
    if len(shape) > MAX_DIMS:
        raise Unsupported(f"arrays of more than {MAX_DIMS} dimensions are not compiled")
    return array.view(shape, strides, shift)


def transpose(array: Array, axes: Sequence[int]) -> Array:
    return array.view([array.shape[i] for i in axes], [array.strides[i] for i in axes])


def complete_shape(graph: Graph, shape: Shape, size: Int) -> Shape:
    """Fill in the dimension that is given as negative, if any."""
    unknown = [axis for axis, dim in enumerate(shape) if not graph.assume.at_least(dim, 0)]
    if len(unknown) == 1:
        axis = unknown[0]
        rest = product(shape[:axis] + shape[axis + 1 :])
        if hint(rest) != 0:
            shape = (*shape[:axis], graph.assume.floor_divide(size, rest), *shape[axis + 1 :])
            unknown = []
    if unknown or not graph.assume.equal(product(shape), size):
        raise WillRaise("the array cannot take that shape")
    return shape


def reshape(graph: Graph, array: Array, shape: Shape) -> Array | None:
    """A view of this shape, in C order, or None if the strides do not allow one."""
    if shape == array.shape:
        return array.view(shape, array.strides)
    itemsize = array.dtype.itemsize
    if is_contiguous(graph, array):
        return _window(array, shape, dense_strides(shape, itemsize, range(len(shape))))
    runs: list[tuple[Int, Int]] = []  # the length and stride of each evenly spaced run of axes
    for dim, stride in zip(array.shape, array.strides, strict=True):
        if graph.assume.equal(dim, 1):
            continue
        if runs and graph.assume.equal(runs[-1][1], dim * stride):
            dim = dim * runs.pop()[0]
        runs.append((dim, stride))
    strides: list[Int] = []
    covered: Int = 1
    for dim in reversed(shape):
        if len(runs) > 1 and graph.assume.equal(covered, runs[-1][0]):
            runs.pop()
            covered = 1
        strides.append(covered * runs[-1][1])
        covered = covered * dim
    return _window(array, shape, strides[::-1]) if len(runs) == 1 else None


def broadcast_to(graph: Graph, array: Array, shape: Shape) -> Array:
    added = len(shape) - array.ndim
    if added < 0 or not all(graph.assume.at_least(dim, 0) for dim in shape):
        raise WillRaise("the array cannot be broadcast to that shape")
    strides: list[Int] = [0] * added
    for dim, stride, full in zip(array.shape, array.strides, shape[added:], strict=True):
        repeats = graph.is_one(dim)
        if not (repeats or graph.unify(dim, full)):
            raise WillRaise("the array cannot be broadcast to that shape")
        strides.append(0 if repeats else stride)
    view = _window(array, shape, strides)
    view.is_readonly = True
    return view


def reinterpret(array: Array, dtype: DType, shift: int = 0, inner: tuple[int, ...] = ()) -> Array:
    """Each element's bytes from `shift` on, as a value or an `inner` array of another dtype."""
    steps = dense_strides(inner, dtype.itemsize, range(len(inner)))
    view = _window(array, (*array.shape, *inner), (*array.strides, *steps), shift)
    view.dtype = dtype
    return view
