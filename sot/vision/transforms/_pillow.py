"""The transforms of Pillow's images."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...utils.installation import try_import
from . import _arrays
from ._shared import choose

_FILTERS = {"nearest": 0, "lanczos": 1, "bilinear": 2, "bicubic": 3, "box": 4, "hamming": 5}


def _filter(interpolation: str) -> int:
    return choose("interpolation", interpolation, _FILTERS)


def _colour(image: Any, fill: Any) -> Any:
    """Pillow would take a number as a shade of red."""
    channels = len(image.getbands())
    return tuple(fill) if np.ndim(fill) else fill if channels == 1 else (fill,) * channels


def _like(image: Any, array: Any) -> Any:
    """An image of the same mode and palette."""
    pillow = try_import("PIL.Image")
    result = image.resize(array.shape[1::-1], 0)
    result.frombytes(pillow.fromarray(array).tobytes())
    return result


def size(image: Any) -> tuple[int, int]:
    return image.height, image.width


def resize(image: Any, height: int, width: int, interpolation: str) -> Any:
    return image.resize((width, height), _filter(interpolation))


def crop(image: Any, top: int, left: int, height: int, width: int) -> Any:
    return image.crop((left, top, left + width, top + height))


def flip(image: Any, is_horizontal: bool) -> Any:
    return image.transpose(0 if is_horizontal else 1)


def pad(image: Any, sides: tuple[int, ...], fill: Any, mode: str) -> Any:
    if mode == "constant":
        return try_import("PIL.ImageOps").expand(image, sides, _colour(image, fill))
    return _like(image, _arrays.pad(np.asarray(image), sides, fill, mode))


def warp(image: Any, matrix: Any, shape: tuple[int, int], interpolation: str, fill: Any) -> Any:
    kinds, entries = try_import("PIL.Image").Transform, (matrix / matrix[2, 2]).ravel().tolist()
    kind, data = (
        (kinds.PERSPECTIVE, entries[:8]) if any(entries[6:8]) else (kinds.AFFINE, entries[:6])
    )
    colour = _colour(image, fill)
    return image.transform(shape[::-1], kind, data, _filter(interpolation), fillcolor=colour)


def brightness(image: Any, factor: float) -> Any:
    return try_import("PIL.ImageEnhance").Brightness(image).enhance(factor)


def contrast(image: Any, factor: float) -> Any:
    return try_import("PIL.ImageEnhance").Contrast(image).enhance(factor)


def saturation(image: Any, factor: float) -> Any:
    return try_import("PIL.ImageEnhance").Color(image).enhance(factor)


def hue(image: Any, turn: float) -> Any:
    if image.mode in ("L", "1", "I", "F"):
        return image
    converted = image.convert("HSV")
    array = np.array(converted)
    array[..., 0] += np.uint8(int(turn * 255) % 256)
    return _like(converted, array).convert(image.mode)


def grey(image: Any, channels: int) -> Any:
    return image.convert("L").convert("L" if channels == 1 else "RGB")


def erase(image: Any, rows: slice, columns: slice, value: Any, inplace: bool) -> Any:
    return _like(image, _arrays.erase(np.array(image), rows, columns, value, True))
