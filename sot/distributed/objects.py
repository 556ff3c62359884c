"""Collectives on any objects that can be pickled."""

from __future__ import annotations

import pickle
from typing import Any

import numpy as np

from ..mpi.group import Group
from .groups import for_a_call, place_in

_TAG = 1  # keeps them apart from tensors


def all_gather_object(object_list: list[Any], obj: Any, group: Group | None = None) -> None:
    """Append each rank's object to the list."""
    if (group := for_a_call(group)).is_member():
        object_list += group.exchange("all_gather_object", [obj] * group.nranks)


def broadcast_object_list(object_list: list[Any], src: int, group: Group | None = None) -> None:
    if (group := for_a_call(group)).is_member():
        root = place_in(group, src, "broadcast_object_list")
        sent = [object_list if group.rank == root else None] * group.nranks
        got = group.exchange(f"broadcast_object_list from rank {src}", sent)[root]
        if group.rank != root:
            object_list[:] = got


def scatter_object_list(
    out_object_list: list[Any],
    in_object_list: list[Any] | None = None,
    src: int = 0,
    group: Group | None = None,
) -> None:
    """Make `out_object_list` hold this rank's item of the list that `src` has."""
    if (group := for_a_call(group)).is_member():
        out_object_list[:] = [scattered("scatter_object_list", in_object_list, src, group)]


def scattered(what: str, items: list[Any] | None, src: int, group: Group) -> Any:
    root = place_in(group, src, what)
    sent = one_for_each(what, items, group) if group.rank == root else [None] * group.nranks
    return group.exchange(f"{what} from rank {src}", sent)[root]


def one_for_each(what: str, items: list[Any] | None, group: Group) -> list[Any]:
    if items is None or len(items) != group.nranks:
        raise ValueError(f"{what} needs a list with one item for each of {group.nranks} ranks")
    return items


def _peer(what: str, group: Group, rank: int | None, place: int | None) -> int:
    if rank is not None and place is None:
        return place_in(group, rank, what)
    if rank is None and place is not None:
        return place_in(group, group.get_global_rank(place), what)
    raise ValueError(f"{what} needs its peer's rank, either in the job or in the group")


def send_object_list(
    object_list: list[Any],
    dst: int | None = None,
    group: Group | None = None,
    dst_in_group: int | None = None,
) -> None:
    if (group := for_a_call(group)).is_member():
        target = _peer("send_object_list", group, dst, dst_in_group)
        data = np.frombuffer(pickle.dumps(object_list), np.uint8)
        for part in (np.array([data.size]), data):
            group.send("send_object_list", part, target, _TAG).wait()


def recv_object_list(
    object_list: list[Any],
    src: int | None = None,
    group: Group | None = None,
    src_in_group: int | None = None,
) -> None:
    if (group := for_a_call(group)).is_member():
        source, size = _peer("recv_object_list", group, src, src_in_group), np.array([0])
        group.receive("recv_object_list", size, source, _TAG).wait()
        data = np.empty(size[0], np.uint8)
        group.receive("recv_object_list", data, source, _TAG).wait()
        object_list[:] = pickle.loads(data.data)
