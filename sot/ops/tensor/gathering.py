"""Reading and writing at positions that tensors give.

The indices are broadcast together, and stand for neighbouring axes from `axis` on.
"""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._cfast.kernels.scattering import add_rows
from ..._errors import WillRaise
from ...graph.arrays import Array
from ...graph.graph import Graph
from ...graph.symbolic import Shape, product
from .. import memory
from ..calls import call
from ..operands import broadcast_shapes
from .dense import common_dtype
from .elementwise import cast, equal, where
from .layout import CHANNELS_LAST, contiguous, lies_in
from .neural.routines import indices as as_indices
from .neural.routines import run
from .op import Op, primitive
from .promotion import require_kinds
from .writes import full

_FEW_VALUES = 256


def _selected_shape(graph: Graph, x: Array, indices: Sequence[Array], axis: int) -> Shape:
    for index in indices:
        require_kinds("an index", "iu", index.dtype, x, *indices)
    if not (indices and 0 <= axis <= x.ndim - len(indices)):
        raise WillRaise("there are too many indices")
    shared = broadcast_shapes(graph, [index.shape for index in indices])
    return (*x.shape[:axis], *shared, *x.shape[axis + len(indices) :])


def _gather(x: Any, indices: tuple[Any, ...], axis: int) -> Any:
    if len(indices) == 1 and x.flags.c_contiguous:
        return np.asarray(x.take(indices[0], axis))
    result = np.asarray(x[(slice(None),) * axis + indices], order="C")
    return result if result.base is None else result.copy()


def _add_at(x: Any, value: Any, indices: tuple[Any, ...], axis: int) -> None:
    """`x` is in C order."""
    end = axis + len(indices)
    lengths = x.shape[axis:end]
    pairs = zip(indices, lengths, strict=True)
    is_quick = x.dtype.char in "fd" and x.size > _FEW_VALUES
    if not (is_quick and all(i.size and -n <= i.min() and i.max() < n for i, n in pairs)):
        np.add.at(x, (slice(None),) * axis + indices, value)
        return
    places = np.ravel_multi_index([i.astype(np.intp) for i in indices], lengths, "wrap")
    terms = np.broadcast_to(value, (*x.shape[:axis], *np.shape(places), *x.shape[end:]))
    shape = math.prod(x.shape[:axis]), -1, math.prod(x.shape[end:])
    terms = np.require(terms, requirements=["C_CONTIGUOUS", "ALIGNED"])
    add_rows(x.reshape(shape), terms.reshape(shape), np.ravel(places))


def _scatter(x: Any, value: Any, indices: tuple[Any, ...], axis: int, adds: bool) -> Any:
    result = x.copy()
    if adds:
        _add_at(result, value, indices, axis)
    else:
        result[(slice(None),) * axis + indices] = value
    return result


def _resampled(graph: Graph, x: Array, index: Array, axis: int, shape: Shape) -> Array:
    """Rows or columns of an image. The result is channels-last if the image is."""
    is_last = x.ndim == 4 and lies_in(graph, x, CHANNELS_LAST) and not lies_in(graph, x)
    order = CHANNELS_LAST if is_last else tuple(range(x.ndim))
    x, result = contiguous(graph, x, order), graph.new_array(x.dtype, shape, order)
    place, item = order.index(axis), x.dtype.itemsize
    outer, inner = (product(shape[i] for i in part) for part in (order[:place], order[place + 1 :]))
    source, target = (
        each.view((outer, n, inner), (n * inner * item, inner * item, item))
        for each, n in ((x, x.shape[axis]), (result, shape[axis]))
    )
    refusal = IndexError, f"an index is out of bounds for axis {axis}"
    run(graph, "take", [source, as_indices(graph, "gather", index)], [target], refusal=refusal)
    return result


@primitive(any_layout=True)
def gather(graph: Graph, x: Array, *indices: Array, axis: int) -> Array:
    shape = _selected_shape(graph, x, indices, axis)
    if axis >= 2 and [index.ndim for index in indices] == [1] and x.dtype.char in "fd":
        return _resampled(graph, x, indices[0], axis, shape)
    result = graph.new_array(x.dtype, shape)
    return call(graph, result, _gather, x, indices, axis)


def _scattered(
    graph: Graph, change: Any, x: Array, value: Array, indices: Sequence[Array], axis: int, how: Any
) -> Array:
    dtype, shape = common_dtype("scatter", x, value), _selected_shape(graph, x, indices, axis)
    while value.ndim > len(shape) and graph.is_one(value.shape[0]):
        value = value.view(value.shape[1:], value.strides[1:])
    memory.check_target(graph, graph.new_array(dtype, shape), value.shape)
    return call(graph, graph.new_array(dtype, x.shape), change, x, value, indices, axis, how)


@primitive(any_layout=True)
def scatter(graph: Graph, x: Array, value: Array, *indices: Array, axis: int, mode: str) -> Array:
    """A changed copy of `x`. `mode` is "add", or "assign", in which the last write wins."""
    return _scattered(graph, _scatter, x, value, indices, axis, mode == "add")


def _combine(x: Any, value: Any, indices: tuple[Any, ...], axis: int, mode: str) -> Any:
    result = x.copy()
    ufunc = {"multiply": np.multiply, "max": np.maximum, "min": np.minimum}[mode]
    if axis == 0 and len(indices) == 1 < x.ndim:
        # `at` is many times faster on single elements of a vector than on rows.
        width = math.prod(x.shape[1:])
        places = indices[0].astype(np.intp).reshape(-1, 1) * width + np.arange(width)
        terms = np.broadcast_to(value, indices[0].shape + x.shape[1:])
        ufunc.at(result.ravel(), places.ravel(), terms.ravel())
    else:
        ufunc.at(result, (slice(None),) * axis + indices, value)
    return result


@primitive(any_layout=True)
def scatter_reduce(graph: Graph, x: Array, value: Array, *indices: Array, mode: str) -> Array:
    """As `scatter` from the first axis on, where `mode` is "multiply", "max" or "min"."""
    return _scattered(graph, _combine, x, value, indices, 0, mode)


@gather.gradients
def _added_up(g: Any, x_shape: Shape, indices: list[Any], axis: int) -> list[Any]:
    zeros = full(0, shape=x_shape, dtype=g._dtype)
    return [scatter(zeros, g, *indices, axis=axis, mode="add"), *[None] * len(indices)]


@scatter.gradients
def _parted(g: Any, indices: list[Any], axis: int, mode: str, needs: tuple[bool, ...]) -> list[Any]:
    of_x = g if needs[0] else None
    if needs[0] and mode == "assign":
        of_x = scatter(g, full(0, shape=(), dtype=g._dtype), *indices, axis=axis, mode=mode)
    return [of_x, gather(g, *indices, axis=axis) if needs[1] else None, *[None] * len(indices)]


@scatter_reduce.gradients
def _among_terms(g: Any, x: Any, value: Any, out: Any, indices: list[Any], mode: str) -> list[Any]:
    def at(tensor: Any) -> Any:
        return gather(tensor, *indices, axis=0)

    def counted(in_x: Any, in_value: Any) -> tuple[Any, Any, Any]:
        """As numbers, and their total at each place."""
        pair = cast(in_x, dtype=g._dtype), cast(in_value, dtype=g._dtype)
        return *pair, scatter(*pair, *indices, axis=0, mode="add")

    if mode == "multiply":
        # A term's gradient is the product of the others, which dividing cannot give at a zero.
        x_zeros, value_zeros, zeros = counted(equal(x, 0), equal(value, 0))
        x, value = x + x_zeros, value + value_zeros
        whole = g * scatter_reduce(x, value, *indices, mode=mode)
        of_x = where(equal(zeros, x_zeros), whole / x, 0)
        of_value = where(equal(at(zeros), value_zeros), at(whole) / value, 0)
    else:
        x_wins, value_wins, ties = counted(equal(x, out), equal(value, at(out)))
        share = g / where(equal(ties, 0), 1, ties)
        of_x, of_value = share * x_wins, at(share) * value_wins
    return [of_x, of_value, *[None] * len(indices)]


# The same for "max" and "min", but each of several equal winners gets the whole gradient.
scatter_extreme = Op("scatter_extreme", scatter_reduce.function, any_layout=True)


@scatter_extreme.gradients
def _to_winners(
    g: Any, x: Any, value: Any, out: Any, indices: list[Any], needs: tuple[bool, ...]
) -> list[Any]:
    wins = equal(value, gather(out, *indices, axis=0))
    of_x = where(equal(x, out), g, 0) if needs[0] else None
    return [of_x, where(wins, gather(g, *indices, axis=0), 0), *[None] * len(indices)]
