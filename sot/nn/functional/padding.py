"""Adding to the edges of a tensor."""

from __future__ import annotations

from collections.abc import Sequence

from ...ops.tensor.views import index
from ...ops.tensor.writes import assign, full
from ...tensor.core import Tensor
from ...tensor.functions.arguments import operand, require, shape_of
from ...tensor.functions.creation import arange
from ._arguments import Ints, ints, picked, require_choice, require_rank, spatial_axes


def _with_constant(x: Tensor, pairs: dict[int, tuple[int, int]], value: float) -> Tensor:
    amounts = [pairs.get(axis, (0, 0)) for axis in range(x.ndim)]
    shape = tuple(
        before + size + after for size, (before, after) in zip(x.shape, amounts, strict=True)
    )
    require(all(size >= 0 for size in shape), "pad", "more is cut off than there is", x)
    result = full(operand(value), shape=shape, dtype=x._dtype)
    inside = tuple(
        (max(before, 0), -after if after > 0 else None, None) for before, after in amounts
    )
    kept = tuple((max(-before, 0), after if after < 0 else None, None) for before, after in amounts)
    assign(index(result, key=inside), index(x, key=kept))
    return result


def _with_own_values(x: Tensor, axis: int, before: int, after: int, mode: str) -> Tensor:
    length = x.shape[axis]
    require(length > 0, "pad", "an empty axis has no values to repeat", x)
    positions = arange(-before, length + after)
    if mode == "reflect":
        require(max(before, after) < length, "pad", "a reflection must be shorter than its axis", x)
        positions = length - 1 - abs(length - 1 - abs(positions))
    else:
        positions = positions % length if mode == "circular" else positions.clip(0, length - 1)
    return picked(x, axis, positions)


def pad(
    x: Tensor,
    pad: Sequence[int] | Tensor,
    mode: str = "constant",
    value: float = 0.0,
    data_format: str | None = None,
    pad_from_left_axis: bool = True,
    name: str | None = None,
) -> Tensor:
    """`pad` holds amounts before and after each axis. A negative one cuts.

    With a pair for every axis they start at the first, unless not `pad_from_left_axis`. With fewer
    they start at the last (spatial) axis and go back: [left, right, top, bottom].
    """
    require_choice("pad", "mode", mode, "constant", "reflect", "replicate", "circular")
    amounts = shape_of(pad)
    count = len(amounts) // 2
    require(
        len(amounts) % 2 == 0 and count <= x.ndim,
        "pad",
        f"{list(amounts)} is not a pair for each of some axes",
        x,
    )
    spatial = spatial_axes("pad", x, data_format)
    axes = spatial[::-1] if count == len(spatial) else range(x.ndim)[::-1]
    if count == x.ndim and pad_from_left_axis:
        axes = range(x.ndim)
    pairs = dict(zip(axes, zip(amounts[::2], amounts[1::2], strict=True), strict=False))
    if mode == "constant":
        return _with_constant(x, pairs, value)
    for axis, (before, after) in pairs.items():
        x = _with_own_values(x, axis, before, after, mode)
    return x


def zeropad2d(
    x: Tensor, padding: Ints, data_format: str = "NCHW", name: str | None = None
) -> Tensor:
    """`padding` is an int, or [left, right, top, bottom]."""
    require_rank("zeropad2d", 4, x)
    return pad(x, ints("zeropad2d", "padding", padding, 4), data_format=data_format)
