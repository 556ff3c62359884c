"""DenseNet (Huang and others, 2017)."""

from __future__ import annotations

from ... import nn
from ...tensor.core import Tensor
from ...tensor.functions.joining import concat
from ._shared import builder, named, scaling_dropout

# For each depth: the first channels, how many each layer adds, and the layers of each block.
_DEPTHS = {
    121: (64, 32, (6, 12, 24, 16)),
    161: (96, 48, (6, 12, 36, 24)),
    169: (64, 32, (6, 12, 32, 32)),
    201: (64, 32, (6, 12, 48, 32)),
    264: (64, 32, (6, 12, 64, 48)),
}


def _unit(inputs: int, outputs: int, size: int) -> nn.Sequential:
    norm = nn.BatchNorm(inputs, act="relu")
    return named(
        _batch_norm=norm, _conv=nn.Conv2D(inputs, outputs, size, 1, size // 2, bias_attr=False)
    )


class _DenseLayer(nn.Layer):
    def __init__(self, inputs: int, growth: int, widening: int, dropout: float) -> None:
        super().__init__()
        self.bn_ac_func1 = _unit(inputs, widening * growth, 1)
        self.bn_ac_func2 = _unit(widening * growth, growth, 3)
        self.dropout_func = scaling_dropout(dropout) if dropout else nn.Identity()

    def forward(self, x: Tensor) -> Tensor:
        return concat([x, self.dropout_func(self.bn_ac_func2(self.bn_ac_func1(x)))], 1)


class DenseNet(nn.Layer):
    def __init__(
        self,
        layers: int = 121,
        bn_size: int = 4,
        dropout: float = 0.0,
        num_classes: int = 1000,
        with_pool: bool = True,
    ) -> None:
        super().__init__()
        if layers not in _DEPTHS:
            raise ValueError(f"layers must be one of {list(_DEPTHS)}, not {layers}")
        self.num_classes, self.with_pool = num_classes, with_pool
        channels, growth, counts = _DEPTHS[layers]
        first = nn.Conv2D(3, channels, 7, 2, 3, bias_attr=False)
        self.conv1_func = named(_conv=first, _batch_norm=nn.BatchNorm(channels, act="relu"))
        self.pool2d_max = nn.MaxPool2D(3, 2, 1)
        self._stages = []
        for stage, count in enumerate(counts, 2):
            block = {
                f"conv{stage}_{n + 1}": _DenseLayer(channels + n * growth, growth, bn_size, dropout)
                for n in range(count)
            }
            self._stages.append(self.add_sublayer(f"db_conv_{stage}", named(**block)))
            channels += count * growth
            if stage < 5:
                narrowing = _unit(channels, channels // 2, 1)
                transition = named(conv_ac_func=narrowing, pool2d_avg=nn.AvgPool2D(2, 2))
                self._stages.append(self.add_sublayer(f"tr_conv{stage}_blk", transition))
                channels //= 2
        self.batch_norm = nn.BatchNorm(channels, act="relu")
        if with_pool:
            self.pool2d_avg = nn.AdaptiveAvgPool2D(1)
        if num_classes > 0:
            self.out = nn.Linear(channels, num_classes)

    def forward(self, input: Tensor) -> Tensor:
        x = self.pool2d_max(self.conv1_func(input))
        for stage in self._stages:
            x = stage(x)
        x = self.pool2d_avg(self.batch_norm(x)) if self.with_pool else self.batch_norm(x)
        return self.out(x.flatten(1)) if self.num_classes > 0 else x


densenet121, densenet161, densenet169, densenet201, densenet264 = (
    builder(f"densenet{depth}", DenseNet, depth) for depth in _DEPTHS
)
