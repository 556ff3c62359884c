"""Factorisations of matrices. As ever, the signs of their vectors are LAPACK's choice."""

from __future__ import annotations

from typing import Any

from ...ops.tensor import factors as ops
from ...ops.tensor import matrices
from ...ops.tensor.elementwise import where
from ...ops.tensor.matrices import adjoint
from ..core import Tensor
from .arguments import require
from .conventions import with_out
from .conversion import astype, clone
from .creation import arange, eye
from .joining import concat
from .registry import member_of
from .sampling import randn


def hermitian_from(name: str, x: Tensor, upper: bool) -> Tensor:
    """The matrices that one triangle of `x` stands for. The gradient goes to both triangles."""
    require(x.ndim >= 2 and x._dims[-1] == x._dims[-2], name, "it needs square matrices", x)
    fixed = adjoint(x.detach()) if upper else x.detach()
    return fixed.tril() + adjoint(fixed.tril(-1)) + where(x.isfinite(), x - x.detach(), 0)


def _shorter_side(name: str, x: Tensor) -> int:
    require(x.ndim >= 2, name, "it needs matrices", x)
    return min(x._dims[-2:])


@member_of("sot", "Tensor", "linalg")
def cholesky(x: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    """It reads only the triangle that it returns."""
    lower = matrices.cholesky(hermitian_from("cholesky", x, upper))
    return adjoint(lower) if upper else lower


def _completed(columns: Tensor) -> Tensor:
    return concat([columns, ops.complement(columns)], -1)


@member_of("linalg")
@with_out
def svd(
    x: Tensor, full_matrices: bool = False, name: str | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    """U, the singular values, and the adjoint of V."""
    u, values, v = ops.svd_parts(ops.svd(x, count=_shorter_side("svd", x)), x._dims[-2])
    u, v = map(_completed if full_matrices else clone, (u, v))
    return u, values.squeeze(-2), clone(adjoint(v))


@member_of("linalg")
def svdvals(x: Tensor, name: str | None = None) -> Tensor:
    return ops.svd(x, count=_shorter_side("svd", x))[..., x._dims[-2], :].real()


@member_of("linalg")
def eigh(x: Tensor, UPLO: str = "L", name: str | None = None) -> tuple[Tensor, Tensor]:
    """The eigenvalues in rising order, and the eigenvectors as columns."""
    require(UPLO in ("L", "U"), "eigh", f"UPLO must be 'L' or 'U', not {UPLO!r}", x)
    stacked = ops.eigh(hermitian_from("eigh", x, UPLO == "U"))
    return stacked[..., 0, :].real(), clone(stacked[..., 1:, :])


@member_of("sot", "Tensor", "linalg")
def eigvalsh(x: Tensor, UPLO: str = "L", name: str | None = None) -> Tensor:
    return eigh(x, UPLO)[0]


@member_of("Tensor", "linalg")
def eig(x: Tensor, name: str | None = None) -> tuple[Tensor, Tensor]:
    stacked = ops.eig(x)
    return clone(stacked[..., 0, :]), clone(stacked[..., 1:, :])


@member_of("Tensor", "linalg")
def eigvals(x: Tensor, name: str | None = None) -> Tensor:
    return eig(x)[0]


@member_of("Tensor", "linalg")
def qr(x: Tensor, mode: str = "reduced", name: str | None = None) -> Any:
    """Q and R, or with `mode="r"` R alone. With "complete", Q is square."""
    fits = x.ndim >= 2 and mode in ("reduced", "complete", "r")
    require(fits, "qr", "it needs matrices, and a mode of 'reduced', 'complete' or 'r'", x)
    rows, columns = x._dims[-2:]
    stacked = ops.qr(x[..., :rows])
    q, r = clone(stacked[..., :rows, :]), stacked[..., rows:, :].triu()
    if columns > rows:
        r = concat([r, adjoint(q) @ x[..., rows:]], -1)
    elif mode == "complete":
        q, r = _completed(q), concat([r, r.new_zeros([*x._dims[:-2], rows - columns, columns])], -2)
    return r if mode == "r" else (q, r)


@member_of("Tensor", "linalg")
def lu(
    x: Tensor, pivot: bool = True, get_infos: bool = False, name: str | None = None
) -> tuple[Tensor, ...]:
    """L and U in one matrix, the pivots, and perhaps where U's diagonal is first 0, from 1."""
    require(pivot, "lu", "as in Paddle, pivot=False is only for GPUs", x)
    factors, pivots = ops.lu(x, count=_shorter_side("lu", x))
    if not get_infos:
        return factors, pivots
    is_zero = factors.diagonal(0, -2, -1) == 0
    return factors, pivots, astype(where(is_zero.any(-1), is_zero.argmax(-1) + 1, 0), "int32")


@member_of("Tensor", "linalg")
def lu_unpack(
    x: Tensor,
    y: Tensor,
    unpack_ludata: bool = True,
    unpack_pivots: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """P, L and U, from the results of `lu`. Those that are not asked for are empty."""
    require(x.ndim >= 2 and y.ndim == x.ndim - 1, "lu_unpack", "it needs the results of lu", x, y)
    rows, columns = x._dims[-2:]
    permutation, lower, upper = (x.new_zeros([0]) for _ in range(3))
    if unpack_pivots:
        is_chosen = ops.row_order(y, rows=rows).unsqueeze(-2) == arange(rows).unsqueeze(1)
        permutation = astype(is_chosen, x.dtype)
    if unpack_ludata:
        lower = (x.tril(-1) + eye(rows, columns, x.dtype))[..., :rows]
        upper = x.triu()[..., :columns, :]
    return permutation, lower, upper


def _reflected(x: Tensor, tau: Tensor, y: Tensor) -> Tensor:
    """Q @ y, where Q is the product of the Householder reflections that `x` and `tau` hold."""
    fits = x.ndim >= 2 and tau._dims[:-1] == x._dims[:-2] and tau.ndim == x.ndim - 1
    require(
        fits and tau._dims[-1] <= min(x._dims[-2:]),
        "householder_product",
        "tau needs a number for each reflection",
        x,
        tau,
    )
    vectors = x.tril(-1) + eye(x._dims[-2], x._dims[-1], x.dtype)
    for k in reversed(range(tau._dims[-1])):
        vector = vectors[..., k, None]
        y = y - (vector * tau[..., k, None, None]) @ (adjoint(vector) @ y)
    return y


@member_of("Tensor", "linalg")
def householder_product(x: Tensor, tau: Tensor, name: str | None = None) -> Tensor:
    """The first columns of the Q that LAPACK's QR holds as reflections."""
    is_tall = x.ndim >= 2 and x._dims[-2] >= x._dims[-1]
    require(is_tall, "householder_product", "it needs at least as many rows as columns", x)
    return _reflected(x, tau, eye(x._dims[-2], x._dims[-1], x.dtype).expand_as(x))


@member_of("Tensor", "linalg")
def ormqr(
    x: Tensor,
    tau: Tensor,
    y: Tensor,
    left: bool = True,
    transpose: bool = False,
    name: str | None = None,
) -> Tensor:
    """The product of `y` and that Q, or its adjoint."""
    q = _reflected(x, tau, eye(x._dims[-2], dtype=x.dtype))
    q = adjoint(q) if transpose else q
    return q @ y if left else y @ q


def random_directions(x: Tensor, q: int | None, niter: int) -> Tensor:
    require(x.ndim >= 2, "svd_lowrank", "it needs matrices", x)
    q = min(6, *x._dims[-2:]) if q is None else q
    fits = 0 <= q <= min(x._dims[-2:]) and niter >= 0
    require(fits, "svd_lowrank", "q must be from 0 to the shorter side, and niter 0 or more", x)
    return astype(randn([x._dims[-1], q], "float32"), x.dtype)


def projected_svd(x: Tensor, directions: Tensor, niter: int) -> tuple[Tensor, Tensor, Tensor]:
    basis = qr(x @ directions)[0]
    for _ in range(niter):
        basis = qr(x @ qr(adjoint(x) @ basis)[0])[0]
    u, values, vh = svd(adjoint(basis) @ x)
    return basis @ u, values, adjoint(vh)
