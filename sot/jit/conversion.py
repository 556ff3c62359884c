"""`to_static`, Paddle's entry point to both front ends."""

from __future__ import annotations

import functools
import types
from collections.abc import Callable
from typing import Any, TypeVar, overload

from ..compiler.passes.tensor.strategy import BuildStrategy
from ..nn import Layer
from ..opcode_executor.bytecode import origin
from .static_function import StaticFunction
from .switches import switches
from .symbolic_function import SymbolicStaticFunction
from .translate import Translated

F = TypeVar("F", bound=Callable[..., Any])
_BACKENDS = ("CINN", None)


def _parts(function: Any) -> tuple[Callable[..., Any], Any]:
    """The plain function behind a callable, and the layer that it is bound to, if any."""
    if isinstance(function, StaticFunction):
        return function._function, function.class_instance
    if isinstance(function, Translated):
        return _parts(function._plain)
    if not isinstance(function, types.MethodType):
        return function, None
    if not isinstance(function.__self__, Layer):
        kind = type(function.__self__).__name__
        raise TypeError(
            f"to_static takes the bound methods of a Layer only, not those of {kind}; "
            "decorate the method in its class, or convert a function that calls it"
        )
    return _parts(function.__func__)[0], function.__self__


@overload
def to_static(
    function: F,
    input_spec: Any = None,
    build_strategy: BuildStrategy | None = None,
    backend: str | None = "CINN",
    *,
    full_graph: bool | None = None,
    **kwargs: Any,
) -> F: ...
@overload
def to_static(
    function: None = None,
    input_spec: Any = None,
    build_strategy: BuildStrategy | None = None,
    backend: str | None = "CINN",
    *,
    full_graph: bool | None = None,
    **kwargs: Any,
) -> Callable[[F], F]: ...
def to_static(
    function: Any = None,
    input_spec: Any = None,
    build_strategy: BuildStrategy | None = None,
    backend: str | None = "CINN",
    *,
    full_graph: bool | None = None,
    **kwargs: Any,
) -> Any:
    """Convert a function, a method or a layer. It is also a decorator, with or without arguments.

    A layer is changed in place, and returned. With `full_graph` the source is rewritten into one
    program (AST mode). Otherwise the bytecode is traced, with breaks where needed (SOT mode).
    `backend` and any other keywords are accepted for Paddle's sake, and change nothing.
    """
    if build_strategy is not None and not isinstance(build_strategy, BuildStrategy):
        raise TypeError(
            "Required type(build_strategy) shall be `paddle.static.BuildStrategy`, "
            f"but received {type(build_strategy).__name__}"
        )
    if not (input_spec is None or isinstance(input_spec, list | tuple)):
        raise TypeError(f"input_spec must be a list or a tuple, not {type(input_spec).__name__}")
    if backend not in _BACKENDS:
        raise ValueError(f"backend must be 'CINN' or None, not {backend!r}")
    again = functools.partial(
        to_static, input_spec=input_spec, build_strategy=build_strategy, full_graph=full_graph
    )
    if function is None:
        return again
    if isinstance(function, Layer):
        vars(function)["forward"] = again(function.forward)
        return function
    if isinstance(function, staticmethod | classmethod):
        return type(function)(again(function.__func__))
    if not callable(function):
        raise TypeError(f"to_static needs a function or a Layer, not {type(function).__name__}")
    cls: type[StaticFunction] = SymbolicStaticFunction
    if switches.full_graph if full_graph is None else full_graph:
        from .ast_function import ASTStaticFunction as cls
    plain, layer = _parts(function)
    return cls(plain, input_spec, build_strategy.copy() if build_strategy else None, layer)


@overload
def not_to_static(func: F) -> F: ...
@overload
def not_to_static(func: None = None) -> Callable[[F], F]: ...
def not_to_static(func: Any = None) -> Any:
    """Keep converted callers from converting this function too. It is returned unchanged."""
    if func is None:
        return not_to_static
    if not hasattr(func, "__code__"):
        raise TypeError(f"not_to_static needs a Python function, not {type(func).__name__}")
    origin.EXCLUDED.add(func.__code__)
    return func


def ignore_module(modules: list[types.ModuleType]) -> None:
    """`not_to_static` for the functions and methods that these modules have defined."""
    for module in modules:
        if not isinstance(module, types.ModuleType):
            raise TypeError(f"ignore_module needs modules, not a {type(module).__name__}")
        members = list(vars(module).values())
        for member in members:
            member = getattr(member, "__func__", member)  # of a static or class method
            if getattr(member, "__module__", None) != module.__name__:
                continue
            if isinstance(member, type):
                members += (x for x in vars(member).values() if not any(x is y for y in members))
            elif isinstance(member, types.FunctionType):
                not_to_static(member)
