"""Tensors of random numbers. `seed` makes them repeat."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...ops.tensor import elementwise, views, writes
from ...ops.tensor.neural import random as ops
from ...ops.tensor.promotion import INT64
from ..core import Tensor
from ..dtypes import numpy_dtype
from ..random import draw
from .arguments import integer, shape_and_dtype, shape_of
from .registry import function, method, public


def _floats(normal: bool, shape: Any, dtype: Any, seed: int = 0) -> Tensor:
    """A seed other than 0 gives numbers of its own, and leaves the process's alone."""
    attrs = {"normal": normal, "shape": shape_of(shape), "dtype": numpy_dtype(dtype)}
    if not seed:
        return draw(ops.random_floats, **attrs)
    state = writes.constant(data=np.array([seed, 0], INT64).tobytes(), shape=(2,), dtype=INT64)
    return ops.random_floats(state, **attrs)


@function
def rand(*sizes: Any, shape: Any = None, dtype: Any = None, name: str | None = None) -> Tensor:
    """Uniform in [0, 1)."""
    return _floats(False, *shape_and_dtype(sizes, shape, dtype))


@function
def randn(*sizes: Any, shape: Any = None, dtype: Any = None, name: str | None = None) -> Tensor:
    """Normal, with a mean of 0 and a deviation of 1."""
    return _floats(True, *shape_and_dtype(sizes, shape, dtype))


@function
def standard_normal(shape: Any, dtype: Any = None, name: str | None = None) -> Tensor:
    return _floats(True, shape, dtype)


@function
def rand_like(input: Tensor, name: str | None = None, *, dtype: Any = None) -> Tensor:
    return _floats(False, input._dims, dtype or input.dtype)


@function
def randn_like(x: Tensor, dtype: Any = None, name: str | None = None) -> Tensor:
    return _floats(True, x._dims, dtype or x.dtype)


@function
def uniform(
    shape: Any,
    dtype: Any = None,
    min: float = 0.0,
    max: float = 1.0,
    seed: int = 0,
    name: str | None = None,
) -> Tensor:
    return _floats(False, shape, dtype, seed) * (max - min) + min


@function
def normal(mean: Any = 0.0, std: Any = 1.0, shape: Any = None, name: str | None = None) -> Tensor:
    """If `mean` or `std` is a tensor, the result has its shape and dtype."""
    like = next((each for each in (mean, std) if isinstance(each, Tensor)), None)
    if like is None and shape is None:
        raise ValueError("normal needs a shape, unless mean or std is a tensor")
    return (randn(shape) if like is None else randn_like(like)) * std + mean


@method
def uniform_(
    x: Tensor, min: float = 0.0, max: float = 1.0, seed: int = 0, name: str | None = None
) -> Tensor:
    return writes.assign(x, uniform(x._dims, x.dtype, min, max, seed))


@method
def normal_(x: Tensor, mean: float = 0.0, std: float = 1.0, name: str | None = None) -> Tensor:
    return writes.assign(x, randn_like(x) * std + mean)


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
def randperm(n: int, dtype: Any = "int64", name: str | None = None) -> Tensor:
    """0 to n - 1, in a random order."""
    return draw(ops.random_permutation, count=integer(n), dtype=numpy_dtype(dtype))


@public
def bernoulli(x: Tensor, p: float | None = None, name: str | None = None) -> Tensor:
    """1 with the probabilities in `x`, or with probability `p`, and otherwise 0."""
    if p is not None and not 0 <= p <= 1:
        raise ValueError(f"bernoulli: p must be from 0 to 1, not {p}")
    return elementwise.cast(rand_like(x) < (x if p is None else p), dtype=x._dtype)


@public
def multinomial(
    x: Tensor, num_samples: int = 1, replacement: bool = False, name: str | None = None
) -> Tensor:
    """Indices into `x`, or into each of its rows, each as likely as its weight there."""
    rows = views.index(x, key=(None,)) if x.ndim == 1 else x
    choices = draw(
        ops.random_choices, rows, count=integer(num_samples), replacement=bool(replacement)
    )
    return views.index(choices, key=(0,)) if x.ndim == 1 else choices
