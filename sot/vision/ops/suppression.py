"""Non-maximum suppression: of boxes that overlap, only the best counts."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...ops.tensor.boxes import decay_scores, suppress_boxes
from ...tensor.core import Tensor
from ...tensor.functions.arguments import require
from ...tensor.functions.conversion import to_tensor
from ...tensor.functions.creation import ones, zeros_like
from ...tensor.functions.joining import concat
from ._batches import best_of_each, counts_of, images_of, positions


def nms(
    boxes: Tensor,
    iou_threshold: float = 0.3,
    scores: Tensor | None = None,
    category_idxs: Tensor | None = None,
    categories: Sequence[int] | None = None,
    top_k: int | None = None,
) -> Tensor:
    """The positions of the kept boxes, the best first. Without scores, earlier is better."""
    require(boxes.ndim == 2, "nms", "the boxes must be rows", boxes)
    scores = zeros_like(boxes[:, 0]) if scores is None else scores
    if category_idxs is None:
        eligible = ones([1, boxes.shape[0]], "bool")
    else:
        require(categories is not None, "nms", "category_idxs needs the list of categories")
        eligible = category_idxs == to_tensor(categories, category_idxs.dtype)[:, None]
    kept = suppress_boxes(
        *(boxes[None, None], scores.expand(eligible.shape)[None], eligible[None]),
        **{"limit": -1, "margin": 0, "threshold": float(iou_threshold), "eta": 1.0},
    )
    found = kept[0].any(0).nonzero()[:, 0]
    return found[scores[found].argsort(descending=True, stable=True)][:top_k]


def _eligible(scores: Tensor, threshold: float, background: int) -> Tensor:
    return (scores > threshold) & (positions(scores.shape[1]) != background)[:, None]


def _detections(labels: Tensor, scores: Tensor, boxes: Tensor) -> Tensor:
    return concat([labels.astype(boxes.dtype)[:, None], scores[:, None], boxes], 1).detach()


def matrix_nms(
    bboxes: Tensor,
    scores: Tensor,
    score_threshold: float,
    post_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    use_gaussian: bool = False,
    gaussian_sigma: float = 2.0,
    background_label: int = 0,
    normalized: bool = True,
    return_index: bool = False,
    return_rois_num: bool = True,
    name: str | None = None,
) -> tuple[Tensor, Tensor | None, Tensor | None]:
    """Rows of [class, decayed score, *box], their count for each image, and which boxes they are.

    `bboxes` is [images, boxes, 4], and `scores` is [images, classes, boxes].
    """
    eligible = _eligible(scores, score_threshold, background_label)
    sigma = float(gaussian_sigma) if use_gaussian else None
    decayed = decay_scores(
        bboxes[:, None], scores, eligible, limit=nms_top_k, margin=int(not normalized), sigma=sigma
    )
    found = (decayed > post_threshold).nonzero()
    image, label, box = found[
        best_of_each(found[:, 0], decayed.gather_nd(found), keep_top_k)
    ].unbind(1)
    return (
        _detections(label, decayed[image, label, box], bboxes[image, box]),
        counts_of(image, scores.shape[0]) if return_rois_num else None,
        (image * scores.shape[2] + box).astype("int32")[:, None] if return_index else None,
    )


def multiclass_nms3(
    bboxes: Tensor,
    scores: Tensor,
    rois_num: Any,
    score_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    nms_threshold: float = 0.3,
    normalized: bool = True,
    nms_eta: float = 1.0,
    background_label: int = 0,
) -> tuple[Tensor, Tensor, Tensor]:
    """Rows of [class, score, *box], which boxes they are, and their count for each image.

    The shapes are as for `matrix_nms`. Or else each class has its own boxes: `bboxes` is [boxes,
    classes, 4], `scores` is [boxes, classes], and `rois_num` counts the boxes of each image.
    """
    if is_shared := scores.ndim == 3:
        boxes, eligible = bboxes[:, None], _eligible(scores, score_threshold, background_label)
    else:
        is_its = images_of(bboxes, rois_num) == positions(rois_num.shape[0])[:, None, None]
        boxes, scores = bboxes.transpose([1, 0, 2])[None], scores.t()[None]
        eligible = _eligible(scores, score_threshold, background_label) & is_its
        scores = eligible.where(scores, 0)
    found = suppress_boxes(
        *(boxes, scores, eligible),
        limit=nms_top_k,
        margin=int(not normalized),
        threshold=float(nms_threshold),
        eta=float(nms_eta),
    ).nonzero()
    best = best_of_each(found[:, 0], scores.gather_nd(found), keep_top_k)
    # By image and class, and within a class by score if the boxes are shared, else by position.
    group = found[best, 0] * scores.shape[1] + found[best, 1]
    best = best[group.argsort(stable=True)] if is_shared else best.sort()
    image, label, box = found[best].unbind(1)
    index = image * scores.shape[2] + box if is_shared else box * scores.shape[1] + label
    return (
        _detections(label, scores[image, label, box], bboxes.reshape([-1, 4])[index]),
        index.astype("int32")[:, None],
        counts_of(image, scores.shape[0]),
    )
