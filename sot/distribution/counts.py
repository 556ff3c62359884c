"""Laws of a choice among categories, and of counts."""

from __future__ import annotations

import math
from typing import Any

from ..tensor.core import Tensor
from ..tensor.functions.creation import arange, zeros
from ..tensor.functions.selection import where
from ..tensor.functions.staged import multinomial, poisson
from .base import Distribution, Shape, like, parameters, register_kl, times_log
from .chances import Binomial


def _choices(weights: Tensor, count: int) -> Tensor:
    """Along a new first axis."""
    rows = multinomial(weights.detach().reshape([-1, weights.shape[-1]]), count, True)
    return rows.T.reshape([count, *weights.shape[:-1]])


class Categorical(Distribution):
    """As in Paddle, `logits` has two meanings.

    `sample`, `entropy` and `kl_divergence` take their softmax. `probs` and `log_prob` take them as
    weights, and divide them by their sum.
    """

    def __init__(self, logits: Any, name: str | None = None) -> None:
        (self.logits,) = parameters(logits)
        if not self.logits.ndim:
            raise ValueError("a categorical distribution needs a logit for each category")
        self.name, self.dtype = name or "Categorical", self.logits.dtype
        super().__init__(self.logits.shape[:-1])

    def sample(self, shape: Shape = ()) -> Tensor:
        chosen = _choices(self.logits.softmax(-1), math.prod(shape))
        return chosen.reshape(self._extend_shape(shape))

    def _cross_entropy(self, other: Categorical) -> Tensor:
        chances = self.logits.softmax(-1)
        logarithms = other.logits - other.logits.logsumexp(-1, True)
        return -(chances * where(chances == 0, 0, logarithms)).sum(-1)

    def entropy(self) -> Tensor:
        return self._cross_entropy(self)

    def prob(self, value: Any) -> Tensor:
        """The last axis of `value` lists categories, for each law of the batch."""
        shares, value = self.logits / self.logits.sum(-1, keepdim=True), like(value, "int64")
        if shares.ndim == 1:
            return shares[value]
        rank = max(shares.ndim, value.ndim)
        shares, value = (x.unsqueeze([0] * (rank - x.ndim)) for x in (shares, value))
        return shares.take_along_axis(value, -1)

    def log_prob(self, value: Any) -> Tensor:
        return self.prob(value).log()


register_kl(Categorical, Categorical)(
    lambda p, q: (p._cross_entropy(q) - p.entropy()).unsqueeze(-1)
)


class Multinomial(Distribution):
    """How often each category comes up in `total_count` choices."""

    probs: Any

    def __init__(self, total_count: int, probs: Any) -> None:
        (weights,) = parameters(probs)
        if not (isinstance(total_count, int) and total_count > 0 and weights.ndim):
            raise ValueError("a multinomial needs a positive int, and a chance for each category")
        self.total_count, self.probs = total_count, weights / weights.sum(-1, keepdim=True)
        super().__init__(weights.shape[:-1], weights.shape[-1:])

    @property
    def mean(self) -> Tensor:
        return self.probs * self.total_count

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, shape: Shape = ()) -> Tensor:
        counts = zeros(self._extend_shape(shape), self.probs.dtype)
        chosen = _choices(self.probs.expand_as(counts), self.total_count).moveaxis(0, -1)
        return counts.put_along_axis(chosen, 1, -1, "add")

    def entropy(self) -> Tensor:
        n, p = self.total_count, self.probs
        counts = arange(n + 1, dtype=p.dtype).unsqueeze([-1] * p.ndim)
        orders = (Binomial(n, p).prob(counts) * (counts + 1).lgamma()).sum([0, -1])
        return orders - times_log(p, p).sum(-1) * n - math.lgamma(n + 1)

    def log_prob(self, value: Any) -> Tensor:
        counts = like(value, self.probs.dtype)
        ways = (counts.sum(-1) + 1).lgamma() - (counts + 1).lgamma().sum(-1)
        return ways + times_log(counts, self.probs).sum(-1)


class Poisson(Distribution):
    def __init__(self, rate: Any) -> None:
        if isinstance(rate, int | float) and rate < 0:
            raise ValueError(f"rate must not be negative, and is {rate}")
        (self.rate,) = parameters([rate] if isinstance(rate, int | float) else rate)
        self.dtype = self.rate.dtype
        super().__init__(self.rate.shape)

    @property
    def mean(self) -> Tensor:
        return self.rate

    @property
    def variance(self) -> Tensor:
        return self.rate

    def sample(self, shape: Shape = ()) -> Tensor:
        return poisson(self.rate.detach().expand(self._extend_shape(shape)))

    def entropy(self) -> Tensor:
        """A sum over the counts, or for a large rate the asymptotic series."""
        is_large = self.rate > 50
        small, large = where(is_large, 1, self.rate), where(is_large, self.rate, 50)
        counts = arange(128, dtype=self.dtype).unsqueeze([-1] * self.rate.ndim)
        chances = Poisson(small).prob(counts)
        total = -times_log(chances, chances.clip(1e-30)).sum(0)
        tail = (1 / 12 + (1 / 24 + (19 / 360 + 9 / 80 / large) / large) / large) / large
        return where(is_large, (large * (math.tau * math.e)).log() * 0.5 - tail, total)

    def log_prob(self, value: Any) -> Tensor:
        # In float64, since for a large rate the terms are far larger than their sum.
        count, rate = like(value, "float64"), like(self.rate, "float64")
        return (times_log(count, rate) - rate - (count + 1).lgamma()).astype(self.dtype)


@register_kl(Poisson, Poisson)
def _(p: Poisson, q: Poisson) -> Tensor:
    return times_log(p.rate, p.rate) - times_log(p.rate, q.rate) + q.rate - p.rate
