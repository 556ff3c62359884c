"""Two-dimensional convolution and its two gradients. Their images lie channels-last in memory.

`padding` is (top, bottom, left, right), and the other pairs are (height, width).
"""

from __future__ import annotations

from typing import Any

from ..._cfast.kernels import dense
from ..._errors import WillRaise
from ...graph.arrays import Array, DType
from ...graph.graph import Graph
from ...graph.symbolic import Int, Shape, hint
from .. import views
from ..operands import cast
from ..primitives import Routine
from .dense import Product, common_dtype
from .layout import CHANNELS_LAST, contiguous
from .op import primitive
from .promotion import FLOAT32, require_kinds

_LARGEST_SETTING = 2**24  # so that no offset overflows


def _settings(
    size: Shape, stride: Shape, padding: Shape, dilation: Shape, groups: Int
) -> tuple[Int, ...]:
    """A `Filter` of `c/dense/convolution.h`."""
    return (*size, *stride, padding[0], padding[2], *dilation, groups, False)


def _result_shape(
    graph: Graph,
    x: Shape,
    weight: Shape,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    groups: Int,
) -> Shape:
    """Also checks everything that the routines rely on."""
    assume = graph.assume
    if (len(x), len(weight)) != (4, 4):
        raise WillRaise("the input and the weight each need four axes")
    for name, values, count, least in (
        ("stride", stride, 2, 1),
        ("padding", padding, 4, 0),
        ("dilation", dilation, 2, 1),
        ("groups", (groups,), 1, 1),
        ("filter size", weight[2:], 2, 1),
    ):
        if len(values) != count:
            raise WillRaise(f"the {name} needs {count} numbers, not {len(values)}")
        for value in values:
            if not (assume.at_least(value, least) and assume.at_least(_LARGEST_SETTING, value)):
                raise WillRaise(
                    f"the {name} must be {least} to {_LARGEST_SETTING}, not {hint(value)}"
                )
    if not graph.unify(x[1], weight[1] * groups):
        raise WillRaise(
            f"the input needs {hint(weight[1] * groups)} channels, which is the weight's second "
            f"axis times groups={hint(groups)}"
        )
    if not assume.equal(assume.floor_divide(weight[0], groups) * groups, weight[0]):
        raise WillRaise(f"groups={hint(groups)} must divide the weight's first axis")
    sides = []
    for i in range(2):
        padded = x[2 + i] + padding[2 * i] + padding[2 * i + 1]
        slack = padded - dilation[i] * (weight[2 + i] - 1) - 1
        if not assume.at_least(slack, 0):
            raise WillRaise("the dilated filter is larger than the padded input")
        # As one quotient, a varying size is one symbol, which the passes can divide by.
        sides.append(
            slack + 1 if stride[i] == 1 else assume.floor_divide(slack + stride[i], stride[i])
        )
    return (x[0], weight[0], *sides)


def _check_gradient(graph: Graph, g: Array, shape: Shape) -> None:
    if g.ndim != 4 or not all(map(graph.unify, g.shape, shape)):
        raise WillRaise("the gradient must have the shape of the convolution's result")


def _operands(graph: Graph, a: Array, b: Array) -> tuple[Array, Array, DType]:
    """The two as float32 or float64, and the dtype of the result."""
    dtype = common_dtype("conv2d", a, b)
    require_kinds("conv2d", "f", dtype, a, b)
    wide = FLOAT32 if dtype.char == "e" else dtype
    return cast(graph, a, wide), cast(graph, b, wide), dtype


def _pixels(image: Array) -> Array:
    return views.transpose(image, CHANNELS_LAST)


def _add_sweep(graph: Graph, routine: Product, image: Array, weight: Array, shape: Shape) -> Array:
    image, weight, dtype = _operands(graph, image, weight)
    result = graph.new_array(image.dtype, shape, CHANNELS_LAST)
    graph.add(routine, [_pixels(image), weight], [_pixels(result)])
    return cast(graph, result, dtype)


@primitive(any_layout=True)
def conv2d(
    graph: Graph,
    x: Array,
    weight: Array,
    *,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    groups: Int,
) -> Array:
    """Of [batch, in, height, width] and [out, in / groups, height, width]."""
    shape = _result_shape(graph, x.shape, weight.shape, stride, padding, dilation, groups)
    settings = _settings(weight.shape[2:], stride, padding, dilation, groups)
    return _add_sweep(graph, Product("conv2d", settings), x, weight, shape)


@primitive(any_layout=True)
def conv2d_input_gradient(
    graph: Graph,
    g: Array,
    weight: Array,
    *,
    shape: Shape,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    groups: Int,
) -> Array:
    """The transposed convolution. `shape` is that of the convolution's input."""
    geometry = stride, padding, dilation, groups
    _check_gradient(graph, g, _result_shape(graph, shape, weight.shape, *geometry))
    routine = Product("conv2d_input_gradient", _settings(weight.shape[2:], *geometry))
    return _add_sweep(graph, routine, g, weight, shape)


@primitive(any_layout=True)
def conv2d_weight_gradient(
    graph: Graph,
    x: Array,
    g: Array,
    *,
    shape: Shape,
    stride: Shape,
    padding: Shape,
    dilation: Shape,
    groups: Int,
) -> Array:
    """`shape` is that of the weight."""
    geometry = stride, padding, dilation, groups
    _check_gradient(graph, g, _result_shape(graph, x.shape, shape, *geometry))
    x, g, dtype = _operands(graph, x, g)
    out, channels, taps, item = shape[0], shape[1], shape[2] * shape[3], x.dtype.itemsize
    result = graph.new_array(x.dtype, shape)
    is_in_order = 1 in (channels, taps)
    rows = result if is_in_order else graph.new_array(x.dtype, shape, CHANNELS_LAST)
    row_bytes = channels * taps * item
    graph.add(
        Product("conv2d_weight_gradient", _settings(shape[2:], *geometry)),
        [_pixels(x), _pixels(contiguous(graph, g, CHANNELS_LAST))],
        [rows.view((out, channels * taps), (row_bytes, item))],
    )
    if not is_in_order:
        graph.add(
            Routine("transpose", dense.ROUTINES["transpose"]),
            [rows.view((out, channels, taps), (row_bytes, item, channels * item))],
            [result.view((out, channels, taps), (row_bytes, taps * item, item))],
        )
    return cast(graph, result, dtype)


def _named(stride: Shape, padding: Shape, dilation: Shape, groups: Int) -> dict[str, Any]:
    return {"stride": stride, "padding": padding, "dilation": dilation, "groups": groups}


conv2d.gradient(
    lambda g, weight, x_shape, stride, padding, dilation, groups: conv2d_input_gradient(
        g, weight, shape=x_shape, **_named(stride, padding, dilation, groups)
    ),
    lambda g, x, weight_shape, stride, padding, dilation, groups: conv2d_weight_gradient(
        x, g, shape=weight_shape, **_named(stride, padding, dilation, groups)
    ),
)
conv2d_input_gradient.gradient(
    lambda gg, weight, stride, padding, dilation, groups: conv2d(
        gg, weight, **_named(stride, padding, dilation, groups)
    ),
    lambda gg, g, weight_shape, stride, padding, dilation, groups: conv2d_weight_gradient(
        gg, g, shape=weight_shape, **_named(stride, padding, dilation, groups)
    ),
)
conv2d_weight_gradient.gradient(
    lambda gg, g, x_shape, stride, padding, dilation, groups: conv2d_input_gradient(
        g, gg, shape=x_shape, **_named(stride, padding, dilation, groups)
    ),
    lambda gg, x, stride, padding, dilation, groups: conv2d(
        x, gg, **_named(stride, padding, dilation, groups)
    ),
)
