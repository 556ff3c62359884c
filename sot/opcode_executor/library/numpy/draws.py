"""Random draws. Each is an effect, which a plan has in order and never goes back over."""

from __future__ import annotations

import functools
import importlib
import inspect
from typing import TYPE_CHECKING, Any

import numpy as np

from ...._errors import Unsupported
from ....graph.arrays import Array
from ....graph.symbolic import Shape
from ....guards.history import Retrace
from ....ops import views
from ....ops.calls import add_call
from ....ops.primitives import Result
from ...interpreter.values import Instance, Value, describe, type_of
from ...protocols import numbers
from .. import registry
from ..registry import handles, handles_each
from . import calls
from .calls import Entry, dims
from .shapes import along, as_shape, broadcast

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer

# Each gives one value for each element of `size`, or else of its parameters.
_DISTRIBUTIONS = """beta binomial chisquare exponential f gamma geometric gumbel laplace logistic
    lognormal logseries negative_binomial noncentral_chisquare noncentral_f normal pareto poisson
    power random random_sample rayleigh standard_cauchy standard_exponential standard_gamma
    standard_normal standard_t triangular uniform vonmises wald weibull zipf integers randint"""
_BOUNDS = {"integers": {"low": 1, "high": 2}, "randint": {"low": 1, "high": 2}}


def _size(size: Any) -> Shape:
    return () if size is None else as_shape(size)


def _choice(a: Any, size: Any = None, replace: bool = True, p: Any = None, axis: int = 0) -> Shape:
    return along(a, axis, *_size(size))


def _multinomial(n: Any, pvals: Any, size: Any = None) -> Shape:
    if dims(n) or len(dims(pvals)) != 1:
        raise Unsupported("multinomial is given several distributions")
    return _size(size) + dims(pvals)


_OTHERS = {
    "rand": Entry(lambda *dims: as_shape(dims)),
    "randn": Entry(lambda *dims: as_shape(dims)),
    "choice": Entry(_choice, sizes=["a"], samples={"p": lambda shape: 1 / max([1, *shape])}),
    "permutation": Entry(lambda x, /: dims(x) or as_shape(x), sizes=["x"]),
    "shuffle": Entry(lambda x, axis=0: (), writes="x"),
    "dirichlet": Entry(lambda alpha, size=None: _size(size) + dims(alpha), samples={"alpha": 1}),
    "multinomial": Entry(_multinomial, samples={"pvals": 0}),
    "seed": Entry(lambda seed=None: ()),
}
DRAWS = sorted([*_DISTRIBUTIONS.split(), *_OTHERS])


@functools.cache
def _entry(method: Any) -> Entry:
    if method.__name__ in _OTHERS:
        return _OTHERS[method.__name__]
    signature = inspect.signature(functools.partial(method, None))

    def rule(*args: Any, **kwargs: Any) -> Shape:
        given = signature.bind(*args, **kwargs).arguments
        return broadcast(*given.values()) if given.get("size") is None else as_shape(given["size"])

    rule.__signature__ = signature  # type: ignore[attr-defined]
    return Entry(rule, samples=_BOUNDS.get(method.__name__))


@functools.cache
def _spare(cls: Any) -> Any:
    return np.random.default_rng(0) if cls is np.random.Generator else cls(0)


def _draw(t: Tracer, method: Any, generator: Value, /, *args: Value, **kwargs: Value) -> Value:
    generator = t.resolve(generator)
    cls = type_of(generator)
    if cls not in (np.random.Generator, np.random.RandomState) or generator.source is None:
        raise Unsupported(f"{method.__name__} is called on {describe(generator)}")
    if method.__name__ in ("choice", "permutation"):
        pool = t.resolve(args[0] if args else kwargs.get("a"))
        if type(pool) is Array and pool.ndim > 1 and not views.is_contiguous(t.graph, pool):
            raise Unsupported("the layout of the random numbers is not known beforehand")
        is_vector = type(pool) is Array and pool.ndim == 1
        if method.__name__ == "permutation" and is_vector and t.guards.equal(pool.shape[0], 0):
            raise Unsupported("permutation returns an empty array as it is")
    state = generator.source, _spare(cls)
    return calls.call(t, method, _entry(method), args, kwargs, state)


def _new_generator(t: Tracer, function: Any, seed: Value = None) -> Value:
    seed = t.resolve(seed)
    if (
        type(seed) is Instance
        and seed.cls is np.random.Generator
        and function is np.random.default_rng
    ):
        return seed
    return calls.call(t, function, Entry(lambda seed: ()), (seed,), {})


def _seed(t: Tracer, seed: Value = None) -> None:
    seed = None if t.resolve(seed) is None else numbers.to_index(t, seed)
    add_call(t.graph, np.random.seed, [seed], {}, Result(), has_effects=True)


@registry.once_imported("numpy.random")
def _register() -> None:
    for cls in (np.random.Generator, np.random.RandomState):
        handles_each(*(getattr(cls, name) for name in DRAWS if hasattr(cls, name)))(_draw)
    handles_each(np.random.default_rng, np.random.RandomState)(_new_generator)
    handles(np.random.seed)(_seed)


@handles(vars(np)["__getattr__"])
def _load_submodule(t: Tracer, name: Value) -> Value:
    """NumPy imports some of its modules when they are first asked for."""
    name = t.resolve(name)
    if name not in ("random", "polynomial") or name in vars(np):
        raise Unsupported(f"NumPy is asked for {describe(name)}")
    setattr(np, name, importlib.import_module(f"numpy.{name}"))
    raise Retrace
