"""Choosing elements, and changing chosen ones, by masks and by tensors of positions."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...ops.tensor import elementwise, gathering, views
from ..core import Tensor
from ..state import state
from .arguments import as_tensor, axis_of, is_exactly, operand, require
from .conventions import F, into, with_out, with_pytorch_form
from .conversion import astype
from .creation import arange, full, ones_like, zeros
from .indexing import nonzero
from .joining import concat, stack
from .registry import alias, public, takes_any_float
from .shapes import broadcast_shapes, broadcast_tensors


@public
@takes_any_float
@with_out
def where(condition: Tensor, x: Any = None, y: Any = None, name: str | None = None) -> Any:
    """With the condition alone, the positions where it holds."""
    if x is None and y is None:
        return nonzero(condition, as_tuple=True)
    return elementwise.where(operand(condition), operand(x), operand(y))


def _filling(x: Tensor, value: Any) -> Tensor:
    return astype(value, x.dtype) if isinstance(value, Tensor) else full((), value, x.dtype)


@public
@takes_any_float
def masked_fill(x: Tensor, mask: Tensor, value: Any, name: str | None = None) -> Tensor:
    return elementwise.where(mask, _filling(x, value), x)


@public
def masked_scatter(x: Tensor, mask: Tensor, value: Tensor, name: str | None = None) -> Tensor:
    """The places where the mask holds take the elements of `value`, one after another."""
    chosen = astype(mask, "bool").expand_as(x)
    # Position 0 is a spare, for the places before the first chosen one.
    supply = concat([x.new_zeros([1]), astype(value, x.dtype).flatten()])
    return elementwise.where(chosen, gather(supply, chosen.cumsum()).view_as(x), x)


@public
@with_out
def masked_select(x: Tensor, mask: Tensor, name: str | None = None) -> Tensor:
    if x._dims != mask._dims:
        x, mask = broadcast_tensors([x, mask])
    return x[astype(mask, "bool")]


def _or_axis_first(along_an_axis: Callable[..., Tensor]) -> Callable[[F], F]:
    """A call in PyTorch's form, with the axis before the index, goes to another function."""

    def decorate(original: F) -> Any:
        @functools.wraps(original)
        def call(*args: Any, **kwargs: Any) -> Tensor:
            is_axis_first = len(args) > 1 and type(args[1]) is int and "axis" not in kwargs
            return (along_an_axis if is_axis_first else original)(*args, **kwargs)

        return call

    return decorate


def _select_slices(x: Tensor, axis: int, index: Tensor) -> Tensor:
    return gathering.gather(
        x, _as_vector("index_select", x, as_tensor(index)), axis=axis_of("index_select", x, axis)
    )


@public
@with_out
@_or_axis_first(_select_slices)
def index_select(x: Tensor, index: Tensor, axis: int = 0, name: str | None = None) -> Tensor:
    return _select_slices(x, axis, index)


def _as_vector(name: str, x: Tensor, index: Tensor) -> Tensor:
    if index.ndim == 2 and index._dims[1] == 1:
        return index.flatten()
    require(index.ndim < 2, name, "the index must be a vector", x, index)
    return index


def _gather_elements(input: Tensor, *args: Any, out: Tensor | None = None, **kwargs: Any) -> Tensor:
    """The index and the axis may come in either order."""
    if len(args) + len(kwargs) != 2 or not kwargs.keys() <= {"dim", "index"}:
        raise TypeError("gather needs a tensor, an index and an axis")
    dim, index = sorted([*args, *kwargs.values()], key=lambda each: isinstance(each, Tensor))
    if index.ndim < input.ndim:  # which only Paddle's form takes
        return gather(input, index, dim, out=out)
    return into(out, take_along_axis(input, index, dim, broadcast=False))


@public
@with_pytorch_form(_gather_elements)
@_or_axis_first(_gather_elements)
def gather(
    x: Tensor, index: Tensor, axis: Any = None, name: str | None = None, out: Tensor | None = None
) -> Tensor:
    """Whole slices along an axis, by default the first. In PyTorch's form, single elements."""
    axis = axis_of("gather", x, 0 if axis is None else axis)
    return into(out, gathering.gather(x, _as_vector("gather", x, as_tensor(index)), axis=axis))


@public
def gather_nd(x: Tensor, index: Tensor, name: str | None = None) -> Tensor:
    """The last axis of `index` has positions along the first axes of `x`."""
    if not (positions := index.unbind(-1)):
        return x.expand([*index._dims[:-1], *x._dims])
    return gathering.gather(x, *positions, axis=0)


@public
def take(x: Tensor, index: Tensor, mode: str = "raise", name: str | None = None) -> Tensor:
    """Of the flattened tensor."""
    require(mode in ("raise", "wrap", "clip"), "take", f"there is no mode {mode!r}", x, index)
    if mode != "raise":
        index = index % x.size if mode == "wrap" else index.clip(0, x.size - 1)
    return gathering.gather(x.flatten(), index, axis=0)


def _coordinates(name: str, x: Tensor, indices: Tensor, axis: int, broadcast: bool) -> list[Tensor]:
    """An index for every axis: `indices` for one, and each element's own place for the others."""
    axis = axis_of(name, x, axis)
    require(x.ndim == indices.ndim, name, "the indices need as many axes as the tensor", x, indices)
    coordinates = []
    for each, (own, given) in enumerate(zip(x._dims, indices._dims, strict=True)):
        if each == axis:
            coordinates.append(indices)
        else:
            count = own if broadcast and (given == 1 or own == 1) else given
            coordinates.append(arange(count).unsqueeze([-1] * (x.ndim - each - 1)))
    return coordinates


@public
@with_out
def take_along_axis(arr: Tensor, indices: Tensor, axis: int, broadcast: bool = True) -> Tensor:
    coordinates = _coordinates("take_along_axis", arr, indices, axis, broadcast)
    return gathering.gather(arr, *coordinates, axis=0)


@public
def index_sample(x: Tensor, index: Tensor) -> Tensor:
    return take_along_axis(x, index, 1)


_REDUCTIONS = {
    **{"assign": "assign", "add": "add", "mean": "add"},
    **{"mul": "multiply", "multiply": "multiply", "amax": "max", "amin": "min"},
}


def neutral(mode: str, x: Tensor) -> Tensor:
    """The element that changes no result of the reduction."""
    if mode in ("add", "multiply"):
        return x.new_full([], int(mode == "multiply"))
    limits = np.iinfo(x._dtype) if x._dtype.kind in "iu" else None
    low, high = (limits.min, limits.max) if limits else (-math.inf, math.inf)
    return x.new_full([], low if mode == "max" else high)


def _with_gradient_for_winners(x: Tensor, values: Tensor, places: list[Tensor]) -> Tensor:
    """Of several values for one place only the last stays, and so gets a gradient."""
    shape = broadcast_shapes(*(each._dims for each in places))
    turns = views.reshape(arange(math.prod(shape)), shape=tuple(shape))
    last = gathering.scatter(zeros(x._dims, "int64"), turns, *places, axis=0, mode="assign")
    stays = gathering.gather(last, *places, axis=0) == turns
    return elementwise.where(stays, values, values.detach())


@public
def put_along_axis(
    arr: Tensor,
    indices: Tensor,
    values: Any,
    axis: int,
    reduce: str = "assign",
    include_self: bool = True,
    broadcast: bool = True,
) -> Tensor:
    """`reduce` is "assign", "add", "mean", "mul", "amax" or "amin"."""
    require(reduce in _REDUCTIONS, "put_along_axis", f"there is no reduce={reduce!r}", arr)
    mode, places = (
        _REDUCTIONS[reduce],
        _coordinates("put_along_axis", arr, indices, axis, broadcast),
    )
    # A recorded program may be run with gradients later.
    is_tracked = isinstance(values, Tensor) and (state.recorder or not values.stop_gradient)
    values = astype(as_tensor(values, arr.dtype), arr.dtype)
    if not broadcast and values.ndim:
        values = values[tuple(slice(size) for size in indices._dims)]
    if mode == "assign" and is_tracked and arr._dtype.kind in "fc":
        values = _with_gradient_for_winners(arr, values, places)

    def put(x: Tensor, new: Tensor) -> Tensor:
        if mode != "assign" and not include_self:
            x = gathering.scatter(x, neutral(mode, x), *places, axis=0, mode="assign")
        if mode in ("assign", "add"):
            return gathering.scatter(x, new, *places, axis=0, mode=mode)
        return gathering.scatter_reduce(x, new, *places, mode=mode)

    result = put(arr, values)
    if reduce != "mean":
        return result
    counts = put(ones_like(arr), arr.new_ones([]))
    return result / counts if arr.is_floating_point() else result // counts


@public
def scatter_reduce(
    input: Tensor, dim: int, index: Tensor, src: Tensor, reduce: str, *, include_self: bool = True
) -> Tensor:
    """`reduce` is "sum", "prod", "mean", "amax" or "amin"."""
    reduce = {"sum": "add", "prod": "mul"}.get(reduce, reduce)
    return put_along_axis(input, index, src, dim, reduce, include_self, broadcast=False)


@public
def scatter_add(input: Tensor, dim: int, index: Tensor, src: Tensor) -> Tensor:
    return scatter_reduce(input, dim, index, src, "sum")


def _scatter_elements(
    input: Tensor,
    dim: int,
    index: Tensor,
    src: Any = None,
    reduce: str | None = None,
    out: Tensor | None = None,
    value: Any = None,
) -> Tensor:
    require((src is None) != (value is None), "scatter", "it needs either src or value", input)
    return into(
        out, scatter_reduce(input, dim, index, value if src is None else src, reduce or "assign")
    )


@public
@with_pytorch_form(_scatter_elements)
@_or_axis_first(_scatter_elements)
def scatter(
    x: Tensor,
    index: Tensor,
    updates: Tensor,
    overwrite: bool = True,
    name: str | None = None,
    out: Tensor | None = None,
) -> Tensor:
    """Replace rows. Without `overwrite`, the updates of one row are added together."""
    index = _as_vector("scatter", x, index)
    if index.ndim and updates.ndim and updates._dims[0] > index._dims[0]:
        updates = updates[: index._dims[0]]
    if not overwrite:
        x = gathering.scatter(x, x.new_zeros([]), index, axis=0, mode="assign")
    mode = "assign" if overwrite else "add"
    return into(out, gathering.scatter(x, updates, index, axis=0, mode=mode))


@public
def scatter_nd_add(x: Tensor, index: Tensor, updates: Tensor, name: str | None = None) -> Tensor:
    return gathering.scatter(x, updates, *index.unbind(-1), axis=0, mode="add")


@public
def scatter_nd(index: Tensor, updates: Tensor, shape: Any, name: str | None = None) -> Tensor:
    return scatter_nd_add(zeros(shape, dtype=updates.dtype), index, updates)


def _add_to_slices(x: Tensor, axis: int, index: Tensor, value: Tensor, alpha: Any = 1) -> Tensor:
    value = value if is_exactly(alpha, 1) else value * alpha
    return gathering.scatter(x, value, index, axis=axis_of("index_add", x, axis), mode="add")


@public
@with_out
@_or_axis_first(_add_to_slices)
def index_add(
    x: Tensor, index: Tensor, axis: int, value: Tensor, alpha: Any = 1, name: str | None = None
) -> Tensor:
    return _add_to_slices(x, axis, index, value, alpha)


@public
def index_fill(x: Tensor, index: Tensor, axis: int, value: Any, name: str | None = None) -> Tensor:
    axis = axis_of("index_fill", x, axis)
    return gathering.scatter(x, _filling(x, value), index, axis=axis, mode="assign")


@public
def isin(
    x: Tensor,
    test_x: Tensor,
    assume_unique: bool = False,
    invert: bool = False,
    name: str | None = None,
) -> Tensor:
    found = (x.unsqueeze(-1) == test_x.flatten()).any(-1)
    return ~found if invert else found


@public
def multiplex(inputs: list[Tensor], index: Tensor, name: str | None = None) -> Tensor:
    """Each row from the tensor that `index` names for it."""
    index = index.flatten()
    return gathering.gather(stack(inputs), index, arange(index._dims[0]), axis=0)


@public
def shard_index(
    input: Tensor, index_num: int, nshards: int, shard_id: int, ignore_value: int = -1
) -> Tensor:
    """The indices that fall in one of `nshards` equal ranges, counted from its start."""
    require(0 <= shard_id < nshards, "shard_index", f"there is no shard {shard_id}", input)
    size = (index_num + nshards - 1) // nshards
    return elementwise.where(input // size == shard_id, input % size, ignore_value)


alias("take_along_axis", "take_along_dim")
