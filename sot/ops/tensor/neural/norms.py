"""Layer norm, and what works by channel: batch norm and a convolution's bias.

A weight or a bias that is absent is given as the number 1 or 0.
"""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ....graph.arrays import Array
from ....graph.graph import Graph
from ....graph.symbolic import Shape, hint, product
from ...elementwise import apply_ufunc
from ...operands import Operand, Weak, cast
from .. import elementwise
from ..layout import contiguous, lies_in
from ..op import primitive
from ..promotion import FLOAT32, as_dtype
from ..reductions import reduce_mean, reduce_sum
from ..views import reshape
from ..writes import full
from .routines import (
    check_axis,
    filled,
    flat,
    float_dtype,
    has_shape,
    innermost,
    matrix,
    number,
    require,
    require_alike,
    rows_along,
    run,
)


def _vectors(graph: Graph, name: str, x: Array, shape: Shape, *given: Operand) -> list[Array]:
    """Parameters of this shape, flattened."""
    dtype = float_dtype(name, x, *given)
    vectors = [filled(graph, each, dtype, shape) for each in given]
    fits = all(has_shape(graph, each, shape) for each in vectors)
    require(fits, name, f"each parameter must have the shape {list(map(hint, shape))}", x, *given)
    return [flat(graph, each) for each in vectors]


def _last_axes_as_rows(graph: Graph, x: Array, shape: Shape) -> Array:
    outer = x.ndim - len(shape)
    fits = outer >= 0 and all(map(graph.unify, x.shape[outer:], shape))
    require(fits, "layer_norm", f"the input's shape must end in {list(map(hint, shape))}", x)
    return matrix(x, product(x.shape[:outer]), product(shape))


@primitive()
def layer_norm(
    graph: Graph,
    x: Array,
    weight: Operand,
    bias: Operand,
    epsilon: Operand,
    *,
    shape: Shape,
    centred: bool,
) -> Array:
    """Over the last axes, which have this shape. Unless `centred`, the mean is taken to be 0."""
    rows = _last_axes_as_rows(graph, x, shape)
    vectors = _vectors(graph, "layer_norm", x, shape, weight, bias)
    result = graph.new_array(x.dtype, x.shape)
    inputs = [rows, number(graph, "layer_norm", epsilon, x.dtype), *vectors]
    run(graph, "layer_norm", inputs, [matrix(result, *rows.shape)], int(centred))
    return result


@primitive(outputs=("of_x", "of_weight", "of_bias"))
def layer_norm_gradient(
    graph: Graph,
    seed: Array,
    x: Array,
    weight: Operand,
    epsilon: Operand,
    *,
    shape: Shape,
    centred: bool,
) -> tuple[Array, ...]:
    require_alike(graph, "layer_norm", x, seed)
    rows = _last_axes_as_rows(graph, x, shape)
    (vector,) = _vectors(graph, "layer_norm", x, shape, weight)
    of_x, of_weight, of_bias = (graph.new_array(x.dtype, each) for each in (x.shape, shape, shape))
    inputs = [
        rows,
        number(graph, "layer_norm", epsilon, x.dtype),
        vector,
        matrix(seed, *rows.shape),
    ]
    outputs = [matrix(of_x, *rows.shape), flat(graph, of_bias), flat(graph, of_weight)]
    run(graph, "layer_norm_gradient", inputs, outputs, int(centred))
    return of_x, of_weight, of_bias


def _has_history(*values: Any) -> bool:
    """In a gradient rule they do only if the gradient is to have a gradient too."""
    return not all(getattr(value, "stop_gradient", True) for value in values)


def _differentiable_gradients(
    g: Any, x: Any, weight: Any, epsilon: Any, axes: tuple[int, ...], centred: bool = True
) -> tuple[Any, Any]:
    """Those of `x` and, not yet summed, of the weight, from simple operations."""

    def mean(values: Any) -> Any:
        return reduce_mean(values, axes=axes, keepdim=True)

    scaled = g * weight
    if centred:
        x, scaled = x - mean(x), scaled - mean(scaled)
    deviation = elementwise.sqrt(mean(x * x) + epsilon)
    unit = x / deviation
    return (scaled - unit * mean(scaled * unit)) / deviation, g * unit


@layer_norm.gradients
def _through_layer_norm(
    g: Any, x: Any, weight: Any, epsilon: Any, shape: Shape, centred: bool
) -> Any:
    if _has_history(g, x, weight):
        axes = tuple(range(x.ndim - len(shape), x.ndim))
        return *_differentiable_gradients(g, x, weight, epsilon, axes, centred), g, None
    return *layer_norm_gradient(g, x, weight, epsilon, shape=shape, centred=centred), None


def _arithmetic(graph: Graph) -> list[Callable[..., Array]]:
    def of(ufunc: np.ufunc) -> Callable[..., Array]:
        return lambda *operands: apply_ufunc(graph, ufunc, operands, scalar=False)[0]

    return [of(ufunc) for ufunc in (np.add, np.subtract, np.multiply, np.divide, np.sqrt)]


def _along(vector: Array, x: Array, axis: int) -> Array:
    """A vector for the channels of `x`, ready to be broadcast."""
    after = x.ndim - axis - 1
    return vector.view((*vector.shape, *(1,) * after), (*vector.strides, *(0,) * after))


@primitive(any_layout=True)
def batch_norm(
    graph: Graph,
    x: Array,
    weight: Operand,
    bias: Operand,
    epsilon: Operand,
    mean: Array,
    variance: Array,
    *,
    axis: int,
) -> Array:
    """With the statistics given. `x` meets only a product and a sum, which fuse with anything."""
    axis = check_axis("batch_norm", x, axis)
    given = weight, bias, mean, variance
    weight, bias, mean, variance = _vectors(graph, "batch_norm", x, (x.shape[axis],), *given)
    add, subtract, multiply, divide, sqrt = _arithmetic(graph)
    scale = divide(weight, sqrt(add(variance, number(graph, "batch_norm", epsilon, x.dtype))))
    shift = subtract(bias, multiply(mean, scale))
    return add(multiply(x, _along(scale, x, axis)), _along(shift, x, axis))


@primitive(any_layout=True, outputs=("mean", "variance"))
def batch_statistics(graph: Graph, x: Array, *, axis: int) -> tuple[Array, ...]:
    """Of each channel, with no gradient."""
    dtype, axis = float_dtype("batch_norm", x), check_axis("batch_norm", x, axis)
    rows = rows_along(graph, x, axis)
    require(graph.assume.at_least(rows.shape[0], 1), "batch_norm", "the batch is empty", x)
    mean, variance = (graph.new_array(dtype, rows.shape[1:]) for _ in range(2))
    run(graph, "batch_statistics", [rows], [mean, variance])
    return mean, variance


@primitive(any_layout=True, outputs=("out", "mean", "variance"))
def batch_norm_training(
    graph: Graph, x: Array, weight: Operand, bias: Operand, epsilon: Operand, *, axis: int
) -> tuple[Array, ...]:
    """With the batch's own mean and biased variance."""
    mean, variance = batch_statistics.function(graph, x, axis=axis)
    out = batch_norm.function(graph, x, weight, bias, epsilon, mean, variance, axis=axis)
    return out, mean, variance


@primitive(any_layout=True, outputs=("of_x", "of_weight", "of_bias"))
def batch_norm_gradient(
    graph: Graph,
    seed: Array,
    x: Array,
    weight: Operand,
    epsilon: Operand,
    mean: Array,
    variance: Array,
    *,
    axis: int,
    training: bool,
) -> tuple[Array, ...]:
    require_alike(graph, "batch_norm", x, seed)
    axis = check_axis("batch_norm", x, axis)
    channels, order = (x.shape[axis],), innermost(x.ndim, axis)
    weight, mean, variance = _vectors(graph, "batch_norm", x, channels, weight, mean, variance)
    if lies_in(graph, x, order):  # so that the result does too
        seed = contiguous(graph, seed, order)
    rows = rows_along(graph, x, axis)
    of_bias, moment = (graph.new_array(x.dtype, channels) for _ in range(2))
    run(graph, "batch_norm_sums", [rows, mean, rows_along(graph, seed, axis)], [of_bias, moment])

    add, subtract, multiply, divide, sqrt = _arithmetic(graph)
    deviation = sqrt(add(variance, number(graph, "batch_norm", epsilon, x.dtype)))
    scale, of_weight = divide(weight, deviation), divide(moment, deviation)
    if not training:
        return multiply(seed, _along(scale, x, axis)), of_weight, of_bias
    share = divide(scale, as_dtype(graph, Weak(int, rows.shape[0]), x.dtype))
    slope = multiply(share, divide(of_weight, deviation))
    shift = subtract(multiply(mean, slope), multiply(share, of_bias))
    scale, slope, shift = (_along(vector, x, axis) for vector in (scale, slope, shift))
    return add(subtract(multiply(seed, scale), multiply(x, slope)), shift), of_weight, of_bias


def _through_batch_norm(training: bool) -> Callable[..., Any]:
    def rule(g: Any, x: Any, weight: Any, epsilon: Any, mean: Any, variance: Any, axis: int) -> Any:
        others = (None,) * (1 if training else 3)
        if not _has_history(g, x, weight):
            inputs = g, x, weight, epsilon, mean, variance
            return *batch_norm_gradient(*inputs, axis=axis, training=training), *others
        *axes, axis = innermost(x.ndim, axis % x.ndim)
        shape = (-1, *(1,) * (x.ndim - axis - 1))
        weight = reshape(weight, shape=shape) if hasattr(weight, "shape") else weight
        if training:
            of_x, of_weight = _differentiable_gradients(g, x, weight, epsilon, tuple(axes))
        else:
            scaled = g / elementwise.sqrt(reshape(variance, shape=shape) + epsilon)
            of_x, of_weight = scaled * weight, scaled * (x - reshape(mean, shape=shape))
        sums = (reduce_sum(each, axes=tuple(axes), keepdim=False) for each in (of_weight, g))
        return of_x, *sums, *others

    return rule


batch_norm.gradients(_through_batch_norm(training=False))
batch_norm_training.gradients(_through_batch_norm(training=True))


@primitive(any_layout=True)
def add_to_channels(graph: Graph, x: Array, bias: Array) -> Array:
    """A plain sum. It is an operation so that its gradient can be added up channels-last."""
    axis = check_axis("convolution", x, 1)
    fits = has_shape(graph, bias, (x.shape[axis],))
    require(fits, "convolution", "the bias must have a value for each channel", x, bias)
    total: Array = elementwise.add.function(graph, x, _along(bias, x, axis))
    return total


@primitive(any_layout=True)
def channel_bias_gradient(graph: Graph, seed: Array) -> Array:
    rows = rows_along(graph, seed, check_axis("convolution", seed, 1))
    rows = cast(graph, rows, FLOAT32) if rows.dtype.char == "e" else rows
    dtype, channels = float_dtype("convolution", rows), rows.shape[1:]
    sums, unused = (graph.new_array(dtype, channels) for _ in range(2))
    run(
        graph,
        "batch_norm_sums",
        [rows, filled(graph, Weak(int, 0), dtype, channels), rows],
        [sums, unused],
    )
    return sums


add_to_channels.gradient(lambda g: g, lambda g: channel_bias_gradient(g))
channel_bias_gradient.gradient(
    lambda g, seed_shape: add_to_channels(full(0, shape=seed_shape, dtype=g._dtype), g)
)


@primitive()
def moving_average(graph: Graph, average: Array, latest: Array, momentum: Operand) -> Array:
    require_alike(graph, "batch_norm", average, latest)
    add, subtract, multiply, *_ = _arithmetic(graph)
    kept = number(graph, "batch_norm", momentum, np.dtype(float))
    old, new = (as_dtype(graph, x, average.dtype) for x in (kept, subtract(Weak(int, 1), kept)))
    return add(multiply(average, old), multiply(latest, new))
