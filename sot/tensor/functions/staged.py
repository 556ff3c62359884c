"""Functions that draw random numbers, and may then fail for their data.

A draw writes the generator's counter, so a later failure needs a checkpoint after it. There is
none within a function that the tracer runs for real. This file it simulates, and so each call
here is a step of its own.
"""

from __future__ import annotations

from ..core import Tensor
from ..random import take_state
from .conventions import with_out
from .conversion import astype
from .factors import projected_svd, random_directions
from .registry import function, member_of, public
from .sampling import choices, variates


@function
def standard_gamma(x: Tensor, name: str | None = None) -> Tensor:
    """From the gamma laws of these shapes and of scale 1. It has a gradient."""
    return variates(take_state(), "gamma", x)


@function
def poisson(x: Tensor, name: str | None = None) -> Tensor:
    return variates(take_state(), "poisson", x)


@function
def binomial(count: Tensor, prob: Tensor, name: str | None = None) -> Tensor:
    return variates(take_state(), "binomial", astype(count, "int64"), prob)


@public
@with_out
def multinomial(
    x: Tensor, num_samples: int = 1, replacement: bool = False, name: str | None = None
) -> Tensor:
    """Indices into `x`, or into each of its rows, each as likely as its weight there."""
    return choices(take_state(), x, num_samples, replacement)


@member_of("Tensor", "linalg")
def svd_lowrank(
    x: Tensor,
    q: int | None = None,
    niter: int = 2,
    M: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """U, the `q` largest singular values, and V of `x - M`, by Halko's random projection."""
    x = x if M is None else x - M
    return projected_svd(x, random_directions(x, q, niter), niter)


@member_of("Tensor", "linalg")
def pca_lowrank(
    x: Tensor, q: int | None = None, center: bool = True, niter: int = 2, name: str | None = None
) -> tuple[Tensor, Tensor, Tensor]:
    return svd_lowrank(x, q, niter, x.mean(-2, True) if center else None)
