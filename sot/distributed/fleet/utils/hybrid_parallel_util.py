"""Averaging gradients by hand, as projects do after a `backward` under `no_sync`."""

from __future__ import annotations

from collections.abc import Iterable
from typing import Any

from ....mpi.group import WORLD
from ....tensor.autograd.modes import no_grad
from ...buckets import BUCKET_MEGABYTES, Averaging, in_buckets


def fused_allreduce_gradients(parameter_list: Iterable[Any], hcg: Any) -> None:
    group = WORLD if hcg is None else hcg.get_data_parallel_group()
    if group.nranks > 1:
        trained = [each for each in parameter_list if not each.stop_gradient]
        group.agree("fused_allreduce_gradients", [(x._dims, x._dtype.name) for x in trained])
        buckets = in_buckets(trained, BUCKET_MEGABYTES, BUCKET_MEGABYTES)
        with no_grad():
            Averaging([[trained[i] for i in bucket] for bucket in buckets], group).finish()
