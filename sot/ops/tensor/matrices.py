"""Square matrices, or stacks of them, by NumPy's LAPACK."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._errors import WillRaise
from ...graph.arrays import Array
from ...graph.graph import Graph
from ..calls import call
from .matmul import matmul
from .op import describe, primitive
from .views import index, transpose


def _check(graph: Graph, name: str, x: Array) -> None:
    if x.dtype.char not in "fd":
        raise TypeError(f"{name} takes float32 or float64; {describe(x)}")
    if x.ndim < 2 or not graph.unify(*x.shape[-2:]):
        raise WillRaise("it needs square matrices")


def _flipped(x: Any) -> Any:
    return transpose(x, axes=(*range(x.ndim - 2), x.ndim - 1, x.ndim - 2))


@primitive()
def solve(graph: Graph, x: Array, y: Array) -> Array:
    """For each matrix of `x`, `y` has one of right-hand sides."""
    _check(graph, "solve", x)
    if (x.ndim, x.dtype) != (y.ndim, y.dtype) or not all(map(graph.unify, x.shape[:-1], y.shape)):
        raise WillRaise("the right-hand sides do not fit the matrices")
    return call(graph, graph.new_array(x.dtype, y.shape), np.linalg.solve, x, y)


@solve.gradients
def _through_solve(g: Any, x: Any, out: Any) -> list[Any]:
    of_y = solve(_flipped(x), g)
    return [-matmul(of_y, out, transpose_y=True), of_y]


def _log_determinant(x: Any) -> Any:
    return np.stack(np.linalg.slogdet(x)).copy()


@primitive()
def slogdet(graph: Graph, x: Array) -> Array:
    """The signs of the determinants, stacked on the logarithms of their sizes."""
    _check(graph, "slogdet", x)
    return call(graph, graph.new_array(x.dtype, (2, *x.shape[:-2])), _log_determinant, x)


slogdet.gradient(lambda g, x: index(g, key=(1, ..., None, None)) * _flipped(x.inverse()))


@primitive()
def cholesky(graph: Graph, x: Array) -> Array:
    """The lower factor of the symmetric part of `x`."""
    _check(graph, "cholesky", x)
    return call(graph, graph.new_array(x.dtype, x.shape), _cholesky, x)


def _cholesky(x: Any) -> Any:
    return np.linalg.cholesky((x + x.mT) / 2)


def _through_cholesky(g: Any, out: Any) -> Any:
    upper = _flipped(out)
    inner = matmul(upper, g.tril())
    symmetric = (inner.tril() + _flipped(inner.tril(-1))) * 0.5
    return solve(upper, _flipped(solve(upper, symmetric)))


cholesky.gradient(_through_cholesky)
