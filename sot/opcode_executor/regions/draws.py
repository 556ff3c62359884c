"""Random numbers, drawn from the generators of NumPy and of `random`."""

from __future__ import annotations

import functools
import inspect
import random
import sys
import types
from collections.abc import Sequence
from typing import TYPE_CHECKING

import numpy as np

from ..._cfast.kernels import draws
from ..._cfast.machine.tripwire import WithoutWarnings
from ..._classes import is_static_type
from ..._errors import Unsupported
from ..._missing import MISSING
from ...compiler.scalars import arithmetic, integers
from ...compiler.scalars.values import NUMBERS, Scalar
from ...guards.sources import Source
from ...ops.calls import ordinary, rehearse
from ...ops.draws import has_route
from ..interpreter.values import Instance
from ..protocols import attributes, containers
from . import callouts, scalars, windows
from .values import BoundMethod, Value

if TYPE_CHECKING:
    from .translator import Translator

_GENERATORS = {("numpy.random._generator", "Generator"), ("numpy.random.mtrand", "RandomState")}
# Each with the place of its `size`.
_DRAWS = {
    **dict.fromkeys(("random", "rand", "randn", "random_sample", "standard_normal"), 0),
    **dict.fromkeys(("exponential", "poisson"), 1),
    **dict.fromkeys(("uniform", "normal", "integers", "randint", "binomial", "gamma", "beta"), 2),
    **dict.fromkeys(("gauss", "normalvariate", "expovariate", "randrange"), 3),
}


def _is_generator_class(cls: type) -> bool:
    is_numpys = is_static_type(cls) and (cls.__module__, cls.__name__) in _GENERATORS
    return is_numpys or cls is random.Random


def is_random(owner: Value, name: str) -> bool:
    return type(owner) is Instance and name in _DRAWS and _is_generator_class(owner.cls)


def _require_unpatched(r: Translator, generator: Instance, name: str) -> None:
    """A `random.Random` takes attributes, and so does its class. Its methods call each other."""
    r.t.resolve(generator.source)  # which tells the tracer where its class is found
    table = attributes.table_of(r.t, generator)
    assert table is not None
    for each in (name, "random", "getrandbits", "_randbelow"):
        found = attributes.lookup(r.t, generator.cls, each)
        is_own = inspect.isfunction(found.value) and found.value.__module__ == "random"
        is_builtin = type(found.value) is types.MethodDescriptorType
        if containers.lookup(r.t, table, each) is not MISSING or not (is_own or is_builtin):
            raise Unsupported("a method of a random generator has been replaced")
        r.t.guards.pin(found)


def as_method(r: Translator, callee: Value) -> BoundMethod | None:
    """`np.random.rand`, `random.gauss` and their like are methods of one generator."""
    real = callee.value if type(callee) is Source else None
    if not (is_static_type(type(real)) and inspect.isroutine(real)):
        return None
    generator, name = getattr(real, "__self__", None), getattr(real, "__name__", "")
    if not is_random(Instance(type(generator)), name):
        return None
    module = random if type(generator) is random.Random else sys.modules["numpy.random"]
    if getattr(module, name, None) is not real:
        return None
    r.t.guards.pin(callee)
    return BoundMethod(name, Instance(type(generator), r.t.guards.constant(generator)))


def _require_harmless(r: Translator, name: str, numbers: Sequence[Scalar]) -> None:
    """`random` computes after it has drawn, and a call that failed then would draw twice."""
    emit = r.b.emit
    limit = 1e15 if any(x.cls is np.float32 for x in numbers) else 1e150
    zero, low, high = (r.b.constant(x, "d") for x in (0, 1 / limit, limit))
    for number in numbers:
        if name in ("randint", "randrange"):
            scalars.to_index(r, number)  # so that the result fits a register
            continue
        size = emit("absolute_d", scalars.convert(r, number, np.dtype(float)).real)
        fits = emit("and", emit("less_d", low, size), emit("less_d", size, high))
        emit(
            "require",
            fits if name == "expovariate" else emit("or", fits, emit("equal_d", size, zero)),
        )


def draw(
    r: Translator, generator: Instance, name: str, args: Sequence[Value], named: dict[str, Value]
) -> Value:
    args, named = [*map(r.use, args)], {key: r.settle(x) for key, x in named.items()}
    given = dict(enumerate(args)) | named
    places: Sequence[int | str]
    if name in ("rand", "randn"):
        places, size = range(len(args)), tuple(args) or None
    else:
        places = ["size" if "size" in named else _DRAWS[name]]
        size = given.get(places[0])
    if any(type(x) is not Scalar for place, x in given.items() if place not in places):
        raise Unsupported("random numbers are drawn for something other than numbers")
    if generator.cls is random.Random:
        _require_unpatched(r, generator, name)
        _require_harmless(r, name, [x for x in given.values() if type(x) is Scalar])
    sizes = () if size is None else size if type(size) is tuple else (size,)
    shape = [integers.require_not_negative(r.b, scalars.to_index(r, x)) for x in sizes]
    method = getattr(generator.cls, name)
    function = (
        functools.partial(callouts.call_with_keywords, method, tuple(named)) if named else method
    )
    is_modern = generator.cls.__name__ == "Generator"
    examples = (
        arithmetic.example(x.cls) * (1 + i) if type(x) is Scalar else x and (1,) * len(shape)
        for i, x in enumerate(given.values())
    )
    other = np.random.default_rng(0) if is_modern else generator.cls(0)
    sample = rehearse(WithoutWarnings(function), other, *examples)
    result: Value
    read: Value
    if type(sample) in NUMBERS:
        result = read = r.new_scalar(type(sample))
    elif shape:
        result, read = windows.awaited(r, ordinary(sample.dtype), shape)
    else:
        raise Unsupported("an array has no axes")
    if not named and has_route(method):
        function = functools.partial(draws.call, method)
    callouts.perform(r, function, [generator, *given.values()], read)
    return result
