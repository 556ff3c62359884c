"""Reading the result of a beam search. AST mode converts this file, as it does the layers."""

from __future__ import annotations

from ..tensor.core import Tensor
from ..tensor.functions.arguments import require
from ..tensor.functions.creation import arange
from ..tensor.functions.joining import stack


def gather_tree(ids: Tensor, parents: Tensor) -> Tensor:
    """The whole sequences that end in each beam. All are [time, batch, beam]."""
    rule = "both must be [time, batch, beam]"
    require(ids.ndim == parents.ndim == 3, "gather_tree", rule, ids, parents)
    beams, steps = arange(ids.shape[2], dtype=parents.dtype).expand_as(parents[0]), []
    for time in range(ids.shape[0] - 1, -1, -1):
        steps.append(ids[time].take_along_axis(beams, 1))
        beams = parents[time].take_along_axis(beams, 1)
    return stack(steps).flip(0)
