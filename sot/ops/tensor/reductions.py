"""Sums, extremes and their kin. `axes` is sorted, and none is negative."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...graph.arrays import Array
from ...graph.graph import Graph
from ...graph.symbolic import Shape, product
from .. import elementwise, reductions
from ..operands import Weak, cast
from . import elementwise as ops
from .elementwise import equal, expand, where
from .op import Op, describe, primitive
from .promotion import BOOL, FLOAT32, as_dtype, inexact, require_kinds
from .views import reshape
from .writes import full

Axes = tuple[int, ...]


def _reduce(graph: Graph, ufunc: np.ufunc, x: Array, axes: Axes, keepdim: bool) -> Array:
    if list(axes) != sorted(set(axes) & set(range(x.ndim))):
        raise ValueError(f"cannot reduce over the axes {list(axes)}; {describe(x)}")
    if ufunc.identity is None and any(graph.assume.equal(x.shape[axis], 0) for axis in axes):
        raise ValueError(f"there is no {ufunc.__name__} along an empty axis; {describe(x)}")
    wide = cast(graph, x, FLOAT32) if x.dtype.char == "e" else x
    # One run of neighbouring axes at a time, innermost first, is what a kernel can do.
    runs: list[list[int]] = []
    for axis in axes:
        runs += [] if runs and runs[-1][-1] == axis - 1 else [[]]
        runs[-1].append(axis)
    for run in reversed(runs):
        wide = reductions.reduce(graph, ufunc, wide, run, wide.dtype, keepdim)
    return cast(graph, wide, x.dtype)


def _of_ufunc(name: str, ufunc: np.ufunc, kinds: str, *rules: Callable[..., Any]) -> Op:
    def lower(graph: Graph, x: Array, *, axes: Axes, keepdim: bool) -> Array:
        require_kinds(name, kinds, x.dtype, x)
        is_logic = ufunc in (np.logical_and, np.logical_or)
        return _reduce(graph, ufunc, cast(graph, x, BOOL) if is_logic else x, axes, keepdim)

    return Op(name, lower).gradient(*rules)


def with_axes_kept(reduced: Any, x_shape: Shape, axes: Axes) -> Any:
    return reshape(reduced, shape=tuple(1 if i in axes else n for i, n in enumerate(x_shape)))


def _spread(g: Any, x_shape: Shape, axes: Axes) -> Any:
    return expand(with_axes_kept(g, x_shape, axes), shape=x_shape)


def _shared_by_ties(g: Any, x: Any, out: Any, x_shape: Shape, axes: Axes) -> Any:
    is_extreme = equal(x, with_axes_kept(out, x_shape, axes))
    ties = reduce_sum(ops.cast(is_extreme, dtype=g._dtype), axes=axes, keepdim=True)
    return where(is_extreme, with_axes_kept(g, x_shape, axes) / ties, 0)


def _times_the_others(g: Any, x: Any, x_shape: Shape, axes: Axes) -> Any:
    is_zero = equal(x, 0)
    nonzero, zeros = where(is_zero, 1, x), ops.cast(is_zero, dtype=x._dtype)
    others = reduce_prod(nonzero, axes=axes, keepdim=True) / nonzero
    has_no_other_zero = equal(reduce_sum(zeros, axes=axes, keepdim=True), zeros)
    return where(has_no_other_zero, with_axes_kept(g, x_shape, axes) * others, 0)


reduce_sum = _of_ufunc("reduce_sum", np.add, "iufc", _spread)
reduce_prod = _of_ufunc("reduce_prod", np.multiply, "biufc", _times_the_others)
reduce_max = _of_ufunc("reduce_max", np.maximum, "biuf", _shared_by_ties)
reduce_min = _of_ufunc("reduce_min", np.minimum, "biuf", _shared_by_ties)
reduce_all = _of_ufunc("reduce_all", np.logical_and, "biufc")
reduce_any = _of_ufunc("reduce_any", np.logical_or, "biufc")


@primitive()
def reduce_peak(graph: Graph, x: Array, *, axes: Axes, keepdim: bool) -> Array:
    """The maximum of floats, which of none is -inf. It has no gradient."""
    require_kinds("logsumexp", "f", x.dtype, x)
    sizes = [size for axis, size in enumerate(x.shape) if axis in axes]
    if not any(graph.assume.equal(size, 0) for size in sizes):
        return _reduce(graph, np.maximum, x, axes, keepdim)
    shape = _reduce(graph, np.add, x, axes, keepdim).shape
    return full.function(graph, Weak(float, -math.inf), shape=shape, dtype=x.dtype)  # type: ignore[no-any-return]


@primitive()
def reduce_mean(graph: Graph, x: Array, *, axes: Axes, keepdim: bool) -> Array:
    """The mean of ints is cut off to an int."""
    dtype = np.promote_types(inexact(x.dtype), FLOAT32 if x.dtype.kind in "fc" else float)
    total = _reduce(graph, np.add, cast(graph, x, dtype), axes, keepdim)
    count = as_dtype(graph, Weak(int, product(x.shape[axis] for axis in axes)), dtype)
    mean = elementwise.apply_ufunc(graph, np.divide, [total, count], scalar=False)[0]
    return cast(graph, mean, x.dtype)


reduce_mean.gradient(
    lambda g, x_shape, axes: _spread(g / math.prod(x_shape[i] for i in axes), x_shape, axes)
)
