"""Pooling of [N, C, H, W] arrays. The routines work channels-last, and so their results lie."""

from __future__ import annotations

from typing import Any, TypeAlias

from ....graph.arrays import Array, DType
from ....graph.graph import Graph
from ....graph.symbolic import Int, Shape
from ...memory import empty
from ...views import transpose
from ..layout import CHANNELS_LAST, contiguous
from ..op import primitive
from ..promotion import INT64
from .routines import float_dtype, has_shape, require, require_alike, run

# For the height and for the width: (size, stride, padding before, padding after), or (count,) for
# that many windows which together cover the axis.
Windows: TypeAlias = "tuple[tuple[Int, ...], ...]"

_LIMIT = 2**31  # of a window's numbers, so that no position overflows


def _count(graph: Graph, name: str, x: Array, length: Int, window: tuple[Int, ...]) -> Int:
    at_least = graph.assume.at_least
    fits = all(
        at_least(value, int(i < 2)) and at_least(_LIMIT, value) for i, value in enumerate(window)
    )
    require(fits, name, "sizes and strides must be positive, and padding not negative", x)
    require(at_least(length, 1), name, "the image is empty", x)
    if len(window) == 1:
        return window[0]
    size, stride, before, after = window
    room = length + before + after - size
    if at_least(room, 0):
        return graph.assume.floor_divide(room, stride) + 1 if stride != 1 else room + 1
    # As in Paddle, a window may overhang by less than its stride.
    require(at_least(room + stride, 1), name, "the window is larger than the padded image", x)
    return 1


def _pooled_shape(graph: Graph, name: str, x: Array, windows: Windows) -> Shape:
    float_dtype(name, x)
    require(x.ndim == 4 and len(windows) == 2, name, "the input must have 4 axes", x)
    counts = (_count(graph, name, x, *pair) for pair in zip(x.shape[2:], windows, strict=True))
    return (*x.shape[:2], *counts)


def _pool(
    graph: Graph,
    routine: str,
    inputs: list[Array],
    dtype: DType,
    shape: Shape,
    windows: Windows,
    exclusive: bool = False,
) -> Array:
    result = empty(graph, shape, dtype, CHANNELS_LAST)
    *arrays, out = (
        transpose(contiguous(graph, x, CHANNELS_LAST), CHANNELS_LAST) for x in (*inputs, result)
    )
    options = [value for window in windows for value in (window[:3] if window[1:] else (0, 0, 0))]
    run(graph, routine, arrays, [out], *options, int(exclusive))
    return result


def _check_pooled(graph: Graph, name: str, x: Array, windows: Windows, *pooled: Array) -> None:
    require_alike(graph, name, *pooled)
    float_dtype(name, x, *pooled)
    fits = has_shape(graph, pooled[0], _pooled_shape(graph, name, x, windows))
    require(fits, name, "the windows do not give that shape", x, *pooled)


@primitive(any_layout=True)
def max_pool(graph: Graph, x: Array, *, windows: Windows) -> Array:
    return _pool(
        graph, "max_pool", [x], x.dtype, _pooled_shape(graph, "max_pool", x, windows), windows
    )


@primitive(any_layout=True)
def max_pool_positions(graph: Graph, x: Array, maxima: Array, *, windows: Windows) -> Array:
    """Where each maximum first occurs, as an index into its flattened image."""
    _check_pooled(graph, "max_pool", x, windows, maxima)
    return _pool(graph, "max_pool_positions", [x, maxima], INT64, maxima.shape, windows)


@primitive(any_layout=True)
def max_pool_gradient(
    graph: Graph, seed: Array, x: Array, maxima: Array, *, windows: Windows
) -> Array:
    _check_pooled(graph, "max_pool", x, windows, maxima, seed)
    return _pool(graph, "max_pool_gradient", [x, maxima, seed], x.dtype, x.shape, windows)


@primitive(any_layout=True)
def avg_pool(graph: Graph, x: Array, *, windows: Windows, exclusive: bool) -> Array:
    """If `exclusive`, padding does not count in a divisor."""
    shape = _pooled_shape(graph, "avg_pool", x, windows)
    return _pool(graph, "average_pool", [x], x.dtype, shape, windows, exclusive)


@primitive(any_layout=True)
def avg_pool_gradient(
    graph: Graph, seed: Array, *, shape: Shape, windows: Windows, exclusive: bool
) -> Array:
    _check_pooled(graph, "avg_pool", graph.new_array(seed.dtype, shape), windows, seed)
    return _pool(graph, "average_pool_gradient", [seed], seed.dtype, shape, windows, exclusive)


def _at_maxima(g: Any, x: Any, maxima: Any, windows: Windows) -> Any:
    positions = max_pool_positions(x, maxima, windows=windows).flatten(2)
    return g.flatten(2).take_along_axis(positions, 2).reshape(maxima.shape)


max_pool.gradient(lambda g, x, out, windows: max_pool_gradient(g, x, out, windows=windows))
max_pool_gradient.gradient(_at_maxima, None, None)
avg_pool.gradient(
    lambda g, x_shape, windows, exclusive: avg_pool_gradient(
        g, shape=x_shape, windows=windows, exclusive=exclusive
    )
)
avg_pool_gradient.gradient(
    lambda g, windows, exclusive: avg_pool(g, windows=windows, exclusive=exclusive)
)
