"""The boxes that the first stage of a two-stage detector hands to the second."""

from __future__ import annotations

import math

from ...ops.tensor.boxes import suppress_boxes
from ...tensor.core import Tensor
from ...tensor.functions.creation import zeros
from ...tensor.functions.joining import concat
from ._batches import best_of_each, counts_of, images_of, positions
from .anchors import decoded

_LARGEST_LOG_SCALE = math.log(1000 / 16)


def generate_proposals(
    scores: Tensor,
    bbox_deltas: Tensor,
    img_size: Tensor,
    anchors: Tensor,
    variances: Tensor,
    pre_nms_top_n: int = 6000,
    post_nms_top_n: int = 1000,
    nms_thresh: float = 0.5,
    min_size: float = 0.1,
    eta: float = 1.0,
    pixel_offset: bool = False,
    return_rois_num: bool = False,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor | None]:
    """The best boxes that fit each image and survive suppression, their scores, and their counts.

    `scores` is [images, anchors, height, width], and `bbox_deltas` has four times the channels.
    """
    count, margin = scores.shape[0], int(pixel_offset)
    scores = scores.detach().transpose([0, 2, 3, 1]).flatten(1)
    best = scores.argsort(1, descending=True, stable=True)
    best, image = best[:, :pre_nms_top_n] if pre_nms_top_n > 0 else best, positions(count)[:, None]
    deltas = bbox_deltas.detach().transpose([0, 2, 3, 1]).reshape([count, -1, 4])[image, best]
    deltas, scores = deltas * variances.detach().reshape([-1, 4])[best], scores[image, best]
    log_scales = deltas[..., 2:].clip(max=_LARGEST_LOG_SCALE)
    boxes = decoded(anchors.detach().reshape([-1, 4])[best], deltas[..., :2], log_scales, margin)
    boxes = boxes.minimum(img_size.astype(boxes.dtype).flip([1]).tile([2])[:, None] - margin).clip(
        0
    )
    kept = (boxes[..., 2:] - boxes[..., :2] + margin >= max(min_size, 1)).all(-1)
    if nms_thresh > 0:
        kept = suppress_boxes(
            *(boxes[:, None], scores[:, None], kept[:, None]),
            **{"limit": -1, "margin": margin, "threshold": float(nms_thresh), "eta": float(eta)},
        )[:, 0]
    # An image that has no box left gets one of zeros.
    boxes = concat([boxes, zeros([count, 1, 4], boxes.dtype)], 1)
    scores = concat([scores, zeros([count, 1], scores.dtype)], 1)
    found = concat([kept, ~kept.any(1, keepdim=True)], 1).nonzero()
    limit = post_nms_top_n if post_nms_top_n > 0 and nms_thresh > 0 else -1
    found = found[best_of_each(found[:, 0], scores.gather_nd(found), limit)]
    counts = counts_of(found[:, 0], count) if return_rois_num else None
    return boxes.gather_nd(found), scores.gather_nd(found)[:, None], counts


def distribute_fpn_proposals(
    fpn_rois: Tensor,
    min_level: int,
    max_level: int,
    refer_level: int,
    refer_scale: int,
    pixel_offset: bool = False,
    rois_num: Tensor | None = None,
    name: str | None = None,
) -> tuple[list[Tensor], Tensor, list[Tensor] | None]:
    """The boxes for each level of a feature pyramid, by their size (Lin and others, 2017).

    Also where each box went among them all, and with `rois_num` each level's counts by image.
    """
    boxes = fpn_rois.detach()
    sides = boxes[:, 2:] - boxes[:, :2]
    areas = (sides + int(pixel_offset)).prod(1).masked_fill((sides < 0).any(1), 0)
    levels = ((areas.sqrt() / refer_scale + 1e-6).log2() + refer_level).floor()
    levels = levels.clip(min_level, max_level)
    members = [(levels == level).nonzero()[:, 0] for level in range(min_level, max_level + 1)]
    places, counts = concat(members).argsort().astype("int32")[:, None], None
    if rois_num is not None:
        images = images_of(boxes, rois_num)
        counts = [counts_of(images[each], rois_num.shape[0]) for each in members]
    return [boxes[each] for each in members], places, counts
