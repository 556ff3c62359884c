"""The gamma function and its kin, Bessel functions, and draws from the laws that need them."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...graph.arrays import Array, DType
from ...graph.graph import Graph
from ..calls import call
from ..operands import broadcast_shapes
from . import special_math
from .elementwise import cast, exp, log, minimum, sign, sqrt, where
from .op import primitive
from .promotion import inexact, promote, require_kinds

FLOAT64 = np.dtype(float)


def _in_float64(function: Any, arrays: tuple[Any, ...], dtype: DType, *options: Any) -> Any:
    alike = np.broadcast_arrays(*arrays)
    result = function(*(x.astype(float).ravel() for x in alike), *options)
    return result.reshape(alike[0].shape).astype(dtype)


def _of(
    graph: Graph, function: Callable[..., Any], arrays: tuple[Array, ...], *options: Any
) -> Array:
    dtype = inexact(promote(function.__name__, *arrays))
    require_kinds(function.__name__, "f", dtype, *arrays)
    result = graph.new_array(dtype, broadcast_shapes(graph, [x.shape for x in arrays]))
    return call(graph, result, _in_float64, function, arrays, dtype, *options)


@primitive()
def lgamma(graph: Graph, x: Array) -> Array:
    return _of(graph, special_math.log_gamma, (x,))


@primitive()
def polygamma(graph: Graph, x: Array, *, n: int) -> Array:
    """Derivative number n + 1 of `lgamma`."""
    return _of(graph, special_math.polygamma, (x,), n)


@primitive()
def erfinv(graph: Graph, x: Array) -> Array:
    return _of(graph, special_math.inverse_erf, (x,))


@primitive()
def bessel(graph: Graph, x: Array, *, order: int, scaled: bool) -> Array:
    return _of(graph, special_math.bessel, (x,), order, scaled)


@primitive()
def incomplete_gamma(graph: Graph, a: Array, x: Array, *, upper: bool) -> Array:
    return _of(graph, special_math.incomplete_gamma, (a, x), upper)


def _through_bessel(g: Any, x: Any, out: Any, order: int, scaled: bool) -> Any:
    below, above = (bessel(x, order=abs(order + step), scaled=scaled) for step in (-1, 1))
    slope = (below + above) * 0.5
    return g * (slope - sign(x) * out if scaled else slope)


def _density(a: Any, x: Any) -> Any:
    """Of the gamma law, which is the slope of the lower incomplete function along `x`."""
    return exp(where(a == 1, 0, (a - 1) * log(x)) - x - lgamma(a))


def _slope_along_a(a: Any, x: Any, upper: bool) -> Any:
    """It has no closed form. In float64 a central difference is good to about eight digits."""
    a, x = cast(a, dtype=FLOAT64), cast(x, dtype=FLOAT64)
    step = minimum(a, sqrt(a)) * 1e-4
    after, before = (incomplete_gamma(each, x, upper=upper) for each in (a + step, a - step))
    return (after - before) / (2 * step)


lgamma.gradient(lambda g, x: g * polygamma(x, n=0))
polygamma.gradient(lambda g, x, n: g * polygamma(x, n=n + 1))
erfinv.gradient(lambda g, out: g * exp(out * out) * (math.sqrt(math.pi) / 2))
bessel.gradient(_through_bessel)
incomplete_gamma.gradient(
    lambda g, a, x, upper: g * _slope_along_a(a, x, upper),
    lambda g, a, x, upper: (-g if upper else g) * _density(a, x),
)


def _variates(state: Any, law: str, parameters: tuple[Any, ...], dtype: DType) -> Any:
    generator = np.random.Generator(np.random.Philox(key=state.view(np.uint64)))
    try:
        return np.array(getattr(generator, law)(*parameters), dtype, order="C")
    except ValueError as error:
        raise ValueError(f"{law}: a parameter is out of range ({error})") from None


def _draw(graph: Graph, law: str, state: Array, *parameters: Array) -> Array:
    """By NumPy's method of that name. The result has the dtype of the first parameter."""
    require_kinds(law, "f", parameters[-1].dtype, *parameters)
    dtype, shape = parameters[0].dtype, broadcast_shapes(graph, [x.shape for x in parameters])
    return call(graph, graph.new_array(dtype, shape), _variates, state, law, parameters, dtype)


@primitive()
def random_gamma(graph: Graph, state: Array, a: Array) -> Array:
    return _draw(graph, "standard_gamma", state, a)


@primitive()
def random_poisson(graph: Graph, state: Array, rate: Array) -> Array:
    return _draw(graph, "poisson", state, rate)


@primitive()
def random_binomial(graph: Graph, state: Array, count: Array, chance: Array) -> Array:
    return _draw(graph, "binomial", state, count, chance)


def _at_the_same_quantile(g: Any, a: Any, out: Any) -> Any:
    """How a draw moves with `a`, if the share of the law that lies below it stays the same."""
    a, x = cast(a, dtype=FLOAT64), cast(out, dtype=FLOAT64)
    return g * where(x > 0, -_slope_along_a(a, x, False) / _density(a, x), 0)


random_gamma.gradient(None, _at_the_same_quantile)
