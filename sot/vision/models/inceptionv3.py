"""Inception-v3 (Szegedy and others, 2015), for images of 75 by 75 or more."""

from __future__ import annotations

from typing import Any

from ... import nn
from ...tensor.core import Tensor
from ...tensor.functions.joining import concat
from ..ops import ConvNormActivation
from ._shared import builder, named, scaling_dropout

_ACROSS, _DOWN = (1, 7), (7, 1)
_HALVING = "halving"  # 3 by 3, with a stride of 2 and no padding


def _unit(inputs: int, outputs: int, size: Any) -> nn.Layer:
    if size == _HALVING:
        return ConvNormActivation(inputs, outputs, 3, 2, 0)
    return ConvNormActivation(inputs, outputs, size)


class _Block(nn.Layer):
    """Branches side by side, and last one that pools.

    A branch is a list of steps, each the channels and then the size of a convolution. A step with
    two sizes is two convolutions side by side. Without `pooled` channels it halves the image.
    """

    def __init__(self, inputs: int, pooled: int | None, **branches: list[tuple[Any, ...]]) -> None:
        super().__init__()
        self.channels, self._branches = pooled or inputs, []
        for branch, steps in branches.items():
            channels, rows = inputs, []
            for number, (outputs, *sizes) in enumerate(steps, 1):
                name = f"{branch}_{number}" if len(steps) > 1 else branch
                units = zip(("a", "b") if len(sizes) > 1 else ("",), sizes, strict=True)
                rows.append(
                    [
                        self.add_sublayer(name + side, _unit(channels, outputs, size))
                        for side, size in units
                    ]
                )
                channels = outputs * len(sizes)
            self._branches.append(rows)
            self.channels += channels
        self.branch_pool = nn.AvgPool2D(3, 1, 1, exclusive=False) if pooled else nn.MaxPool2D(3, 2)
        self.branch_pool_conv = _unit(inputs, pooled, 1) if pooled else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        results = []
        for rows in self._branches:
            parts = [x]
            for row in rows:
                parts = [unit(parts[0]) for unit in row]
            results += parts
        return concat([*results, self.branch_pool_conv(self.branch_pool(x))], 1)


def _blocks() -> list[_Block]:
    blocks: list[_Block] = []

    def add(pooled: int | None, **branches: list[tuple[Any, ...]]) -> None:
        blocks.append(_Block(blocks[-1].channels if blocks else 192, pooled, **branches))

    for pooled in 32, 64, 64:
        add(
            pooled,
            branch1x1=[(64, 1)],
            branch5x5=[(48, 1), (64, 5)],
            branch3x3dbl=[(64, 1), (96, 3), (96, 3)],
        )
    add(None, branch3x3=[(384, _HALVING)], branch3x3dbl=[(64, 1), (96, 3), (96, _HALVING)])
    for n in 128, 160, 160, 192:
        add(
            192,
            branch1x1=[(192, 1)],
            branch7x7=[(n, 1), (n, _ACROSS), (192, _DOWN)],
            branch7x7dbl=[(n, 1), (n, _DOWN), (n, _ACROSS), (n, _DOWN), (192, _ACROSS)],
        )
    add(
        None,
        branch3x3=[(192, 1), (320, _HALVING)],
        branch7x7x3=[(192, 1), (192, _ACROSS), (192, _DOWN), (192, _HALVING)],
    )
    for _ in range(2):
        forked = 384, (1, 3), (3, 1)
        add(
            192,
            branch1x1=[(320, 1)],
            branch3x3=[(384, 1), forked],
            branch3x3dbl=[(448, 1), (384, 3), forked],
        )
    return blocks


class InceptionV3(nn.Layer):
    def __init__(self, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.num_classes, self.with_pool = num_classes, with_pool
        self.inception_stem = named(
            conv_1a_3x3=_unit(3, 32, _HALVING),
            conv_2a_3x3=ConvNormActivation(32, 32, padding=0),
            conv_2b_3x3=_unit(32, 64, 3),
            max_pool=nn.MaxPool2D(3, 2),
            conv_3b_1x1=_unit(64, 80, 1),
            conv_4a_3x3=ConvNormActivation(80, 192, padding=0),
            last_pool=nn.MaxPool2D(3, 2),
        )
        self.inception_block_list = nn.Sequential(*_blocks())
        if with_pool:
            self.avg_pool = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.dropout, self.fc = scaling_dropout(0.2), nn.Linear(2048, num_classes)

    def forward(self, x: Tensor) -> Tensor:
        x = self.inception_block_list(self.inception_stem(x))
        x = self.avg_pool(x) if self.with_pool else x
        return self.fc(self.dropout(x.flatten(1))) if self.num_classes > 0 else x


inception_v3 = builder("inception_v3", InceptionV3)
