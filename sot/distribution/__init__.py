"""Probability distributions, transforms of them, and divergences between them."""

from ..tensor import methods as _methods  # noqa: F401
from .base import Distribution, ExponentialFamily, kl_divergence, register_kl
from .chances import Bernoulli, Binomial, ContinuousBernoulli, Geometric
from .composed import Independent, TransformedDistribution
from .counts import Categorical, Multinomial, Poisson
from .gamma import Beta, Chi2, Dirichlet, Exponential, Gamma
from .located import Cauchy, Gumbel, Laplace, LogNormal, Normal, StudentT, Uniform
from .multivariate import LKJCholesky, MultivariateNormal
from .transform import (
    AbsTransform,
    AffineTransform,
    ChainTransform,
    ExpTransform,
    IndependentTransform,
    PowerTransform,
    ReshapeTransform,
    SigmoidTransform,
    SoftmaxTransform,
    StackTransform,
    StickBreakingTransform,
    TanhTransform,
    Transform,
)

__all__ = [
    "AbsTransform",
    "AffineTransform",
    "Bernoulli",
    "Beta",
    "Binomial",
    "Categorical",
    "Cauchy",
    "ChainTransform",
    "Chi2",
    "ContinuousBernoulli",
    "Dirichlet",
    "Distribution",
    "ExpTransform",
    "Exponential",
    "ExponentialFamily",
    "Gamma",
    "Geometric",
    "Gumbel",
    "Independent",
    "IndependentTransform",
    "LKJCholesky",
    "Laplace",
    "LogNormal",
    "Multinomial",
    "MultivariateNormal",
    "Normal",
    "Poisson",
    "PowerTransform",
    "ReshapeTransform",
    "SigmoidTransform",
    "SoftmaxTransform",
    "StackTransform",
    "StickBreakingTransform",
    "StudentT",
    "TanhTransform",
    "Transform",
    "TransformedDistribution",
    "Uniform",
    "kl_divergence",
    "register_kl",
]
__dir__ = __all__.copy
