"""Pooling, padding and other layers that change the size of an image."""

from __future__ import annotations

from typing import Any

from ...tensor.core import Tensor
from .. import functional as F
from ..layer import Layer
from .configured import Configured


class MaxPool1D(
    Configured, function=F.max_pool1d, keeps="kernel_size stride padding return_mask ceil_mode name"
):
    def forward(self, x: Tensor) -> Tensor:
        return F.max_pool1d(
            x, self.kernel_size, self.stride, self.padding, self.return_mask, self.ceil_mode
        )


class MaxPool2D(
    Configured,
    function=F.max_pool2d,
    keeps="ksize stride padding return_mask ceil_mode data_format name",
):
    def forward(self, x: Tensor) -> Tensor:
        return F.max_pool2d(
            x,
            self.ksize,
            self.stride,
            self.padding,
            self.return_mask,
            self.ceil_mode,
            self.data_format,
        )


class AvgPool1D(
    Configured, function=F.avg_pool1d, keeps="kernel_size stride padding exclusive ceil_mode name"
):
    def forward(self, x: Tensor) -> Tensor:
        return F.avg_pool1d(
            x, self.kernel_size, self.stride, self.padding, self.exclusive, self.ceil_mode
        )


class AvgPool2D(
    Configured,
    function=F.avg_pool2d,
    keeps="ksize stride padding ceil_mode exclusive divisor data_format name",
):
    def forward(self, x: Tensor) -> Tensor:
        return F.avg_pool2d(
            x,
            self.ksize,
            self.stride,
            self.padding,
            self.ceil_mode,
            self.exclusive,
            self.divisor,
            self.data_format,
        )


class AdaptiveAvgPool1D(Configured, function=F.adaptive_avg_pool1d, keeps="output_size name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.adaptive_avg_pool1d(x, self.output_size)


class AdaptiveAvgPool2D(
    Configured, function=F.adaptive_avg_pool2d, keeps="_output_size _data_format _name"
):
    def forward(self, x: Tensor) -> Tensor:
        return F.adaptive_avg_pool2d(x, self._output_size, self._data_format)


class AdaptiveMaxPool1D(
    Configured, function=F.adaptive_max_pool1d, keeps="output_size return_mask name"
):
    def forward(self, x: Tensor) -> Tensor:
        return F.adaptive_max_pool1d(x, self.output_size, self.return_mask)


class AdaptiveMaxPool2D(
    Configured, function=F.adaptive_max_pool2d, keeps="_output_size _return_mask _name"
):
    def forward(self, x: Tensor) -> Tensor:
        return F.adaptive_max_pool2d(x, self._output_size, self._return_mask)


class Upsample(
    Configured,
    function=F.interpolate,
    keeps="size scale_factor mode align_corners align_mode data_format name",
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
        )


class PixelShuffle(
    Configured, function=F.pixel_shuffle, keeps="_upscale_factor _data_format _name"
):
    def forward(self, x: Tensor) -> Tensor:
        return F.pixel_shuffle(x, self._upscale_factor, self._data_format)


class ChannelShuffle(Configured, function=F.channel_shuffle, keeps="_groups _data_format _name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.channel_shuffle(x, self._groups, self._data_format)


class Pad2D(Layer):
    """`padding` is one number, or left, right, top and bottom."""

    _rank = 2

    def __init__(
        self,
        padding: Any,
        mode: str = "constant",
        value: float = 0.0,
        data_format: str | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.padding = [padding] * 2 * self._rank if isinstance(padding, int) else padding
        self._mode, self.value, self._data_format, self._name = mode, value, data_format, name

    def forward(self, x: Tensor) -> Tensor:
        return F.pad(x, self.padding, self._mode, self.value, self._data_format)


class Pad1D(Pad2D):
    _rank = 1


class ZeroPad2D(Pad2D):
    def __init__(self, padding: Any, data_format: str = "NCHW", name: str | None = None) -> None:
        super().__init__(padding, data_format=data_format)


class UpsamplingNearest2D(Upsample):
    _fixed = "nearest", False

    def __init__(
        self,
        size: Any = None,
        scale_factor: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(size, scale_factor, *self._fixed, data_format=data_format)


class UpsamplingBilinear2D(UpsamplingNearest2D):
    _fixed = "bilinear", True


class PixelUnshuffle(
    Configured, function=F.pixel_unshuffle, keeps="_downscale_factor _data_format _name"
):
    def forward(self, x: Tensor) -> Tensor:
        return F.pixel_unshuffle(x, self._downscale_factor, self._data_format)


class Unfold(Configured, function=F.unfold, keeps="kernel_sizes dilations paddings strides name"):
    def forward(self, input: Tensor) -> Tensor:
        return F.unfold(input, self.kernel_sizes, self.strides, self.paddings, self.dilations)
