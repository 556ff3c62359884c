"""On a NumPy newer than any tested, tries each restated call on samples of its own arguments.

The probes cannot foresee every use, and what a new release most often changes is a result's dtype.
"""

from __future__ import annotations

from typing import TYPE_CHECKING, Any

import numpy as np

from ...._errors import Unsupported
from ....graph.arrays import Array
from ....graph.symbolic import SymInt
from ....ops import routines
from ...interpreter.values import ListValue, Number, Value
from ...protocols import constants, containers

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer


def _sample(t: Tracer, value: Value) -> Any:
    match value := t.resolve(value):
        case Array():
            return routines.sample(t.graph, value)
        case tuple() | ListValue():
            items = [_sample(t, item) for item in containers.items(t, value)]
            return tuple(items) if type(value) is tuple else items
        case Number():
            return value.source.value
        case SymInt():
            return value.hint
    return constants.of(t, value, specialise=False)


def confirm(
    t: Tracer, function: Any, args: list[Value], kwargs: dict[str, Value], result: Array
) -> None:
    """Refuse a result that is not of the real function's dtype, or of its class."""
    try:
        samples = [_sample(t, arg) for arg in args]
        real = routines.try_out(function, samples, {k: _sample(t, x) for k, x in kwargs.items()})
    except Unsupported:  # shapes and indices among the arguments need not suit the samples
        return
    cls = result.dtype.type if result.is_scalar else np.ndarray
    if type(real) is not cls or real.dtype != result.dtype:
        raise Unsupported("this release of NumPy gives it another type of result")
