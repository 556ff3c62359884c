"""Batch norm over the batches of all the ranks of a job."""

from __future__ import annotations

from typing import Any

from ...mpi import world
from ...tensor.core import Tensor
from ...tensor.ranks import sync_batch_norm
from .. import functional as F
from ..layer import Layer
from .norms import _BatchNormBase


class SyncBatchNorm(_BatchNormBase):
    """In training, every rank must call it. In a world of one it is an ordinary batch norm."""

    _act: str | None = None  # that of a converted `BatchNorm`

    def __init__(
        self,
        num_features: int,
        momentum: float = 0.9,
        epsilon: float = 1e-05,
        weight_attr: Any = None,
        bias_attr: Any = None,
        data_format: str = "NCHW",
        name: str | None = None,
    ) -> None:
        super().__init__(num_features, momentum, epsilon, weight_attr, bias_attr, data_format)

    def _check_input_dim(self, input: Tensor) -> None:
        """It takes any rank."""

    def forward(self, x: Tensor) -> Tensor:
        stats = self._use_global_stats
        if world.SIZE > 1 and x.ndim >= 2 and (self.training if stats is None else not stats):
            tensors = x, self._mean, self._variance, self.weight, self.bias
            axis = 1 if self._data_format.startswith("NC") else -1
            output = sync_batch_norm(*tensors, self._momentum, self._epsilon, axis)
        else:
            output = _BatchNormBase.forward(self, x)
        return getattr(F, self._act)(output) if self._act else output

    @classmethod
    def convert_sync_batchnorm(cls, layer: Layer) -> Layer:
        """Replace every batch norm in a model. The new layers have the very same parameters."""
        if isinstance(layer, _BatchNormBase) and not isinstance(layer, SyncBatchNorm):
            twin = cls.__new__(cls)
            vars(twin).update(vars(layer))
            layer = twin
        for name, child in list(layer._sub_layers.items()):
            if child is not None and (converted := cls.convert_sync_batchnorm(child)) is not child:
                layer.add_sublayer(name, converted)
        return layer
