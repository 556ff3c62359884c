"""The types of an operation's results, from its own rule, where some sizes are unknown.

An unknown size has a spelling and an example. They only decide which sizes of a result are
constants: the program reads every other size from the tensor, and the real check comes when a
block is compiled for real sizes.
"""

from __future__ import annotations

import contextlib
from collections.abc import Sequence
from typing import Any

from ..graph.arrays import Array, Buffer, DType, dense_strides
from ..graph.graph import Graph
from ..graph.symbolic import Int, Shape, SymInt, divide_exactly, hint, new_symbol
from ..guards.recorder import Guards
from ..guards.sources import ROOT, Source
from ..ops.operands import Weak
from ..ops.tensor import views
from ..ops.tensor.op import Op
from ..tensor.tracing.symbols import replaced


def unknown(example: int, is_size: bool = False) -> SymInt:
    return new_symbol(Source(ROOT, (), example, "?"), example, is_size)


def unknown_size(example: int) -> SymInt:
    """Rules treat sizes of 0 and 1 specially, so those make poor examples."""
    return unknown(max(example, 2), is_size=True)


def dense_array(dtype: DType, shape: Shape) -> Array:
    return Array(Buffer(dtype, shape, dense_strides(shape, dtype.itemsize, range(len(shape))), 0))


class _Guesses(Guards):
    """With `goodwill` 1 an unknown size equals any other but 0 and 1. With 2, those too.

    With 3 it is also as large, or as small, as a rule asks.
    """

    def __init__(self, goodwill: int) -> None:
        super().__init__((), ())
        self.goodwill = goodwill

    def equal(self, a: Int, b: Int) -> bool:
        if not isinstance(a - b, SymInt):
            return a == b
        if a in (0, 1) or b in (0, 1):
            return self.goodwill > 1
        return self.goodwill > 0 or hint(a) == hint(b)

    def at_least(self, a: Int, b: Int) -> bool:
        is_hoped = self.goodwill > 2 and isinstance(a - b, SymInt)
        return is_hoped or hint(a) >= hint(b)

    def floor_divide(self, a: Int, b: Int) -> Int:
        if isinstance(a, int) and isinstance(b, int):
            return a // b
        quotient = divide_exactly(a, b)
        return unknown(hint(a) // (hint(b) or 1)) if quotient is None else quotient

    def modulo(self, a: Int, b: Int) -> Int:
        if isinstance(a, int) and isinstance(b, int):
            return a % b
        return unknown(hint(a) % (hint(b) or 1))


def infer(op: Op, inputs: Sequence[Array | Weak], attrs: dict[str, Any]) -> list[Array]:
    """Raises what the rule raises, unless other values of the unknowns might satisfy it."""
    if op is views.index and isinstance(inputs[0], Array):
        return [_index(inputs[0], attrs["key"])]

    def attempt(goodwill: int) -> list[Array]:
        results = op.lower(Graph(_Guesses(goodwill)), inputs, attrs)
        return [dense_array(result.dtype, result.shape) for result in results]

    try:
        return attempt(0)
    except (ValueError, IndexError):
        for goodwill in (1, 2, 3):
            with contextlib.suppress(ValueError, IndexError):
                return attempt(goodwill)
        raise


def _index(x: Array, key: tuple[Any, ...]) -> Array:
    """Whether an unknown index is in range, or an unknown slice is cut short, cannot be told."""
    taken = sum(part is not None and part is not ... for part in key)
    sizes, parts = list(x.shape), []
    free: dict[int, Int] = {}  # the lengths of the slices with unknowns, by axis
    axis = result_axis = 0
    for part in key:
        width = max(x.ndim - taken, 0) if part is ... else int(part is not None)
        if part is not None and part is not ... and axis < x.ndim:
            size = sizes[axis]
            bounds = part if type(part) is tuple else (part,)
            if part != (None, None, None) and any(type(n) is SymInt for n in (size, *bounds)):
                if type(part) is tuple:
                    free[result_axis] = _slice_length(size, part)
                sizes[axis], part = 1, (None, None, None) if type(part) is tuple else 0
        parts.append(part)
        axis += width
        result_axis += width if part is ... else part is None or type(part) is tuple
    source = dense_array(x.dtype, tuple(sizes))
    (result,) = views.index.lower(Graph(_Guesses(0)), [source], {"key": tuple(parts)})
    shape = (free.get(i, size) for i, size in enumerate(result.shape))
    return dense_array(x.dtype, tuple(shape))


def _slice_length(size: Int, part: tuple[Any, ...]) -> Int:
    """A slice such as `i : i + 1` or `-1:` may be empty, but 1 is the guess for `squeeze`."""
    start, stop, step = part
    if step in (None, 1) and stop == 0:
        return 0
    if step in (None, 1) and (stop or 0) - (start or 0) == 1:
        return unknown(1, is_size=True)
    start, stop, step = replaced(part, lambda n: n and hint(n))
    return unknown_size(len(range(hint(size))[start : stop : step or None]))
