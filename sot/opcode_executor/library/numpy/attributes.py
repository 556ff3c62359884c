"""The data attributes of arrays and NumPy scalars."""

from __future__ import annotations

from collections.abc import Callable
from typing import TYPE_CHECKING

import numpy as np

from ...._errors import Unsupported, WillRaise
from ....graph.arrays import DTYPES, Array
from ....ops import memory, views
from ....ops.operands import scalar_constant
from ...interpreter.values import Simulated, Value
from . import arguments as read

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer


def _component(t: Tracer, array: Array, imaginary: bool) -> Array:
    if array.dtype.kind != "c":
        return _zeros_like(t, array) if imaginary else array
    source = memory.copy(t.graph, array) if array.is_scalar else array
    dtype = DTYPES[array.dtype.char.lower()]
    part = views.reinterpret(source, dtype, dtype.itemsize * imaginary)
    return memory.as_scalar(t.graph, part) if array.is_scalar else part


def _zeros_like(t: Tracer, array: Array) -> Array:
    """The imaginary part of a real array."""
    if array.is_scalar:
        return scalar_constant(t.graph, array.dtype.type(0))
    zeros = memory.zeros(t.graph, array.shape, array.dtype, memory.order_like(t.graph, array, "A"))
    view = zeros.view(zeros.shape, zeros.strides)
    view.is_readonly = True
    return view


def _matrix_transpose(t: Tracer, array: Array) -> Array:
    if array.ndim < 2:
        raise WillRaise("mT needs two axes")
    return views.transpose(array, [*range(array.ndim - 2), -1, -2])


class Flags(Simulated):
    """An array's `flags`, of which only `writeable` is followed."""

    cls = type(np.empty(0).flags)

    def __init__(self, array: Array) -> None:
        self.array = array

    def recipe(self) -> tuple[Value, ...]:
        return getattr, self.array, "flags"

    def get(self, t: Tracer, name: str) -> bool:
        if name != "writeable" or self.array.is_scalar:
            raise Unsupported(f"an array's `flags.{name}` is read")
        origin = self.array.buffer.origin
        return not self.array.is_readonly and (origin is None or t.guards.can_write(origin))


def _refuse(name: str) -> Callable[[Tracer, Array], Value]:
    def get(t: Tracer, array: Array) -> Value:
        raise Unsupported(f"an array's `{name}` is read")

    return get


GETTERS: dict[str, Callable[[Tracer, Array], Value]] = {
    "shape": lambda t, array: array.shape,
    "ndim": lambda t, array: array.ndim,
    "size": lambda t, array: array.size,
    "dtype": lambda t, array: array.dtype,
    "itemsize": lambda t, array: array.dtype.itemsize,
    "nbytes": lambda t, array: array.size * array.dtype.itemsize,
    "device": lambda t, array: "cpu",
    "T": lambda t, x: x if x.is_scalar else views.transpose(x, range(x.ndim)[::-1]),
    "flags": lambda t, array: Flags(array),
    "mT": _matrix_transpose,
    "real": lambda t, array: _component(t, array, imaginary=False),
    "imag": lambda t, array: _component(t, array, imaginary=True),
    **{name: _refuse(name) for name in ("base", "ctypes", "data", "flat", "strides")},
}


def get(t: Tracer, owner: Value, name: str) -> Value:
    array = read.operand(t, owner)
    assert isinstance(array, Array)
    value = GETTERS[name](t, array)
    return owner if value is array else value
