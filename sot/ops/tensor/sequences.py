"""Counting, running totals, sorting and searching. NumPy does the work. No axis is negative."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._errors import WillRaise
from ...graph.arrays import Array
from ...graph.graph import Graph
from ...graph.symbolic import Int
from .. import memory, reductions
from ..calls import call
from ..views import normalize_axes
from .elementwise import absolute, cast, equal, exp, log, where
from .op import primitive
from .promotion import INT64, require_kinds
from .views import index


@primitive(numpy=lambda count: np.arange(count, dtype=INT64))
def count_up(graph: Graph, *, count: Int) -> Array:
    return call(graph, memory.empty(graph, (count,), INT64), np.arange, count, dtype=INT64)


def _running(graph: Graph, ufunc: np.ufunc, x: Array, axis: int) -> Array:
    normalize_axes([axis], x.ndim)
    return call(graph, graph.new_array(x.dtype, x.shape), ufunc.accumulate, x, axis, x.dtype)


@primitive()
def cumsum(graph: Graph, x: Array, *, axis: int) -> Array:
    return _running(graph, np.add, x, axis)


@primitive()
def cumprod(graph: Graph, x: Array, *, axis: int) -> Array:
    return _running(graph, np.multiply, x, axis)


def _sum_from_the_end(g: Any, axis: int) -> Any:
    backwards = (*[(None, None, None)] * axis, (None, None, -1))
    return index(cumsum(index(g, key=backwards), axis=axis), key=backwards)


def _through_products(g: Any, x: Any, out: Any, axis: int) -> Any:
    # Dividing by x fails at the first zero, so the products are made again without that one.
    is_zero = equal(x, 0)
    is_first = is_zero & equal(cumsum(cast(is_zero, dtype=INT64), axis=axis), 1)
    without = cumprod(where(is_first, 1, x), axis=axis)
    others = _sum_from_the_end(g * out, axis) / where(is_zero, 1, x)
    return where(is_first, _sum_from_the_end(g * without, axis), others)


cumsum.gradient(_sum_from_the_end)
cumprod.gradient(_through_products)


@primitive()
def logcumsumexp(graph: Graph, x: Array, *, axis: int) -> Array:
    require_kinds("logcumsumexp", "f", x.dtype, x)
    return _running(graph, np.logaddexp, x, axis)


def _through_logarithms(g: Any, x: Any, out: Any, axis: int) -> Any:
    """The sum of `g[j] * exp(x[i] - out[j])` over j >= i, in logarithms so that none overflows."""
    backwards = (*[(None, None, None)] * axis, (None, None, -1))

    def total(is_chosen: Any) -> Any:
        terms = where(is_chosen & (out > -np.inf), log(absolute(g)) - out, -np.inf)
        return exp(index(logcumsumexp(index(terms, key=backwards), axis=axis), key=backwards) + x)

    return total(g > 0) - total(g < 0)


logcumsumexp.gradient(_through_logarithms)


def _positions_so_far(x: Any, axis: int, largest: bool) -> Any:
    is_record = (x == (np.maximum if largest else np.minimum).accumulate(x, axis)) | (x != x)
    positions = np.arange(x.shape[axis]).reshape(-1, *[1] * (x.ndim - axis - 1))
    return np.maximum.accumulate(np.where(is_record, positions, 0), axis)


@primitive()
def running_extreme(graph: Graph, x: Array, *, axis: int, largest: bool) -> Array:
    """The last position of the largest or the smallest element so far. A NaN beats all."""
    require_kinds("cummax", "biuf", x.dtype, x)
    normalize_axes([axis], x.ndim)
    return call(graph, graph.new_array(INT64, x.shape), _positions_so_far, x, axis, largest)


@primitive()
def find_extreme(graph: Graph, x: Array, *, axis: int, largest: bool) -> Array:
    """The first position of the largest or the smallest element."""
    normalize_axes([axis], x.ndim)
    if graph.assume.equal(x.shape[axis], 0):
        raise WillRaise("an empty axis has no largest or smallest element")
    return reductions.find_extreme(graph, "argmax" if largest else "argmin", x, axis, False, None)


def _argsort(x: Any, axis: int, descending: bool) -> Any:
    if not descending:
        return x.argsort(axis, stable=True)
    backwards = np.flip(np.flip(x, axis).argsort(axis, stable=True), axis)
    return np.subtract(x.shape[axis] - 1, backwards, order="C")


@primitive()
def argsort(graph: Graph, x: Array, *, axis: int, descending: bool) -> Array:
    """Equal elements keep their order, and NaN counts as the largest."""
    require_kinds("sort", "biuf", x.dtype, x)
    normalize_axes([axis], x.ndim)
    return call(graph, graph.new_array(INT64, x.shape), _argsort, x, axis, descending)


def _search(rows: Any, values: Any, side: str) -> Any:
    result = np.empty(values.shape, INT64)
    for row in np.ndindex(rows.shape[:-1]):
        result[row] = rows[row].searchsorted(values[row], side)
    return result


@primitive()
def searchsorted(graph: Graph, rows: Array, values: Array, *, right: bool) -> Array:
    batch = rows.shape[:-1]
    fits = rows.ndim == values.ndim and all(map(graph.unify, batch, values.shape))
    if not rows.ndim or (batch and not fits):
        raise WillRaise("the sorted rows must be one vector, or one for each row of the values")
    result = graph.new_array(INT64, values.shape)
    return call(graph, result, _search, rows, values, "right" if right else "left")
