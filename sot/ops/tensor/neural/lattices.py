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


def _normalise(terms: Any) -> Any:
    """Turn log-weights into their shares along axis 0, in place. Returns the log of their sum."""
    peak = np.maximum(terms.max(0), np.finfo(float).min)
    np.exp(terms - peak, out=terms)
    total = terms.sum(0)
    terms /= np.maximum(total, 1)  # it is less only where nothing arrives
    return np.log(total) + peak


def _forward_backward(moves: Any, lengths: Any, ends: Any) -> Any:
    """The shares of the moves, flattened, and then the totals."""
    steps, kinds, batch, states = moves.shape
    lengths = lengths.reshape(batch, 1)
    if not (ends.any(1).all() and (lengths >= 0).all() and (lengths <= steps).all()):
        raise ValueError("a length is negative, or more than its sequence or its labels hold")
    # Sums of log-probabilities grow large, and their small differences are what matters.
    shares = np.full(moves.shape, -np.inf)
    ahead = np.full((batch, states), -np.inf)
    ahead[:, :1] = 0
    with np.errstate(all="ignore"):
        for step, arriving in enumerate(shares):
            for k in range(min(kinds, states)):
                np.add(ahead[:, : states - k], moves[step, k, :, k:], out=arriving[k, :, k:])
            np.copyto(ahead, _normalise(arriving), where=step < lengths)
        # The chance of being in each state goes back through the moves that led there.
        chances = np.where(ends, ahead, -np.inf)
        totals = _normalise(chances.T)
        for step in reversed(range(steps)):
            is_live = step < lengths
            shares[step] = np.where(is_live, shares[step] * chances, 0)
            chances = np.where(is_live, 0, chances)
            for k in range(min(kinds, states)):
                chances[:, : states - k] += shares[step, k, :, k:]
    return np.concatenate([shares.ravel(), totals], dtype=moves.dtype)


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
