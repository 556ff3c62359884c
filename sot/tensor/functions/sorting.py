"""Order, ranks and counts."""

from __future__ import annotations

import math
from typing import Any, NamedTuple

import numpy as np

from ...ops.tensor import sequences
from ..core import Tensor
from ..state import refuse_recording
from .arguments import axes_of, axis_of, integer, is_sequence, require
from .conversion import astype, clone, to_tensor
from .joining import stack
from .registry import function, public
from .selection import take_along_axis, where
from .shapes import along


class Ranked(NamedTuple):
    values: Tensor
    indices: Tensor


@public
def argsort(
    x: Tensor,
    axis: int = -1,
    descending: bool = False,
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    """It is always stable."""
    axis, rows = axis_of("sort", x, axis), x if x.ndim else x.flatten()
    order = sequences.argsort(rows, axis=axis, descending=bool(descending))
    return order if x.ndim else order.view_as(x)


@public
def sort(
    x: Tensor,
    axis: int = -1,
    descending: bool = False,
    stable: bool = False,
    name: str | None = None,
) -> Tensor:
    return take_along_axis(x, argsort(x, axis, descending), axis) if x.ndim else clone(x)


def _ranks(name: str, x: Tensor, k: Any, axis: Any, largest: bool, only_last: bool) -> Ranked:
    axis, k = axis_of(name, x, -1 if axis is None else axis), integer(k)
    fits = x.ndim and only_last <= k <= x._dims[axis]
    require(fits, name, f"axis {axis} has no {k} elements to choose", x)
    if k == 1:
        indices = x.argmax(axis, True) if largest else x.argmin(axis, True)
    else:
        indices = clone(
            along(argsort(x, axis, largest), axis, (k - 1 if only_last else 0, k, None))
        )
    return Ranked(take_along_axis(x, indices, axis), indices)


@public
def topk(
    x: Tensor,
    k: Any,
    axis: int | None = None,
    largest: bool = True,
    sorted: bool = True,
    name: str | None = None,
) -> Ranked:
    return _ranks("topk", x, k, axis, largest, only_last=False)


@public
def kthvalue(
    x: Tensor, k: int, axis: int | None = None, keepdim: bool = False, name: str | None = None
) -> Ranked:
    found = _ranks("kthvalue", x, k, axis, largest=False, only_last=True)
    return found if keepdim else Ranked(*(y.squeeze(-1 if axis is None else axis) for y in found))


_POSITIONS = {
    "linear": float,
    "lower": math.floor,
    "higher": math.ceil,
    "nearest": round,
    "midpoint": lambda position: (math.floor(position) + math.ceil(position)) / 2,
}


@public
def quantile(
    x: Tensor,
    q: Any,
    axis: Any = None,
    keepdim: bool = False,
    interpolation: str = "linear",
    name: str | None = None,
) -> Tensor:
    q = q.tolist() if isinstance(q, Tensor) else q
    require(interpolation in _POSITIONS, "quantile", f"no interpolation {interpolation!r}", x)
    axes = axes_of("quantile", x, axis)
    rows = sort(x.moveaxis(axes, range(-len(axes), 0)).flatten(-len(axes)))
    rows = rows if x.is_floating_point() else astype(rows, "float32")
    require(rows._dims[-1], "quantile", "it needs elements", x)

    def at(share: float) -> Tensor:
        require(0 <= share <= 1, "quantile", f"q must be from 0 to 1, not {share}", x)
        position = _POSITIONS[interpolation](share * (int(rows._dims[-1]) - 1))  # type: ignore[operator]
        value, weight = rows[..., int(position)], position % 1
        if weight:
            value = value * (1 - weight) + rows[..., int(position) + 1] * weight
        value = where(rows[..., -1].isnan(), math.nan, value)
        return value.unsqueeze(axes) if keepdim else value

    return stack([at(share) for share in q]) if is_sequence(q) else at(q)


@public
def median(
    x: Tensor,
    axis: int | None = None,
    keepdim: bool = False,
    mode: str = "avg",
    name: str | None = None,
) -> Any:
    """With `mode="min"` it is the lower of two middles, and along an axis it has its indices."""
    require(mode in ("avg", "min"), "median", "mode must be 'avg' or 'min'", x)
    if mode == "avg":
        return quantile(x, 0.5, axis, keepdim)
    if axis is not None:
        return kthvalue(x, (x._dims[axis_of("median", x, axis)] + 1) // 2, axis, keepdim)
    return kthvalue(x.flatten(), (x.size + 1) // 2).values.unsqueeze([0] * x.ndim * keepdim)


@function
def searchsorted(
    sorted_sequence: Tensor,
    values: Tensor,
    out_int32: bool = False,
    right: bool = False,
    name: str | None = None,
) -> Tensor:
    found = sequences.searchsorted(sorted_sequence, values, right=bool(right))
    return astype(found, "int32") if out_int32 else found


@public
def bucketize(x: Tensor, sorted_sequence: Tensor, *options: Any, **named: Any) -> Tensor:
    return searchsorted(sorted_sequence, x, *options, **named)


def _data(name: str, x: Tensor | None) -> Any:
    refuse_recording(f"the result of `{name}` is found by reading the data")
    return None if x is None else x.numpy()


@public
def unique(
    x: Tensor,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: Any = "int64",
    name: str | None = None,
) -> Any:
    found = np.unique(_data("unique", x), return_index, return_inverse, return_counts, axis)  # type: ignore[call-overload]
    if not isinstance(found, tuple):
        return to_tensor(found)
    return (to_tensor(found[0]), *(to_tensor(each.ravel(), dtype) for each in found[1:]))


@public
def bincount(
    x: Tensor, weights: Tensor | None = None, minlength: int = 0, name: str | None = None
) -> Tensor:
    counts = np.bincount(_data("bincount", x), _data("bincount", weights), minlength)
    return to_tensor(counts, None if weights is None else weights.dtype)


@public
def histogram(
    input: Tensor, bins: int = 100, min: float = 0.0, max: float = 0.0, name: str | None = None
) -> Tensor:
    """If `min` and `max` are both 0, the range is that of the data."""
    bounds = (min, max) if min or max else None
    return to_tensor(np.histogram(_data("histogram", input), bins, bounds)[0])
