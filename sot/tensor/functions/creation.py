"""New tensors: filled, counting, and shaped like matrices."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...ops.tensor import elementwise, sequences, views, writes
from ...ops.tensor.promotion import BOOL, INT64
from ..core import Tensor
from ..dtypes import default_dtype, numpy_dtype
from ..places import check_place
from ..tracing.symbols import Symbolic, kind_of
from .arguments import as_tensor, integer, operand, require, shape_and_dtype, shape_of
from .conversion import astype, clone, to_tensor
from .registry import alias, function, method, named, public, takes_any_float


@function
@takes_any_float
def full(
    shape: Any,
    fill_value: Any,
    dtype: Any = None,
    name: str | None = None,
    *,
    device: Any = None,
    requires_grad: bool = False,
) -> Tensor:
    if device is not None:
        check_place(device)
    value = operand(float(fill_value) if isinstance(fill_value, str) else fill_value)
    if dtype is None and kind_of(value) in (bool, complex):
        dtype = BOOL if kind_of(value) is bool else "complex128"
    if isinstance(value, Tensor):
        value = views.reshape(views.detach(value), shape=())
    result = writes.full(value, shape=shape_of(shape), dtype=numpy_dtype(dtype))
    if requires_grad:
        result.stop_gradient = False
    return result


def fill_constant(shape: Any, dtype: Any, value: Any, name: str | None = None) -> Tensor:
    """The older form of `full`, which Paddle keeps as `tensor.fill_constant`."""
    return full(shape, value, dtype)


@function
@takes_any_float
def full_like(
    x: Tensor, fill_value: Any, dtype: Any = None, name: str | None = None, **options: Any
) -> Tensor:
    return full(x._dims, fill_value, x.dtype if dtype is None else dtype, **options)


@method
def new_full(x: Tensor, size: Any, fill_value: Any, dtype: Any = None, **options: Any) -> Tensor:
    return full(size, fill_value, x.dtype if dtype is None else dtype, **options)


def _filled(word: str, value: int) -> tuple[Any, Any]:
    def make(*sizes: Any, shape: Any = None, dtype: Any = None, **options: Any) -> Tensor:
        shape, dtype = shape_and_dtype(sizes, shape, dtype)
        return full(shape, value, dtype, **options)

    def like(x: Tensor, dtype: Any = None, name: str | None = None, **options: Any) -> Tensor:
        return full_like(x, value, dtype, **options)

    def new(x: Tensor, *sizes: Any, dtype: Any = None, **options: Any) -> Tensor:
        return make(*sizes, dtype=x.dtype if dtype is None else dtype, **options)

    method(named(f"new_{word}", new))
    return function(named(word, make)), function(named(f"{word}_like", like))


zeros, zeros_like = _filled("zeros", 0)
ones, ones_like = _filled("ones", 1)
empty, empty_like = _filled("empty", 0)


def _number(value: Any) -> Any:
    return value.item() if isinstance(value, Tensor) else operand(value)


@function
def arange(
    start: Any = 0, end: Any = None, step: Any = 1, dtype: Any = None, name: str | None = None
) -> Tensor:
    start, end, step = map(_number, (0, start, step) if end is None else (start, end, step))
    if step == 0:
        raise ValueError("arange: the step must not be 0")
    is_whole = all(kind_of(each) is int for each in (start, end, step))
    count = -((start - end) // step) if is_whole else math.ceil((end - start) / step)
    values = sequences.count_up(count=count if count >= 0 else 0)
    values = values if is_whole else astype(values, "float64")
    if isinstance(step, Symbolic) or step != 1:
        values = values * step
    if isinstance(start, Symbolic) or start != 0:
        values = values + start
    return astype(values, dtype if dtype is not None else INT64 if is_whole else default_dtype())


@function
def linspace(start: Any, stop: Any, num: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    start, stop, num = _number(start), _number(stop), integer(num)
    if num < 0:
        raise ValueError(f"linspace: num must not be negative, and is {num}")
    steps = arange(num, dtype="float64")
    if num < 2:
        return astype(steps + start, dtype)
    values = steps * (stop - start) / (num - 1) + start
    return astype(elementwise.where(steps == num - 1, stop, values), dtype)


@function
def logspace(
    start: Any, stop: Any, num: Any, base: Any = 10.0, dtype: Any = None, name: str | None = None
) -> Tensor:
    return astype(_number(base) ** linspace(start, stop, num, "float64"), dtype)


def _diagonal_numbers(rows: Any, columns: Any) -> Tensor:
    """For each element of a matrix, how far it lies above the main diagonal."""
    return arange(columns) - views.index(arange(rows), key=(..., None))


@function
def eye(
    num_rows: Any, num_columns: Any = None, dtype: Any = None, name: str | None = None
) -> Tensor:
    shape = shape_of([num_rows, num_rows if num_columns is None else num_columns])
    if any(size < 0 for size in shape):
        raise ValueError(f"eye: the shape {list(shape)} has a negative size")
    return astype(_diagonal_numbers(*shape) == 0, dtype)


@public
def tril(x: Tensor, diagonal: int = 0, name: str | None = None) -> Tensor:
    require(x.ndim >= 2, "tril", "it needs two axes or more", x)
    return elementwise.where(_diagonal_numbers(*x._dims[-2:]) <= diagonal, x, False)


@public
def triu(x: Tensor, diagonal: int = 0, name: str | None = None) -> Tensor:
    require(x.ndim >= 2, "triu", "it needs two axes or more", x)
    return elementwise.where(_diagonal_numbers(*x._dims[-2:]) >= diagonal, x, False)


@public
def diagonal(
    x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None
) -> Tensor:
    """A copy, which becomes the last axis."""
    require(x.ndim >= 2, "diagonal", "it needs two axes or more", x)
    x = x.moveaxis([axis1, axis2], [-2, -1])
    row, column = max(-offset, 0), max(offset, 0)
    steps = arange(min(x._dims[-2] - row, x._dims[-1] - column))
    return x[..., steps + row, steps + column]


@public
def diag(x: Tensor, offset: int = 0, padding_value: Any = 0, name: str | None = None) -> Tensor:
    """The matrix with this vector as a diagonal, or a diagonal of this matrix."""
    require(x.ndim in (1, 2), "diag", "it needs one axis or two", x)
    if x.ndim == 2:
        return diagonal(x, offset)
    steps, size = arange(x._dims[0]), x._dims[0] + abs(offset)
    places = steps + max(-offset, 0), steps + max(offset, 0)
    return full([size, size], padding_value, x.dtype).index_put(places, x)


@public
def diagflat(x: Tensor, offset: int = 0, name: str | None = None) -> Tensor:
    return diag(x.flatten(), offset)


@public
def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Matrices, along the two axes, that have the last axis of the input as a diagonal."""
    require(input.ndim, "diag_embed", "it needs an axis", input)
    steps, size = arange(input._dims[-1]), input._dims[-1] + abs(offset)
    matrices = full([*input._dims[:-1], size, size], 0, input.dtype)
    matrices[..., steps + max(-offset, 0), steps + max(offset, 0)] = input
    return clone(matrices.moveaxis([-2, -1], [dim1, dim2]))


@function
def meshgrid(*args: Any, indexing: str = "ij", name: str | None = None) -> list[Tensor]:
    vectors = list(args[0] if len(args) == 1 and isinstance(args[0], list | tuple) else args)
    require(all(x.ndim < 2 for x in vectors), "meshgrid", "it needs vectors", *vectors)
    require(indexing in ("ij", "xy"), "meshgrid", "indexing must be 'ij' or 'xy'", *vectors)
    shape, last = [x.size for x in vectors], len(vectors) - 1
    grids = [x.reshape([-1, *[1] * (last - i)]).expand(shape) for i, x in enumerate(vectors)]
    return [x.swapaxes(0, 1).clone() for x in grids] if indexing == "xy" and last else grids


@function
def assign(x: Any, output: Tensor | None = None) -> Tensor:
    """A copy of `x`, which is written to `output` if that is given.

    As in Paddle, Python's numbers are read as NumPy reads them, and a single one gets an axis.
    """
    if type(x) in (bool, int, float):
        x = [x]
    if isinstance(x, list | tuple) and all(type(item) in (bool, int, float) for item in x):
        x = np.array(x)
    if output is not None:
        return writes.assign(output, as_tensor(x))
    return clone(x) if isinstance(x, Tensor) else to_tensor(x)


alias("to_tensor", "as_tensor")
