"""Stand-ins for the functions that would otherwise need a tensor's contents while tracing."""

from __future__ import annotations

import builtins
import functools
import math
import sys
from collections.abc import Callable
from typing import Any

import numpy as np

from ..program.builder import needed_builder
from ..program.functions import MATH
from ..program.library import as_library, results_like
from ..program.numbers import Number
from ..tensor.autograd.pylayer import PyLayer, PyLayerContext
from ..tensor.core import Tensor
from ..tensor.functions import joining
from ..tensor.state import state, switched_to
from .flow import choose, truth
from .lists import has_items, pack, refuse_list_use
from .sequences import Sequence, all_of, as_sequence, forced_sequence, traced_range
from .text import Shown, shown
from .trace import needed_trace, note_advance

SUBSTITUTES: dict[int, Callable[..., Any]] = {id(range): traced_range}


def _instead_of(*originals: Callable[..., Any]) -> Callable[[Callable[..., Any]], None]:
    """The substitute is given the original first. If it answers NotImplemented, that is called."""

    def register(substitute: Callable[..., Any]) -> None:
        for original in originals:
            SUBSTITUTES[id(original)] = functools.partial(_call, substitute, original)

    return register


def _call(substitute: Any, original: Any, /, *args: Any, **kwargs: Any) -> Any:
    result = substitute(original, *args, **kwargs) if args or original is print else NotImplemented
    return as_library(original)(*args, **kwargs) if result is NotImplemented else result


def _any_traced(*values: Any) -> bool:
    return any(isinstance(value, Tensor | Number) for value in values)


@_instead_of(bool)
def _(original: Any, value: Any) -> Any:
    return truth(value)


@_instead_of(int, float)
def _(kind: Any, value: Any, *rest: Any, **kwargs: Any) -> Any:
    if rest or kwargs or not _any_traced(value):
        return NotImplemented
    return needed_builder().number(kind.__name__, value, kind=kind)


@_instead_of(*(getattr(math, name) for name in MATH))
def _(function: Any, *args: Any, **kwargs: Any) -> Any:
    if kwargs or not _any_traced(*args):
        return NotImplemented
    name = function.__name__
    return needed_builder().number(f"math.{name}", *args, kind=MATH[name])


@_instead_of(PyLayer.apply.__func__)  # type: ignore[attr-defined]
def _(original: Any, cls: Any, *args: Any, **kwargs: Any) -> Any:
    """Python applies it when the program runs. Tracing its `forward` only gives the types."""
    trace = needed_trace()
    with trace.reopened([]), switched_to(trace, False):
        like = trace.runtime.callee(cls.forward)(PyLayerContext(), *args, **kwargs)
    call = trace.compute("call", cls.apply, *trace.built((args, kwargs)), trace.grad_mode)
    return results_like(trace, call, like, stop_gradient=not state.grad_enabled)


@_instead_of(isinstance)
def _(original: Any, value: Any, *rest: Any) -> Any:
    return original(value.hint if isinstance(value, Number) else value, *rest)


@_instead_of(len)
def _(original: Any, value: Any) -> Any:
    sequence = as_sequence(value)
    return NotImplemented if sequence is None else sequence.length


@_instead_of(next)
def _(original: Any, iterator: Any, *default: Any) -> Any:
    note_advance(iterator)
    return NotImplemented


@_instead_of(enumerate)
def _(original: Any, iterable: Any, start: Any = 0) -> Any:
    if (inner := as_sequence(iterable)) is None:
        return NotImplemented
    return Sequence(inner.length, lambda turn: (start + turn, inner.item(turn)))


@_instead_of(reversed)
def _(original: Any, iterable: Any) -> Any:
    if (inner := as_sequence(iterable)) is None or (length := inner.length) is None:
        return NotImplemented
    return Sequence(length, lambda turn: inner.item(length - 1 - turn))


@_instead_of(zip)
def _(original: Any, *iterables: Any, strict: bool = False) -> Any:
    if all(as_sequence(iterable) is None for iterable in iterables):
        return NotImplemented
    inner = [forced_sequence(iterable) for iterable in iterables]
    lengths = tuple(sequence.length for sequence in inner if sequence.length is not None)
    length = needed_builder().number("zip_length", lengths, strict, kind=int)
    return Sequence(length, lambda turn: tuple(sequence.item(turn) for sequence in inner))


@_instead_of(any, all)
def _(original: Any, iterable: Any) -> Any:
    decisive = original is any
    result: Any = not decisive
    for item in iterable:
        if (holds := truth(item)) is decisive:
            return decisive
        result = result | holds if decisive else result & holds
    return result


@_instead_of(min, max)
def _(original: Any, *args: Any, **kwargs: Any) -> Any:
    if kwargs or not (len(args) > 1 or hasattr(args[0], "__iter__")):
        return NotImplemented
    items = list(args if len(args) > 1 else args[0])
    if not _any_traced(*items):
        return original(items)

    def better(best: Any, item: Any) -> Any:
        return choose(item < best if original is min else item > best, lambda: item, lambda: best)

    if any(isinstance(item, Tensor) for item in items):
        return functools.reduce(better, items)
    return needed_builder().number(original.__name__, tuple(items))


@_instead_of(sum)
def _(original: Any, items: Any, start: Any = 0) -> Any:
    if not has_items(items):
        return NotImplemented
    builder = needed_builder()
    with builder.reopened([]):  # only for its type
        like = start + all_of(items).element
    total = builder.either(like, like)
    builder.define(builder.operand(total), pack(builder, items), start, function="sum")
    return total


@_instead_of(joining.stack, joining.concat, joining.cat)
def _(original: Any, x: Any, axis: Any = 0, name: Any = None, dim: Any = None) -> Any:
    axis = axis if dim is None else dim
    if not has_items(x):
        return NotImplemented
    builder = needed_builder()
    with builder.reopened([]):  # only for its type
        element = all_of(x).element
        results = [original([element] * count, axis) for count in (2, 3)]
    name = f"sot.{original.__name__}"
    return builder.define_by_library(builder.either(*results), name, pack(builder, x), axis)


@_instead_of(joining.unbind, joining.unstack)
def _(original: Any, x: Any, axis: Any = 0, *rest: Any, dim: Any = None, **kwargs: Any) -> Any:
    builder, axis = needed_builder(), axis if dim is None else dim
    if not (isinstance(x, Tensor) and -x.ndim <= axis < x.ndim and _any_traced(x.shape[axis])):
        return NotImplemented
    with builder.reopened([]):  # only for its type
        pieces = all_of([x[(*[slice(None)] * (axis % x.ndim), 0)]])
    name, args = f"sot.{original.__name__}", (x, axis, *rest)
    call = builder.compute("library", name, args, kwargs, builder.grad_mode)
    pieces = all_of([pieces])
    builder.define(pieces.value, call, function="tuple")
    return [pieces]


@_instead_of(np.sqrt)
def _(original: Any, value: Any, *rest: Any, **kwargs: Any) -> Any:
    if rest or kwargs or not isinstance(value, Number):
        return NotImplemented
    return needed_builder().number("numpy.sqrt", value, kind=float)


@_instead_of(np.prod)
def _(original: Any, sizes: Any, *rest: Any, **kwargs: Any) -> Any:
    is_traced = isinstance(sizes, list | tuple) and any(isinstance(n, Number) for n in sizes)
    return math.prod(sizes) if is_traced and not (rest or kwargs) else NotImplemented


@_instead_of(tuple, set, sorted)
def _(original: Any, items: Any, **kwargs: Any) -> Any:
    if has_items(items):
        refuse_list_use()
    return NotImplemented


@_instead_of(map, filter, functools.reduce)
def _(original: Any, function: Any, *rest: Any, **kwargs: Any) -> Any:
    return original(needed_trace().runtime.callee(function), *rest, **kwargs)


@_instead_of(str, repr, format)
def _(original: Any, value: Any, *rest: Any, **kwargs: Any) -> Any:
    return original(Shown(value), *rest) if needed_trace().can_show(value) else NotImplemented


@_instead_of(builtins.print)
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
