"""Convolution in three dimensions: a sum of 2-D ones, one for each depth of the filter."""

from __future__ import annotations

from typing import Any

from ...ops.tensor.views import index
from ...ops.tensor.writes import assign, full
from ...tensor.core import Tensor
from ...tensor.functions.arguments import require
from ._arguments import Ints, Padding, channels_back, channels_first, per_channel
from .padding import pad
from .products import Geometry, conv2d, conv2d_transpose

_ALL = None, None, None


def _planes(volume: Tensor) -> Tensor:
    """[N, D, H, W, C] as N * D images, which stay channels-last in memory."""
    return channels_first(volume.flatten(0, 1), True)


def _stacked(planes: Tensor, batch: int, depth: int) -> Tensor:
    return channels_back(planes, True).unflatten(0, [batch, depth])


def _depth_last(x: Tensor, geometry: Geometry) -> Tensor:
    return channels_back(x, not geometry.is_last)


def _finished(volume: Tensor, bias: Tensor | None, geometry: Geometry) -> Tensor:
    if bias is not None:
        channels = volume.shape[-1]
        require(bias.shape == [channels], geometry.name, f"the bias needs {channels} values", bias)
        volume = volume + per_channel(bias, 5, True)
    return channels_first(volume, not geometry.is_last).contiguous()


def _in_plane(geometry: Geometry) -> dict[str, Any]:
    padding = *geometry.pairs[1], *geometry.pairs[2]
    return {"stride": geometry.strides[1:], "padding": padding, "dilation": geometry.dilations[1:]}


def conv3d(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Padding = 0,
    dilation: Ints = 1,
    groups: int = 1,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    """`weight` is [out, in / groups, depth, height, width]."""
    geometry = Geometry("conv3d", 3, x, weight, stride, padding, dilation, data_format)
    volume, span = _depth_last(x, geometry), geometry.spans[0]
    if any(geometry.pairs[0]):
        volume = pad(volume, [0, 0, *geometry.pairs[0], 0, 0, 0, 0, 0, 0])
    require(volume.shape[1] >= span, "conv3d", "the filter is deeper than the input", x, weight)
    total: Any = None
    for depth in range(weight.shape[2]):
        start = depth * geometry.dilations[0]
        met = index(volume, key=(_ALL, (start, start + 1 - span or None, geometry.strides[0])))
        term = conv2d(_planes(met), weight[:, :, depth], groups=groups, **_in_plane(geometry))
        total = term if total is None else total + term
    return _finished(_stacked(total, x.shape[0], met.shape[1]), bias, geometry)


def conv3d_transpose(
    x: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Ints = 1,
    padding: Padding = 0,
    output_padding: Ints = 0,
    groups: int = 1,
    dilation: Ints = 1,
    output_size: Ints | None = None,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    """`weight` is [in, out / groups, depth, height, width]."""
    geometry = Geometry("conv3d_transpose", 3, x, weight, stride, padding, dilation, data_format)
    volume = _depth_last(x, geometry)
    batch, depth, *lengths, _ = volume.shape
    sizes = geometry.sizes_before(x, [depth, *lengths], output_padding, output_size)
    step, (before, after), planes = geometry.strides[0], geometry.pairs[0], _planes(volume)
    reach = (depth - 1) * step + 1
    spare = before + sizes[0] + after - (reach + geometry.spans[0] - 1)
    require(0 <= spare < step, geometry.name, "no such depth gives that of the input", x, weight)
    shape = batch, before + sizes[0] + after, *sizes[1:], weight.shape[1] * groups
    total = full(0, shape=shape, dtype=x._dtype)
    for tap in range(weight.shape[2]):
        term = conv2d_transpose(
            planes, weight[:, :, tap], groups=groups, output_size=sizes[1:], **_in_plane(geometry)
        )
        start = tap * geometry.dilations[0]
        window = index(total, key=(_ALL, (start, start + reach, step)))
        assign(window, window + _stacked(term, batch, depth))
    return _finished(index(total, key=(_ALL, (before, -after or None, None))), bias, geometry)
