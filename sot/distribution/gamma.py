"""The gamma law, and those that are made of it."""

from __future__ import annotations

from typing import Any

from ..tensor.core import Tensor
from ..tensor.dtypes import finfo
from ..tensor.functions.joining import stack
from ..tensor.functions.sampling import rand
from ..tensor.functions.staged import standard_gamma
from .base import (
    ExponentialFamily,
    Shape,
    like,
    parameters,
    register_kl,
    require_positive,
    times_log,
)


def log_beta(a: Tensor, b: Tensor) -> Tensor:
    return a.lgamma() + b.lgamma() - (a + b).lgamma()


class Gamma(ExponentialFamily):
    def __init__(self, concentration: Any, rate: Any) -> None:
        require_positive(concentration=concentration, rate=rate)
        self.concentration, self.rate = parameters(concentration, rate)
        self.dtype = self.rate.dtype
        super().__init__(self.rate.shape)

    @property
    def mean(self) -> Tensor:
        return self.concentration / self.rate

    @property
    def variance(self) -> Tensor:
        return self.concentration / self.rate.square()

    def rsample(self, shape: Shape = ()) -> Tensor:
        draws = standard_gamma(self.concentration.expand(self._extend_shape(shape)))
        return (draws / self.rate).clip(finfo(self.dtype).tiny)  # a 0 would have no logarithm

    def entropy(self) -> Tensor:
        a = self.concentration
        return a - self.rate.log() + a.lgamma() + (1 - a) * a.digamma()

    def log_prob(self, value: Any) -> Tensor:
        a, value = self.concentration, like(value, self.dtype)
        return a * self.rate.log() + times_log(a - 1, value) - self.rate * value - a.lgamma()

    def cdf(self, value: Any) -> Tensor:
        return self.concentration.gammainc(like(value, self.dtype) * self.rate)


@register_kl(Gamma, Gamma)
def _(p: Gamma, q: Gamma) -> Tensor:
    a, b, ratio = p.concentration, q.concentration, q.rate / p.rate
    return (a - b) * a.digamma() - a.lgamma() + b.lgamma() - b * ratio.log() + a * (ratio - 1)


class Chi2(Gamma):
    def __init__(self, df: Any) -> None:
        require_positive(df=df)
        (self.df,) = parameters(df)
        super().__init__(self.df * 0.5, 0.5)


class Exponential(ExponentialFamily):
    def __init__(self, rate: Any) -> None:
        require_positive(rate=rate)
        (self.rate,) = parameters(rate)
        self.dtype = self.rate.dtype
        super().__init__(self.rate.shape)

    @property
    def mean(self) -> Tensor:
        return 1 / self.rate

    @property
    def variance(self) -> Tensor:
        return 1 / self.rate.square()

    def rsample(self, shape: Shape = ()) -> Tensor:
        return self.icdf(rand(self._extend_shape(shape), self.dtype))

    def entropy(self) -> Tensor:
        return 1 - self.rate.log()

    def log_prob(self, value: Any) -> Tensor:
        return self.rate.log() - self.rate * like(value, self.dtype)

    def cdf(self, value: Any) -> Tensor:
        return -(-self.rate * like(value, self.dtype)).expm1()

    def icdf(self, value: Any) -> Tensor:
        return -(-like(value, self.dtype)).log1p() / self.rate


@register_kl(Exponential, Exponential)
def _(p: Exponential, q: Exponential) -> Tensor:
    ratio = q.rate / p.rate
    return ratio - ratio.log() - 1


class Dirichlet(ExponentialFamily):
    """Of shares, along the last axis, that add up to 1."""

    def __init__(self, concentration: Any) -> None:
        (self.concentration,) = parameters(concentration)
        if not self.concentration.ndim:
            raise ValueError("a Dirichlet distribution needs a concentration for each share")
        super().__init__(self.concentration.shape[:-1], self.concentration.shape[-1:])

    def _total(self) -> Tensor:
        return self.concentration.sum(-1, keepdim=True)

    def _log_total(self) -> Tensor:
        return self.concentration.lgamma().sum(-1) - self.concentration.sum(-1).lgamma()

    def _mean_logarithm(self) -> Tensor:
        return self.concentration.digamma() - self._total().digamma()

    @property
    def mean(self) -> Tensor:
        return self.concentration / self._total()

    @property
    def variance(self) -> Tensor:
        return self.mean * (1 - self.mean) / (self._total() + 1)

    def rsample(self, shape: Shape = ()) -> Tensor:
        a = self.concentration.expand(self._extend_shape(shape))
        # The logarithm of a gamma draw, which itself would underflow for a small concentration.
        logarithms = standard_gamma(a + 1).log() + (-rand(a.shape, a.dtype)).log1p() / a
        limits = finfo(a.dtype)
        return logarithms.softmax(-1).clip(limits.tiny, 1 - limits.eps / 2)

    def entropy(self) -> Tensor:
        return self._log_total() - ((self.concentration - 1) * self._mean_logarithm()).sum(-1)

    def log_prob(self, value: Any) -> Tensor:
        a = self.concentration
        return times_log(a - 1, like(value, a.dtype)).sum(-1) - self._log_total()


@register_kl(Dirichlet, Dirichlet)
def _of_shares(p: Dirichlet, q: Dirichlet) -> Tensor:
    gaps = p.concentration - q.concentration
    return q._log_total() - p._log_total() + (gaps * p._mean_logarithm()).sum(-1)


class Beta(ExponentialFamily):
    """The first of two Dirichlet shares."""

    def __init__(self, alpha: Any, beta: Any) -> None:
        require_positive(alpha=alpha, beta=beta)
        self.alpha, self.beta = parameters(alpha, beta)
        self._dirichlet = Dirichlet(stack([self.alpha, self.beta], -1))
        super().__init__(self.alpha.shape)

    @property
    def mean(self) -> Tensor:
        return self._dirichlet.mean[..., 0]

    @property
    def variance(self) -> Tensor:
        return self._dirichlet.variance[..., 0]

    def rsample(self, shape: Shape = ()) -> Tensor:
        return self._dirichlet.rsample(shape)[..., 0].clone()

    def entropy(self) -> Tensor:
        return self._dirichlet.entropy()

    def log_prob(self, value: Any) -> Tensor:
        value = like(value, self.alpha.dtype)
        return self._dirichlet.log_prob(stack([value, 1 - value], -1))


register_kl(Beta, Beta)(lambda p, q: _of_shares(p._dirichlet, q._dirichlet))
