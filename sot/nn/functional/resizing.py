"""Padding, resampling and rearranging images."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...ops.tensor.views import index
from ...ops.tensor.writes import assign, full
from ...tensor.core import Tensor
from ...tensor.functions.arguments import operand, require, shape_of
from ...tensor.functions.creation import arange
from ._arguments import (
    Ints,
    channels_back,
    channels_first,
    has_channels_last,
    ints,
    require_choice,
    require_rank,
)
from .pooling import adaptive_avg_pool1d, adaptive_avg_pool2d


def _spatial_axes(name: str, x: Tensor, data_format: str | None) -> range:
    is_last = data_format is not None and has_channels_last(name, data_format)
    return range(1, x.ndim - 1) if is_last else range(2, x.ndim)


def _picked(x: Tensor, axis: int, positions: Tensor) -> Tensor:
    return x[(*[slice(None)] * axis, positions)]


def _with_constant(x: Tensor, pairs: dict[int, tuple[int, int]], value: float) -> Tensor:
    amounts = [pairs.get(axis, (0, 0)) for axis in range(x.ndim)]
    shape = tuple(
        before + size + after for size, (before, after) in zip(x.shape, amounts, strict=True)
    )
    require(all(size >= 0 for size in shape), "pad", "more is cut off than there is", x)
    result = full(operand(value), shape=shape, dtype=x._dtype)
    inside = tuple(
        (max(before, 0), -after if after > 0 else None, None) for before, after in amounts
    )
    kept = tuple((max(-before, 0), after if after < 0 else None, None) for before, after in amounts)
    assign(index(result, key=inside), index(x, key=kept))
    return result


def _with_own_values(x: Tensor, axis: int, before: int, after: int, mode: str) -> Tensor:
    length = x.shape[axis]
    require(length > 0, "pad", "an empty axis has no values to repeat", x)
    positions = arange(-before, length + after)
    if mode == "reflect":
        require(max(before, after) < length, "pad", "a reflection must be shorter than its axis", x)
        positions = length - 1 - abs(length - 1 - abs(positions))
    else:
        positions = positions % length if mode == "circular" else positions.clip(0, length - 1)
    return _picked(x, axis, positions)


def pad(
    x: Tensor,
    pad: Sequence[int] | Tensor,
    mode: str = "constant",
    value: float = 0.0,
    data_format: str | None = None,
    pad_from_left_axis: bool = True,
    name: str | None = None,
) -> Tensor:
    """`pad` holds amounts before and after each axis. A negative one cuts.

    With a pair for every axis they start at the first, unless not `pad_from_left_axis`. With fewer
    they start at the last (spatial) axis and go back: [left, right, top, bottom].
    """
    require_choice("pad", "mode", mode, "constant", "reflect", "replicate", "circular")
    amounts = shape_of(pad)
    count = len(amounts) // 2
    require(
        len(amounts) % 2 == 0 and count <= x.ndim,
        "pad",
        f"{list(amounts)} is not a pair for each of some axes",
        x,
    )
    spatial = _spatial_axes("pad", x, data_format)
    axes = spatial[::-1] if count == len(spatial) else range(x.ndim)[::-1]
    if count == x.ndim and pad_from_left_axis:
        axes = range(x.ndim)
    pairs = dict(zip(axes, zip(amounts[::2], amounts[1::2], strict=True), strict=False))
    if mode == "constant":
        return _with_constant(x, pairs, value)
    for axis, (before, after) in pairs.items():
        x = _with_own_values(x, axis, before, after, mode)
    return x


def zeropad2d(
    x: Tensor, padding: Ints, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """`padding` is an int, or [left, right, top, bottom]."""
    require_rank("zeropad2d", 4, x)
    return pad(x, ints("zeropad2d", "padding", padding, 4), data_format=data_format)


def _resample(x: Tensor, axis: int, count: int, step: float, offset: float | None) -> Tensor:
    """Sample i is at `(i + offset) * step - offset`. With none, the value below is taken."""
    last = x.shape[axis] - 1
    samples = arange(count).astype("float64")
    places = (samples * step if offset is None else (samples + offset) * step - offset).clip(
        0, last
    )
    below = places.astype("int64")
    low = _picked(x, axis, below)
    if offset is None:
        return low
    share = (places - places.floor()).astype(x.dtype).reshape([-1, *[1] * (x.ndim - axis - 1)])
    return low + (_picked(x, axis, (below + 1).clip(0, last)) - low) * share


def interpolate(
    x: Tensor,
    size: Ints | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    name: str | None = None,
) -> Tensor:
    """Resize the spatial axes, to `size` or by `scale_factor`.

    Linear modes line up the centres of the corner pixels if `align_corners`. Otherwise they line up
    the image's edges, or with `align_mode=1` the first pixels.
    """
    name, mode = "interpolate", mode.lower()
    require(3 <= x.ndim <= 5, name, "the input must have 3, 4 or 5 axes", x)
    axes = _spatial_axes(name, x, data_format)
    linear = ("linear", "bilinear", "trilinear")[len(axes) - 1]
    require_choice(name, "mode", mode, "nearest", linear, *["area"] * (x.ndim < 5))
    require(mode == linear or not align_corners, name, f"align_corners needs the mode {linear}", x)
    require((size is None) != (scale_factor is None), name, "give either size or scale_factor", x)
    lengths = [x.shape[axis] for axis in axes]
    wanted: Any = ints(name, "size", size, len(axes)) if size is not None else scale_factor
    wanted = list(wanted) if isinstance(wanted, list | tuple) else [wanted] * len(axes)
    require(len(wanted) == len(axes), name, "give a size or a factor for each spatial axis", x)
    counts = (
        wanted
        if scale_factor is None
        else [round(n * f // 1) for n, f in zip(lengths, wanted, strict=True)]
    )
    require(all(count > 0 for count in counts), name, "the result would be empty", x)
    if mode == "area":
        pool: Any = adaptive_avg_pool1d if x.ndim == 3 else adaptive_avg_pool2d
        return channels_back(pool(channels_first(x, axes[0] == 1), counts), axes[0] == 1)
    offset = None if mode == "nearest" else 0 if align_corners or align_mode else 0.5
    for axis, length, count, given in zip(axes, lengths, counts, wanted, strict=True):
        step = length / count if scale_factor is None else 1 / given
        x = _resample(
            x, axis, count, (length - 1) / max(count - 1, 1) if align_corners else step, offset
        )
    return x


upsample = interpolate


def pixel_shuffle(
    x: Tensor, upscale_factor: int, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """Spread each run of `upscale_factor ** 2` channels over a square of pixels."""
    require_rank("pixel_shuffle", 4, x)
    is_last, side = has_channels_last("pixel_shuffle", data_format), upscale_factor
    first = channels_first(x, is_last)
    batch, channels, height, width = first.shape
    require(
        side > 0 and channels % side**2 == 0,
        "pixel_shuffle",
        f"the channels do not fill squares of {side}",
        x,
    )
    squares = first.reshape([batch, channels // side**2, side, side, height, width])
    shape = [batch, channels // side**2, height * side, width * side]
    return channels_back(squares.transpose([0, 1, 4, 2, 5, 3]).reshape(shape), is_last)


def pixel_unshuffle(
    x: Tensor, downscale_factor: int, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """The inverse of `pixel_shuffle`."""
    require_rank("pixel_unshuffle", 4, x)
    require(downscale_factor > 0, "pixel_unshuffle", "the factor must be positive", x)
    is_last, side = has_channels_last("pixel_unshuffle", data_format), downscale_factor
    first = channels_first(x, is_last)
    batch, channels, height, width = first.shape
    squares = first.reshape([batch, channels, height // side, side, width // side, side])
    return channels_back(squares.transpose([0, 1, 3, 5, 2, 4]).flatten(1, 3), is_last)


def unfold(
    x: Tensor,
    kernel_sizes: Ints,
    strides: Ints = 1,
    paddings: Ints = 0,
    dilations: Ints = 1,
    name: str | None = None,
) -> Tensor:
    """Each window as a column: [N, C * height * width, windows].

    Four `paddings` are top, left, bottom and right.
    """
    require_rank("unfold", 4, x)
    sizes, steps, gaps = (
        ints("unfold", *each, 2)
        for each in (("kernel_sizes", kernel_sizes), ("strides", strides), ("dilations", dilations))
    )
    top, left, bottom, right = (shape_of(paddings) * 4)[:4]
    x = pad(x, [left, right, top, bottom])
    for axis, size, step, gap in zip((3, 2), sizes[::-1], steps[::-1], gaps[::-1], strict=True):
        starts = x.shape[axis] - (size - 1) * gap
        require(starts > 0 and min(size, step, gap) > 0, "unfold", "no window fits", x)
        x = _picked(x, axis, arange(size).unsqueeze(1) * gap + arange(0, starts, step))
    return x.transpose([0, 1, 2, 4, 3, 5]).flatten(4).flatten(1, 3)


def channel_shuffle(
    x: Tensor, groups: int, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """Interleave the channels of the groups."""
    require_rank("channel_shuffle", 4, x)
    is_last = has_channels_last("channel_shuffle", data_format)
    first = channels_first(x, is_last)
    batch, channels, height, width = first.shape
    require(
        groups > 0 and channels % groups == 0,
        "channel_shuffle",
        f"the channels do not form {groups} groups",
        x,
    )
    grouped = first.reshape([batch, groups, channels // groups, height, width])
    return channels_back(grouped.transpose([0, 2, 1, 3, 4]).reshape(first.shape), is_last)
