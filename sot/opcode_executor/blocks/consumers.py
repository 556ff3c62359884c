"""Calls of `sum` and its kind that `folding.py` makes into loops."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..._missing import MISSING
from ..interpreter.frames import Frame, function_attribute
from ..interpreter.values import Function, Iterator, ListValue, Value, type_of
from ..protocols import boxed, calls, iteration
from . import consumer_loops, folding

if TYPE_CHECKING:
    from .tracer import BlockTracer

_CONTAINERS = (list, tuple, range, set, dict, *map(type, ({}.keys(), {}.values(), {}.items())))


def call(t: BlockTracer, frame: Frame, count: int, names: tuple[str, ...], made_at: int) -> bool:
    """The first argument has just been made by the call at `made_at`. Gives whether it applied."""
    callee = [x for x in frame.stack[-count - 2 : -count] if x is not MISSING]
    generator, *options = frame.stack[-count:]
    if len(callee) != 1 or generator.has_begun or not t.can_stop:
        return False
    function = t.resolve(callee[0])
    if not (consumer := consumer_loops.find_consumer(function, len(options) - len(names), names)):
        return False
    iterator = t.resolve(generator.args[0])
    if not (isinstance(iterator, Iterator) or type_of(iterator) in iteration.PLAIN_ITERATORS):
        return False
    if function is sum:
        options = options or [0]
        if issubclass(type_of(t.resolve(options[0])), str | bytes | bytearray):
            return False
    if "key" in names and t.resolve(options[names.index("key")]) is None:
        return False
    original, cache = generator.frame.function, generator.frame.cache
    if consumer not in cache.folded:
        spans = frame.code.span(made_at), frame.code.span(frame.position)
        cache.folded[consumer] = folding.fold(original.code, spans[0], consumer, spans[1])
    if (code := cache.folded[consumer]) is None:
        return False
    folded = Function(code, original.owner)
    if code.co_freevars:
        folded.attributes["__closure__"] = function_attribute(t, original, "__closure__")
    if not t.enters(folded, "call"):
        return False
    frame.pop(count + 2)
    frame.stack.append(calls.call(t, folded, [iterator, *options], direct=True))
    return True


def call_with_key(t: BlockTracer, frame: Frame, count: int, names: tuple[str, ...]) -> bool:
    """The call has one positional argument. Gives whether it applied."""
    callee = [x for x in frame.stack[-count - 2 : -count] if x is not MISSING]
    items, *options = frame.stack[-count:]
    if len(callee) != 1 or not t.can_stop or (span := frame.code.span(frame.position)) is None:
        return False
    named = dict(zip(names, options, strict=True))
    consumer = consumer_loops.find_keyed(t.resolve(callee[0]), names)
    if not (consumer and _is_long(items) and t.enters(t.resolve(named["key"]), "call")):
        return False
    if type(t.resolve(named.get("reverse", False))) is not bool:
        return False
    made, place = frame.cache.folded, (consumer, frame.position)
    code = made[place] = made.get(place) or folding.loop_with_key(frame.cache.code, consumer, span)
    if not t.enters(folded := Function(code, frame.function.owner), "call"):
        return False
    frame.pop(count + 2)
    frame.stack.append(calls.call(t, folded, [items, *options], direct=True))
    return True


def _is_long(items: Value) -> bool:
    """Whether it is a plain container, and not one that is better unrolled."""
    if type(items) in (ListValue, tuple) and getattr(items, "source", None) is None:
        return False
    return (boxed.real_class(items) or type_of(items)) in _CONTAINERS
