"""Sampling a graph's neighbourhoods, and numbering their nodes afresh. These read the data."""

from __future__ import annotations

from collections.abc import Sequence
from typing import Any

import numpy as np

from ..._unavailable import NEEDS_GPU, UnavailableError
from ..core import Tensor
from ..state import refuse_recording
from .arguments import require
from .conversion import to_tensor
from .sampling import rand


def _vectors(name: str, *tensors: Tensor) -> list[Any]:
    refuse_recording(f"the result of `{name}` is found by reading the data")
    fits = all(x.ndim == 1 or x.shape[1:] == [1] for x in tensors)
    require(fits, name, "it takes vectors", *tensors)
    return [x.numpy().ravel() for x in tensors]


def _refuse_buffers(name: str, *buffers: Tensor | None) -> None:
    if any(each is not None for each in buffers):
        raise UnavailableError(f"{name} with a buffer {NEEDS_GPU}")


def _reindexed(
    name: str, x: Tensor, neighbors: Sequence[Tensor], counts: Sequence[Tensor]
) -> tuple[Tensor, Tensor, Tensor]:
    nodes, *others = _vectors(name, x, *neighbors)
    repeats = _vectors(name, *counts)
    fits = [(len(each), each.sum()) for each in repeats] == [(len(nodes), len(y)) for y in others]
    require(fits, name, "count must say how many neighbours each node has", x, *neighbors, *counts)
    ids, firsts, places = np.unique(np.concatenate([nodes, *others]), True, True)
    order = firsts.argsort()
    numbers = order.argsort()[places]
    destinations = np.concatenate([numbers[: len(nodes)].repeat(each) for each in repeats])
    sources = numbers[len(nodes) :]
    return to_tensor(sources, x.dtype), to_tensor(destinations, x.dtype), to_tensor(ids[order])


def reindex_graph(
    x: Tensor,
    neighbors: Tensor,
    count: Tensor,
    value_buffer: Tensor | None = None,
    index_buffer: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """The edges' sources and destinations, numbered as they first appear, and the old numbers."""
    _refuse_buffers("reindex_graph", value_buffer, index_buffer)
    return _reindexed("reindex_graph", x, [neighbors], [count])


def reindex_heter_graph(
    x: Tensor,
    neighbors: Sequence[Tensor],
    count: Sequence[Tensor],
    value_buffer: Tensor | None = None,
    index_buffer: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, Tensor, Tensor]:
    """As `reindex_graph`, for several kinds of edge, one after another."""
    _refuse_buffers("reindex_heter_graph", value_buffer, index_buffer)
    return _reindexed("reindex_heter_graph", x, neighbors, count)


def _sampled(
    name: str, graph: list[Tensor], size: int, eids: Tensor | None, return_eids: bool
) -> tuple[Tensor, ...]:
    """`graph` is the rows, where each column starts, the columns wanted, and perhaps weights."""
    require(eids is not None or not return_eids, name, "return_eids needs eids", *graph)
    rows, bounds, nodes, *weights = _vectors(name, *graph)
    if nodes.size and not 0 <= nodes.min() <= nodes.max() < len(bounds) - 1:
        raise IndexError(f"{name}: an input node is not among the graph's {len(bounds) - 1}")
    degrees = bounds[nodes + 1] - bounds[nodes]
    owners = np.arange(len(nodes)).repeat(degrees)
    turns = np.arange(len(owners)) - (degrees.cumsum() - degrees)[owners]
    edges = bounds[nodes][owners] + turns
    if size >= 0:
        # Each edge waits for an exponential time, shorter for more weight, and the first win.
        with np.errstate(all="ignore"):
            waits = -np.log(rand([len(edges)], "float64").numpy())
            waits = waits / weights[0][edges] if weights else waits
        edges = edges[np.sort(np.lexsort((waits, owners))[turns < size])]
        degrees = np.minimum(degrees, size)
    found = to_tensor(rows[edges]), to_tensor(degrees, "int32")
    if eids is None or not return_eids:
        return found
    return *found, to_tensor(_vectors(name, eids)[0][edges])


def sample_neighbors(
    row: Tensor,
    colptr: Tensor,
    input_nodes: Tensor,
    sample_size: int = -1,
    eids: Tensor | None = None,
    return_eids: bool = False,
    perm_buffer: Tensor | None = None,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """Up to `sample_size` neighbours of each node in a graph of CSC form, and how many each got."""
    _refuse_buffers("sample_neighbors", perm_buffer)
    return _sampled("sample_neighbors", [row, colptr, input_nodes], sample_size, eids, return_eids)


def weighted_sample_neighbors(
    row: Tensor,
    colptr: Tensor,
    edge_weight: Tensor,
    input_nodes: Tensor,
    sample_size: int = -1,
    eids: Tensor | None = None,
    return_eids: bool = False,
    name: str | None = None,
) -> tuple[Tensor, ...]:
    """As `sample_neighbors`, where each draw takes an edge as likely as its weight."""
    graph = [row, colptr, input_nodes, edge_weight]
    return _sampled("weighted_sample_neighbors", graph, sample_size, eids, return_eids)
