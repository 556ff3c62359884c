"""The operators that Paddle's model repositories call directly, as `paddle._C_ops` takes them."""

from __future__ import annotations

from ..tensor.core import Tensor
from ..vision.ops.suppression import multiclass_nms3

__all__ = ["argsort", "multiclass_nms3"]


def argsort(
    x: Tensor, axis: int = -1, descending: bool = False, stable: bool = False
) -> tuple[Tensor, Tensor]:
    """The sorted values, and their positions."""
    order = x.argsort(axis, descending, stable)
    return x.take_along_axis(order, axis), order
