"""ShuffleNet V2 (Ma and others, 2018)."""

from __future__ import annotations

from typing import Any

from ... import nn
from ...nn import functional as F
from ...tensor.core import Tensor
from ...tensor.functions.joining import concat
from ..ops import ConvNormActivation
from ._shared import builder

# For each scale: the channels of the three stages, and of the last convolution.
_WIDTHS = {
    0.25: (24, 48, 96, 512),
    0.33: (32, 64, 128, 512),
    0.5: (48, 96, 192, 1024),
    1.0: (116, 232, 464, 1024),
    1.5: (176, 352, 704, 1024),
    2.0: (224, 488, 976, 2048),
}
_ACTIVATIONS = {"relu": nn.ReLU, "swish": nn.Swish, None: None}


def _pointwise(inputs: int, outputs: int, activation: Any) -> nn.Layer:
    return ConvNormActivation(inputs, outputs, 1, activation_layer=activation)


def _depthwise(channels: int, stride: int) -> nn.Layer:
    return ConvNormActivation(channels, channels, 3, stride, groups=channels, activation_layer=None)


class _Block(nn.Layer):
    """Changes half of the channels."""

    def __init__(self, half: int, activation: Any) -> None:
        super().__init__()
        self._conv_pw, self._conv_dw = _pointwise(half, half, activation), _depthwise(half, 1)
        self._conv_linear = _pointwise(half, half, activation)

    def forward(self, x: Tensor) -> Tensor:
        kept, changed = x.split(2, 1)
        changed = self._conv_linear(self._conv_dw(self._conv_pw(changed)))
        return F.channel_shuffle(concat([kept, changed], 1), 2)


class _HalvingBlock(nn.Layer):
    def __init__(self, inputs: int, half: int, activation: Any) -> None:
        super().__init__()
        self._conv_dw_1 = _depthwise(inputs, 2)
        self._conv_linear_1 = _pointwise(inputs, half, activation)
        self._conv_pw_2, self._conv_dw_2 = _pointwise(inputs, half, activation), _depthwise(half, 2)
        self._conv_linear_2 = _pointwise(half, half, activation)

    def forward(self, x: Tensor) -> Tensor:
        first = self._conv_linear_1(self._conv_dw_1(x))
        second = self._conv_linear_2(self._conv_dw_2(self._conv_pw_2(x)))
        return F.channel_shuffle(concat([first, second], 1), 2)


class ShuffleNetV2(nn.Layer):
    def __init__(
        self,
        scale: float = 1.0,
        act: str | None = "relu",
        num_classes: int = 1000,
        with_pool: bool = True,
    ) -> None:
        super().__init__()
        if scale not in _WIDTHS or act not in _ACTIVATIONS:
            raise ValueError(
                f"scale must be one of {list(_WIDTHS)}, and act of {list(_ACTIVATIONS)}"
            )
        self.scale, self.num_classes, self.with_pool = scale, num_classes, with_pool
        (*widths, last), activation, channels = _WIDTHS[scale], _ACTIVATIONS[act], 24
        self._conv1 = ConvNormActivation(3, channels, 3, 2, activation_layer=activation)
        self._max_pool, self._block_list = nn.MaxPool2D(3, 2, 1), []
        for stage, width, count in zip((2, 3, 4), widths, (4, 8, 4), strict=True):
            first = _HalvingBlock(channels, width // 2, activation)
            others = [_Block(width // 2, activation) for _ in range(count - 1)]
            for number, block in enumerate([first, *others], 1):
                self._block_list.append(self.add_sublayer(f"{stage}_{number}", block))
            channels = width
        self._last_conv = _pointwise(channels, last, activation)
        if with_pool:
            self._pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self._fc = nn.Linear(last, num_classes)

    def forward(self, inputs: Tensor) -> Tensor:
        x = self._max_pool(self._conv1(inputs))
        for block in self._block_list:
            x = block(x)
        x = self._pool2d_avg(self._last_conv(x)) if self.with_pool else self._last_conv(x)
        return self._fc(x.flatten(1)) if self.num_classes > 0 else x


(
    shufflenet_v2_x0_25,
    shufflenet_v2_x0_33,
    shufflenet_v2_x0_5,
    shufflenet_v2_x1_0,
    shufflenet_v2_x1_5,
    shufflenet_v2_x2_0,
) = (builder(f"shufflenet_v2_x{scale}".replace(".", "_"), ShuffleNetV2, scale) for scale in _WIDTHS)
shufflenet_v2_swish = builder("shufflenet_v2_swish", ShuffleNetV2, act="swish")
