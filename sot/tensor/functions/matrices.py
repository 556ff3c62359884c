"""Linear systems, inverses and determinants. A singular matrix raises NumPy's `LinAlgError`."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...ops.tensor import factors
from ...ops.tensor import matrices as ops
from ...ops.tensor.elementwise import maximum, where
from ..core import Tensor
from .arguments import as_tensor, require
from .conventions import with_out
from .conversion import astype
from .creation import eye, zeros
from .factors import hermitian_from, lu_unpack, svdvals
from .norms import matrix_norm
from .registry import OWNERS, member_of, public
from .shapes import broadcast_shape


@member_of("Tensor", "linalg")
@with_out
def solve(x: Tensor, y: Tensor, left: bool = True, name: str | None = None) -> Tensor:
    """The z with `x @ z == y`, or without `left` the one with `z @ x == y`."""
    require(x.ndim >= 2 and y.ndim, "solve", "it needs matrices, and vectors or matrices", x, y)
    if not left:
        require(y.ndim >= 2, "solve", "with left=False it needs matrices", x, y)
        return _solve(x.mT, y.mT).mT
    if y.ndim == 1 or y._dims == x._dims[:-1]:
        return _solve(x, y.unsqueeze(-1)).squeeze(-1)
    return _solve(x, y)


def _solve(x: Tensor, y: Tensor) -> Tensor:
    require(min(x.ndim, y.ndim) >= 2, "solve", "it needs matrices", x, y)
    batch = broadcast_shape(x._dims[:-2], y._dims[:-2])
    return ops.solve(x.expand([*batch, -1, -1]), y.expand([*batch, -1, -1]))


def _identity(name: str, x: Tensor) -> Tensor:
    require(x.ndim >= 2 and x._dims[-1] == x._dims[-2], name, "it needs square matrices", x)
    return eye(x._dims[-1], dtype=x.dtype).expand_as(x)


@member_of("linalg")
def triangular_solve(
    x: Tensor,
    y: Tensor,
    upper: bool = True,
    transpose: bool = False,
    unitriangular: bool = False,
    name: str | None = None,
) -> Tensor:
    """It reads one triangle of `x`, and with `unitriangular` takes the diagonal to be 1."""
    x = x.triu() if upper else x.tril()
    if unitriangular:
        x = where(_identity("triangular_solve", x), 1, x)
    x = x.mT if transpose else x
    if bool(upper) != bool(transpose):
        return _solve(x, y)
    # Reversed, it is an upper triangle, in which LAPACK swaps no rows and only substitutes.
    return _solve(x.flip([-2, -1]), y.flip(-2)).flip(-2)


@member_of("Tensor", "linalg")
def cholesky_solve(x: Tensor, y: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """The solution for the right-hand sides `x` and the matrix whose Cholesky factor is `y`."""
    lower = ops.adjoint(y) if upper else y
    return triangular_solve(ops.adjoint(lower), triangular_solve(lower, x, upper=False))


@member_of("Tensor", "linalg")
def cholesky_inverse(x: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    return cholesky_solve(_identity("cholesky_inverse", x), x, upper)


@member_of("linalg")
def lu_solve(
    b: Tensor, lu: Tensor, pivots: Tensor, trans: str = "N", name: str | None = None
) -> Tensor:
    """With the results of `lu`. `trans` is "T" for the transpose, or "C" for the adjoint."""
    require(trans in ("N", "T", "C"), "lu_solve", f"there is no trans={trans!r}", lu)
    permutation, lower, upper = lu_unpack(ops.conjugate(lu) if trans == "C" else lu, pivots)
    if trans == "N":
        return triangular_solve(upper, triangular_solve(lower, permutation.mT @ b, upper=False))
    return permutation @ triangular_solve(lower.mT, triangular_solve(upper.mT, b, upper=False))


@public
def inverse(x: Tensor, name: str | None = None) -> Tensor:
    return ops.solve(x, _identity("inverse", x))


OWNERS["linalg"]["inv"] = inv = inverse


@member_of("Tensor", "linalg")
def pinv(
    x: Tensor, rcond: float = 1e-15, hermitian: bool = False, name: str | None = None
) -> Tensor:
    """Singular values up to `rcond` times the largest count as 0."""
    x = hermitian_from("pinv", x, upper=False) if hermitian else x
    return factors.pinv(x, cutoff=float(rcond))


@member_of("linalg")
def matrix_rank(
    x: Tensor,
    tol: Any = None,
    hermitian: bool = False,
    atol: Any = None,
    rtol: Any = None,
    name: str | None = None,
) -> Tensor:
    """The singular values above `atol`, or `tol`, and above `rtol` times the largest."""
    fits = tol is None or (atol is None and rtol is None)
    require(fits, "matrix_rank", "it takes tol, or else atol and rtol", x)
    values = svdvals(hermitian_from("matrix_rank", x, upper=False) if hermitian else x)

    def column(given: Any) -> Tensor:
        return astype(as_tensor(given, values.dtype), values.dtype).unsqueeze(-1)

    floor = column(tol if tol is not None else 0 if atol is None else atol)
    usual = column(float(np.finfo(x._dtype).eps)) * max(x._dims[-2:]) * (tol is None)
    share = where(floor > 0, 0, usual) if rtol is None else column(rtol)
    return (values > maximum(floor, share * values[..., :1])).sum(-1)


@member_of("Tensor", "linalg")
def lstsq(
    x: Tensor,
    y: Tensor,
    rcond: float | None = None,
    driver: str | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor, Tensor]:
    """The shortest best solution, its squared residuals, the rank, and the singular values.

    `driver` only decides which of the last three are empty, as they are with that LAPACK routine.
    """
    driver = driver or "gelsy"
    fits = driver in ("gels", "gelsy", "gelsd", "gelss") and x.ndim == y.ndim >= 2
    require(fits, "lstsq", "it needs matrices, and a driver of gels, gelsy, gelsd or gelss", x, y)
    if rcond is None:
        rcond = (1e-7 if x._dtype.char in "fF" else 1e-15) * int(max(x._dims[-2:]))
    solution = pinv(x, 0 if driver == "gels" else rcond) @ y
    residuals, rank, values = x.new_zeros([0]), zeros([0], "int64"), x.new_zeros([0])
    if driver != "gelsy" and x._dims[-2] > x._dims[-1]:
        residuals = (x @ solution - y).abs().square().sum(-2)
    if driver != "gels":
        rank = astype(matrix_rank(x, rtol=rcond), "int32")
    return solution, residuals, rank, svdvals(x) if driver in ("gelsd", "gelss") else values


@member_of("Tensor", "linalg")
def cond(x: Tensor, p: Any = None, name: str | None = None) -> Tensor:
    """The norm of each matrix times that of its inverse."""
    if p not in (None, 2, -2):
        return matrix_norm(x, p) * matrix_norm(inverse(x), p)
    values = svdvals(x)
    return values[..., -1] / values[..., 0] if p == -2 else values[..., 0] / values[..., -1]


@member_of("Tensor", "linalg")
def slogdet(x: Tensor, name: str | None = None) -> Tensor:
    """The signs of the determinants, stacked on the logarithms of their sizes."""
    return ops.slogdet(x)


@member_of("linalg")
def det(x: Tensor, name: str | None = None) -> Tensor:
    return ops.det(x)


@member_of("Tensor", "linalg")
def matrix_power(x: Tensor, n: int, name: str | None = None) -> Tensor:
    result = _identity("matrix_power", x)
    base = inverse(x) if n < 0 else x
    for bit in f"{abs(int(n)):b}":
        result = result @ result @ base if bit == "1" else result @ result
    return result


@member_of("linalg")
def matrix_exp(x: Tensor, name: str | None = None) -> Tensor:
    return ops.matrix_exp(x) if x.ndim else x.exp()
