"""Laws of one real number that have a place and a scale."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ..tensor.core import Tensor
from ..tensor.dtypes import finfo
from ..tensor.functions.sampling import rand, randn, seeded_floats
from ..tensor.functions.selection import where
from .base import Distribution, Shape, like, parameters, register_kl, require_positive
from .composed import TransformedDistribution
from .gamma import Chi2, log_beta
from .transform import ExpTransform

_LOG_TAU = math.log(math.tau)


def open_uniform(shape: Shape, dtype: Any) -> Tensor:
    """Never 0 or 1, at which quantiles are infinite."""
    return rand(shape, dtype).clip(finfo(dtype).eps / 4)


class _Located(Distribution):
    def __init__(self, loc: Any, scale: Any, name: str | None = None) -> None:
        require_positive(scale=scale)
        self.loc, self.scale = parameters(loc, scale)
        self.name, self.dtype = name or type(self).__name__, self.loc.dtype
        super().__init__(self.loc.shape)

    def _standardised(self, value: Any) -> Tensor:
        return (like(value, self.dtype) - self.loc) / self.scale

    def icdf(self, value: Any) -> Tensor:
        raise self._lacks("icdf")

    def rsample(self, shape: Shape = ()) -> Tensor:
        return self.icdf(open_uniform(self._extend_shape(shape), self.dtype))


class Normal(_Located):
    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self.scale.square()

    def sample(self, shape: Shape = (), seed: int = 0) -> Tensor:
        noise = seeded_floats(True, self._extend_shape(shape), self.dtype, seed)
        return (self.loc + noise * self.scale).detach()

    def rsample(self, shape: Shape = ()) -> Tensor:
        return self.loc + randn(self._extend_shape(shape), self.dtype) * self.scale

    def entropy(self) -> Tensor:
        return self.scale.log() + (1 + _LOG_TAU) / 2

    def log_prob(self, value: Any) -> Tensor:
        return self._standardised(value).square() * -0.5 - self.scale.log() - _LOG_TAU / 2

    def cdf(self, value: Any) -> Tensor:
        return ((self._standardised(value) / math.sqrt(2)).erf() + 1) * 0.5

    def icdf(self, value: Any) -> Tensor:
        return self.loc + self.scale * (like(value, self.dtype) * 2 - 1).erfinv() * math.sqrt(2)


@register_kl(Normal, Normal)
def _of_normals(p: Normal, q: Normal) -> Tensor:
    ratio = (p.scale / q.scale).square()
    return (ratio + q._standardised(p.loc).square() - 1 - ratio.log()) * 0.5


class LogNormal(TransformedDistribution):
    """Its logarithm is normal, with this mean and deviation."""

    def __init__(self, loc: Any, scale: Any) -> None:
        self._normal = Normal(loc, scale)
        self.loc, self.scale = self._normal.loc, self._normal.scale
        super().__init__(self._normal, [ExpTransform()])

    @property
    def mean(self) -> Tensor:
        return (self.loc + self._normal.variance * 0.5).exp()

    @property
    def variance(self) -> Tensor:
        return self._normal.variance.expm1() * self.mean.square()

    def entropy(self) -> Tensor:
        return self._normal.entropy() + self.loc


register_kl(LogNormal, LogNormal)(lambda p, q: _of_normals(p._normal, q._normal))


class Laplace(_Located):
    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self.scale.square() * 2

    def entropy(self) -> Tensor:
        return (self.scale * 2).log() + 1

    def log_prob(self, value: Any) -> Tensor:
        return -self._standardised(value).abs() - (self.scale * 2).log()

    def cdf(self, value: Any) -> Tensor:
        z = self._standardised(value)
        tail = where(z < 0, z, -z).exp() * 0.5
        return where(z < 0, tail, 1 - tail)

    def icdf(self, value: Any) -> Tensor:
        share = like(value, self.dtype)
        distance = (where(share < 0.5, share, 1 - share) * 2).log() * self.scale
        return self.loc + where(share < 0.5, distance, -distance)


@register_kl(Laplace, Laplace)
def _(p: Laplace, q: Laplace) -> Tensor:
    ratio, distance = p.scale / q.scale, (p.loc - q.loc).abs()
    return ratio * (-distance / p.scale).exp() + distance / q.scale - ratio.log() - 1


class Cauchy(_Located):
    @property
    def mean(self) -> Tensor:
        raise ValueError("a Cauchy distribution has no mean")

    @property
    def variance(self) -> Tensor:
        raise ValueError("a Cauchy distribution has no variance")

    def sample(self, shape: Shape = (), name: str | None = None) -> Tensor:
        return super().sample(shape)

    def rsample(self, shape: Shape = (), name: str | None = None) -> Tensor:
        return super().rsample(shape)

    def entropy(self) -> Tensor:
        return (self.scale * (4 * math.pi)).log()

    def log_prob(self, value: Any) -> Tensor:
        return -self._standardised(value).square().log1p() - (self.scale * math.pi).log()

    def cdf(self, value: Any) -> Tensor:
        return self._standardised(value).atan() / math.pi + 0.5

    def icdf(self, value: Any) -> Tensor:
        return self.loc + self.scale * ((like(value, self.dtype) - 0.5) * math.pi).tan()


@register_kl(Cauchy, Cauchy)
def _(p: Cauchy, q: Cauchy) -> Tensor:
    spread = (p.scale + q.scale).square() + (p.loc - q.loc).square()
    return (spread / (p.scale * q.scale * 4)).log()


class Gumbel(_Located):
    @property
    def mean(self) -> Tensor:
        return self.loc + self.scale * np.euler_gamma

    @property
    def variance(self) -> Tensor:
        return self.scale.square() * (math.pi**2 / 6)

    def entropy(self) -> Tensor:
        return self.scale.log() + (1 + np.euler_gamma)

    def log_prob(self, value: Any) -> Tensor:
        z = self._standardised(value)
        return -z - (-z).exp() - self.scale.log()

    def cdf(self, value: Any) -> Tensor:
        return (-(-self._standardised(value)).exp()).exp()

    def icdf(self, value: Any) -> Tensor:
        return self.loc - self.scale * (-like(value, self.dtype).log()).log()


class StudentT(_Located):
    def __init__(self, df: Any, loc: Any, scale: Any, name: str | None = None) -> None:
        require_positive(df=df, scale=scale)
        self.df, loc, scale = parameters(df, loc, scale)
        super().__init__(loc, scale, name)

    @property
    def mean(self) -> Tensor:
        return where(self.df > 1, self.loc, math.nan)

    @property
    def variance(self) -> Tensor:
        finite = self.scale.square() * self.df / where(self.df > 2, self.df - 2, 1)
        return where(self.df > 1, where(self.df > 2, finite, math.inf), math.nan)

    def rsample(self, shape: Shape = ()) -> Tensor:
        spread = (self.df / Chi2(self.df).rsample(shape)).sqrt()
        return self.loc + self.scale * randn(self._extend_shape(shape), self.dtype) * spread

    def _log_total(self) -> Tensor:
        half = self.df * 0.5
        return self.scale.log() + self.df.log() * 0.5 + log_beta(half, like(0.5, self.dtype))

    def entropy(self) -> Tensor:
        power = (self.df + 1) * 0.5
        return self._log_total() + power * (power.digamma() - (self.df * 0.5).digamma())

    def log_prob(self, value: Any) -> Tensor:
        falling = (self._standardised(value).square() / self.df).log1p()
        return falling * (self.df + 1) * -0.5 - self._log_total()


class Uniform(Distribution):
    def __init__(self, low: Any, high: Any, name: str | None = None) -> None:
        self.low, self.high = parameters(low, high)
        self.name, self.dtype = name or "Uniform", self.low.dtype
        super().__init__(self.low.shape)

    @property
    def mean(self) -> Tensor:
        return (self.low + self.high) * 0.5

    @property
    def variance(self) -> Tensor:
        return (self.high - self.low).square() / 12

    def sample(self, shape: Shape = (), seed: int = 0) -> Tensor:
        return self.icdf(seeded_floats(False, self._extend_shape(shape), self.dtype, seed)).detach()

    def rsample(self, shape: Shape = ()) -> Tensor:
        return self.icdf(rand(self._extend_shape(shape), self.dtype))

    def entropy(self) -> Tensor:
        return (self.high - self.low).log()

    def log_prob(self, value: Any) -> Tensor:
        """`low`, which `sample` can give, lies within the support."""
        value = like(value, self.dtype)
        is_within = (self.low <= value) & (value < self.high)
        return is_within.astype(self.dtype).log() - self.entropy()

    def cdf(self, value: Any) -> Tensor:
        return ((like(value, self.dtype) - self.low) / (self.high - self.low)).clip(0, 1)

    def icdf(self, value: Any) -> Tensor:
        return self.low + like(value, self.dtype) * (self.high - self.low)


@register_kl(Uniform, Uniform)
def _(p: Uniform, q: Uniform) -> Tensor:
    return where((q.low <= p.low) & (p.high <= q.high), q.entropy() - p.entropy(), math.inf)
