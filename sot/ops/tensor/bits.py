"""Reading the bytes of a tensor as another dtype.

Only between complex numbers and their pairs of parts does a gradient mean anything.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._errors import Unsupported, WillRaise
from ...graph.arrays import Array, DType
from ...graph.graph import Graph
from ...graph.symbolic import Int, divide_exactly, hint
from ..views import reinterpret
from .elementwise import conj
from .layout import own_copy
from .op import describe, primitive


@primitive(view=True, numpy=lambda x, dtype: x[..., None].view(dtype))
def split_bytes(graph: Graph, x: Array, *, dtype: DType) -> Array:
    """Each element as a new last axis of a dtype that is no wider."""
    if dtype.itemsize > x.dtype.itemsize:
        raise WillRaise(f"{dtype} is wider than an element")
    return reinterpret(x, dtype, 0, (x.dtype.itemsize // dtype.itemsize,))


def _joined(x: Any, dtype: DType) -> Any:
    if not x.ndim or x.shape[-1] * x.itemsize != dtype.itemsize:
        raise ValueError(f"join_bytes: the last axis must hold one {dtype}; {describe(x)}")
    is_adjacent = x.strides[-1] == x.itemsize or not x.size
    if is_adjacent and (joined := x.view(dtype)[..., 0]).flags.aligned:
        return joined
    return x.copy().view(dtype)[..., 0].copy()


def _can_join(graph: Graph, x: Array, dtype: DType) -> bool:
    assume, origin, alignment = graph.assume, x.buffer.origin, dtype.alignment
    if any(hint(dim) == 0 and assume.equal(dim, 0) for dim in x.shape):
        return True
    if not assume.equal(x.strides[-1], x.dtype.itemsize):
        return False
    if alignment <= x.dtype.alignment:
        return True

    def is_whole(step: Int) -> bool:
        return divide_exactly(step, alignment) is not None or assume.equal(
            assume.floor_divide(step, alignment) * alignment, step
        )

    outer = zip(x.shape[:-1], x.strides, strict=False)
    if not all(is_whole(step) or graph.is_one(dim) for dim, step in outer):
        return False
    if origin is not None and not assume.is_aligned(origin, alignment):
        raise Unsupported(f"an input is not aligned for {dtype}")
    return is_whole(x.offset)


@primitive(view=True, numpy=_joined)
def join_bytes(graph: Graph, x: Array, *, dtype: DType) -> Array:
    """The inverse. It is a copy if the parts are not adjacent, or not aligned."""
    if not (x.ndim and graph.unify(x.shape[-1] * x.dtype.itemsize, dtype.itemsize)):
        raise WillRaise(f"the last axis must hold one {dtype}")
    x = x if _can_join(graph, x, dtype) else own_copy(graph, x)
    return reinterpret(x.view(x.shape[:-1], x.strides[:-1]), dtype)


split_bytes.gradient(lambda g, dtype: conj(join_bytes(g, dtype=np.dtype(dtype.char.upper()))))
join_bytes.gradient(lambda g, dtype: split_bytes(conj(g), dtype=np.dtype(dtype.char.lower())))
