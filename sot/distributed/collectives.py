"""Paddle's collectives on tensors. None of them has a gradient.

Each works on a copy, and writes the result when its task is over, so the tensor is an ordinary
one throughout. A rank outside the group does nothing, and gets None for a task.
"""

from __future__ import annotations

from collections.abc import Callable, Sequence

import numpy as np

from .._cfast.tensors.tensors import wrap
from ..mpi.connection import Task
from ..mpi.group import Array, Group, kind_of
from ..tensor import ranks
from ..tensor.core import Tensor
from .groups import checked, for_a_call, place_in
from .objects import one_for_each, scattered

_HEADER_BYTES = 256  # for the dtype and shape of a tensor that is sent
_unwaited: dict[Task, None] = {}  # in the order in which they were started


class ReduceOp:
    SUM, MAX, MIN, PROD, AVG = range(5)


_OPERATIONS = dict(enumerate(("SUM", "MAX", "MIN", "PROD", "AVG")))


def _copy_of(tensor: Tensor, what: str) -> Array:
    if not isinstance(tensor, Tensor):
        raise TypeError(f"{what} needs a Tensor, not {type(tensor).__name__}")
    return np.array(tensor._read(what, np.asarray), order="C")


def _write(tensor: Tensor, array: Array, what: str) -> None:
    if kind_of(array) != kind_of(tensor._array):
        raise ValueError(
            f"{what}: a tensor of {kind_of(tensor._array)} cannot hold {kind_of(array)}"
        )
    ranks.receive(tensor, wrap(array))


def _finish(task: Task, sync_op: bool, then: Callable[[], object] = lambda: None) -> Task:
    def conclude() -> None:
        _unwaited.pop(task, None)
        then()

    task.then = conclude
    if sync_op:
        task.wait()
    elif not task.is_completed():
        _unwaited[task] = None
        task.advance_in_background()
    return task


def _name_of(op: int, what: str) -> str:
    if op not in _OPERATIONS:
        raise ValueError(f"{what}: {op!r} is no ReduceOp")
    return _OPERATIONS[op]


def _reduce(
    what: str, array: Array, op: int, group: Group, sync_op: bool, take: Callable[[Array], object]
) -> Task:
    task, result = group.reduce(what, array, _name_of(op, what))
    return _finish(task, sync_op, lambda: take(result()))


def all_reduce(
    tensor: Tensor, op: int = ReduceOp.SUM, group: Group | None = None, sync_op: bool = True
) -> Task | None:
    """With `sync_op` it can be part of a graph, as losses that count over all ranks need."""
    if not (group := checked(group) if sync_op else for_a_call(group)).is_member():
        return None
    if sync_op and isinstance(tensor, Tensor):
        ranks.all_reduce(tensor, group.id, _name_of(op, "all_reduce"))
        return Task()
    array = _copy_of(tensor, "all_reduce")
    return _reduce(
        "all_reduce", array, op, group, sync_op, lambda x: ranks.receive(tensor, wrap(x))
    )


def reduce(
    tensor: Tensor,
    dst: int,
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task | None:
    """Only the tensor of rank `dst` changes."""
    if not (group := for_a_call(group)).is_member():
        return None
    is_root, array = place_in(group, dst, "reduce") == group.rank, _copy_of(tensor, "reduce")

    def take(total: Array) -> None:
        if is_root:
            ranks.receive(tensor, wrap(total))

    return _reduce(f"reduce to rank {dst}", array, op, group, sync_op, take)


def reduce_scatter(
    tensor: Tensor,
    tensor_list: list[Tensor],
    op: int = ReduceOp.SUM,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task | None:
    """The lists are reduced item by item, and each rank gets the item of its place."""
    if not (group := for_a_call(group)).is_member():
        return None
    what, place = "reduce_scatter", group.rank
    rows = np.stack([_copy_of(x, what) for x in one_for_each(what, tensor_list, group)])
    return _reduce(what, rows, op, group, sync_op, lambda x: _write(tensor, x[place, ...], what))


def broadcast(
    tensor: Tensor, src: int, group: Group | None = None, sync_op: bool = True
) -> Task | None:
    if not (group := for_a_call(group)).is_member():
        return None
    root, array = place_in(group, src, "broadcast"), _copy_of(tensor, "broadcast")
    group.agree("broadcast", kind_of(array), src)
    task = group.broadcast("broadcast", array, root)
    return _finish(task, sync_op, lambda: ranks.receive(tensor, wrap(array)))


def _fill(tensors: list[Tensor], arrays: Sequence[Array], what: str) -> None:
    """An empty list gets new tensors, and the tensors of any other are written to."""
    if not tensors:
        tensors += [wrap(np.array(array)) for array in arrays]
    elif len(tensors) != len(arrays):
        raise ValueError(f"{what} needs an empty list, or a tensor for each of {len(arrays)} ranks")
    else:
        for tensor, array in zip(tensors, arrays, strict=True):
            _write(tensor, array, what)


def all_gather(
    tensor_list: list[Tensor], tensor: Tensor, group: Group | None = None, sync_op: bool = True
) -> Task | None:
    """Given a tensor for `tensor_list`, it joins the results along the first axis."""
    if not (group := for_a_call(group)).is_member():
        return None
    array = _copy_of(tensor, "all_gather")
    group.agree("all_gather", kind_of(array))
    rows = np.empty((group.nranks, *array.shape), array.dtype)
    rows[group.rank] = array

    def then() -> None:
        if not isinstance(tensor_list, Tensor):
            _fill(tensor_list, [rows[place, ...] for place in range(len(rows))], "all_gather")
        elif tensor_list.ndim == rows.ndim:
            _write(tensor_list, rows, "all_gather")
        else:
            _write(tensor_list, np.concatenate(rows), "all_gather")

    return _finish(group.all_gather("all_gather", rows), sync_op, then)


def gather(
    tensor: Tensor,
    gather_list: list[Tensor] | None = None,
    dst: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task | None:
    if not (group := for_a_call(group)).is_member():
        return None
    root, array = place_in(group, dst, "gather"), _copy_of(tensor, "gather")
    sent = [array if place == root else None for place in range(group.nranks)]
    arrays = group.exchange(f"gather to rank {dst}", sent)
    if group.rank == root:
        if gather_list is None:
            raise ValueError(f"gather: rank {dst} needs a gather_list")
        _fill(gather_list, arrays, "gather")
    return Task()


def scatter(
    tensor: Tensor,
    tensor_list: list[Tensor] | None = None,
    src: int = 0,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task | None:
    if not (group := for_a_call(group)).is_member():
        return None
    arrays = [_copy_of(each, "scatter") for each in tensor_list or ()]
    _write(tensor, scattered("scatter", arrays, src, group), "scatter")
    return Task()


def alltoall(
    out_tensor_list: list[Tensor],
    in_tensor_list: list[Tensor],
    group: Group | None = None,
    sync_op: bool = True,
) -> Task | None:
    if not (group := for_a_call(group)).is_member():
        return None
    arrays = [_copy_of(x, "alltoall") for x in one_for_each("alltoall", in_tensor_list, group)]
    _fill(out_tensor_list, group.exchange("alltoall", arrays), "alltoall")
    return Task()


def alltoall_single(
    out_tensor: Tensor,
    in_tensor: Tensor,
    in_split_sizes: list[int] | None = None,
    out_split_sizes: list[int] | None = None,
    group: Group | None = None,
    sync_op: bool = True,
) -> Task | None:
    """`alltoall` on the parts of one tensor along its first axis, equal ones by default."""
    if not (group := for_a_call(group)).is_member():
        return None
    what = "alltoall_single"
    array = _copy_of(in_tensor, what)
    sizes = one_for_each(what, in_split_sizes or [len(array) // group.nranks] * group.nranks, group)
    if sum(sizes) != len(array) or min(sizes) < 0:
        raise ValueError(f"{what}: {len(array)} rows cannot be split into {sizes}")
    parts = group.exchange(what, np.split(array, np.cumsum(sizes)[:-1]))
    if out_split_sizes and list(out_split_sizes) != (came := list(map(len, parts))):
        raise ValueError(f"{what}: out_split_sizes is {out_split_sizes}, but {came} rows came")
    _write(out_tensor, np.concatenate(parts), what)
    return Task()


def _header(array: Array) -> Array:
    return np.array([kind_of(array)], f"S{_HEADER_BYTES}")


def send(
    tensor: Tensor, dst: int = 0, group: Group | None = None, sync_op: bool = True
) -> Task | None:
    if not (group := for_a_call(group)).is_member():
        return None
    target, array = place_in(group, dst, "send"), _copy_of(tensor, "send")
    announcement = group.send("send", _header(array), target)
    return _finish(group.send("send", array, target), sync_op, announcement.wait)


def recv(
    tensor: Tensor, src: int = 0, group: Group | None = None, sync_op: bool = True
) -> Task | None:
    if not (group := for_a_call(group)).is_member():
        return None
    source, array = place_in(group, src, "recv"), _copy_of(tensor, "recv")
    header = _header(array)
    announcement = group.receive("recv", header, source)

    def then() -> None:
        announcement.wait()
        if (sent := header.item().decode()) != kind_of(array):
            raise ValueError(f"recv: a tensor of {kind_of(array)} cannot hold {sent}")
        ranks.receive(tensor, wrap(array))

    return _finish(group.receive("recv", array, source), sync_op, then)


def isend(tensor: Tensor, dst: int, group: Group | None = None) -> Task | None:
    return send(tensor, dst, group, sync_op=False)


def irecv(tensor: Tensor, src: int | None = None, group: Group | None = None) -> Task | None:
    if src is None:
        raise ValueError("irecv needs the rank that sends")
    return recv(tensor, src, group, sync_op=False)


def barrier(group: Group | None = None) -> None:
    if (group := for_a_call(group)).is_member():
        group.agree("barrier")


def wait(tensor: Tensor, group: Group | None = None, use_calc_stream: bool = True) -> None:
    """Finish the operations that were started with `sync_op=False`."""
    for task in list(_unwaited):
        task.wait()
