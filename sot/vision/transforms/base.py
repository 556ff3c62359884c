"""The base of every transform, and those that make an image into a model's input."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ...tensor.core import Tensor
from . import functional as F

Keys = Sequence[str] | None


class Compose:
    def __init__(self, transforms: Sequence[Callable[[Any], Any]]) -> None:
        self.transforms = transforms

    def __call__(self, data: Any) -> Any:
        for transform in self.transforms:
            data = transform(data)
        return data

    def __repr__(self) -> str:
        return "Compose(" + "".join(f"\n    {each}" for each in self.transforms) + "\n)"


class BaseTransform:
    """Given a tuple, it passes each part to the method `_apply_<key>` for the key at that place.

    Parts without a key or a method pass through. What `_get_params` gives is first stored as
    `params`, so that the parts can share a random choice.
    """

    def __init__(self, keys: Keys = None) -> None:
        if isinstance(keys, str) or not isinstance(keys, Sequence | None):
            raise ValueError(f"keys must be a sequence of strings, not {keys!r}")
        self.keys = keys or ("image",)
        self.params: Any = None

    def __call__(self, inputs: Any) -> Any:
        parts = inputs if isinstance(inputs, tuple) else (inputs,)
        self.params = self._get_params(parts)
        methods = [getattr(self, f"_apply_{key}", None) for key in self.keys]
        results = [f(part) if f else part for f, part in zip(methods, parts, strict=False)]
        results += parts[len(results) :]
        return results[0] if len(results) == 1 else tuple(results)

    def _get_params(self, inputs: Any) -> Any:
        return None

    def _apply_image(self, image: Any) -> Any:
        raise NotImplementedError(f"{type(self).__name__} has no method for this key")

    _apply_boxes = _apply_mask = _apply_image


class ToTensor(BaseTransform):
    def __init__(self, data_format: str = "CHW", keys: Keys = None) -> None:
        super().__init__(keys)
        self.data_format = data_format

    def _apply_image(self, image: Any) -> Any:
        return F.to_tensor(image, self.data_format)


class Normalize(BaseTransform):
    def __init__(
        self,
        mean: Any = 0.0,
        std: Any = 1.0,
        data_format: str = "CHW",
        to_rgb: bool = False,
        keys: Keys = None,
    ) -> None:
        """As in Paddle, a number stands for three channels."""
        super().__init__(keys)
        self.mean, self.std = (each if np.ndim(each) else [each] * 3 for each in (mean, std))
        self.data_format, self.to_rgb = data_format, to_rgb

    def _apply_image(self, image: Any) -> Any:
        return F.normalize(image, self.mean, self.std, self.data_format, self.to_rgb)


class Transpose(BaseTransform):
    def __init__(self, order: Sequence[int] = (2, 0, 1), keys: Keys = None) -> None:
        super().__init__(keys)
        self.order = order

    def _apply_image(self, image: Any) -> Any:
        return (image if isinstance(image, Tensor) else np.atleast_3d(image)).transpose(self.order)
