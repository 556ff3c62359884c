"""Activations, as layers."""

from __future__ import annotations

from typing import Any

from ...tensor.core import Tensor
from ...tensor.functions.arguments import require
from .. import functional as F
from ..initializer import Constant
from ..layer import Layer
from .configured import Configured


class ReLU(Configured, function=F.relu, keeps="_name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.relu(x)


class ReLU6(Configured, function=F.relu6, keeps="_name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.relu6(x)


class LeakyReLU(Configured, function=F.leaky_relu, keeps="_negative_slope _name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.leaky_relu(x, self._negative_slope)


class ThresholdedReLU(Configured, function=F.thresholded_relu, keeps="_threshold _value _name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.thresholded_relu(x, self._threshold, self._value)


class ELU(Configured, function=F.elu, keeps="_alpha _name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.elu(x, self._alpha)


class CELU(Configured, function=F.celu, keeps="_alpha _name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.celu(x, self._alpha)


class SELU(Configured, function=F.selu, keeps="_scale _alpha _name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.selu(x, self._scale, self._alpha)


class GELU(Configured, function=F.gelu, keeps="_approximate _name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.gelu(x, self._approximate)


class Sigmoid(Configured, function=F.sigmoid, keeps="name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.sigmoid(x)


class Silu(Configured, function=F.silu, keeps="_inplace _name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.silu(x, self._inplace)


class Swish(Configured, function=F.swish, keeps="_name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.swish(x)


class Tanh(Configured, function=F.tanh, keeps="_name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.tanh(x)


class Hardtanh(Configured, function=F.hardtanh, keeps="_min _max _name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.hardtanh(x, self._min, self._max)


class Hardsigmoid(Configured, function=F.hardsigmoid, keeps="name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.hardsigmoid(x)


class Hardswish(Configured, function=F.hardswish, keeps="_name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.hardswish(x)


class Hardshrink(Configured, function=F.hardshrink, keeps="_threshold _name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.hardshrink(x, self._threshold)


class Softshrink(Configured, function=F.softshrink, keeps="_threshold _name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.softshrink(x, self._threshold)


class Tanhshrink(Configured, function=F.tanhshrink, keeps="_name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.tanhshrink(x)


class Softsign(Configured, function=F.softsign, keeps="_name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.softsign(x)


class LogSigmoid(Configured, function=F.log_sigmoid, keeps="_name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.log_sigmoid(x)


class Softplus(Configured, function=F.softplus, keeps="_beta _threshold _name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.softplus(x, self._beta, self._threshold)


class Mish(Configured, function=F.mish, keeps="_name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.mish(x)


class GLU(Configured, function=F.glu, keeps="_axis _name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.glu(x, self._axis)


class Softmax(Configured, function=F.softmax, keeps="_axis _name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.softmax(x, self._axis)


class LogSoftmax(Configured, function=F.log_softmax, keeps="_axis _name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.log_softmax(x, self._axis)


class Maxout(Configured, function=F.maxout, keeps="_groups _axis _name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.maxout(x, self._groups, self._axis)


class RReLU(Configured, function=F.rrelu, keeps="_lower _upper _name"):
    def forward(self, x: Tensor) -> Tensor:
        return F.rrelu(x, self._lower, self._upper, self.training)


class Softmax2D(Configured, function=F.softmax, keeps="_name"):
    """Over the channels of each pixel."""

    def forward(self, x: Tensor) -> Tensor:
        require(x.ndim in (3, 4), "Softmax2D", "the input must have 3 or 4 axes", x)
        return F.softmax(x, -3)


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
        self._num_parameters, self._init, self._weight_attr = num_parameters, init, weight_attr
        self._data_format, self._name = data_format, name

    def forward(self, x: Tensor) -> Tensor:
        return F.prelu(x, self._weight, self._data_format)
