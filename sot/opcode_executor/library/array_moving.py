"""Functions that only move elements about, restated as copies between views."""

from __future__ import annotations

import itertools
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._cfast.kernels import MAX_DIMS
from ..._errors import Unsupported, WillRaise
from ...graph.arrays import Array
from ...graph.symbolic import Int, Shape
from ...ops import memory, views
from ...ops.operands import Weak, broadcast_shapes
from ...ops.primitives import COPY
from ..protocols import calls, constants, containers
from ..values import ListValue, Value
from . import array_arguments as read
from . import array_calls, array_shapes
from .array_calls import Entry, dims
from .registry import handles

if TYPE_CHECKING:
    from ..tracer import Tracer


def _window(array: Array, starts: Shape, shape: Shape) -> Array:
    shift = sum(start * stride for start, stride in zip(starts, array.strides, strict=True))
    return array.view(shape, array.strides, shift)


def _pieces(t: Tracer, length: Int, shift: Int) -> list[tuple[Int, Int, Int]]:
    """Where each part of a rolled axis comes from, where it goes, and its length."""
    at_least = t.guards.at_least
    if shift == 0 or not at_least(length, 1):
        return [(0, 0, length)]
    if isinstance(shift, int) and at_least(length, abs(shift)):
        shift = shift if shift > 0 else length + shift
    elif isinstance(shift, int) and isinstance(length, int):
        shift %= length
    else:
        shift = t.guards.modulo(shift, length)
    return [(0, shift, length - shift), (length - shift, 0, shift)]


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
    parts = [_pieces(t, dim, step) for dim, step in zip(source.shape, shifts, strict=True)]
    for corner in itertools.product(*parts):
        origin, goal, shape = (tuple(piece[i] for piece in corner) for i in range(3))
        t.graph.add(COPY, [_window(source, origin, shape)], [_window(result, goal, shape)])
    return result


def _widths(pad_width: Any, ndim: int) -> list[Shape]:
    """For each axis, how much goes before and how much after."""
    rows = pad_width if len(dims(pad_width)) == 2 else [pad_width]
    pairs = [array_shapes.as_shape(row) for row in rows] if isinstance(rows, tuple | list) else []
    if len(pairs) not in (1, ndim) or {len(pair) for pair in pairs} not in ({1}, {2}):
        raise Unsupported("the widths of a padding are not ints or pairs of them")
    return [pair * (2 // len(pair)) for pair in pairs] * (ndim // len(pairs))


def _padded(array: Any, pad_width: Any, mode: Any = None, **options: Any) -> Shape:
    pairs = zip(dims(array), _widths(pad_width, len(dims(array))), strict=True)
    return tuple(dim + sum(widths) for dim, widths in pairs)


def _ints(t: Tracer, value: Value) -> Any:
    if isinstance(value := t.resolve(value), tuple | ListValue):
        return [_ints(t, item) for item in containers.items(t, value)]
    return read.shape(t, value)[0]


@handles(np.pad)
def _pad(
    t: Tracer, array: Value, pad_width: Value, mode: Value = "constant", **options: Value
) -> Value:
    source, graph = read.array(t, array), t.graph
    if constants.of(t, mode) == "empty":
        raise Unsupported("a padding is left unset")
    fill = t.resolve(options.get("constant_values", 0))
    is_simple = type(fill) is int or (type(fill) is float and source.dtype.char in "dD")
    is_simple = is_simple and (fill in (0, 1) or source.dtype.char in "ldD") and source.ndim > 0
    if not is_simple or constants.of(t, mode) != "constant" or options.keys() - {"constant_values"}:
        entry = Entry(_padded, warns=True)
        return array_calls.call(t, np.pad, entry, (source, pad_width, mode), options)
    widths = _widths(_ints(t, pad_width), source.ndim)
    if not all(t.guards.at_least(width, 0) for pair in widths for width in pair):
        raise WillRaise("a width is negative")
    order = memory.order_like(graph, source, "A")
    result = memory.empty(graph, _padded(source, widths), source.dtype, order)
    inner = result
    for axis, (before, after) in enumerate(widths):
        length = source.shape[axis]
        sides = [(0, before), (before + length, after), (before, length)]
        *borders, inner = (
            inner.view(array_shapes.along(inner, axis, n), inner.strides, at * inner.strides[axis])
            for at, n in sides
        )
        for border in borders:
            if border.size != 0:
                memory.assign(graph, border, Weak(type(fill), fill))
    graph.add(COPY, [source], [inner])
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
    return array_calls.call(
        t, np.einsum, Entry(array_shapes.einsum), (subscripts, *operands), options
    )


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
    if len(plane := read.axes(t, axes, array.ndim)) != 2:
        raise WillRaise("a rotation needs two axes")
    order = list(range(array.ndim))
    order[plane[0]], order[plane[1]] = plane[::-1]
    array = views.index(t.graph, array, [...])
    for _ in range(turns):
        flip = [slice(None, None, -1 if axis == plane[1] else 1) for axis in range(array.ndim)]
        array = views.transpose(views.index(t.graph, array, flip), order)
    return array


@handles(np.lib.stride_tricks.sliding_window_view)
def _sliding_windows(t: Tracer, x: Value, window_shape: Value, axis: Value = None) -> Value:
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
