"""Basic indexing of arrays, for reading and for writing."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

from ..._errors import Unsupported
from ...graph.arrays import Array
from ...ops import memory, views
from ..protocols import numbers
from ..values import ListValue, Value, describe
from . import array_arguments as read

if TYPE_CHECKING:
    from ..tracer import Tracer


def _part(t: Tracer, part: Value) -> Any:
    part = t.resolve(part)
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


def _select(t: Tracer, array: Array, key: Value) -> tuple[Array, bool]:
    """The view, and whether it is a single element."""
    if array.is_scalar:
        raise Unsupported("a NumPy scalar is indexed")
    parts = [_part(t, part) for part in (key if type(key) is tuple else (key,))]
    view = views.index(t.graph, array, parts)
    return view, not view.ndim and not any(part is ... for part in parts)


def get_item(t: Tracer, array: Array, key: Value) -> Array:
    view, is_element = _select(t, array, key)
    return memory.as_scalar(t.graph, view) if is_element else view


def set_item(t: Tracer, array: Array, key: Value, value: Value) -> None:
    (view, is_element), value = _select(t, array, key), t.resolve(value)
    is_sequence = isinstance(value, tuple | ListValue)
    source = read.array(t, value, view.dtype) if is_sequence else read.operand(t, value)
    if isinstance(source, Array) and source.ndim > view.ndim and (is_element or is_sequence):
        raise Unsupported("a sequence is assigned to fewer axes than it has")
    if isinstance(source, Array) and is_element and not source.ndim and not source.is_scalar:
        source = memory.as_scalar(t.graph, source)
    memory.assign(t.graph, view, source)
