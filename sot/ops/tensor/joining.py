"""Concatenation."""

from __future__ import annotations

from typing import Any

from ...graph.arrays import Array
from ...graph.graph import Graph
from ...graph.symbolic import Int, Shape
from .. import memory
from ..views import normalize_axes
from .op import primitive
from .promotion import promote
from .views import index


@primitive(any_layout=True)
def concat(graph: Graph, *pieces: Array, axis: int) -> Array:
    """`axis` is not negative."""
    normalize_axes([axis], pieces[0].ndim)
    return memory.concatenate(graph, pieces, axis, promote("concat", *pieces), None)


@concat.gradients
def _pieces(g: Any, pieces_shape: list[Shape], axis: int, needs: tuple[bool, ...]) -> list[Any]:
    results = []
    start: Int = 0
    for shape, is_needed in zip(pieces_shape, needs, strict=True):
        key = (*[(None, None, None)] * axis, (start, start := start + shape[axis], None))
        results.append(index(g, key=key) if is_needed else None)
    return results
