"""Moving the pixels and channels of images about."""

from __future__ import annotations

from ...ops.tensor.gathering import scatter
from ...ops.tensor.writes import full
from ...tensor.core import Tensor
from ...tensor.functions.arguments import require, shape_of
from ...tensor.functions.creation import arange
from ...tensor.functions.joining import concat
from ._arguments import (
    Ints,
    channels_back,
    channels_first,
    has_channels_last,
    ints,
    picked,
    require_rank,
)
from .padding import pad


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


def _sides(name: str, paddings: Ints) -> tuple[int, ...]:
    """Top, left, bottom and right."""
    if len(amounts := shape_of(paddings)) not in (1, 2, 4):
        raise ValueError(f"{name}: paddings must be 1, 2 or 4 ints, not {paddings!r}")
    return (amounts * 4)[:4]


def _taps(name: str, x: Tensor, lengths: list[int], *window: Ints) -> list[Tensor]:
    """For the height and the width, the position of each tap in each window."""
    named = zip(("kernel_sizes", "strides", "dilations"), window, strict=True)
    taps = []
    for length, size, step, gap in zip(lengths, *(ints(name, *x, 2) for x in named), strict=True):
        starts = length - (size - 1) * gap
        require(starts > 0 and min(size, step, gap) > 0, name, "no window fits", x)
        taps.append(arange(size).unsqueeze(1) * gap + arange(0, starts, step))
    return taps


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
    top, left, bottom, right = _sides("unfold", paddings)
    x = pad(x, [left, right, top, bottom])
    rows, columns = _taps("unfold", x, x.shape[2:], kernel_sizes, strides, dilations)
    x = picked(picked(x, 3, columns), 2, rows)
    return x.transpose([0, 1, 2, 4, 3, 5]).flatten(4).flatten(1, 3)


def fold(
    x: Tensor,
    output_sizes: Ints,
    kernel_sizes: Ints,
    strides: Ints = 1,
    paddings: Ints = 0,
    dilations: Ints = 1,
    name: str | None = None,
) -> Tensor:
    """Add each column to its window in an image. It is the gradient of `unfold`."""
    require_rank("fold", 3, x)
    height, width = ints("fold", "output_sizes", output_sizes, 2)
    top, left, bottom, right = _sides("fold", paddings)
    lengths = [top + height + bottom, left + width + right]
    rows, columns = _taps("fold", x, lengths, kernel_sizes, strides, dilations)
    area, count = (a * b for a, b in zip(rows.shape, columns.shape, strict=True))
    rule = f"it needs {count} columns, each of {area} values for a channel"
    require(x.shape[1] % area == 0 and x.shape[2] == count, "fold", rule, x)
    places = (rows[:, None, :, None] * lengths[1] + columns[:, None]).reshape([area, count])
    values = x.unflatten(1, [x.shape[1] // area, area])
    zeros = full(0, shape=(*values.shape[:2], lengths[0] * lengths[1]), dtype=x._dtype)
    image = scatter(zeros, values, places, axis=2, mode="add").unflatten(2, lengths)
    return pad(image, [-left, -right, -top, -bottom])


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


def temporal_shift(
    x: Tensor,
    seg_num: int,
    shift_ratio: float = 0.25,
    name: str | None = None,
    data_format: str = "NCHW",
) -> Tensor:
    """Each clip is `seg_num` images. A share of the channels moves a frame on, and another back."""
    require_rank("temporal_shift", 4, x)
    fits = seg_num > 0 and x.shape[0] % seg_num == 0 and 0 <= shift_ratio <= 0.5
    require(fits, "temporal_shift", "it needs whole clips, and a shift_ratio up to 0.5", x)
    is_last = has_channels_last("temporal_shift", data_format)
    clips = channels_first(x, is_last).unflatten(0, [x.shape[0] // seg_num, seg_num])
    first, second = (int(clips.shape[2] * shift_ratio * n) for n in (1, 2))
    moved = [
        pad(part, [0, 0, step, -step, 0, 0, 0, 0, 0, 0])
        for part, step in ((clips[:, :, :first], 1), (clips[:, :, first:second], -1))
    ]
    return channels_back(concat([*moved, clips[:, :, second:]], 2).flatten(0, 1), is_last)
