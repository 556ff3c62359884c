"""New tensors: filled, counting, and shaped like matrices."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...ops.tensor import elementwise, joining, sequences, views, writes
from ...ops.tensor.promotion import BOOL, INT64
from ..core import Tensor
from ..dtypes import default_dtype, numpy_dtype
from ..tracing.symbols import Symbolic, kind_of
from .arguments import as_tensor, integer, operand, require, shape_of
from .conventions import into, with_loose_sizes, with_out, with_placement
from .conversion import astype, clone, leaves, to_tensor
from .registry import function, method, named, public, takes_any_float


@function
@with_out
@with_placement
@takes_any_float
def full(shape: Any, fill_value: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    value = operand(float(fill_value) if isinstance(fill_value, str) else fill_value)
    if dtype is None and kind_of(value) in (bool, complex):
        dtype = BOOL if kind_of(value) is bool else "complex128"
    if isinstance(value, Tensor):
        value = views.reshape(views.detach(value), shape=())
    return writes.full(value, shape=shape_of(shape), dtype=numpy_dtype(dtype))


def fill_constant(shape: Any, dtype: Any, value: Any, name: str | None = None) -> Tensor:
    """The older form of `full`, which Paddle keeps as `tensor.fill_constant`."""
    return full(shape, value, dtype)


@function
@with_placement
@takes_any_float
def full_like(x: Tensor, fill_value: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    return full(x._dims, fill_value, x.dtype if dtype is None else dtype)


@method
@with_placement
def new_full(x: Tensor, size: Any, fill_value: Any, dtype: Any = None) -> Tensor:
    return full(size, fill_value, x.dtype if dtype is None else dtype)


def _filled(word: str, value: int) -> tuple[Any, Any]:
    @with_out
    @with_placement
    @with_loose_sizes(0)
    def make(shape: Any, dtype: Any = None, name: str | None = None) -> Tensor:
        return full(shape, value, dtype)

    @with_placement
    def like(x: Tensor, dtype: Any = None, name: str | None = None) -> Tensor:
        return full_like(x, value, dtype)

    @with_placement
    @with_loose_sizes(1)
    def new(x: Tensor, size: Any, dtype: Any = None) -> Tensor:
        return new_full(x, size, value, dtype)

    method(named(f"new_{word}", new))
    return function(named(word, make)), function(named(f"{word}_like", like))


zeros, zeros_like = _filled("zeros", 0)
ones, ones_like = _filled("ones", 1)
empty, empty_like = _filled("empty", 0)


def _number(value: Any) -> Any:
    return value.item() if isinstance(value, Tensor) else operand(value)


@function
@with_out
@with_placement
def arange(
    start: Any = 0, end: Any = None, step: Any = 1, dtype: Any = None, name: str | None = None
) -> Tensor:
    start, end, step = map(_number, (0, start, step) if end is None else (start, end, step))
    if step == 0:
        raise ValueError("arange: the step must not be 0")
    is_whole = all(kind_of(each) is int for each in (start, end, step))
    count = -((start - end) // step) if is_whole else math.ceil((end - start) / step)
    values = sequences.count_up(
        count=count * (count >= 0)
    )  # with no test, which a program would guess
    values = values if is_whole else astype(values, "float64")
    if isinstance(step, Symbolic) or step != 1:
        values = values * step
    if isinstance(start, Symbolic) or start != 0:
        values = values + start
    return astype(values, dtype if dtype is not None else INT64 if is_whole else default_dtype())


@with_out
@with_placement
def closed_range(
    start: Any = 0, end: Any = None, step: Any = 1, dtype: Any = None, name: str | None = None
) -> Tensor:
    """`arange` with its end, and of the default dtype."""
    start, end, step = map(_number, (0, start, step) if end is None else (start, end, step))
    if step == 0:
        raise ValueError("range: the step must not be 0")
    return astype(
        arange(math.floor((end - start) / step) + 1, dtype="float64") * step + start, dtype
    )


function(named("range", closed_range))


@function
@with_out
@with_placement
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
@with_out
@with_placement
def eye(
    num_rows: Any, num_columns: Any = None, dtype: Any = None, name: str | None = None
) -> Tensor:
    shape = shape_of([num_rows, num_rows if num_columns is None else num_columns])
    if any(size < 0 for size in shape):
        raise ValueError(f"eye: the shape {list(shape)} has a negative size")
    return astype(_diagonal_numbers(*shape) == 0, dtype)


@public
@with_out
def tril(x: Tensor, diagonal: int = 0, name: str | None = None) -> Tensor:
    require(x.ndim >= 2, "tril", "it needs two axes or more", x)
    return elementwise.where(_diagonal_numbers(*x._dims[-2:]) <= diagonal, x, False)


@public
@with_out
def triu(x: Tensor, diagonal: int = 0, name: str | None = None) -> Tensor:
    require(x.ndim >= 2, "triu", "it needs two axes or more", x)
    return elementwise.where(_diagonal_numbers(*x._dims[-2:]) >= diagonal, x, False)


def _positions(chosen: Any, dtype: Any) -> Tensor:
    return to_tensor(np.stack(chosen), dtype)


@function
def tril_indices(row: int, col: int | None, offset: int = 0, dtype: Any = "int64") -> Tensor:
    return _positions(np.tril_indices(int(row), int(offset), col and int(col)), dtype)


@function
def triu_indices(row: int, col: int | None = None, offset: int = 0, dtype: Any = "int64") -> Tensor:
    return _positions(np.triu_indices(int(row), int(offset), col and int(col)), dtype)


@public
def vander(x: Tensor, n: Any = None, increasing: bool = False, name: str | None = None) -> Tensor:
    """A column for each power of the vector, from 0 to n - 1."""
    n = x._dims[0] if n is None and x.ndim else n
    require(x.ndim == 1 and n >= 0, "vander", "it needs a vector, and an n of 0 or more", x)
    powers = elementwise.where(arange(n) == 0, 1, x.unsqueeze(1)).cumprod(1)
    return powers if increasing else powers.flip(1)


@function
def meshgrid(*args: Any, indexing: str = "ij", name: str | None = None) -> list[Tensor]:
    vectors = list(args[0] if len(args) == 1 and isinstance(args[0], list | tuple) else args)
    require(all(x.ndim < 2 for x in vectors), "meshgrid", "it needs vectors", *vectors)
    require(indexing in ("ij", "xy"), "meshgrid", "indexing must be 'ij' or 'xy'", *vectors)
    shape, last = [x.size for x in vectors], len(vectors) - 1
    grids = [x.reshape([-1, *[1] * (last - i)]).expand(shape) for i, x in enumerate(vectors)]
    return [x.swapaxes(0, 1).clone() for x in grids] if indexing == "xy" and last else grids


@function
def cartesian_prod(x: Any, name: str | None = None) -> Tensor:
    """A row for each way to take one element from each vector."""
    grids = [grid.flatten().unsqueeze(1) for grid in meshgrid(list(x))]
    return grids[0].flatten() if len(grids) == 1 else joining.concat(*grids, axis=1)


@public
def combinations(
    x: Tensor, r: int = 2, with_replacement: bool = False, name: str | None = None
) -> Tensor:
    require(x.ndim == 1 and r >= 0, "combinations", "it needs a vector, and an r of 0 or more", x)
    if not r:
        return x.new_zeros([0])
    size, count = x._dims[0] + (r - 1 if with_replacement else 0), 1
    for taken in range(r):
        count = count * (size - taken) // (taken + 1)
    # Counted from the end, a combination's rank is a sum of one binomial from each of these rows.
    binomials = [arange(size)]
    for _ in range(r - 1):
        binomials.append((binomials[-1].cumsum() - binomials[-1]).clip(max=count))
    ranks, columns = count - 1 - arange(count), list[Tensor]()
    for row in reversed(binomials):
        found = sequences.searchsorted(row, ranks, right=True) - 1
        ranks = ranks - row[found]
        columns.append((size - 1 - found - len(columns) * bool(with_replacement)).unsqueeze(1))
    return x[joining.concat(*columns, axis=1)]


@function
def assign(x: Any, output: Tensor | None = None) -> Tensor:
    """A copy of `x`. If `output` is given, that takes its values, shape and dtype.

    As in Paddle, Python's numbers are read as NumPy reads them, and a single one gets an axis.
    """
    if isinstance(x, int | float | np.generic):
        x = [x]
    if isinstance(x, list | tuple) and not any(isinstance(n, Tensor | Symbolic) for n in leaves(x)):
        x = np.array(x)
    if output is not None:
        return into(output, as_tensor(x))
    return clone(x) if isinstance(x, Tensor) else to_tensor(x)
