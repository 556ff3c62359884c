"""Normalisations, as layers."""

from __future__ import annotations

import math
from typing import Any

from ...tensor.core import Tensor
from ...tensor.functions.arguments import require, shape_of
from .. import functional as F
from ..initializer import Constant
from ..layer import Layer
from ..parameter import ParamAttr
from .configured import Configured


def _scale_and_shift(layer: Layer, shape: Any, weight_attr: Any, bias_attr: Any) -> tuple[Any, Any]:
    weight = layer.create_parameter(shape, weight_attr, default_initializer=Constant(1.0))
    return weight, layer.create_parameter(shape, bias_attr, is_bias=True)


class _BatchNorm(Layer):
    """Its running statistics are parameters that stop gradients."""

    _ranks: tuple[int, ...]
    _format: str

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-05,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str | None = None,
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.weight, self.bias = _scale_and_shift(self, [num_features], weight_attr, bias_attr)
        self._mean, self._variance = (
            self.create_parameter([num_features], ParamAttr(None, Constant(x), trainable=False))
            for x in (0.0, 1.0)
        )
        self._num_features, self._momentum, self._epsilon = num_features, momentum, epsilon
        self._data_format, self._use_global_stats = data_format or self._format, use_global_stats

    def forward(self, input: Tensor) -> Tensor:
        if input.ndim not in self._ranks:
            ranks = " or ".join(map(str, self._ranks))
            require(False, type(self).__name__, f"the input needs {ranks} axes", input)
        settings = self._momentum, self._epsilon, self._data_format, self._use_global_stats
        return F.batch_norm(
            input, self._mean, self._variance, self.weight, self.bias, self.training, *settings
        )

    def extra_repr(self) -> str:
        return (
            f"num_features={self._num_features}, momentum={self._momentum}, epsilon={self._epsilon}"
        )


class BatchNorm1D(_BatchNorm):
    _ranks, _format = (2, 3), "NCL"


class BatchNorm2D(_BatchNorm):
    _ranks, _format = (4,), "NCHW"


class BatchNorm3D(_BatchNorm):
    _ranks, _format = (5,), "NCDHW"


class BatchNorm(_BatchNorm):
    """The older form. It takes any rank, and `act` names an activation to apply after it."""

    _ranks = (2, 3, 4, 5)

    def __init__(
        self,
        num_channels: int,
        act: str | None = None,
        is_test: bool = False,
        momentum: float = 0.9,
        epsilon: float = 1e-05,
        param_attr: Any = None,
        bias_attr: Any = None,
        dtype: Any = "float32",
        data_layout: str = "NCHW",
        in_place: bool = False,
        moving_mean_name: str | None = None,
        moving_variance_name: str | None = None,
        do_model_average_for_mean_and_var: bool = True,
        use_global_stats: bool = False,
        trainable_statistics: bool = False,
    ) -> None:
        mode = True if use_global_stats else False if trainable_statistics else None
        super().__init__(num_channels, momentum, epsilon, param_attr, bias_attr, data_layout, mode)
        if act is not None and act not in F.__all__:
            raise ValueError(f"BatchNorm: there is no activation {act!r}")
        self._activation = act and getattr(F, act)
        self._mean.name = moving_mean_name or self._mean.name
        self._variance.name = moving_variance_name or self._variance.name
        self.to(dtype=dtype)

    def forward(self, input: Tensor) -> Tensor:
        output = _BatchNorm.forward(self, input)
        return self._activation(output) if self._activation else output


class LayerNorm(Layer):
    def __init__(
        self,
        normalized_shape: Any,
        epsilon: float = 1e-05,
        weight_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
        *,
        elementwise_affine: bool = True,
        bias: bool = True,
        eps: float | None = None,
    ) -> None:
        super().__init__()
        self._normalized_shape = shape_of(normalized_shape)
        self._epsilon = epsilon if eps is None else eps
        attrs = elementwise_affine and weight_attr, elementwise_affine and bias and bias_attr
        self.weight, self.bias = _scale_and_shift(self, [math.prod(self._normalized_shape)], *attrs)

    def forward(self, input: Tensor) -> Tensor:
        return F.layer_norm(input, self._normalized_shape, self.weight, self.bias, self._epsilon)

    def extra_repr(self) -> str:
        return f"normalized_shape={list(self._normalized_shape)}, epsilon={self._epsilon}"


class GroupNorm(Layer):
    def __init__(
        self,
        num_groups: int,
        num_channels: int,
        epsilon: float = 1e-05,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
        *,
        affine: bool = True,
    ) -> None:
        super().__init__()
        self._num_groups, self._epsilon, self._data_format = num_groups, epsilon, data_format
        attrs = affine and weight_attr, affine and bias_attr
        self.weight, self.bias = _scale_and_shift(self, [num_channels], *attrs)

    def forward(self, input: Tensor) -> Tensor:
        return F.group_norm(
            input, self._num_groups, self._epsilon, self.weight, self.bias, self._data_format
        )


class _InstanceNorm(Layer):
    def __init__(
        self,
        num_features: int,
        epsilon: float = 1e-05,
        momentum: float = 0.9,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__()
        self._epsilon, self._data_format = epsilon, data_format
        self.scale, self.bias = _scale_and_shift(self, [num_features], weight_attr, bias_attr)

    def forward(self, input: Tensor) -> Tensor:
        return F.instance_norm(
            input,
            weight=self.scale,
            bias=self.bias,
            eps=self._epsilon,
            data_format=self._data_format,
        )


class InstanceNorm1D(_InstanceNorm):
    pass


class InstanceNorm2D(_InstanceNorm):
    pass


class LocalResponseNorm(Configured, function=F.local_response_norm):
    def forward(self, input: Tensor) -> Tensor:
        return F.local_response_norm(
            input, self.size, self.alpha, self.beta, self.k, self.data_format
        )
