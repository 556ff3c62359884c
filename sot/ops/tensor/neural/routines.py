"""Handing arrays to the routines of `c/neural/`, which take contiguous rows."""

from __future__ import annotations

from collections.abc import Sequence

from ...._cfast.kernels.neural import ROUTINES
from ....graph.arrays import Array, DType
from ....graph.graph import Graph
from ....graph.symbolic import Int, Shape, product
from ...operands import Operand, cast
from ...primitives import COPY, Routine
from ..layout import contiguous
from ..op import describe
from ..promotion import INT64, as_dtype


def run(
    graph: Graph,
    name: str,
    inputs: Sequence[Array],
    outputs: Sequence[Array],
    *options: Int,
    refusal: tuple[type[Exception], str] | None = None,
) -> None:
    routine = Routine(name, ROUTINES[name], options, refusal)
    graph.add(routine, inputs, outputs, can_fail=refusal is not None)


def float_dtype(name: str, x: Operand, *others: Operand) -> DType:
    """That of the tensors, which must be all float32 or all float64."""
    dtypes = {each.dtype for each in (x, *others) if isinstance(each, Array)}
    if not isinstance(x, Array) or len(dtypes) > 1 or x.dtype.char not in "fd":
        wanted = "tensors that are all float32 or all float64" if others else "float32 or float64"
        raise TypeError(f"{name} takes {wanted}; {describe(x, *others)}")
    return x.dtype


def require(holds: bool, name: str, rule: str, *inputs: Operand) -> None:
    if not holds:
        raise ValueError(f"{name}: {rule}; {describe(*inputs)}")


def has_shape(graph: Graph, x: Array, shape: Shape) -> bool:
    return x.ndim == len(shape) and all(map(graph.unify, x.shape, shape))


def require_alike(graph: Graph, name: str, x: Array, *others: Array) -> None:
    float_dtype(name, x, *others)
    is_alike = all(has_shape(graph, other, x.shape) for other in others)
    require(is_alike, name, "the shapes must be equal", x, *others)


def check_axis(name: str, x: Array, axis: int) -> int:
    require(-x.ndim <= axis < x.ndim, name, f"there is no axis {axis}", x)
    return axis % x.ndim


def innermost(ndim: int, axis: int) -> list[int]:
    """The order in memory that puts this axis last."""
    return [*range(axis), *range(axis + 1, ndim), axis]


def matrix(x: Array, rows: Int, width: Int) -> Array:
    """Dense memory, seen as rows."""
    return x.view((rows, width), (width * x.dtype.itemsize, x.dtype.itemsize))


def rows_along(graph: Graph, x: Array, axis: int) -> Array:
    """A row for each position on the other axes. It is a copy unless they lie so already."""
    rows = product(x.shape[:axis] + x.shape[axis + 1 :])
    return matrix(contiguous(graph, x, innermost(x.ndim, axis)), rows, x.shape[axis])


def new_along(graph: Graph, dtype: DType, shape: Shape, axis: int) -> tuple[Array, Array]:
    """A new array, and its rows."""
    result = graph.new_array(dtype, shape, innermost(len(shape), axis))
    return result, rows_along(graph, result, axis)


def flat(graph: Graph, x: Array) -> Array:
    return contiguous(graph, x).view((x.size,), (x.dtype.itemsize,))


def indices(graph: Graph, name: str, x: Array) -> Array:
    if x.dtype.kind not in "iu":
        raise TypeError(f"{name} takes its indices as ints; {describe(x)}")
    return flat(graph, cast(graph, x, INT64))


def filled(graph: Graph, value: Operand, dtype: DType, shape: Shape) -> Array:
    """A tensor as it is, or a number repeated."""
    if isinstance(value, Array):
        return value
    result = graph.new_array(dtype, shape)
    graph.add(COPY, [as_dtype(graph, value, dtype)], [result])
    return result


def number(graph: Graph, name: str, value: Operand, dtype: DType) -> Array:
    array = as_dtype(graph, value, dtype)
    require(all(map(graph.is_one, array.shape)), name, "a single number is needed", value)
    return array.view((), ()) if array.ndim else array
