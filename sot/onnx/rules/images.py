"""Convolutions and pooling."""

from __future__ import annotations

import math
from typing import Any

from ...ops.tensor import elementwise as ops
from ...ops.tensor import gathering, views
from ...ops.tensor.reductions import reduce_max, reduce_sum
from ...ops.tensor.sequences import count_up
from ...program.numbers import Number
from ..graph import NotExportable
from ..nodes import INT64
from ..table import refuse, rule

_UNPADDED = [(0, 0), (0, 0)]  # the batch and the channels
_EACH_PIXEL = (1, 1, 0, 0)

refuse(
    "suppress_boxes decay_scores bin_weights pool_boxes find_box_maxima",
    "the operations on detected boxes are not exported",
)


def _is_constant(*numbers: Any) -> bool:
    return Number not in map(type, numbers)


def _settings(stride: Any, dilation: Any, groups: Any) -> dict[str, Any]:
    if not _is_constant(*stride, *dilation, groups):
        raise NotExportable("a convolution whose stride, dilation or groups depend on a free size")
    return {"strides": list(stride), "dilations": list(dilation), "group": groups}


@rule("conv2d")
def _(g: Any, out: Any, x: Any, weight: Any, padding: Any, **geometry: Any) -> Any:
    top, bottom, left, right = padding
    if _is_constant(*padding):
        return g("Conv", x, weight, pads=[top, left, bottom, right], **_settings(**geometry))
    padded = g.padded(x, x._dtype, [*_UNPADDED, (top, bottom), (left, right)])
    return g("Conv", padded, weight, **_settings(**geometry))


@rule("conv2d_input_gradient")
def _(g: Any, out: Any, x: Any, weight: Any, shape: Any, padding: Any, **geometry: Any) -> Any:
    """Without padding the result is as large as it can be. It is then cut or padded to `shape`."""
    settings, amounts = _settings(**geometry), []
    for i, (stride, gap) in enumerate(zip(settings["strides"], settings["dilations"], strict=True)):
        whole = (x._dims[2 + i] - 1) * stride + (weight._dims[2 + i] - 1) * gap + 1
        after = shape[2 + i] + padding[2 * i] - whole
        after = after.size if type(after) is Number and type(after.size) is int else after
        amounts.append((-padding[2 * i], after))
    (top, bottom), (left, right) = amounts
    if _is_constant(top, bottom, left, right):
        pads = [-top, -left, max(-bottom, 0), max(-right, 0)]
        extras = [max(bottom, 0), max(right, 0)]
        return g("ConvTranspose", x, weight, pads=pads, output_padding=extras, **settings)
    return g.padded(g("ConvTranspose", x, weight, **settings), x._dtype, _UNPADDED + amounts)


def _adaptively(x: Any, axis: int, count: Any, is_max: bool) -> Any:
    """Gathers each window into a new axis, as long as the longest can be."""
    length, numbers = x._dims[axis], views.index(count_up(count=count), key=(..., None))
    starts, ends = numbers * length // count, ((numbers + 1) * length + (count - 1)) // count
    positions = starts + count_up(count=length // count + 2)
    windows = gathering.gather(x, ops.minimum(positions, ends - 1), axis=axis)
    if is_max:
        return reduce_max(windows, axes=(axis + 1,), keepdim=False)
    after = (..., *[None] * (3 - axis))
    inside = ops.where(views.index(positions < ends, key=after), windows, 0)
    sizes = ops.cast(views.index(ends - starts, key=after), dtype=x._dtype)
    return reduce_sum(inside / sizes, axes=(axis + 1,), keepdim=False)


def _sliding(x: Any, windows: Any, is_max: bool) -> tuple[Any, list[Any]]:
    """Pools the axes whose windows differ in size. Gives that, and windows for the others."""
    sliding = []
    for axis, window in enumerate(windows, 2):
        length = x._dims[axis]
        if len(window) == 1 and _is_constant(length, *window) and length % window[0] == 0:
            window = (length // window[0], length // window[0], 0, 0)
        elif len(window) == 1:
            x, window = _adaptively(x, axis, window[0], is_max), _EACH_PIXEL
        elif not _is_constant(*window[:2]):
            raise NotExportable("pooling whose window depends on a free size")
        elif _is_constant(length, *window):  # one window may overhang the padded image
            window = (*window[:3], max(window[3], window[0] - length - window[2]))
        sliding.append(window)
    return x, sliding


def _pooling(windows: list[Any]) -> tuple[dict[str, Any], list[Any] | None]:
    """The attributes of a node, and the padding if one can take it."""
    sizes, strides, befores, afters = map(list, zip(*windows, strict=True))
    pads = befores + afters
    fits = _is_constant(*pads) and all(
        pad < size for pad, size in zip(pads, sizes * 2, strict=True)
    )
    return {"kernel_shape": sizes, "strides": strides}, pads if fits else None


def _amounts(windows: list[Any]) -> list[Any]:
    return _UNPADDED + [window[2:] for window in windows]


def _is_global(windows: Any) -> bool:
    return all(len(window) == 1 and type(window[0]) is int and window[0] == 1 for window in windows)


@rule("max_pool")
def _(g: Any, out: Any, x: Any, windows: Any) -> Any:
    if _is_global(windows):
        return g("GlobalMaxPool", x)
    x, windows = _sliding(x, windows, is_max=True)
    attrs, pads = _pooling(windows)
    if pads is not None:
        return g("MaxPool", x, pads=pads, **attrs)
    return g("MaxPool", g.padded(x, x._dtype, _amounts(windows), -math.inf), **attrs)


@rule("max_pool_positions")
def _(g: Any, out: Any, x: Any, maxima: Any, windows: Any) -> Any:
    pooled, windows = _sliding(x, windows, is_max=True)
    attrs, pads = _pooling(windows)
    if pooled is not x or pads is None:
        raise NotExportable("max_pool_positions with windows that are uneven or overhang")
    among_all = g.several("MaxPool", 2, x, pads=pads, **attrs)[1]
    return g("Mod", among_all, g.typed(x._dims[2] * x._dims[3], INT64))


@rule("avg_pool")
def _(g: Any, out: Any, x: Any, windows: Any, exclusive: bool) -> Any:
    if _is_global(windows):
        return g("GlobalAveragePool", x)
    x, windows = _sliding(x, windows, is_max=False)
    attrs, pads = _pooling(windows)
    if pads is not None and (exclusive or pads[:2] == pads[2:]):
        return g("AveragePool", x, pads=pads, count_include_pad=int(not exclusive), **attrs)
    # The padding that counts is as long after the image as before it.
    counted = [0 if exclusive else window[2] for window in windows]
    shape = [1, 1, *(size + 2 * more for size, more in zip(x._dims[2:], counted, strict=True))]
    ones = g("Expand", g.typed(1, x._dtype), g.ints(shape))
    rest = [(w[2] - more, w[3] - more) for w, more in zip(windows, counted, strict=True)]
    shares = g("AveragePool", g.padded(ones, x._dtype, _UNPADDED + rest), **attrs)
    means = g("AveragePool", g.padded(x, x._dtype, _amounts(windows)), **attrs)
    return g(
        "Div", means, g("Max", shares, g.typed(1 / math.prod(attrs["kernel_shape"]), x._dtype))
    )
