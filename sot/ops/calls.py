"""Nodes that call NumPy itself: BLAS, and whatever our kernels could not match bit for bit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from .. import _reasons as reasons
from .._cfast.machine import fperrors
from .._cfast.machine.guards import MAX_CALL_ARGS
from .._errors import Unsupported, WillRaise, is_interruption
from ..graph.arrays import DTYPES, Array, DType, is_ordinary
from ..graph.graph import Build, Graph, Stage
from ..graph.symbolic import SymInt
from .primitives import Call, Result, Reveal

T = TypeVar("T")


def rehearse(function: Callable[..., T], *args: Any, **kwargs: Any) -> T:
    """Run a function that has no effects now, to learn its result or that it fails."""
    try:
        return function(*args, **kwargs)
    except Exception as error:
        if is_interruption(error):
            raise
        raise WillRaise(f"{type(error).__name__}: {error}") from None


def rehearse_quietly(function: Callable[..., T], *args: Any, **kwargs: Any) -> T:
    """The same, for a result that stands in for the real one and so may not have warned."""
    try:
        with np.errstate(all="raise"):
            return rehearse(function, *args, **kwargs)
    except WillRaise as failure:
        if isinstance(failure.__context__, FloatingPointError):
            raise Unsupported("NumPy may have to warn of a floating-point error") from None
        raise


def ordinary(dtype: DType) -> DType:
    if not is_ordinary(dtype):
        raise Unsupported(reasons.ARRAY_KIND.of(f"an array of dtype {dtype}"))
    return DTYPES[dtype.char]


def _quietly(function: Callable[..., T]) -> Callable[..., T]:
    return np.errstate(all="ignore")(function)


def call(
    graph: Graph,
    result: Array,
    function: Callable[..., Any],
    *args: Any,
    writes: Sequence[Array] = (),
    **kwargs: Any,
) -> Array:
    """Add a call whose result must turn out like `result`, a new array.

    An argument is an array, an input of the graph, a tuple or list of arguments, or a constant.
    The function may change those in `writes`, but only once it can no longer fail.
    """
    add_call(graph, function, args, kwargs, Result(result), writes)
    return result


def add_call(
    graph: Graph,
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
    results: Result | list[Result],
    writes: Sequence[Array] = (),
    guess: Any = None,
    has_effects: bool = False,
    stage: Stage | None = None,
) -> None:
    if len(args) + len(kwargs) > MAX_CALL_ARGS:
        raise Unsupported(f"a function is given more than {MAX_CALL_ARGS} arguments")
    arrays: list[Array] = []

    def operand(arg: Any) -> Any:
        if isinstance(arg, Array):
            arrays.append(arg)
            return arg
        if isinstance(arg, SymInt):
            return graph.assume.boxed(arg)
        if type(arg) in (tuple, list):
            return Build(type(arg).__name__, *map(operand, arg))
        return graph.assume.input(arg)

    operands = [operand(arg) for arg in (*args, *kwargs.values())]
    op = Call(function, operands, tuple(kwargs), results, guess)
    if graph.maker:
        op.function = _quietly(function)
    elif graph.policy is not None:
        op.function = fperrors.Raising(function, graph.policy)
    made = [result.array for result in op.each_result() if result.array] or [graph.no_array()]
    graph.add(op, arrays, [*made, *writes], can_fail=True, has_effects=has_effects, stage=stage)


def reveal(
    graph: Graph, scalar: Array, guess: Any, likely: float = 2, is_predictable: bool = False
) -> Any:
    """The source of a NumPy scalar with the value that an array of one element has now."""
    stage = Stage(graph, guess, is_predictable)
    source = graph.assume.late(stage, scalar.dtype.type(likely), f"<{scalar.dtype} value>")
    graph.add(Reveal(source), [scalar], [graph.no_array()], can_fail=True, stage=stage)
    return source
