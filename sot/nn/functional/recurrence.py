"""What `LSTM`, `GRU` and `SimpleRNN` do for one layer in one direction."""

from __future__ import annotations

from ...ops.tensor.neural.recurrence import recur
from ...tensor.core import Tensor
from ...tensor.functions.joining import stack


def sweep(
    x: Tensor,
    states: list[Tensor],
    weights: list[Tensor],
    biases: list[Tensor | None],
    lengths: Tensor | None,
    mode: str,
    is_reverse: bool,
) -> tuple[Tensor, list[Tensor]]:
    """The outputs and the final states, for an `x` that is [time, batch, features]."""
    added = [x.new_zeros(weights[0].shape[:1]) if each is None else each for each in biases]
    given = [] if lengths is None else [lengths]
    both = recur(x, stack(states), *weights, *added, *given, mode=mode, is_reverse=is_reverse)[0]
    count = len(states)
    return both[:-count], [both[place] for place in range(-count, 0)]
