"""Averages gradients over the ranks, a bucket at a time, while `backward` goes on."""

from __future__ import annotations

import functools
import math
from typing import Any

import numpy as np

from ..mpi.group import Group
from ..ops.tensor import collectives, writes
from ..ops.tensor.views import reshape
from ..tensor.autograd.followers import Follower, Milestone
from ..tensor.autograd.tape import current_tape
from ..tensor.autograd.walk import Pass
from ..tensor.ranks import TURN

MEGABYTE = 1 << 20
BUCKET_MEGABYTES = 25


def in_buckets(parameters: list[Any], megabytes: float, last_megabytes: float) -> list[list[int]]:
    """Their positions, in the order in which `backward` is likely to be done with them.

    Nothing overlaps the exchange of the last bucket, which is why it has a limit of its own.
    """
    buckets: list[list[int]] = []
    room, dtype = 0.0, None
    for position, parameter in enumerate(parameters):
        if room <= 0 or parameter._dtype != dtype:
            room, dtype = (megabytes if buckets else last_megabytes) * MEGABYTE, parameter._dtype
            buckets.append([])
        buckets[-1].append(position)
        room -= math.prod(parameter._dims) * parameter._dtype.itemsize
    return buckets[::-1]


class Averaging:
    """One exchange of the `grad` of these parameters, which every rank must list alike."""

    def __init__(self, buckets: list[list[Any]], group: Group, owner: int | None = None) -> None:
        self._buckets, self._group, self._owner = buckets, group, owner
        self._started: list[Any] = []

    def start_through(self, last: int, run: Pass | None = None) -> None:
        """Buckets go in order, since that is all that pairs them with those of other ranks."""
        for bucket in self._buckets[len(self._started) : last + 1]:
            if run is not None:
                run.keep_on_leaves([parameter._node for parameter in bucket])
            self._started.append(packed := _packed(bucket, self._group.nranks))
            where = {"group": self._group.id, "ticket": (self._owner, len(self._started))}
            collectives.start_sum(packed, TURN, what="the averaging of gradients", **where)

    def finish(self) -> None:
        self.start_through(len(self._buckets))
        for number, (bucket, packed) in enumerate(
            zip(self._buckets, self._started, strict=True), 1
        ):
            collectives.finish_sum(packed, TURN, ticket=(self._owner, number))
            sizes = [math.prod(parameter._dims) for parameter in bucket]
            *sums, users = collectives.split(packed, [*sizes, len(bucket)])
            for place, (parameter, total) in enumerate(zip(bucket, sums, strict=True)):
                if parameter.grad is not None or users[place] != 0:
                    mean = current_tape("gradients are averaged").apart(
                        reshape(total, shape=parameter._dims)
                    )
                    parameter.grad = mean.astype(parameter.dtype)


def _packed(bucket: list[Any], ranks: int) -> Any:
    """This rank's shares of the means end to end, then a flag for each gradient that it has."""
    dtype = np.promote_types(bucket[0]._dtype, np.float32)  # MPI has no float16
    used = np.array([parameter.grad is not None for parameter in bucket], dtype)
    gradients = [
        writes.full(0, shape=parameter._dims, dtype=dtype)
        if parameter.grad is None
        else parameter.grad
        for parameter in bucket
    ]
    flags = writes.constant(data=used.tobytes(), shape=used.shape, dtype=dtype)
    return collectives.pack_gradients(*gradients, flags, scale=1 / ranks, dtype=dtype)


class Reducer(Follower):
    def __init__(
        self, parameters: list[Any], group: Group, megabytes: float, last_megabytes: float
    ) -> None:
        super().__init__(parameters)
        # A group of its own, so that ranks may reach a bucket before or after another collective.
        self._group, self._limits = group.subgroup(group.ranks), (megabytes, last_megabytes)

    def buckets(self) -> list[list[Any]]:
        trained = [parameter for parameter in self.parameters if not parameter._stop_gradient]
        return [[trained[i] for i in bucket] for bucket in in_buckets(trained, *self._limits)[:-1]]

    def join(self, run: Pass, parameters: list[Any], last_uses: list[float]) -> Averaging:
        buckets = in_buckets(parameters, *self._limits)
        averaging = Averaging(
            [[parameters[i] for i in bucket] for bucket in buckets], self._group, self.key
        )
        serial = math.inf
        for number, bucket in enumerate(buckets):
            serial = min(serial, *(last_uses[i] for i in bucket))
            run.put(
                Milestone(serial, functools.partial(averaging.start_through, number, run)), True
            )
        return averaging
