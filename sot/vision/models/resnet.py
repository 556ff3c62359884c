"""Residual networks (He and others, 2015)."""

from __future__ import annotations

from typing import Any

from ... import nn
from ...tensor.core import Tensor
from ._shared import builder

_BLOCKS_BY_DEPTH = {
    18: (2, 2, 2, 2),
    34: (3, 4, 6, 3),
    50: (3, 4, 6, 3),
    101: (3, 4, 23, 3),
    152: (3, 8, 36, 3),
}


def _conv(
    inputs: int, outputs: int, size: int, stride: int = 1, groups: int = 1, dilation: int = 1
) -> nn.Conv2D:
    padding = size // 2 * dilation
    return nn.Conv2D(inputs, outputs, size, stride, padding, dilation, groups, bias_attr=False)


class BasicBlock(nn.Layer):
    expansion = 1

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Layer | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: Any = None,
    ) -> None:
        super().__init__()
        norm = norm_layer or nn.BatchNorm2D
        if (groups, base_width, dilation) != (1, 64, 1):
            raise ValueError("only a BottleneckBlock can have groups, a dilation or another width")
        self.conv1, self.bn1 = _conv(inplanes, planes, 3, stride), norm(planes)
        self.relu = nn.ReLU()
        self.conv2, self.bn2 = _conv(planes, planes, 3), norm(planes)
        self.downsample = downsample

    def forward(self, x: Tensor) -> Tensor:
        out = self.bn2(self.conv2(self.relu(self.bn1(self.conv1(x)))))
        return self.relu(out + (x if self.downsample is None else self.downsample(x)))


class BottleneckBlock(nn.Layer):
    expansion = 4

    def __init__(
        self,
        inplanes: int,
        planes: int,
        stride: int = 1,
        downsample: nn.Layer | None = None,
        groups: int = 1,
        base_width: int = 64,
        dilation: int = 1,
        norm_layer: Any = None,
    ) -> None:
        super().__init__()
        norm = norm_layer or nn.BatchNorm2D
        width, outputs = planes * base_width // 64 * groups, planes * self.expansion
        self.conv1, self.bn1 = _conv(inplanes, width, 1), norm(width)
        self.conv2, self.bn2 = _conv(width, width, 3, stride, groups, dilation), norm(width)
        self.conv3, self.bn3 = _conv(width, outputs, 1), norm(outputs)
        self.relu = nn.ReLU()
        self.downsample = downsample

    def forward(self, x: Tensor) -> Tensor:
        out = self.relu(self.bn1(self.conv1(x)))
        out = self.bn3(self.conv3(self.relu(self.bn2(self.conv2(out)))))
        return self.relu(out + (x if self.downsample is None else self.downsample(x)))


class ResNet(nn.Layer):
    """With `num_classes=0` it returns the features."""

    def __init__(
        self,
        block: Any,
        depth: int = 50,
        width: int = 64,
        num_classes: int = 1000,
        with_pool: bool = True,
        groups: int = 1,
    ) -> None:
        super().__init__()
        if depth not in _BLOCKS_BY_DEPTH:
            raise ValueError(f"the depth must be one of {list(_BLOCKS_BY_DEPTH)}, not {depth}")
        self.num_classes, self.with_pool = num_classes, with_pool
        self.conv1, self.bn1, self.relu = _conv(3, 64, 7, 2), nn.BatchNorm2D(64), nn.ReLU()
        self.maxpool = nn.MaxPool2D(3, 2, 1)
        self.inplanes, self.dilation, self.groups, self.base_width = 64, 1, groups, width
        self._norm_layer = nn.BatchNorm2D
        self.layer1, self.layer2, self.layer3, self.layer4 = (
            self._make_layer(block, 64 << number, count, 2 if number else 1)
            for number, count in enumerate(_BLOCKS_BY_DEPTH[depth])
        )
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D((1, 1))
        if num_classes > 0:
            self.fc = nn.Linear(self.inplanes, num_classes)

    def _make_layer(
        self, block: Any, planes: int, blocks: int, stride: int = 1, dilate: bool = False
    ) -> nn.Sequential:
        """The next stage. Subclasses rebuild stages with it, after they reset `inplanes`."""
        inputs, earlier_dilation, shortcut = self.inplanes, self.dilation, None
        self.inplanes = outputs = planes * block.expansion
        if dilate:
            self.dilation, stride = self.dilation * stride, 1
        if stride != 1 or inputs != outputs:
            shortcut = nn.Sequential(_conv(inputs, outputs, 1, stride), self._norm_layer(outputs))
        shared = {
            "groups": self.groups,
            "base_width": self.base_width,
            "norm_layer": self._norm_layer,
        }
        first = block(inputs, planes, stride, shortcut, dilation=earlier_dilation, **shared)
        return nn.Sequential(first, *(block(outputs, planes, **shared) for _ in range(blocks - 1)))

    def forward(self, x: Tensor) -> Tensor:
        x = self.maxpool(self.relu(self.bn1(self.conv1(x))))
        x = self.layer4(self.layer3(self.layer2(self.layer1(x))))
        x = self.avgpool(x) if self.with_pool else x
        return self.fc(x.flatten(1)) if self.num_classes > 0 else x


resnet18, resnet34 = (builder(f"resnet{n}", ResNet, BasicBlock, n) for n in (18, 34))
resnet50, resnet101, resnet152 = (
    builder(f"resnet{n}", ResNet, BottleneckBlock, n) for n in (50, 101, 152)
)
(
    (resnext50_32x4d, resnext101_32x4d, resnext152_32x4d),
    (resnext50_64x4d, resnext101_64x4d, resnext152_64x4d),
) = (
    [
        builder(f"resnext{n}_{groups}x4d", ResNet, BottleneckBlock, n, groups=groups, width=4)
        for n in (50, 101, 152)
    ]
    for groups in (32, 64)
)
wide_resnet50_2, wide_resnet101_2 = (
    builder(f"wide_resnet{n}_2", ResNet, BottleneckBlock, n, width=128) for n in (50, 101)
)
