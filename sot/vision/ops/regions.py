"""Pooling the features within each box into a grid of bins. Boxes get no gradient."""

from __future__ import annotations

from typing import Any

from ...ops.tensor.boxes import bin_weights, find_box_maxima, pool_boxes
from ...tensor.core import Tensor
from ...tensor.functions.arguments import require
from ...tensor.functions.joining import stack
from ._batches import images_of, positions


def _prepared(name: str, x: Tensor, boxes: Tensor, output_size: Any) -> tuple[Tensor, list[Any]]:
    """The boxes, and for rows and then columns: their place in a box, the bins, and the pixels."""
    fits = x.ndim == 4 and boxes.ndim == 2 and boxes.shape[1] == 4
    require(fits, name, "it needs a batch of images, and rows of four coordinates", x, boxes)
    rows, columns = output_size if isinstance(output_size, list | tuple) else [output_size] * 2
    return boxes.detach().astype(x.dtype), [(1, rows, x.shape[2]), (0, columns, x.shape[3])]


def _rounded(x: Tensor) -> Tensor:
    """Halves go away from zero."""
    return (x.abs() + 0.5).floor() * x.sign()


def _whole_bins(starts: Any, sizes: Tensor, bins: int) -> tuple[Tensor, Tensor]:
    """The first pixel that each bin touches, and the one after its last."""
    edges = positions(bins + 1).astype(sizes.dtype) * (sizes / bins)[:, None] + starts
    return edges[:, :-1].floor(), edges[:, 1:].ceil()


def roi_align(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor,
    output_size: Any,
    spatial_scale: float = 1.0,
    sampling_ratio: int = -1,
    aligned: bool = True,
    name: str | None = None,
) -> Tensor:
    """Each bin is the mean of bilinear samples (He and others, 2017)."""
    boxes, axes = _prepared("roi_align", x, boxes, output_size)
    boxes, weights = boxes * spatial_scale - (0.5 if aligned else 0), []
    for place, bins, length in axes:
        starts, sizes = boxes[:, place], boxes[:, place + 2] - boxes[:, place]
        sizes = sizes if aligned else sizes.clip(1)
        weights.append(bin_weights(starts, sizes, bins=bins, length=length, samples=sampling_ratio))
    return pool_boxes(x, images_of(boxes, boxes_num), *weights)


def roi_pool(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor,
    output_size: Any,
    spatial_scale: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """Each bin is the largest of its pixels (Girshick, 2015)."""
    boxes, axes = _prepared("roi_pool", x, boxes, output_size)
    boxes, images, bounds = _rounded(boxes * spatial_scale), images_of(boxes, boxes_num), []
    for place, bins, length in axes:
        sizes = (boxes[:, place + 2] - boxes[:, place] + 1).clip(1)
        ends = stack(_whole_bins(0, sizes, bins), -1) + boxes[:, place, None, None]
        bounds.append(ends.clip(0, length).astype("int64"))
    found = find_box_maxima(x, images, *bounds)
    values = x.flatten(2)[images[:, None, None, None], positions(x.shape[1])[:, None, None], found]
    return values.masked_fill(found < 0, 0)


def psroi_pool(
    x: Tensor,
    boxes: Tensor,
    boxes_num: Tensor,
    output_size: Any,
    spatial_scale: float = 1.0,
    name: str | None = None,
) -> Tensor:
    """Each bin is the mean of its pixels, in channels of its own (Dai and others, 2016)."""
    boxes, axes = _prepared("psroi_pool", x, boxes, output_size)
    rows, columns = axes[0][1], axes[1][1]
    channels, left_over = divmod(x.shape[1], rows * columns)
    require(left_over == 0, "psroi_pool", "the bins must have equal numbers of channels", x)
    boxes, weights = _rounded(boxes), []
    for place, bins, length in axes:
        starts = boxes[:, place] * spatial_scale
        sizes = ((boxes[:, place + 2] + 1) * spatial_scale - starts).clip(0.1)
        (first, end), pixels = (
            _whole_bins(starts[:, None], sizes, bins),
            positions(length).astype(x.dtype),
        )
        inside = ((pixels >= first[..., None]) & (pixels < end[..., None])).astype(x.dtype)
        weights.append(inside / inside.sum(-1, keepdim=True).clip(1))
    pooled = pool_boxes(x, images_of(boxes, boxes_num), *weights)
    by_bin = pooled.reshape([boxes.shape[0], channels, rows * columns, rows * columns])
    return by_bin.diagonal(0, 2, 3).reshape([boxes.shape[0], channels, rows, columns])
