"""Tensors of random numbers. `seed` makes them repeat."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...ops.tensor import elementwise, special, views, writes
from ...ops.tensor.neural import random as ops
from ...ops.tensor.promotion import INT64
from ..core import Tensor
from ..dtypes import numpy_dtype
from ..random import Generator, draw
from .arguments import integer, require, shape_of
from .conventions import with_loose_sizes, with_out, with_placement
from .registry import function, method, public
from .shapes import broadcast_shapes


def seeded_floats(normal: bool, shape: Any, dtype: Any, seed: int = 0) -> Tensor:
    """A seed other than 0 gives numbers of its own, and leaves the process's alone."""
    if (chosen := numpy_dtype(dtype)).kind == "c":
        real, imag = seeded_floats(normal, [2, *shape_of(shape)], chosen.char.lower(), seed)
        return (real + imag * 1j) * (math.sqrt(0.5) if normal else 1)
    attrs: dict[str, Any] = {"normal": normal, "shape": shape_of(shape), "dtype": chosen}
    if not seed:
        return draw(ops.random_floats, **attrs)
    state = writes.constant(data=np.array([seed, 0], INT64).tobytes(), shape=(2,), dtype=INT64)
    return ops.random_floats(state, **attrs)


@function
@with_out
@with_placement
@with_loose_sizes(0)
def rand(shape: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    """Uniform in [0, 1)."""
    return seeded_floats(False, shape, dtype)


@function
@with_out
@with_placement
@with_loose_sizes(0)
def randn(shape: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    """Normal, with a mean of 0 and a deviation of 1."""
    return seeded_floats(True, shape, dtype)


@function
@with_out
@with_placement
def standard_normal(shape: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    return seeded_floats(True, shape, dtype)


@function
@with_placement
def rand_like(input: Tensor, name: str | None = None, *, dtype: Any = None) -> Tensor:
    return seeded_floats(False, input._dims, dtype or input.dtype)


@function
@with_placement
def randn_like(x: Tensor, dtype: Any = None, name: str | None = None) -> Tensor:
    return seeded_floats(True, x._dims, dtype or x.dtype)


@function
@with_out
@with_placement
def uniform(
    shape: Any,
    dtype: Any = None,
    min: float = 0.0,
    max: float = 1.0,
    seed: int = 0,
    name: str | None = None,
) -> Tensor:
    return seeded_floats(False, shape, dtype, seed) * (max - min) + min


@function
@with_out
def normal(mean: Any = 0.0, std: Any = 1.0, shape: Any = None, name: str | None = None) -> Tensor:
    """If `mean` or `std` is a tensor, the result has its shape and dtype."""
    tensors = [each for each in (mean, std) if isinstance(each, Tensor)]
    if not tensors and shape is None:
        raise ValueError("normal needs a shape, unless mean or std is a tensor")
    if not tensors:
        return randn(shape, "complex64" if isinstance(mean, complex) else None) * std + mean
    return randn(broadcast_shapes(*(x._dims for x in tensors)), tensors[0].dtype) * std + mean


@function
def log_normal(
    mean: Any = 1.0, std: Any = 2.0, shape: Any = None, name: str | None = None
) -> Tensor:
    """Its logarithm has this mean and deviation."""
    return normal(mean, std, shape).exp()


@method
def uniform_(
    x: Tensor, min: float = 0.0, max: float = 1.0, seed: int = 0, name: str | None = None
) -> Tensor:
    return writes.assign(x, uniform(x._dims, x.dtype, min, max, seed))


@public
def normal_(x: Tensor, mean: float = 0.0, std: float = 1.0, name: str | None = None) -> Tensor:
    return writes.assign(x, randn_like(x) * std + mean)


@public
def log_normal_(x: Tensor, mean: float = 1.0, std: float = 2.0, name: str | None = None) -> Tensor:
    return writes.assign(x, (randn_like(x) * std + mean).exp())


@public
def cauchy_(x: Tensor, loc: Any = 0, scale: Any = 1, name: str | None = None) -> Tensor:
    return writes.assign(x, ((rand_like(x) - 0.5) * math.pi).tan() * scale + loc)


def _exponential_like(x: Tensor) -> Tensor:
    return -(-rand_like(x)).log1p()


@method
def exponential_(x: Tensor, lam: float = 1.0, name: str | None = None) -> Tensor:
    require(lam > 0, "exponential_", f"lam must be positive, not {lam}", x)
    return writes.assign(x, _exponential_like(x) / lam)


@public
def geometric_(x: Tensor, probs: Any, name: str | None = None) -> Tensor:
    """As in Paddle, the number of trials up to the first success is not rounded up to an int."""
    chances = probs if isinstance(probs, Tensor) else x.new_full([], probs)
    return writes.assign(x, _exponential_like(x) / -(-chances).log1p())


@public
def bernoulli_(x: Tensor, p: Any = 0.5, name: str | None = None) -> Tensor:
    require(isinstance(p, Tensor) or 0 <= p <= 1, "bernoulli_", "p must be from 0 to 1", x)
    return writes.assign(x, rand(x._dims, "float64" if x._dtype.char == "d" else "float32") < p)


@method
def random_(
    x: Tensor, from_: int = 0, to: int | None = None, *, generator: Generator | None = None
) -> Tensor:
    """Ints from `from_` up to `to`, or up to `from_` alone, or all that the dtype holds exactly."""
    if to is None and from_:
        from_, to = 0, from_
    elif to is None and x._dtype.kind == "f":
        to = 2 ** (np.finfo(x._dtype).nmant + 1)
    elif to is None:
        to = 2 if x._dtype.kind == "b" else min(np.iinfo(x._dtype).max + 1, 2**63 - 1)
    bounds = {"low": integer(from_), "high": integer(to)}
    values = draw(ops.random_integers, generator=generator, shape=x._dims, dtype=x._dtype, **bounds)
    return writes.assign(x, values)


def variates(state: Tensor, law: str, *parameters: Tensor) -> Tensor:
    laws = {
        "gamma": special.random_gamma,
        "poisson": special.random_poisson,
        "binomial": special.random_binomial,
    }
    return laws[law](state, *parameters)


@function
def randint(
    low: int = 0,
    high: int | None = None,
    shape: Any = (1,),
    dtype: Any = None,
    name: str | None = None,
) -> Tensor:
    """From `low` up to but without `high`; or, given one bound, from 0 up to that."""
    low, high = shape_of([0, low] if high is None else [low, high])
    return draw(
        ops.random_integers,
        low=low,
        high=high,
        shape=shape_of(shape),
        dtype=numpy_dtype(dtype or "int64"),
    )


@function
def randint_like(
    x: Tensor, low: int = 0, high: int | None = None, dtype: Any = None, name: str | None = None
) -> Tensor:
    return randint(low, high, x._dims, dtype or x.dtype)


@function
@with_out
@with_placement
def randperm(n: int, dtype: Any = "int64", name: str | None = None) -> Tensor:
    """0 to n - 1, in a random order."""
    return draw(ops.random_permutation, count=integer(n), dtype=numpy_dtype(dtype))


@public
def bernoulli(x: Tensor, p: float | None = None, name: str | None = None) -> Tensor:
    """1 with the probabilities in `x`, or with probability `p`, and otherwise 0."""
    if p is not None and not 0 <= p <= 1:
        raise ValueError(f"bernoulli: p must be from 0 to 1, not {p}")
    return elementwise.cast(rand_like(x) < (x if p is None else p), dtype=x._dtype)


def choices(state: Tensor, x: Tensor, count: Any, replacement: bool) -> Tensor:
    rows = views.index(x, key=(None,)) if x.ndim == 1 else x
    chosen = ops.random_choices(state, rows, count=integer(count), replacement=bool(replacement))
    return views.index(chosen, key=(0,)) if x.ndim == 1 else chosen
