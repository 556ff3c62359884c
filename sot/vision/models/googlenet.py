"""GoogLeNet (Szegedy and others, 2014), for images of 224 by 224."""

from __future__ import annotations

from ... import nn
from ...nn import functional as F
from ...tensor.core import Tensor
from ...tensor.functions.joining import concat
from ._shared import builder, named, scaling_dropout

# The channels of each block's branches: 1x1, before and after 3x3, before and after 5x5, pooling.
_BLOCKS = {
    "3a": (64, 96, 128, 16, 32, 32),
    "3b": (128, 128, 192, 32, 96, 64),
    "4a": (192, 96, 208, 16, 48, 64),
    "4b": (160, 112, 224, 24, 64, 64),
    "4c": (128, 128, 256, 24, 64, 64),
    "4d": (112, 144, 288, 32, 64, 64),
    "4e": (256, 160, 320, 32, 128, 128),
    "5a": (256, 160, 320, 32, 128, 128),
    "5b": (384, 192, 384, 48, 128, 128),
}


def _conv(inputs: int, outputs: int, size: int = 1, stride: int = 1) -> nn.Sequential:
    return named(_conv=nn.Conv2D(inputs, outputs, size, stride, size // 2, bias_attr=False))


class _Inception(nn.Layer):
    def __init__(self, inputs: int, widths: tuple[int, ...]) -> None:
        super().__init__()
        one, to_three, three, to_five, five, pooled = widths
        self.channels, self._conv1 = one + three + five + pooled, _conv(inputs, one)
        self._conv3r, self._conv3 = _conv(inputs, to_three), _conv(to_three, three, 3)
        self._conv5r, self._conv5 = _conv(inputs, to_five), _conv(to_five, five, 5)
        self._pool, self._convprj = nn.MaxPool2D(3, 1, 1), _conv(inputs, pooled)

    def forward(self, x: Tensor) -> Tensor:
        wide = self._conv3(self._conv3r(x)), self._conv5(self._conv5r(x))
        return F.relu(concat([self._conv1(x), *wide, self._convprj(self._pool(x))], 1))


class GoogLeNet(nn.Layer):
    """It gives three predictions: the main one, and two from the middle that help training."""

    def __init__(self, num_classes: int = 1000, with_pool: bool = True) -> None:
        super().__init__()
        self.num_classes, self.with_pool = num_classes, with_pool
        self._conv, self._pool = _conv(3, 64, 7, 2), nn.MaxPool2D(3, 2)
        self._conv_1, self._conv_2, channels = _conv(64, 64), _conv(64, 192, 3), 192
        for name, widths in _BLOCKS.items():
            channels = self.add_sublayer(f"_ince{name}", _Inception(channels, widths)).channels
        if num_classes > 0:
            self._drop, self._fc_out = scaling_dropout(0.4), nn.Linear(1024, num_classes)
            self._conv_o1, self._fc_o1 = _conv(512, 128), nn.Linear(1152, 1024)
            self._drop_o1, self._out1 = scaling_dropout(0.7), nn.Linear(1024, num_classes)
            self._conv_o2, self._fc_o2 = _conv(528, 128), nn.Linear(1152, 1024)
            self._drop_o2, self._out2 = scaling_dropout(0.7), nn.Linear(1024, num_classes)

    def _through(self, blocks: str, x: Tensor) -> Tensor:
        for name in blocks.split():
            x = getattr(self, f"_ince{name}")(x)
        return x

    def forward(self, inputs: Tensor) -> tuple[Tensor, Tensor, Tensor]:
        x = self._pool(self._conv_2(self._conv_1(self._pool(self._conv(inputs)))))
        early = self._through("4a", self._pool(self._through("3a 3b", x)))
        later = self._through("4b 4c 4d", early)
        x = self._through("5a 5b", self._pool(self._through("4e", later)))
        if self.with_pool:
            x = F.adaptive_avg_pool2d(x, 1)
            early, later = F.avg_pool2d(early, 5, 3), F.avg_pool2d(later, 5, 3)
        if self.num_classes <= 0:
            return x, early, later
        return (
            self._fc_out(self._drop(x).flatten(1)),
            self._out1(self._drop_o1(F.relu(self._fc_o1(self._conv_o1(early).flatten(1))))),
            self._out2(self._drop_o2(self._fc_o2(self._conv_o2(later).flatten(1)))),
        )


googlenet = builder("googlenet", GoogLeNet)
