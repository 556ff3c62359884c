"""A simulated frame, and how a call's arguments become its locals."""

from __future__ import annotations

import inspect
from typing import TYPE_CHECKING, Any

from ..._errors import Unsupported, WillRaise
from ..._missing import MISSING
from ..protocols import containers
from .values import UNREAD, Function, Table, Value

if TYPE_CHECKING:
    from ..cache.sites import CodeCache
    from ..control.batches import Batch
    from .journal import Mark
    from .tracer import Tracer


class Frame:
    """`resumable` says that Python could take over here: it and its callers are ordinary calls."""

    def __init__(
        self, function: Function, cache: CodeCache, slots: list[Value], resumable: bool
    ) -> None:
        self.function, self.cache, self.code = function, cache, cache.decoded
        self.slots, self.resumable = slots, resumable
        self.stack: list[Value] = []
        self.start = self.position = self.following = self.yielded_at = 0
        self.mark: Mark  # with `stack_at_mark`, how things were as its current step began
        self.stack_at_mark: list[Value]
        self.handling: Value = None  # the exception whose handler it is in
        self.first_node = 0
        self.path: Any = None  # in a block, where it is inlined
        self.steps_at_mark = 0
        self.result: Value = UNREAD  # set by returning or yielding
        self.finished = False
        # An `__init__` or a property's getter has its instance on top of its caller's stack.
        self.has_instance = False
        self.loops: dict[Any, Any] = {}
        self.batch: Batch | None = None
        self.scopes: dict[int, int] = {}  # by handler, the graph's length as its body began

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


def _default(t: Tracer, function: Function, index: int) -> Value:
    """The default of a named parameter, or MISSING."""
    if (from_end := function.code.co_argcount - index) > 0:
        defaults = function_attribute(t, function, "__defaults__")
        defaults = () if defaults is None else containers.items(t, defaults)
        return defaults[-from_end] if from_end <= len(defaults) else MISSING
    if (table := function_attribute(t, function, "__kwdefaults__")) is None:
        return MISSING
    if type(table) is not Table:
        raise Unsupported("a function's __kwdefaults__ is not a plain dict")
    return containers.lookup(t, table, function.code.co_varnames[index])


def bind(t: Tracer, function: Function, args: list[Value], kwargs: dict[str, Value]) -> list[Value]:
    """The parameters in the order of their slots: named ones, then `*args`, then `**kwargs`."""
    code = function.code
    names = code.co_varnames[: code.co_argcount + code.co_kwonlyargcount]
    bound, extra_args, extra_kwargs = args[: code.co_argcount], args[code.co_argcount :], {}
    bound += [MISSING] * (len(names) - len(bound))
    for name, value in kwargs.items():
        if name not in names[code.co_posonlyargcount :]:
            extra_kwargs[name] = value
        elif bound[names.index(name)] is MISSING:
            bound[names.index(name)] = value
        else:
            raise WillRaise(f"{code.co_name}() is given {name} twice", TypeError)
    for index, name in enumerate(names):
        if bound[index] is MISSING:
            bound[index] = _default(t, function, index)
        if bound[index] is MISSING:
            raise WillRaise(f"{code.co_name}() is not given {name}", TypeError)

    if code.co_flags & inspect.CO_VARARGS:
        bound.append(tuple(extra_args))
    elif extra_args:
        raise WillRaise(f"{code.co_name}() is given too many arguments", TypeError)
    if code.co_flags & inspect.CO_VARKEYWORDS:
        bound.append(Table(extra_kwargs))
    elif extra_kwargs:
        raise WillRaise(f"{code.co_name}() is given a keyword that it does not take", TypeError)
    return bound
