"""Activations, as layers."""

from __future__ import annotations

from typing import Any

from ...tensor.core import Tensor
from .. import functional as F
from ..initializer import Constant
from ..layer import Layer
from .configured import Configured


class ReLU(Configured, function=F.relu):
    def forward(self, x: Tensor) -> Tensor:
        return F.relu(x)


class ReLU6(Configured, function=F.relu6):
    def forward(self, x: Tensor) -> Tensor:
        return F.relu6(x)


class LeakyReLU(Configured, function=F.leaky_relu):
    def forward(self, x: Tensor) -> Tensor:
        return F.leaky_relu(x, self.negative_slope)


class ThresholdedReLU(Configured, function=F.thresholded_relu):
    def forward(self, x: Tensor) -> Tensor:
        return F.thresholded_relu(x, self.threshold, self.value)


class ELU(Configured, function=F.elu):
    def forward(self, x: Tensor) -> Tensor:
        return F.elu(x, self.alpha)


class CELU(Configured, function=F.celu):
    def forward(self, x: Tensor) -> Tensor:
        return F.celu(x, self.alpha)


class SELU(Configured, function=F.selu):
    def forward(self, x: Tensor) -> Tensor:
        return F.selu(x, self.scale, self.alpha)


class GELU(Configured, function=F.gelu):
    def forward(self, x: Tensor) -> Tensor:
        return F.gelu(x, self.approximate)


class Sigmoid(Configured, function=F.sigmoid):
    def forward(self, x: Tensor) -> Tensor:
        return F.sigmoid(x)


class Silu(Configured, function=F.silu):
    def forward(self, x: Tensor) -> Tensor:
        return F.silu(x)


class Swish(Configured, function=F.swish):
    def forward(self, x: Tensor) -> Tensor:
        return F.swish(x)


class Tanh(Configured, function=F.tanh):
    def forward(self, x: Tensor) -> Tensor:
        return F.tanh(x)


class Hardtanh(Configured, function=F.hardtanh):
    def forward(self, x: Tensor) -> Tensor:
        return F.hardtanh(x, self.min, self.max)


class Hardsigmoid(Configured, function=F.hardsigmoid):
    def forward(self, x: Tensor) -> Tensor:
        return F.hardsigmoid(x, self.slope, self.offset)


class Hardswish(Configured, function=F.hardswish):
    def forward(self, x: Tensor) -> Tensor:
        return F.hardswish(x)


class Hardshrink(Configured, function=F.hardshrink):
    def forward(self, x: Tensor) -> Tensor:
        return F.hardshrink(x, self.threshold)


class Softshrink(Configured, function=F.softshrink):
    def forward(self, x: Tensor) -> Tensor:
        return F.softshrink(x, self.threshold)


class Tanhshrink(Configured, function=F.tanhshrink):
    def forward(self, x: Tensor) -> Tensor:
        return F.tanhshrink(x)


class Softsign(Configured, function=F.softsign):
    def forward(self, x: Tensor) -> Tensor:
        return F.softsign(x)


class LogSigmoid(Configured, function=F.log_sigmoid):
    def forward(self, x: Tensor) -> Tensor:
        return F.log_sigmoid(x)


class Softplus(Configured, function=F.softplus):
    def forward(self, x: Tensor) -> Tensor:
        return F.softplus(x, self.beta, self.threshold)


class Mish(Configured, function=F.mish):
    def forward(self, x: Tensor) -> Tensor:
        return F.mish(x)


class GLU(Configured, function=F.glu):
    def forward(self, x: Tensor) -> Tensor:
        return F.glu(x, self.axis)


class Softmax(Configured, function=F.softmax):
    def forward(self, x: Tensor) -> Tensor:
        return F.softmax(x, self.axis, self.dtype)


class LogSoftmax(Configured, function=F.log_softmax):
    def forward(self, x: Tensor) -> Tensor:
        return F.log_softmax(x, self.axis, self.dtype)


class PReLU(Layer):
    def __init__(
        self,
        num_parameters: int = 1,
        init: float = 0.25,
        weight_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self._weight = self.create_parameter(
            [num_parameters], weight_attr, default_initializer=Constant(init)
        )
        self.data_format = data_format

    def forward(self, x: Tensor) -> Tensor:
        return F.prelu(x, self._weight, self.data_format)
