"""Distributions that are made of another."""

from __future__ import annotations

from collections.abc import Sequence
from typing import TYPE_CHECKING, Any

from ..tensor.core import Tensor
from .base import Distribution, Shape, kl_divergence, parameters, register_kl, sum_of_last

if TYPE_CHECKING:
    from .transform import Transform


class Independent(Distribution):
    """The last axes of the batch become part of one event."""

    def __init__(self, base: Distribution, reinterpreted_batch_rank: int) -> None:
        if not isinstance(base, Distribution):
            raise TypeError(f"base must be a Distribution, not {type(base).__name__}")
        if not 0 < reinterpreted_batch_rank <= len(base.batch_shape):
            raise ValueError(f"reinterpreted_batch_rank must be from 1 to {len(base.batch_shape)}")
        self._base, self._rank, batch = base, reinterpreted_batch_rank, base.batch_shape
        super().__init__(batch[: -self._rank], (*batch[-self._rank :], *base.event_shape))

    @property
    def mean(self) -> Tensor:
        return self._base.mean

    @property
    def variance(self) -> Tensor:
        return self._base.variance

    def sample(self, shape: Shape = ()) -> Tensor:
        return self._base.sample(shape)

    def rsample(self, shape: Shape = ()) -> Tensor:
        return self._base.rsample(shape)

    def entropy(self) -> Tensor:
        return sum_of_last(self._base.entropy(), self._rank)

    def log_prob(self, value: Any) -> Tensor:
        return sum_of_last(self._base.log_prob(value), self._rank)


@register_kl(Independent, Independent)
def _(p: Independent, q: Independent) -> Tensor:
    if p._rank != q._rank:
        raise p._lacks("known divergence from one with events of another rank")
    return sum_of_last(kl_divergence(p._base, q._base), p._rank)


class TransformedDistribution(Distribution):
    """The law of what the transforms, one after another, make of a sample of `base`."""

    def __init__(self, base: Distribution, transforms: Sequence[Transform]) -> None:
        from .transform import ChainTransform  # whose `__call__` needs this class

        if not isinstance(base, Distribution):
            raise TypeError(f"base must be a Distribution, not {type(base).__name__}")
        self._base, self._chain = base, ChainTransform(transforms)
        shape, taken = base._extend_shape(()), self._chain._domain.event_rank
        if len(shape) < taken:
            raise ValueError(f"the transforms need {taken} axes, and a sample has {len(shape)}")
        # Where the events of one are smaller than those of the other, they are taken together.
        self._spare_axes = len(base.event_shape) - taken
        shape = list(self._chain.forward_shape(shape))
        cut = len(shape) - self._chain._codomain.event_rank - max(self._spare_axes, 0)
        super().__init__(shape[:cut], shape[cut:])

    def sample(self, shape: Shape = ()) -> Tensor:
        return self._chain.forward(self._base.sample(shape)).detach()

    def rsample(self, shape: Shape = ()) -> Tensor:
        return self._chain.forward(self._base.rsample(shape))

    def log_prob(self, value: Any) -> Tensor:
        x = self._chain.inverse(parameters(value)[0])
        stretch = sum_of_last(self._chain.forward_log_det_jacobian(x), max(self._spare_axes, 0))
        return sum_of_last(self._base.log_prob(x), max(-self._spare_axes, 0)) - stretch
