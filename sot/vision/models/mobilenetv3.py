"""MobileNetV3 (Howard and others, 2019)."""

from __future__ import annotations

from typing import Any, NamedTuple

from ... import nn
from ...nn import functional as F
from ...tensor.core import Tensor
from ..ops import ConvNormActivation
from ._shared import rounded, scaled_builder


class _Block(NamedTuple):
    size: int
    wide: int
    outputs: int
    stride: int
    is_gated: bool
    activation: Any = nn.Hardswish


_SMALL = (
    _Block(3, 16, 16, 2, True, nn.ReLU),
    _Block(3, 72, 24, 2, False, nn.ReLU),
    _Block(3, 88, 24, 1, False, nn.ReLU),
    _Block(5, 96, 40, 2, True),
    *[_Block(5, 240, 40, 1, True)] * 2,
    _Block(5, 120, 48, 1, True),
    _Block(5, 144, 48, 1, True),
    _Block(5, 288, 96, 2, True),
    *[_Block(5, 576, 96, 1, True)] * 2,
)
_LARGE = (
    _Block(3, 16, 16, 1, False, nn.ReLU),
    _Block(3, 64, 24, 2, False, nn.ReLU),
    _Block(3, 72, 24, 1, False, nn.ReLU),
    _Block(5, 72, 40, 2, True, nn.ReLU),
    *[_Block(5, 120, 40, 1, True, nn.ReLU)] * 2,
    _Block(3, 240, 80, 2, False),
    _Block(3, 200, 80, 1, False),
    *[_Block(3, 184, 80, 1, False)] * 2,
    _Block(3, 480, 112, 1, True),
    _Block(3, 672, 112, 1, True),
    _Block(5, 672, 160, 2, True),
    *[_Block(5, 960, 160, 1, True)] * 2,
)


def _norm(channels: int) -> nn.Layer:
    return nn.BatchNorm2D(channels, momentum=0.99, epsilon=0.001)


def _unit(activation: Any, *sizes: int, groups: int = 1) -> nn.Layer:
    return ConvNormActivation(*sizes, groups=groups, norm_layer=_norm, activation_layer=activation)  # type: ignore[misc, arg-type]


class _Gate(nn.Layer):
    """Squeeze and excitation: each channel is scaled by what the whole image shows."""

    def __init__(self, channels: int) -> None:
        super().__init__()
        narrow = rounded(channels // 4)
        self.fc1, self.fc2 = nn.Conv2D(channels, narrow, 1), nn.Conv2D(narrow, channels, 1)

    def forward(self, x: Tensor) -> Tensor:
        return x * F.hardsigmoid(self.fc2(F.relu(self.fc1(F.adaptive_avg_pool2d(x, 1)))))


class _InvertedResidual(nn.Layer):
    def __init__(self, inputs: int, block: _Block, scale: float) -> None:
        super().__init__()
        wide, outputs = rounded(block.wide * scale), rounded(block.outputs * scale)
        self.use_res_connect = block.stride == 1 and inputs == outputs
        widens = wide != inputs
        self.expand_conv = _unit(block.activation, inputs, wide, 1) if widens else nn.Identity()
        self.bottleneck_conv = _unit(
            block.activation, wide, wide, block.size, block.stride, groups=wide
        )
        self.mid_se = _Gate(wide) if block.is_gated else nn.Identity()
        self.linear_conv = _unit(None, wide, outputs, 1)

    def forward(self, x: Tensor) -> Tensor:
        out = self.linear_conv(self.mid_se(self.bottleneck_conv(self.expand_conv(x))))
        return x + out if self.use_res_connect else out


class MobileNetV3Small(nn.Layer):
    _BLOCKS: tuple[_Block, ...] = _SMALL
    _HIDDEN = 1024

    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.scale, self.num_classes, self.with_pool = scale, num_classes, with_pool
        channels, hidden = rounded(16 * scale), rounded(self._HIDDEN * scale)
        self.conv, self.blocks = _unit(nn.Hardswish, 3, channels, 3, 2), nn.Sequential()
        for block in self._BLOCKS:
            self.blocks.append(_InvertedResidual(channels, block, scale))
            channels = rounded(block.outputs * scale)
        self.lastconv = _unit(nn.Hardswish, channels, 6 * channels, 1)
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.classifier = nn.Sequential(
                *(nn.Linear(6 * channels, hidden), nn.Hardswish(), nn.Dropout(0.2)),
                nn.Linear(hidden, num_classes),
            )

    def forward(self, x: Tensor) -> Tensor:
        x = self.lastconv(self.blocks(self.conv(x)))
        x = self.avgpool(x) if self.with_pool else x
        return self.classifier(x.flatten(1)) if self.num_classes > 0 else x


class MobileNetV3Large(MobileNetV3Small):
    _BLOCKS, _HIDDEN = _LARGE, 1280


mobilenet_v3_small = scaled_builder("mobilenet_v3_small", MobileNetV3Small)
mobilenet_v3_large = scaled_builder("mobilenet_v3_large", MobileNetV3Large)
