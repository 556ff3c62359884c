"""The layers of `vision.ops`. The tracer simulates these, and runs that folder's functions."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from .. import nn
from ..tensor.core import Tensor
from .ops.convolution import deform_conv2d, pair
from .ops.regions import psroi_pool, roi_align, roi_pool


class _Pooling(nn.Layer):
    def __init__(self, output_size: Any, spatial_scale: float = 1.0) -> None:
        super().__init__()
        self._output_size, self._spatial_scale = output_size, spatial_scale

    def extra_repr(self) -> str:
        return f"output_size={self._output_size}, spatial_scale={self._spatial_scale}"


class RoIAlign(_Pooling):
    def forward(self, x: Tensor, boxes: Tensor, boxes_num: Tensor, aligned: bool = True) -> Tensor:
        return roi_align(x, boxes, boxes_num, self._output_size, self._spatial_scale, -1, aligned)


class RoIPool(_Pooling):
    def forward(self, x: Tensor, boxes: Tensor, boxes_num: Tensor) -> Tensor:
        return roi_pool(x, boxes, boxes_num, self._output_size, self._spatial_scale)


class PSRoIPool(_Pooling):
    def forward(self, x: Tensor, boxes: Tensor, boxes_num: Tensor) -> Tensor:
        return psroi_pool(x, boxes, boxes_num, self._output_size, self._spatial_scale)


class DeformConv2D(nn.Layer):
    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        deformable_groups: int = 1,
        groups: int = 1,
        weight_attr: Any = None,
        bias_attr: Any = None,
    ) -> None:
        super().__init__()
        if in_channels % groups or out_channels % groups or in_channels % deformable_groups:
            raise ValueError("the groups of a DeformConv2D must divide its channels")
        self._in_channels, self._out_channels = in_channels, out_channels
        self._kernel_size, self._stride = pair(kernel_size), pair(stride)
        self._padding, self._dilation = padding, pair(dilation)
        self._deformable_groups, self._groups = deformable_groups, groups
        normal = nn.initializer.Normal(0, math.sqrt(2 / in_channels / math.prod(self._kernel_size)))
        shape = [out_channels, in_channels // groups, *self._kernel_size]
        self.weight = self.create_parameter(shape, weight_attr, default_initializer=normal)
        self.bias = self.create_parameter([out_channels], bias_attr, is_bias=True)

    def forward(self, x: Tensor, offset: Tensor, mask: Tensor | None = None) -> Tensor:
        return deform_conv2d(
            *(x, offset, self.weight, self.bias, self._stride, self._padding, self._dilation),
            *(self._deformable_groups, self._groups, mask),
        )


class ConvNormActivation(nn.Sequential):
    """By default its padding keeps the size, and it has a bias only if it has no norm."""

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any = 3,
        stride: Any = 1,
        padding: Any = None,
        groups: int = 1,
        norm_layer: Callable[[int], nn.Layer] | None = nn.BatchNorm2D,
        activation_layer: Callable[[], nn.Layer] | None = nn.ReLU,
        dilation: int = 1,
        bias: bool | None = None,
    ) -> None:
        if padding is None:
            padding = [(side - 1) // 2 * dilation for side in pair(kernel_size)]
        bias_attr = None if (norm_layer is None if bias is None else bias) else False
        sizes = in_channels, out_channels, kernel_size, stride, padding, dilation, groups
        super().__init__(
            nn.Conv2D(*sizes, bias_attr=bias_attr),
            *([norm_layer(out_channels)] if norm_layer else []),
            *([activation_layer()] if activation_layer else []),
        )
