"""The operations of object detectors."""

from __future__ import annotations

from typing import Any

from ...tensor.core import Tensor
from ...vision import ops
from ...vision.ops.suppression import multiclass_nms3
from ..table import rule

rule("multiclass_nms3")(multiclass_nms3)
rule("yolo_box")(ops.yolo_box)
rule("nms")(lambda boxes, threshold: ops.nms(boxes, threshold))


@rule("matrix_nms")
def _(
    boxes: Tensor,
    scores: Tensor,
    score_threshold: float,
    post_threshold: float,
    nms_top_k: int,
    keep_top_k: int,
    use_gaussian: bool,
    gaussian_sigma: float,
    background_label: int,
    normalized: bool,
) -> Any:
    limits = score_threshold, post_threshold, nms_top_k, keep_top_k
    decay = use_gaussian, gaussian_sigma, background_label, normalized
    found, counts, index = ops.matrix_nms(boxes, scores, *limits, *decay, return_index=True)
    return found, index, counts


@rule("roi_align")
def _(
    x: Tensor,
    boxes: Tensor,
    counts: Tensor,
    pooled_height: int,
    pooled_width: int,
    spatial_scale: float,
    sampling_ratio: int,
    aligned: bool,
) -> Any:
    size = pooled_height, pooled_width
    return ops.roi_align(x, boxes, counts, size, spatial_scale, sampling_ratio, aligned)


@rule("deformable_conv")
def _(
    x: Tensor,
    offset: Tensor,
    weight: Tensor,
    mask: Tensor | None,
    strides: Any,
    paddings: Any,
    dilations: Any,
    deformable_groups: int,
    groups: int,
) -> Any:
    geometry = strides, paddings, dilations, deformable_groups, groups
    return ops.deform_conv2d(x, offset, weight, None, *geometry, mask)
