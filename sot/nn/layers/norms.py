"""Normalisations, as layers."""

from __future__ import annotations

import math
from typing import Any

from ...tensor.core import Tensor
from ...tensor.functions.arguments import require, shape_of
from .. import functional as F
from ..functional._arguments import has_channels_last
from ..initializer import Constant, Normal
from ..layer import Layer
from ..parameter import ParamAttr
from ..synonyms import with_synonyms
from .configured import Configured
from .ranked import Ranked


def _scale_and_shift(
    layer: Any, size: int, weight_attr: Any, bias_attr: Any, dtype: Any = None, device: Any = None
) -> tuple[Any, Any]:
    layer._weight_attr, layer._bias_attr = weight_attr, bias_attr
    weight = layer.create_parameter([size], weight_attr, dtype, False, Constant(1.0), device)
    return weight, layer.create_parameter([size], bias_attr, dtype, True)


class _BatchNormBase(Ranked):
    """Its running statistics are parameters that stop gradients."""

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-05,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        use_global_stats: bool | None = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        if self._dtype == "float16":  # too coarse for running statistics
            self._dtype = "float32"
        self.weight, self.bias = _scale_and_shift(self, num_features, weight_attr, bias_attr)
        self._mean, self._variance = (
            self.create_parameter(
                [num_features], ParamAttr(name and name + suffix, Constant(x), trainable=False)
            )
            for suffix, x in (("_mean", 0.0), ("_variance", 1.0))
        )
        self._num_features, self._momentum, self._epsilon = num_features, momentum, epsilon
        self._data_format, self._use_global_stats, self._name = data_format, use_global_stats, name

    def _check_input_dim(self, input: Tensor) -> None:
        rank = self._sot_rank + 2
        if input.ndim != rank and (input.ndim, rank) != (2, 3):
            rule = f"the input needs {'2 or 3' if rank == 3 else rank} axes"
            require(False, type(self).__name__, rule, input)

    def _check_data_format(self, input: str) -> None:
        has_channels_last(type(self).__name__, input)

    def forward(self, input: Tensor) -> Tensor:
        self._check_input_dim(input)
        settings = self._momentum, self._epsilon, self._data_format, self._use_global_stats
        return F.batch_norm(
            input, self._mean, self._variance, self.weight, self.bias, self.training, *settings
        )

    def extra_repr(self) -> str:
        return (
            f"num_features={self._num_features}, momentum={self._momentum}, epsilon={self._epsilon}"
        )


class BatchNorm1D(_BatchNormBase, rank=1):
    pass


class BatchNorm2D(_BatchNormBase):
    pass


class BatchNorm3D(_BatchNormBase, rank=3):
    pass


class BatchNorm(_BatchNormBase):
    """The older form. It takes any rank, and `act` names an activation to apply after it."""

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
        settings = momentum, epsilon, param_attr, bias_attr, data_layout, use_global_stats
        super().__init__(num_channels, *settings)
        if act is not None and act not in (*F.__all__, "hard_sigmoid", "hard_swish"):
            raise ValueError(f"BatchNorm: there is no activation {act!r}")
        self._act, self._param_attr, self._data_layout = act, param_attr, data_layout
        self._is_test, self._trainable_statistics = is_test, trainable_statistics
        self.training = not is_test
        self._mean.name = moving_mean_name or self._mean.name
        self._variance.name = moving_variance_name or self._variance.name
        self.to(dtype="float32" if dtype == "float16" else dtype)

    def forward(self, input: Tensor) -> Tensor:
        learns = (self.training or self._trainable_statistics) and not self._use_global_stats
        settings = learns, self._momentum, self._epsilon, self._data_layout
        output = F.batch_norm(input, self._mean, self._variance, self.weight, self.bias, *settings)
        if self._act == "hard_sigmoid":  # Paddle's older operator, which has a slope of its own
            return F.hardsigmoid(output, 0.2)
        return getattr(F, self._act.replace("hard_", "hard"))(output) if self._act else output


class LayerNorm(Layer):
    @with_synonyms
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
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self._normalized_shape, self._epsilon = list(shape_of(normalized_shape)), epsilon
        attrs = elementwise_affine and weight_attr, elementwise_affine and bias and bias_attr
        size = math.prod(self._normalized_shape)
        self.weight, self.bias = _scale_and_shift(self, size, *attrs, dtype, device)

    def forward(self, input: Tensor) -> Tensor:
        return F.layer_norm(input, self._normalized_shape, self.weight, self.bias, self._epsilon)

    def extra_repr(self) -> str:
        return f"normalized_shape={list(self._normalized_shape)}, epsilon={self._epsilon}"


class GroupNorm(Layer):
    @with_synonyms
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
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        self._num_groups, self._num_channels = num_groups, num_channels
        self._epsilon, self._data_format = epsilon, data_format
        attrs = affine and weight_attr, affine and bias_attr
        self.weight, self.bias = _scale_and_shift(self, num_channels, *attrs, dtype, device)

    def forward(self, input: Tensor) -> Tensor:
        return F.group_norm(
            input, self._num_groups, self._epsilon, self.weight, self.bias, self._data_format
        )

    def extra_repr(self) -> str:
        return f"{self._num_groups}, {self._num_channels}, epsilon={self._epsilon}"


class _InstanceNormBase(Ranked):
    """It keeps no running statistics, so as in Paddle its `momentum` has no effect."""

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
        self._num_features, self._momentum = num_features, momentum
        self._epsilon, self._data_format = epsilon, data_format
        self.scale, self.bias = _scale_and_shift(self, num_features, weight_attr, bias_attr)

    def forward(self, input: Tensor) -> Tensor:
        return F.instance_norm(
            input,
            weight=self.scale,
            bias=self.bias,
            eps=self._epsilon,
            data_format=self._data_format,
        )

    def extra_repr(self) -> str:
        return f"num_features={self._num_features}, epsilon={self._epsilon}"


class InstanceNorm1D(_InstanceNormBase, rank=1):
    pass


class InstanceNorm2D(_InstanceNormBase):
    pass


class InstanceNorm3D(_InstanceNormBase, rank=3):
    pass


class SpectralNorm(Layer):
    """Divides the weight that it is given by its largest singular value.

    As in Paddle, each call starts its power iteration afresh from `weight_u` and `weight_v`.
    """

    def __init__(
        self,
        weight_shape: Any,
        dim: int = 0,
        power_iters: int = 1,
        eps: float = 1e-12,
        dtype: Any = "float32",
    ) -> None:
        super().__init__()
        self._weight_shape, self._dim = list(weight_shape), dim
        self._power_iters, self._eps = power_iters, eps
        rows, start = weight_shape[dim], ParamAttr(initializer=Normal(), trainable=False)
        self.weight_u = self.create_parameter([rows], start, dtype)
        self.weight_v = self.create_parameter([math.prod(weight_shape) // rows], start, dtype)

    def forward(self, x: Tensor) -> Tensor:
        matrix = x.moveaxis(self._dim, 0).reshape([x.shape[self._dim], -1])
        fixed, u, v = matrix.detach(), self.weight_u, self.weight_v
        for _ in range(self._power_iters):
            v = u @ fixed
            v = v / (v.norm() + self._eps)
            u = fixed @ v
            u = u / (u.norm() + self._eps)
        return x / (u @ (matrix @ v))


class LocalResponseNorm(
    Configured, function=F.local_response_norm, keeps="size alpha beta k data_format name"
):
    def forward(self, input: Tensor) -> Tensor:
        return F.local_response_norm(
            input, self.size, self.alpha, self.beta, self.k, self.data_format
        )
