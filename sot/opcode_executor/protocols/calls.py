"""Calls: inlining Python functions, making instances, and finding what stands in for C."""

from __future__ import annotations

import functools
import inspect
import opcode
import types
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._cfast.instructions import MISSING
from ..._cfast.wrapper import Wrapper
from ..._errors import Unsupported, WillRaise
from ...guards.recorder import is_static_type
from .. import frames
from ..code import origin
from ..inputs import DESCRIPTORS, DISPATCHER
from ..library import registry
from ..values import Function, Instance, ListValue, Method, Partial, Table, Value, describe, type_of
from . import attributes, containers, iteration

if TYPE_CHECKING:
    from ..tracer import Tracer

_ASYNC = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR | inspect.CO_ITERABLE_COROUTINE
_HANDLES_EXCEPTIONS = opcode.opmap["PUSH_EXC_INFO"]
_PARTIAL_PARTS = ("func", "args", "keywords")
_PLACEHOLDER = getattr(functools, "Placeholder", None)
_IMMUTABLE = (str, bytes, int, float, complex, frozenset, np.dtype)


def call(
    t: Tracer,
    callee: Value,
    args: list[Value],
    kwargs: dict[str, Value] | None = None,
    direct: bool = False,
) -> Value:
    """`direct` says that the result goes straight onto the caller's stack."""
    callee, kwargs = t.resolve(callee), kwargs or {}
    if isinstance(callee, Function):
        return _inline(t, callee, args, kwargs, direct)
    if isinstance(callee, Method):
        return call(t, callee.function, [callee.receiver, *args], kwargs, direct)
    if isinstance(callee, Partial):
        return _call_partial(t, callee, args, kwargs, direct)
    if isinstance(callee, Instance):
        return _call_instance(t, callee, args, kwargs, direct)
    if isinstance(callee, DISPATCHER):
        _refuse_overrides(t, [*args, *kwargs.values()])
    if type(callee) in DESCRIPTORS:
        if not args or not issubclass(type_of(t.resolve(args[0])), callee.__objclass__):
            raise Unsupported(f"{describe(callee)} is called on something else")
        args = [t.resolve(args[0]), *args[1:]]
    if (handler := registry.find(callee)) is not None:
        return registry.apply(t, handler, callee, args, kwargs)
    if isinstance(callee, np.ufunc):
        return call(t, np.ufunc.__call__, [callee, *args], kwargs)
    if isinstance(callee, DISPATCHER):
        return call(t, t.guards.constant(callee._implementation), args, kwargs)
    if type(callee) in DESCRIPTORS and issubclass(callee.__objclass__, _IMMUTABLE):
        return registry.fold(t, callee, args, kwargs)
    if isinstance(callee, type) and not is_static_type(callee):
        return _instantiate(t, callee, args, kwargs)
    raise Unsupported(f"{describe(callee)} is called")


def _inline(
    t: Tracer, function: Function, args: list[Value], kwargs: dict[str, Value], direct: bool
) -> Value:
    code, caller = function.code, t.frames[-1]
    if origin.is_tensor_code(code):
        from ..tensors import bridge  # which also fills the registry

        if not origin.is_grad_mode(code):
            return bridge.call(t, function, args, kwargs)
    if code in origin.EXCLUDED:
        raise Unsupported(f"{describe(function)} is marked with not_to_static")
    if (handler := registry.find(code)) is not None:
        return registry.apply(t, handler, function, args, kwargs)
    is_generator = code.co_flags & inspect.CO_GENERATOR
    if code.co_flags & _ASYNC or not code.co_flags & inspect.CO_OPTIMIZED:
        raise Unsupported(f"{describe(function)} is a coroutine or a class body")
    # An unfinished generator runs its handlers when it dies, which only a real one can do.
    if is_generator and (
        id(code) in t.history.real_generators or _HANDLES_EXCEPTIONS in code.co_code[::2]
    ):
        raise Unsupported(f"the generator {describe(function)} must be a real one")
    cache = caller.cache.of_callee(code)
    slots = frames.make_slots(t, function, cache, frames.bind(t, function, args, kwargs))
    resumable = direct and caller.resumable and not (is_generator or cache.is_library)
    frame = frames.Frame(function, cache, slots, resumable)
    try:
        result = t.run(frame)
    except Unsupported as reason:
        if cache.is_library and not caller.cache.is_library and not isinstance(reason, WillRaise):
            raise Unsupported(f"{describe(function)} is called, in which {reason}") from None
        raise
    return iteration.Generator(frame) if is_generator else result


def new_partial(t: Tracer, function: Value, args: tuple[Value, ...], keywords: Table) -> Partial:
    if _PLACEHOLDER is not None:
        placeholder = t.guards.constant(_PLACEHOLDER)
        origins = (t.inputs.origin(value) for value in (*args, *keywords.entries.values()))
        if any(source and t.guards.same(source, placeholder) for source in origins):
            raise Unsupported("a partial has placeholders")
    return Partial(function, args, keywords)


def _call_partial(
    t: Tracer, callee: Partial, args: list[Value], kwargs: dict[str, Value], direct: bool
) -> Value:
    keywords = containers.entries(t, callee.keywords) | kwargs
    return call(t, callee.function, [*callee.args, *args], keywords, direct)


def _call_instance(
    t: Tracer, callee: Instance, args: list[Value], kwargs: dict[str, Value], direct: bool
) -> Value:
    if callee.cls is functools.partial:
        function, stored, keywords = (attributes.get(t, callee, name) for name in _PARTIAL_PARTS)
        partial = new_partial(
            t, function, containers.items(t, t.resolve(stored)), t.resolve(keywords)
        )
        return _call_partial(t, partial, args, kwargs, direct)
    if issubclass(callee.cls, Wrapper):
        if t.resolve(attributes.require(t, callee, "_strict")) and not t.site.strict:
            raise Unsupported("a strictly translated function is called")
        return call(t, attributes.require(t, callee, "__wrapped__"), args, kwargs, direct)
    if callee.cls is types.BuiltinMethodType and callee.source is not None:
        raise Unsupported(f"{callee.source.value.__qualname__} is called")
    method = t.resolve(attributes.require_special(t, callee, "__call__"))
    if isinstance(method, Method) and method.cls is not types.MethodType:
        raise Unsupported(f"{describe(callee)} is called")
    return call(t, method, args, kwargs, direct)


def _refuse_overrides(t: Tracer, values: list[Value], depth: int = 0) -> None:
    """NumPy hands a call over to any argument that has `__array_function__`."""
    for value in map(t.resolve, values):
        if isinstance(value, Instance):
            if attributes.lookup(t, value.cls, "__array_function__") is not MISSING:
                raise Unsupported(f"{describe(value)} is given to a NumPy function")
        elif isinstance(value, tuple | ListValue) and depth < 2:
            _refuse_overrides(t, list(containers.items(t, value)), depth + 1)


def _instantiate(t: Tracer, cls: type, args: list[Value], kwargs: dict[str, Value]) -> Value:
    meta = attributes.metaclass(t, cls)
    if t.resolve(attributes.lookup(t, meta, "__call__")) is not type.__dict__["__call__"]:
        raise Unsupported(f"the metaclass of {cls.__name__} makes its instances")
    new = t.resolve(attributes.require(t, cls, "__new__"))
    is_plain = new is object.__new__
    instance = t.resolve(call(t, new, [cls]) if is_plain else call(t, new, [cls, *args], kwargs))
    if cls not in attributes.mro(t, type_of(instance)):
        return instance
    initialise = attributes.special(t, instance, "__init__")
    if isinstance(initialise, Method) and initialise.function is object.__init__:
        if is_plain and (args or kwargs):
            raise WillRaise(f"{cls.__name__}() takes no arguments")
    elif t.resolve(call(t, initialise, args, kwargs)) is not None:
        raise WillRaise("__init__ returns something")
    return instance


def new_instance(t: Tracer, cls: Any, base: type) -> Instance:
    """`base.__new__(cls)`, for a class written in Python."""
    if not isinstance(cls, type) or is_static_type(cls) or inspect.isabstract(cls):
        raise Unsupported(f"an instance of {describe(cls)} is made")
    builtin_bases = {each for each in attributes.mro(t, cls) if is_static_type(each)}
    if builtin_bases != {base, object} or attributes.lookup(t, cls, "__del__") is not MISSING:
        raise Unsupported(f"{cls.__name__} extends a built-in type or has a finaliser")
    return Instance(cls)
