"""NumPy computes `a * b` as `b *= a` if only `b` is a large temporary. For complex numbers, whose
loop may use fused multiply-add, that changes the rounding."""

from __future__ import annotations

import functools
import gc
from typing import TYPE_CHECKING, Any

import numpy as np

from ....graph.arrays import Array
from ....ops.operands import Operand
from ...interpreter.values import Simulated

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer

_REUSED_FROM = 256 * 1024  # bytes


@functools.cache
def _shows_in_bits() -> bool:
    a = np.linspace(0.1, 1, _REUSED_FROM // 8).view(complex)
    b = a[::-1].copy()
    return not np.array_equal(a * b.copy(), a * b)


def _is_held(t: Tracer, array: Array) -> bool:
    """Whether the traced code has another reference to it, or to a view of it."""
    pending: list[Any] = [t.journal.effects, *((frame.slots, frame.stack) for frame in t.frames)]
    seen = set()
    while pending:
        value = pending.pop()
        if isinstance(value, Array) and value.buffer is array.buffer:
            return True
        if isinstance(value, tuple | list | dict | Simulated) and id(value) not in seen:
            seen.add(id(value))
            pending += gc.get_referents(value)
    return False


def _can_reuse(t: Tracer, array: Operand, other: Operand) -> bool:
    if not isinstance(array, Array) or array.is_view or array.buffer.origin is not None:
        return False
    model = other if isinstance(other, Array) and other.ndim else array
    dtype = other.dtype if isinstance(other, Array) else np.dtype(other.kind)
    return (
        model.ndim == array.ndim
        and all(map(t.guards.equal, model.shape + model.strides, array.shape + array.strides))
        and np.can_cast(dtype, array.dtype)
        and not _is_held(t, array)
        and t.guards.at_least(array.buffer.nbytes, _REUSED_FROM)
    )


def in_order_of_product(t: Tracer, a: Operand, b: Operand) -> list[Operand]:
    """Both are complex."""
    swaps = _shows_in_bits() and _can_reuse(t, b, a) and not _can_reuse(t, a, b)
    return [b, a] if swaps else [a, b]
