"""Python numbers that come out of arrays. The guard program goes on with them in mid-plan."""

from __future__ import annotations

from typing import TYPE_CHECKING

import numpy as np

from .... import _reasons as reasons
from ...._cfast.machine.plan import Guess
from ...._errors import Unsupported
from ....graph.arrays import Array
from ....ops.calls import reveal
from ....ops.memory import as_scalar
from ...interpreter.values import Number, Value
from ...protocols import numbers
from ..registry import handles

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer

_LIKELY_FLOAT, _LIKELY_INT = 0.5, 2  # for which few functions fail


def guess(t: Tracer) -> Guess | None:
    """The record for this place in the code, unless what was assumed here has kept failing."""
    if t.is_block:  # which is traced again if its plan keeps failing
        return None
    place = tuple((frame.cache.name, frame.position) for frame in t.frames)
    record: Guess = t.history.guesses.setdefault(place, Guess())
    if not t.site.strict:
        if not record.holds:
            raise Unsupported(reasons.ARRAY_CONTENTS)
        t.guards.pin(t.guards.call(Guess.still_holds, t.guards.constant(record)))
    return record


def known(t: Tracer, value: Value, likely: int = _LIKELY_INT) -> Value:
    """A resolved value, as a NumPy scalar that `numbers` can compute with if it is in the graph."""
    if type(value) is not Array:
        return value
    if not value.is_scalar:
        raise Unsupported(reasons.ARRAY_CONTENTS)
    stand_in = likely if value.dtype.kind in "iu" else _LIKELY_FLOAT
    return Number(reveal(t.graph, value, guess(t), stand_in))


def presume(t: Tracer, condition: Array, likely: bool) -> Number:
    """A bool of the graph, for the trace to branch on. The other outcome takes a side exit."""
    return Number(reveal(t.graph, condition, guess(t), likely, is_predictable=True))


@handles(np.ndarray.item, np.generic.item, np.generic.tolist)
def _item(t: Tracer, value: Value, /) -> Value:
    if type(value) is Array and all(t.guards.equal(dim, 1) for dim in value.shape):
        value = as_scalar(t.graph, value.view((), ()))
    return numbers.compute(t, np.generic.item, known(t, value))
