"""Transforms that change the values of pixels."""

from __future__ import annotations

import math
import random
from collections.abc import Sequence
from typing import Any

import numpy as np

from ...tensor.core import Tensor
from ...tensor.functions.conversion import to_tensor
from . import functional as F
from .base import BaseTransform, Keys


def _check_input(
    value: Any,
    name: str,
    center: float = 1,
    bound: tuple[float, float] = (0, math.inf),
    clip_first_on_zero: bool = True,
) -> list[float] | None:
    """The range of a factor, from itself or from how far it may stray. None if it is fixed."""
    low, high = F.pair(value) if np.ndim(value) else (center - value, center + value)
    low = max(low, 0) if clip_first_on_zero and not np.ndim(value) else low
    if not bound[0] <= low <= high <= bound[1]:
        raise ValueError(f"the {name} must stay between {bound[0]} and {bound[1]}, unlike {value}")
    return None if low == high == center else [low, high]


class _Adjustment(BaseTransform):
    _name: str
    _adjust: Any
    _limits: tuple[Any, ...] = ()

    def __init__(self, value: Any, keys: Keys = None) -> None:
        super().__init__(keys)
        self.value = _check_input(value, self._name, *self._limits)

    def _apply_image(self, image: Any) -> Any:
        return type(self)._adjust(image, random.uniform(*self.value)) if self.value else image


class BrightnessTransform(_Adjustment):
    _name, _adjust = "brightness", F.adjust_brightness


class ContrastTransform(_Adjustment):
    _name, _adjust = "contrast", F.adjust_contrast


class SaturationTransform(_Adjustment):
    _name, _adjust = "saturation", F.adjust_saturation


class HueTransform(_Adjustment):
    _name, _adjust, _limits = "hue", F.adjust_hue, (0, (-0.5, 0.5), False)


class ColorJitter(BaseTransform):
    """The four adjustments, in a random order."""

    def __init__(
        self,
        brightness: Any = 0,
        contrast: Any = 0,
        saturation: Any = 0,
        hue: Any = 0,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        self.brightness, self.contrast = brightness, contrast
        self.saturation, self.hue = saturation, hue

    def _apply_image(self, image: Any) -> Any:
        kinds = BrightnessTransform, ContrastTransform, SaturationTransform, HueTransform
        steps = [kind(x) for kind in kinds if (x := getattr(self, kind._name)) is not None]
        random.shuffle(steps)
        for step in steps:
            image = step(image)
        return image


class Grayscale(BaseTransform):
    def __init__(self, num_output_channels: int = 1, keys: Keys = None) -> None:
        super().__init__(keys)
        self.num_output_channels = num_output_channels

    def _apply_image(self, image: Any) -> Any:
        return F.to_grayscale(image, self.num_output_channels)


class RandomErasing(BaseTransform):
    """Fills a rectangle with `value`: a number, one for each channel, or "random" for noise."""

    def __init__(
        self,
        prob: float = 0.5,
        scale: Sequence[float] = (0.02, 0.33),
        ratio: Sequence[float] = (0.3, 3.3),
        value: Any = 0,
        inplace: bool = False,
        keys: Keys = None,
    ) -> None:
        super().__init__(keys)
        if isinstance(value, str) and value != "random":
            raise ValueError(f"the value must be numbers or 'random', not {value!r}")
        self.prob, self.scale, self.ratio = F.probability(prob), F.pair(scale), F.pair(ratio)
        self.value, self.inplace = value, inplace

    def _filling(self, image: Any, rows: int, columns: int) -> Any:
        is_noise = isinstance(self.value, str)
        if isinstance(image, Tensor):
            shape = image.shape[-3], rows, columns
            values = (
                np.random.normal(size=shape) if is_noise else np.reshape(self.value, (-1, 1, 1))
            )
            return to_tensor(values, image.dtype)
        if not is_noise:
            return np.asarray(self.value)
        return np.random.normal(size=(rows, columns, *np.shape(image)[2:])) * 255

    def _apply_image(self, image: Any) -> Any:
        height, width = F.image_size(image)
        for _ in range(10 if random.random() < self.prob else 0):
            area = np.random.uniform(*self.scale) * height * width
            ratio = math.exp(np.random.uniform(*np.log(self.ratio)))
            rows, columns = round(math.sqrt(area * ratio)), round(math.sqrt(area / ratio))
            if rows < height and columns < width:
                value = self._filling(image, rows, columns)
                top, left = (np.random.randint(n + 1) for n in (height - rows, width - columns))
                return F.erase(image, top, left, rows, columns, value, self.inplace)
        return image
