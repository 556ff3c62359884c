"""Linear maps, tables, dropout and reshaping."""

from __future__ import annotations

from typing import Any

from ...tensor.autograd.modes import no_grad
from ...tensor.core import Tensor
from ...tensor.functions.arguments import require
from ...tensor.functions.shapes import unflatten
from .. import functional as F
from ..layer import Layer
from ..parameter import Parameter
from .configured import Configured


class Linear(Layer):
    """`x @ weight + bias`, so the weight is [in, out]."""

    def __init__(
        self,
        in_features: int,
        out_features: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self._weight_attr, self._bias_attr, self.name = weight_attr, bias_attr, name
        self.weight = self.create_parameter([in_features, out_features], weight_attr)
        self.bias = self.create_parameter([out_features], bias_attr, is_bias=True)

    def forward(self, input: Tensor) -> Tensor:
        return F.linear(input, self.weight, self.bias)

    def extra_repr(self) -> str:
        rows, columns = self.weight.shape
        return f"in_features={rows}, out_features={columns}, dtype={self.weight._dtype}"


class Bilinear(Layer):
    def __init__(
        self,
        in1_features: int,
        in2_features: int,
        out_features: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self._weight_attr, self._bias_attr, self._name = weight_attr, bias_attr, name
        self._in1_features, self._in2_features = in1_features, in2_features
        self._out_features = out_features
        self.weight = self.create_parameter([out_features, in1_features, in2_features], weight_attr)
        self.bias = self.create_parameter([1, out_features], bias_attr, is_bias=True)

    def forward(self, x1: Tensor, x2: Tensor) -> Tensor:
        return F.bilinear(x1, x2, self.weight, self.bias)


class Embedding(Layer):
    def __init__(
        self,
        num_embeddings: int,
        embedding_dim: int,
        padding_idx: int | None = None,
        max_norm: float | None = None,
        norm_type: float = 2.0,
        sparse: bool = False,
        scale_grad_by_freq: bool = False,
        weight_attr: Any = None,
        name: str | None = None,
        *,
        _weight: Tensor | None = None,
        _freeze: bool = False,
        device: Any = None,
        dtype: Any = None,
    ) -> None:
        super().__init__()
        if isinstance(max_norm, bool):  # Paddle 2 had `sparse, weight_attr, name` in these places
            weight_attr = weight_attr if isinstance(norm_type, float) else norm_type
            name = sparse if isinstance(sparse, str) else name
            sparse, max_norm, norm_type = max_norm, None, 2.0
        if padding_idx is not None and not -num_embeddings <= padding_idx < num_embeddings:
            raise ValueError(
                f"Embedding: padding_idx={padding_idx} is not among {num_embeddings} rows"
            )
        self._num_embeddings, self._embedding_dim = num_embeddings, embedding_dim
        self._padding_idx, self._max_norm, self._norm_type = padding_idx, max_norm, norm_type
        self._sparse, self._scale_grad_by_freq = sparse, scale_grad_by_freq
        self._weight_attr, self._name = weight_attr, name
        self._size = [num_embeddings, embedding_dim]
        if _weight is None:
            self.weight = self.create_parameter(self._size, weight_attr, dtype, device=device)
        else:
            rule = f"_weight must have the shape {self._size}"
            require(_weight.shape == self._size, "Embedding", rule, _weight)
            self.weight = _weight if isinstance(_weight, Parameter) else Parameter(_weight)
        self.weight.stop_gradient |= _freeze
        if sparse:
            self.weight._is_sparse = True
        if padding_idx is not None:
            with no_grad():
                self.weight[padding_idx] = 0

    @property
    def padding_idx(self) -> int | None:
        return self._padding_idx

    @padding_idx.setter
    def padding_idx(self, row: int | None) -> None:
        self._padding_idx = row

    def forward(self, x: Tensor) -> Tensor:
        settings = self._max_norm, self._norm_type, self._sparse, self._scale_grad_by_freq
        return F.embedding(x, self.weight, self._padding_idx, *settings)

    def extra_repr(self) -> str:
        return f"{self._num_embeddings}, {self._embedding_dim}"


class Dropout(Layer):
    def __init__(
        self,
        p: float = 0.5,
        inplace: bool = False,
        axis: Any = None,
        mode: str = "upscale_in_train",
        name: str | None = None,
    ) -> None:
        super().__init__()
        if not isinstance(inplace, bool | None) or isinstance(axis, str):
            raise TypeError("Dropout takes p, inplace, axis and mode: pass the last two by keyword")
        self.p, self.axis, self.mode, self.inplace, self.name = p, axis, mode, inplace, name

    def forward(self, input: Tensor) -> Tensor:
        return F.dropout(input, self.p, self.axis, self.training, self.inplace, self.mode)

    def extra_repr(self) -> str:
        return f"p={self.p}, axis={self.axis}, mode={self.mode}"


class Dropout2D(Configured, function=F.dropout2d, keeps="p data_format name"):
    def forward(self, input: Tensor) -> Tensor:
        return F.dropout2d(input, self.p, self.training, self.data_format)


class Dropout3D(Configured, function=F.dropout3d, keeps="p data_format name"):
    def forward(self, input: Tensor) -> Tensor:
        return F.dropout3d(input, self.p, self.training, self.data_format)


class AlphaDropout(Configured, function=F.alpha_dropout, keeps="p name"):
    def forward(self, input: Tensor) -> Tensor:
        return F.alpha_dropout(input, self.p, self.training)


class FeatureAlphaDropout(Configured, function=F.feature_alpha_dropout, keeps="p name"):
    def forward(self, input: Tensor) -> Tensor:
        return F.feature_alpha_dropout(input, self.p, self.training)


class Flatten(Layer):
    def __init__(self, start_axis: int = 1, stop_axis: int = -1) -> None:
        super().__init__()
        self.start_axis, self.stop_axis = start_axis, stop_axis

    def forward(self, input: Tensor) -> Tensor:
        return input.flatten(self.start_axis, self.stop_axis)


class Unflatten(Configured, function=unflatten, keeps="axis shape name"):
    def forward(self, input: Tensor) -> Tensor:
        return input.unflatten(self.axis, self.shape)


class Identity(Layer):
    def __init__(self, *args: Any, **kwargs: Any) -> None:
        super().__init__()

    def forward(self, input: Any) -> Any:
        return input
