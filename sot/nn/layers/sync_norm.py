"""Batch norm over the batches of all the ranks of a job."""

from __future__ import annotations

from typing import Any

from ...mpi import world
from ...tensor.core import Tensor
from ...tensor.ranks import sync_batch_norm
from ..layer import Layer
from .norms import _BatchNorm


class SyncBatchNorm(_BatchNorm):
    """In training, every rank must call it. In a world of one it is an ordinary batch norm."""

    _ranks = (2, 3, 4, 5)
    _activation: Any = None  # that of a converted `BatchNorm`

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

    def forward(self, x: Tensor) -> Tensor:
        stats = self._use_global_stats
        if (
            world.SIZE > 1
            and x.ndim in self._ranks
            and (self.training if stats is None else not stats)
        ):
            tensors = x, self._mean, self._variance, self.weight, self.bias
            axis = 1 if self._data_format.startswith("NC") else -1
            output = sync_batch_norm(*tensors, self._momentum, self._epsilon, axis)
        else:
            output = _BatchNorm.forward(self, x)
        return self._activation(output) if self._activation else output

    @classmethod
    def convert_sync_batchnorm(cls, layer: Layer) -> Layer:
        """Replace every batch norm in a model. The new layers have the very same parameters."""
        if isinstance(layer, _BatchNorm) and not isinstance(layer, SyncBatchNorm):
            twin = cls.__new__(cls)
            vars(twin).update(vars(layer))
            layer = twin
        for name, child in list(layer._sub_layers.items()):
            if child is not None and (converted := cls.convert_sync_batchnorm(child)) is not child:
                layer.add_sublayer(name, converted)
        return layer
