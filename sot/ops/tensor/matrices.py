"""Square matrices, or stacks of them, by NumPy's LAPACK."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._errors import WillRaise
from ...graph.arrays import Array
from ...graph.graph import Graph
from ..calls import call
from .elementwise import conj
from .joining import concat
from .matmul import matmul
from .op import describe, primitive
from .views import index, transpose


def check_matrices(graph: Graph, name: str, x: Array, square: bool = True) -> None:
    if x.dtype.char not in "fdFD":
        raise TypeError(f"{name} takes float32, float64 or complex numbers; {describe(x)}")
    if x.ndim < 2 or (square and not graph.unify(*x.shape[-2:])):
        raise WillRaise(f"it needs {'square ' * square}matrices")


def _flipped(x: Any) -> Any:
    return transpose(x, axes=(*range(x.ndim - 2), x.ndim - 1, x.ndim - 2))


def conjugate(x: Any) -> Any:
    return conj(x) if x._dtype.kind == "c" else x


def adjoint(x: Any) -> Any:
    return conjugate(_flipped(x))


@primitive()
def solve(graph: Graph, x: Array, y: Array) -> Array:
    """For each matrix of `x`, `y` has one of right-hand sides."""
    check_matrices(graph, "solve", x)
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
    check_matrices(graph, "slogdet", x)
    return call(graph, graph.new_array(x.dtype, (2, *x.shape[:-2])), _log_determinant, x)


def _through_slogdet(g: Any, x: Any, out: Any) -> Any:
    of_sign, weight = (index(g, key=(part, ..., None, None)) for part in (0, 1))
    if x._dtype.kind == "c":  # where the sign is a phase, and moves too
        weight = weight.real() + 1j * (of_sign * index(out, key=(0, ..., None, None))).imag()
    return weight * _flipped(x.inverse())


slogdet.gradient(_through_slogdet)


def _determinant(x: Any) -> Any:
    return np.array(np.linalg.det(x), order="C")


@primitive()
def det(graph: Graph, x: Array) -> Array:
    check_matrices(graph, "det", x)
    return call(graph, graph.new_array(x.dtype, x.shape[:-2]), _determinant, x)


def _cofactors(x: Any) -> Any:
    """By singular values, since a singular matrix has no inverse and yet has cofactors."""
    is_finite = np.isfinite(x).all((-2, -1), keepdims=True)
    u, values, vh = np.linalg.svd(np.where(is_finite, x, 0))
    others = np.where(np.eye(x.shape[-1], dtype=bool), 1, values[..., None, :]).prod(-1)
    scaled = u.conj() * (others * (_determinant(u) * _determinant(vh))[..., None])[..., None, :]
    return np.where(is_finite, scaled @ vh.conj(), np.nan)


@primitive()
def cofactors(graph: Graph, x: Array) -> Array:
    check_matrices(graph, "det", x)
    return call(graph, graph.new_array(x.dtype, x.shape), _cofactors, x)


def _through_cofactors(g: Any, x: Any, out: Any) -> Any:
    inverse = _flipped(x.inverse())
    return (g * out).sum([-2, -1], None, True) * inverse - out @ _flipped(g) @ inverse


det.gradient(lambda g, x: index(g, key=(..., None, None)) * cofactors(x))
cofactors.gradient(_through_cofactors)


@primitive()
def cholesky(graph: Graph, x: Array) -> Array:
    """The lower factor of the Hermitian part of `x`."""
    check_matrices(graph, "cholesky", x)
    return call(graph, graph.new_array(x.dtype, x.shape), _cholesky, x)


def _cholesky(x: Any) -> Any:
    return np.linalg.cholesky((x + x.conj().mT) / 2)


def _through_cholesky(g: Any, out: Any) -> Any:
    upper = adjoint(out)
    inner = matmul(upper, conjugate(g).tril())
    half = inner.tril() + adjoint(inner.tril(-1))
    whole = solve(upper, adjoint(solve(upper, half * 0.5)))
    return (conj(whole) + _flipped(whole)) * 0.5 if g._dtype.kind == "c" else whole


cholesky.gradient(_through_cholesky)


def _exponential(x: Any) -> Any:
    """Taylor's series for the matrix halved until its norm is below 1, then squared back."""
    wide = x.astype(np.promote_types(x.dtype, float))
    norms = np.abs(wide).sum(-2, keepdims=True).max(-1, keepdims=True, initial=0)
    halvings = np.frexp(norms)[1].clip(0)
    small, identity = wide * 0.5**halvings, np.eye(x.shape[-1])
    result = identity
    for k in range(18, 0, -1):
        result = identity + small @ result / k
    for done in range(halvings.max(initial=0)):
        result = np.where(done < halvings, result @ result, result)
    return result.astype(x.dtype, order="C")


@primitive()
def matrix_exp(graph: Graph, x: Array) -> Array:
    check_matrices(graph, "matrix_exp", x)
    return call(graph, graph.new_array(x.dtype, x.shape), _exponential, x)


def _through_exponential(g: Any, x: Any) -> Any:
    """The exponential of [[a, b], [0, a]] has its derivative along b in the upper right."""
    size, last, a = x._dims[-1], x.ndim - 1, _flipped(x)
    scale = g.detach().abs().sum([-2, -1], None, True) + 1  # or a large one would cost digits
    rows = concat(a, g / scale, axis=last), concat(a.new_zeros(a._dims), a, axis=last)
    return matrix_exp(concat(*rows, axis=last - 1))[..., :size, size:] * scale


matrix_exp.gradient(_through_exponential)
