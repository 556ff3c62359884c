"""Distinct values and histograms. These read the data, and have no gradient."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..core import Tensor
from ..state import refuse_recording
from .arguments import along_one_axis, is_sequence
from .conversion import to_tensor
from .registry import public


def _data(name: str, x: Any) -> Any:
    refuse_recording(f"the result of `{name}` is found by reading the data")
    return x.numpy() if isinstance(x, Tensor) else x


def _with_indices(values: Any, indices: Any, dtype: Any) -> Any:
    others = [to_tensor(each.ravel(), dtype) for each in indices]
    return (to_tensor(values), *others) if others else to_tensor(values)


@public
def unique(
    x: Tensor,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: Any = "int64",
    sorted: bool = True,
    name: str | None = None,
) -> Any:
    """The values are always sorted."""
    found = np.unique(_data("unique", x), return_index, return_inverse, return_counts, axis)  # type: ignore[call-overload]
    values, *indices = found if isinstance(found, tuple) else [found]
    return _with_indices(values, indices, dtype)


@public
def unique_consecutive(
    x: Tensor,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    dtype: Any = "int64",
    name: str | None = None,
) -> Any:
    """The first of each run of equal elements, or of equal slices along an axis."""
    x, axis = along_one_axis("unique_consecutive", x, axis)
    data = _data("unique_consecutive", x)
    slices = np.moveaxis(data, axis, 0)
    is_first = np.ones(len(slices), bool)
    is_first[1:] = (slices[1:] != slices[:-1]).any(tuple(range(1, data.ndim)))
    inverse = is_first.cumsum() - 1
    asked = [inverse] * bool(return_inverse) + [np.bincount(inverse)] * bool(return_counts)
    return _with_indices(data.compress(is_first, axis), asked, dtype)


@public
def bincount(
    x: Tensor, weights: Tensor | None = None, minlength: int = 0, name: str | None = None
) -> Tensor:
    counts = np.bincount(_data("bincount", x), _data("bincount", weights), minlength)
    return to_tensor(
        counts, weights.dtype if weights is not None and weights._dtype.kind == "f" else None
    )


@public
def histogram(
    input: Tensor,
    bins: int = 100,
    min: float = 0.0,
    max: float = 0.0,
    weight: Tensor | None = None,
    density: bool = False,
    name: str | None = None,
) -> Tensor:
    """If `min` and `max` are equal, the range is that of the data."""
    data, weights = _data("histogram", input), _data("histogram", weight)
    bounds = None if min == max else (min, max)
    if bounds is None and data.size and data.min() == data.max():
        bounds = data.item(0) - 1, data.item(0) + 1
    counts = np.histogram(data, bins, bounds, density=density, weights=weights)[0]
    return to_tensor(counts, "float32" if density or weight is not None else None)


@public
def histogram_bin_edges(
    input: Tensor, bins: int = 100, min: float = 0.0, max: float = 0.0, name: str | None = None
) -> Tensor:
    """If `min` and `max` are both 0, the range is that of the data."""
    bounds = (min, max) if min or max else None
    return to_tensor(np.histogram_bin_edges(_data("histogram", input), bins, bounds), "float32")


@public
def histogramdd(
    x: Tensor,
    bins: Any = 10,
    ranges: Any = None,
    density: bool = False,
    weights: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, list[Tensor]]:
    """Of the points along the last axis. `ranges` is flat: a low and a high for each coordinate."""
    points = _data("histogramdd", x.flatten(0, -2))
    bins = [_data("histogramdd", each) for each in bins] if is_sequence(bins) else bins
    bounds: Any = None if ranges is None else np.reshape(ranges, (-1, 2))
    masses = None if weights is None else weights.numpy().ravel()
    counts, edges = np.histogramdd(points, bins, bounds, density, masses)
    return to_tensor(counts, x.dtype), [to_tensor(each, x.dtype) for each in edges]
