"""NumPy's functions that are written in Python, as the operations that they come down to."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np
from numpy._core import umath

from ...compiler.scalars.values import Scalar, Word
from . import arrays, callouts, operators, products, scalars, windows
from .arrays import NotFusable, is_array
from .functions import handles
from .numpy_functions import as_array, axes_of, both, call_ufunc, reduce
from .outside import invariant
from .values import Display, Slice, Value, Window, is_number, members

if TYPE_CHECKING:
    from .translator import Translator

_CLIP: np.ufunc = vars(umath)["clip"]


def _reals(r: Translator, value: Value) -> Any:
    """An array of floats, or a float."""
    (value,) = arrays.prepare(r, [value])
    if not (is_array(value) or is_number(value)) or any(
        x.dtype.kind != "f" for x in members(value)
    ):
        raise NotFusable("a function is given something other than floats")
    return value


def _cut(r: Translator, array: Window, axis: int, start: Value, stop: Value) -> Any:
    return operators.get_item(r, array, (*[Slice(None, None)] * axis, Slice(start, stop)))


def _average(r: Translator, array: Any, axis: Value, keepdims: Value, ddof: Value = 0) -> Value:
    count = windows.product(r, [array.shape[each] for each in axes_of(r, array, axis)])
    count = r.b.emit("checked_subtract", count, scalars.to_index(r, ddof), 1)
    r.b.emit("require_between", count, 1, 2**62)  # or NumPy warns
    total = reduce(r, np.sum, array, axis, keepdims=keepdims)
    mean = operators.binary(r, "/", total, Scalar(np.intp, count))
    return arrays.as_operand(r, mean, array.dtype)


@handles(*both("mean"))
def _mean(
    r: Translator, _: Any, array: Value, /, axis: Value = None, *, keepdims: Value = False
) -> Value:
    return _average(r, _reals(r, as_array(r, array)), axis, keepdims)


@handles(*both("var", "std"))
def _spread(
    r: Translator,
    function: Any,
    array: Value,
    /,
    axis: Value = None,
    *,
    ddof: Value = 0,
    keepdims: Value = False,
) -> Value:
    array = r.use(_reals(r, as_array(r, array)))
    mean = _average(r, array, axis, axis is not None)
    squares = arrays.apply(r, np.square, [arrays.apply(r, np.subtract, [array, mean])])
    variance = _average(r, squares, axis, keepdims, ddof)
    return call_ufunc(r, np.sqrt, [variance], {}) if function.__name__ == "std" else variance


@handles(*both("round", "around"))
def _round(r: Translator, _: Any, value: Value, /) -> Value:
    return call_ufunc(r, np.rint, [_reals(r, value)], {})


@handles(*both("clip"))
def _clip(r: Translator, _: Any, value: Value, low: Value, high: Value, /) -> Value:
    operands = [_reals(r, value), *arrays.prepare(r, [low, high])]
    if not all(map(is_number, operands[1:])):
        raise NotFusable("the limits are not numbers")
    if is_array(operands[0]):
        return arrays.apply(r, _CLIP, operands)
    number = call_ufunc(r, np.positive, operands[:1], {})  # even Python's promotes as NumPy's
    return callouts.call(r, _CLIP, [number, *operands[1:]])


@handles(np.diff)
def _diff(r: Translator, _: Any, array: Value, /, *, axis: Value = -1) -> Value:
    if (array := r.use(as_array(r, array))).char == "?":
        raise NotFusable("the differences are of bools")
    (along,) = axes_of(r, array, (axis,))
    ends = _cut(r, array, along, 1, None), _cut(r, array, along, None, -1)
    return arrays.apply(r, np.subtract, ends)


@handles(np.roll)
def _roll(r: Translator, _: Any, array: Value, /, shift: Value, axis: Value = None) -> Value:
    array = r.use(as_array(r, array))
    axes = axes_of(r, array, axis)
    if len(axes) != 1 or not scalars.is_index(shift := r.use(shift)):
        raise NotFusable("an array is not rolled along one axis")
    size = array.shape[along := axes[0]]
    shift = r.b.emit("modulo", scalars.to_index(r, shift), size)
    moved, kept = Scalar(int, shift), Scalar(int, r.b.emit("minus", size, shift))
    result = windows.allocate(r, array.dtype, array.shape, windows.order_of(array.ranks))
    arrays.filled(r, _cut(r, result, along, moved, None), _cut(r, array, along, None, kept))
    arrays.filled(r, _cut(r, result, along, None, moved), _cut(r, array, along, kept, None))
    return result


@handles(np.concatenate, np.hstack)
def _join(r: Translator, _: Any, parts: Value, /) -> Value:
    parts = parts.items if type(parts) is Display else parts
    parts = [r.use(as_array(r, part)) for part in parts] if type(parts) is tuple else []
    if len({part.char for part in parts}) != 1 or any(len(part.shape) > 1 for part in parts):
        raise NotFusable("the arrays are not vectors of one dtype")
    starts = [r.b.zero]
    for part in parts:
        starts.append(r.b.emit("checked_add", starts[-1], part.shape[0], 1))
    result = windows.allocate(r, parts[0].dtype, starts[-1:])
    for part, start in zip(parts, starts, strict=False):
        place = _cut(r, result, 0, Scalar(int, start), None)
        arrays.filled(r, place._replace(shape=part.shape), part)
    return result


@handles(np.append)
def _append(r: Translator, _: Any, arr: Value, values: Value) -> Value:
    array, more = r.use(as_array(r, arr)), r.use(values)
    if type(more) is Scalar and more.cls is not Word and more.dtype.char == array.char:
        more = operators.from_items(r, (more,))
    return _join(r, None, (array, more))


@handles(np.eye, np.identity)
def _identity(r: Translator, _: Any, size: Value, /) -> Value:
    size = Scalar(int, scalars.to_index(r, size))
    r.b.emit("require_between", size.real, 1, 2**30)
    result = arrays.filled(r, windows.allocate(r, np.dtype(float), [size.real] * 2), r.number(0))
    step = r.b.emit("plus", *result.strides)
    arrays.filled(r, windows.view(r, result, [(size.real, step, 1)]), r.number(1))
    return result


@handles(np.cross)
def _cross(r: Translator, _: Any, a: Value, b: Value, /) -> Value:
    vectors = [r.use(_reals(r, as_array(r, x))) for x in (a, b)]
    if any(len(x.shape) > 1 or x.shape[0].value not in (None, 3) for x in vectors):
        raise NotFusable("a cross product is of something other than two vectors in space")
    a, b = (operators.unpack(r, vector, 3) for vector in vectors)
    terms = [
        [scalars.binary(r, "*", a[i], b[j]) for i, j in (pair, pair[::-1])]
        for pair in ((1, 2), (2, 0), (0, 1))
    ]
    return operators.from_items(r, tuple(scalars.binary(r, "-", *pair) for pair in terms))


@handles(np.outer)
def _outer_product(r: Translator, _: Any, a: Value, b: Value, /) -> Value:
    return _outer(r, None, np.multiply, a, b)


@handles(np.ufunc.outer)
def _outer(r: Translator, _: Any, ufunc: np.ufunc, a: Value, b: Value, /) -> Value:
    a, b = (r.use(as_array(r, x)) for x in (a, b))
    if len(a.shape) + len(b.shape) != 2 or ufunc is np.power:
        raise NotFusable("outer is given more than vectors")
    column = operators.get_item(r, a, (slice(None), None))
    return arrays.apply(r, ufunc, [column, operators.get_item(r, b, None)])


@handles(np.linalg.norm)
def _norm(r: Translator, _: Any, x: Value, /, *, axis: Value = None) -> Value:
    x = r.use(_reals(r, as_array(r, x)))
    if axis is not None and type(invariant(r.adopt(axis))) is int:
        total = reduce(r, np.sum, arrays.apply(r, np.multiply, [x, x]), axis)
        return call_ufunc(r, np.sqrt, [total], {})
    if axis is not None or len(x.shape) > 1 or x.ranks[0] <= 0:
        raise NotFusable("the norm is not that of a vector")
    if x.strides[0].value != x.dtype.itemsize:
        x = arrays.evaluate(r, arrays.copy(x, [0]))
    return call_ufunc(r, np.sqrt, [products.dot(r, x, x)], {})
