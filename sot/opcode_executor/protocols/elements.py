"""Single elements of real arrays, which a block reads and writes with no graph."""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ..._errors import Cut
from ...compiler.procedures.boxes import UNBOXED
from ...graph.arrays import DTYPES, Array, is_ordinary
from ...guards import intrinsics
from ...guards.sources import Source
from ...ops import views
from ...ops.calls import rehearse, rehearse_quietly
from ..interpreter.values import UNREAD, Number, Record, Value
from . import numbers
from .boxed import MAX_KEY_PARTS, boxed_index, is_index, real_class

if TYPE_CHECKING:
    from ..interpreter.tracer import Tracer

_ALIGNED, _WRITEABLE, _WARNS_ON_WRITE = 0x100, 0x400, 1 << 31
_DTYPE, _NAMES = 56, 104  # where an array has its dtype, and that its names, in NumPy 2's ABI


def _offset(t: Tracer, array: Source, indices: tuple[Source, ...]) -> Source:
    rehearse(intrinsics.offset_of, array.value, *(index.value for index in indices))
    return t.guards.call(intrinsics.offset_of, array, *indices)


def _record(t: Tracer, array: Source, key: Value) -> Value:
    parts, real = key if type(key) is tuple else (key,), array.value
    is_plain = real.dtype.type is np.void and not real.dtype.hasobject
    if not (t.can_stop and is_plain and len(parts) == real.ndim):
        return UNREAD
    if not all(is_index(t, part) for part in parts):
        return UNREAD
    t.guards.check_array(array, 0)
    t.guards.pin(dtype := t.guards.field(array, "dtype", _DTYPE))
    t.guards.pin(t.guards.field(dtype, "names", _NAMES))  # they can be assigned
    indices = tuple(boxed_index(t, part) for part in parts)
    return Record(array, indices, _offset(t, array, indices))


def _locate_field(
    t: Tracer, record: Record, key: Value, flags: int
) -> tuple[Source, Source, Any] | None:
    real, name = record.array.value, t.resolve(key)
    if type(name) is not str or name not in real.dtype.names or not t.can_stop:
        return None
    dtype, offset = real.dtype.fields[name][:2]
    is_aligned = not (offset % dtype.alignment or real.itemsize % dtype.alignment)
    if not (is_ordinary(dtype) and dtype.type in UNBOXED and is_aligned):
        return None
    if real.flags.num & (flags | _WARNS_ON_WRITE) != flags:
        return None
    t.guards.check_array(record.array, flags | _WARNS_ON_WRITE)
    place = t.guards.symbol(t.guards.unboxed(record.offset)) + offset
    return record.array, t.guards.boxed(place), DTYPES[dtype.char]


def _locate(t: Tracer, array: Value, key: Value, flags: int) -> tuple[Source, Source, Any] | None:
    """The real array, the offset of the element and its dtype."""
    if type(array) is Record:
        return _locate_field(t, array, key, flags)
    parts = key if type(key) is tuple else (key,)
    if real_class(key) is tuple and len(key.value) <= MAX_KEY_PARTS:
        parts = t.resolve(key)
    real = array.value if type(array) is Source else array
    if len(parts) != real.ndim or not (t.can_stop and is_ordinary(real.dtype)):
        return None
    if any(type(part) is Array and part.is_scalar for part in parts):
        raise Cut("an index has just been computed")
    if real.dtype.type not in UNBOXED or not all(is_index(t, part) for part in parts):
        return None
    origin = array if type(array) is Source else array.buffer.origin
    if type(origin) is not Source or type(origin.value) is not np.ndarray:
        return None
    wanted, dtype = flags | _ALIGNED, DTYPES[real.dtype.char]
    if origin.value.flags.num & (wanted | _WARNS_ON_WRITE) != wanted:
        return None
    if type(array) is Array and array.is_readonly and flags:
        return None
    t.guards.check_array(origin, wanted | _WARNS_ON_WRITE)
    if type(array) is Array and array.is_view:
        view = views.index(t.graph, array, [numbers.to_index(t, part) for part in parts])
        return origin, t.guards.boxed(view.offset), dtype
    return origin, _offset(t, origin, tuple(boxed_index(t, part) for part in parts)), dtype


def read(t: Tracer, array: Value, key: Value) -> Value:
    if type(array) is Source and array.value.dtype.names:
        return _record(t, array, key)
    if (place := _locate(t, array, key, 0)) is None:
        return UNREAD
    if t.safepoints.has_stored or any(node.shows for node in t.graph.nodes):
        raise Cut("an array is read after one was written")
    origin, offset, dtype = place
    return Number(t.guards.call(intrinsics.element_at, origin, offset, t.guards.constant(dtype)))


def write(t: Tracer, array: Value, key: Value, value: Value) -> bool:
    if not (real_class(value) in UNBOXED or numbers.is_known(value)) or t.graph.policy is not None:
        return False
    number = numbers.boxed(t, t.resolve(value))
    is_complex = isinstance(number.value, complex | np.complexfloating)
    if type(number.value) not in UNBOXED or (type(number.value) is int and abs(number.value) >> 62):
        return False
    if (place := _locate(t, array, key, _WRITEABLE)) is None or is_complex > (place[2].kind == "c"):
        return False
    origin, offset, dtype = place
    rehearse_quietly(intrinsics.stored_as, dtype, number.value)
    converted = t.guards.call(intrinsics.stored_as, t.guards.constant(dtype), number)
    t.journal.set(t.safepoints, "has_stored", True)
    t.journal.record("set element", origin, offset, converted)
    return True
