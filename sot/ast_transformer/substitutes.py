"""Stand-ins for the functions that would otherwise need a tensor's contents while tracing."""

from __future__ import annotations

import builtins
import contextlib
import functools
import inspect
import math
import random
import sys
import types
from collections.abc import Callable
from typing import Any, TypeVar

import numpy as np

from ..program.arrays import TracedArray, is_traced, numpy_call
from ..program.builder import needed_builder
from ..program.errors import user_place
from ..program.functions import MATH
from ..program.library import as_library
from ..program.numbers import Number, is_number
from ..program.numpy_calls import CALLS
from ..program.placeholders import Placeholder
from ..program.steps import leaves_of
from ..tensor.core import Tensor
from ..tensor.functions.registry import FUNCTIONS
from .flow import choose, truth
from .handlers import suppress
from .lists import has_items, pack, refuse_list_use
from .loops import collected
from .names import Use
from .sequences import Sequence, all_of, as_sequence, forced_sequence, traced_range
from .text import Marked, Shown, marked, shown
from .trace import needed_trace, note_advance

F = TypeVar("F", bound=Callable[..., Any])

SUBSTITUTES: dict[int, Callable[..., Any]] = {
    id(range): traced_range,
    id(contextlib.suppress): suppress,
}


def instead_of(*originals: Callable[..., Any]) -> Callable[[F], F]:
    """The substitute is given the original first. If it answers NotImplemented, that is called."""

    def register(substitute: F) -> F:
        for original in originals:
            SUBSTITUTES[id(original)] = functools.partial(_call, substitute, original)
        return substitute

    return register


def _call(substitute: Any, original: Any, /, *args: Any, **kwargs: Any) -> Any:
    is_builtin = type(original) is not types.FunctionType and original is not print
    result = NotImplemented if is_builtin and not args else substitute(original, *args, **kwargs)
    return as_library(original)(*args, **kwargs) if result is NotImplemented else result


def _any_traced(*values: Any) -> bool:
    return any(isinstance(value, Tensor | Number | TracedArray) for value in values)


def _example(value: Any) -> Any:
    """A real value of the type that it will have."""
    if type(value) is TracedArray:
        return value.example
    return value.hint if type(value) is Number else value


@instead_of(bool)
def _(original: Any, value: Any) -> Any:
    return truth(value)


@instead_of(int, float)
def _(kind: Any, value: Any, *rest: Any, **kwargs: Any) -> Any:
    if rest or kwargs or not _any_traced(value):
        return NotImplemented
    trace = needed_trace()
    # Python would raise for several elements, so Paddle's meaning changes no result.
    if (
        isinstance(value, Tensor)
        and isinstance(count := value.size, int)
        and count > 1
        and not trace.handlers
    ):
        return value.astype("float32" if kind is float else "int32")
    return trace.number(kind.__name__, value, kind=kind)


@instead_of(*(getattr(math, name) for name in MATH))
def _(function: Any, *args: Any, **kwargs: Any) -> Any:
    if kwargs or not _any_traced(*args):
        return NotImplemented
    name = function.__name__
    return needed_builder().number(f"math.{name}", *args, kind=MATH[name])


@instead_of(type)
def _(original: Any, value: Any, *rest: Any, **kwargs: Any) -> Any:
    if rest or not isinstance(value, Placeholder | Number | TracedArray):
        return NotImplemented
    return Tensor if isinstance(value, Placeholder) else type(_example(value))


@instead_of(list)
def _(original: Any, iterable: Any) -> Any:
    return NotImplemented if has_items(iterable) else collected(iterable, list)


@instead_of(isinstance, callable)
def _(original: Any, value: Any, *rest: Any) -> Any:
    return original(_example(value), *rest)


@instead_of(getattr, hasattr)
def _(original: Any, owner: Any, name: Any = None, *default: Any) -> Any:
    if isinstance(name, str):
        needed_trace().uses[name] = Use.READ
    if is_traced(owner) and (original is hasattr or not hasattr(_example(owner), name)):
        return original(_example(owner), name, *default)
    return NotImplemented


@instead_of(len)
def _(original: Any, value: Any) -> Any:
    sequence = as_sequence(value)
    return NotImplemented if sequence is None else sequence.length


@instead_of(next)
def _(original: Any, iterator: Any, *default: Any) -> Any:
    note_advance(iterator)
    return NotImplemented


@instead_of(enumerate)
def _(original: Any, iterable: Any, start: Any = 0) -> Any:
    if (inner := as_sequence(iterable)) is None:
        return NotImplemented
    return Sequence(inner.length, lambda turn: (start + turn, inner.item(turn)))


@instead_of(reversed)
def _(original: Any, iterable: Any) -> Any:
    if (inner := as_sequence(iterable)) is None or (length := inner.length) is None:
        return NotImplemented
    return Sequence(length, lambda turn: inner.item(length - 1 - turn))


@instead_of(zip)
def _(original: Any, *iterables: Any, strict: bool = False) -> Any:
    if all(as_sequence(iterable) is None for iterable in iterables):
        return NotImplemented
    inner = [forced_sequence(iterable) for iterable in iterables]
    lengths = tuple(sequence.length for sequence in inner if sequence.length is not None)
    length = needed_builder().number("zip_length", lengths, strict, kind=int)
    return Sequence(length, lambda turn: tuple(sequence.item(turn) for sequence in inner))


@instead_of(any, all)
def _(original: Any, iterable: Any) -> Any:
    decisive = original is any
    result: Any = not decisive
    for item in iterable:
        if (holds := truth(item)) is decisive:
            return decisive
        result = result | holds if decisive else result & holds
    return result


@instead_of(min, max)
def _(original: Any, *args: Any, **kwargs: Any) -> Any:
    if kwargs or not (len(args) > 1 or hasattr(args[0], "__iter__")):
        return NotImplemented
    items = list(args if len(args) > 1 else args[0])
    if has_items(items):
        refuse_list_use()
    if not _any_traced(*items):
        return original(items)

    def better(best: Any, item: Any) -> Any:
        return choose(item < best if original is min else item > best, lambda: item, lambda: best)

    items = [item.item() if type(item) is TracedArray else item for item in items]
    if any(isinstance(item, Tensor) for item in items):
        return functools.reduce(better, items)
    return needed_builder().number(original.__name__, tuple(items))


@instead_of(sum)
def _(original: Any, items: Any, start: Any = 0) -> Any:
    if not has_items(items):
        return NotImplemented
    builder = needed_builder()
    with builder.reopened([]):  # only for its type
        like = start + all_of(items).element
    total = builder.either(like, like)
    builder.define(builder.operand(total), pack(builder, items), start, function="sum")
    return total


def _first_apart(function: Any, args: Any, kwargs: dict[str, Any]) -> tuple[Any, Any, Any]:
    """A call's first argument, however it is given, and the others."""
    if args:
        return args[0], args[1:], kwargs
    name, kwargs = next(iter(inspect.signature(function).parameters)), dict(kwargs)
    return kwargs.pop(name, None), (), kwargs


@instead_of(*(FUNCTIONS[name] for name in ("stack", "concat", "cat", "hstack", "vstack", "add_n")))
def _(original: Any, *args: Any, **kwargs: Any) -> Any:
    tensors, rest, kwargs = _first_apart(original, args, kwargs)
    if not has_items(tensors):
        return NotImplemented
    builder = needed_builder()
    with builder.reopened([]):  # only for its type
        element = all_of(tensors).element
        results = [as_library(original)([element] * count, *rest, **kwargs) for count in (2, 3)]
    name, packed = f"sot.{original.__name__}", pack(builder, tensors)
    return builder.define_by_library(builder.either(*results), name, packed, *rest, **kwargs)


@instead_of(FUNCTIONS["to_tensor"])
def _(original: Any, *args: Any, **kwargs: Any) -> Any:
    items, rest, kwargs = _first_apart(original, args, kwargs)
    builder = needed_builder()
    if isinstance(items, Sequence):
        items = collected(items, list)
    if not has_items(items):
        return NotImplemented
    with builder.reopened([]):  # only for its type
        element = all_of(items).element
        results = [original([element] * count, *rest, **kwargs) for count in (2, 3)]
    result = builder.either(*results)
    # An empty list would otherwise get the default dtype.
    options = {"dtype": result._dtype.name, "stop_gradient": result._stop_gradient}
    return builder.define_by_library(result, "sot.to_tensor", pack(builder, items), **options)


@instead_of(FUNCTIONS["unbind"], FUNCTIONS["unstack"])
def _(original: Any, *args: Any, **kwargs: Any) -> Any:
    builder, (x, rest, kwargs) = needed_builder(), _first_apart(original, args, kwargs)
    axis = rest[0] if rest else kwargs.get("axis", kwargs.get("dim", 0))
    if not (isinstance(x, Tensor) and -x.ndim <= axis < x.ndim and _any_traced(x.shape[axis])):
        return NotImplemented
    with builder.reopened([]):  # only for its type
        pieces = all_of([x[(*[slice(None)] * (axis % x.ndim), 0)]])
    call = builder.compute(
        "library", f"sot.{original.__name__}", (x, *rest), kwargs, builder.grad_mode
    )
    pieces = all_of([pieces])
    builder.define(pieces.value, call, function="tuple")
    return [pieces]


def _unseeded(original: Any, *args: Any, **kwargs: Any) -> Any:
    """A generator that is given no seed takes one from the system."""
    if all(seed is None for seed in (*args, *kwargs.values())):
        trace = needed_trace()
        trace.note_volatile("a random number")
        trace.draw = trace.draw or user_place()
    return original(*args, **kwargs)


for _maker in (random.Random, np.random.default_rng, np.random.RandomState):
    SUBSTITUTES[id(_maker)] = functools.partial(_unseeded, _maker)


def _through_numpy(name: str, original: Any, /, *args: Any, **kwargs: Any) -> Any:
    leaves = leaves_of([list(x) if isinstance(x, list) else x for x in (*args, *kwargs.values())])
    if not any(map(is_traced, leaves)):
        return original(*args, **kwargs)
    # These two are common on sizes, and as arithmetic they do not end a block.
    if len(args) == 1 and not kwargs and all(map(is_number, leaves)):
        if original is np.sqrt and type(args[0]) is Number:
            return needed_builder().number("numpy.sqrt", args[0], kind=float)
        if original is np.prod and len(args[0]) == len(leaves):
            return math.prod(leaves)
    return numpy_call(needed_builder(), name, *args, **kwargs)


for _name, _function in CALLS.items():
    if _name.startswith("numpy."):
        SUBSTITUTES[id(_function)] = functools.partial(_through_numpy, _name, _function)


@instead_of(tuple, set, sorted)
def _(original: Any, items: Any, **kwargs: Any) -> Any:
    if has_items(items):
        refuse_list_use()
    return NotImplemented


@instead_of(map, filter, functools.reduce)
def _(original: Any, function: Any, *rest: Any, **kwargs: Any) -> Any:
    return original(needed_trace().runtime.callee(function), *rest, **kwargs)


@instead_of(str, repr, format)
def _(original: Any, value: Any, *rest: Any, **kwargs: Any) -> Any:
    if not needed_trace().can_show(value):
        return value if type(value) is Marked and original is str else NotImplemented
    return marked(original(Shown(value), *rest))


@instead_of(builtins.print)
def _(
    original: Any,
    *values: Any,
    sep: Any = " ",
    end: Any = "\n",
    file: Any = None,
    flush: Any = False,
) -> None:
    trace = needed_trace()
    texts = tuple(trace.built(str(shown(value))) for value in values)
    stream = "stdout" if file in (None, sys.stdout) else "stderr" if file is sys.stderr else file
    trace.compute("print", texts, sep, end, stream, bool(flush))
