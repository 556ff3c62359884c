"""VGG (Simonyan and Zisserman, 2014)."""

from __future__ import annotations

from typing import Any

from ... import nn
from ...tensor.core import Tensor
from ._shared import refuse_pretrained

_WIDTHS = 64, 128, 256, 512, 512
_CONVOLUTIONS_BY_DEPTH = {
    11: (1, 1, 2, 2, 2),
    13: (2, 2, 2, 2, 2),
    16: (2, 2, 3, 3, 3),
    19: (2, 2, 4, 4, 4),
}


class VGG(nn.Layer):
    def __init__(self, features: nn.Layer, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.features, self.num_classes, self.with_pool = features, num_classes, with_pool
        if with_pool:
            self.avgpool = nn.AdaptiveAvgPool2D((7, 7))
        if num_classes > 0:
            self.classifier = nn.Sequential(
                *(nn.Linear(512 * 7 * 7, 4096), nn.ReLU(), nn.Dropout()),
                *(nn.Linear(4096, 4096), nn.ReLU(), nn.Dropout()),
                nn.Linear(4096, num_classes),
            )

    def forward(self, x: Tensor) -> Tensor:
        x = self.avgpool(self.features(x)) if self.with_pool else self.features(x)
        return self.classifier(x.flatten(1)) if self.num_classes > 0 else x


def _builder(depth: int) -> Any:
    def build(pretrained: bool = False, batch_norm: bool = False, **options: Any) -> VGG:
        refuse_pretrained(pretrained)
        layers: list[nn.Layer] = []
        channels = 3
        for width, count in zip(_WIDTHS, _CONVOLUTIONS_BY_DEPTH[depth], strict=True):
            for _ in range(count):
                norm = [nn.BatchNorm2D(width)] if batch_norm else []
                layers += [nn.Conv2D(channels, width, 3, padding=1), *norm, nn.ReLU()]
                channels = width
            layers.append(nn.MaxPool2D(2, 2))
        return VGG(nn.Sequential(*layers), **options)

    build.__name__ = build.__qualname__ = f"vgg{depth}"
    return build


vgg11, vgg13, vgg16, vgg19 = map(_builder, _CONVOLUTIONS_BY_DEPTH)
