"""Calls of library functions, whose results are foreseen by running them on tiny samples.

A sample gives the structure, dtypes and memory order of the result, and a rule gives the shapes.
The plan checks all of that on the real result.
"""

from __future__ import annotations

import itertools
import math
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from .._cfast.kernels.kernels import MAX_DIMS
from .._cfast.machine.tripwire import WithoutWarnings
from .._errors import Unsupported, WillRaise, is_interruption
from ..graph.arrays import Array, Buffer, dense_strides
from ..graph.graph import Graph, Stage
from ..graph.symbolic import Int, Shape, SymInt, hint, new_symbol
from .calls import add_call, ordinary
from .masks import likely_count
from .operands import telling_strides
from .primitives import Result, Reveal

SAMPLE_LENGTH = 3
FOUND = new_symbol("found", 0, is_size=True)  # in a shape, the size that the data decides


def sample_shape(shape: Shape) -> list[int]:
    return [min(hint(dim), SAMPLE_LENGTH) for dim in shape]


def sample(graph: Graph, array: Array, invertible: bool = False) -> Any:
    """A few elements, laid out alike. Ints are valid indices, and floats lie between 0 and 1."""
    shape = sample_shape(array.shape)
    if (size := math.prod(shape)) > SAMPLE_LENGTH**8:
        raise Unsupported("a library function is given an array of very many axes")
    if array.dtype.kind in "fc":
        values = np.arange(1, size + 1).reshape(shape) / (size + 1)
    else:
        values = np.full(shape, array.dtype.kind == "b" and not invertible)
    if invertible and array.ndim > 1:
        values = values + SAMPLE_LENGTH * np.eye(shape[-2], shape[-1])
    if array.ndim < 2:
        return np.asarray(values, array.dtype)[() if array.is_scalar else ...]
    strides = [hint(stride) for stride in telling_strides(graph, array, array.ndim)]
    order = sorted(range(array.ndim), key=lambda axis: -abs(strides[axis]))
    dense = dense_strides(array.shape, array.dtype.itemsize, order)
    has_gaps = any(
        stride and stride != hint(step) for stride, step in zip(strides, dense, strict=True)
    )
    memory = np.empty([*(shape[axis] for axis in order), 1 + has_gaps], array.dtype)
    result = memory[..., 0].transpose(np.argsort(order))
    result[...] = values
    steps = [slice(None, None, -1 if s < 0 else 1) if s else slice(1) for s in strides]
    return result[tuple(steps)] if all(strides) else np.broadcast_to(result[tuple(steps)], shape)


def try_out(function: Callable[..., Any], args: Sequence[Any], kwargs: dict[str, Any]) -> Any:
    """The result for samples. They may be why it fails, so the real call is not sure to."""
    try:
        with np.errstate(all="ignore"):
            return WithoutWarnings(function)(*args, **kwargs)
    except Exception as error:
        if is_interruption(error):
            raise
        raise Unsupported(f"{function.__name__} may raise or warn") from None


def _array_like(graph: Graph, model: Any, shape: Shape) -> Array:
    dtype = ordinary(model.dtype)
    if isinstance(model, np.generic):
        return graph.new_array(dtype, (), scalar=True)
    shape = shape if model.ndim else ()  # some functions squeeze a single value
    is_shape = len(shape) == model.ndim and all(type(dim) in (int, SymInt) for dim in shape)
    if not is_shape or model.ndim > MAX_DIMS or not model.flags.writeable:
        raise Unsupported("a library function has a result of an unusual form")
    if not all(graph.assume.at_least(dim, 0) for dim in shape):
        raise WillRaise("negative dimensions are not allowed")
    return Array(Buffer(dtype, shape, _strides_like(model, shape), len(graph.checkpoints)))


def _strides_like(model: Any, shape: Shape) -> Shape:
    """It may have gaps, as the columns that `nonzero` gives and the real part of an array do."""
    order = sorted(range(model.ndim), key=lambda axis: -model.strides[axis])
    steps = [model.strides[axis] for axis in order]
    is_telling = model.ndim == 1 or min(model.shape, default=0) > 1
    if not (is_telling and steps[-1] > 0):
        return dense_strides(shape, model.itemsize, order if model.size else range(model.ndim))
    padded = list(shape)
    for axis, (outer, inner) in zip(order[1:], itertools.pairwise(steps), strict=True):
        padded[axis] += max(outer // inner - model.shape[axis], 0)
    return dense_strides(tuple(padded), steps[-1], order)


def _find_size(
    graph: Graph, stage: Stage, models: Sequence[Any], shapes: Sequence[Shape], most: Int
) -> tuple[int, Any, Int] | None:
    """Which result tells the size that is to be found, its source, and that size."""
    for index, (model, shape) in enumerate(zip(models, shapes, strict=True)):
        if FOUND in shape:
            source = graph.assume.late(stage, model, "<result>")
            size = graph.assume.late_size(source, shape.index(FOUND), likely_count(most))
            return index, source, size
    return None


def call_routine(
    graph: Graph,
    function: Callable[..., Any],
    args: Sequence[Any],
    kwargs: dict[str, Any],
    outcome: Any,
    shape: Shape | Sequence[Shape],
    guess: Any = None,
    writes: Sequence[Array] = (),
    has_effects: bool = False,
) -> list[Result]:
    """Add a call that returns something like `outcome`, of this shape.

    For a tuple there is a list of shapes, or one for all. A dimension may be `FOUND`, or differ
    from it by a constant.
    """
    models = outcome if isinstance(outcome, tuple) else (outcome,)
    shapes: Any = shape[: len(models)] if isinstance(shape, list) else [shape] * len(models)
    is_late = any(not isinstance(model, np.ndarray | np.generic | None) for model in models)
    stage = Stage(graph, guess, not is_late, Reveal() if has_effects else None)
    most = max((arg.size for arg in args if isinstance(arg, Array)), key=hint, default=0)
    teller, source, size = _find_size(graph, stage, models, shapes, most) or (None, None, 0)

    def known(dim: Int) -> Int:
        return size + dim - FOUND if isinstance(dim, SymInt) and type(dim - FOUND) is int else dim

    results = []
    for index, (model, dims) in enumerate(zip(models, shapes, strict=True)):
        if isinstance(model, np.ndarray | np.generic):
            array = _array_like(graph, model, tuple(map(known, dims)))
            results.append(Result(array, source if index == teller else None))
        else:
            is_none = model is None
            results.append(
                Result(None, None if is_none else graph.assume.late(stage, model, "<result>"))
            )
    add_call(
        graph,
        function,
        args,
        kwargs,
        results if isinstance(outcome, tuple) else results[0],
        writes,
        None if has_effects or writes else guess,
        has_effects,
        stage if is_late or source else None,
    )
    return results
