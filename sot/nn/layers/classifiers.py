"""Output layers for very many classes, which come with their losses."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from ...tensor.core import Tensor
from ...tensor.functions.joining import concat
from .. import functional as F
from ..layer import Layer


class HSigmoidLoss(Layer):
    """With `is_custom`, each call gives the paths, and `num_classes` counts inner nodes."""

    def __init__(
        self,
        feature_size: int,
        num_classes: int,
        weight_attr: Any = None,
        bias_attr: Any = None,
        is_custom: bool = False,
        is_sparse: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__()
        if num_classes < 2 and not is_custom:
            raise ValueError(f"HSigmoidLoss needs at least 2 classes, not {num_classes}")
        self._feature_size, self._num_classes, self._is_sparse = (
            feature_size,
            num_classes,
            is_sparse,
        )
        nodes = num_classes if is_custom else num_classes - 1
        self.weight = self.create_parameter([nodes, feature_size], weight_attr)
        self.weight._is_sparse = is_sparse
        self.bias = self.create_parameter([nodes, 1], bias_attr, is_bias=True)

    def forward(
        self, input: Tensor, label: Tensor, path_table: Any = None, path_code: Any = None
    ) -> Tensor:
        tree = self._num_classes, self.weight, self.bias, path_table, path_code
        return F.hsigmoid_loss(input, label, *tree, self._is_sparse)


class AdaptiveLogSoftmaxWithLoss(Layer):
    """The commonest classes come first. Each later cluster is `div_value` times narrower."""

    def __init__(
        self,
        in_features: int,
        n_classes: int,
        cutoffs: Sequence[int],
        weight_attr: Any = None,
        bias_attr: Any = None,
        div_value: float = 4.0,
        head_bias: bool = False,
        name: str | None = None,
    ) -> None:
        super().__init__()
        self.cutoffs = [*cutoffs, n_classes]
        if not cutoffs or any(a >= b for a, b in itertools.pairwise([0, *self.cutoffs])):
            raise ValueError(f"cutoffs must rise from 1 to at most {n_classes - 1}, not {cutoffs}")
        self.in_features, self.n_classes, self.div_value = in_features, n_classes, div_value
        self.shortlist_size, self.n_clusters = cutoffs[0], len(cutoffs)
        self.head_size = self.shortlist_size + self.n_clusters
        self.head_weight = self.create_parameter([in_features, self.head_size], weight_attr)
        self.head_bias = self.create_parameter(
            [self.head_size], head_bias and bias_attr, None, True
        )
        self.tail_weights = []
        for number, (start, end) in enumerate(itertools.pairwise(self.cutoffs), 1):
            width = int(in_features // div_value**number)
            shapes = [in_features, width], [width, end - start]
            self.tail_weights.append([self.create_parameter(x, weight_attr) for x in shapes])
            for half, weight in enumerate(self.tail_weights[-1]):
                self.add_parameter(f"tail_weight_{number - 1}_{half}", weight)

    def forward(self, input: Tensor, label: Tensor) -> tuple[Tensor, Tensor]:
        weights = self.head_weight, self.tail_weights, self.cutoffs, self.head_bias
        return F.adaptive_log_softmax_with_loss(input, label, *weights)

    def log_prob(self, input: Tensor) -> Tensor:
        """Of every class."""
        head = F.log_softmax(F.linear(input, self.head_weight, self.head_bias))
        parts = [head[:, : self.shortlist_size]]
        for place, (narrow, wide) in enumerate(self.tail_weights, self.shortlist_size):
            parts.append(F.log_softmax(input @ narrow @ wide) + head[:, place : place + 1])
        return concat(parts, 1)

    def predict(self, input: Tensor) -> Tensor:
        return self.log_prob(input).argmax(1)
