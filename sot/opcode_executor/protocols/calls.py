"""Calls: inlining Python functions, making instances, and finding what stands in for C."""

from __future__ import annotations

import collections
import functools
import inspect
import types
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _numpy
from ... import _reasons as reasons
from ..._cfast.frames.wrapper import Wrapper
from ..._classes import is_static_type
from ..._errors import BulkWork, Handover, OverBudget, Unsupported, WillRaise
from ..._missing import MISSING
from ...graph.arrays import Array
from ..bytecode import origin
from ..interpreter import blame, frames
from ..interpreter.inputs import DESCRIPTORS, DISPATCHER
from ..interpreter.values import (
    UNREAD,
    Function,
    Instance,
    ListValue,
    Method,
    Partial,
    Table,
    Value,
    base_of,
    describe,
    type_of,
)
from ..library import handlers, registry
from ..library.numpy import trials as array_trials
from . import attributes, boxed_calls, containers, descriptors, generators, natives

if TYPE_CHECKING:
    from ..interpreter.tracer import Tracer

_ASYNC = inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR | inspect.CO_ITERABLE_COROUTINE
_PARTIAL_PARTS = ("func", "args", "keywords")
_PLACEHOLDER = getattr(functools, "Placeholder", None)
_IMMUTABLE = (str, bytes, int, float, complex, frozenset, range, slice, np.dtype)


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
    is_boxed = t.is_block and not kwargs
    if is_boxed and (result := boxed_calls.call(t, callee, args, direct)) is not UNREAD:
        return result
    if isinstance(callee, DISPATCHER):
        _refuse_overrides(t, [*args, *kwargs.values()])
    if type(callee) in DESCRIPTORS:
        return _call_method(t, callee, args, kwargs)
    if isinstance(callee, np.ufunc):
        return call(t, np.ufunc.__call__, [callee, *args], kwargs)
    if (handler := registry.find(callee)) is not None:
        return _confirmed(t, callee, args, kwargs, registry.apply(t, handler, callee, args, kwargs))
    if isinstance(callee, DISPATCHER):
        return call(t, t.guards.constant(callee._implementation), args, kwargs)
    if isinstance(callee, type) and not is_static_type(callee):
        method = attributes.lookup(t, meta := attributes.metaclass(t, callee), "__call__")
        if direct and t.is_block and getattr(method, "value", None) is type.__call__:
            t.guards.pin(method)
            return construct(t, callee, args, kwargs, direct)
        return call(t, descriptors.bind(t, method, callee, meta), args, kwargs)
    raise Unsupported(reasons.CALL.of(describe(callee)))


def _confirmed(
    t: Tracer, function: Any, args: list[Value], kwargs: dict[str, Value], result: Value
) -> Value:
    if type(result) is Array and not _numpy.is_tested() and handlers.is_numpys(function):
        array_trials.confirm(t, function, args, kwargs, result)
    return result


def _call_method(t: Tracer, method: Any, args: list[Value], kwargs: dict[str, Value]) -> Value:
    """A method of a built-in type."""
    receiver = t.resolve(args[0]) if args else MISSING
    cls = receiver if type(method) is types.ClassMethodDescriptorType else type_of(receiver)
    if not (args and isinstance(cls, type) and issubclass(cls, method.__objclass__)):
        raise Unsupported(f"{describe(method)} is called on something else")
    if type(receiver) is Instance and receiver.cls is np.ufunc:
        raise Unsupported(reasons.CALLBACK)
    args = natives.unwrap(t, method, [receiver, *args[1:]])
    if (handler := registry.find(method)) is not None:
        result = _confirmed(
            t, method, args, kwargs, registry.apply(t, handler, method, args, kwargs)
        )
        return receiver if result is args[0] and method.__name__.startswith("__i") else result
    is_exact = is_static_type(cls if cls is receiver else type_of(args[0]))
    if is_exact and issubclass(method.__objclass__, _IMMUTABLE):
        return registry.fold(t, method, args, kwargs)
    if type(receiver) is Instance and issubclass(receiver.cls, np.ndarray | np.generic):
        raise Unsupported(blame.unusual_array(receiver))
    raise Unsupported(reasons.CALL.of(describe(method)))


def _inline(
    t: Tracer,
    function: Function,
    args: list[Value],
    kwargs: dict[str, Value],
    direct: bool,
    has_instance: bool = False,
) -> Value:
    code, caller = function.code, t.frames[-1]
    if origin.is_tensor_code(code):
        if t.is_block:
            raise BulkWork
        from ..library.tensors import bridge  # which also fills the registry

        if not bridge.is_simulated(t, function):
            return bridge.call(t, function, args, kwargs)
    if code in origin.EXCLUDED:
        raise Unsupported(reasons.EXCLUDED.of(describe(function)))
    if origin.is_left_alone(code):
        raise Unsupported(reasons.THIRD_PARTY.of(origin.package_of(code.co_filename)))
    if (handler := registry.find(code)) is not None:
        return registry.apply(t, handler, function, args, kwargs)
    if code.co_flags & _ASYNC or not code.co_flags & inspect.CO_OPTIMIZED:
        raise Unsupported(f"{describe(function)} is a coroutine or a class body")
    is_generator = code.co_flags & inspect.CO_GENERATOR
    cache = caller.cache.of_callee(code)
    slots = frames.make_slots(t, function, cache, frames.bind(t, function, args, kwargs))
    is_whole = cache.is_taken_whole if t.is_block else cache.is_library
    resumable = direct and t.can_stop and not (is_generator or is_whole)
    t.admit(function, cache, resumable)
    frame = frames.Frame(function, cache, slots, resumable)
    frame.has_instance = has_instance
    try:
        result = t.run(frame)
    except (WillRaise, Handover, OverBudget):
        raise
    except Unsupported as reason:
        if is_whole and (caller.resumable or not caller.cache.is_library):
            raise Unsupported(blame.library_call(function, reason.reason)) from None
        raise
    return generators.Generator(t, frame, args, kwargs) if is_generator else result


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
        return call(t, attributes.require(t, callee, "_plain"), args, kwargs, direct)
    if callee.cls is types.BuiltinMethodType and callee.source is not None:
        raise Unsupported(reasons.CALL.of(callee.source.value.__qualname__))
    method = t.resolve(attributes.require_special(t, callee, "__call__"))
    is_builtin = isinstance(method, Method) and method.cls is not types.MethodType
    if is_builtin and registry.find(method.function) is None:
        raise Unsupported(reasons.CALL.of(describe(callee)))
    return call(t, method, args, kwargs, direct)


def _refuse_overrides(t: Tracer, values: list[Value], depth: int = 0) -> None:
    """NumPy hands a call over to any argument that has `__array_function__`."""
    for value in map(t.resolve, values):
        if isinstance(value, Instance):
            if attributes.lookup(t, value.cls, "__array_function__") is not MISSING:
                raise Unsupported(reasons.NOT_AN_ARRAY.of(describe(value)))
        elif isinstance(value, tuple | ListValue) and depth < 2:
            _refuse_overrides(t, list(containers.items(t, value)), depth + 1)


def construct(
    t: Tracer, cls: type, args: list[Value], kwargs: dict[str, Value], direct: bool = False
) -> Value:
    """`type.__call__`"""
    new = t.resolve(attributes.require(t, cls, "__new__"))
    is_plain = new is object.__new__
    instance = t.resolve(call(t, new, [cls]) if is_plain else call(t, new, [cls, *args], kwargs))
    if cls not in attributes.mro(t, type_of(instance)):
        return instance
    initialise = attributes.special(t, instance, "__init__")
    if isinstance(initialise, Method) and initialise.function is object.__init__:
        if is_plain and (args or kwargs):
            raise WillRaise(f"{cls.__name__}() takes no arguments")
    elif direct and (function := _enterable_initialiser(t, initialise, instance)):
        enter_method(t, function, [instance, *args], kwargs)
    elif t.resolve(call(t, initialise, args, kwargs)) is not None:
        raise WillRaise("__init__ returns something")
    return instance


def enter_method(
    t: Tracer, function: Function, args: list[Value], kwargs: dict[str, Value]
) -> Value:
    """For an `__init__` or a getter, whose caller needs the instance if Python finishes it."""
    (stack := t.frames[-1].stack).append(args[0])
    result = _inline(t, function, args, kwargs, direct=True, has_instance=True)
    stack.pop()
    return result


def _enterable_initialiser(t: Tracer, method: Value, instance: Value) -> Function | None:
    if not (isinstance(method, Method) and method.receiver is instance):
        return None
    if not t.enters(function := t.resolve(method.function), "call"):
        return None
    return function if t.frames[-1].cache.of_callee(function.code).flow.returns_nothing else None


def new_instance(t: Tracer, cls: Any, new: Any) -> Instance:
    """`new(cls)`, where that is the `__new__` of a built-in type."""
    if not isinstance(cls, type) or inspect.isabstract(cls):
        raise Unsupported(f"an instance of {describe(cls)} is made")
    bases, base = attributes.mro(t, cls), base_of(cls)
    is_known = base in (object, *natives.CONTAINERS, collections.deque) and all(
        each in base.__mro__ for each in bases if is_static_type(each)
    )
    is_simple = is_known or issubclass(base, BaseException)
    if not is_simple or base.__new__ is not new or cls in (list, tuple, dict):
        raise Unsupported(f"{describe(cls)} extends a built-in type")
    if attributes.lookup(t, cls, "__del__") is not MISSING:
        raise Unsupported(f"{describe(cls)} has a finaliser")
    return Instance(cls)
