"""Arrays that are computed from a weight, such as its packed form, and kept until it is written."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any, cast

from ..._cfast.machine.guards import extents_overlap
from ..._cfast.tensors.tensors import derive
from ...graph.arrays import Array
from ...graph.graph import Graph


def derived(graph: Graph, array: Array, make: Callable[..., Any], *options: Any) -> Array | None:
    """`make(whole, stale, *options)`, as an input of the graph, or None if it cannot be one.

    `whole` is the real array of which `array` is all, and `stale` is None or an earlier result,
    whose memory may be used again. The result is an `ndarray` whose shape and dtype follow from
    those of `whole` and from the options, which are constants.
    """
    buffer, guards = array.buffer, cast(Any, graph.assume)
    if array.is_view or buffer not in graph.storages:
        return None
    for node in graph.nodes:
        for origin in (output.buffer.origin for output in node.outputs):
            if origin is not None and extents_overlap(origin.value, buffer.origin.value):
                return None
    storage, read = graph.storages[buffer]
    recipe = guards.constant((make, *options))
    return cast(Array, read(guards.call(derive, storage, buffer.origin, recipe)))
