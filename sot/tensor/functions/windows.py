"""Diagonals and other windows on a tensor, and copies in which one of them is replaced."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ...ops.tensor import views, writes
from ...ops.tensor.windows import windows
from ..autograd import history
from ..core import Tensor
from .arguments import axis_of, integer, operand, require
from .conversion import astype, clone
from .creation import full
from .registry import member_of, method, public, takes_any_float
from .shapes import along, strided_slice


@member_of("sot", "Tensor", "linalg")
def diagonal(
    x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None
) -> Tensor:
    """A view, in which the diagonal is the last axis."""
    require(x.ndim >= 2, "diagonal", "it needs two axes or more", x)
    x = x.moveaxis([axis1, axis2], [-2, -1])[..., max(-offset, 0) :, max(offset, 0) :]
    length = min(x._dims[-2:])
    return views.diagonal(x[..., :length, :length])


def _replaced(name: str, x: Tensor, window: Callable[[Tensor], Tensor], value: Tensor) -> Tensor:
    result = clone(x)
    require(value.ndim <= (target := window(result)).ndim, name, "too many axes", target, value)
    writes.assign(target, astype(value, x.dtype))
    return result


@public
def diagonal_scatter(
    x: Tensor, y: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None
) -> Tensor:
    return _replaced("diagonal_scatter", x, lambda z: diagonal(z, offset, axis1, axis2), y)


@method
def fill_diagonal_tensor(
    x: Tensor, y: Tensor, offset: int = 0, dim1: int = 0, dim2: int = 1, name: str | None = None
) -> Tensor:
    return diagonal_scatter(x, y, offset, dim1, dim2)


@public
def select_scatter(
    x: Tensor, values: Tensor, axis: int, index: int, name: str | None = None
) -> Tensor:
    axis = axis_of("select_scatter", x, axis)
    return _replaced("select_scatter", x, lambda z: along(z, axis, integer(index)), values)


@public
def slice_scatter(
    x: Tensor,
    value: Tensor,
    axes: Any,
    starts: Any,
    ends: Any,
    strides: Any,
    name: str | None = None,
) -> Tensor:
    bounds = axes, starts, ends, strides
    return _replaced("slice_scatter", x, lambda z: strided_slice(z, *bounds), value)


@method
@takes_any_float
def fill_diagonal_(
    x: Tensor, value: Any, offset: int = 0, wrap: bool = False, name: str | None = None
) -> Tensor:
    """With `wrap`, the diagonal of a tall matrix starts again after a gap of one row."""
    is_cube = x.ndim > 2 and not offset and all(size == x._dims[0] for size in x._dims)
    rule = "it needs a matrix, or else equally long axes and no offset"
    require(x.ndim == 2 or is_cube, "fill_diagonal_", rule, x)
    history.check_writable(x)
    rows, columns = x._dims[:2]
    for start in range(0, rows, columns + 1) if wrap else [0]:
        window = x[start : start + columns]
        while window.ndim > 1:
            window = diagonal(window, offset)
        writes.assign(window, operand(value))
    return x


@public
def diag_embed(input: Tensor, offset: int = 0, dim1: int = -2, dim2: int = -1) -> Tensor:
    """Matrices, along the two axes, that have the last axis of the input as a diagonal."""
    require(input.ndim, "diag_embed", "it needs an axis", input)
    return clone(_embedded(input, offset, 0).moveaxis([-2, -1], [dim1, dim2]))


def _embedded(rows: Tensor, offset: int, padding: Any) -> Tensor:
    size = rows._dims[-1] + abs(offset)
    matrices = full([*rows._dims[:-1], size, size], padding, rows.dtype)
    writes.assign(diagonal(matrices, offset, -2, -1), rows)
    return matrices


@public
def diag(x: Tensor, offset: int = 0, padding_value: Any = 0, name: str | None = None) -> Tensor:
    """The matrix with this vector as a diagonal, or a copy of a diagonal of this matrix."""
    require(x.ndim in (1, 2), "diag", "it needs one axis or two", x)
    return clone(diagonal(x, offset)) if x.ndim == 2 else _embedded(x, offset, padding_value)


@public
def diagflat(x: Tensor, offset: int = 0, name: str | None = None) -> Tensor:
    return diag(x.flatten(), offset)


@public
def unfold(x: Tensor, axis: int, size: int, step: int, name: str | None = None) -> Tensor:
    """A view of windows along an axis, each on a new last axis. If they overlap it is read-only."""
    axis, size, step = axis_of("unfold", x, axis), integer(size), integer(step)
    fits = x.ndim and 0 <= size <= x._dims[axis] and step > 0
    require(fits, "unfold", f"axis {axis} has no windows of size {size} and step {step}", x)
    shape = (x._dims[axis] - size) // step + 1, size
    slid = windows(x, axis=axis, shape=shape, steps=(step, 1), start=0, overlap=bool(size > step))
    return slid.moveaxis(axis + 1, -1)
