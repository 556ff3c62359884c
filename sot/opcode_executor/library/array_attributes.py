"""The data attributes of arrays and NumPy scalars."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

from ..._errors import Unsupported, WillRaise
from ...graph.arrays import DTYPES, Array
from ...ops import memory, views
from ..values import Value
from . import array_arguments as read

if TYPE_CHECKING:
    from ..tracer import Tracer


def _component(t: Tracer, array: Array, imaginary: bool) -> Array:
    if array.dtype.kind != "c":
        if imaginary:
            raise Unsupported("the imaginary part of a real array is read")
        return array
    source = memory.copy(t.graph, array) if array.is_scalar else array
    part = views.complex_part(source, DTYPES[array.dtype.char.lower()], imaginary)
    return memory.as_scalar(t.graph, part) if array.is_scalar else part


def _matrix_transpose(t: Tracer, array: Array) -> Array:
    if array.ndim < 2:
        raise WillRaise("mT needs two axes")
    return views.transpose(array, [*range(array.ndim - 2), -1, -2])


GETTERS: dict[str, Callable[[Tracer, Array], Value]] = {
    "shape": lambda t, array: array.shape,
    "ndim": lambda t, array: array.ndim,
    "size": lambda t, array: array.size,
    "dtype": lambda t, array: array.dtype,
    "itemsize": lambda t, array: array.dtype.itemsize,
    "nbytes": lambda t, array: array.size * array.dtype.itemsize,
    "device": lambda t, array: "cpu",
    "T": lambda t, x: x if x.is_scalar else views.transpose(x, range(x.ndim)[::-1]),
    "mT": _matrix_transpose,
    "real": lambda t, array: _component(t, array, imaginary=False),
    "imag": lambda t, array: _component(t, array, imaginary=True),
}


def get(t: Tracer, owner: Value, name: str) -> Value:
    array = read.operand(t, owner)
    assert isinstance(array, Array)
    value = GETTERS[name](t, array)
    return owner if value is array else value
