"""The transforms of arrays, which are [height, width] or [height, width, channels].

OpenCV resamples and converts colours. As in Paddle, `grey` takes the channels to be red, green and
blue, while `saturation` and `hue` take them in OpenCV's order.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ...utils.installation import try_import
from ._shared import choose, padded_positions

_FLAGS = {"nearest": 0, "bilinear": 1, "bicubic": 2, "area": 3, "lanczos": 4}
_MIDDLE_GREY = 74  # what Paddle's contrast leaves unchanged


def _cv2() -> Any:
    return try_import("cv2")


def _with_axes_of(image: Any, result: Any) -> Any:
    """OpenCV drops an axis of one channel."""
    return result.reshape(*result.shape[:2], *image.shape[2:])


def _is_grey(image: Any) -> bool:
    return image.shape[2:] in ((), (1,))


def size(image: Any) -> tuple[int, int]:
    return image.shape[:2]


def resize(image: Any, height: int, width: int, interpolation: str) -> Any:
    flag = choose("interpolation", interpolation, _FLAGS)
    return _with_axes_of(image, _cv2().resize(image, (width, height), interpolation=flag))


def crop(image: Any, top: int, left: int, height: int, width: int) -> Any:
    return image[top : top + height, left : left + width]


def flip(image: Any, is_horizontal: bool) -> Any:
    return np.flip(image, int(is_horizontal)).copy()


def pad(image: Any, sides: tuple[int, ...], fill: Any, mode: str) -> Any:
    (left, top, right, bottom), (height, width) = sides, size(image)
    if mode != "constant":
        rows = padded_positions(height, top, bottom, mode)
        return image[rows[:, None], padded_positions(width, left, right, mode)]
    shape = top + height + bottom, left + width + right, *image.shape[2:]
    result = np.full(shape, fill, image.dtype)
    result[top : top + height, left : left + width] = image
    return result


def warp(image: Any, matrix: Any, shape: tuple[int, int], interpolation: str, fill: Any) -> Any:
    cv2, colour = _cv2(), tuple(fill) if np.ndim(fill) else (fill,) * 4
    flags = choose("interpolation", interpolation, _FLAGS) | cv2.WARP_INVERSE_MAP
    function, rows = (cv2.warpPerspective, 3) if matrix[2, :2].any() else (cv2.warpAffine, 2)
    matrix = matrix[:rows] / matrix[2, 2]
    return _with_axes_of(
        image, function(image, matrix, shape[::-1], flags=flags, borderValue=colour)
    )


def _blended(image: Any, other: Any, factor: float) -> Any:
    return ((image.astype(float) - other) * factor + other).clip(0, 255).astype(image.dtype)


def _looked_up(image: Any, other: float, factor: float) -> Any:
    """The same as `_blended`, and much faster for bytes."""
    if image.dtype != np.uint8:
        return _blended(image, other, factor)
    return _blended(np.arange(256, dtype=np.uint8), other, factor)[image]


def brightness(image: Any, factor: float) -> Any:
    return _looked_up(image, 0, factor)


def contrast(image: Any, factor: float) -> Any:
    return _looked_up(image, _MIDDLE_GREY, factor)


def saturation(image: Any, factor: float) -> Any:
    if _is_grey(image):
        return image
    shades = _cv2().cvtColor(image.astype(np.float32), _cv2().COLOR_BGR2GRAY)
    return _blended(image, shades[..., None], factor)


def hue(image: Any, turn: float) -> Any:
    if _is_grey(image):
        return image
    cv2 = _cv2()
    converted = cv2.cvtColor(image.astype(np.uint8), cv2.COLOR_BGR2HSV_FULL)
    converted[..., 0] += np.uint8(int(turn * 255) % 256)
    return cv2.cvtColor(converted, cv2.COLOR_HSV2BGR_FULL).astype(image.dtype)


def grey(image: Any, channels: int) -> Any:
    shades = image if _is_grey(image) else _cv2().cvtColor(image, _cv2().COLOR_RGB2GRAY)
    return shades.reshape(*size(image), 1).repeat(channels, 2)


def erase(image: Any, rows: slice, columns: slice, value: Any, inplace: bool) -> Any:
    result = image if inplace else image.copy()
    result[rows, columns] = value
    return result
