"""Which random draws have a quicker route, as far as this NumPy and this Python agree with it."""

from __future__ import annotations

import functools
import sys
import types
from typing import Any

from .._cfast.kernels import draws
from .._cfast.kernels.draws import PythonsRoute, Route

_ROUTES = {
    **dict.fromkeys(("rand", "random", "random_sample"), Route.UNIT),
    **dict.fromkeys(("randint", "integers"), Route.INTEGER),
    **{"uniform": Route.UNIFORM, "choice": Route.CHOICE},
    **{"normal": Route.SHIFTED, "exponential": Route.SCALED},
    **dict.fromkeys(("randn", "standard_normal", "standard_exponential"), Route.AS_IT_IS),
    **dict.fromkeys(("beta", "binomial", "gamma", "geometric", "laplace"), Route.AS_IT_IS),
    **dict.fromkeys(("lognormal", "poisson", "standard_t", "triangular"), Route.AS_IT_IS),
}
_SAMPLES: dict[Route, list[tuple[tuple[Any, ...], dict[str, Any]]]] = {
    Route.UNIT: [((), {})],
    Route.UNIFORM: [((), {}), *[((-0.3, 2.7), {})] * 8],
    Route.INTEGER: [((1,), {}), ((5,), {}), ((-7, 3 << 28), {})],
    Route.CHOICE: [((5,), {}), (([0.5, 2],), {}), ((3,), {"p": [0.2, 0.1, 0.7]})],
    Route.SHIFTED: [((0.3, 1.7), {})] * 8,
    Route.SCALED: [((0.3,), {})] * 4,
    Route.AS_IT_IS: [],
}
_PYTHONS: dict[str, tuple[PythonsRoute, tuple[Any, ...]]] = {
    "_randbelow": (PythonsRoute.BELOW, (4,)),
    "randrange": (PythonsRoute.RANGE, (-3, 70)),
    "randint": (PythonsRoute.BETWEEN, (1, 6)),
    "choice": (PythonsRoute.PICK, ("abcde",)),
    "shuffle": (PythonsRoute.SHUFFLE, ([1, 2, 3, 4, 5],)),
}


@functools.cache
def _is_exact(cls: Any, name: str) -> bool:
    random, method, route = sys.modules["numpy.random"], getattr(cls, name), _ROUTES[name]
    ours, theirs = (cls(random.PCG64(0)) for _ in range(2))
    standard = getattr(cls, f"standard_{name}", None)
    quick = draws.Method(method, cls, route, standard, cls is random.RandomState)
    for args, keywords in _SAMPLES[route] * 4:
        drawn = draws.call(method, ours, *args, **keywords)
        expected = method(theirs, *args, **keywords)
        if type(drawn) is not type(expected) or drawn != expected:
            quick.withdraw()
            return False
    return True


@functools.cache
def _routed_in_python() -> dict[Any, PythonsRoute]:
    """The methods of `random.Random`, unless the program has replaced one."""
    random = sys.modules["random"]
    cls, found = random.Random, vars(random.Random)
    routes = {found.get(name): route for name, (route, _) in _PYTHONS.items()}
    if "getrandbits" in found or any(
        getattr(x, "__globals__", None) is not vars(random) for x in routes
    ):
        return {}
    ours, theirs = cls(0), cls(0)
    draws.route_pythons(cls, routes)
    for name, (_, args) in [*_PYTHONS.items()] * 8:
        given, twin = ([[*x] if type(x) is list else x for x in args] for _ in range(2))
        if (draws.call(found[name], ours, *given), given) != (found[name](theirs, *twin), twin):
            draws.route_pythons(cls, routes := {})
            break
    return routes


def pythons_route(function: object) -> PythonsRoute | None:
    method = function.__func__ if type(function) is types.MethodType else function
    scope = method.__globals__ if type(method) is types.FunctionType else None
    is_randoms = scope is not None and scope is getattr(sys.modules.get("random"), "__dict__", None)
    return _routed_in_python().get(method) if is_randoms else None


def has_route(function: object) -> bool:
    """Whether `draws` can stand in for this method, which may be bound."""
    if draws.is_pythons(function) or pythons_route(function) is not None:
        return True
    method = function.__func__ if type(function) is types.MethodType else function
    random = sys.modules.get("numpy.random")
    classes = (getattr(random, name, None) for name in ("RandomState", "Generator"))
    return any(
        getattr(cls, name, None) is method and _is_exact(cls, name)
        for cls in classes
        for name in _ROUTES
        if cls and method is not None
    )
