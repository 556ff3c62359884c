"""Nodes that call NumPy itself: BLAS, and whatever our kernels could not match bit for bit."""

from __future__ import annotations

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

import numpy as np

from .._cfast import fperrors
from .._errors import Unsupported, WillRaise
from ..graph.arrays import DTYPES, Array, DType, is_ordinary
from ..graph.graph import Build, Graph
from ..graph.symbolic import SymInt
from .primitives import Call

T = TypeVar("T")


def rehearse(function: Callable[..., T], *args: Any, **kwargs: Any) -> T:
    """Run a function that has no effects now, to learn its result or that it fails."""
    try:
        return function(*args, **kwargs)
    except Exception as error:
        raise WillRaise(f"{type(error).__name__}: {error}") from None


def rehearse_quietly(function: Callable[..., T], *args: Any, **kwargs: Any) -> T:
    """The same, for a result that stands in for the real one and so may not have warned."""
    try:
        with np.errstate(all="raise"):
            return function(*args, **kwargs)
    except FloatingPointError as error:
        raise Unsupported(f"{error}, which NumPy must report itself") from None
    except Exception as error:
        raise WillRaise(f"{type(error).__name__}: {error}") from None


def ordinary(dtype: DType) -> DType:
    if not is_ordinary(dtype):
        raise Unsupported(f"arrays of dtype {dtype} are not compiled")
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

    An argument is an array, an input of the graph, a tuple of arguments, or a constant.
    The function may change those in `writes`, but only once it can no longer fail.
    """
    arrays: list[Array] = []

    def operand(arg: Any) -> Any:
        if isinstance(arg, Array):
            arrays.append(arg)
            return arg
        if isinstance(arg, SymInt):
            return graph.assume.boxed(arg)
        if type(arg) is tuple:
            return Build("tuple", *map(operand, arg))
        return graph.assume.input(arg)

    operands = [operand(arg) for arg in (*args, *kwargs.values())]
    if graph.maker:
        function = _quietly(function)
    elif graph.policy is not None:
        function = fperrors.Raising(function, graph.policy)
    graph.add(Call(function, operands, tuple(kwargs)), arrays, [result, *writes], can_fail=True)
    return result
