"""Maxima and averages over windows of sequences, images and volumes."""

from __future__ import annotations

import math
from collections.abc import Sequence
from typing import Any

from ...ops.tensor.neural.pooling import Windows, avg_pool, max_pool, max_pool_positions
from ...tensor.core import Tensor
from ...tensor.functions.arguments import require
from ._arguments import (
    Ints,
    Padding,
    as_image,
    channels_back,
    channels_first,
    from_image,
    has_channels_last,
    ints,
    padding_pairs,
    require_rank,
    widely,
    widened,
)
from .padding import pad

_Window = tuple[Ints, "Ints | None", Padding, bool]  # size, stride, padding and `ceil_mode`
_KEEP = 1, 1, 0, 0  # the windows that leave an axis as it is


def _sliding(
    name: str,
    rank: int,
    x: Tensor,
    size: Ints,
    stride: Ints | None,
    padding: Padding,
    ceil_mode: bool,
    is_last: bool,
) -> Windows:
    require_rank(name, rank + 2, x)
    sizes = ints(name, "kernel_size", size, rank)
    strides = sizes if stride is None else ints(name, "stride", stride, rank)
    pairs = padding_pairs(name, padding, x, sizes, strides, is_last)
    if isinstance(padding, str):
        require(
            not ceil_mode or padding.upper() == "SAME", name, "VALID padding rules out ceil_mode", x
        )
        ceil_mode = False
    windows = [
        (size, stride, before, after + stride - 1 if ceil_mode else after)
        for size, stride, (before, after) in zip(sizes, strides, pairs, strict=True)
    ]
    return (_KEEP, *windows) if rank == 1 else tuple(windows)


def _adaptive(name: str, rank: int, x: Tensor, output_size: Any) -> Windows:
    """A size of None keeps that axis as it is."""
    require_rank(name, rank + 2, x)
    given = output_size if isinstance(output_size, list | tuple) else [output_size] * rank
    counts = ints(name, "output_size", [1 if size is None else size for size in given], rank)
    windows = [
        _KEEP if size is None else (count,) for size, count in zip(given, counts, strict=True)
    ]
    return ((1,), *windows) if rank == 1 else tuple(windows)


def _maxima(
    x: Tensor, rank: int, windows: Windows, return_mask: bool, is_last: bool = False
) -> Any:
    if rank == 3:
        return _maxima_of_volumes(channels_first(x, is_last), windows, return_mask, is_last)
    image = as_image(x, rank, is_last)
    maxima = widely(max_pool, image, windows=windows)
    if not return_mask:
        return from_image(maxima, rank, is_last)
    positions = max_pool_positions(*map(widened, (image, maxima)), windows=windows).astype("int32")
    return from_image(maxima, rank, is_last), from_image(positions, rank, is_last)


def _by_depth(planes: Tensor, x: Tensor) -> Tensor:
    """A volume is pooled plane by plane, and then as images of [depth, pixels]."""
    return planes.flatten(2).unflatten(1, x.shape[1:3])


def _maxima_of_volumes(x: Tensor, windows: Windows, return_mask: bool, is_last: bool) -> Any:
    def finished(result: Tensor) -> Tensor:
        return channels_back(result.unflatten(3, planes.shape[2:]), is_last)

    found = _maxima(x.flatten(1, 2), 2, windows[1:], return_mask)
    planes, in_plane = found if return_mask else (found, found)
    found = _maxima(_by_depth(planes, x), 2, (windows[0], _KEEP), return_mask)
    if not return_mask:
        return finished(found)
    maxima, chosen = found
    in_plane = _by_depth(in_plane, x).flatten(2).take_along_axis(chosen.flatten(2), 2)
    positions = chosen // chosen.shape[3] * (x.shape[3] * x.shape[4]) + in_plane.view_as(chosen)
    return finished(maxima), finished(positions)


def _averages(
    x: Tensor, rank: int, windows: Windows, exclusive: bool = True, is_last: bool = False
) -> Tensor:
    if rank == 3:
        x = channels_first(x, is_last)
        planes = _averages(x.flatten(1, 2), 2, windows[1:], exclusive)
        result = _averages(_by_depth(planes, x), 2, (windows[0], _KEEP), exclusive)
        return channels_back(result.unflatten(3, planes.shape[2:]), is_last)
    result = widely(
        avg_pool, as_image(x, rank, is_last), windows=windows, exclusive=bool(exclusive)
    )
    return from_image(result, rank, is_last)


def max_pool1d(
    x: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    name: str | None = None,
) -> Any:
    windows = _sliding("max_pool1d", 1, x, kernel_size, stride, padding, ceil_mode, False)
    return _maxima(x, 1, windows, return_mask)


def max_pool2d(
    x: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Any:
    """With `return_mask` it also gives each maximum's index in its flattened image."""
    is_last = has_channels_last("max_pool2d", data_format)
    windows = _sliding("max_pool2d", 2, x, kernel_size, stride, padding, ceil_mode, is_last)
    return _maxima(x, 2, windows, return_mask, is_last)


def max_pool3d(
    x: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Padding = 0,
    return_mask: bool = False,
    ceil_mode: bool = False,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Any:
    is_last = has_channels_last("max_pool3d", data_format)
    windows = _sliding("max_pool3d", 3, x, kernel_size, stride, padding, ceil_mode, is_last)
    return _maxima(x, 3, windows, return_mask, is_last)


def avg_pool1d(
    x: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Padding = 0,
    exclusive: bool = True,
    ceil_mode: bool = False,
    name: str | None = None,
) -> Tensor:
    windows = _sliding("avg_pool1d", 1, x, kernel_size, stride, padding, ceil_mode, False)
    return _averages(x, 1, windows, exclusive)


def avg_pool2d(
    x: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: float | None = None,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """If `exclusive`, padding does not count. `divisor_override` replaces the window's area."""
    window = kernel_size, stride, padding, ceil_mode
    return _divided(2, x, window, exclusive, divisor_override, data_format)


def avg_pool3d(
    x: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    exclusive: bool = True,
    divisor_override: float | None = None,
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    window = kernel_size, stride, padding, ceil_mode
    return _divided(3, x, window, exclusive, divisor_override, data_format)


def _divided(
    rank: int, x: Tensor, window: _Window, exclusive: bool, divisor: float | None, data_format: str
) -> Tensor:
    name = f"avg_pool{rank}d"
    is_last = has_channels_last(name, data_format)
    windows: Any = _sliding(name, rank, x, *window, is_last)
    result = _averages(x, rank, windows, exclusive, is_last)
    if divisor is None:
        return result
    require(divisor > 0, name, "divisor_override must be positive", x)
    return result * (math.prod(each[0] for each in windows) / divisor)


def _norms(rank: int, x: Tensor, power: float, window: _Window, data_format: str) -> Any:
    name = f"lp_pool{rank}d"
    is_last = has_channels_last(name, data_format)
    windows: Any = _sliding(name, rank, x, *window, is_last)
    require(power != 0, name, "norm_type cannot be 0", x)
    if power == math.inf:
        return _maxima(x, rank, windows, False, is_last)
    # With its zeros in place, each window has the whole area, even where `ceil_mode` adds one.
    powers = pad(
        x**power, [n for each in windows[::-1][:rank] for n in each[2:]], data_format=data_format
    )
    means = _averages(powers, rank, tuple((*each[:2], 0, 0) for each in windows), False, is_last)
    return (means * math.prod(each[0] for each in windows)) ** (1 / power)


def lp_pool1d(
    x: Tensor,
    norm_type: float,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    data_format: str = "NCL",
    name: str | None = None,
) -> Tensor:
    """The root of the sum of the powers in each window."""
    return _norms(1, x, norm_type, (kernel_size, stride, padding, ceil_mode), data_format)


def lp_pool2d(
    x: Tensor,
    norm_type: float,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Padding = 0,
    ceil_mode: bool = False,
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    """The root of the sum of the powers in each window."""
    return _norms(2, x, norm_type, (kernel_size, stride, padding, ceil_mode), data_format)


def adaptive_avg_pool1d(x: Tensor, output_size: int, name: str | None = None) -> Tensor:
    return _averages(x, 1, _adaptive("adaptive_avg_pool1d", 1, x, output_size))


def adaptive_avg_pool2d(
    x: Tensor,
    output_size: int | Sequence[int | None],
    data_format: str = "NCHW",
    name: str | None = None,
) -> Tensor:
    is_last = has_channels_last("adaptive_avg_pool2d", data_format)
    return _averages(x, 2, _adaptive("adaptive_avg_pool2d", 2, x, output_size), True, is_last)


def adaptive_avg_pool3d(
    x: Tensor,
    output_size: int | Sequence[int | None],
    data_format: str = "NCDHW",
    name: str | None = None,
) -> Tensor:
    is_last = has_channels_last("adaptive_avg_pool3d", data_format)
    return _averages(x, 3, _adaptive("adaptive_avg_pool3d", 3, x, output_size), True, is_last)


def adaptive_max_pool1d(
    x: Tensor, output_size: int, return_mask: bool = False, name: str | None = None
) -> Any:
    return _maxima(x, 1, _adaptive("adaptive_max_pool1d", 1, x, output_size), return_mask)


def adaptive_max_pool2d(
    x: Tensor,
    output_size: int | Sequence[int | None],
    return_mask: bool = False,
    name: str | None = None,
) -> Any:
    return _maxima(x, 2, _adaptive("adaptive_max_pool2d", 2, x, output_size), return_mask)


def adaptive_max_pool3d(
    x: Tensor,
    output_size: int | Sequence[int | None],
    return_mask: bool = False,
    name: str | None = None,
) -> Any:
    return _maxima(x, 3, _adaptive("adaptive_max_pool3d", 3, x, output_size), return_mask)
