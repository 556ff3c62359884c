"""MobileNetV2 (Sandler and others, 2018)."""

from __future__ import annotations

from ... import nn
from ...tensor.core import Tensor
from ..ops import ConvNormActivation
from ._shared import rounded, scaled_builder

# For each stage: how much a block widens, its channels, its blocks, and the first one's stride.
_STAGES = (
    (1, 16, 1, 1),
    (6, 24, 2, 2),
    (6, 32, 3, 2),
    (6, 64, 4, 2),
    (6, 96, 3, 1),
    (6, 160, 3, 2),
    (6, 320, 1, 1),
)


def _unit(inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1) -> nn.Sequential:
    return ConvNormActivation(
        inputs, outputs, size, stride, None, groups, activation_layer=nn.ReLU6
    )


class InvertedResidual(nn.Layer):
    def __init__(self, inputs: int, outputs: int, stride: int, expand_ratio: int) -> None:
        super().__init__()
        wide = inputs * expand_ratio
        self.use_res_connect = stride == 1 and inputs == outputs
        self.conv = nn.Sequential(
            *([_unit(inputs, wide, 1)] if expand_ratio != 1 else []),
            _unit(wide, wide, 3, stride, groups=wide),
            nn.Conv2D(wide, outputs, 1, bias_attr=False),
            nn.BatchNorm2D(outputs),
        )

    def forward(self, x: Tensor) -> Tensor:
        return x + self.conv(x) if self.use_res_connect else self.conv(x)


class MobileNetV2(nn.Layer):
    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.num_classes, self.with_pool = num_classes, with_pool
        channels, self.last_channel = rounded(32 * scale), rounded(1280 * max(scale, 1))
        self.features = nn.Sequential(_unit(3, channels, 3, 2))
        for ratio, width, count, stride in _STAGES:
            for number in range(count):
                inputs, channels = channels, rounded(width * scale)
                self.features.append(
                    InvertedResidual(inputs, channels, 1 if number else stride, ratio)
                )
        self.features.append(_unit(channels, self.last_channel, 1))
        if with_pool:
            self.pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.classifier = nn.Sequential(
                nn.Dropout(0.2), nn.Linear(self.last_channel, num_classes)
            )

    def forward(self, x: Tensor) -> Tensor:
        x = self.features(x)
        x = self.pool2d_avg(x) if self.with_pool else x
        return self.classifier(x.flatten(1)) if self.num_classes > 0 else x


mobilenet_v2 = scaled_builder("mobilenet_v2", MobileNetV2)
