"""Convolutions, as layers."""

from __future__ import annotations

import math
from typing import Any

from ...tensor.core import Tensor
from .. import functional as F
from ..functional._arguments import ints
from ..initializer import Normal
from ..layer import Layer


def _frozen(setting: Any) -> Any:
    """Tuples, unlike lists, need no checking on each compiled call."""
    return tuple(map(_frozen, setting)) if isinstance(setting, list | tuple) else setting


class _Convolution(Layer):
    _rank = 2
    _is_transposed = False

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        padding_mode: str = "zeros",
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str | None = None,
        *,
        bias: bool = True,
    ) -> None:
        super().__init__()
        name, rank = type(self).__name__, self._rank
        if groups < 1 or in_channels % groups or out_channels % groups:
            raise ValueError(
                f"{name}: groups={groups} must divide {in_channels} and {out_channels} channels"
            )
        if padding_mode not in ("zeros", "reflect", "replicate", "circular"):
            raise ValueError(f"{name}: there is no padding_mode {padding_mode!r}")
        self._in_channels, self._out_channels, self._groups = in_channels, out_channels, groups
        self._kernel_size = list(ints(name, "kernel_size", kernel_size, rank))
        self._stride, self._padding, self._dilation = map(_frozen, (stride, padding, dilation))
        self._data_format = data_format or ("NCL", "NCHW")[rank - 1]
        self._border = None  # the arguments of `pad`, for anything but zeros
        if padding_mode != "zeros":
            sides = tuple(n for n in ints(name, "padding", padding, rank)[::-1] for _ in range(2))
            self._border, self._padding = (sides, padding_mode, 0.0, self._data_format), 0
        outer, inner = (out_channels, in_channels)[:: -1 if self._is_transposed else 1]
        spread = Normal(0.0, math.sqrt(2 / (in_channels * math.prod(self._kernel_size) or 1)))
        self.weight = self.create_parameter(
            [outer, inner // groups, *self._kernel_size],
            weight_attr,
            default_initializer=None if self._is_transposed else spread,
        )
        self.bias = self.create_parameter([out_channels], bias and bias_attr, is_bias=True)

    def extra_repr(self) -> str:
        return (
            f"{self._in_channels}, {self._out_channels}, kernel_size={self._kernel_size}, "
            f"stride={self._stride}, padding={self._padding}, groups={self._groups}"
        )


class Conv1D(_Convolution):
    _rank = 1

    def forward(self, x: Tensor) -> Tensor:
        x = x if self._border is None else F.pad(x, *self._border)
        settings = self._stride, self._padding, self._dilation, self._groups, self._data_format
        return F.conv1d(x, self.weight, self.bias, *settings)


class Conv2D(_Convolution):
    def forward(self, x: Tensor) -> Tensor:
        x = x if self._border is None else F.pad(x, *self._border)
        settings = self._stride, self._padding, self._dilation, self._groups, self._data_format
        return F.conv2d(x, self.weight, self.bias, *settings)


class _Transposed(_Convolution):
    _is_transposed = True

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        dilation: Any = 1,
        groups: int = 1,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
    ) -> None:
        geometry = kernel_size, stride, padding, dilation, groups
        super().__init__(
            in_channels, out_channels, *geometry, "zeros", weight_attr, bias_attr, data_format
        )
        self.output_padding = _frozen(output_padding)

    def forward(self, x: Tensor, output_size: Any = None) -> Tensor:
        extra = self.output_padding if output_size is None else 0
        settings = self._stride, self._padding, extra, self._groups, self._dilation
        function = F.conv2d_transpose if self._rank == 2 else F.conv1d_transpose
        return function(x, self.weight, self.bias, *settings, output_size, self._data_format)


class Conv2DTranspose(_Transposed):
    pass


class Conv1DTranspose(_Transposed):
    _rank = 1

    def __init__(
        self,
        in_channels: int,
        out_channels: int,
        kernel_size: Any,
        stride: Any = 1,
        padding: Any = 0,
        output_padding: Any = 0,
        groups: int = 1,
        dilation: Any = 1,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCL",
    ) -> None:
        geometry = kernel_size, stride, padding, output_padding, dilation, groups
        super().__init__(in_channels, out_channels, *geometry, weight_attr, bias_attr, data_format)
