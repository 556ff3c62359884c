"""The gamma function and its kin, the inverse of `erf`, and Bessel functions."""

from __future__ import annotations

import math

from ...ops.tensor import special as ops
from ..core import Tensor
from .arguments import require
from .creation import arange
from .registry import alias, named, public


@public
def lgamma(x: Tensor, name: str | None = None) -> Tensor:
    """The logarithm of the size of the gamma function."""
    return ops.lgamma(x)


@public
def digamma(x: Tensor, name: str | None = None) -> Tensor:
    return ops.polygamma(x, n=0)


@public
def polygamma(x: Tensor, n: int, name: str | None = None) -> Tensor:
    require(n == int(n) and 0 <= n <= 100, "polygamma", f"n must be from 0 to 100, not {n}", x)
    return ops.polygamma(x, n=int(n))


@public
def multigammaln(x: Tensor, p: int, name: str | None = None) -> Tensor:
    require(p >= 1, "multigammaln", f"p must be 1 or more, not {p}", x)
    terms = ops.lgamma(x.unsqueeze(-1) - arange(p, dtype=x.dtype) * 0.5)
    return terms.sum(-1) + p * (p - 1) * math.log(math.pi) / 4


@public
def gammainc(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The share of the gamma law of shape `x` that lies below `y`."""
    return ops.incomplete_gamma(x, y, upper=False)


@public
def gammaincc(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    """The share of the gamma law of shape `x` that lies above `y`."""
    return ops.incomplete_gamma(x, y, upper=True)


@public
def erfinv(x: Tensor, name: str | None = None) -> Tensor:
    return ops.erfinv(x)


def _bessel(word: str) -> None:
    def call(x: Tensor, name: str | None = None) -> Tensor:
        return ops.bessel(x, order=int(word[1]), scaled=word.endswith("e"))

    public(named(word, call))


for _word in "i0", "i0e", "i1", "i1e":
    _bessel(_word)
alias("lgamma", "gammaln")
