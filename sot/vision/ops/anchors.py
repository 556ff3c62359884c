"""Anchors, which are boxes at fixed places, and other boxes as offsets from them."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from ...tensor.core import Tensor
from ...tensor.functions.arguments import as_tensor, require
from ...tensor.functions.conversion import to_tensor
from ...tensor.functions.creation import zeros_like
from ...tensor.functions.joining import concat
from ._batches import positions


def cells(height: Any, width: Any, dtype: Any) -> Tensor:
    """[height, width, 2]: the column and the row of each cell of a grid."""
    across, down = to_tensor([[1, 0], [0, 1]])
    return (positions(width)[:, None] * across + positions(height)[:, None, None] * down).astype(
        dtype
    )


def corners(centres: Tensor, sizes: Tensor, margin: int = 0) -> Tensor:
    return concat([centres - sizes / 2, centres + sizes / 2 - margin], -1)


def _centres_and_sizes(boxes: Tensor, margin: int) -> tuple[Tensor, Tensor]:
    sizes = boxes[..., 2:] - boxes[..., :2] + margin
    return boxes[..., :2] + sizes / 2, sizes


def decoded(anchors: Tensor, shifts: Tensor, log_scales: Tensor, margin: int) -> Tensor:
    centres, sizes = _centres_and_sizes(anchors, margin)
    return corners(centres + shifts * sizes, log_scales.exp() * sizes, margin)


def box_coder(
    prior_box: Tensor,
    prior_box_var: Any,
    target_box: Tensor,
    code_type: str = "encode_center_size",
    box_normalized: bool = True,
    axis: int = 0,
    name: str | None = None,
) -> Tensor:
    """Encodes [N, 4] against M anchors as [N, M, 4], or decodes that. `axis=1` means N anchors."""
    is_known = code_type in ("encode_center_size", "decode_center_size")
    require(is_known, "box_coder", f"there is no code_type {code_type!r}", target_box)
    anchors, target, margin = prior_box.detach(), target_box.detach(), int(not box_normalized)
    variances = as_tensor(1 if prior_box_var is None else prior_box_var, target.dtype).detach()
    if code_type == "encode_center_size":
        centres, sizes = _centres_and_sizes(anchors, margin)
        lows, highs = target[:, None, :2], target[:, None, 2:]
        shifts, scales = ((lows + highs) / 2 - centres) / sizes, (highs - lows + margin) / sizes
        return concat([shifts, scales.abs().log()], -1) / variances
    if axis == 1:
        anchors, variances = (
            anchors[:, None],
            variances[:, None] if variances.ndim == 2 else variances,
        )
    offsets = target * variances
    return decoded(anchors, offsets[..., :2], offsets[..., 2:], margin)


def _listed(value: Any) -> list[float]:
    return list(value) if isinstance(value, list | tuple) else [] if value is None else [value]


def prior_box(
    input: Tensor,
    image: Tensor,
    min_sizes: Any,
    max_sizes: Any = None,
    aspect_ratios: Any = (1.0,),
    variance: Sequence[float] = (0.1, 0.1, 0.2, 0.2),
    flip: bool = False,
    clip: bool = False,
    steps: Sequence[float] = (0.0, 0.0),
    offset: float = 0.5,
    min_max_aspect_ratios_order: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor]:
    """SSD's anchors as shares of the image, [height, width, anchors, 4], and their variances."""
    ratios, sizes, largest = [1.0], [], [size for size in _listed(max_sizes) if size > 0]
    for ratio in _listed(aspect_ratios):
        if all(abs(ratio - seen) >= 1e-6 for seen in ratios):
            ratios += [ratio, 1 / ratio] if flip else [ratio]
    for number, size in enumerate(_listed(min_sizes)):
        shapes = [[size * math.sqrt(ratio), size / math.sqrt(ratio)] for ratio in ratios]
        if largest:
            place = 1 if min_max_aspect_ratios_order else len(shapes)
            shapes.insert(place, [math.sqrt(size * largest[number])] * 2)
        sizes += shapes
    (height, width), dtype = input.shape[2:], input.dtype
    extent = to_tensor([image.shape[3], image.shape[2]]).astype(dtype)
    step = (
        to_tensor(steps, dtype) if all(steps) else extent / to_tensor([width, height]).astype(dtype)
    )
    centres = (cells(height, width, dtype)[:, :, None] + offset) * step
    boxes = corners(centres, to_tensor(sizes, dtype)) / extent.tile([2])
    return boxes.clip(0, 1) if clip else boxes, zeros_like(boxes) + to_tensor(variance, dtype)
