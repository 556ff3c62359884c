"""Reading the bytes of a tensor as another dtype."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._errors import WillRaise
from ...graph.arrays import Array, DType
from ...graph.graph import Graph
from ..calls import call
from .elementwise import conj
from .op import primitive


def _copy_as(x: Any, dtype: DType) -> Any:
    return x.view(dtype).copy()


@primitive()
def reinterpret(graph: Graph, x: Array, *, dtype: DType) -> Array:
    """A copy, whose last axis grows or shrinks to hold the same bytes."""
    shape = x.shape
    if dtype.itemsize != x.dtype.itemsize:
        row = shape[-1] * x.dtype.itemsize if shape else 1
        count = graph.assume.floor_divide(row, dtype.itemsize)
        if not (shape and graph.assume.equal(count * dtype.itemsize, row)):
            raise WillRaise(f"the last axis must hold a whole number of {dtype}")
        shape = (*shape[:-1], count)
    return call(graph, graph.new_array(dtype, shape), _copy_as, x, dtype)


# Only between complex numbers and their pairs of parts does a gradient mean anything.
reinterpret.gradient(
    lambda g, dtype: conj(reinterpret(conj(g), dtype=np.dtype(dtype.char.swapcase())))
)
