"""Passing messages along a graph's edges, and pooling the rows of each segment."""

from __future__ import annotations

import operator
from collections.abc import Callable
from typing import Any

from ...ops.tensor import elementwise, gathering
from ..core import Tensor
from .arguments import integer, require
from .creation import zeros
from .registry import member_of, named
from .selection import neutral

_MESSAGES = {"add": operator.add, "sub": operator.sub, "mul": operator.mul, "div": operator.truediv}
_REDUCTIONS = "sum", "mean", "max", "min"
geometric = member_of("geometric")


def _ids(name: str, index: Tensor) -> Tensor:
    index = index.flatten() if index.ndim == 2 and index._dims[1] == 1 else index
    require(index.ndim == 1, name, "an index must be a vector", index)
    return index


def _pooled(name: str, rows: Tensor, index: Tensor, count: Any, how: str) -> Tensor:
    """`count` rows, each made of those that `index` sends to it. Where none go, it has zeros."""
    require(how in _REDUCTIONS, name, f"reduce_op must be one of {_REDUCTIONS}, not {how!r}", rows)
    fits = rows.ndim and rows._dims[0] == index._dims[0]
    require(fits, name, "each row needs one index", rows, index)
    empty = rows.new_zeros([count, *rows._dims[1:]])
    if how == "sum":
        return gathering.scatter(empty, rows, index, axis=0, mode="add")
    counts = gathering.scatter(
        zeros([count], "int64"), index.new_ones([], "int64"), index, axis=0, mode="add"
    )
    counts = counts.reshape([count, *[1] * (rows.ndim - 1)])
    if how == "mean":
        total = gathering.scatter(empty, rows, index, axis=0, mode="add")
        counts = counts.clip(1).astype(rows.dtype)
        # A mean of ints is rounded towards 0.
        return total / counts if rows._dtype.kind in "fc" else total.abs() // counts * total.sign()
    extremes = gathering.scatter_extreme(empty + neutral(how, rows), rows, index, mode=how)
    return elementwise.where(counts > 0, extremes, 0)


def _of_segments(how: str) -> Callable[..., Tensor]:
    def pool(data: Tensor, segment_ids: Tensor, name: str | None = None) -> Tensor:
        """A row for each id up to the largest, from the rows of `data` that have it."""
        ids = _ids(f"segment_{how}", segment_ids)
        count = integer(ids.max()) + 1 if ids._dims[0] else 0
        return _pooled(f"segment_{how}", data, ids, count, how)

    return geometric(named(f"segment_{how}", pool))


segment_sum, segment_mean, segment_max, segment_min = map(_of_segments, _REDUCTIONS)


def _received(
    name: str, x: Tensor, messages: Tensor, index: Tensor, how: str, out_size: Any
) -> Tensor:
    count = 0 if out_size is None else integer(out_size)
    return _pooled(name, messages, _ids(name, index), count if count > 0 else x._dims[0], how)


def _combined(name: str, x: Tensor, y: Tensor, how: str) -> Tensor:
    """Row by row, with the other axes broadcast. A number for each edge becomes a column."""
    require(how in _MESSAGES, name, f"message_op must be one of {(*_MESSAGES,)}, not {how!r}", x)
    require(y.ndim and x._dims[0] == y._dims[0], name, "each edge needs a row of both", x, y)
    ndim = max(x.ndim, y.ndim, 2)
    x, y = (each[(slice(None), *[None] * (ndim - each.ndim))] for each in (x, y))
    return _MESSAGES[how](x, y)


@geometric
def send_u_recv(
    x: Tensor,
    src_index: Tensor,
    dst_index: Tensor,
    reduce_op: str = "sum",
    out_size: Any = None,
    name: str | None = None,
) -> Tensor:
    """Each edge takes its source's row to its destination. `out_size` counts the destinations."""
    messages = gathering.gather(x, _ids("send_u_recv", src_index), axis=0)
    return _received("send_u_recv", x, messages, dst_index, reduce_op, out_size)


@geometric
def send_ue_recv(
    x: Tensor,
    y: Tensor,
    src_index: Tensor,
    dst_index: Tensor,
    message_op: str = "add",
    reduce_op: str = "sum",
    out_size: Any = None,
    name: str | None = None,
) -> Tensor:
    """As `send_u_recv`, where the source's row is first combined with the edge's own, in `y`."""
    sent = gathering.gather(x, _ids("send_ue_recv", src_index), axis=0)
    messages = _combined("send_ue_recv", sent, y, message_op)
    return _received("send_ue_recv", x, messages, dst_index, reduce_op, out_size)


@geometric
def send_uv(
    x: Tensor,
    y: Tensor,
    src_index: Tensor,
    dst_index: Tensor,
    message_op: str = "add",
    name: str | None = None,
) -> Tensor:
    """For each edge, its source's row of `x` combined with its destination's row of `y`."""
    sources = gathering.gather(x, _ids("send_uv", src_index), axis=0)
    destinations = gathering.gather(y, _ids("send_uv", dst_index), axis=0)
    return _combined("send_uv", sources, destinations, message_op)
