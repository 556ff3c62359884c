"""A set of ranks, and its operations on C-contiguous arrays. A group of one needs no MPI."""

from __future__ import annotations

import functools
import itertools
import pickle
import zlib
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from . import world
from .connection import Request, Series, Task, connect

Array = np.ndarray[Any, Any]
_PIECE_BYTES = 4 << 20
_OF_BOOLS = {"SUM": "LOR", "MAX": "LOR", "MIN": "LAND", "PROD": "LAND"}


def _bytes_of(array: Array) -> Array:
    return array.reshape(-1).view(np.uint8)


def kind_of(array: Array) -> str:
    return f"{array.dtype}{list(array.shape)}"


class Group:
    """`ranks` are its members' numbers in the job. Its methods take their places in that list."""

    backend = "MPI"

    def __init__(self, id: int, ranks: Sequence[int], seconds: float | None = None) -> None:
        self.id, self.ranks, self.name = id, list(ranks), f"group {id}"
        self.rank = self.get_group_rank(world.RANK)
        self.nranks = self.world_size = len(self.ranks) if self.is_member() else -1
        self.is_destroyed = False
        self._seconds = seconds  # how long an operation may take
        self._communicator: Any = None
        self._latest_sum = Task()

    def is_member(self) -> bool:
        return self.rank >= 0

    def get_group_rank(self, rank: int) -> int:
        return self.ranks.index(rank) if rank in self.ranks else -1

    def get_global_rank(self, rank: int) -> int:
        return self.ranks[rank] if 0 <= rank < len(self.ranks) else -1

    def __repr__(self) -> str:
        return f"Group(id={self.id}, ranks={self.ranks}, rank={self.rank})"

    def __deepcopy__(self, memo: dict[int, Any]) -> Group:
        return self

    @property
    def _comm(self) -> Any:
        return self._communicator or connect().world

    def subgroup(self, ranks: Sequence[int], seconds: float | None = None) -> Group:
        """A new group of some of its members. All of its members must call this."""
        self.agree("new_group", list(ranks))
        # Members may have made different groups before, so they settle on an unused id.
        unused = np.array([max(GROUPS) + 1])
        self.all_reduce("new_group", unused, "MAX").wait()
        group = GROUPS[int(unused[0])] = Group(int(unused[0]), ranks, seconds)
        if self.nranks > 1:
            with (connection := connect()).lock:
                colour = 0 if group.is_member() else connection.mpi.UNDEFINED
                group._communicator = self._comm.Split(colour, group.rank)
        return group

    def _collective(self, what: str, start: Callable[[], Any]) -> Task:
        if self.nranks == 1:
            return Task()
        return Request(what, start, self.id, self.ranks, self._seconds)

    def all_reduce(self, what: str, array: Array, operation: str = "SUM") -> Task:
        """In place. `what` names the user's call in errors, and `operation` one of MPI's."""

        def start() -> Any:
            mpi, name = connect().mpi, _OF_BOOLS[operation] if array.dtype == bool else operation
            return self._comm.Iallreduce(mpi.IN_PLACE, array, getattr(mpi, name))

        return self._collective(what, start)

    def reduce(self, what: str, array: Array, operation: str) -> tuple[Task, Callable[[], Array]]:
        """A checked `all_reduce` of a copy, and a function that gives the result afterwards."""
        dtype, averages = array.dtype, operation == "AVG"
        if averages and dtype.kind not in "fc":
            raise TypeError(f"{what}: an average needs floats, not {dtype}")
        if operation in ("MAX", "MIN") and dtype.kind == "c":
            raise TypeError(f"{what}: complex numbers have no {operation}")
        self.agree(what, kind_of(array), operation)
        wide = np.float32 if dtype == np.float16 else dtype  # MPI has no float16
        total = np.array(array, wide, order="C")
        task = self.all_reduce(what, total, "SUM" if averages else operation)
        return task, lambda: np.asarray(total / self.nranks if averages else total, dtype)

    def sum_in_pieces(self, what: str, vector: Array) -> Task:
        """Until it is over, the group may start no other kind of collective.

        MPI allocates a second buffer for each sum, and a large one costs a fault for each page.
        """
        length = _PIECE_BYTES // vector.itemsize
        pieces = (vector[start : start + length] for start in range(0, len(vector), length))
        starts = [functools.partial(self.all_reduce, what, piece) for piece in pieces]
        self._latest_sum = Series(self._latest_sum, starts)
        return self._latest_sum

    def broadcast(self, what: str, array: Array, root: int) -> Task:
        return self._collective(what, lambda: self._comm.Ibcast(_bytes_of(array), root))

    def all_gather(self, what: str, rows: Array) -> Task:
        """Each member has filled in its own row, and gets the others."""
        return self._collective(
            what, lambda: self._comm.Iallgather(connect().mpi.IN_PLACE, _bytes_of(rows))
        )

    def exchange(self, what: str, objects: Sequence[Any]) -> list[Any]:
        """Send each member its object, and get one from each. They travel as pickles."""
        self.agree(what)
        pickles = [pickle.dumps(each, pickle.HIGHEST_PROTOCOL) for each in objects]
        if self.nranks > 1:
            sizes = np.array([len(each) for each in pickles])
            coming = np.empty_like(sizes)
            self._collective(what, lambda: self._comm.Ialltoall(sizes, coming)).wait()
            sent, got = b"".join(pickles), bytearray(coming.sum())
            self._collective(
                what, lambda: self._comm.Ialltoallv([sent, sizes], [got, coming])
            ).wait()
            ends = itertools.pairwise([0, *coming.cumsum()])
            pickles = [bytes(got[start:stop]) for start, stop in ends]
        return list(map(pickle.loads, pickles))

    def agree(self, what: str, *facts: object) -> None:
        """Raise on every member unless all are making the same call. It is also a barrier.

        MPI would take arrays of different shapes or dtypes, and mix up their bytes.
        """
        call = f"{what}({', '.join(map(str, facts))})"
        digest = zlib.crc32(call.encode())
        extremes = np.array([digest, -digest])
        self.all_reduce(what, extremes, "MAX").wait()
        if extremes[0] != -extremes[1]:
            calls = self.exchange("a report", [call] * self.nranks)
            other = next(place for place, each in enumerate(calls) if each != calls[0])
            raise ValueError(
                f"the ranks disagree: rank {self.ranks[0]} calls {calls[0]:.300}, "
                f"and rank {self.ranks[other]} calls {calls[other]:.300}"
            )

    def _between(self, what: str, start: Callable[[], Any], source: int, target: int) -> Task:
        if source == target:
            raise ValueError(f"{what}: rank {world.RANK} cannot be its own peer")
        peers = self.ranks[source], self.ranks[target]
        return Request(what, start, (self.id, *peers), peers, self._seconds)

    def send(self, what: str, array: Array, target: int, tag: int = 0) -> Task:
        def start() -> Any:
            return self._comm.Isend(_bytes_of(array), target, tag)

        return self._between(what, start, self.rank, target)

    def receive(self, what: str, array: Array, source: int, tag: int = 0) -> Task:
        def start() -> Any:
            return self._comm.Irecv(_bytes_of(array), source, tag)

        return self._between(what, start, source, self.rank)


WORLD = Group(0, range(world.SIZE))
GROUPS = {0: WORLD}
