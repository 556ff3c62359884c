"""The same for `paddle._legacy_C_ops`, where names and values alternate after the tensors."""

from __future__ import annotations

from typing import Any

from ..tensor.core import Tensor
from ..vision.ops import suppression
from . import operators


def _by_name(attrs: tuple[Any, ...]) -> dict[str, Any]:
    return dict(zip(attrs[::2], attrs[1::2], strict=True))


def argsort(x: Tensor, *attrs: Any) -> Any:
    return operators.argsort(x, **_by_name(attrs))


def multiclass_nms3(bboxes: Tensor, scores: Tensor, rois_num: Any, *attrs: Any) -> Any:
    return suppression.multiclass_nms3(bboxes, scores, rois_num, **_by_name(attrs))


def matrix_nms(bboxes: Tensor, scores: Tensor, *attrs: Any) -> Any:
    rows, counts, index = suppression.matrix_nms(
        bboxes, scores, return_index=True, **_by_name(attrs)
    )
    return rows, index, counts
