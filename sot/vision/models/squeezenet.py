"""SqueezeNet (Iandola and others, 2016)."""

from __future__ import annotations

from ... import nn
from ...nn import functional as F
from ...tensor.core import Tensor
from ...tensor.functions.joining import concat
from ._shared import builder, named, scaling_dropout

# For each version: the first convolution, and the blocks after which the image is pooled.
_VERSIONS = {"1.0": ((3, 96, 7, 2, 0), (3, 7)), "1.1": ((3, 64, 3, 2, 1), (2, 4))}


class _Fire(nn.Layer):
    def __init__(self, inputs: int, squeezed: int) -> None:
        super().__init__()
        self._conv = named(_conv=nn.Conv2D(inputs, squeezed, 1), relu=nn.ReLU())
        self._conv_path1 = named(_conv=nn.Conv2D(squeezed, 4 * squeezed, 1))
        self._conv_path2 = named(_conv=nn.Conv2D(squeezed, 4 * squeezed, 3, padding=1))

    def forward(self, x: Tensor) -> Tensor:
        x = self._conv(x)
        return F.relu(concat([self._conv_path1(x), self._conv_path2(x)], 1))


class SqueezeNet(nn.Layer):
    def __init__(self, version: str, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        if version not in _VERSIONS:
            raise ValueError(f"the version must be '1.0' or '1.1', not {version!r}")
        self.version, self.num_classes, self.with_pool = version, num_classes, with_pool
        first, self._pooled_after = _VERSIONS[version]
        self._conv, self._pool, channels = nn.Conv2D(*first), nn.MaxPool2D(3, 2), first[1]
        self._fires = []
        for number, squeezed in enumerate((16, 16, 32, 32, 48, 48, 64, 64), 1):
            self._fires.append(self.add_sublayer(f"_conv{number}", _Fire(channels, squeezed)))
            channels = 8 * squeezed
        if num_classes > 0:
            self._drop, self._conv9 = scaling_dropout(0.5), nn.Conv2D(512, num_classes, 1)

    def forward(self, inputs: Tensor) -> Tensor:
        x = self._pool(F.relu(self._conv(inputs)))
        for number, fire in enumerate(self._fires, 1):
            x = self._pool(fire(x)) if number in self._pooled_after else fire(x)
        x = self._conv9(self._drop(x)) if self.num_classes > 0 else x
        return F.relu(x).mean([2, 3]) if self.with_pool else x


squeezenet1_0 = builder("squeezenet1_0", SqueezeNet, "1.0")
squeezenet1_1 = builder("squeezenet1_1", SqueezeNet, "1.1")
