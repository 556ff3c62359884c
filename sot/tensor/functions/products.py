"""Products of vectors and matrices."""

from __future__ import annotations

import functools
import math
from typing import Any

from ...ops.tensor import matmul as ops
from ...ops.tensor.elementwise import where
from ...ops.tensor.matrices import adjoint, conjugate
from ..core import Tensor
from .arguments import axis_of, is_exactly, require, shape_of
from .conventions import with_out
from .registry import FUNCTIONS, member_of, public
from .windows import diagonal


@member_of("sot", "Tensor", "linalg")
@with_out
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
@with_out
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
    return _added(input, matmul(x, y), beta, alpha)


@public
def baddbmm(
    input: Tensor,
    x: Tensor,
    y: Tensor,
    beta: float = 1.0,
    alpha: float = 1.0,
    name: str | None = None,
) -> Tensor:
    return _added(input, bmm(x, y), beta, alpha)


def _added(input: Tensor, product: Tensor, beta: float, alpha: float) -> Tensor:
    """As in BLAS, with a `beta` of 0 not even a NaN in the input counts."""
    return product * alpha + (where(False, input, 0) if is_exactly(beta, 0) else input * beta)


@public
@with_out
def dot(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """Of two vectors, or of each pair of rows."""
    require(x._dims == y._dims and x.ndim <= 2, "dot", "it needs vectors of one shape", x, y)
    return (x * y).sum(-1, x.dtype)


@member_of("sot", "linalg")
def vecdot(x: Tensor, y: Tensor, axis: int = -1, name: str | None = None) -> Tensor:
    return (conjugate(x) * y).sum(axis)


@member_of("Tensor", "linalg")
def multi_dot(x: list[Tensor], name: str | None = None) -> Tensor:
    """A chain of products, in the order that takes the fewest multiplications."""
    fits = (
        len(x) > 1 and all(each.ndim == 2 for each in x[1:-1]) and {x[0].ndim, x[-1].ndim} <= {1, 2}
    )
    require(fits, "multi_dot", "it needs matrices, of which the first and last may be vectors", *x)
    sizes = [
        math.prod(x[0]._dims[:-1]),
        *(each._dims[0] for each in x[1:]),
        math.prod(x[-1]._dims[1:]),
    ]

    @functools.cache
    def cheapest(start: int, stop: int) -> tuple[Any, int]:
        """The cost of `x[start:stop]`, and where its last product parts it."""
        ends = sizes[start] * sizes[stop]
        costs = [
            (cheapest(start, cut)[0] + cheapest(cut, stop)[0] + ends * sizes[cut], cut)
            for cut in range(start + 1, stop)
        ]
        return min(costs, key=lambda pair: pair[0], default=(0, 0))

    def product(start: int, stop: int) -> Tensor:
        cut = cheapest(start, stop)[1]
        return matmul(product(start, cut), product(cut, stop)) if cut else x[start]

    return product(0, len(x))


@public
def inner(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return tensordot(x, y, [[-1], [-1]]) if x.ndim and y.ndim else x * y


@public
@with_out
def outer(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return x.flatten().unsqueeze(1) * y.flatten()


FUNCTIONS["ger"] = outer


@public
def tensordot(x: Tensor, y: Tensor, axes: Any = 2, name: str | None = None) -> Tensor:
    """`axes` is a count, one list for both tensors, or one for each. A length of 1 fits any."""
    axes = axes.tolist() if isinstance(axes, Tensor) else axes
    if isinstance(axes, int):
        axes = range(-axes, 0), range(axes)
    elif not axes or isinstance(axes[0], int):
        axes = [axes]
    of_x, of_y = shape_of(axes[0]), shape_of(axes[-1])
    of_x, of_y = of_x + of_y[len(of_x) :], of_y + of_x[len(of_y) :]
    for i, j in zip(of_x, of_y, strict=True):
        m, n = x._dims[axis_of("tensordot", x, i)], y._dims[axis_of("tensordot", y, j)]
        if m != n and 1 in (m, n):
            x, y = x.sum(i, x.dtype, True), y.sum(j, y.dtype, True)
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


@member_of("sot", "Tensor", "linalg")
def cross(x: Tensor, y: Tensor, axis: int | None = 9, name: str | None = None) -> Tensor:
    """By default, for which Paddle writes 9, along the first axis of length 3."""
    axis = next((i for i, n in enumerate(x._dims) if n == 3), 0) if axis in (None, 9) else axis
    fits = x._dims == y._dims and x._dims[axis_of("cross", x, axis)] == 3
    require(fits, "cross", "it needs one shape, with an axis of length 3", x, y)
    return (x * y.roll(-1, axis) - x.roll(-1, axis) * y).roll(-1, axis)


@public
def trace(
    x: Tensor, offset: int = 0, axis1: int = 0, axis2: int = 1, name: str | None = None
) -> Tensor:
    return diagonal(x, offset, axis1, axis2).sum(-1, x.dtype)


@member_of("Tensor", "linalg")
def cov(
    x: Tensor,
    rowvar: bool = True,
    ddof: bool = True,
    fweights: Tensor | None = None,
    aweights: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """Between rows, or columns. `fweights` counts each observation, and `aweights` weighs it."""
    require(x.ndim in (1, 2), "cov", "it needs one axis or two", x)
    rows = x.unsqueeze(0) if x.ndim == 1 else x if rowvar else x.mT
    ones = rows.new_ones(rows._dims[1:])
    counts, trust = (ones if w is None else w.astype(x.dtype) for w in (fweights, aweights))
    require(counts._dims == trust._dims == ones._dims, "cov", "each observation needs a weight", x)
    weights = counts * trust
    total = weights.sum()
    centered = rows - (rows * weights).sum(1, None, True) / total
    freedom = total - (weights * trust).sum() / total if ddof else total
    freedom = where(freedom.real() > 0, freedom, 0)
    result = matmul(centered * weights, adjoint(centered)) / freedom
    return result[0, 0] if 0 < rows._dims[0] < 2 else result


@member_of("Tensor", "linalg")
def corrcoef(x: Tensor, rowvar: bool = True, name: str | None = None) -> Tensor:
    covariances = cov(x, rowvar)
    if not covariances.ndim:
        return covariances / covariances
    deviations = diagonal(covariances).real().sqrt()
    result = covariances / deviations / deviations.unsqueeze(1)
    return result if x._dtype.kind == "c" else result.clip(-1, 1)
