"""Built-in functions and methods on real containers and strings, whatever those hold.

A question about one is a row of the block, which fails if it would take Python code or raise. A
change is an effect whose result such a row foretells. The trace does not follow what a change does
to the items, so the block ends after it. Each handler gives UNREAD where it does not apply.
"""

from __future__ import annotations

import bisect
import heapq
import operator
import sys
from collections import deque
from collections.abc import Callable
from typing import TYPE_CHECKING, Any

from ..._cfast.machine.containers import DIRECT
from ..._errors import Cut, Unsupported, is_interruption
from ..._missing import MISSING
from ...guards import intrinsics
from ...guards.sources import Source
from ..interpreter.values import (
    UNREAD,
    Instance,
    ListValue,
    Method,
    Table,
    TableView,
    Value,
    is_plain,
    type_of,
)
from . import boxed, numbers

if TYPE_CHECKING:
    from ..interpreter.tracer import Tracer

Handler = Callable[..., Value]

_FEW_ITEMS = range(2, 5)  # a sequence of so many is better read whole, into registers
_VALUES: type = type({}.values())
_NOT_SIMPLE: list[Any] = []  # stands for an object that has not been made
_TEXT_METHODS = [
    method
    for name, method in vars(str).items()
    if not name.startswith(("_", "format", "join", "encode", "maketrans", "translate"))
]
_handlers: dict[int, tuple[Handler, range, bool]] = {}


def _handles(*functions: Any, counts: range, changes: bool = False) -> Callable[[Handler], Handler]:
    """The handler takes the tracer, the function, and one of these `counts` of arguments."""

    def register(handler: Handler) -> Handler:
        _handlers.update((id(function), (handler, counts, changes)) for function in functions)
        return handler

    return register


def call(t: Tracer, function: Any, args: list[Value], is_the_step: bool) -> Value:
    handler, counts, changes = _handlers.get(id(function), (None, (), False))
    if handler is None or len(args) not in counts or (changes and not (is_the_step and t.can_stop)):
        return UNREAD
    return handler(t, function, *args)


def _real(t: Tracer, value: Value, *classes: type) -> Any:
    """The container, if it is from outside and its real contents are the present ones."""
    if (boxed.real_class(value) or getattr(value, "cls", None)) not in classes:
        return None
    container = t.resolve(value)
    if type(container) not in (ListValue, Instance) or not container.source or container.holder:
        return None
    if container.changed and t.can_stop:
        raise Cut("a container is used after it was changed")
    return None if container.changed else container


def _sequence(t: Tracer, value: Value, takes_few: bool = False) -> Source | None:
    """The row of a real list, tuple or deque, or of the values of a real dict."""
    if type(value) is TableView and value.method == "values":
        if (table := value.table).cls is not dict or not table.source or table.changed:
            return None
        table.any_key_matters = True
        return t.guards.call(dict.values, table.source)
    if boxed.real_class(value) is _VALUES and not t.journal.effects:  # of which dict is not known
        t.guards.pin_type(value)
        return value  # type: ignore[no-any-return]
    if boxed.real_class(value) is tuple:
        source: Source = value
    elif container := _real(t, value, list, deque):
        source = container.source
    else:
        return None
    if len(source.value) in _FEW_ITEMS and not (takes_few or type(source.value) is deque):
        return None
    t.guards.pin_type(source)
    return source


def _operand(t: Tracer, value: Value) -> Source:
    """A row that compares as the value does, as far as it is simple."""
    if (source := t.inputs.origin(value)) is not None:
        return source
    if numbers.is_known(value):
        return numbers.boxed(t, value)
    if type(value) is tuple and not is_plain(value) and len(value) <= boxed.MAX_KEY_PARTS:
        return t.guards.pack([_operand(t, part) for part in value])
    return t.guards.constant(value if is_plain(value) else _NOT_SIMPLE)


def _ask(t: Tracer, function: Any, *args: Source, is_new: bool = False) -> Source:
    if t.class_writes:
        raise Unsupported("objects are compared after a class was changed")
    function = DIRECT[function] if type(function) is str else function
    try:
        return (t.guards.make if is_new else t.guards.call)(function, *args)
    except Exception as error:
        if is_interruption(error):
            raise
        raise Unsupported("it compares or adds objects that are not simple, or fails") from None


def _change(t: Tracer, container: Value, function: Any, *args: Value) -> None:
    function = DIRECT[function] if type(function) is str else function
    t.journal.defer(container, "call", function, container, *args)
    t.end_after_step()


# Questions

_OF_ALL = {min: "smallest", max: "largest", sum: "total"}
_OF_ONE: dict[Any, str] = {
    **dict.fromkeys((list.index, tuple.index, deque.index), "place_of"),
    **dict.fromkeys((list.count, tuple.count, deque.count), "count"),
    **{bisect.bisect_left: "bisect_left", bisect.bisect_right: "bisect_right"},
}


@_handles(*_OF_ALL, counts=range(1, 2))
def _of_all(t: Tracer, function: Any, sequence: Value) -> Value:
    return _ask(t, _OF_ALL[function], row) if (row := _sequence(t, sequence)) else UNREAD


@_handles(*_OF_ONE, counts=range(2, 3))
def _of_one(t: Tracer, function: Any, sequence: Value, item: Value) -> Value:
    cls = boxed.real_class(sequence) or type_of(sequence)
    if not issubclass(cls, getattr(function, "__objclass__", list | tuple)):
        return UNREAD
    if (row := _sequence(t, sequence, takes_few=True)) is None:
        return UNREAD
    return _ask(t, _OF_ONE[function], row, _operand(t, item))


def contains(t: Tracer, container: Value, item: Value) -> Value:
    if (row := _sequence(t, container)) is None:
        return UNREAD
    return t.guards.pin(_ask(t, "contains", row, _operand(t, item)))


def length(t: Tracer, value: Value) -> Value:
    container = _real(t, value, deque, set)
    return t.inputs.size(t.guards.length(container.source)) if container else UNREAD


def item(t: Tracer, container: Value, key: Value) -> Value:
    if type(key) is slice and _real(t, container, list) and (row := _sequence(t, container)):
        return part(t, row, key)
    if boxed.is_index(t, key) and (queue := _real(t, container, deque)):
        return _ask(t, "item_of_deque", queue.source, boxed.boxed_index(t, key))
    return UNREAD


def part(t: Tracer, sequence: Source, key: slice) -> Value:
    """A slice of a real list, string or bytes."""
    bounds = [t.resolve(x) for x in (key.start, key.stop, key.step)]
    if not all(x is None or numbers.is_index(x) for x in bounds):
        return UNREAD
    t.guards.pin_type(sequence)
    is_direct = bounds[2] is None and type(sequence.value) is not bytes
    start, stop, step = (
        t.guards.constant(default) if x is None else boxed.boxed_index(t, x)
        for x, default in zip(bounds, (0, sys.maxsize, 1) if is_direct else [None] * 3, strict=True)
    )
    if is_direct:
        return _ask(t, "part", sequence, start, stop, is_new=True)
    return _ask(t, operator.getitem, sequence, t.guards.call(slice, start, stop, step), is_new=True)


@_handles(list, list.copy, counts=range(1, 2))
def _copy(t: Tracer, _: Any, value: Value) -> Value:
    return item(t, value, slice(None))


def binary(t: Tracer, function: Any, a: Value, b: Value) -> Value:
    """`[x] * n` and `a + b`, which give lists of any length."""
    if function is operator.add and (right := _real(t, b, list)) and (left := _real(t, a, list)):
        return _ask(t, function, left.source, right.source, is_new=True)
    is_literal = type(a) is ListValue and a.cls is list and not a.source and len(a.items or ()) == 1
    if not (function is operator.mul and is_literal and boxed.is_index(t, b)):
        return UNREAD
    count, repeated = boxed.boxed_index(t, b), _operand(t, a.items[0])
    is_few = type(t.resolve(b)) is int and count.value <= _FEW_ITEMS[-1]
    if is_few or repeated.value is _NOT_SIMPLE or type(a.items[0]) is tuple:
        return UNREAD
    return _ask(t, "repeated", repeated, count, is_new=True)


def text_method(t: Tracer, value: Value, name: str) -> Value:
    if boxed.real_class(value) is not str or id(method := vars(str).get(name)) not in _handlers:
        return UNREAD
    t.guards.pin_type(value)
    return Method(method, value, type("".upper))


@_handles(*_TEXT_METHODS, ord, counts=range(1, 4))
def _on_text(t: Tracer, function: Any, *args: Value) -> Value:
    classes = [boxed.real_class(arg) for arg in args]
    if str not in classes:
        return UNREAD
    if not all(cls in (str, int) or is_plain(arg) for cls, arg in zip(classes, args, strict=True)):
        return UNREAD
    rows = [*map(t.guards.input, args)]
    for row in rows:
        t.guards.pin_type(row)
    return _ask(t, function, *rows, is_new=True)


@_handles(str.join, counts=range(2, 3))
def _join(t: Tracer, function: Any, separator: Value, parts: Value) -> Value:
    if type(t.resolve(separator)) is not str or not _real(t, parts, list):
        return UNREAD
    return _ask(t, function, _operand(t, t.resolve(separator)), t.resolve(parts).source)


# Changes


def _take(t: Tracer, container: Value, row: Source, function: Any, *args: Value) -> Source:
    t.let_go(row.value)
    _change(t, container, function, *args)
    return row


@_handles(list.pop, counts=range(1, 3), changes=True)
def _pop(t: Tracer, _: Any, value: Value, index: Value = -1) -> Value:
    if not (boxed.is_index(t, index) and (target := _real(t, value, list))):
        return UNREAD
    index = numbers.to_index(t, index)
    return _take(t, target, boxed.sequence_item(t, target.source, index), "take", index)


def delete_item(t: Tracer, container: Value, key: Value) -> bool:
    """Gives whether it applied."""
    is_dict = (boxed.real_class(container) or type_of(container)) is dict
    function, pop = (dict.pop, _pop_key) if is_dict else (list.pop, _pop)
    return t.can_stop and pop(t, function, container, key) is not UNREAD


@_handles(list.remove, counts=range(2, 3), changes=True)
def _remove(t: Tracer, _: Any, value: Value, item: Value) -> Value:
    if not (target := _real(t, value, list)):
        return UNREAD
    _pop(t, list.pop, target, _ask(t, "place_of", target.source, _operand(t, item)))
    return None


@_handles(list.insert, counts=range(3, 4), changes=True)
def _insert(t: Tracer, _: Any, value: Value, index: Value, item: Value) -> Value:
    if not (boxed.is_index(t, index) and (target := _real(t, value, list))):
        return UNREAD
    _change(t, target, "insert", numbers.to_index(t, index), item)
    return None


@_handles(heapq.heappush, counts=range(2, 3), changes=True)
def _push_heap(t: Tracer, _: Any, value: Value, item: Value) -> Value:
    if not (heap := _real(t, value, list)):
        return UNREAD
    place = _ask(t, "place_of_pushed", heap.source, _operand(t, item))
    _change(t, heap, "push_heap", item, place)
    return None


@_handles(heapq.heappop, counts=range(1, 2), changes=True)
def _pop_heap(t: Tracer, _: Any, value: Value) -> Value:
    if not (heap := _real(t, value, list)):
        return UNREAD
    root = boxed.sequence_item(t, heap.source, 0)
    return _take(t, heap, root, "pop_heap", _ask(t, "place_of_last", heap.source))


@_handles(deque.append, deque.appendleft, counts=range(2, 3), changes=True)
def _push(t: Tracer, function: Any, value: Value, item: Value) -> Value:
    if not (queue := _real(t, value, deque)):
        return UNREAD
    _change(t, queue, "push_end", int(function is deque.append), item)
    return None


@_handles(deque.pop, deque.popleft, counts=range(1, 2), changes=True)
def _pop_end(t: Tracer, function: Any, value: Value) -> Value:
    if not (queue := _real(t, value, deque)):
        return UNREAD
    is_right = int(function is deque.pop)
    return _take(t, queue, item(t, queue, -is_right), "pop_end", is_right)


@_handles(dict.pop, counts=range(2, 4), changes=True)
def _pop_key(t: Tracer, function: Any, value: Value, key: Value, default: Value = MISSING) -> Value:
    table = t.resolve(value)
    if type(table) is not Table or table.holder or (found := boxed.find(t, table, key)) is UNREAD:
        return UNREAD
    if found is not MISSING:
        return _take(t, table, found, function, key)
    if default is MISSING:
        raise Unsupported("a key is not in the dict")
    return default


@_handles(set.add, set.discard, set.remove, counts=range(2, 3), changes=True)
def _change_set(t: Tracer, function: Any, value: Value, member: Value) -> Value:
    if not ((members := _real(t, value, set)) and (key := boxed.key_source(t, member))):
        return UNREAD
    boxed.require_simple_search(members.source, key)
    is_member = t.guards.call(intrinsics.is_member, members.source, key)
    if function is set.remove and not t.guards.pin(is_member):
        raise Unsupported("an item is not in the set")
    _change(t, members, "add_member" if function is set.add else function, member)
    return None
