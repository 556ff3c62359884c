"""Looking up the rows of a table."""

from __future__ import annotations

from ....graph.arrays import Array
from ....graph.graph import Graph
from ....graph.symbolic import Int
from ..op import primitive
from .routines import float_dtype, has_shape, indices, new_along, require, rows_along, run


@primitive()
def embedding(graph: Graph, table: Array, ids: Array, *, blank: Int | None) -> Array:
    """The id `blank` gives zeros, and need not be in the table."""
    dtype = float_dtype("embedding", table)
    require(table.ndim == 2, "embedding", "the weight must have 2 axes", ids, table)
    entries, width = table.shape
    result, rows = new_along(graph, dtype, (*ids.shape, width), ids.ndim)
    limit = entries if isinstance(entries, int) else "the number of rows"
    refusal = ValueError, f"embedding: each id must be at least 0 and less than {limit}"
    options = (-1, 0) if blank is None else (blank, 1)
    inputs = [table, indices(graph, "embedding", ids)]
    run(graph, "embedding", inputs, [rows], *options, refusal=refusal)
    return result


@primitive()
def embedding_gradient(
    graph: Graph, seed: Array, ids: Array, *, entries: Int, blank: Int | None
) -> Array:
    dtype = float_dtype("embedding", seed)
    fits = seed.ndim > 0 and has_shape(graph, seed, (*ids.shape, seed.shape[-1]))
    fits = fits and graph.assume.at_least(entries, 0)
    require(fits, "embedding", "the gradient must have a row for each id", seed, ids)
    result = graph.new_array(dtype, (entries, seed.shape[-1]))
    inputs = [rows_along(graph, seed, ids.ndim), indices(graph, "embedding", ids)]
    run(graph, "embedding_gradient", inputs, [result], -1 if blank is None else blank)
    return result


embedding.gradient(
    lambda g, ids, table_shape, blank: embedding_gradient(
        g, ids, entries=table_shape[0], blank=blank
    ),
    None,
)
embedding_gradient.gradient(lambda g, ids, blank: embedding(g, ids, blank=blank), None)
