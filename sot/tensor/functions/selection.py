"""Choosing elements, and changing chosen ones, by masks and by tensors of positions."""

from __future__ import annotations

from typing import Any

from ...ops.tensor import elementwise, gathering
from ..core import Tensor
from .arguments import as_tensor, axis_of, operand, require
from .conversion import astype
from .creation import arange, full, ones_like, zeros
from .indexing import nonzero
from .registry import function, public, takes_any_float
from .shapes import broadcast_tensors


@public
@takes_any_float
def where(condition: Tensor, x: Any = None, y: Any = None, name: str | None = None) -> Any:
    """With the condition alone, the positions where it holds."""
    if x is None and y is None:
        return nonzero(condition, as_tuple=True)
    return elementwise.where(operand(condition), operand(x), operand(y))


@public
@takes_any_float
def masked_fill(x: Tensor, mask: Tensor, value: Any, name: str | None = None) -> Tensor:
    filling = astype(value, x.dtype) if isinstance(value, Tensor) else full((), value, x.dtype)
    return elementwise.where(mask, filling, x)


@public
def masked_select(x: Tensor, mask: Tensor, name: str | None = None) -> Tensor:
    if x._dims != mask._dims:
        x, mask = broadcast_tensors([x, mask])
    return x[astype(mask, "bool")]


@public
def index_select(x: Tensor, index: Tensor, axis: int = 0, name: str | None = None) -> Tensor:
    return gather(x, index, axis)


def _as_vector(name: str, x: Tensor, index: Tensor) -> Tensor:
    if index.ndim == 2 and index._dims[1] == 1:
        return index.flatten()
    require(index.ndim < 2, name, "the index must be a vector", x, index)
    return index


@public
def gather(x: Tensor, index: Tensor, axis: Any = None, name: str | None = None) -> Tensor:
    """Whole slices along an axis, by default the first."""
    axis = axis_of("gather", x, 0 if axis is None else axis)
    return gathering.gather(x, _as_vector("gather", x, as_tensor(index)), axis=axis)


@public
def gather_nd(x: Tensor, index: Tensor, name: str | None = None) -> Tensor:
    """The last axis of `index` has positions along the first axes of `x`."""
    return gathering.gather(x, *index.unbind(-1), axis=0)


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
def take_along_axis(arr: Tensor, indices: Tensor, axis: int, broadcast: bool = True) -> Tensor:
    coordinates = _coordinates("take_along_axis", arr, indices, axis, broadcast)
    return gathering.gather(arr, *coordinates, axis=0)


@public
def index_sample(x: Tensor, index: Tensor) -> Tensor:
    return take_along_axis(x, index, 1)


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
    """`reduce` is "assign", "add" or "mean"."""
    name = "put_along_axis"
    require(reduce in ("assign", "add", "mean"), name, f"reduce={reduce!r} is not supported", arr)
    places = _coordinates(name, arr, indices, axis, broadcast)
    values = astype(as_tensor(values, arr.dtype), arr.dtype)
    if not broadcast and values.ndim:
        values = values[tuple(slice(size) for size in indices._dims)]

    def put(x: Tensor, new: Tensor) -> Tensor:
        if reduce != "assign" and not include_self:
            x = gathering.scatter(x, x.new_zeros([]), *places, axis=0, mode="assign")
        mode = "assign" if reduce == "assign" else "add"
        return gathering.scatter(x, new, *places, axis=0, mode=mode)

    result = put(arr, values)
    if reduce != "mean":
        return result
    counts = put(ones_like(arr), arr.new_ones([]))
    return result / counts if arr.is_floating_point() else result // counts


@public
def scatter(
    x: Tensor, index: Tensor, updates: Tensor, overwrite: bool = True, name: str | None = None
) -> Tensor:
    """Replace rows. Without `overwrite`, the updates of one row are added together."""
    index = _as_vector("scatter", x, index)
    if index.ndim and updates.ndim and updates._dims[0] > index._dims[0]:
        updates = updates[: index._dims[0]]
    if not overwrite:
        x = gathering.scatter(x, x.new_zeros([]), index, axis=0, mode="assign")
    return gathering.scatter(x, updates, index, axis=0, mode="assign" if overwrite else "add")


@public
def scatter_nd_add(x: Tensor, index: Tensor, updates: Tensor, name: str | None = None) -> Tensor:
    return gathering.scatter(x, updates, *index.unbind(-1), axis=0, mode="add")


@function
def scatter_nd(index: Tensor, updates: Tensor, shape: Any, name: str | None = None) -> Tensor:
    return scatter_nd_add(zeros(shape, dtype=updates.dtype), index, updates)


@public
def index_add(
    x: Tensor, index: Tensor, axis: int, value: Tensor, name: str | None = None
) -> Tensor:
    return gathering.scatter(x, value, index, axis=axis_of("index_add", x, axis), mode="add")


@public
def index_fill(x: Tensor, index: Tensor, axis: int, value: Any, name: str | None = None) -> Tensor:
    axis = axis_of("index_fill", x, axis)
    return gathering.scatter(x, full((), value, x.dtype), index, axis=axis, mode="assign")


@public
def isin(x: Tensor, test_x: Tensor, assume_unique: bool = False, invert: bool = False) -> Tensor:
    found = (x.unsqueeze(-1) == test_x.flatten()).any(-1)
    return ~found if invert else found
