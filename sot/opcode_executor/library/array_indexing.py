"""Reading and writing by basic indices, and single elements by indices that the graph computed."""

from __future__ import annotations

import operator
from typing import TYPE_CHECKING, Any

from ..._errors import Unsupported, WillRaise
from ...graph.arrays import Array
from ...graph.symbolic import Int
from ...ops import memory, views
from ...ops.calls import call
from ..protocols import numbers
from ..values import ListValue, Value, describe
from . import array_arguments as read

if TYPE_CHECKING:
    from ..tracer import Tracer


def _parts(t: Tracer, key: Value) -> tuple[Value, ...]:
    return tuple(map(t.resolve, key if type(key) is tuple else (key,)))


def _basic_part(t: Tracer, part: Value) -> Any:
    if part is None or part is ...:
        return part
    if type(part) is slice:
        start, stop, step = map(t.resolve, (part.start, part.stop, part.step))
        return slice(
            None if start is None else numbers.to_index(t, start),
            None if stop is None else numbers.to_index(t, stop),
            None if step is None else numbers.to_fixed_index(t, step),
        )
    if not numbers.is_index(part):
        raise Unsupported(f"an array is indexed by {describe(part)}")
    return numbers.to_index(t, part)


def _select(t: Tracer, array: Array, parts: tuple[Value, ...]) -> tuple[Array, bool]:
    """The view, and whether it is a single element."""
    view = views.index(t.graph, array, [_basic_part(t, part) for part in parts])
    return view, not view.ndim and not any(part is ... for part in parts)


def _is_computed(part: Value) -> bool:
    return type(part) is Array and part.is_scalar and part.dtype.kind in "iu"


def _computed_key(t: Tracer, array: Array, parts: tuple[Value, ...]) -> tuple[Array | Int, ...]:
    if len(parts) != array.ndim or not all(_is_computed(x) or numbers.is_index(x) for x in parts):
        raise Unsupported("where a view starts depends on the contents of an array")
    return tuple(part if _is_computed(part) else numbers.to_index(t, part) for part in parts)


def get_item(t: Tracer, array: Array, key: Value) -> Array:
    parts = _parts(t, key)
    if any(map(_is_computed, parts)):
        element = t.graph.new_array(array.dtype, (), scalar=True)
        return call(t.graph, element, operator.getitem, array, _computed_key(t, array, parts))
    view, is_element = _select(t, read.array(t, array), parts)
    return memory.as_scalar(t.graph, view) if is_element else view


def set_item(t: Tracer, array: Array, key: Value, value: Value) -> None:
    parts, value = _parts(t, key), t.resolve(value)
    if array.is_scalar:
        raise WillRaise("a NumPy scalar cannot be written to")
    if not any(map(_is_computed, parts)):
        _assign(t, *_select(t, array, parts), value)
        return
    memory.check_target(t.graph, array, ())
    element = t.graph.new_array(array.dtype, ())
    _assign(t, element, True, value)
    memory.put(t.graph, array, _computed_key(t, array, parts), element)


def _assign(t: Tracer, view: Array, is_element: bool, value: Value) -> None:
    is_sequence = isinstance(value, tuple | ListValue)
    source = read.array(t, value, view.dtype) if is_sequence else read.operand(t, value)
    if isinstance(source, Array) and source.ndim > view.ndim and (is_element or is_sequence):
        raise Unsupported("a sequence is assigned to fewer axes than it has")
    if isinstance(source, Array) and is_element and not source.ndim and not source.is_scalar:
        source = memory.as_scalar(t.graph, source)
    memory.assign(t.graph, view, source)
