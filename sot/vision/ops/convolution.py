"""Deformable convolution (Dai and others, 2017)."""

from __future__ import annotations

import math
from typing import Any

from ...tensor.core import Tensor
from ...tensor.functions.arguments import require
from ._batches import positions


def pair(value: Any) -> list[Any]:
    return list(value) if isinstance(value, list | tuple) else [value, value]


def _neighbours(places: Tensor, length: Any) -> list[tuple[Tensor, Tensor]]:
    """The pixels on either side of each place, with their weights. One outside has none."""
    low = places.detach().floor()
    is_outside = (places <= -1) | (places >= length)
    return [
        (
            pixel.nan_to_num().clip(0, length - 1).astype("int64"),
            weight.masked_fill(is_outside | (pixel < 0) | (pixel >= length), 0),
        )
        for pixel, weight in ((low, low + 1 - places), (low + 1, places - low))
    ]


def deform_conv2d(
    x: Tensor,
    offset: Tensor,
    weight: Tensor,
    bias: Tensor | None = None,
    stride: Any = 1,
    padding: Any = 0,
    dilation: Any = 1,
    deformable_groups: int = 1,
    groups: int = 1,
    mask: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    """A convolution whose taps are moved by `offset`, down and across, and scaled by `mask`."""
    require(
        x.ndim == offset.ndim == weight.ndim == 4,
        "deform_conv2d",
        "each needs 4 axes",
        x,
        offset,
        weight,
    )
    (count, channels, height, width), (filters, _, *kernel) = x.shape, weight.shape
    steps, pads, gaps, taps = pair(stride), pair(padding), pair(dilation), math.prod(kernel)
    size = [
        (x.shape[2 + axis] + 2 * pads[axis] - gaps[axis] * (kernel[axis] - 1) - 1) // steps[axis]
        + 1
        for axis in (0, 1)
    ]
    fits = offset.shape == [count, deformable_groups * taps * 2, *size]
    require(fits, "deform_conv2d", "each tap of each result needs two offsets", x, offset, weight)

    # These are [images, rows, columns, kernel rows, kernel columns, deformable groups].
    shifts = offset.reshape([count, deformable_groups, *kernel, 2, *size]).transpose(
        [4, 0, 5, 6, 2, 3, 1]
    )
    down, across = [
        (
            positions(size[axis])[:, None] * steps[axis]
            + positions(kernel[axis]) * gaps[axis]
            - pads[axis]
        ).astype(x.dtype)
        for axis in (0, 1)
    ]
    rows = _neighbours(shifts[0] + down[:, None, :, None, None], height)
    columns = _neighbours(shifts[1] + across[:, None, :, None], width)

    pixels = x.transpose([0, 2, 3, 1]).reshape([-1, channels // deformable_groups])
    first_row, sampled = positions(count).reshape([-1, 1, 1, 1, 1, 1]) * height, 0
    for row, row_weight in rows:
        for column, column_weight in columns:
            index = ((first_row + row) * width + column) * deformable_groups + positions(
                deformable_groups
            )
            sampled = sampled + pixels[index] * (row_weight * column_weight)[..., None]
    patches: Any = sampled
    if mask is not None:
        by_tap = mask.reshape([count, deformable_groups, *kernel, *size])
        patches = patches * by_tap.transpose([0, 4, 5, 2, 3, 1])[..., None]

    patches = patches.reshape([-1, taps, groups, channels // groups]).transpose([2, 0, 1, 3])
    matrices = weight.reshape([groups, filters // groups, -1, taps]).transpose([0, 3, 2, 1])
    result = (patches.flatten(2) @ matrices.flatten(1, 2)).reshape([groups, count, *size, -1])
    result = result.transpose([1, 0, 4, 2, 3]).flatten(1, 2)
    return result if bias is None else result + bias[:, None, None]
