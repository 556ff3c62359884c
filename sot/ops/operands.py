"""What elementwise operations take: arrays, and Python numbers, which have no dtype."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any, NamedTuple, TypeAlias

import numpy as np

from .._cfast.kernels.kernels import MAX_DIMS, has_cast
from .._errors import Unsupported, WillRaise
from ..graph.arrays import DTYPES, Array, Buffer, DType, sort_axes
from ..graph.graph import Graph, Note
from ..graph.symbolic import Int, Shape, SymInt, hint
from .calls import call, rehearse_quietly
from .primitives import COPY, Cast
from .views import transpose

_OVERFLOW = 2
_EXACT_IN_A_DOUBLE = 2**53


class Weak(NamedTuple):
    """A Python number: a constant, a symbolic int, or the input that holds a float or complex."""

    kind: type
    value: Any


Operand: TypeAlias = "Array | Weak"


def scalar_input(origin: Any, dtype: DType) -> Array:
    return Array(Buffer(dtype, (), (), -1, origin), is_scalar=True)


def scalar_constant(graph: Graph, value: np.generic) -> Array:
    return scalar_input(graph.assume.input(value), DTYPES[value.dtype.char])


def as_argument(operand: Operand) -> Any:
    """The operand as `call` takes it, with a Python number left for NumPy to convert."""
    return operand.value if isinstance(operand, Weak) else operand


def example(operand: Operand) -> Any:
    """A harmless value that promotes as the operand does."""
    if isinstance(operand, Weak):
        return operand.kind(1)
    return operand.dtype.type(1) if operand.is_scalar else np.ones(1, operand.dtype)


def broadcast(graph: Graph, arrays: Sequence[Array]) -> tuple[Shape, list[Array]]:
    """The common shape, and the arrays with a constant 1 for each axis that is stretched."""
    shape = arrays[0].shape
    if all(array.shape == shape or not array.shape for array in arrays):
        return shape, list(arrays)
    dims: list[Int] = [1] * max(array.ndim for array in arrays)
    if len(dims) > MAX_DIMS:
        raise Unsupported(f"arrays of more than {MAX_DIMS} dimensions are not compiled")
    for array in arrays:
        for axis, dim in enumerate(array.shape, len(dims) - array.ndim):
            if dims[axis] == 1 or (hint(dim) != 1 and graph.is_one(dims[axis])):
                dims[axis] = dim
            elif hint(dim) == 1 and hint(dims[axis]) != 1:
                graph.is_one(dim)
            elif dim != 1 and not graph.unify(dims[axis], dim):
                raise WillRaise("the operands cannot be broadcast together")
    fitted = []
    for array in arrays:
        pairs = zip(array.shape, dims[len(dims) - array.ndim :], strict=True)
        own = tuple(dim if hint(dim) == hint(full) else 1 for dim, full in pairs)
        fitted.append(array if own == array.shape else array.view(own, array.strides))
    return tuple(dims), fitted


def broadcast_shapes(graph: Graph, shapes: Sequence[Shape]) -> Shape:
    stand_ins = [Array(Buffer(DTYPES["?"], shape, (0,) * len(shape), -1)) for shape in shapes]
    return broadcast(graph, sorted(stand_ins, key=lambda x: -x.ndim))[0] if shapes else ()


def telling_strides(graph: Graph, array: Array, ndim: int) -> Shape:
    """Its strides, for ordering axes by. A size of 0 or 1 has no say, so it may not grow."""
    if SymInt not in map(type, array.shape):
        return array.broadcast_strides(ndim)
    strides = list(array.broadcast_strides(ndim))
    for axis, dim in enumerate(array.shape, ndim - array.ndim):
        if isinstance(dim, SymInt) and dim.hint <= 1 and graph.assume.at_least(1, dim):
            strides[axis] = 0
    return tuple(strides)


def common_order(graph: Graph, arrays: Sequence[Array], ndim: int) -> Sequence[int]:
    """The memory order of a ufunc's result."""
    if ndim < 2:
        return range(ndim)
    return sort_axes([telling_strides(graph, array, ndim) for array in arrays])


def refuse_complex_to_real(source: DType, target: DType) -> None:
    if source.kind == "c" and target.kind not in "cb":
        raise Unsupported("a cast from complex discards the imaginary part, with a warning")


def cast_can_warn(source: DType, target: DType) -> bool:
    refuse_complex_to_real(source, target)
    inexact = source.kind in "fc" and target.kind != "b" and source.char != target.char
    return inexact or (target.char == "e" and source.itemsize > 1 and source.char != "e")


def cast(graph: Graph, array: Array, dtype: DType, note: Note | None = None) -> Array:
    """The array as this dtype, for use as an operand: itself, if it needs no conversion."""
    if array.dtype.char == dtype.char:
        return array
    result = graph.new_array(dtype, array.shape, common_order(graph, [array], array.ndim))
    return cast_into(graph, array, result, note)


def cast_into(graph: Graph, array: Array, result: Array, note: Note | None = None) -> Array:
    can_warn = cast_can_warn(array.dtype, result.dtype)
    if has_cast(array.dtype, result.dtype):
        note = (note or graph.note("cast")) if can_warn else None
        graph.add(Cast(array.dtype, result.dtype), [array], [result], note)
        return result
    # Asking for C order, through a transpose, leaves no doubt about the layout.
    order = common_order(graph, [result], result.ndim)
    source = transpose(array, order) if order else array
    dense = graph.new_array(result.dtype, source.shape)
    call(graph, dense, np.array, source, result.dtype, order="C")
    graph.add(COPY, [dense], [transpose(result, order)])
    return result


def convert(graph: Graph, operand: Operand, dtype: DType, note: Note | None = None) -> Array:
    """Give an operand the dtype that an operation wants, by NumPy's rules for each kind."""
    if isinstance(operand, Array):
        return cast(graph, operand, dtype, note)
    kind, value = operand
    if kind is complex and dtype.kind != "c":
        raise Unsupported("a complex number is used as a real one")
    if isinstance(value, SymInt):
        return _convert_symbol(graph, value, dtype)
    if type(value) is kind is float and dtype.char == "d":
        return scalar_constant(graph, np.float64(value))
    if type(value) is kind:
        try:
            return scalar_constant(graph, rehearse_quietly(np.array, value, dtype)[()])
        except WillRaise:
            raise
        except Unsupported:  # it overflows, which every call must report
            value = graph.assume.input(value)
    if kind is int or dtype.kind in "iu":
        return convert_checked(graph, value, dtype)
    number = scalar_input(value, np.dtype(kind))
    narrows = dtype.char in "efF"
    return cast(graph, number, dtype, graph.note("cast", _OVERFLOW) if narrows else None)


def _convert_symbol(graph: Graph, value: SymInt, dtype: DType) -> Array:
    low, high = -_EXACT_IN_A_DOUBLE, _EXACT_IN_A_DOUBLE
    if dtype.kind in "iu":
        low, high = np.iinfo(dtype).min, np.iinfo(dtype).max
    if (low > -(2**63) and not graph.assume.at_least(value, low)) or (
        high < 2**63 - 1 and not graph.assume.at_least(high, value)
    ):
        raise WillRaise(f"{value.hint} is out of bounds for {dtype}")
    return cast(graph, scalar_input(value, DTYPES["l"]), dtype)


def convert_checked(graph: Graph, number: Any, dtype: DType) -> Array:
    """Convert as an assignment does, which refuses a number that does not fit."""
    return call(graph, graph.new_array(dtype, ()), _assigned, number, dtype)


def _assigned(number: Any, dtype: DType) -> Any:
    array = np.empty((), dtype)
    array[()] = number
    return array
