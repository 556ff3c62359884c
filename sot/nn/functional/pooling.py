"""Maxima and averages over windows of sequences and images."""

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
    from_image,
    has_channels_last,
    ints,
    padding_pairs,
    require_rank,
    widely,
    widened,
)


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
    return ((1, 1, 0, 0), *windows)[-2:]


def _adaptive(name: str, rank: int, x: Tensor, output_size: Any) -> Windows:
    """A size of None keeps that axis as it is."""
    require_rank(name, rank + 2, x)
    given = output_size if isinstance(output_size, list | tuple) else [output_size] * rank
    counts = ints(name, "output_size", [1 if size is None else size for size in given], rank)
    windows = [
        (1, 1, 0, 0) if size is None else (count,)
        for size, count in zip(given, counts, strict=True)
    ]
    return ((1,), *windows)[-2:]


def _maxima(
    x: Tensor, rank: int, windows: Windows, return_mask: bool, is_last: bool = False
) -> Any:
    image = as_image(x, rank, is_last)
    maxima = widely(max_pool, image, windows=windows)
    if not return_mask:
        return from_image(maxima, rank, is_last)
    positions = max_pool_positions(*map(widened, (image, maxima)), windows=windows).astype("int32")
    return from_image(maxima, rank, is_last), from_image(positions, rank, is_last)


def _averages(
    x: Tensor, rank: int, windows: Windows, exclusive: bool = True, is_last: bool = False
) -> Tensor:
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
    is_last = has_channels_last("avg_pool2d", data_format)
    windows = _sliding("avg_pool2d", 2, x, kernel_size, stride, padding, ceil_mode, is_last)
    result = _averages(x, 2, windows, exclusive, is_last)
    if divisor_override is None:
        return result
    require(divisor_override > 0, "avg_pool2d", "divisor_override must be positive", x)
    return result * (
        math.prod(ints("avg_pool2d", "kernel_size", kernel_size, 2)) / divisor_override
    )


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
