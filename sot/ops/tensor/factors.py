"""Factorisations of matrices, or of stacks of them.

Only an operation's first output has a gradient, so each stacks its factors, row on row, in one.
The gradients are the usual formulas for descent, between the two conjugates that a rule needs.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._errors import WillRaise
from ...graph.arrays import Array
from ...graph.graph import Graph
from ...graph.symbolic import Int
from ..calls import add_call, call
from ..primitives import Result
from .elementwise import where
from .matrices import adjoint, check_matrices, conjugate, solve
from .op import primitive
from .promotion import INT64, require_kinds
from .sequences import count_up
from .views import diagonal

INT32 = np.dtype(np.int32)


def _stacked(*blocks: Any) -> Any:
    return np.concatenate(blocks, -2).copy()


def _check_count(graph: Graph, name: str, x: Array, count: Int) -> None:
    """The caller works it out, so that a program with free sizes knows that it may change."""
    check_matrices(graph, name, x, square=False)
    rows, columns = x.shape[-2:]
    if not graph.unify(count, columns if graph.assume.at_least(rows, columns) else rows):
        raise WillRaise("the count must be the length of the shorter side")


def _identity(size: Any) -> Any:
    steps = count_up(count=size)
    return steps == steps.unsqueeze(1)


def _over(numerator: Any, denominator: Any) -> Any:
    """0 / 0 is 0: a repeated value does no harm if its vectors are not used."""
    return numerator / where((numerator == 0) & (denominator == 0), 1, denominator)


def _skew(x: Any) -> Any:
    return x - adjoint(x)


def _singular(x: Any) -> Any:
    u, values, vh = np.linalg.svd(x, full_matrices=False)
    return _stacked(u, values[..., None, :], vh.conj().mT)


@primitive()
def svd(graph: Graph, x: Array, *, count: Int) -> Array:
    """The left vectors, a row of singular values, and the right vectors, each as a column."""
    _check_count(graph, "svd", x, count)
    shape = *x.shape[:-2], x.shape[-2] + 1 + x.shape[-1], count
    return call(graph, graph.new_array(x.dtype, shape), _singular, x)


def svd_parts(stacked: Any, rows: Any) -> tuple[Any, Any, Any]:
    return stacked[..., :rows, :], stacked[..., rows, None, :].real(), stacked[..., rows + 1 :, :]


def _through_svd(g: Any, out: Any, x_shape: Any) -> Any:
    rows, columns = x_shape[-2:]
    (u, s, v), (of_u, of_s, of_v) = svd_parts(out, rows), svd_parts(conjugate(g), rows)
    left, right = _skew(adjoint(u) @ of_u), _skew(adjoint(v) @ of_v)
    is_diagonal = _identity(s._dims[-1])
    gaps = where(is_diagonal, 1, s * s - (s * s).mT)
    own = of_s + _over(diagonal(left).unsqueeze(-2), s * 2)
    result = u @ where(is_diagonal, own, _over(left * s + s.mT * right, gaps)) @ adjoint(v)
    if rows > columns:
        result = result + _over(of_u - u @ (adjoint(u) @ of_u), s) @ adjoint(v)
    if rows < columns:
        result = result + u @ adjoint(_over(of_v - v @ (adjoint(v) @ of_v), s))
    return conjugate(result)


svd.gradient(_through_svd)


def _hermitian_eigen(x: Any) -> Any:
    values, vectors = np.linalg.eigh((x + x.conj().mT) / 2)
    return _stacked(values[..., None, :], vectors)


@primitive()
def eigh(graph: Graph, x: Array) -> Array:
    """Of the Hermitian part of `x`: a row of eigenvalues, and the eigenvectors as columns."""
    check_matrices(graph, "eigh", x)
    shape = *x.shape[:-2], x.shape[-1] + 1, x.shape[-1]
    return call(graph, graph.new_array(x.dtype, shape), _hermitian_eigen, x)


def _in_the_eigenbasis(of_values: Any, turning: Any, values: Any) -> Any:
    is_diagonal = _identity(values._dims[-1])
    gaps = where(is_diagonal, 1, conjugate(values - values.mT))
    return where(is_diagonal, of_values, _over(turning, gaps))


def _through_eigh(g: Any, out: Any) -> Any:
    g, vectors = conjugate(g), out[..., 1:, :]
    turning = _skew(adjoint(vectors) @ g[..., 1:, :]) * 0.5
    inner = _in_the_eigenbasis(g[..., :1, :], turning, out[..., :1, :])
    return conjugate(vectors @ inner @ adjoint(vectors))


eigh.gradient(_through_eigh)


def _eigen(x: Any, dtype: Any) -> Any:
    values, vectors = np.linalg.eig(x)
    return _stacked(values[..., None, :], vectors).astype(dtype)


@primitive()
def eig(graph: Graph, x: Array) -> Array:
    """As `eigh`, for any square matrix, and complex."""
    check_matrices(graph, "eig", x)
    dtype, shape = np.dtype(x.dtype.char.upper()), (*x.shape[:-2], x.shape[-1] + 1, x.shape[-1])
    return call(graph, graph.new_array(dtype, shape), _eigen, x, dtype)


def _through_eig(g: Any, out: Any) -> Any:
    g, vectors = conjugate(g), out[..., 1:, :]
    dual = adjoint(vectors)
    turning = dual @ g[..., 1:, :]
    turning = turning - dual @ (vectors * diagonal(turning).real().unsqueeze(-2))
    inner = _in_the_eigenbasis(g[..., :1, :], turning, out[..., :1, :])
    return conjugate(solve(dual, inner @ dual))


eig.gradient(_through_eig)


def _check_tall(graph: Graph, name: str, x: Array) -> None:
    check_matrices(graph, name, x, square=False)
    if not graph.assume.at_least(*x.shape[-2:]):
        raise WillRaise("it needs at least as many rows as columns")


def _orthogonal_and_triangular(x: Any) -> Any:
    return _stacked(*np.linalg.qr(x))


@primitive()
def qr(graph: Graph, x: Array) -> Array:
    """Q above R, for matrices that are not wide."""
    _check_tall(graph, "qr", x)
    shape = *x.shape[:-2], x.shape[-2] + x.shape[-1], x.shape[-1]
    return call(graph, graph.new_array(x.dtype, shape), _orthogonal_and_triangular, x)


def _through_qr(g: Any, out: Any, x_shape: Any) -> Any:
    g, rows = conjugate(g), x_shape[-2]
    q, r, of_q, of_r = out[..., :rows, :], out[..., rows:, :], g[..., :rows, :], g[..., rows:, :]
    upper = (of_r @ adjoint(r) - adjoint(q) @ of_q).triu()
    mirrored = where(_identity(x_shape[-1]), upper.real(), upper + adjoint(upper))
    return solve(r, adjoint(q @ mirrored + of_q)).mT


qr.gradient(_through_qr)


def _remaining_columns(x: Any) -> Any:
    return np.linalg.qr(x, "complete")[0][..., x.shape[-1] :].copy()


@primitive()
def complement(graph: Graph, x: Array) -> Array:
    """Orthonormal columns that make those of `x` a basis. Any will do, so there is no gradient."""
    _check_tall(graph, "complement", x)
    shape = *x.shape[:-1], x.shape[-2] - x.shape[-1]
    return call(graph, graph.new_array(x.dtype, shape), _remaining_columns, x)


def _pseudo_inverse(x: Any, cutoff: float) -> Any:
    return np.linalg.pinv(x, cutoff).astype(x.dtype, order="C")


@primitive()
def pinv(graph: Graph, x: Array, *, cutoff: float) -> Array:
    """Singular values up to `cutoff` times the largest count as 0."""
    check_matrices(graph, "pinv", x, square=False)
    shape = *x.shape[:-2], x.shape[-1], x.shape[-2]
    return call(graph, graph.new_array(x.dtype, shape), _pseudo_inverse, x, cutoff)


def _through_pinv(g: Any, x: Any, out: Any) -> Any:
    dual = adjoint(out)
    left, right = g.mT @ (out @ dual), (dual @ out) @ g.mT
    beyond_the_range = left - x @ (out @ left) + right - (right @ out) @ x
    return conjugate(beyond_the_range - dual @ conjugate(g) @ dual)


pinv.gradient(_through_pinv)


def _eliminate(x: Any) -> Any:
    """Gaussian elimination with LAPACK's choice of pivots, for which NumPy has no function."""
    result, count = x.copy(), min(x.shape[-2:])
    pivots, batch = np.empty((*x.shape[:-2], count), INT32), np.indices(x.shape[:-2], sparse=True)
    for k in range(count):
        column = result[..., k:, k]
        best = (np.abs(column.real) + np.abs(column.imag)).argmax(-1) + k
        pivots[..., k], row = best + 1, result[(*batch, best)].copy()
        result[(*batch, best)], result[..., k, :] = result[..., k, :].copy(), row
        result[..., k + 1 :, k] /= np.where(row[..., k, None] == 0, 1, row[..., k, None])
        result[..., k + 1 :, k + 1 :] -= result[..., k + 1 :, k, None] * row[..., None, k + 1 :]
    return result, pivots


@primitive(outputs=("out", "pivots"))
def lu(graph: Graph, x: Array, *, count: Int) -> tuple[Array, Array]:
    """L below the diagonal and U from there up, and the row, from 1, swapped in at each step."""
    _check_count(graph, "lu", x, count)
    pivots = graph.new_array(INT32, (*x.shape[:-2], count))
    results = graph.new_array(x.dtype, x.shape), pivots
    add_call(graph, _eliminate, [x], {}, [Result(each) for each in results])
    return results


def _after_swaps(pivots: Any, rows: int) -> Any:
    if pivots.shape[-1] > rows or ((pivots < 1) | (pivots > rows)).any():
        raise ValueError(f"there must be at most {rows} pivots, each from 1 to {rows}")
    order = np.broadcast_to(np.arange(rows), (*pivots.shape[:-1], rows)).copy()
    batch = np.indices(pivots.shape[:-1], sparse=True)
    for k in range(pivots.shape[-1]):
        other = *batch, pivots[..., k] - 1
        order[other], order[..., k] = order[..., k].copy(), order[other].copy()
    return order


@primitive()
def row_order(graph: Graph, pivots: Array, *, rows: Int) -> Array:
    """For each row of L @ U, which row of the matrix it is."""
    require_kinds("a pivot", "i", pivots.dtype, pivots)
    result = graph.new_array(INT64, (*pivots.shape[:-1], rows))
    return call(graph, result, _after_swaps, pivots, rows)


def _through_lu(g: Any, out: Any, pivots: Any) -> Any:
    rows, columns = out._dims[-2:]
    size = max(rows, columns)

    def squared(x: Any) -> Any:
        whole = x.new_zeros([*x._dims[:-2], size, size])
        whole[..., :rows, :columns] = x
        return whole

    # Padded with the identity, a matrix is square and keeps its factors.
    is_diagonal, g, factors = _identity(size), squared(g), squared(out)
    is_padding = is_diagonal & (count_up(count=size) >= min(rows, columns))
    lower, upper = where(is_diagonal, 1, factors.tril()), where(is_padding, 1, factors.triu())
    inner = (lower.mT @ g.tril(-1)).tril(-1) + (g.triu() @ upper.mT).triu()
    result = solve(upper, solve(lower.mT, inner).mT).mT[..., :rows, :columns]
    return result.take_along_axis(row_order(pivots, rows=rows).argsort().unsqueeze(-1), -2)


lu.gradient(_through_lu)
