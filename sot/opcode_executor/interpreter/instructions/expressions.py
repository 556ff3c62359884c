"""Operations on attributes and items, operators, and those that build values."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ...._errors import Unsupported, WillRaise
from ...._missing import MISSING
from ....graph.symbolic import SymInt
from ....guards.sources import Source
from ...protocols import attributes, calls, constants, containers, iteration, operators, text
from ..frames import Frame
from ..values import Function, ListValue, SetValue, Table, type_of
from .table import operation

if TYPE_CHECKING:
    from ..tracer import Tracer

# Attributes, items and operators


@operation("get_attribute")
def _get_attribute(t: Tracer, frame: Frame, name: str) -> None:
    frame.stack.append(attributes.require(t, frame.stack.pop(), name))


@operation("set_attribute")
def _set_attribute(t: Tracer, frame: Frame, name: str) -> None:
    value, owner = frame.pop(2)
    attributes.assign(t, owner, name, value)


@operation("get_special")
def _get_special(t: Tracer, frame: Frame, name: str) -> None:
    frame.stack.append(attributes.require_special(t, t.resolve(frame.stack.pop()), name))


@operation("enter")
def _enter(t: Tracer, frame: Frame, _: None) -> None:
    _get_special(t, frame, "__enter__")
    frame.stack.append(calls.call(t, frame.stack.pop(), []))


@operation("super")
def _super(t: Tracer, frame: Frame, has_arguments: bool) -> None:
    function, *args = frame.pop(3)
    frame.stack.append(calls.call(t, function, args if has_arguments else []))


@operation("get_item")
def _get_item(t: Tracer, frame: Frame, _: None) -> None:
    frame.stack.append(containers.get_item(t, *frame.pop(2)))


@operation("set_item")
def _set_item(t: Tracer, frame: Frame, _: None) -> None:
    value, container, key = frame.pop(3)
    containers.set_item(t, container, key, value)


@operation("delete_item")
def _delete_item(t: Tracer, frame: Frame, _: None) -> None:
    container, key = frame.pop(2)
    containers.set_item(t, container, key, MISSING)


@operation("binary")
def _binary(t: Tracer, frame: Frame, symbol: str) -> None:
    frame.stack.append(operators.binary(t, symbol, *frame.pop(2)))


@operation("unary")
def _unary(t: Tracer, frame: Frame, function: Any) -> None:
    frame.stack.append(operators.unary(t, function, frame.stack.pop()))


@operation("to_bool")
def _to_bool(t: Tracer, frame: Frame, _: None) -> None:
    frame.stack.append(operators.truth(t, frame.stack.pop()))


@operation("is")
def _is(t: Tracer, frame: Frame, negated: int) -> None:
    frame.stack.append(operators.is_same(t, *frame.pop(2)) != negated)


@operation("contains")
def _contains(t: Tracer, frame: Frame, negated: int) -> None:
    item, container = frame.pop(2)
    frame.stack.append(containers.contains(t, container, item) != negated)


# Building values


@operation("build_tuple")
def _build_tuple(t: Tracer, frame: Frame, count: int) -> None:
    frame.stack.append(tuple(frame.pop(count)))


@operation("build_slice")
def _build_slice(t: Tracer, frame: Frame, count: int) -> None:
    frame.stack.append(slice(*frame.pop(count)))


@operation("build_list")
def _build_list(t: Tracer, frame: Frame, count: int) -> None:
    frame.stack.append(ListValue(tuple(frame.pop(count))))


@operation("list_to_tuple")
def _list_to_tuple(t: Tracer, frame: Frame, _: None) -> None:
    frame.stack.append(tuple(iteration.collect(t, frame.stack.pop())))


@operation("build_set")
def _build_set(t: Tracer, frame: Frame, count: int) -> None:
    result, items = SetValue(), frame.pop(count)
    if t.is_block and any(type(item) is SymInt for item in items):
        raise Unsupported("it makes a set of numbers that change")
    result.history = tuple((set.add, constants.key(t, item), False) for item in items)
    frame.stack.append(result)


@operation("build_dict")
def _build_dict(t: Tracer, frame: Frame, count: int) -> None:
    items = frame.pop(2 * count)
    keys = [constants.key(t, key) for key in items[::2]]
    frame.stack.append(Table(dict(zip(keys, items[1::2], strict=True))))


@operation("build_dict_with_keys")
def _build_dict_with_keys(t: Tracer, frame: Frame, count: int) -> None:
    keys = constants.of(t, frame.stack.pop())
    frame.stack.append(Table(dict(zip(keys, frame.pop(count), strict=True))))


@operation("add_to")
def _add_to(t: Tracer, frame: Frame, details: tuple[Any, int, int]) -> None:
    method, count, depth = details
    args = frame.pop(count)
    calls.call(t, method, [frame.stack[-depth], *args])


@operation("merge_dict")
def _merge_dict(t: Tracer, frame: Frame, details: tuple[int, bool]) -> None:
    depth, may_replace = details
    entries, table = containers.mapping(t, frame.stack.pop()), t.resolve(frame.stack[-depth])
    for key, value in entries.items():
        if not may_replace and containers.lookup(t, table, key) is not MISSING:
            raise WillRaise(f"the keyword argument {key} is given twice")
        containers.store(t, table, key, value)


@operation("unpack")
def _unpack(t: Tracer, frame: Frame, counts: tuple[int, int | None]) -> None:
    before, after = counts
    iterable = t.resolve(frame.stack.pop())
    items = iteration.collect(t, iterable)
    if after is not None and len(items) >= before + after:
        end = len(items) - after
        items[before:end] = [ListValue(tuple(items[before:end]))]
    elif after is not None or len(items) != before:
        # Python would not have run an iterator to its end.
        kind = None if type_of(iterable) not in (tuple, list, str) else ValueError
        raise WillRaise("the number of values to unpack is wrong", kind)
    frame.stack += reversed(items)


@operation("convert")
def _convert(t: Tracer, frame: Frame, function: Any) -> None:
    if function is not None:
        frame.stack.append(text.convert(t, function, frame.stack.pop()))


@operation("format")
def _format(t: Tracer, frame: Frame, _: None) -> None:
    frame.stack.append(text.convert(t, format, *frame.pop(2)))


@operation("build_string")
def _build_string(t: Tracer, frame: Frame, count: int) -> None:
    frame.stack.append(text.join(t, "", frame.pop(count)))


@operation("make_function")
def _make_function(t: Tracer, frame: Frame, _: None) -> None:
    code = frame.stack.pop()
    if type(code) is Source:
        raise Unsupported("it defines a function across a graph break")
    frame.stack.append(Function(code, frame.function.owner))


@operation("set_function")
def _set_function(t: Tracer, frame: Frame, name: str) -> None:
    value, function = map(t.resolve, frame.pop(2))
    if function.source is not None:
        raise Unsupported("it defines a function across a graph break")
    if name == "__annotations__":
        value = Table(dict(zip(constants.of(t, value[::2]), value[1::2], strict=True)))
    function.attributes[name] = value
    frame.stack.append(function)
