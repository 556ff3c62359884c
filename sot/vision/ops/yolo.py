"""The boxes and the loss of YOLOv3 (Redmon and Farhadi, 2018).

For each anchor, a cell predicts a centre, a size, whether there is an object, and each class.
"""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...nn import functional as F
from ...tensor.core import Tensor
from ...tensor.functions.arguments import require
from ...tensor.functions.conversion import to_tensor
from ...tensor.functions.creation import ones_like
from ...tensor.functions.joining import concat
from ._batches import positions
from .anchors import cells, corners


def _by_cell(name: str, x: Tensor, anchors: int, class_num: int) -> Tensor:
    """[images, anchors, height, width, 5 + classes]."""
    fits = x.ndim == 4 and x.shape[1] == anchors * (5 + class_num)
    require(fits, name, f"each of {anchors} anchors needs 5 + {class_num} channels", x)
    return x.reshape([x.shape[0], anchors, 5 + class_num, *x.shape[2:]]).transpose([0, 1, 3, 4, 2])


def _grid_size(cell: Tensor) -> Tensor:
    return to_tensor([cell.shape[3], cell.shape[2]]).astype(cell.dtype)


def _boxes(cell: Tensor, anchors: Tensor, stride: int, scale: float) -> Tensor:
    """As shares of the image."""
    within = F.sigmoid(cell[..., :2]) * scale - (scale - 1) / 2
    sizes = cell[..., 2:4].exp() * anchors[:, None, None] / stride
    return corners(cells(cell.shape[2], cell.shape[3], cell.dtype) + within, sizes) / _grid_size(
        cell
    ).tile([2])


def yolo_box(
    x: Tensor,
    img_size: Tensor,
    anchors: Sequence[int],
    class_num: int,
    conf_thresh: float,
    downsample_ratio: int,
    clip_bbox: bool = True,
    name: str | None = None,
    scale_x_y: float = 1.0,
    iou_aware: bool = False,
    iou_aware_factor: float = 0.5,
) -> tuple[Tensor, Tensor]:
    """Boxes in pixels and their scores by class. Both are zeros below `conf_thresh`."""
    x, count = x.detach(), len(anchors) // 2
    cell = _by_cell("yolo_box", x[:, count:] if iou_aware else x, count, class_num)
    confidence = F.sigmoid(cell[..., 4:5])
    if iou_aware:
        overlap = F.sigmoid(x[:, :count, :, :, None])
        confidence = confidence ** (1 - iou_aware_factor) * overlap**iou_aware_factor
    extent = img_size.astype(x.dtype).flip([1])[:, None, None, None]
    sizes = to_tensor(anchors, x.dtype).reshape([-1, 2])
    boxes = _boxes(cell, sizes, downsample_ratio, scale_x_y) * extent.tile([2])
    if clip_bbox:
        boxes = concat([boxes[..., :2].clip(0), boxes[..., 2:].minimum(extent - 1)], -1)
    scores, is_faint = F.sigmoid(cell[..., 5:]) * confidence, confidence < conf_thresh
    return boxes.masked_fill(is_faint, 0).flatten(1, 3), scores.masked_fill(is_faint, 0).flatten(
        1, 3
    )


def _overlaps(first: Tensor, second: Tensor) -> Tensor:
    """Intersection over union, for boxes that broadcast."""
    sides = first[..., 2:].minimum(second[..., 2:]) - first[..., :2].maximum(second[..., :2])
    shared, areas = (
        sides.clip(0).prod(-1),
        [(x[..., 2:] - x[..., :2]).prod(-1) for x in (first, second)],
    )
    return shared / (areas[0] + areas[1] - shared)


def _entropy(logits: Tensor, target: Any) -> Tensor:
    return F.softplus(logits) - logits * target


def yolo_loss(
    x: Tensor,
    gt_box: Tensor,
    gt_label: Tensor,
    anchors: Sequence[int],
    anchor_mask: Sequence[int],
    class_num: int,
    ignore_thresh: float,
    downsample_ratio: int,
    gt_score: Tensor | None = None,
    use_label_smooth: bool = True,
    name: str | None = None,
    scale_x_y: float = 1.0,
) -> Tensor:
    """The loss of each image. A true box is a centre and a size, as shares of the image."""
    cell, dtype = _by_cell("yolo_loss", x, len(anchor_mask), class_num), x.dtype
    anchor_sizes, mask = to_tensor(anchors, dtype).reshape([-1, 2]), to_tensor(anchor_mask)
    grid, centres, sizes = _grid_size(cell), gt_box.detach()[..., :2], gt_box.detach()[..., 2:]
    is_real, pixels = (sizes >= 1e-6).all(-1), sizes * grid * downsample_ratio

    # Each true box belongs to the anchor that is most like it, in the cell that holds its centre.
    centred = [corners(each * 0, each) for each in (pixels[:, :, None], anchor_sizes)]
    best = _overlaps(*centred).argmax(-1)
    is_anchor = best[..., None] == mask
    is_ours, anchor = is_real & is_anchor.any(-1), is_anchor.astype("int64").argmax(-1)
    home = (centres * grid).floor().clip(0).minimum(grid - 1)
    column, row = home.astype("int64").unbind(-1)
    place = (anchor * cell.shape[2] + row) * cell.shape[3] + column
    flat = cell.flatten(1, 3)
    own = flat[positions(x.shape[0])[:, None], place]

    score = ones_like(sizes[..., 0]) if gt_score is None else gt_score.detach()
    log_scales = (pixels.clip(1e-12) / anchor_sizes[best]).log()
    misplaced = _entropy(own[..., :2], centres * grid - home) + (own[..., 2:4] - log_scales).abs()
    smoothing = min(1 / class_num, 1 / 40) if use_label_smooth else 0
    is_class = (gt_label.astype("int64")[..., None] == positions(class_num)).astype(dtype)
    misnamed = _entropy(own[..., 5:], is_class * (1 - 2 * smoothing) + smoothing)
    of_boxes = (misplaced.sum(-1) * (2 - sizes.prod(-1)) + misnamed.sum(-1)) * score

    # A prediction is an object if a true box belongs to it, the last of which gives its weight.
    # Otherwise it is background, unless it overlaps a true box by more than `ignore_thresh`.
    owns = (positions(flat.shape[1])[:, None] == place[:, None]) & is_ours[:, None]
    last = (owns.astype("int64") * (positions(place.shape[1]) + 1)).argmax(-1)
    weight, is_object = score.take_along_axis(last, 1), owns.any(-1)
    found = _boxes(cell.detach(), anchor_sizes[mask], downsample_ratio, scale_x_y).flatten(1, 3)
    overlaps = _overlaps(found[:, :, None], corners(centres, sizes)[:, None])
    is_ignored = ((overlaps > ignore_thresh) & is_real[:, None]).any(-1) & ~is_object
    of_cells = (is_object & (weight > 1e-5)).where(
        _entropy(flat[..., 4], 1) * weight, _entropy(flat[..., 4], 0)
    )
    return of_boxes.masked_fill(~is_ours, 0).sum(1) + of_cells.masked_fill(is_ignored, 0).sum(1)
