"""The boxes of a batch lie in one tensor, image after image, with a count for each image."""

from __future__ import annotations

from typing import Any

from ...ops.tensor.sequences import count_up
from ...tensor.core import Tensor
from ...tensor.functions.sorting import searchsorted


def positions(count: Any) -> Tensor:
    """`arange`, which would test the sign of a size that is unknown while a model is saved."""
    return count_up(count=count)


def images_of(boxes: Tensor, counts: Tensor) -> Tensor:
    """For each box, the number of its image."""
    return searchsorted(counts.astype("int64").cumsum(0), positions(boxes.shape[0]), right=True)


def counts_of(images: Tensor, batch_size: Any) -> Tensor:
    """The reverse of `images_of`."""
    return (images == positions(batch_size)[:, None]).astype("int32").sum(1, "int32")


def best_of_each(images: Tensor, scores: Tensor, limit: int) -> Tensor:
    """The positions of each image's `limit` best scores, in order. A negative limit takes all."""
    order = scores.argsort(descending=True, stable=True)
    order = order[images[order].argsort(stable=True)]
    if limit < 0:
        return order
    owners = images[order]
    return order[positions(order.shape[0]) - searchsorted(owners, owners) < limit]
