"""All that rewritten code refers to. Outside a trace each of these acts as plain Python."""

from __future__ import annotations

import functools
import sys
import types
from builtins import AssertionError
from collections.abc import Callable
from typing import Any

from .._cfast.machine.guards import class_attribute
from ..nn.layer import Layer
from ..program.arrays import TracedArray
from ..program.errors import is_ours, user_place
from ..program.library import as_library
from ..program.numbers import Number
from ..tensor.core import Tensor
from .deferred import at_once, writes_text, written_later
from .editing import indexable, list_method
from .flow import Flow, choose, truth
from .handlers import catching
from .loops import Loop, collected
from .queries import asked, is_query, sees_the_system
from .substitutes import SUBSTITUTES
from .text import interpolated, marked, shown
from .trace import Trace, current_trace
from .training import delegate, is_delegated
from .volatile import generator_of, is_volatile

__all__ = [
    "AssertionError",
    "Flow",
    "Loop",
    "catching",
    "choose",
    "collected",
    "indexable",
    "interpolated",
    "marked",
    "shown",
    "truth",
]

Later = Callable[[], Any]


def callee(function: Any) -> Any:
    """What to call instead. The user's own frame makes the call, as `super` and `eval` need."""
    if (trace := current_trace()) is None:
        return function
    if substitute := SUBSTITUTES.get(id(function)):
        return substitute
    _note_outside_source(trace, function)
    if is_delegated(trace, function):
        return functools.partial(delegate, function)
    if is_query(function):
        return functools.partial(asked, trace.queries, function)
    if writes_text(function):
        return functools.partial(written_later, function)
    if sees_the_system(function):
        return functools.partial(_asking_the_system, trace, function)
    cls = type(function)
    if cls is types.FunctionType:
        return as_library(trace.converted(function))
    if cls is types.MethodType:
        return types.MethodType(callee(function.__func__), function.__self__)
    if cls is functools.partial:
        return functools.partial(callee(function.func), *function.args, **function.keywords)
    if cls is types.BuiltinMethodType and type(function.__self__) is list:
        return list_method(function)
    if cls is types.BuiltinMethodType and function.__name__ == "format":
        return functools.partial(_formatting, function)
    if (plain := trace.wrappers.unwrap(function)) is not function:
        trace.add_root(getattr(plain, "__self__", plain))  # no path leads through a wrapper
        return callee(plain)
    call = class_attribute(cls, "__call__", None)
    if isinstance(function, type):
        return _constructor(function) if call is type.__call__ else function
    if type(call) is types.FunctionType:
        if is_delegated(trace, method := types.MethodType(call, function)):
            return functools.partial(delegate, method)
        return types.MethodType(trace.converted(call), function)
    return function


def _note_outside_source(trace: Trace, function: Any) -> None:
    if (generator := generator_of(function)) is not None:
        if function.__name__ == "seed":
            trace.seeded.add(id(generator))
            return
        trace.refuse_in_a_loop("a random number from Python or NumPy")
        if id(generator) in trace.outside.objects and id(generator) not in trace.seeded:
            trace.draw = trace.draw or user_place()
    elif is_volatile(function):
        trace.note_volatile(f"`{function.__name__}()`")


def _asking_the_system(trace: Trace, function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """It may have an effect, so no guard can call it again. Without a result it is only that."""
    if (result := function(*args, **kwargs)) is not None:
        trace.note_volatile(f"`{function.__name__}()`")
    return result


def _constructor(cls: Any) -> Any:
    initialise = class_attribute(cls, "__init__", None)
    if type(initialise) is not types.FunctionType:
        return cls
    # A distribution is made of the program's tensors, whose sizes may be free.
    is_law = str(initialise.__module__).startswith("sot.distribution.")
    if is_ours(initialise.__code__.co_filename) and not is_law:
        return functools.partial(at_once, cls) if issubclass(cls, Layer) else cls

    def construct(*args: Any, **kwargs: Any) -> Any:
        if isinstance(instance := cls.__new__(cls, *args, **kwargs), cls):
            callee(instance.__init__)(*args, **kwargs)
        return instance

    return construct


def super_(function: Any, implied: Later) -> Any:
    """`super()`, unless the user has given that name to something else."""
    return super(*implied()) if function is super else callee(function)()


def _formatting(method: Any, /, *args: Any, **kwargs: Any) -> Any:
    kwargs = {name: shown(value) for name, value in kwargs.items()}
    return marked(method(*map(shown, args), **kwargs))


def and_(value: Any, *rest: Later) -> Any:
    if not rest:
        return value
    return choose(value, lambda: and_(rest[0](), *rest[1:]), lambda: value)


def or_(value: Any, *rest: Later) -> Any:
    if not rest:
        return value
    return choose(value, lambda: value, lambda: or_(rest[0](), *rest[1:]))


def not_(value: Any) -> bool | Number:
    holds = truth(value)
    return holds ^ True if isinstance(holds, Number) else not holds


def chain(left: Any, compare: Callable[[Any, Any], Any], operand: Later, *rest: Any) -> Any:
    """`left < operand < ...`, given as a comparison and an operand for each link."""
    right = operand()
    result = compare(left, right)
    return and_(result, lambda: chain(right, *rest)) if rest else result


def is_in(value: Any, container: Any) -> Any:
    if container is sys.modules and (trace := current_trace()):
        return asked(trace.queries, sys.modules.__contains__, value)
    is_plain = type(container) in (tuple, list, set, frozenset, range)
    if not (isinstance(value, Number | Tensor | TracedArray) and is_plain and current_trace()):
        return value in container
    found: Any = False
    for item in container:
        found |= item is value or truth(item == value)
    return found


def is_none(value: Any) -> bool | Number:
    trace = current_trace()
    if trace and trace.may_be_none(value):
        return trace.number("is_none", value, kind=bool)
    return value is None
