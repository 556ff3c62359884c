"""MobileNet (Howard and others, 2017)."""

from __future__ import annotations

from ... import nn
from ...tensor.core import Tensor
from ..ops import ConvNormActivation
from ._shared import named, scaled_builder

# For each block: its channels and its stride.
_BLOCKS = {
    "conv2_1": (64, 1),
    "conv2_2": (128, 2),
    "conv3_1": (128, 1),
    "conv3_2": (256, 2),
    "conv4_1": (256, 1),
    "conv4_2": (512, 2),
    **{f"conv5_{number}": (512, 1) for number in range(1, 6)},
    "conv5_6": (1024, 2),
    "conv6": (1024, 1),
}


class MobileNetV1(nn.Layer):
    def __init__(self, scale: float = 1.0, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.scale, self.num_classes, self.with_pool = scale, num_classes, with_pool
        channels = int(32 * scale)
        self.conv1, self.dwsl = ConvNormActivation(3, channels, 3, 2), []
        for name, (width, stride) in _BLOCKS.items():
            inputs, channels = channels, int(width * scale)
            block = named(
                _depthwise_conv=ConvNormActivation(inputs, inputs, 3, stride, groups=inputs),
                _pointwise_conv=ConvNormActivation(inputs, channels, 1),
            )
            self.dwsl.append(self.add_sublayer(name, block))
        if with_pool:
            self.pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.fc = nn.Linear(channels, num_classes)

    def forward(self, x: Tensor) -> Tensor:
        x = self.conv1(x)
        for block in self.dwsl:
            x = block(x)
        x = self.pool2d_avg(x) if self.with_pool else x
        return self.fc(x.flatten(1)) if self.num_classes > 0 else x


mobilenet_v1 = scaled_builder("mobilenet_v1", MobileNetV1)
