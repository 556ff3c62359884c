"""Laws of vectors and of matrices."""

from __future__ import annotations

import math
from typing import Any

from ..tensor.core import Tensor
from ..tensor.functions.creation import arange, eye
from ..tensor.functions.factors import cholesky
from ..tensor.functions.matrices import cholesky_inverse, inverse, triangular_solve
from ..tensor.functions.sampling import randn
from ..tensor.functions.selection import where
from ..tensor.functions.shapes import broadcast_shape
from .base import Distribution, Shape, like, parameters, register_kl, require_positive
from .gamma import Beta


class MultivariateNormal(Distribution):
    """It takes one of the three matrices, and has them all as attributes."""

    def __init__(
        self,
        loc: Any,
        covariance_matrix: Any = None,
        precision_matrix: Any = None,
        scale_tril: Any = None,
    ) -> None:
        given = [x for x in (covariance_matrix, precision_matrix, scale_tril) if x is not None]
        if len(given) != 1:
            raise ValueError("give one of covariance_matrix, precision_matrix and scale_tril")
        loc = parameters(loc)[0].atleast_1d()
        matrix, size = like(given[0], loc.dtype), loc.shape[-1]
        if matrix.shape[-2:] != [size, size]:
            raise ValueError(f"a matrix of shape {list(matrix.shape)} does not suit {size} means")
        if precision_matrix is not None:
            matrix = inverse(matrix)
        self._lower = cholesky(matrix) if scale_tril is None else matrix.tril()
        batch = broadcast_shape(loc.shape[:-1], matrix.shape[:-2])
        self.loc, self.dtype = loc.expand([*batch, size]), loc.dtype
        super().__init__(batch, [size])

    def _for_each(self, matrix: Tensor) -> Tensor:
        return matrix.expand([*self.batch_shape, *self.event_shape, *self.event_shape])

    def _half_log_determinant(self) -> Tensor:
        return self._lower.diagonal(0, -2, -1).log().sum(-1)

    def _squared_distance(self, value: Tensor) -> Tensor:
        """One inverse serves all the samples."""
        identity = eye(self.event_shape[0], dtype=self.dtype)
        whitening = triangular_solve(self._lower, identity, upper=False)
        return (whitening @ value).square().sum([-2, -1])

    @property
    def scale_tril(self) -> Tensor:
        return self._for_each(self._lower)

    @property
    def covariance_matrix(self) -> Tensor:
        return self._for_each(self._lower @ self._lower.mT)

    @property
    def precision_matrix(self) -> Tensor:
        return self._for_each(cholesky_inverse(self._lower))

    @property
    def mean(self) -> Tensor:
        return self.loc

    @property
    def variance(self) -> Tensor:
        return self._lower.square().sum(-1).expand_as(self.loc)

    def rsample(self, shape: Shape = ()) -> Tensor:
        noise = randn([*self._extend_shape(shape), 1], self.dtype)
        return self.loc + (self._lower @ noise).squeeze(-1)

    def entropy(self) -> Tensor:
        each = self._half_log_determinant() + self.event_shape[0] * (1 + math.log(math.tau)) / 2
        return each.expand(self.batch_shape)

    def log_prob(self, value: Any) -> Tensor:
        distance = self._squared_distance((like(value, self.dtype) - self.loc).unsqueeze(-1))
        constant = self.event_shape[0] * math.log(math.tau)
        return (distance + constant) * -0.5 - self._half_log_determinant()


@register_kl(MultivariateNormal, MultivariateNormal)
def _(p: MultivariateNormal, q: MultivariateNormal) -> Tensor:
    spread = q._squared_distance(p._lower) + q._squared_distance((p.loc - q.loc).unsqueeze(-1))
    return q._half_log_determinant() - p._half_log_determinant() + (spread - p.event_shape[0]) * 0.5


class LKJCholesky(Distribution):
    """Of Cholesky factors of correlation matrices. Either `sample_method` gives the same law."""

    def __init__(
        self, dim: int = 2, concentration: Any = 1.0, sample_method: str = "onion"
    ) -> None:
        if not (isinstance(dim, int) and dim >= 2 and sample_method in ("onion", "cvine")):
            raise ValueError("dim must be an int from 2 up, and sample_method 'onion' or 'cvine'")
        require_positive(concentration=concentration)
        (self.concentration,) = parameters(concentration)
        self.dim, self.sample_method, self.dtype = dim, sample_method, self.concentration.dtype
        super().__init__(self.concentration.shape, [dim, dim])

    def rsample(self, shape: Shape = ()) -> Tensor:
        """Each partial correlation takes its share of what is left of its row's length."""
        columns = arange(self.dim, dtype=self.dtype)
        a = self.concentration.unsqueeze([-1, -1]) + (self.dim - 2 - columns).clip(0) * 0.5
        a = a.expand(self._extend_shape(()))
        partial = (Beta(a, a).rsample(shape) * 2 - 1).tril(-1)
        kept = (1 - partial.square()).clip(1e-30).sqrt()
        left = where(columns == 0, 1, kept.roll(1, -1)).cumprod(-1)
        return (partial + eye(self.dim, dtype=self.dtype)) * left

    def sample(self, sample_shape: Shape = ()) -> Tensor:
        return super().sample(sample_shape)

    def log_prob(self, value: Any) -> Tensor:
        size, eta = self.dim - 1, self.concentration
        powers = eta.unsqueeze(-1) * 2 + (size - 3) - arange(size, dtype=self.dtype)
        diagonal = like(value, self.dtype).diagonal(0, -2, -1)[..., 1:]
        a = eta + size / 2
        total = (a - 0.5).multigammaln(size) - a.lgamma() * size + size * math.log(math.pi) / 2
        return (powers * diagonal.log()).sum(-1) - total
