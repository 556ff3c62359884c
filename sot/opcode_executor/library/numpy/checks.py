"""Traces those of NumPy's functions that look at their data only to warn or to raise.

Within one, `any` of a whole array is taken to be false and `all` to be true. The plan checks that,
and a place where it keeps being wrong goes back to calling the function.
"""

from __future__ import annotations

import contextvars
from typing import TYPE_CHECKING, Any

import numpy as np

from .... import _reasons as reasons
from ...._errors import OverBudget, Unsupported
from ....graph.arrays import Array
from ....ops import views
from ....ops.operands import broadcast_shapes
from ...interpreter.values import Value
from ...protocols import calls
from ..registry import handles
from . import arguments as read
from . import numbers

if TYPE_CHECKING:
    from ...interpreter.tracer import Tracer

_is_within = contextvars.ContextVar("is_within", default=False)


def try_tracing(
    t: Tracer, function: Any, args: tuple[Value, ...], kwargs: dict[str, Value]
) -> Value | None:
    """The result, or None if the function must be called after all."""
    mark, token = t.journal.mark(), _is_within.set(True)
    try:
        return calls.call(t, t.guards.constant(function._implementation), list(args), kwargs)
    except OverBudget:
        raise
    except Unsupported:
        t.journal.undo(mark)
        return None
    finally:
        _is_within.reset(token)


def assume_harmless(t: Tracer, ufunc: np.ufunc, result: Array) -> Value:
    """What the code is given for the result of a reduction."""
    if _is_within.get() and result.is_scalar and ufunc in (np.logical_or, np.logical_and):
        return numbers.presume(t, result, ufunc is np.logical_and)
    return result


def _stretched(t: Tracer, values: tuple[Value, ...]) -> tuple[Array, ...]:
    arrays = [read.array(t, value) for value in values]
    shape = broadcast_shapes(t.graph, [array.shape for array in arrays])
    return tuple(views.broadcast_to(t.graph, array, shape) for array in arrays)


@handles(np.broadcast_arrays)
def _broadcast_arrays(t: Tracer, *args: Value, subok: Value = False) -> Value:
    """Its views warn when they are written to, so ours must not reach the user."""
    read.flag(t, subok)
    arrays = tuple(read.array(t, value) for value in args)
    if all(read.same_shape(t, arrays[0], array) for array in arrays):
        return arrays
    if not _is_within.get():
        raise Unsupported("broadcast_arrays is given arrays of different shapes")
    return _stretched(t, arrays)


@handles(np.broadcast)
def _broadcast(t: Tracer, *args: Value) -> Value:
    """NumPy itself only asks this for its shape."""
    if not _is_within.get():
        raise Unsupported(reasons.CALL.of("broadcast"))
    return _stretched(t, args)[0]
