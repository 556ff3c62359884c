"""Laws whose parameter is the chance of one event."""

from __future__ import annotations

from typing import Any

from ..tensor.core import Tensor
from ..tensor.dtypes import finfo
from ..tensor.functions.creation import arange
from ..tensor.functions.sampling import rand
from ..tensor.functions.selection import where
from ..tensor.functions.staged import binomial
from .base import (
    Distribution,
    ExponentialFamily,
    Shape,
    like,
    parameters,
    register_kl,
    require_chance,
    require_positive,
    times_log,
)
from .located import open_uniform


def _short_of_certain(probs: Any) -> Tensor:
    """So that the logarithms of a chance and of its opposite are finite."""
    require_chance(probs)
    (chances,) = parameters(probs)
    margin = finfo(chances.dtype).eps
    return chances.clip(margin, 1 - margin)


def _log_chance(successes: Tensor, failures: Tensor, probs: Tensor) -> Tensor:
    """Of one sequence of trials."""
    of_failure = (-where((failures == 0) & (probs == 1), 0, probs)).log1p()
    return times_log(successes, probs) + failures * of_failure


def _per_trial(p: Tensor, q: Tensor) -> Tensor:
    """The divergence between two coins."""
    return _log_chance(p, 1 - p, p) - _log_chance(p, 1 - p, q)


class Bernoulli(ExponentialFamily):
    probs: Any

    def __init__(self, probs: Any, name: str | None = None) -> None:
        self.probs = _short_of_certain(probs)
        self.logits, self.dtype = self.probs.logit(), self.probs.dtype
        self.name = name or "Bernoulli"
        super().__init__(self.probs.shape)

    @property
    def mean(self) -> Tensor:
        return self.probs

    @property
    def variance(self) -> Tensor:
        return self.probs * (1 - self.probs)

    def sample(self, shape: Shape = ()) -> Tensor:
        return (rand(self._extend_shape(shape), self.dtype) < self.probs).astype(self.dtype)

    def rsample(self, shape: Shape = (), temperature: float = 1.0) -> Tensor:
        """The logit of a relaxed sample, whose sigmoid nears 0 or 1 as the temperature falls."""
        noise = open_uniform(self._extend_shape(shape), self.dtype).logit()
        return (self.logits + noise) / temperature

    def entropy(self) -> Tensor:
        return -self.log_prob(self.probs)

    def log_prob(self, value: Any) -> Tensor:
        value = like(value, self.dtype)
        return _log_chance(value, 1 - value, self.probs)

    def cdf(self, value: Any) -> Tensor:
        value = like(value, self.dtype)
        return where(value < 0, 0, where(value < 1, 1 - self.probs, 1))


register_kl(Bernoulli, Bernoulli)(lambda p, q: _per_trial(p.probs, q.probs))


class Geometric(Distribution):
    """The number of failures before the first success."""

    probs: Any

    def __init__(self, probs: Any) -> None:
        require_chance(probs)
        require_positive(probs=probs)
        (self.probs,) = parameters(probs)
        super().__init__(self.probs.shape)

    @property
    def mean(self) -> Tensor:
        return 1 / self.probs - 1

    @property
    def variance(self) -> Tensor:
        return self.mean / self.probs

    def rsample(self, shape: Shape = ()) -> Tensor:
        shares = open_uniform(self._extend_shape(shape), self.probs.dtype)
        return (shares.log() / (-self.probs).log1p()).floor()

    def entropy(self) -> Tensor:
        return -_log_chance(self.probs, 1 - self.probs, self.probs) / self.probs

    def log_prob(self, value: Any) -> Tensor:
        failures = like(value, self.probs.dtype)
        return _log_chance(failures.new_ones([]), failures, self.probs)

    def log_pmf(self, k: Any) -> Tensor:
        return self.log_prob(k)

    def pmf(self, k: Any) -> Tensor:
        return self.prob(k)

    def cdf(self, k: Any) -> Tensor:
        return 1 - (1 - self.probs) ** (like(k, self.probs.dtype) + 1)


register_kl(Geometric, Geometric)(lambda p, q: _per_trial(p.probs, q.probs) / p.probs)


class Binomial(Distribution):
    probs: Any

    def __init__(self, total_count: Any, probs: Any) -> None:
        require_chance(probs)
        self.total_count, self.probs = parameters(total_count, probs)
        self.dtype = self.probs.dtype
        super().__init__(self.probs.shape)

    @property
    def mean(self) -> Tensor:
        return self.total_count * self.probs

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.probs)

    def sample(self, shape: Shape = ()) -> Tensor:
        chances = self.probs.expand(self._extend_shape(shape))
        return binomial(self.total_count, chances).astype(self.dtype)

    def log_prob(self, value: Any) -> Tensor:
        # In float64, since for many trials the terms are far larger than their sum.
        n, k, p = (like(x, "float64") for x in (self.total_count, value, self.probs))
        ways = (n + 1).lgamma() - (k + 1).lgamma() - (n - k + 1).lgamma()
        return (ways + _log_chance(k, n - k, p)).astype(self.dtype)

    def _cross_entropy(self, other: Binomial) -> Tensor:
        rank = max(len(self.batch_shape), len(other.batch_shape))
        counts = arange(self.total_count.max().item() + 1, dtype=self.dtype).unsqueeze([-1] * rank)
        possible = counts.minimum(self.total_count.detach())
        chances = where(counts == possible, self.prob(possible), 0)
        return -(chances * where(chances == 0, 0, other.log_prob(possible))).sum(0)

    def entropy(self) -> Tensor:
        return self._cross_entropy(self)


register_kl(Binomial, Binomial)(lambda p, q: p._cross_entropy(q) - p.entropy())


class ContinuousBernoulli(Distribution):
    """Of a number from 0 to 1. For `probs` within `lims`, series stand in for unstable formulas."""

    probs: Any

    def __init__(self, probs: Any, lims: tuple[float, float] = (0.499, 0.501)) -> None:
        self.probs = _short_of_certain(probs).atleast_1d()
        self.lims, self.dtype = lims, self.probs.dtype
        self._is_even = (self.probs > lims[0]) & (self.probs <= lims[1])
        # The density is proportional to exp(slope * x). The formulas cancel, and so use float64.
        self._slope = self.probs.astype("float64").logit()
        self._steep = where(self._is_even, 1, self._slope)
        super().__init__(self.probs.shape)

    def _either(self, series: Tensor, formula: Tensor) -> Tensor:
        return where(self._is_even, series, formula).astype(self.dtype)

    @property
    def mean(self) -> Tensor:
        s, t = self._slope, self._steep
        return self._either(0.5 + s / 12 - s**3 / 720, -1 / (-t).expm1() - 1 / t)

    @property
    def variance(self) -> Tensor:
        s, t = self._slope, self._steep
        return self._either(1 / 12 - s * s / 240, 1 / (t * t) - 0.25 / (t * 0.5).sinh().square())

    def rsample(self, shape: Shape = ()) -> Tensor:
        return self.icdf(rand(self._extend_shape(shape), self.dtype))

    def entropy(self) -> Tensor:
        return -self.log_prob(self.mean)  # since that is linear

    def log_prob(self, value: Any) -> Tensor:
        s, t, x = self._slope, self._steep, like(value, "float64")
        return self._either(s * (x - 0.5) - s * s / 24, t * x - (t.expm1() / t).log())

    def cdf(self, value: Any) -> Tensor:
        s, t, x = self._slope, self._steep, like(value, "float64").clip(0, 1)
        return self._either(x + s * x * (x - 1) / 2, (t * x).expm1() / t.expm1())

    def icdf(self, value: Any) -> Tensor:
        s, t, u = self._slope, self._steep, like(value, "float64")
        return self._either(u + s * u * (1 - u) / 2, (u * t.expm1()).log1p() / t)


register_kl(ContinuousBernoulli, ContinuousBernoulli)(
    lambda p, q: -p.entropy() - q.log_prob(p.mean)
)
