"""The forward-backward algorithm, over lattices whose states are passed through in order."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....graph.arrays import Array
from ....graph.graph import Graph
from ...calls import call
from ..layout import own_copy
from ..op import primitive
from ..views import index
from .routines import float_dtype, has_shape, require


def _log_sum(terms: Any) -> Any:
    peak = np.nan_to_num(terms.max(0), nan=np.nan, neginf=0)
    return np.log(np.exp(terms - peak).sum(0)) + peak


def _forward_backward(moves: Any, lengths: Any, ends: Any) -> Any:
    """The shares of the moves, flattened, and then the totals."""
    steps, kinds, batch, states = moves.shape
    lengths = lengths.reshape(batch, 1)
    if not (ends.any(1).all() and (lengths >= 0).all() and (lengths <= steps).all()):
        raise ValueError("a length is negative, or more than its sequence or its labels hold")
    # Sums of log-probabilities grow large, and their small differences are what matters.
    arriving = np.full(moves.shape, -np.inf)
    ahead = np.full((batch, states), -np.inf)
    ahead[:, :1] = 0
    with np.errstate(all="ignore"):
        for step in range(steps):
            for k in range(min(kinds, states)):
                arriving[step, k, :, k:] = ahead[:, : states - k] + moves[step, k, :, k:]
            ahead = np.where(step < lengths, _log_sum(arriving[step]), ahead)
        totals = _log_sum(np.where(ends, ahead, -np.inf).T)
        # The chance of being in each state goes back through the moves that led there.
        chances = np.where(ends & (ahead != -np.inf), np.exp(ahead - totals[:, None]), 0)
        for step in reversed(range(steps)):
            terms, is_live = arriving[step], step < lengths
            is_taken = is_live & (terms != -np.inf)
            terms[...] = np.where(is_taken, np.exp(terms - _log_sum(terms)) * chances, 0)
            chances = np.where(is_live, 0, chances)
            for k in range(min(kinds, states)):
                chances[:, : states - k] += terms[k, :, k:]
    return np.concatenate([arriving.ravel(), totals], dtype=moves.dtype)


@primitive(outputs=("out", "shares"))
def log_paths(graph: Graph, moves: Array, lengths: Array, ends: Array) -> tuple[Array, Array]:
    """For each lattice, the log of the total weight of its paths from state 0 to one of its `ends`.

    `moves[step, k, lattice, state]` is the log of the weight of arriving from `state - k`, and a
    path takes `lengths[lattice]` steps. The second result is each move's share of that total.
    """
    dtype = float_dtype("log_paths", moves)
    fits = moves.ndim == 4 and has_shape(graph, ends, moves.shape[2:]) and ends.dtype.kind == "b"
    fits = fits and has_shape(graph, lengths, (moves.shape[2], 1))
    require(fits, "log_paths", "each lattice needs a length and its ends", moves, lengths, ends)
    both = graph.new_array(dtype, (moves.size + moves.shape[2],))
    both = call(graph, both, _forward_backward, moves, lengths, ends)
    totals = index.function(graph, both, key=((moves.size, None, None),))
    return own_copy(graph, totals), own_copy(graph, both.view(moves.shape, moves.strides))


log_paths.gradient(lambda g, shares: shares * g.unsqueeze(1), None, None)
