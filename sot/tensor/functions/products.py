"""Products of vectors and matrices, and norms."""

from __future__ import annotations

import math
from typing import Any

from ...ops.tensor import matmul as ops
from ...ops.tensor.elementwise import where
from ..core import Tensor
from .arguments import axis_of, require, shape_of
from .creation import diagonal
from .registry import function, public


@public
def matmul(
    x: Tensor,
    y: Tensor,
    transpose_x: bool = False,
    transpose_y: bool = False,
    name: str | None = None,
) -> Tensor:
    return ops.matmul(x, y, transpose_x=bool(transpose_x), transpose_y=bool(transpose_y))


@public
def mm(input: Tensor, mat2: Tensor, name: str | None = None) -> Tensor:
    return matmul(input, mat2)


@public
def bmm(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    fits = x.ndim == y.ndim == 3 and x._dims[0] == y._dims[0]
    require(fits, "bmm", "it needs two equally long stacks of matrices", x, y)
    return matmul(x, y)


@public
def mv(x: Tensor, vec: Tensor, name: str | None = None) -> Tensor:
    require((x.ndim, vec.ndim) == (2, 1), "mv", "it needs a matrix and a vector", x, vec)
    return matmul(x, vec)


@public
def addmm(
    input: Tensor,
    x: Tensor,
    y: Tensor,
    beta: float = 1.0,
    alpha: float = 1.0,
    name: str | None = None,
) -> Tensor:
    return matmul(x, y) * alpha + input * beta


@public
def dot(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Of two vectors, or of each pair of rows."""
    require(x._dims == y._dims and x.ndim <= 2, "dot", "it needs vectors of one shape", x, y)
    return (x * y).sum(-1, x.dtype)


@public
def inner(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return tensordot(x, y, [[-1], [-1]]) if x.ndim and y.ndim else x * y


@public
def outer(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return x.flatten().unsqueeze(1) * y.flatten()


@public
def tensordot(x: Tensor, y: Tensor, axes: Any = 2, name: str | None = None) -> Tensor:
    if isinstance(axes, int):
        axes = range(-axes, 0), range(axes)
    elif not axes or isinstance(axes[0], int):
        axes = [axes]
    of_x, of_y = shape_of(axes[0]), shape_of(axes[-1])
    count = len(of_x)
    a, b = x.moveaxis(of_x, range(-count, 0)), y.moveaxis(of_y, range(len(of_y)))
    rows, shared, columns = a._dims[: a.ndim - count], b._dims[: len(of_y)], b._dims[count:]
    require(a._dims[len(rows) :] == shared, "tensordot", "the paired axes differ in size", x, y)
    a = a.reshape([math.prod(rows), math.prod(shared)])
    return matmul(a, b.reshape([math.prod(shared), math.prod(columns)])).reshape(rows + columns)


@public
def kron(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    a, b = (1,) * (y.ndim - x.ndim) + x._dims, (1,) * (x.ndim - y.ndim) + y._dims
    blocks = x.reshape([n for m in a for n in (m, 1)]) * y.reshape([n for m in b for n in (1, m)])
    return blocks.reshape([m * n for m, n in zip(a, b, strict=True)])


@public
def cross(x: Tensor, y: Tensor, axis: int | None = None, name: str | None = None) -> Tensor:
    """By default along the first axis of length 3."""
    axis = next((i for i, n in enumerate(x._dims) if n == 3), 0) if axis is None else axis
    fits = x._dims == y._dims and x._dims[axis_of("cross", x, axis)] == 3
    require(fits, "cross", "it needs one shape, with an axis of length 3", x, y)
    return (x * y.roll(-1, axis) - x.roll(-1, axis) * y).roll(-1, axis)


@public
def trace(
    x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None
) -> Tensor:
    return diagonal(x, offset, axis1, axis2).sum(-1, x.dtype)


def vector_norm(
    x: Tensor, p: float = 2.0, axis: Any = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """Its gradient at 0 is 0."""
    if p == 0:
        return (x != 0).sum(axis, x.dtype, keepdim)
    if math.isinf(p):
        return x.abs().max(axis, keepdim) if p > 0 else x.abs().min(axis, keepdim)
    if p == 1:
        return x.abs().sum(axis, None, keepdim)
    is_euclidean = p == 2 and x._dtype.kind != "c"
    total = (x * x if is_euclidean else x.abs() ** p).sum(axis, None, keepdim)
    is_zero = total == 0
    total = where(is_zero, 1, total)
    return where(is_zero, 0, total.sqrt() if p == 2 else total ** (1 / p))


def matrix_norm(
    x: Tensor, p: Any = "fro", axis: Any = (-2, -1), keepdim: bool = False, name: str | None = None
) -> Tensor:
    if p == "fro":
        return vector_norm(x, 2, axis, keepdim)
    fits = p in (1, -1, math.inf, -math.inf)
    require(fits, "norm", f"of a matrix, p must be 'fro', 1, -1, inf or -inf, not {p!r}", x)
    sums = x.abs().sum(axis[0] if abs(p) == 1 else axis[1], None, True)
    return sums.max(axis, keepdim) if p > 0 else sums.min(axis, keepdim)


@public
def norm(
    x: Tensor, p: Any = None, axis: Any = None, keepdim: bool = False, name: str | None = None
) -> Tensor:
    """A matrix norm over a pair of axes, and otherwise a vector norm."""
    if p in (None, "fro"):
        return vector_norm(x, 2, axis, keepdim)
    if isinstance(p, str) or (axis is not None and len(shape_of(axis)) == 2):
        return matrix_norm(x, p, axis, keepdim)
    return vector_norm(x, p, axis, keepdim)


@public
def dist(x: Tensor, y: Tensor, p: float = 2, name: str | None = None) -> Tensor:
    return vector_norm(x - y, p)


@function
def cdist(x: Tensor, y: Tensor, p: float = 2.0, name: str | None = None) -> Tensor:
    return vector_norm(x.unsqueeze(-2) - y.unsqueeze(-3), p, -1)
