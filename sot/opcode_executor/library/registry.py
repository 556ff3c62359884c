"""The table from real functions to the handlers that simulate them."""

from __future__ import annotations

import importlib
import inspect
import sys
import types
from collections.abc import Callable
from typing import TYPE_CHECKING, Any, TypeVar

from ... import _reasons as reasons
from ..._errors import Unsupported
from ..interpreter.values import Value
from ..protocols import constants
from . import handlers

if TYPE_CHECKING:
    from ..interpreter.tracer import Tracer

Handler = Callable[..., Value]
H = TypeVar("H", bound=Handler)

_handlers: dict[int, tuple[Any, Handler]] = {}  # holding the function keeps its id its own
_waiting: dict[str, Callable[[], object]] = {}
_loaded: set[str] = set()


def handles(*functions: Any) -> Callable[[H], H]:
    """A handler takes the tracer, then the function's own arguments, which may be unresolved."""

    def register(handler: H) -> H:
        for function in functions:
            key = function.__code__ if isinstance(function, types.FunctionType) else function
            _handlers[id(key)] = key, handler
        return handler

    return register


def handles_each(*functions: Any) -> Callable[[H], H]:
    """The same, for a handler that also takes the function, after the tracer."""

    def register(handler: H) -> H:
        for function in functions:
            handles(function)(_given(handler, function))
        return handler

    return register


def _given(handler: Handler, function: Any) -> Handler:
    return lambda t, /, *args, **kwargs: apply(t, handler, function, [function, *args], kwargs)


def once_imported(module: str) -> Callable[[Callable[[], None]], None]:
    """For a function that registers handlers for a module that is slow to import."""
    return lambda register: _waiting.update({module: register})


def load(module: str) -> None:
    """Register the handlers that are in one of `handlers.MODULES`."""
    if module not in _loaded:
        importlib.import_module(f"{__package__}.{module}")
        _loaded.add(module)
    for name in tuple(_waiting):
        if name in sys.modules:
            importlib.import_module(name)  # another thread may be half way through it
            _waiting.get(name, bool)()
            _waiting.pop(name, None)


def find(function: Any) -> Handler | None:
    if found := _handlers.get(id(function)):
        return found[1]
    modules = handlers.modules_for(function)
    for module in [name for name in modules if name not in _loaded] or modules[:1]:
        load(module)
        if found := _handlers.get(id(function)):
            return found[1]
    return None


def apply(
    t: Tracer, handler: Handler, callee: Value, args: list[Value], kwargs: dict[str, Value]
) -> Value:
    try:
        return handler(t, *args, **kwargs)
    except TypeError as error:
        if error.__traceback__ is not None and error.__traceback__.tb_next is None:
            raise Unsupported(_unknown_arguments(handler, kwargs)) from None
        raise


def _unknown_arguments(handler: Handler, kwargs: dict[str, Value]) -> reasons.Reason:
    if unknown := [name for name in kwargs if name not in inspect.signature(handler).parameters]:
        return reasons.ARGUMENT.of(unknown[0])
    return reasons.NOT_CAPTURED.of("it has arguments that are not translated")


def fold(t: Tracer, function: Any, args: list[Value], kwargs: dict[str, Value]) -> Value:
    """Run a pure function now, on constants."""
    named = {name: constants.of(t, value) for name, value in kwargs.items()}
    return constants.fold(function, *(constants.of(t, arg) for arg in args), **named)


def pure(*functions: Any) -> None:
    handles_each(*functions)(
        lambda t, function, /, *args, **kwargs: fold(t, function, [*args], kwargs)
    )
