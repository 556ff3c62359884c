"""What a program does with lists whose length is only known at run time."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ..graph.symbolic import hint
from ..program.numbers import Number
from ..program.shapes import unknown_size
from ..program.steps import leaves_of
from ..tensor.core import Tensor
from . import control
from .control import Growing
from .graph import NotExportable
from .nodes import INT64
from .recorder import Recorder


def length(g: Recorder, items: Any) -> Any:
    if type(items) is not Growing:
        return len(items)
    g.bind(count := g.new_number(int), g("SequenceLength", items.name))
    return count


def _extended(g: Recorder, head: Any, items: Any, start: Any, stop: Any, step: Any) -> Any:
    """`head` and then a range of the items. ONNX can only add them one at a time."""
    count = g.arithmetic("range_length", start, stop, step)

    def turn(_: Any, done: Any, found: Any) -> list[Any]:
        found = concatenated(g, found, (item(g, items, start + done * step),))
        return [done + 1 < count, done + 1, found]

    return control.loop(g, [count > 0, g.number("int", 0, kind=int), head], turn)[2]


def concatenated(g: Recorder, head: Any, tail: Any) -> Any:
    if type(tail) is Growing:
        return _extended(g, head, tail, 0, length(g, tail), 1) if head else tail
    if type(head) is not Growing:
        return head + tail
    name, either = head.name, control.like_all(g, [head.item, *tail])
    for each in tail:
        name = g("SequenceInsert", name, g.in_list(each))
    return Growing(either, name)


def item(g: Recorder, items: Any, index: Any) -> Any:
    if type(items) is not Growing and Number not in map(type, leaves_of(index)):
        return items[index]
    if type(index) is slice:
        bounds = (g.arithmetic("slice_bound", index, length(g, items), i) for i in range(3))
        return _extended(g, (), items, *bounds) if items else items
    found = control.like_all(g, [items.item] if type(items) is Growing else items)
    g.bind(found, g("SequenceAt", control.sequence_of(g, items, found), g.typed(index, INT64)))
    return g.in_list(found)


def _joined(g: Recorder, items: Growing, axis: int = 0, *, is_stack: bool) -> Any:
    shape = list(items.item._array.shape)
    axis %= len(shape) + is_stack
    shape[axis : axis + (not is_stack)] = [unknown_size(2 if is_stack else hint(shape[axis]))]
    result = g.placeholder(items.item._dtype, tuple(shape), True)
    g.bind(result, g("ConcatFromSequence", items.name, axis=axis, new_axis=int(is_stack)))
    return result


def total(g: Recorder, items: Any, start: Any = 0) -> Any:
    if type(items) is not Growing:
        return sum(items, start)
    if not isinstance(items.item, Tensor):
        raise NotExportable("the sum of a list of numbers that grows")
    return _joined(g, items, is_stack=True).sum(0) + start


def unbound(g: Recorder, x: Any, axis: int = 0) -> Growing:
    axis %= x.ndim
    shape = x._array.shape[:axis] + x._array.shape[axis + 1 :]
    pieces = g("SplitToSequence", g.in_list(x), axis=axis, keepdims=0)
    return Growing(g.placeholder(x._dtype, shape, True), pieces)


# The tensor functions that take such a list.
JOINS: dict[str, Callable[..., Any]] = {
    "sot.stack": functools.partial(_joined, is_stack=True),
    "sot.concat": functools.partial(_joined, is_stack=False),
    "sot.cat": functools.partial(_joined, is_stack=False),
    "sot.add_n": total,
}
