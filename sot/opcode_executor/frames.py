"""A simulated frame, and how a call's arguments become its locals."""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any

from .._cfast.instructions import MISSING
from .._errors import WillRaise
from .protocols import containers
from .values import UNREAD, Function, Table, Value

if TYPE_CHECKING:
    from .sites import CodeCache
    from .tracer import Tracer


class Frame:
    """`resumable` says that Python could take over here: it and its callers are ordinary calls."""

    def __init__(
        self, function: Function, cache: CodeCache, slots: list[Value], resumable: bool
    ) -> None:
        self.function, self.cache, self.code = function, cache, cache.decoded
        self.slots, self.resumable = slots, resumable
        self.stack: list[Value] = []
        self.start = self.position = self.following = 0
        self.first_node = 0
        self.result: Value = UNREAD  # set by returning or yielding
        self.finished = False
        self.loops: dict[Any, Any] = {}

    def pop(self, count: int) -> list[Value]:
        values = self.stack[len(self.stack) - count :]
        del self.stack[len(self.stack) - count :]
        return values


def function_attribute(t: Tracer, function: Function, name: str) -> Value:
    if function.source is None:
        return function.attributes.get(name)
    source = t.guards.field(function.source, name)
    return None if t.guards.is_missing(source) else t.resolve(source)


def make_slots(
    t: Tracer, function: Function, cache: CodeCache, parameters: list[Value]
) -> list[Value]:
    cells = function_attribute(t, function, "__closure__") if function.code.co_freevars else ()
    unbound = len(cache.decoded.slot_names) - len(parameters) - len(cells)
    return [*parameters, *[MISSING] * unbound, *cells]


def bind(t: Tracer, function: Function, args: list[Value], kwargs: dict[str, Value]) -> list[Value]:
    code = function.code
    positional, named = code.co_argcount, code.co_argcount + code.co_kwonlyargcount
    bound = args[:positional] + [UNREAD] * (named - min(len(args), positional))
    names, others = code.co_varnames[:named], {}
    for name, value in kwargs.items():
        if name not in names[code.co_posonlyargcount :]:
            others[name] = value
        elif bound[names.index(name)] is UNREAD:
            bound[names.index(name)] = value
        else:
            raise WillRaise(f"{code.co_name}() is given {name} twice")
    for index in (index for index, value in enumerate(bound) if value is UNREAD):
        if index < positional:
            defaults = function_attribute(t, function, "__defaults__") or ()
            default = (
                defaults[index - positional] if positional - index <= len(defaults) else MISSING
            )
        else:
            table = function_attribute(t, function, "__kwdefaults__")
            default = containers.lookup(t, table, names[index]) if type(table) is Table else MISSING
        if default is MISSING:
            raise WillRaise(f"{code.co_name}() is not given {names[index]}")
        bound[index] = default

    takes_extra = code.co_flags & inspect.CO_VARARGS, code.co_flags & inspect.CO_VARKEYWORDS
    for extra, is_taken in zip((tuple(args[positional:]), others), takes_extra, strict=True):
        if is_taken:
            bound.append(Table(extra) if isinstance(extra, dict) else extra)
        elif extra:
            raise WillRaise(f"{code.co_name}() is given arguments that it does not take")
    return bound
