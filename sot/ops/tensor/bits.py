"""Reading the bytes of a tensor as another dtype.

Only between complex numbers and their pairs of parts does a gradient mean anything.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._errors import WillRaise
from ...graph.arrays import Array, DType
from ...graph.graph import Graph
from ..calls import call
from ..views import reinterpret
from .elementwise import conj
from .op import primitive


@primitive(view=True, numpy=lambda x, dtype: x[..., None].view(dtype))
def split_bytes(graph: Graph, x: Array, *, dtype: DType) -> Array:
    """Each element as a new last axis of a dtype that is no wider."""
    if dtype.itemsize > x.dtype.itemsize:
        raise WillRaise(f"{dtype} is wider than an element")
    return reinterpret(x, dtype, 0, (x.dtype.itemsize // dtype.itemsize,))


def _joined(x: Any, dtype: DType) -> Any:
    return x.view(dtype)[..., 0].copy()


@primitive()
def join_bytes(graph: Graph, x: Array, *, dtype: DType) -> Array:
    """The inverse. It is a copy, since the parts need be neither adjacent nor aligned."""
    if not (x.ndim and graph.unify(x.shape[-1] * x.dtype.itemsize, dtype.itemsize)):
        raise WillRaise(f"the last axis must hold one {dtype}")
    return call(graph, graph.new_array(dtype, x.shape[:-1]), _joined, x, dtype)


split_bytes.gradient(lambda g, dtype: conj(join_bytes(g, dtype=np.dtype(dtype.char.upper()))))
join_bytes.gradient(lambda g, dtype: split_bytes(conj(g), dtype=np.dtype(dtype.char.lower())))
