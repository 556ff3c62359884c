"""Reshaping, joining and selecting from arrays."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy.lib.array_utils import normalize_axis_index, normalize_axis_tuple

from ...._errors import Unsupported, WillRaise
from ...._missing import MISSING
from ....graph.arrays import Array
from ....graph.symbolic import Shape
from ....ops import elementwise, memory, views
from ....ops.calls import ordinary, rehearse
from ....ops.operands import example
from ....ops.routines import try_out
from ...interpreter.values import ListValue, Value, type_of
from ...protocols import calls, constants, containers, iteration
from ...protocols.numbers import PYTHON_NUMBERS
from ..registry import handles, handles_each, pure
from . import arguments as read

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer

pure(normalize_axis_index, normalize_axis_tuple)


def _reshaped(t: Tracer, array: Array, shape: Shape) -> Array:
    view = views.reshape(t.graph, array, shape)
    view = view or views.reshape(t.graph, memory.copy(t.graph, array, "C"), shape)
    assert view is not None
    return view


@handles(np.ndarray.reshape)
def _reshape(
    t: Tracer, array: Value, /, *shape: Value, order: Value = "C", copy: Value = None
) -> Value:
    read.expect(t, order=(order, "C", "F"), copy=(copy, None, True))
    if not shape:
        raise WillRaise("reshape is given no shape")
    source = read.array(t, array)
    dims = views.complete_shape(
        t.graph, read.shape(t, shape[0] if len(shape) == 1 else shape), source.size
    )
    if t.resolve(copy):
        source = memory.copy(t.graph, source, t.resolve(order))
    if t.resolve(order) == "C":
        return _reshaped(t, source, dims)
    return _reversed(_reshaped(t, _reversed(source), dims[::-1]))


def _reversed(array: Array) -> Array:
    return views.transpose(array, range(array.ndim)[::-1])


@handles_each(np.ndarray.ravel, np.ndarray.flatten)
def _ravel(t: Tracer, method: Any, array: Value, /, order: Value = "C") -> Value:
    read.expect(t, order=(order, "C", "F", "A", "K"))
    source, order = read.array(t, array), t.resolve(order)
    in_order = views.transpose(source, memory.order_like(t.graph, source, order))
    has_gaps = order == "K" and source.ndim > 1 and not views.is_contiguous(t.graph, in_order)
    if has_gaps and not all(t.guards.at_least(stride, 1) for stride in source.strides):
        raise Unsupported("an array that repeats or runs backwards is flattened in memory order")
    source = in_order
    if method is np.ndarray.ravel and views.is_contiguous(t.graph, source):
        return source.view([source.size], [source.dtype.itemsize])
    flat = memory.empty(t.graph, (source.size,), source.dtype)
    memory.store(t.graph, _reshaped(t, flat, source.shape), source)
    return flat


@handles(np.ndarray.transpose)
def _transpose(t: Tracer, array: Value, /, *axes: Value) -> Value:
    source = read.array(t, array)
    given = t.resolve(axes[0]) if len(axes) == 1 else axes or None
    if given is None:
        return _reversed(source)
    if len(order := read.axes(t, given, source.ndim)) != source.ndim:
        raise WillRaise("the axes do not match the array")
    return views.transpose(source, order)


@handles(np.ndarray.swapaxes)
def _swapaxes(t: Tracer, array: Value, first: Value, second: Value, /) -> Value:
    source = read.array(t, array)
    order, a, b = (
        list(range(source.ndim)),
        read.axis(t, first, source.ndim),
        read.axis(t, second, source.ndim),
    )
    order[a], order[b] = b, a
    return views.transpose(source, order)


@handles(np.ndarray.squeeze)
def _squeeze(t: Tracer, array: Value, /, axis: Value = None) -> Value:
    source = read.array(t, array)
    if isinstance(t.resolve(axis), ListValue):
        raise WillRaise("the axes are given as a list")
    asked = read.axes(t, axis, source.ndim)
    dropped = [each for each in asked if t.guards.equal(source.shape[each], 1)]
    if t.resolve(axis) is not None and dropped != asked:
        raise WillRaise("an axis to be squeezed is longer than 1")
    kept = [each for each in range(source.ndim) if each not in dropped]
    return views.transpose(source, kept) if dropped else source


@handles(np.broadcast_to)
def _broadcast_to(t: Tracer, array: Value, shape: Value, subok: Value = False) -> Value:
    read.flag(t, subok)
    return views.broadcast_to(t.graph, read.array(t, array), read.shape(t, shape))


@handles(np.ndarray.view)
def _view(t: Tracer, array: Value, /, dtype: Value = MISSING) -> Value:
    source = read.array(t, array)
    given = source.dtype if dtype is MISSING else constants.of(t, dtype)
    if isinstance(given, type) and np.ndarray in given.__mro__[1:]:
        raise Unsupported("an array is viewed as a subclass")
    wanted = source.dtype if given is np.ndarray else rehearse(np.dtype, given)
    if wanted.itemsize != source.dtype.itemsize or wanted.alignment > source.dtype.alignment:
        raise Unsupported("an array is viewed with elements of another size")
    if wanted.kind == "b" != source.dtype.kind:
        raise Unsupported("bytes other than 0 and 1 may be viewed as bools")
    return views.reinterpret(source, ordinary(wanted.base), inner=wanted.shape)


def _arrays(t: Tracer, sequence: Value) -> list[Array]:
    sequence = t.resolve(sequence)
    items = (iteration.collect if type(sequence) is Array else containers.items)(t, sequence)
    if not items:
        raise WillRaise("there are no arrays to join")
    return [read.array(t, item) for item in items]


@handles(np.append)
def _append(t: Tracer, arr: Value, values: Value, axis: Value = None) -> Value:
    parts = [read.array(t, part) for part in (arr, values)]
    if t.resolve(axis) is not None:
        return _concatenate(t, tuple(parts), axis)
    examples = [
        example(read.operand(t, given) if type_of(t.resolve(given)) in PYTHON_NUMBERS else part)
        for given, part in zip((arr, values), parts, strict=True)
    ]
    try_out(np.append, examples, {})  # from NumPy 2.6, a Python number may draw a warning
    return _concatenate(t, tuple(_reshaped(t, part, (part.size,)) for part in parts))


@handles(np.concatenate, np.concatenate.__wrapped__)  # type: ignore[attr-defined, unused-ignore]
def _concatenate(
    t: Tracer,
    arrays: Value,
    /,
    axis: Value = 0,
    out: Value = None,
    *,
    dtype: Value = None,
    casting: Value = "same_kind",
) -> Value:
    read.expect(t, casting=(casting, "same_kind", "unsafe"))
    parts, wanted, target = _arrays(t, arrays), read.dtype(t, dtype), read.out(t, out)
    if target is not None:
        read.expect(t, dtype=(dtype, None))
        wanted = target.dtype
    if t.resolve(axis) is None:
        if any(not part.ndim for part in parts):
            raise Unsupported("scalars are concatenated")
        parts, axis = [_reshaped(t, part, (part.size,)) for part in parts], 0
    rule = constants.of(t, casting)
    if wanted is not None and not all(np.can_cast(part.dtype, wanted, rule) for part in parts):
        raise WillRaise(f"an array cannot be cast to {wanted}")
    return memory.concatenate(t.graph, parts, read.axis(t, axis, parts[0].ndim), wanted, target)


@handles(np.stack)
def _stack(t: Tracer, arrays: Value, axis: Value = 0, out: Value = None, **options: Value) -> Value:
    """NumPy's own puts the shapes in a set, which would tie the graph to one size."""
    parts = _arrays(t, arrays)
    if any(part.ndim != parts[0].ndim for part in parts) or options.keys() - {"dtype", "casting"}:
        raise WillRaise("the arrays or the options do not suit stack")
    position = read.axis(t, axis, parts[0].ndim + 1)
    widened = tuple(views.index(t.graph, part, [*[slice(None)] * position, None]) for part in parts)
    return _concatenate(t, widened, position, out, **options)


@handles(np.where)
def _where(t: Tracer, condition: Value, yes: Value = MISSING, no: Value = MISSING, /) -> Value:
    if yes is MISSING:
        return calls.call(t, np.ndarray.nonzero, [read.array(t, condition)])
    if no is MISSING:
        raise WillRaise("where is given one choice")
    return elementwise.where(t.graph, *(read.operand(t, value) for value in (condition, yes, no)))
