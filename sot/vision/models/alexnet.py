"""AlexNet (Krizhevsky and others, 2012), for images of 224 by 224."""

from __future__ import annotations

from typing import Any

from ... import nn
from ...nn import functional as F
from ...tensor.core import Tensor
from ._shared import builder, named, scaling_dropout


def _pooled(*sizes: Any) -> nn.Sequential:
    return named(_conv=nn.Conv2D(*sizes), relu=nn.ReLU(), _pool=nn.MaxPool2D(3, 2))


class AlexNet(nn.Layer):
    def __init__(self, num_classes: int = 1000) -> None:
        super().__init__()
        self.num_classes = num_classes
        self._conv1, self._conv2 = _pooled(3, 64, 11, 4, 2), _pooled(64, 192, 5, 1, 2)
        self._conv3, self._conv4 = nn.Conv2D(192, 384, 3, 1, 1), nn.Conv2D(384, 256, 3, 1, 1)
        self._conv5 = _pooled(256, 256, 3, 1, 1)
        if num_classes > 0:
            self._drop1, self._fc6 = scaling_dropout(0.5), nn.Linear(256 * 6 * 6, 4096)
            self._drop2, self._fc7 = scaling_dropout(0.5), nn.Linear(4096, 4096)
            self._fc8 = nn.Linear(4096, num_classes)

    def forward(self, inputs: Tensor) -> Tensor:
        x = F.relu(self._conv3(self._conv2(self._conv1(inputs))))
        x = self._conv5(F.relu(self._conv4(x)))
        if self.num_classes <= 0:
            return x
        x = F.relu(self._fc6(self._drop1(x.flatten(1))))
        return self._fc8(F.relu(self._fc7(self._drop2(x))))


alexnet = builder("alexnet", AlexNet)
