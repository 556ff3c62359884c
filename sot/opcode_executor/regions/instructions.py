"""What each of the decoder's operations does in a region, but for those that jump."""

from __future__ import annotations

import inspect
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

import numpy as np

from ... import _reasons as reasons
from ..._cfast.frames.wrapper import Wrapper
from ..._classes import is_static_type
from ..._errors import Unsupported, WillRaise
from ..._missing import MISSING
from ...compiler.scalars.values import Scalar
from ...guards.sources import ROOT, Source
from ..interpreter import frames
from ..interpreter.values import Function, Instance, ListValue, Method, Table, describe
from ..protocols import attributes, calls, constants, containers, scopes
from . import compositions as compositions  # for its handlers
from . import draws, functions, iterators, lists, merging, numpy_functions, operators
from . import searches as searches
from . import views as views
from .outside import invariant
from .state import Frame
from .values import (
    ITERATORS,
    BoundMethod,
    Display,
    Formula,
    Slice,
    Value,
    Window,
    is_compound,
    walk,
)

if TYPE_CHECKING:
    from .translator import Translator

Handler = Callable[["Translator", Frame, Any], None]
HANDLERS: dict[str, Handler] = {}
_SUSPENDS = inspect.CO_GENERATOR | inspect.CO_COROUTINE | inspect.CO_ASYNC_GENERATOR


def _operation(name: str) -> Callable[[Handler], Handler]:
    return lambda handler: HANDLERS.setdefault(name, handler)


def _pushes(name: str, count: int, compute: Callable[..., Value]) -> None:
    """`compute` takes the translator, the operation's argument, and so many values."""
    HANDLERS[name] = lambda r, frame, arg: frame.stack.append(compute(r, arg, *frame.pop(count)))


def _truth(r: Translator, test: Any, negated: Any = False) -> Scalar:
    return Scalar(bool, r.b.emit("xor", test, 1) if negated else test)


_pushes("constant", 0, lambda r, value: value if type(value) is tuple else r.adopt(value))
_pushes("null", 0, lambda r, _: MISSING)
_pushes("binary", 2, operators.binary)
_pushes("unary", 1, operators.unary)
_pushes("to_bool", 1, lambda r, _, value: _truth(r, operators.truth(r, value)))
_pushes("is", 2, lambda r, negated, a, b: _truth(r, operators.is_identical(r, a, b), negated))
_pushes("contains", 2, lambda r, negated, a, b: _truth(r, operators.contains(r, b, a), negated))
_pushes("get_item", 2, lambda r, _, container, key: operators.get_item(r, container, key))
_pushes("get_attribute", 1, lambda r, name, owner: operators.get_attribute(r, owner, name))
_pushes("iterate", 1, lambda r, _, value: iterators.iterate(r, value))

for _name, _make in {
    "build_tuple": tuple,
    "build_list": lambda items: Display(tuple(items)),
}.items():
    HANDLERS[_name] = lambda r, frame, count, make=_make: frame.stack.append(  # type: ignore[misc]
        make(map(r.keep, frame.pop(count)))
    )


@_operation("build_slice")
def _build_slice(r: Translator, frame: Frame, count: int) -> None:
    frame.stack.append(Slice(*map(r.keep, frame.pop(count))))


@_operation("add_to")
def _add_to(r: Translator, frame: Frame, details: tuple[Any, int, int]) -> None:
    """A list of three or more constants is written as an empty one that is extended."""
    if (
        details[0] is list.append
        and type(target := r.adopt(frame.stack[-1 - details[2]])) is ListValue
    ):
        lists.append(r, target, frame.stack.pop())
        return
    if details != (list.extend, 1, 1) or [*map(type, frame.stack[-2:])] != [Display, tuple]:
        raise Unsupported("it makes a list, a dict or a set")
    listed, more = frame.pop(2)
    frame.stack.append(Display(listed.items + more))


@_operation("pop")
def _pop(r: Translator, frame: Frame, _: None) -> None:
    r.keep(frame.stack.pop())  # it may warn


@_operation("copy")
def _copy(r: Translator, frame: Frame, depth: int) -> None:
    frame.stack[-depth] = r.keep(frame.stack[-depth])
    frame.stack.append(frame.stack[-depth])


@_operation("swap")
def _swap(r: Translator, frame: Frame, depth: int) -> None:
    frame.stack[-1], frame.stack[-depth] = frame.stack[-depth], frame.stack[-1]


def _bound(r: Translator, value: Value) -> Value:
    is_root = type(value) is Source and value.op == ROOT
    if value is MISSING or (is_root and r.t.guards.is_missing(value)):
        raise WillRaise("a variable is unbound")
    return merging.without(r, value, MISSING)


def _to_name(r: Translator, value: Value) -> Value:
    value = r.keep(value)
    for part in walk(value):
        if type(part) is Display:
            raise Unsupported("it makes a list, a dict or a set")
        if type(part) in ITERATORS:
            raise Unsupported("it keeps an iterator in a variable")
    return value


def _refuse_two_names(r: Translator, value: Value) -> None:
    """A view that outlives the turn under two names would be made twice, as two objects."""
    if type(value) is not Window or not (value.origin.value or 0) & 1:
        return
    frame, flow = r.frame, r.frame.cache.flow
    tops = [loop.start for loop in flow.loops if frame.position in loop]
    lasting = (x for i, x in enumerate(frame.slots) if any(flow.is_live(top, i) for top in tops))
    if sum(x is value for x in (*lasting, *r.state.variables.values())) > 1:
        raise Unsupported("a view is kept under two names")


@_operation("load")
def _load(r: Translator, frame: Frame, slot: int) -> None:
    frame.stack.append(_bound(r, frame.slots[slot]))


@_operation("store")
def _store(r: Translator, frame: Frame, slot: int) -> None:
    frame.slots[slot] = _to_name(r, frame.stack.pop())
    _refuse_two_names(r, frame.slots[slot])


@_operation("load_global")
def _load_global(r: Translator, frame: Frame, name: str) -> None:
    value = r.ask(scopes.load_global, frame.function, name)
    is_int = type(value) is Source and type(value.value) is int
    frame.stack.append(r.inputs.adopt(value, True) if is_int else _bound(r, r.fetch(value)))


@_operation("load_cell")
def _load_cell(r: Translator, frame: Frame, slot: int) -> None:
    frame.stack.append(
        _bound(r, r.fetch(containers.read_cell(r.t, r.t.resolve(frame.slots[slot]))))
    )


def _assign(r: Translator, value: Value, read: Callable[[], Value], write: Any) -> None:
    if value is MISSING:
        raise Unsupported("a variable is deleted")
    value = _to_name(r, value)
    r.state.variables[r.surroundings.variable(read, write)] = value
    _refuse_two_names(r, value)


@_operation("store_global")
def _store_global(r: Translator, frame: Frame, name: str) -> None:
    t, function = r.t, frame.function
    table = t.resolve(t.guards.field(function.owner, "__globals__"))
    _assign(
        r,
        frame.stack.pop(),
        lambda: containers.lookup(t, table, name),
        lambda value: scopes.store_global(t, function, name, value),
    )


@_operation("store_cell")
def _store_cell(r: Translator, frame: Frame, slot: int) -> None:
    t, cell = r.t, r.t.resolve(frame.slots[slot])

    def read() -> Value:
        try:
            return containers.read_cell(t, cell)
        except WillRaise:
            return MISSING

    _assign(r, frame.stack.pop(), read, lambda value: containers.write_cell(t, cell, value))


@_operation("set_attribute")
def _set_attribute(r: Translator, frame: Frame, name: str) -> None:
    value, owner = frame.pop(2)
    owner = invariant(r.use(owner), "it uses another object on each turn")
    _assign(
        r,
        value,
        lambda: r.ask(attributes.get, owner, name),
        lambda variable: attributes.assign(r.t, owner, name, variable),
    )


@_operation("set_item")
def _set_item(r: Translator, frame: Frame, _: None) -> None:
    value, container, key = frame.pop(3)
    if type(table := r.adopt(container)) is not Table:
        operators.set_item(r, container, key, value)
        return
    key = invariant(r.use(key), "it uses a key that changes")
    _assign(
        r,
        value,
        lambda: r.ask(containers.get_item, table, key),
        lambda variable: containers.set_item(r.t, table, key, variable),
    )


@_operation("unpack")
def _unpack(r: Translator, frame: Frame, counts: tuple[int, int | None]) -> None:
    if counts[1] is not None:
        raise Unsupported("the rest of the items go into a list")
    frame.stack += reversed(operators.unpack(r, frame.stack.pop(), counts[0]))


@_operation("call")
def _call_from_stack(r: Translator, frame: Frame, details: tuple[int, Any]) -> None:
    count, names = details
    names = constants.of(r.t, frame.stack.pop()) if names is None else names
    keywords = dict(zip(names, frame.pop(len(names)), strict=True))
    args = frame.pop(count - len(names))
    callee, *receiver = (value for value in frame.pop(2) if value is not MISSING)
    result = _call(r, callee, [*receiver, *args], keywords)
    r.frame.stack.append(result)  # an inlined call has replaced the frame


def _call(r: Translator, callee: Value, args: list[Value], keywords: dict[str, Value]) -> Value:
    callee = draws.as_method(r, callee) or r.use(callee)
    if type(callee) is BoundMethod:
        return numpy_functions.call_method(r, callee, args, keywords)
    if type(callee) is Method and type(r.adopt(callee.function)) is Function:
        return _call(r, callee.function, [callee.receiver, *args], keywords)
    if type(callee) is Instance and issubclass(callee.cls, Wrapper):
        return _call(r, r.ask(attributes.require, callee, "_plain"), args, keywords)
    if isinstance(callee, np.ufunc):
        return numpy_functions.call_ufunc(r, callee, args, keywords)
    key = callee.code if type(callee) is Function else callee
    if functions.is_handled(key):
        return functions.call(r, key, args, keywords)
    if type(callee) is Function and not r.frame.cache.of_callee(key).is_library:
        return _inline(r, callee, args, keywords)
    given = [*args, *keywords.values()]
    callee = invariant(callee, "it uses another object on each turn")
    is_class = isinstance(callee, type) and not is_static_type(callee)
    reason = "it makes an object" if is_class else reasons.LOOP_CALL.of(describe(callee))
    if any(
        type(x) is Formula or (is_compound(x) and type(x) not in (Scalar, tuple)) for x in given
    ):
        raise Unsupported(reason)
    named = {name: invariant(value, reason) for name, value in keywords.items()}
    return r.fetch(r.ask(calls.call, callee, [invariant(arg, reason) for arg in args], named))


def _inline(r: Translator, function: Function, args: list[Value], keywords: Any) -> Value:
    code = function.code
    if code.co_cellvars:
        raise Unsupported("it calls a closure")
    if code.co_flags & inspect.CO_VARKEYWORDS:
        raise Unsupported(f"{describe(function)} takes `**` arguments")
    if code.co_flags & _SUSPENDS or not code.co_flags & inspect.CO_OPTIMIZED:
        raise Unsupported(f"{describe(function)} is a generator or a coroutine")
    cache = r.frame.cache.of_callee(code)
    named = {name: _to_name(r, value) for name, value in keywords.items()}
    bound = frames.bind(r.t, function, [_to_name(r, arg) for arg in args], named)
    return r.inline(Frame(function, cache, 0, frames.make_slots(r.t, function, cache, bound), ()))
