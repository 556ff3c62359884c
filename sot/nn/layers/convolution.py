"""Convolutions, as layers. Their settings are kept as Paddle keeps them, for subclasses to read."""

from __future__ import annotations

import math
from typing import Any

from ...tensor.core import Tensor
from .. import functional as F
from ..functional._arguments import has_channels_last, ints
from ..initializer import Normal
from .ranked import Ranked


class _ConvNd(Ranked):
    _sot_is_transposed = False
    output_padding: Any = 0
    _use_cudnn = False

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
        data_format: str = "NCHW",
        *,
        bias: bool = True,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        name, rank = type(self).__name__, self._sot_rank
        if groups < 1 or in_channels % groups or out_channels % groups:
            raise ValueError(
                f"{name}: groups={groups} must divide {in_channels} and {out_channels} channels"
            )
        if padding_mode not in ("zeros", "reflect", "replicate", "circular"):
            raise ValueError(f"{name}: there is no padding_mode {padding_mode!r}")
        self._in_channels, self._out_channels, self._groups = in_channels, out_channels, groups
        self._kernel_size = list(ints(name, "kernel_size", kernel_size, rank))
        self._stride = list(ints(name, "stride", stride, rank))
        self._dilation = list(ints(name, "dilation", dilation, rank))
        self._padding, self._padding_mode, self._data_format = padding, padding_mode, data_format
        self._channel_dim = rank + 1 if has_channels_last(name, data_format) else 1
        self._param_attr, self._bias_attr = weight_attr, bias and bias_attr
        if padding_mode != "zeros":
            sides = ints(name, "padding", padding, rank)[::-1]
            self._reversed_padding_repeated_twice = [n for n in sides for _ in range(2)]
        outer, inner = (out_channels, in_channels)[:: -1 if self._sot_is_transposed else 1]
        spread = Normal(0.0, math.sqrt(2 / (in_channels * math.prod(self._kernel_size) or 1)))
        shape = [outer, inner // groups, *self._kernel_size]
        self.weight = self.create_parameter(
            shape, weight_attr, dtype, False, None if self._sot_is_transposed else spread, device
        )
        self.bias = self.create_parameter([out_channels], self._bias_attr, dtype, True)

    @property
    def _updated_padding(self) -> Any:
        """The zeros that the convolution itself adds."""
        padding = self._padding if self._padding_mode == "zeros" else 0
        return [padding] * self._sot_rank if isinstance(padding, int) else padding

    @_updated_padding.setter
    def _updated_padding(self, padding: Any) -> None:
        self._padding = padding

    def forward(self, x: Tensor) -> Tensor:
        padding, layout = self._padding, self._data_format
        if self._padding_mode != "zeros":
            sides, padding = self._reversed_padding_repeated_twice, 0
            x = F.pad(x, sides, self._padding_mode, data_format=layout)
        convolve = getattr(F, f"conv{self._sot_rank}d")
        settings = self._stride, padding, self._dilation, self._groups, layout
        return convolve(x, self.weight, self.bias, *settings)

    def extra_repr(self) -> str:
        return (
            f"{self._in_channels}, {self._out_channels}, kernel_size={self._kernel_size}, "
            f"stride={self._stride}, padding={self._padding}, groups={self._groups}"
        )


class Conv1D(_ConvNd, rank=1):
    pass


class Conv2D(_ConvNd):
    pass


class Conv3D(_ConvNd, rank=3):
    pass


class _Transposed(_ConvNd):
    _sot_is_transposed = True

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
        self.output_padding = output_padding

    def forward(self, x: Tensor, output_size: Any = None) -> Tensor:
        return getattr(F, f"conv{self._sot_rank}d_transpose")(
            *(x, self.weight, self.bias, self._stride, self._padding),
            output_padding=self.output_padding if output_size is None else 0,
            groups=self._groups,
            dilation=self._dilation,
            output_size=output_size,
            data_format=self._data_format,
        )


class Conv1DTranspose(_Transposed, rank=1):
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


class Conv2DTranspose(_Transposed):
    pass


class Conv3DTranspose(_Transposed, rank=3):
    pass
