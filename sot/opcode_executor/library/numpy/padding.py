"""`np.pad`, as copies into the borders of a new array."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ...._errors import Unsupported, WillRaise
from ....graph.arrays import Array
from ....graph.symbolic import Int, Shape
from ....ops import memory
from ....ops.primitives import COPY
from ...interpreter.values import ListValue, Value, type_of
from ...protocols import constants, containers
from ..registry import handles
from . import arguments as read
from . import calls, shapes
from .calls import Entry, dims

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer


def _widths(pad_width: Any, ndim: int) -> list[Shape]:
    """For each axis, how much goes before and how much after."""
    rows = pad_width if len(dims(pad_width)) == 2 else [pad_width]
    pairs = [shapes.as_shape(row) for row in rows] if isinstance(rows, tuple | list) else []
    if len(pairs) not in (1, ndim) or {len(pair) for pair in pairs} not in ({1}, {2}):
        raise Unsupported("the widths of a padding are not ints or pairs of them")
    return [pair * (2 // len(pair)) for pair in pairs] * (ndim // len(pairs))


def _padded(array: Any, pad_width: Any, mode: Any = None, **options: Any) -> Shape:
    pairs = zip(dims(array), _widths(pad_width, len(dims(array))), strict=True)
    return tuple(dim + sum(widths) for dim, widths in pairs)


def _ints(t: Tracer, value: Value) -> Any:
    if isinstance(value := t.resolve(value), tuple | ListValue):
        return [_ints(t, item) for item in containers.items(t, value)]
    if not issubclass(type_of(value), int | np.signedinteger):
        raise Unsupported("the widths of a padding are not signed ints")
    return read.shape(t, value)[0]


def _border_sources(mode: str, before: Int, length: Int) -> tuple[tuple[Int, int], ...]:
    """Where the values before and after an axis begin within it, and which way they run."""
    return {
        "edge": ((0, 0), (length - 1, 0)),
        "wrap": ((length - before, 1), (0, 1)),
        "symmetric": ((before - 1, -1), (length - 1, -1)),
        "reflect": ((before, -1), (length - 2, -1)),
    }[mode]


def _stretch(array: Array, axis: int, start: Int, length: Int, step: int = 1) -> Array:
    stride = array.strides[axis]
    strides = (*array.strides[:axis], stride * step, *array.strides[axis + 1 :])
    return array.view(shapes.along(array, axis, length), strides, start * stride)


def _is_simple_fill(t: Tracer, source: Array, options: dict[str, Value]) -> bool:
    fill = t.resolve(options.get("constant_values", 0))
    is_number = type(fill) is int or (type(fill) is float and source.dtype.char in "dD")
    fits = is_number and (fill in (0, 1) or source.dtype.char in "ldD")
    return fits and options.keys() <= {"constant_values"}


@handles(np.pad)
def _pad(
    t: Tracer, array: Value, pad_width: Value, mode: Value = "constant", **options: Value
) -> Value:
    source, graph, mode = read.array(t, array), t.graph, constants.of(t, mode)
    if mode == "empty":
        raise Unsupported("a padding is left unset")
    copies = mode in ("edge", "wrap", "symmetric", "reflect") and not options
    is_simple = source.ndim and (
        copies or (mode == "constant" and _is_simple_fill(t, source, options))
    )
    widths = _widths(_ints(t, pad_width), source.ndim) if is_simple else []
    if not all(t.guards.at_least(width, 0) for pair in widths for width in pair):
        raise WillRaise("a width is negative")
    pairs = zip(source.shape, widths, strict=False)
    if not is_simple or (
        copies and not all(t.guards.at_least(n, width + 1) for n, pair in pairs for width in pair)
    ):
        entry = Entry(_padded, warns=True)
        return calls.call(t, np.pad, entry, (source, pad_width, mode), options)

    order = memory.order_like(graph, source, "A")
    result = memory.empty(graph, _padded(source, widths), source.dtype, order)
    windows = [result]  # without the borders of more and more axes
    for axis, (before, _) in enumerate(widths):
        windows.append(_stretch(windows[-1], axis, before, source.shape[axis]))
    graph.add(COPY, [source], [windows[-1]])
    for axis, (before, after) in reversed(list(enumerate(widths))):
        length = source.shape[axis]
        for side, (start, width) in enumerate([(0, before), (before + length, after)]):
            if (border := _stretch(windows[axis], axis, start, width)).size == 0:
                continue
            if copies:
                first, step = _border_sources(mode, before, length)[side]
                graph.add(COPY, [_stretch(windows[axis + 1], axis, first, width, step)], [border])
            else:
                memory.assign(graph, border, read.operand(t, options.get("constant_values", 0)))
    return result
