"""Resampling images to another size, one axis at a time."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

from ...ops.tensor.elementwise import where
from ...tensor.core import Tensor
from ...tensor.dtypes import iinfo
from ...tensor.functions.arguments import require
from ...tensor.functions.creation import arange
from ._arguments import (
    Ints,
    channels_back,
    channels_first,
    ints,
    picked,
    require_choice,
    spatial_axes,
)
from .pooling import adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d


def _cubic(distance: Tensor, a: float) -> Tensor:
    """Keys's kernel."""
    near = ((a + 2) * distance - (a + 3)) * distance * distance + 1
    far = ((distance - 5) * distance + 8) * distance * a - 4 * a
    return where(distance <= 1, near, where(distance < 2, far, 0))


def _along(weights: Tensor, x: Tensor, axis: int) -> Tensor:
    return weights.astype(x.dtype).reshape([-1, *[1] * (x.ndim - axis - 1)])


def _read(x: Tensor, axis: int, positions: Tensor) -> Tensor:
    return picked(x, axis, positions.astype("int64").clip(0, x.shape[axis] - 1))


def _linear_at(x: Tensor, axis: int, places: Tensor) -> Tensor:
    places = places.clip(min=0)
    low, high = _read(x, axis, places), _read(x, axis, places.floor() + 1)
    return low + (high - low) * _along(places - places.floor(), x, axis)


def _cubic_at(x: Tensor, axis: int, places: Tensor) -> Tensor:
    taps = [places.floor() + offset for offset in (-1, 0, 1, 2)]
    terms = [_read(x, axis, at) * _along(_cubic(abs(places - at), -0.75), x, axis) for at in taps]
    return terms[0] + terms[1] + terms[2] + terms[3]


def _smoothed(x: Tensor, axis: int, samples: Tensor, step: float, is_cubic: bool) -> Tensor:
    """The kernel widens as the image shrinks, so every pixel counts."""
    centres = arange(x.shape[axis]).astype(samples.dtype).unsqueeze(1) + 0.5
    distances = abs(centres - (samples + 0.5) * step) / max(step, 1.0)
    weights = _cubic(distances, -0.5) if is_cubic else (1 - distances).clip(min=0)
    weights = (weights / weights.sum(0)).astype(x.dtype)
    return x.moveaxis(axis, -1).matmul(weights).moveaxis(-1, axis)


def _factors(x: Tensor, scale_factor: Any) -> list[Any]:
    given = scale_factor.flatten().unbind() if isinstance(scale_factor, Tensor) else scale_factor
    listed = list(given) if isinstance(given, list | tuple) else [given]
    require(len(listed) in (1, x.ndim - 2), "interpolate", "each spatial axis needs a factor", x)
    listed = [each.item() if isinstance(each, Tensor) else each for each in listed]
    return listed * ((x.ndim - 2) // len(listed))


def interpolate(
    x: Tensor,
    size: Ints | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    recompute_scale_factor: bool | None = None,
    antialias: bool = False,
    name: str | None = None,
) -> Tensor:
    """Resize the spatial axes, to `size` or by `scale_factor`.

    Linear and cubic modes line up the centres of the corner pixels if `align_corners`. Otherwise
    they line up the image's edges, or for a linear mode with `align_mode=1` the first pixels. The
    samples are `1 / scale_factor` apart, or with `recompute_scale_factor` as the two sizes have it.
    """
    name, mode = "interpolate", mode.lower()
    require(3 <= x.ndim <= 5, name, "the input must have 3, 4 or 5 axes", x)
    axes = spatial_axes(name, x, data_format and data_format.upper())
    smooth = (["linear"], ["bilinear", "bicubic"], ["trilinear"])[len(axes) - 1]
    require_choice(name, "mode", mode, "nearest", "area", *smooth)
    require(
        mode in smooth or not align_corners, name, f"align_corners needs the mode {smooth[0]}", x
    )
    require(mode[:2] == "bi" or not antialias, name, "antialias needs bilinear or bicubic", x)
    require(size is not None or scale_factor is not None, name, "give size or scale_factor", x)
    lengths = [x.shape[axis] for axis in axes]
    if size is None:
        factors = _factors(x, scale_factor)
        counts: Any = [round(n * factor // 1) for n, factor in zip(lengths, factors, strict=True)]
    else:
        require(scale_factor is None, name, "give either size or scale_factor", x)
        if isinstance(size, list | tuple):
            size = [int(each) if isinstance(each, float) else each for each in size]
        counts = ints(name, "size", size, len(axes))
    require(all(count > 0 for count in counts), name, "the result would be empty", x)
    if mode == "area":
        pool: Any = (adaptive_avg_pool1d, adaptive_avg_pool2d, adaptive_avg_pool3d)[len(axes) - 1]
        return channels_back(pool(channels_first(x, axes[0] == 1), counts), axes[0] == 1)
    dtype = x.dtype
    x = x if mode == "nearest" or x.is_floating_point() else x.astype("float32")
    # Paddle copies an image that keeps its size. A test of that would tie a saved model to sizes.
    is_resized = sum(abs(n - count) for n, count in zip(lengths, counts, strict=True)) > 0
    exact = "float64" if x.element_size() == 8 and mode != "nearest" else "float32"
    for number, (axis, length, count) in enumerate(zip(axes, lengths, counts, strict=True)):
        if align_corners:
            step = (length - 1) / (count - 1 + (count < 2))
        elif size is None and not recompute_scale_factor:
            step = is_resized / factors[number] + (1 - is_resized)
        else:
            step = length / count
        if align_corners or (x.ndim == 4 and not antialias):
            step = step * (count > 1)  # as in Paddle, one sample is then the first pixel
        samples = arange(count).astype(exact)
        if antialias:
            x = _smoothed(x, axis, samples, step, mode == "bicubic")
        elif mode == "nearest":
            x = _read(x, axis, samples * step)
        else:
            is_shifted = not align_corners and (mode == "bicubic" or not align_mode)
            places = (samples + 0.5) * step - 0.5 if is_shifted else samples * step
            x = (_cubic_at if mode == "bicubic" else _linear_at)(x, axis, places)
    return x if x.dtype == dtype else x.clip(iinfo(dtype).min, iinfo(dtype).max).astype(dtype)


def upsample(
    x: Tensor,
    size: Ints | None = None,
    scale_factor: float | Sequence[float] | None = None,
    mode: str = "nearest",
    align_corners: bool = False,
    align_mode: int = 0,
    data_format: str | None = None,
    name: str | None = None,
) -> Tensor:
    return interpolate(x, size, scale_factor, mode, align_corners, align_mode, data_format)
