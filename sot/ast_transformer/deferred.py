"""Calls that no operation stands for. Python makes them when the program runs, or once before."""

from __future__ import annotations

import inspect
import io
import logging
import types
import warnings
from collections.abc import Callable
from typing import Any

from ..nn.layer import Layer
from ..nn.parameter import create_parameter
from ..program.errors import refusal
from ..program.library import results_like
from ..program.steps import Value
from ..tensor import dtypes, random
from ..tensor.autograd import engine
from ..tensor.autograd.pylayer import PyLayer, PyLayerContext
from ..tensor.core import Tensor
from ..tensor.state import state, switched_to
from .pylayers import inlined
from .state import Snapshot
from .substitutes import instead_of
from .trace import Trace, needed_trace

_METHODS = (types.MethodType, types.BuiltinMethodType)
_LOGGING = ("debug", "info", "warning", "error", "critical", "log")


def later(function: Callable[..., Any], *args: Any, **kwargs: Any) -> Value:
    trace = needed_trace()
    return trace.compute("call", function, *trace.built((args, kwargs)), trace.grad_mode)


def writes_text(function: Any) -> bool:
    """Whether it is a way to log, to warn or to write to a file."""
    owner = function.__self__ if isinstance(function, _METHODS) else None
    if isinstance(owner, io.IOBase):
        return bool(function.__name__ == "write")
    is_logging = isinstance(owner, logging.Logger | logging.LoggerAdapter) or (
        type(function) is types.FunctionType and function.__module__ == "logging"
    )
    return function is warnings.warn or (is_logging and function.__name__ in _LOGGING)


def written_later(function: Any, /, *args: Any, **kwargs: Any) -> Any:
    """A text that shows a traced value is written by every call. A saved model leaves it out."""
    trace = needed_trace()
    if not (trace.can_show(args) or trace.is_traced(args)):
        if function is warnings.warn:  # it is to blame the same line as without this frame
            kwargs["stacklevel"] = (args[2] if args[2:] else kwargs.get("stacklevel", 1)) + 1
            args = args[:2]
        elif function.__name__ in _LOGGING:
            kwargs["stacklevel"] = kwargs.get("stacklevel", 1) + 1
        return function(*args, **kwargs)
    if not trace.is_saving:
        later(function, *args, **kwargs)
    return None


@instead_of(create_parameter, Layer.create_parameter)
def at_once(original: Any, *args: Any, **kwargs: Any) -> Any:
    """What makes parameters runs for real, while tracing. Every call then uses the same ones."""
    with switched_to(None, state.grad_enabled):
        return original(*args, **kwargs)


@instead_of(PyLayer.apply.__func__)  # type: ignore[attr-defined]
def _(original: Any, cls: Any, *args: Any, **kwargs: Any) -> Any:
    """Tracing its `forward` only gives the types."""
    trace = needed_trace()
    if trace.is_saving:
        return inlined(trace, cls, args, kwargs)
    with trace.reopened([]), switched_to(trace, False):
        like = trace.runtime.callee(cls.forward)(PyLayerContext(), *args, **kwargs)
    call = later(cls.apply, *args, **kwargs)
    return results_like(trace, call, like, stop_gradient=not state.grad_enabled)


@instead_of(engine.grad)
def _(original: Any, *args: Any, **kwargs: Any) -> list[Tensor]:
    trace, given = needed_trace(), inspect.signature(original).bind(*args, **kwargs).arguments
    inputs = engine.listed(given["inputs"], "inputs")
    call = trace.compute("grad", *trace.built((args, kwargs)))
    results = [trace.either(x, x) for x in inputs]
    for position, result in enumerate(results):
        result._stop_gradient = not given.get("create_graph")
        trace.define(trace.value_of(result), call, position, function="getitem")
        if given.get("allow_unused"):
            trace.optional[id(result)] = result
    return results


@instead_of(Tensor.backward, Tensor.retain_grads, engine.backward_from)
def _(original: Any, *args: Any, **kwargs: Any) -> None:
    later(original, *args, **kwargs)


@instead_of(random.seed)
def _(original: Any, *args: Any, **kwargs: Any) -> random.Generator:
    later(original, *args, **kwargs)
    return random.DEFAULT


@instead_of(dtypes.set_default_dtype)
def _(original: Any, *args: Any, **kwargs: Any) -> None:
    """It holds for the rest of the trace, which then puts the earlier one back."""
    trace = needed_trace()
    if len(trace.regions) > 1:
        raise refusal("a tensor decides whether the default dtype is set:", "Pass `dtype` instead")
    trace.at_the_end.callback(at_once, original, dtypes.default_dtype())
    later(original, *args, **kwargs)
    at_once(original, *args, **kwargs)


class _HookHandle:
    def __init__(self, real: Value) -> None:
        self._real = real

    def remove(self) -> Any:
        removed = later(engine.HookHandle.remove, self._real)
        return needed_trace().new_number(bool, removed)


def refers_to_stand_ins(trace: Trace, function: Any) -> bool:
    reached = Snapshot([function]).holders.values()
    return any(trace.is_stand_in(x) for _, contents in reached for x in contents.values())


@instead_of(Tensor.register_hook)
def _(original: Any, tensor: Tensor, hook: Any) -> _HookHandle:
    if refers_to_stand_ins(needed_trace(), hook):
        reason = "this hook refers to a traced value, which is gone by the time of backward:"
        raise refusal(reason, "Write a PyLayer that saves the value")
    return _HookHandle(later(original, tensor, hook))
