"""Inverses, determinants and factors. A singular matrix raises NumPy's `LinAlgError`."""

from __future__ import annotations

from ...ops.tensor import matrices as ops
from ..core import Tensor
from .arguments import require
from .creation import eye
from .registry import method, public
from .shapes import broadcast_shape


@method
def solve(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    require(x.ndim >= 2 and y.ndim, "solve", "it needs matrices, and vectors or matrices", x, y)
    if y.ndim == 1 or y._dims == x._dims[:-1]:
        return _solve(x, y.unsqueeze(-1)).squeeze(-1)
    return _solve(x, y)


def _solve(x: Tensor, y: Tensor) -> Tensor:
    batch = broadcast_shape(x._dims[:-2], y._dims[:-2])
    return ops.solve(x.expand([*batch, -1, -1]), y.expand([*batch, -1, -1]))


def _identity(name: str, x: Tensor) -> Tensor:
    require(x.ndim >= 2 and x._dims[-1] == x._dims[-2], name, "it needs square matrices", x)
    return eye(x._dims[-1], dtype=x.dtype).expand_as(x)


@public
def inverse(x: Tensor, name: str | None = None) -> Tensor:
    return ops.solve(x, _identity("inverse", x))


inv = inverse


def slogdet(x: Tensor, name: str | None = None) -> Tensor:
    return ops.slogdet(x)


def det(x: Tensor, name: str | None = None) -> Tensor:
    sign, logarithm = ops.slogdet(x).unbind()
    return sign * logarithm.exp()


@method
def cholesky(x: Tensor, upper: bool = False, name: str | None = None) -> Tensor:
    return ops.cholesky(x).mT if upper else ops.cholesky(x)


@method
def matrix_power(x: Tensor, n: int, name: str | None = None) -> Tensor:
    result = _identity("matrix_power", x)
    base = inverse(x) if n < 0 else x
    for bit in f"{abs(int(n)):b}":
        result = result @ result @ base if bit == "1" else result @ result
    return result
