"""Operations on whole windows. Elementwise ones gather into formulas, and each makes one pass."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._cfast.kernels.kernels import MAX_DIMS, has_cast
from ..._errors import Unsupported
from ...compiler.regions.language import Register, Request
from ...compiler.regions.services import Elements, Expression, Pass, Step
from ...compiler.scalars import arithmetic
from ...compiler.scalars.values import NUMBERS, PYTHON_INTS, Scalar, Word, is_python
from ...graph.arrays import DTYPES, DType, sort_axes
from ...ops import loops
from ...ops.calls import ordinary, rehearse
from ...ops.operands import cast_can_warn
from ...ops.primitives import COPY, Cast, Loop, Reduce, Where, is_numpys
from . import merging, scalars, windows
from .values import ARRAYS, Either, Formula, Value, Window, is_number, members

if TYPE_CHECKING:
    from .translator import Translator

Array = Window | Formula
_MAX_FORMULA = 48


class NotFusable(Unsupported):
    """NumPy itself may still be called for it."""


def is_array(value: Value) -> bool:
    return type(value) in ARRAYS


def _elements(r: Translator, value: Window | Scalar, axes: Sequence[int], ndim: int) -> Elements:
    if isinstance(value, Scalar):
        address, offset = windows.cell(r)
        windows.put(r, value, address, offset)
        return Elements(value.dtype, address, offset, (r.b.zero,) * len(axes), True)
    own = [r.b.zero if dim.value == 1 else step for dim, step, _ in windows.axes_of(value)]
    strides = [r.b.zero] * (ndim - len(own)) + own
    return Elements(value.dtype, value.address, r.b.zero, tuple(strides[axis] for axis in axes))


def _expression(r: Translator, value: Value, axes: Sequence[int], ndim: int) -> Expression:
    value = value.window or value if type(value) is Formula else value
    if type(value) is not Formula:
        return _elements(r, value, axes, ndim)
    operands = [_expression(r, operand, axes, ndim) for operand in value.operands]
    return (
        operands[0] if value.op is COPY else Step(value.op, operands, value.dtype, value.can_warn)
    )


def _visiting_order(shape: Sequence[Register], ranks: Sequence[int]) -> list[int]:
    order = windows.order_of(ranks)
    return [axis for axis in order if shape[axis].value != 1] or order[-1:]


def _write(r: Translator, target: Window, value: Value, is_new: bool) -> None:
    ndim, axes = len(target.shape), _visiting_order(target.shape, target.ranks)
    expression = _expression(r, value, axes, ndim)
    place = Elements(target.dtype, target.address, r.b.zero, tuple(target.strides[i] for i in axes))
    shape = [target.shape[axis] for axis in axes]
    if is_new:
        work = Pass("fills", shape, expression, place)
    else:
        strides = tuple(r.b.register() for _ in axes)
        result = place._replace(address=r.b.register(), strides=strides)
        kind = "copies" if type(value) is Window and ndim == 1 else "updates"
        work = Pass(kind, shape, expression, result, place)
        work.keeps_target = work.can_warn and r.has_read_since_checkpoint()
    r.b.serve(Request(work, work.reads))


def filled(r: Translator, window: Window, value: Value) -> Window:
    """A new window, given its contents."""
    _write(r, window, as_operand(r, value, window.dtype), True)
    return window


def evaluate(r: Translator, value: Array) -> Window:
    if isinstance(value, Window):
        return value
    if value.window is None:
        window = windows.allocate(r, value.dtype, value.shape, windows.order_of(value.ranks))
        _write(r, window, value, True)
        value.window = window
    return value.window


def _broadcast(r: Translator, arrays: Sequence[Array]) -> tuple[Register, ...]:
    """A size that is only found to be 1 as the loop runs is left to Python."""
    shape = [r.b.one] * max(len(array.shape) for array in arrays)
    if len(shape) > MAX_DIMS:
        raise Unsupported(f"an array has more than {MAX_DIMS} dimensions")
    for array in arrays:
        for axis, dim in enumerate(array.shape, len(shape) - len(array.shape)):
            if shape[axis].value != 1 and dim.value != 1:
                r.b.emit("require_equal", shape[axis], dim)
            if shape[axis].value == 1 or dim.value not in (None, 1):
                shape[axis] = dim
    return tuple(shape)


def _is_stretched(array: Array, shape: Sequence[Register]) -> bool:
    own = [dim for dim in array.shape if dim.value != 1]
    return len(own) < sum(dim.value != 1 for dim in shape)


def _formula(r: Translator, op: Any, operands: Sequence[Value], dtype: DType, warns: bool) -> Any:
    arrays = [operand for operand in operands if is_array(operand)]
    shape = _broadcast(r, arrays)
    operands = [
        evaluate(r, x)
        if type(x) is Formula and (_is_stretched(x, shape) or x.size > _MAX_FORMULA)
        else x
        for x in operands
    ]
    ranks = [
        [0] * (len(shape) - len(x.shape))
        + [rank * (dim.value != 1) for dim, rank in zip(x.shape, x.ranks, strict=True)]
        for x in arrays
    ]
    order = sort_axes(ranks)  # type: ignore[arg-type, unused-ignore]
    return Formula(op, operands, dtype, shape, windows.ranks_of(order), warns)


def cast(r: Translator, array: Array, dtype: DType) -> Array:
    if array.dtype.char == dtype.char:
        return array
    if dtype.type not in NUMBERS or not has_cast(array.dtype, dtype):
        raise NotFusable(f"an array is cast to {dtype}")
    can_warn = cast_can_warn(array.dtype, dtype)
    return _formula(r, Cast(array.dtype, dtype), [array], dtype, can_warn)  # type: ignore[no-any-return]


def copy(array: Array, order: Sequence[int]) -> Formula:
    return Formula(COPY, [array], array.dtype, array.shape, windows.ranks_of(order))


def as_operand(r: Translator, value: Value, dtype: DType) -> Value:
    if is_array(value):
        return cast(r, value, dtype)
    if not is_number(value := r.use(value)):
        raise NotFusable("an operand is neither an array nor a number")
    return scalars.convert(r, value, dtype)


def _promotes_as(value: Value) -> Any:
    if is_array(value) or not is_python(value.cls) or value.cls is bool:
        return value.dtype
    return int if value.cls is Word else value.cls


def _resolve(ufunc: np.ufunc, operands: Sequence[Value]) -> tuple[DType, ...]:
    given = [*map(_promotes_as, operands), None]
    if ufunc in loops.COMPARISONS and any(each is int for each in given):
        other = given[given[0] is int]
        if other is int or getattr(other, "kind", "") in ("i", "u"):
            given[:2] = [np.dtype(other)] * 2
    return tuple(map(ordinary, rehearse(ufunc.resolve_dtypes, tuple(given))))


def borrow(r: Translator, ufunc: np.ufunc, chars: str) -> Loop:
    if (loop := loops.find_loop(r.t.guards, ufunc, chars)) is None:
        raise NotFusable(f"{ufunc.__name__} has no loop to borrow")
    return loop


def find_loop(r: Translator, ufunc: np.ufunc, operands: Sequence[Value]) -> tuple[Loop, Any] | None:
    """The loop and its dtypes, or None if they depend on which members the operands are."""
    if not (is_numpys(ufunc) and ufunc.nout == 1 and ufunc.nin == len(operands)):
        raise NotFusable(f"{ufunc.__name__} is not a simple ufunc of NumPy's")
    if not all(is_array(x) or is_number(x) for x in operands):
        raise NotFusable("an operand is neither an array nor a number")
    choices: list[list[Value]] = [[]]
    for operand in operands:
        choices = [[*chosen, member] for chosen in choices for member in members(operand)]
    dtypes, *others = {"".join(x.char for x in _resolve(ufunc, chosen)) for chosen in choices}
    if others:
        return None
    if "e" in dtypes or ufunc.signature:
        raise NotFusable(f"{ufunc.__name__} has no loop to borrow")
    return borrow(r, ufunc, dtypes), [DTYPES[char] for char in dtypes]


def prepare(r: Translator, values: Sequence[Value]) -> list[Value]:
    return [x if is_array(x) else r.use(x) for x in map(r.adopt, values)]


def apply(r: Translator, ufunc: np.ufunc, operands: Sequence[Value]) -> Value:
    """A ufunc, of operands of which one at least is an array."""
    operands = prepare(r, operands)
    if (found := find_loop(r, ufunc, operands)) is None:
        return merging.dispatch(r, lambda *x: apply(r, ufunc, x), *map(r.use, operands))
    loop, dtypes = found
    if (ufunc.__name__ == "clip" and any(map(is_array, operands[1:]))) or (
        ufunc is np.power and not _is_plain_power(operands[1], dtypes[0])
    ):
        raise NotFusable("the loop's algorithm depends on the strides, or it may raise")
    if ufunc.__name__ == "clip":  # NumPy may give the limits of one element a stride
        r.b.emit("require", r.b.emit("not_equal_i", windows.product(r, operands[0].shape), 1))
    if ufunc is np.power and dtypes[0].kind in "iu":
        r.b.emit("require_between", scalars.to_index(r, operands[1]), 0, 2**62)
    inputs = [as_operand(r, *pair) for pair in zip(operands, dtypes, strict=False)]
    return _formula(r, loop, inputs, dtypes[-1], loops.can_warn(ufunc, dtypes))


def _is_plain_power(exponent: Value, dtype: DType) -> bool:
    return not is_array(exponent) and (dtype.kind in "fc" or scalars.is_index(exponent))


def where(r: Translator, condition: Value, yes: Value, no: Value) -> Value:
    operands = prepare(r, [condition, yes, no])
    if Either in map(type, operands):
        return merging.dispatch(r, lambda *x: where(r, *x), *map(r.use, operands))
    if not any(map(is_array, operands)) or not all(is_array(x) or is_number(x) for x in operands):
        raise NotFusable("where is given no array, or something other than numbers")
    examples = (
        np.ones(1, x.dtype) if is_array(x) else arithmetic.example(x.cls) for x in operands[1:]
    )
    dtype = ordinary(np.where(True, *examples).dtype)
    dtypes = DTYPES["?"], dtype, dtype
    for x in operands[1:] if dtype.char in "fF" else ():
        if type(x) is Scalar and x.cls in PYTHON_INTS:  # a huge one is rounded once, not twice
            r.b.emit("require_between", scalars.to_index(r, x), -(2**53), 2**53)
    inputs = [as_operand(r, *pair) for pair in zip(operands, dtypes, strict=True)]
    return _formula(r, Where(dtype), inputs, dtype, False)


def assign(r: Translator, target: Window, value: Value) -> None:
    """`target[...] = value`"""
    (value,) = prepare(r, [value])
    if is_array(value):
        if value.dtype != target.dtype and len(target.shape) == 1 and type(value) is Window:
            r.b.emit("require", _are_apart(r, target, value))  # NumPy casts as it goes
        if len(value.shape) > len(target.shape):
            raise Unsupported("a value has more axes than the array that it is assigned to")
        for dim, full in zip(reversed(value.shape), reversed(target.shape), strict=False):
            if dim.value != 1:
                r.b.emit("require_equal", dim, full)
        if _is_stretched(value, target.shape):
            value = evaluate(r, value)
    value = as_operand(r, value, target.dtype)
    with r.writing(target):
        _write(r, target, value, False)


def _extent(r: Translator, vector: Window) -> tuple[Register, Register]:
    """The address of its lowest byte, and of the one after its highest."""
    emit, first = r.b.emit, vector.address
    last = emit("plus", first, emit("times", emit("minus", vector.shape[0], 1), vector.strides[0]))
    is_backwards = emit("less_i", last, first)
    low, high = (emit("select_i", is_backwards, *ends) for ends in ((last, first), (first, last)))
    return low, emit("plus", high, vector.dtype.itemsize)


def _are_apart(r: Translator, a: Window, b: Window) -> Register:
    (a_low, a_high), (b_low, b_high) = _extent(r, a), _extent(r, b)
    emit = r.b.emit
    return emit("or", emit("less_equal_i", a_high, b_low), emit("less_equal_i", b_high, a_low))


def assign_result(r: Translator, target: Window, result: Value) -> Window:
    """For `out` and for operators like `+=`, which only cast within a kind."""
    if not is_array(result) or not np.can_cast(result.dtype, target.dtype, "same_kind"):
        raise Unsupported("a result cannot be cast to its output")
    if result.dtype.kind == "c" and repr(getattr(result, "op", "")) in ("multiply", "square"):
        # In place, NumPy rounds the product of one element in another way.
        r.b.emit("require", r.b.emit("not_equal_i", windows.product(r, target.shape), 1))
    assign(r, target, result)
    return target


def _require_one_run(r: Translator, window: Window, axes: Sequence[int]) -> None:
    """NumPy adds up what is not evenly spaced one buffer at a time, which rounds differently."""
    emit, guards, is_even = r.b.emit, r.t.guards, r.b.one
    for outer, inner in itertools.pairwise(axes):
        stride = emit("times", window.strides[inner], window.shape[inner])
        is_even = emit("and", is_even, emit("equal_i", window.strides[outer], stride))
    if is_even.value != 1:
        room = guards.pin_equal(guards.call(np.getbufsize))
        emit(
            "require",
            emit("or", is_even, emit("less_i", windows.product(r, window.shape), room + 1)),
        )


def reduce(r: Translator, ufunc: np.ufunc, array: Array, axes: Sequence[int], keep: bool) -> Value:
    """In NumPy's order. The axes must be neighbours in memory."""
    dtype = ordinary(ufunc.reduce(np.ones(1, array.dtype)).dtype)
    order = _visiting_order(array.shape, array.ranks)
    places = [place for place, axis in enumerate(order) if axis in axes]
    is_regular = places and places[-1] - places[0] < len(places)
    if not is_regular or dtype.kind == "c" or any(array.ranks[axis] <= 0 for axis in order):
        raise NotFusable("the order of this reduction is NumPy's to choose")
    if ufunc is np.add and dtype.kind == "f" and type(array) is Window and len(places) > 1:
        _require_one_run(r, array, [order[place] for place in places])
    loop = borrow(r, ufunc, dtype.char * 3)
    kept = [axis for axis in range(len(array.shape)) if keep or axis not in axes]
    if kept:
        shape = [r.b.one if axis in axes else array.shape[axis] for axis in kept]
        result = windows.allocate(r, dtype, shape, windows.order_of([array.ranks[i] for i in kept]))
        address = result.address
    else:
        address = r.b.emit("plus", *windows.cell(r))
    work = Pass(
        "sums" if ufunc is np.add else "reduces",
        [array.shape[axis] for axis in order],
        _expression(r, cast(r, array, dtype), order, len(array.shape)),
        Elements(dtype, address, r.b.zero, ()),
        reduction=Reduce(loop, range(len(order)), places),
    )
    r.b.serve(Request(work, work.reads))
    return result if kept else windows.load(r, dtype, address, r.b.zero)
