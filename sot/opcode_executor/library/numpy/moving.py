"""Functions that only move elements about, restated as copies between views."""

from __future__ import annotations

import functools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ...._cfast.kernels.kernels import MAX_DIMS
from ...._errors import Unsupported, WillRaise
from ....graph.arrays import Array, dense_strides
from ....graph.symbolic import Int
from ....ops import batches, memory, views
from ....ops.operands import broadcast_shapes
from ....ops.primitives import COPY, Roll
from ...interpreter.values import Value, type_of
from ...protocols import calls
from ..registry import handles
from . import arguments as read
from . import calls as array_calls
from . import shapes as array_shapes
from .calls import Entry

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer


@handles(np.roll)
def _roll(t: Tracer, a: Value, shift: Value, axis: Value = None) -> Value:
    source = read.array(t, a)
    if t.resolve(axis) is None:
        rolled = _roll(t, calls.call(t, np.ndarray.ravel, [source]), shift, 0)
        return calls.call(t, np.ndarray.reshape, [rolled, source.shape])
    steps, axes = read.shape(t, shift), [read.axis(t, x, source.ndim) for x in read.shape(t, axis)]
    if 1 not in (len(steps), len(axes)) and len(steps) != len(axes):
        raise WillRaise("the shifts do not match the axes")
    shifts: list[Int] = [0] * source.ndim
    for place in range(max(len(steps), len(axes)) if steps and axes else 0):
        shifts[axes[place % len(axes)]] += steps[place % len(steps)]
    order = memory.order_like(t.graph, source, "K")
    result = t.graph.new_array(source.dtype, source.shape, order)
    t.graph.add(Roll(shifts), [source], [result])
    return result


@handles(np.ndarray.repeat)
def _repeat(t: Tracer, a: Value, /, repeats: Value, axis: Value = None) -> Value:
    source = read.array(t, a)
    if type_of(t.resolve(repeats)) is not int or not 0 < source.ndim < MAX_DIMS:
        entry = Entry(array_shapes.repeat)
        return array_calls.call(t, np.ndarray.repeat, entry, (source, repeats, axis), {})
    count, is_flat = read.index(t, repeats), t.resolve(axis) is None
    place = source.ndim - 1 if is_flat else read.axis(t, axis, source.ndim)
    shape = (*source.shape[: place + 1], count, *source.shape[place + 1 :])
    merged = array_shapes.along(source, place, source.shape[place] * count)
    if not t.guards.at_least(count, 0):
        raise WillRaise("the number of repeats is negative")
    result = memory.empty(t.graph, (source.size * count,) if is_flat else merged, source.dtype)
    copies = result.view(shape, dense_strides(shape, source.dtype.itemsize, range(len(shape))))
    t.graph.add(
        COPY, [views.index(t.graph, source, [*[slice(None)] * (place + 1), None])], [copies]
    )
    return result


@handles(np.meshgrid)
def _meshgrid(
    t: Tracer, *xi: Value, copy: Value = True, sparse: Value = False, indexing: Value = "xy"
) -> Value:
    read.expect(t, copy=(copy, True), indexing=(indexing, "xy", "ij"))
    vectors = [calls.call(t, np.ndarray.reshape, [read.array(t, x), -1]) for x in xi]
    axes = list(range(len(xi)))
    if t.resolve(indexing) == "xy":
        axes[:2] = axes[1::-1]
    shape, grids = tuple(vectors[axis].size for axis in axes), []
    for vector, own in zip(vectors, axes, strict=True):
        lengths = [1 if axis != own and read.flag(t, sparse) else n for axis, n in enumerate(shape)]
        strides = [vector.strides[0] * (axis == own) for axis in range(len(xi))]
        memory.empty(t.graph, tuple(lengths), vector.dtype)  # it refuses what is too large
        grids.append(memory.copy(t.graph, vector.view(lengths, strides), "C"))
    return tuple(grids)


def _merged(t: Tracer, array: Array, labels: list[str], result: list[str]) -> Array:
    """The view in which the axes of each label are one."""
    lengths = dict(zip(labels, array.shape, strict=True))
    if not all(t.graph.unify(lengths[x], dim) for x, dim in zip(labels, array.shape, strict=True)):
        raise WillRaise("a diagonal is taken of axes that differ in length")
    pairs = list(zip(labels, array.strides, strict=True))
    strides = [sum(stride for own, stride in pairs if own == label) for label in result]
    return array.view([lengths[label] for label in result], strides)


@handles(np.einsum)
def _einsum(t: Tracer, subscripts: Value, /, *operands: Value, **options: Value) -> Value:
    if type(subscripts := t.resolve(subscripts)) is not str:
        raise Unsupported("einsum is given its subscripts as lists")
    if len(operands) == 1 and not options:
        source = read.array(t, operands[0])
        sample = np.ones((1,) * source.ndim)
        if _views_its_operand(subscripts, sample):
            (labels,), result = array_shapes.einsum_labels(subscripts, [source.ndim])
            return _merged(t, source, labels, result)
    entry = Entry(array_shapes.einsum)
    if not options and (pattern := _tiny_products(t, subscripts, operands)):
        entry = entry._replace(shortcut=functools.partial(_past_subscripts, pattern))
    return array_calls.call(t, np.einsum, entry, (subscripts, *operands), options)


def _past_subscripts(pattern: batches.Pattern, _: str, a: Any, b: Any) -> Any:
    return pattern(a, b)


def _tiny_products(t: Tracer, subscripts: str, operands: Sequence[Value]) -> batches.Pattern | None:
    arrays = [*map(t.resolve, operands)]
    given, _, result = subscripts.replace(" ", "").replace("...", ".").partition("->")
    if [*map(type, arrays)] != [Array] * 2 or given.count(",") != 1:
        return None
    pattern = batches.for_einsum(subscripts, *given.split(","), result)
    return pattern if pattern and pattern.fits(*arrays) else None


def _views_its_operand(subscripts: str, sample: Any) -> bool:
    try:
        return np.einsum(subscripts, sample).base is sample
    except ValueError:
        return False


@handles(np.ndarray.diagonal)
def _diagonal(
    t: Tracer, array: Value, /, offset: Value = 0, axis1: Value = 0, axis2: Value = 1
) -> Value:
    source, shift = read.array(t, array), read.index(t, offset)
    axes = read.axes(t, (axis1, axis2), source.ndim)
    rest = views.transpose(source, [*(i for i in range(source.ndim) if i not in axes), *axes])
    corner = (0, shift) if t.guards.at_least(shift, 0) else (-shift, 0)
    rest = views.index(t.graph, rest, [..., *(slice(start, None) for start in corner)])
    rows, columns = rest.shape[-2:]
    length = columns if t.guards.at_least(rows, columns) else rows
    view = rest.view([*rest.shape[:-2], length], [*rest.strides[:-2], sum(rest.strides[-2:])])
    view.is_readonly = True
    return view


@handles(np.diag)
def _diag(t: Tracer, v: Value, k: Value = 0) -> Value:
    source, shift = read.array(t, v), read.index(t, k)
    if source.ndim not in (1, 2):
        raise WillRaise("diag takes a vector or a matrix")
    if source.ndim == 2:
        return _diagonal(t, source, shift)
    length = source.size + (shift if t.guards.at_least(shift, 0) else -shift)
    result = memory.zeros(t.graph, (length, length), source.dtype)
    diagonal = _diagonal(t, result, shift)
    memory.store(t.graph, diagonal.view(source.shape, diagonal.strides), source)
    return result


@handles(np.rot90)
def _rot90(t: Tracer, m: Value, k: Value = 1, axes: Value = (0, 1)) -> Value:
    array, turns = read.array(t, m), t.inputs.specialise(read.index(t, k)) % 4
    if len(plane := read.axes(t, read.shape(t, axes), array.ndim)) != 2:
        raise WillRaise("a rotation needs two axes")
    order = list(range(array.ndim))
    order[plane[0]], order[plane[1]] = plane[::-1]
    array = views.index(t.graph, array, [...])
    for _ in range(turns):
        flip = [slice(None, None, -1 if axis == plane[1] else 1) for axis in range(array.ndim)]
        array = views.transpose(views.index(t.graph, array, flip), order)
    return array


@handles(np.lib.stride_tricks.sliding_window_view)
def _sliding_windows(
    t: Tracer, x: Value, window_shape: Value, axis: Value = None, *, writeable: Value = False
) -> Value:
    read.expect(t, writeable=(writeable, False))
    array, window = read.array(t, x), read.shape(t, window_shape)
    axes, shape = read.axes(t, axis, array.ndim), list(array.shape)
    if len(axes) != len(window) or array.ndim + len(window) > MAX_DIMS:
        raise Unsupported("the window does not match the axes, or they are too many")
    for each, length in zip(axes, window, strict=True):
        if not (t.guards.at_least(length, 1) and t.guards.at_least(shape[each], length)):
            raise Unsupported("a window is empty or larger than the array")
        shape[each] -= length - 1
    view = array.view([*shape, *window], [*array.strides, *(array.strides[each] for each in axes)])
    view.is_readonly = True
    return view


@handles(np.broadcast_shapes)
def _broadcast_shapes(t: Tracer, *args: Value) -> Value:
    shapes = [read.shape(t, arg) for arg in args]
    if not all(t.guards.at_least(dim, 0) for shape in shapes for dim in shape):
        raise WillRaise("negative dimensions are not allowed")
    return broadcast_shapes(t.graph, shapes)
