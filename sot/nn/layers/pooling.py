"""Pooling and unpooling, as layers."""

from __future__ import annotations

from typing import Any

from ...tensor.core import Tensor
from .. import functional as F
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


class MaxPool3D(
    Configured,
    function=F.max_pool3d,
    keeps="ksize stride padding return_mask ceil_mode data_format name",
):
    def forward(self, x: Tensor) -> Any:
        return F.max_pool3d(
            x,
            self.ksize,
            self.stride,
            self.padding,
            self.return_mask,
            self.ceil_mode,
            self.data_format,
        )


class AvgPool3D(
    Configured,
    function=F.avg_pool3d,
    keeps="ksize stride padding ceil_mode exclusive divisor data_format name",
):
    def forward(self, x: Tensor) -> Tensor:
        return F.avg_pool3d(
            x,
            self.ksize,
            self.stride,
            self.padding,
            self.ceil_mode,
            self.exclusive,
            self.divisor,
            self.data_format,
        )


class AdaptiveAvgPool3D(
    Configured, function=F.adaptive_avg_pool3d, keeps="_output_size _data_format _name"
):
    def forward(self, x: Tensor) -> Tensor:
        return F.adaptive_avg_pool3d(x, self._output_size, self._data_format)


class AdaptiveMaxPool3D(
    Configured, function=F.adaptive_max_pool3d, keeps="_output_size _return_mask _name"
):
    def forward(self, x: Tensor) -> Any:
        return F.adaptive_max_pool3d(x, self._output_size, self._return_mask)


class LPPool1D(
    Configured,
    function=F.lp_pool1d,
    keeps="norm_type kernel_size stride padding ceil_mode data_format name",
):
    def forward(self, x: Tensor) -> Tensor:
        return F.lp_pool1d(
            x,
            self.norm_type,
            self.kernel_size,
            self.stride,
            self.padding,
            self.ceil_mode,
            self.data_format,
        )


class LPPool2D(
    Configured,
    function=F.lp_pool2d,
    keeps="norm_type ksize stride padding ceil_mode data_format name",
):
    def forward(self, x: Tensor) -> Tensor:
        return F.lp_pool2d(
            x,
            self.norm_type,
            self.ksize,
            self.stride,
            self.padding,
            self.ceil_mode,
            self.data_format,
        )


class FractionalMaxPool2D(
    Configured,
    function=F.fractional_max_pool2d,
    keeps="_output_size _kernel_size _random_u _return_mask _name",
):
    def forward(self, x: Tensor) -> Any:
        return F.fractional_max_pool2d(
            x, self._output_size, self._kernel_size, self._random_u, self._return_mask
        )


class FractionalMaxPool3D(
    Configured,
    function=F.fractional_max_pool3d,
    keeps="_output_size _kernel_size _random_u _return_mask _name",
):
    def forward(self, x: Tensor) -> Any:
        return F.fractional_max_pool3d(
            x, self._output_size, self._kernel_size, self._random_u, self._return_mask
        )


class _Unpooling(Configured):
    def _settings(self, output_size: Any) -> tuple[Any, ...]:
        size = self.output_size if output_size is None else output_size
        return self.ksize, self.stride, self.padding, self.data_format, size


_UNPOOLING = "ksize stride padding data_format output_size name"


class MaxUnPool1D(_Unpooling, function=F.max_unpool1d, keeps=_UNPOOLING):
    def forward(self, x: Tensor, indices: Tensor, output_size: Any = None) -> Tensor:
        return F.max_unpool1d(x, indices, *self._settings(output_size))


class MaxUnPool2D(_Unpooling, function=F.max_unpool2d, keeps=_UNPOOLING):
    def forward(self, x: Tensor, indices: Tensor, output_size: Any = None) -> Tensor:
        return F.max_unpool2d(x, indices, *self._settings(output_size))


class MaxUnPool3D(_Unpooling, function=F.max_unpool3d, keeps=_UNPOOLING):
    def forward(self, x: Tensor, indices: Tensor, output_size: Any = None) -> Tensor:
        return F.max_unpool3d(x, indices, *self._settings(output_size))
