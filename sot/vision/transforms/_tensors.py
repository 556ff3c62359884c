"""The transforms of tensors, whose last axes are [channels, height, width]."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...nn import functional as F
from ...tensor.functions.conversion import to_tensor
from ...tensor.functions.creation import ones_like
from ...tensor.functions.joining import concat
from ._shared import choose, padded_positions

_LUMA = 0.2989, 0.587, 0.114


def _batched(image: Any) -> Any:
    """In floats, and with four axes."""
    floats = image if image.is_floating_point() else image.astype("float32")
    return floats.reshape([-1, *image.shape[-3:]])


def _unbatched(result: Any, image: Any) -> Any:
    result = result if image.is_floating_point() else result.round().clip(0, 255)
    return result.astype(image.dtype).reshape([*image.shape[:-2], *result.shape[-2:]])


def _per_channel(values: Any, like: Any) -> Any:
    return to_tensor(values, like.dtype).reshape([-1, 1, 1])


def size(image: Any) -> tuple[int, int]:
    return image.shape[-2], image.shape[-1]


def resize(image: Any, height: int, width: int, interpolation: str) -> Any:
    return _unbatched(F.interpolate(_batched(image), [height, width], mode=interpolation), image)


def crop(image: Any, top: int, left: int, height: int, width: int) -> Any:
    return image[..., top : top + height, left : left + width]


def flip(image: Any, is_horizontal: bool) -> Any:
    return image.flip([-1 if is_horizontal else -2])


def pad(image: Any, sides: tuple[int, ...], fill: Any, mode: str) -> Any:
    (left, top, right, bottom), (height, width) = sides, size(image)
    repeating = "edge" if mode == "constant" else mode
    result = image.index_select(to_tensor(padded_positions(height, top, bottom, repeating)), -2)
    result = result.index_select(to_tensor(padded_positions(width, left, right, repeating)), -1)
    if mode != "constant":
        return result
    is_inside = to_tensor(np.pad(np.ones((height, width), bool), [(top, bottom), (left, right)]))
    return is_inside.where(result, _per_channel(fill, image))


def warp(image: Any, matrix: Any, shape: tuple[int, int], interpolation: str, fill: Any) -> Any:
    mode = choose("interpolation", interpolation, {"nearest": "nearest", "bilinear": "bilinear"})
    rows, columns = np.indices(shape) + 0.5
    points = np.stack([columns, rows, np.ones(shape)], -1) @ matrix.T
    batch = _batched(image)
    grid = to_tensor(points[..., :2] / points[..., 2:] / size(image)[::-1] * 2 - 1, batch.dtype)
    # One more channel, of ones, tells how much of each pixel comes from within the image.
    stacked = concat([batch, ones_like(batch[:, :1])], 1)
    sampled = F.grid_sample(stacked, grid.expand([len(batch), *shape, 2]), mode, "zeros", False)
    result, inside = sampled[:, :-1], sampled[:, -1:]
    return _unbatched(result * inside + (1 - inside) * _per_channel(fill, batch), image)


def _blended(image: Any, other: Any, factor: float) -> Any:
    mixed = _batched(image) * factor + other * (1 - factor)
    highest = 1 if image.is_floating_point() else 255
    return mixed.clip(0, highest).astype(image.dtype).reshape(image.shape)


def _shades(image: Any) -> Any:
    batch = _batched(image)
    return (
        batch if batch.shape[1] == 1 else (batch * _per_channel(_LUMA, batch)).sum(1, keepdim=True)
    )


def brightness(image: Any, factor: float) -> Any:
    return _blended(image, 0, factor)


def contrast(image: Any, factor: float) -> Any:
    return _blended(image, _shades(image).mean([1, 2, 3], keepdim=True), factor)


def saturation(image: Any, factor: float) -> Any:
    return _blended(image, _shades(image), factor)


def hue(image: Any, turn: float) -> Any:
    if image.shape[-3] == 1:
        return image
    batch = _batched(image)
    red, green, blue = batch.split(3, 1)
    highest = batch.max(1, keepdim=True)
    spread = highest - batch.min(1, keepdim=True)
    divisor = (spread > 0).where(spread, ones_like(spread))
    # The hue in sixths of a turn: red is at 0, green at 2 and blue at 4.
    sixths = (highest == green).where((blue - red) / divisor + 2, (red - green) / divisor + 4)
    sixths = (highest == red).where((green - blue) / divisor, sixths) + 6 * turn
    phases = (sixths + _per_channel([5, 3, 1], batch)) % 6
    return _unbatched(highest - spread * phases.minimum(4 - phases).clip(0, 1), image)


def grey(image: Any, channels: int) -> Any:
    shape = [*image.shape[:-3], channels, *size(image)]
    return _shades(image).astype(image.dtype).tile([1, channels, 1, 1]).reshape(shape)


def erase(image: Any, rows: slice, columns: slice, value: Any, inplace: bool) -> Any:
    result = image if inplace else image.clone()
    result[..., rows, columns] = value
    return result
