"""Random numbers. Each operation is a function of a state, [seed, counter], that it only reads."""

from __future__ import annotations

from typing import Any

import numpy as np

from ....graph.arrays import Array, DType
from ....graph.graph import Graph
from ....graph.symbolic import Int, Shape, hint
from ... import elementwise
from ...memory import empty
from ...operands import Operand, Weak, cast
from ..op import primitive
from ..promotion import BOOL, FLOAT32, INT64, require_kinds
from .routines import has_shape, number, require, run

FLOAT64 = np.dtype(float)


def _draw(
    graph: Graph,
    routine: str,
    inputs: list[Array],
    shape: Shape,
    dtype: DType,
    *options: Int,
    **refusal: Any,
) -> Array:
    state = inputs[0]
    is_state = state.dtype == INT64 and has_shape(graph, state, (2,))
    require(is_state, routine, "the state must be two int64", state)
    if not all(graph.assume.at_least(dim, 0) for dim in shape):
        raise ValueError(f"a random tensor cannot have the shape {list(map(hint, shape))}")
    result = empty(graph, shape, dtype)
    run(graph, routine, inputs, [result], *options, **refusal)
    return result


@primitive()
def random_floats(graph: Graph, state: Array, *, normal: bool, shape: Shape, dtype: DType) -> Array:
    """Standard normal, or else uniform in [0, 1)."""
    if dtype.kind != "f":
        raise TypeError(f"random floats cannot be of dtype {dtype}")
    routine = "random_normal" if normal else "random_uniform"
    values = _draw(graph, routine, [state], shape, np.promote_types(dtype, FLOAT32))
    if dtype.char == "e" and not normal:  # or some would round to 1
        values = elementwise.apply_ufunc(
            graph, np.minimum, [values, Weak(float, 1 - 2**-11)], scalar=False
        )[0]
    return cast(graph, values, dtype)


@primitive()
def random_mask(graph: Graph, state: Array, chance: Operand, *, shape: Shape) -> Array:
    return _draw(
        graph, "random_mask", [state, number(graph, "dropout", chance, FLOAT64)], shape, BOOL
    )


@primitive()
def random_integers(
    graph: Graph, state: Array, *, low: Int, high: Int, shape: Shape, dtype: DType
) -> Array:
    at_least, limits = graph.assume.at_least, np.iinfo(dtype if dtype.kind in "iu" else INT64)
    bounds = f"{hint(low)} up to {hint(high)}"
    if not at_least(high, low + 1):
        raise ValueError(f"randint: there is no int from {bounds}")
    if not (at_least(low, limits.min) and at_least(min(limits.max + 1, 2**63 - 1), high)):
        raise ValueError(f"randint: the ints from {bounds} do not fit in {dtype}")
    return cast(graph, _draw(graph, "random_integers", [state], shape, INT64, low, high), dtype)


@primitive()
def random_permutation(graph: Graph, state: Array, *, count: Int, dtype: DType) -> Array:
    return cast(graph, _draw(graph, "random_permutation", [state], (count,), INT64), dtype)


@primitive()
def random_choices(
    graph: Graph, state: Array, weights: Array, *, count: Int, replacement: bool
) -> Array:
    """Indices along the last axis, each as likely as its weight."""
    require_kinds("multinomial", "f", weights.dtype, weights)
    require(weights.ndim == 2, "multinomial", "the weights must have 1 or 2 axes", weights)
    enough = "one" if replacement else "as many as the samples"
    refusal = (
        ValueError,
        (
            "multinomial: the weights must be finite and not negative, "
            f"and in each row at least {enough} positive"
        ),
    )
    inputs = [state, cast(graph, weights, FLOAT64)]
    shape = weights.shape[0], count
    return _draw(graph, "random_choices", inputs, shape, INT64, int(replacement), refusal=refusal)
