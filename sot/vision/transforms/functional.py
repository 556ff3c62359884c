"""The transforms as functions. Each gives the kind of image that it is given."""

from __future__ import annotations

import math
import sys
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...tensor.core import Tensor
from ...tensor.functions import conversion
from . import _arrays, _pillow, _tensors
from ._shared import PADDING_MODES, choose, translation

__all__ = [
    "adjust_brightness",
    "adjust_contrast",
    "adjust_hue",
    "adjust_saturation",
    "affine",
    "center_crop",
    "crop",
    "erase",
    "hflip",
    "normalize",
    "pad",
    "perspective",
    "resize",
    "rotate",
    "to_grayscale",
    "to_tensor",
    "vflip",
]
__dir__ = __all__.copy


def _is_pil_image(img: Any) -> bool:
    return "PIL.Image" in sys.modules and isinstance(img, sys.modules["PIL.Image"].Image)


def _is_tensor_image(img: Any) -> bool:
    return isinstance(img, Tensor)


def _is_numpy_image(img: Any) -> bool:
    return isinstance(img, np.ndarray) and img.ndim in (2, 3)


def _kind(img: Any) -> Any:
    if _is_tensor_image(img) and img.ndim in (3, 4):
        return _tensors
    if _is_numpy_image(img) or _is_pil_image(img):
        return _arrays if isinstance(img, np.ndarray) else _pillow
    shape = f" of shape {list(img.shape)}" if hasattr(img, "shape") else ""
    raise TypeError(
        "an image must be Pillow's, an array with 2 or 3 axes, or a tensor with 3 or 4, "
        f"not a {type(img).__name__}{shape}"
    )


def image_size(img: Any) -> tuple[int, int]:
    """The height and the width."""
    return _kind(img).size(img)


def pair(value: Any) -> tuple[Any, ...]:
    if np.ndim(value) and len(value) != 2:
        raise ValueError(f"one number or two are needed, not {value!r}")
    return tuple(value) if np.ndim(value) else (value, value)


def probability(prob: float) -> float:
    if not 0 <= prob <= 1:
        raise ValueError(f"a probability must lie between 0 and 1, not {prob}")
    return prob


def _is_channels_first(data_format: str) -> bool:
    return choose("data_format", data_format.upper(), {"CHW": True, "HWC": False})


def to_tensor(pic: Any, data_format: str = "CHW") -> Tensor:
    """Bytes become floats from 0 to 1."""
    is_first = _is_channels_first(data_format)
    if _kind(pic) is _tensors:
        return pic if is_first else pic.moveaxis(-3, -1)
    array = np.atleast_3d(pic)
    if array.dtype in (np.uint8, bool):
        array = array.astype(np.float32) / (255 if array.dtype == np.uint8 else 1)
    array = array.astype(np.int32) if array.dtype == np.uint16 else array
    return conversion.to_tensor(array.transpose(2, 0, 1) if is_first else array)


def normalize(img: Any, mean: Any, std: Any, data_format: str = "CHW", to_rgb: bool = False) -> Any:
    """`(img - mean) / std` for each channel. One of Pillow's images gives an array."""
    shape = (-1, 1, 1) if _is_channels_first(data_format) else (1, 1, -1)
    mean, std = (np.asarray(each, np.float32).reshape(shape) for each in (mean, std))
    if _kind(img) is _tensors:
        img = img if img.is_floating_point() else img.astype("float32")
        mean, std = (conversion.to_tensor(each, img.dtype) for each in (mean, std))
    else:
        img = np.asarray(img, np.float32 if _is_pil_image(img) else None)
    if to_rgb:
        img = img[..., ::-1, :, :] if shape[0] == -1 else img[..., ::-1]
    return (img - mean) / std


def resize(img: Any, size: int | Sequence[int], interpolation: str = "bilinear") -> Any:
    """`size` is the height and the width, or the length of the shorter side."""
    height, width = image_size(img)
    shorter = min(height, width)
    shape = pair(size) if np.ndim(size) else [int(size * n / shorter) for n in (height, width)]  # type: ignore[operator]
    return _kind(img).resize(img, *shape, interpolation)


def crop(img: Any, top: int, left: int, height: int, width: int) -> Any:
    return _kind(img).crop(img, top, left, height, width)


def center_crop(img: Any, output_size: int | Sequence[int]) -> Any:
    """An image that is too small is padded with zeros."""
    (height, width), (rows, columns) = image_size(img), map(int, pair(output_size))
    top, left = round((height - rows) / 2), round((width - columns) / 2)
    lacking = [max(n, 0) for n in (-left, -top, left + columns - width, top + rows - height)]
    return crop(
        pad(img, lacking) if any(lacking) else img, max(top, 0), max(left, 0), rows, columns
    )


def hflip(img: Any) -> Any:
    return _kind(img).flip(img, True)


def vflip(img: Any) -> Any:
    return _kind(img).flip(img, False)


def pad(img: Any, padding: Any, fill: Any = 0, padding_mode: str = "constant") -> Any:
    """`padding` is for all sides, for [left and right, top and bottom], or for each in turn."""
    sides = tuple(padding) if np.size(padding) == 4 else pair(padding) * 2
    return _kind(img).pad(img, sides, fill, choose("padding_mode", padding_mode, PADDING_MODES))


def _rotation(degrees: float) -> Any:
    """Clockwise, since the rows run downwards. A right angle is exact."""
    cos, sin = (round(f(math.radians(degrees % 360)), 15) for f in (math.cos, math.sin))
    return np.array([[cos, -sin, 0], [sin, cos, 0], [0, 0, 1]])


def _shearing(x: float, y: float) -> Any:
    return np.array(
        [[1, math.tan(math.radians(x)), 0], [math.tan(math.radians(y)), 1, 0], [0, 0, 1]]
    )


def _about(img: Any, center: Sequence[float] | None, matrix: Any) -> Any:
    x, y = np.divide(image_size(img)[::-1], 2) if center is None else center
    return translation(x, y) @ matrix @ translation(-x, -y)


def rotate(
    img: Any,
    angle: float,
    interpolation: str = "nearest",
    expand: bool = False,
    center: Sequence[float] | None = None,
    fill: Any = 0,
) -> Any:
    """Anticlockwise, in degrees. With `expand` the result is large enough to show it all."""
    matrix, shape = _about(img, center, _rotation(angle)), image_size(img)
    if expand:
        height, width = shape
        corners = (matrix @ [[0, width, width, 0], [0, 0, height, height], [1] * 4])[:2]
        if angle % 90 == 0:  # whole pixels, so no margin is needed for parts of them
            corners -= corners.min(1, keepdims=True)
        columns, rows = (np.ceil(corners.max(1)) - np.floor(corners.min(1))).astype(int).tolist()
        matrix = matrix @ translation((width - columns) / 2, (height - rows) / 2)
        shape = rows, columns
    return _kind(img).warp(img, matrix, shape, interpolation, fill)


def affine(
    img: Any,
    angle: float,
    translate: Sequence[float],
    scale: float,
    shear: Any,
    interpolation: str = "nearest",
    fill: Any = 0,
    center: Sequence[float] | None = None,
) -> Any:
    """Shear, scale and turn clockwise about `center`, and then translate. Angles are degrees."""
    if scale <= 0:
        raise ValueError(f"the scale must be positive, not {scale}")
    x, y = pair(shear) if np.size(shear) == 2 else (*np.ravel(shear), 0)
    sheared = _shearing(0, -y) @ _shearing(-x, 0)
    forward = _about(img, center, _rotation(angle) @ np.diag([scale, scale, 1]) @ sheared)
    matrix = np.linalg.inv(translation(*pair(translate)) @ forward)
    return _kind(img).warp(img, matrix, image_size(img), interpolation, fill)


def perspective(
    img: Any,
    startpoints: Sequence[Sequence[float]],
    endpoints: Sequence[Sequence[float]],
    interpolation: str = "nearest",
    fill: Any = 0,
) -> Any:
    """Move four points, each [x, y], to four others."""
    equations = [
        row
        for (u, v), (x, y) in zip(startpoints, endpoints, strict=True)
        for row in ([x, y, 1, 0, 0, 0, -u * x, -u * y], [0, 0, 0, x, y, 1, -v * x, -v * y])
    ]
    entries = np.linalg.lstsq(np.array(equations, float), np.ravel(startpoints))[0]
    matrix = np.append(entries, 1).reshape(3, 3)
    return _kind(img).warp(img, matrix, image_size(img), interpolation, fill)


def _factor(factor: float) -> float:
    if factor < 0:
        raise ValueError(f"a factor cannot be negative, and is {factor}")
    return factor


def adjust_brightness(img: Any, brightness_factor: float) -> Any:
    return _kind(img).brightness(img, _factor(brightness_factor))


def adjust_contrast(img: Any, contrast_factor: float) -> Any:
    return _kind(img).contrast(img, _factor(contrast_factor))


def adjust_saturation(img: Any, saturation_factor: float) -> Any:
    return _kind(img).saturation(img, _factor(saturation_factor))


def adjust_hue(img: Any, hue_factor: float) -> Any:
    """`hue_factor` is a part of a turn of the colour wheel."""
    if abs(hue_factor) > 0.5:
        raise ValueError(f"hue_factor must lie between -0.5 and 0.5, not {hue_factor}")
    return _kind(img).hue(img, hue_factor)


def to_grayscale(img: Any, num_output_channels: int = 1) -> Any:
    if num_output_channels not in (1, 3):
        raise ValueError(f"num_output_channels must be 1 or 3, not {num_output_channels}")
    return _kind(img).grey(img, num_output_channels)


def erase(img: Any, i: int, j: int, h: int, w: int, v: Any, inplace: bool = False) -> Any:
    """Fill `h` rows from `i` and `w` columns from `j` with `v`. Pillow's images are copied."""
    return _kind(img).erase(img, slice(i, i + h), slice(j, j + w), v, inplace)
