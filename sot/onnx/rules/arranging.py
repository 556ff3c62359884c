"""Making tensors, moving their elements, and reading and writing by index."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...ops.tensor import elementwise as ops
from ...ops.tensor import views
from ...ops.tensor.gathering import gather
from ...ops.tensor.sequences import count_up
from ...ops.tensor.windows import positions
from ..nodes import INT64
from ..table import rule

_FARTHEST = 2**63 - 1

rule("detach")(lambda g, out, x: g.name(x))
rule("reshape")(lambda g, out, x, shape: g.name(x) if _is_same(out, x) else g.reshaped(x, shape))
rule("transpose")(lambda g, out, x, axes: g.transposed(x, axes))


def _is_same(out: Any, x: Any) -> bool:
    shape = x._array.shape
    return bool(shape == out._array.shape) and all(type(size) is int for size in shape)


@rule("expand")
def _(g: Any, out: Any, x: Any, shape: Any) -> Any:
    return g.name(x) if _is_same(out, x) else g("Expand", x, g.ints(shape))


@rule("full")
def _(g: Any, out: Any, value: Any, shape: Any, dtype: Any) -> Any:
    return g("Expand", g.typed(value, dtype), g.ints(shape)) if shape else g.typed(value, dtype)


@rule("constant")
def _(g: Any, out: Any, data: bytes, shape: Any, dtype: Any) -> Any:
    return g.typed(np.frombuffer(data, dtype).reshape(shape), dtype)


@rule("count_up")
def _(g: Any, out: Any, count: Any) -> Any:
    return g("Range", *(g.typed(bound, INT64) for bound in (0, count, 1)))


@rule("concat")
def _(g: Any, out: Any, *pieces: Any, axis: int) -> Any:
    return g("Concat", *(g.typed(piece, out._dtype) for piece in pieces), axis=axis)


@rule("index")
def _(g: Any, out: Any, x: Any, key: Any) -> Any:
    """The slices are taken first, then the ints, and then the new axes are added."""
    slices, picks, added, axis = [], list[Any](), list[int](), 0
    for part in key:
        if part is ...:
            axis += x.ndim - sum(each is not None and each is not ... for each in key)
        elif part is None:
            added.append(axis - len(picks) + len(added))
        elif type(part) is not tuple:
            picks.append((axis, part))
        elif any(bound is not None for bound in part):
            start, stop, step = *part[:2], 1 if part[2] is None else part[2]
            first, last = (0, _FARTHEST) if step > 0 else (-1, -_FARTHEST)
            slices.append(
                (first if start is None else start, last if stop is None else stop, axis, step)
            )
        axis += part is not None and part is not ...
    name = g("Slice", x, *map(g.ints, zip(*slices, strict=True))) if slices else g.name(x)
    for axis, position in reversed(picks):
        name = g("Gather", name, g.typed(position, INT64), axis=axis)
    return g.along("Unsqueeze", name, added)


def _places(g: Any, indices: Any) -> tuple[Any, str]:
    """One index in the shape that they have together, and all of them along a new last axis."""
    indices = [ops.cast(index, dtype=INT64) for index in indices]
    widest = indices[0]
    for index in indices[1:]:
        widest = widest + index
    columns = [g("Expand", index, g("Shape", widest)) for index in indices]
    columns = [g.along("Unsqueeze", column, [widest.ndim]) for column in columns]
    return widest, g("Concat", *columns, axis=widest.ndim)


def _moved_to_front(rank: int, axis: int, count: int) -> list[int]:
    return [*range(axis, axis + count), *range(axis), *range(axis + count, rank)]


def _undone(order: list[int]) -> list[int]:
    return [order.index(axis) for axis in range(len(order))]


@rule("gather")
def _(g: Any, out: Any, x: Any, *indices: Any, axis: int) -> Any:
    if len(indices) == 1:
        return g("Gather", x, g.typed(indices[0], INT64), axis=axis)
    widest, places = _places(g, indices)
    found = g("GatherND", g.transposed(x, _moved_to_front(x.ndim, axis, len(indices))), places)
    return g.transposed(found, _undone(_moved_to_front(out.ndim, axis, widest.ndim)))


@rule("diagonal")
def _(g: Any, out: Any, x: Any) -> Any:
    steps = count_up(count=x._dims[-1])
    return gather(x, steps, steps, axis=x.ndim - 2)


@rule("windows")
def _(g: Any, out: Any, x: Any, axis: int, overlap: bool, **layout: Any) -> Any:
    return gather(x, positions(**layout), axis=axis)


@rule("scatter scatter_reduce scatter_extreme")
def _(g: Any, out: Any, x: Any, value: Any, *indices: Any, axis: int = 0, mode: str) -> Any:
    reduction = {"assign": None, "multiply": "mul"}.get(mode, mode)
    if reduction:
        g.graph.needs(18 if mode in ("max", "min") else 16)
    widest, places = _places(g, indices)
    shape = (*x._dims[:axis], *widest._dims, *x._dims[axis + len(indices) :])
    value = views.index(value, key=(0,) * max(value.ndim - len(shape), 0))
    updates = g("Expand", value, g.ints(shape))
    updates = g.transposed(updates, _moved_to_front(len(shape), axis, widest.ndim))
    order, how = (
        _moved_to_front(x.ndim, axis, len(indices)),
        {"reduction": reduction} if reduction else {},
    )
    return g.transposed(
        g("ScatterND", g.transposed(x, order), places, updates, **how), _undone(order)
    )
