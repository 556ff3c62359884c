"""Putting pooled maxima back where they came from."""

from __future__ import annotations

import math

from ...ops.tensor.gathering import scatter
from ...ops.tensor.writes import full
from ...tensor.core import Tensor
from ...tensor.functions.arguments import require, shape_of
from ...tensor.functions.creation import arange
from ._arguments import Ints, has_channels_last, ints, require_rank


def _unpool(
    rank: int,
    x: Tensor,
    indices: Tensor,
    window: tuple[Ints, Ints | None, Ints],
    data_format: str,
    output_size: Ints | None,
) -> Tensor:
    name, (size, stride, padding) = f"max_unpool{rank}d", window
    require_rank(name, rank + 2, x, indices)
    require(not has_channels_last(name, data_format), name, "the channels must come first", x)
    require(x.shape == indices.shape, name, "each value needs one index", x, indices)
    if output_size is None:
        given = ("kernel_size", size), ("stride", stride or size), ("padding", padding)
        axes = zip(x.shape[2:], *(ints(name, *each, rank) for each in given), strict=True)
        lengths = tuple((count - 1) * step + span - 2 * edge for count, span, step, edge in axes)
    else:
        lengths = shape_of(output_size)
        require(len(lengths) in (rank, rank + 2), name, f"output_size needs {rank} sizes", x)
        lengths = lengths[-rank:]
    values = x.flatten(2).flatten(0, 1)
    zeros = full(0, shape=(values.shape[0], math.prod(lengths)), dtype=x._dtype)
    places = arange(values.shape[0]).unsqueeze(1), indices.flatten(2).flatten(0, 1)
    return scatter(zeros, values, *places, axis=0, mode="assign").reshape([*x.shape[:2], *lengths])


def max_unpool1d(
    x: Tensor,
    indices: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    data_format: str = "NCL",
    output_size: Ints | None = None,
    name: str | None = None,
) -> Tensor:
    return _unpool(1, x, indices, (kernel_size, stride, padding), data_format, output_size)


def max_unpool2d(
    x: Tensor,
    indices: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    data_format: str = "NCHW",
    output_size: Ints | None = None,
    name: str | None = None,
) -> Tensor:
    return _unpool(2, x, indices, (kernel_size, stride, padding), data_format, output_size)


def max_unpool3d(
    x: Tensor,
    indices: Tensor,
    kernel_size: Ints,
    stride: Ints | None = None,
    padding: Ints = 0,
    data_format: str = "NCDHW",
    output_size: Ints | None = None,
    name: str | None = None,
) -> Tensor:
    return _unpool(3, x, indices, (kernel_size, stride, padding), data_format, output_size)
