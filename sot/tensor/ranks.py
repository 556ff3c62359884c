"""What tensors need of the other ranks while a model runs."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from .._cfast.tensors.tensors import wrap
from ..mpi import world
from ..ops.tensor import collectives, elementwise, writes
from ..ops.tensor.neural import norms
from .core import Tensor
from .state import state, switched_to

TURN = wrap(np.zeros(1))  # see `ops/tensor/collectives.py`
TURN._is_permanent = True


def all_reduce(x: Tensor, group: int, operation: str) -> None:
    collectives.all_reduce(x, TURN, group=group, operation=operation)
    if world.SIZE > 1:
        receive(x, x)


def receive(x: Tensor, value: Tensor) -> None:
    """A value from other ranks is a new version, so no backward pass takes it for the old one."""
    with switched_to(state.recorder, False):
        (writes.assign if world.SIZE > 1 else writes.overwrite)(x, value)


def sync_batch_norm(
    x: Tensor,
    running_mean: Tensor,
    running_variance: Tensor,
    weight: Tensor | None,
    bias: Tensor | None,
    momentum: float,
    epsilon: float,
    axis: int,
) -> Any:
    """Batch norm in training, by the statistics of all the ranks' batches together."""
    wide, dtype = np.dtype(float), running_mean._dtype
    own_count = math.prod(size for i, size in enumerate(x._dims) if i != axis % x.ndim)
    values = x.astype(running_mean.dtype)
    mean, variance = (
        elementwise.cast(each, dtype=wide) for each in norms.batch_statistics(values, axis=axis)
    )
    # Raw moments cancel badly in float32, but not in float64.
    moments = [writes.full(1, shape=(1,), dtype=wide), mean, variance + mean * mean]
    count, first, second = collectives.sum_over_ranks(
        [each * own_count for each in moments], TURN, 0, "SyncBatchNorm"
    )
    mean = first / count
    variance = elementwise.maximum(second / count - mean * mean, 0)
    mean, variance = (elementwise.cast(each, dtype=dtype) for each in (mean, variance))
    for running, latest in ((running_mean, mean), (running_variance, variance)):
        writes.overwrite(running, norms.moving_average(running, latest, momentum))
    affine = 1 if weight is None else weight, 0 if bias is None else bias
    inputs = values, *affine, epsilon, mean, variance, count, TURN
    return collectives.sync_batch_norm(*inputs, axis=axis, group=0).astype(x.dtype)
