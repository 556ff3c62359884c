"""The activations that have a vector loop of their own, and so fuse as any ufunc does."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from ...._cfast.kernels.neural import GRADIENTS, UFUNCS
from ....graph.arrays import Array
from ....graph.graph import Graph
from ...elementwise import apply_ufunc
from ...operands import Operand, cast
from ..elementwise import exp, where
from ..op import Op
from ..promotion import FLOAT32, as_dtype, inexact, promote, require_kinds


def _activation(name: str, curvature: Callable[[Any], Any] | None, kinds: str = "f") -> Op:
    """`curvature` is the derivative of the slope, by the value that the slope is computed from."""
    gradient_ufunc, saved = GRADIENTS[UFUNCS[name]]

    def apply(graph: Graph, ufunc: Any, *inputs: Operand) -> Array:
        dtype = promote(name, *inputs)
        require_kinds(name, kinds, dtype, *inputs)
        dtype = inexact(dtype)
        wide = [as_dtype(graph, x, FLOAT32 if dtype.char == "e" else dtype) for x in inputs]
        return cast(graph, apply_ufunc(graph, ufunc, wide, scalar=False)[0], dtype)

    through = Op(
        f"{name}_gradient", lambda graph, x, y: apply(graph, gradient_ufunc, x, y), any_layout=True
    )
    bend = None if curvature is None else lambda g, x, y: g * x * curvature(y)
    through.gradient(lambda g, y: through(g, y), bend)
    rules = {"input": lambda g, x: through(g, x), "output": lambda g, out: through(g, out)}
    op = Op(name, lambda graph, x: apply(graph, UFUNCS[name], x), any_layout=True)
    return op.gradient(rules[saved])


def _gated_curvature(x: Any, inner: Any, slope: Any, bend: Any) -> Any:
    """Of `x * sigmoid(inner)`, given the first two derivatives of `inner`."""
    gate = sigmoid(inner)
    return gate * (1 - gate) * (2 * slope + x * (bend + slope * slope * (1 - 2 * gate)))


def _gelu_tanh_curvature(x: Any) -> Any:
    linear = math.sqrt(8 / math.pi)
    cubic = 0.044715 * linear
    square = x * x
    return _gated_curvature(
        x, x * (linear + cubic * square), linear + 3 * cubic * square, 6 * cubic * x
    )


relu = _activation("relu", None)
relu6 = _activation("relu6", None)
hardsigmoid = _activation("hardsigmoid", None)
hardswish = _activation("hardswish", lambda x: where(abs(x) < 3, x * 0 + 1 / 3, 0))
sigmoid = _activation("sigmoid", lambda y: 1 - 2 * y, "biuf")
silu = _activation("silu", lambda x: _gated_curvature(x, x, 1, 0))
gelu = _activation("gelu", lambda x: exp(x * x * -0.5) * (2 - x * x) / math.sqrt(2 * math.pi))
gelu_tanh = _activation("gelu_tanh", _gelu_tanh_curvature)
erf = _activation("erf", lambda x: exp(-x * x) * x * (-4 / math.sqrt(math.pi)), "biuf")
