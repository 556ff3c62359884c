"""Transforms that move pixels. The random ones follow `random.seed` and `numpy.random.seed`."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from . import functional as F
from .base import BaseTransform, Keys


def _angles(degrees: Any) -> Any:
    """A range, from itself or from how far it reaches to either side."""
    if not np.ndim(degrees) and degrees < 0:
        raise ValueError(f"a single angle cannot be negative, and is {degrees}")
    return list(degrees) if np.ndim(degrees) else [-degrees, degrees]


class Resize(BaseTransform):
    def __init__(self, size: Any, interpolation: str = "bilinear", keys: Keys = None) -> None:
        super().__init__(keys)
        self.size, self.interpolation = size, interpolation

    def _apply_image(self, image: Any) -> Any:
        return F.resize(image, self.size, self.interpolation)


class CenterCrop(BaseTransform):
    def __init__(self, size: Any, keys: Keys = None) -> None:
        super().__init__(keys)
        self.size = F.pair(size)

    def _apply_image(self, image: Any) -> Any:
        return F.center_crop(image, self.size)


class Pad(BaseTransform):
    def __init__(
        self, padding: Any, fill: Any = 0, padding_mode: str = "constant", keys: Keys = None
    ) -> None:
        super().__init__(keys)
        self.padding, self.fill, self.padding_mode = padding, fill, padding_mode

    def _apply_image(self, image: Any) -> Any:
        return F.pad(image, self.padding, self.fill, self.padding_mode)


class RandomCrop(BaseTransform):
    def __init__(
        self,
        size: Any,
        padding: Any = None,
        pad_if_needed: bool = False,
        fill: Any = 0,
        padding_mode: str = "constant",
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.size, self.padding, self.pad_if_needed = F.pair(size), padding, pad_if_needed
        self.fill, self.padding_mode = fill, padding_mode

    def _get_param(self, img: Any, output_size: Sequence[int]) -> tuple[int, int, int, int]:
        (height, width), (rows, columns) = F.image_size(img), output_size
        if rows > height or columns > width:
            raise ValueError(f"{rows} by {columns} cannot be cut from {height} by {width}")
        if (rows, columns) == (height, width):
            return 0, 0, rows, columns
        return random.randint(0, height - rows), random.randint(0, width - columns), rows, columns

    def _apply_image(self, image: Any) -> Any:
        if self.padding is not None:
            image = F.pad(image, self.padding, self.fill, self.padding_mode)
        if self.pad_if_needed:
            lacking = np.subtract(self.size, F.image_size(image)).clip(0).tolist()
            image = F.pad(image, lacking[::-1], self.fill, self.padding_mode)
        return F.crop(image, *self._get_param(image, self.size))


class RandomResizedCrop(BaseTransform):
    """`scale` is the range of the crop's share of the area, and `ratio` of its width to height."""

    def __init__(
        self,
        size: Any,
        scale: Sequence[float] = (0.08, 1.0),
        ratio: Sequence[float] = (3 / 4, 4 / 3),
        interpolation: str = "bilinear",
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        if scale[0] > scale[1] or ratio[0] > ratio[1]:
            raise ValueError(f"scale and ratio must be [least, most], unlike {scale} and {ratio}")
        self.size, self.scale, self.ratio = F.pair(size), scale, ratio
        self.interpolation = interpolation

    def _get_param(self, image: Any, attempts: int = 10) -> tuple[int, int, int, int]:
        height, width = F.image_size(image)
        for _ in range(attempts):
            area = np.random.uniform(self.scale[0], self.scale[1]) * height * width
            ratio = math.exp(np.random.uniform(*np.log(self.ratio)))
            rows, columns = round(math.sqrt(area / ratio)), round(math.sqrt(area * ratio))
            if 0 < rows <= height and 0 < columns <= width:
                top, left = random.randint(0, height - rows), random.randint(0, width - columns)
                return top, left, rows, columns
        # The largest crop from the middle whose ratio is allowed.
        rows = min(height, round(width / self.ratio[0]))
        columns = min(width, round(height * self.ratio[1]))
        return (height - rows) // 2, (width - columns) // 2, rows, columns

    def _apply_image(self, image: Any) -> Any:
        return F.resize(F.crop(image, *self._get_param(image)), self.size, self.interpolation)


class _ByChance(BaseTransform):
    def __init__(self, prob: float = 0.5, keys: Keys = None) -> None:
        super().__init__(keys)
        self.prob = F.probability(prob)


class RandomHorizontalFlip(_ByChance):
    def _apply_image(self, image: Any) -> Any:
        return F.hflip(image) if random.random() < self.prob else image


class RandomVerticalFlip(_ByChance):
    def _apply_image(self, image: Any) -> Any:
        return F.vflip(image) if random.random() < self.prob else image


class RandomRotation(BaseTransform):
    def __init__(
        self,
        degrees: Any,
        interpolation: str = "nearest",
        expand: bool = False,
        center: Sequence[float] | None = None,
        fill: Any = 0,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.degrees, self.interpolation = F.pair(_angles(degrees)), interpolation
        self.expand, self.center, self.fill = expand, center, fill

    def _apply_image(self, image: Any) -> Any:
        angle = random.uniform(*self.degrees)
        return F.rotate(image, angle, self.interpolation, self.expand, self.center, self.fill)


class RandomAffine(BaseTransform):
    """`translate` has the largest shifts, as shares of the width and the height."""

    def __init__(
        self,
        degrees: Any,
        translate: Sequence[float] | None = None,
        scale: Sequence[float] | None = None,
        shear: Any = None,
        interpolation: str = "nearest",
        fill: Any = 0,
        center: Sequence[float] | None = None,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.degrees, self.translate, self.scale = F.pair(_angles(degrees)), translate, scale
        self.shear = None if shear is None else _angles(shear)
        self.interpolation, self.fill, self.center = interpolation, fill, center

    def _apply_image(self, image: Any) -> Any:
        angle, shift = random.uniform(*self.degrees), [0, 0]
        if self.translate is not None:
            reaches = np.multiply(self.translate, F.image_size(image)[::-1])
            shift = [int(random.uniform(-reach, reach)) for reach in reaches]
        scale = 1 if self.scale is None else random.uniform(*self.scale)
        shear = [random.uniform(*each) for each in np.reshape(self.shear or [], (-1, 2))] or 0
        return F.affine(
            image, angle, shift, scale, shear, self.interpolation, self.fill, self.center
        )


class RandomPerspective(_ByChance):
    """Each corner moves inwards by up to `distortion_scale` of the way to the middle."""

    def __init__(
        self,
        prob: float = 0.5,
        distortion_scale: float = 0.5,
        interpolation: str = "nearest",
        fill: Any = 0,
        keys: Keys = None,
    ) -> None:
        super().__init__(prob, keys)
        self.distortion_scale, self.interpolation, self.fill = distortion_scale, interpolation, fill

    def _moved(self, place: int, length: int) -> int:
        reach = int(self.distortion_scale * (length // 2))
        low, high = (length - reach - 1, length) if place else (0, reach + 1)
        return int(random.uniform(low, high))

    def _apply_image(self, image: Any) -> Any:
        if random.random() >= self.prob:
            return image
        height, width = F.image_size(image)
        corners = [[0, 0], [width - 1, 0], [width - 1, height - 1], [0, height - 1]]
        moved = [[self._moved(x, width), self._moved(y, height)] for x, y in corners]
        return F.perspective(image, corners, moved, self.interpolation, self.fill)
