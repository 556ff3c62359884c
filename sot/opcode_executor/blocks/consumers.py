"""Calls of `sum` and its kind on a generator expression, which `folding.py` makes into loops."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..._missing import MISSING
from ..interpreter.frames import Frame, function_attribute
from ..interpreter.values import Function, Iterator, type_of
from ..protocols import calls, iteration
from . import consumer_loops, folding

if TYPE_CHECKING:
    from .tracer import BlockTracer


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
