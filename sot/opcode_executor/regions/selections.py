"""Reading and writing the elements that a mask or a vector of indices selects."""

from __future__ import annotations

from typing import TYPE_CHECKING

from ..._cfast.kernels import selection
from ...compiler.regions.language import Register, Request
from ...compiler.regions.services import RoutineCall
from ...compiler.scalars.values import Scalar
from ...graph.arrays import DTYPES
from . import arrays, recipes, windows
from .values import Formula, Value, Window, registers

if TYPE_CHECKING:
    from .translator import Translator


def _serve(r: Translator, name: str, *operands: Window) -> None:
    work = RoutineCall(name, getattr(selection, name.upper()), [recipes.of(r, x) for x in operands])
    r.b.serve(Request(work, registers(operands)))


def _repeated(r: Translator, char: str, address: Register, count: Register) -> Window:
    return Window(char, address, (count,), (r.b.zero,), (0,), r.b.zero, r.b.zero)


def _require_fit(r: Translator, array: Window, mask: Window) -> None:
    for pair in zip(array.shape, mask.shape, strict=True):
        r.b.emit("require_equal", *pair)


def _count(r: Translator, array: Window, mask: Window) -> Register:
    _require_fit(r, array, mask)
    address = r.b.emit("plus", *windows.cell(r))
    _serve(r, "count", mask, _repeated(r, "l", address, r.b.one))
    return windows.load(r, DTYPES["l"], address, r.b.zero).real


def _is_mask(array: Window, parts: list[Value]) -> bool:
    key = parts[0] if len(parts) == 1 else None
    return type(key) is Window and key.char == "?" and len(key.shape) == len(array.shape)


def _is_take(vector: Window, parts: list[Value]) -> bool:
    return (
        len(parts) == len(vector.shape) == 1
        and vector.dtype.itemsize in (4, 8)
        and type(parts[0]) is Window
        and len(parts[0].shape) == 1
        and parts[0].char in "bBhHiIlq"
    )


def _take(r: Translator, vector: Window, indices: Window) -> Window:
    if indices.char not in "il" or indices.strides[0].value != indices.dtype.itemsize:
        indices = arrays.evaluate(r, arrays.copy(arrays.cast(r, indices, DTYPES["l"]), [0]))
    result = windows.allocate(r, vector.dtype, indices.shape)
    name = f"take_{vector.dtype.itemsize}_by_{indices.dtype.itemsize}"
    source = vector.address, vector.strides[0], vector.shape[0]
    r.b.emit(name, result.address, *source, indices.address, indices.shape[0])
    return result


def read(r: Translator, array: Window, parts: list[Value]) -> Window | None:
    """None if it is left to NumPy."""
    if not _is_mask(array, parts):
        return _take(r, array, parts[0]) if _is_take(array, parts) else None
    result = windows.allocate(r, array.dtype, [_count(r, array, parts[0])])
    _serve(r, "gather", parts[0], array, result)
    return result


def write(r: Translator, array: Window, parts: list[Value], value: Value) -> bool:
    """Of a value of the array's dtype. False if it is left to NumPy."""
    if not _is_mask(array, parts) or array.char == "?":  # it might be its own mask
        return False
    if type(value) is Scalar:
        address, offset = windows.cell(r)
        windows.put(r, value, address, offset)
        _require_fit(r, array, parts[0])
        size = windows.product(r, array.shape)
        value = _repeated(r, array.char, r.b.emit("plus", address, offset), size)
    elif type(value) is Formula and len(value.shape) == 1 and value.shape[0].value != 1:
        value = r.use(value)
        r.b.emit("require_equal", _count(r, array, parts[0]), value.shape[0])
    else:
        return False
    with r.writing(array):
        _serve(r, "scatter", parts[0], value, array)
    return True
