"""Reading images at the places that a grid gives."""

from __future__ import annotations

import itertools
from typing import Any

from ...ops.tensor.elementwise import where
from ...ops.tensor.neural.embedding import embedding
from ...tensor.core import Tensor
from ...tensor.functions.arguments import require, shape_of
from ...tensor.functions.creation import arange
from ._arguments import Ints, channels_back, channels_first, require_choice, widely, widened


def _in_pixels(place: Tensor, length: int, padding_mode: str, align_corners: bool) -> Tensor:
    last = length - 1
    place = (place + 1) * (last / 2) if align_corners else (place + 1) * (length / 2) - 0.5
    if padding_mode == "zeros":
        return place
    if padding_mode == "reflection":
        edge, width = (0.0, max(last, 1)) if align_corners else (-0.5, length)
        place = abs(place - edge) % (2 * width)
        place = where(place > width, 2 * width - place, place) + edge
    return where(place < 0, 0, where(place > last, last, place))


def _neighbours(place: Tensor, mode: str) -> list[tuple[Tensor, Any]]:
    """The pixels that are read along one axis, each with its weight."""
    if mode == "nearest":
        return [(place.detach().round(), None)]
    below = place.detach().floor()
    return [(below, below + 1 - place), (below + 1, place - below)]


def grid_sample(
    x: Tensor,
    grid: Tensor,
    mode: str = "bilinear",
    padding_mode: str = "zeros",
    align_corners: bool = True,
    name: str | None = None,
) -> Tensor:
    """`grid` is [N, H, W, 2] or [N, D, H, W, 3], and holds (x, y, z) from -1 to 1.

    Those ends are the centres of the corner pixels if `align_corners`, and else the image's edges.
    """
    name = "grid_sample"
    require_choice(name, "mode", mode, "bilinear", "nearest")
    require_choice(name, "padding_mode", padding_mode, "zeros", "border", "reflection")
    fits = x.ndim == grid.ndim and x.ndim in (4, 5) and grid.shape[-1] == x.ndim - 2
    rule = "the grid must be [N, H, W, 2] for images, or [N, D, H, W, 3] for volumes"
    require(fits and grid.shape[0] == x.shape[0], name, rule, x, grid)
    # Each pixel is a row of a table, in which the id -1 stands for the zeros outside.
    table = widened(channels_back(x, True).flatten(0, -2))
    lengths, axes = x.shape[2:], []
    for length, place in zip(lengths, grid.astype(table.dtype).unbind(-1)[::-1], strict=True):
        found = _neighbours(_in_pixels(place, length, padding_mode, align_corners), mode)
        axes.append([(at.astype("int64"), (at >= 0) & (at < length), w) for at, w in found])
    images = arange(x.shape[0]).reshape([-1, *[1] * len(lengths)])
    total: Any = None
    for corner in itertools.product(*axes):
        ids, is_inside, weight = images, True, None
        for length, (at, fits, share) in zip(lengths, corner, strict=True):
            ids, is_inside = ids * length + at, fits & is_inside
            weight = share if weight is None else weight * share
        term = widely(embedding, table, where(is_inside, ids, -1), blank=-1)
        term = term if weight is None else term * weight.unsqueeze(-1)
        total = term if total is None else total + term
    return channels_first(total, True).astype(x.dtype).contiguous()


def affine_grid(
    theta: Tensor, out_shape: Ints, align_corners: bool = True, name: str | None = None
) -> Tensor:
    """The grid with which `grid_sample` applies the maps `theta`, of [N, 2, 3] or [N, 3, 4]."""
    lengths = shape_of(out_shape)[2:]
    rank = len(lengths)
    fits = rank in (2, 3) and theta.shape[1:] == [rank, rank + 1]
    require(fits, "affine_grid", f"theta does not suit the shape {out_shape}", theta)
    columns = theta.reshape([0, *[1] * rank, rank, rank + 1]).unbind(-1)
    grid = columns[-1]
    for axis, length in enumerate(lengths[::-1]):
        steps = arange(length).astype(theta.dtype) * 2
        places = steps / max(length - 1, 1) if align_corners else (steps + 1) / length
        grid = grid + (places - 1).reshape([-1, *[1] * (axis + 1)]) * columns[axis]
    return grid
