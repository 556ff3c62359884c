"""Reading and writing by index: views, single elements, masks and arrays of ints."""

from __future__ import annotations

import functools
import operator
from typing import TYPE_CHECKING, Any

from ...._errors import Unsupported, WillRaise
from ....graph.arrays import DTYPES, Array
from ....ops import indexing, memory, views
from ....ops.calls import call
from ...interpreter.values import ListValue, Value, describe
from ...protocols import containers, numbers
from . import arguments as read
from . import numbers as array_numbers

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer


def _part(t: Tracer, part: Value) -> Value:
    """Sequences, and arrays of one int, become what NumPy takes them for."""
    part = t.resolve(part)
    if isinstance(part, tuple | ListValue):
        if not containers.items(t, part):
            return memory.empty(t.graph, (0,), DTYPES["l"])
        part = read.array(t, part)
    if type(part) is Array and (part.dtype.kind not in "biu" or (_is_mask(part) and not part.ndim)):
        raise Unsupported(f"the index is an array of {part.dtype} with {part.ndim} axes")
    return part


def _parts(t: Tracer, key: Value) -> tuple[Value, ...]:
    return tuple(_part(t, part) for part in (key if type(key) is tuple else (key,)))


def _is_mask(part: Value) -> bool:
    return type(part) is Array and part.dtype.kind == "b"


def _is_computed(part: Value) -> bool:
    return type(part) is Array and part.is_scalar


def _basic_part(t: Tracer, part: Value) -> Any:
    if part is None or part is ...:
        return part
    if type(part) is slice:
        start, stop, step = map(t.resolve, (part.start, part.stop, part.step))
        return slice(
            None if start is None else read.index(t, start),
            None if stop is None else read.index(t, stop),
            None if step is None else numbers.to_fixed_index(t, step),
        )
    if _is_computed(part):
        return numbers.to_index(t, array_numbers.known(t, part, likely=0))
    if not numbers.is_index(part):
        raise Unsupported(f"an array is indexed by {describe(part)}")
    return numbers.to_index(t, part)


def _select(t: Tracer, array: Array, parts: tuple[Value, ...]) -> tuple[Array, bool]:
    """The view, and whether it is a single element."""
    view = views.index(t.graph, array, [_basic_part(t, part) for part in parts])
    return view, not view.ndim and not any(part is ... for part in parts)


def _element_key(t: Tracer, array: Array, parts: tuple[Value, ...]) -> tuple[Any, ...] | None:
    """The key, if it is for one element at an index that the graph computed."""
    computed = [type(part) is Array and not part.ndim for part in parts]
    is_index = [
        is_array or numbers.is_index(x) for x, is_array in zip(parts, computed, strict=True)
    ]
    if len(parts) != array.ndim or not (any(computed) and all(is_index)):
        return None
    return tuple(part if type(part) is Array else numbers.to_index(t, part) for part in parts)


def _advanced_key(t: Tracer, parts: tuple[Value, ...]) -> list[Any] | None:
    if not any(type(part) is Array and not part.is_scalar for part in parts):
        return None
    return [part if type(part) is Array else _basic_part(t, part) for part in parts]


def get_item(t: Tracer, array: Array, key: Value) -> Array:
    parts, guess = _parts(t, key), functools.partial(array_numbers.guess, t)
    if (element := _element_key(t, array, parts)) is not None:
        result = t.graph.new_array(array.dtype, (), scalar=True)
        return call(t.graph, result, operator.getitem, array, element)
    if (advanced := _advanced_key(t, parts)) is not None:
        return indexing.get_item(t.graph, read.array(t, array), advanced, guess)
    view, is_element = _select(t, read.array(t, array), parts)
    return memory.as_scalar(t.graph, view) if is_element else view


def set_item(t: Tracer, array: Array, key: Value, value: Value) -> None:
    parts, value = _parts(t, key), t.resolve(value)
    if array.is_scalar:
        raise WillRaise("a NumPy scalar cannot be written to")
    if (element := _element_key(t, array, parts)) is not None:
        memory.check_target(t.graph, array, ())
        converted = t.graph.new_array(array.dtype, ())
        _assign(t, converted, True, value)
        memory.put(t.graph, array, element, converted)
    elif (advanced := _advanced_key(t, parts)) is not None:
        is_sequence = isinstance(value, tuple | ListValue)
        source = read.array(t, value, array.dtype) if is_sequence else read.operand(t, value)
        guess = functools.partial(array_numbers.guess, t)
        indexing.set_item(t.graph, array, advanced, source, guess)
    else:
        _assign(t, *_select(t, array, parts), value)


def _assign(t: Tracer, view: Array, is_element: bool, value: Value) -> None:
    is_sequence = isinstance(value, tuple | ListValue)
    source = read.array(t, value, view.dtype) if is_sequence else read.operand(t, value)
    if isinstance(source, Array) and source.ndim > view.ndim and (is_element or is_sequence):
        raise Unsupported("a sequence is assigned to fewer axes than it has")
    if isinstance(source, Array) and is_element and not source.ndim and not source.is_scalar:
        source = memory.as_scalar(t.graph, source)
    memory.assign(t.graph, view, source)
