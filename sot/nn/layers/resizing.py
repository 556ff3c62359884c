"""Layers that resample images, or rearrange them."""

from __future__ import annotations

from typing import Any

from ...tensor.core import Tensor
from .. import functional as F
from . import padding, pooling
from .configured import Configured


class Upsample(
    Configured,
    function=F.interpolate,
    keeps="size scale_factor mode align_corners align_mode data_format recompute_scale_factor name",
):
    def forward(self, x: Tensor) -> Tensor:
        return F.interpolate(
            x,
            self.size,
            self.scale_factor,
            self.mode,
            self.align_corners,
            self.align_mode,
            self.data_format,
            self.recompute_scale_factor,
        )


class PixelShuffle(
    Configured, function=F.pixel_shuffle, keeps="_upscale_factor _data_format _name"
):
    def forward(self, x: Tensor) -> Tensor:
        return F.pixel_shuffle(x, self._upscale_factor, self._data_format)


class ChannelShuffle(Configured, function=F.channel_shuffle, keeps="_groups _data_format _name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.channel_shuffle(x, self._groups, self._data_format)


class UpsamplingNearest2D(Upsample):
    _sot_fixed = "nearest", False

    def __init__(
        self,
        size: Any = None,
        scale_factor: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(size, scale_factor, *self._sot_fixed, data_format=data_format, name=name)


class UpsamplingBilinear2D(UpsamplingNearest2D):
    _sot_fixed = "bilinear", True


class PixelUnshuffle(
    Configured, function=F.pixel_unshuffle, keeps="_downscale_factor _data_format _name"
):
    def forward(self, x: Tensor) -> Tensor:
        return F.pixel_unshuffle(x, self._downscale_factor, self._data_format)


class Unfold(Configured, function=F.unfold, keeps="kernel_sizes dilations paddings strides name"):
    def forward(self, input: Tensor) -> Tensor:
        return F.unfold(input, self.kernel_sizes, self.strides, self.paddings, self.dilations)


class Fold(
    Configured, function=F.fold, keeps="output_sizes kernel_sizes dilations paddings strides name"
):
    def forward(self, input: Tensor) -> Tensor:
        window = self.kernel_sizes, self.strides, self.paddings, self.dilations
        return F.fold(input, self.output_sizes, *window)


def __getattr__(name: str) -> Any:
    """The pickles of release 0.1 look for pooling and padding layers here."""
    if name[0].isupper():
        for module in padding, pooling:
            if hasattr(module, name):
                return getattr(module, name)
    raise AttributeError(f"module {__name__!r} has no attribute {name!r}")
