"""A program's arithmetic on Python numbers, which is that of tensors without axes."""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any

from ..ops.tensor import elementwise
from ..ops.tensor.op import OPS
from ..program.functions import BITWISE
from ..program.steps import leaves_of
from .graph import NotExportable
from .nodes import BOOL, DOUBLE, INT64, dtype_of

_PRIMITIVES = {
    **{"add": "add", "sub": "subtract", "mul": "multiply", "truediv": "divide", "pow": "power"},
    **{"floordiv": "floor_divide", "mod": "remainder", "neg": "negative", "abs": "absolute"},
    **{"and_": "bitwise_and", "or_": "bitwise_or", "xor": "bitwise_xor", "invert": "bitwise_not"},
    **{"lshift": "bitwise_left_shift", "rshift": "bitwise_right_shift", "fabs": "absolute"},
    **{"lt": "less_than", "le": "less_equal", "gt": "greater_than", "ge": "greater_equal"},
    **{"eq": "equal", "ne": "not_equal", "min": "minimum", "max": "maximum"},
}
_CONVERSIONS = ("same", "pos", "bool", "int", "float", "index", "item")


def _rounded(x: Any, digits: Any = None) -> Any:
    if digits is not None:
        return elementwise.rint(x * 10.0**digits) / 10.0**digits
    return elementwise.rint(x) if x._dtype.kind == "f" else x


def _range_length(*bounds: Any) -> Any:
    start, stop, step = (0, *bounds, 1) if len(bounds) == 1 else (*bounds, 1)[:3]
    return elementwise.maximum(-((start - stop) // step), 0)


def _slice_bound(start: Any, stop: Any, step: Any, length: Any, which: Any) -> Any:
    """As `slice.indices` has them."""
    step = length * 0 + 1 if step is None else step
    lowest = elementwise.minimum(elementwise.sign(step), 0)
    highest = length + lowest

    def clipped(bound: Any, forwards: Any, backwards: Any) -> Any:
        if bound is None:
            return elementwise.where(step > 0, forwards, backwards)
        return elementwise.minimum(elementwise.maximum(_position(bound, length), lowest), highest)

    start, stop = clipped(start, lowest, highest), clipped(stop, highest, lowest)
    return elementwise.where(which == 0, start, elementwise.where(which == 1, stop, step))


def _position(index: Any, length: Any) -> Any:
    return elementwise.where(index < 0, index + length, index)


_COMPOSED: dict[str, Callable[..., Any]] = {
    "round": _rounded,
    "range_length": _range_length,
    "position": _position,
    "slice_bound": _slice_bound,
}


def as_tensor(g: Any, number: Any, dtype: Any = None) -> Any:
    dtype = dtype or dtype_of(number)
    g.bind(tensor := g.placeholder(dtype, (), True), g.typed(number, dtype))
    return tensor


def computed(g: Any, function: str, inputs: tuple[Any, ...], result: Any) -> Any:
    """A tensor with the number that is `result`, not yet in its dtype."""
    word = function.removeprefix("math.").removeprefix("numpy.")
    if word in _CONVERSIONS:
        return inputs[0].reshape([]) if hasattr(inputs[0], "_dtype") else as_tensor(g, inputs[0])
    if word not in _COMPOSED and _PRIMITIVES.get(word, word) not in OPS:
        raise NotExportable(f"Python's `{word}`")
    inputs = tuple(leaves_of(inputs))  # `min` and `max` take a tuple, and `slice_bound` a slice
    dtypes = {dtype_of(x) for x in (*inputs, result) if x is not None}
    is_float = DOUBLE in dtypes or word != function
    dtype = DOUBLE if is_float else BOOL if dtypes == {BOOL} and word in BITWISE else INT64
    tensors = [None if x is None else as_tensor(g, x, dtype) for x in inputs]
    if word in _COMPOSED:
        return _COMPOSED[word](*tensors)
    op = OPS[_PRIMITIVES.get(word, word)]
    return functools.reduce(op, tensors) if len(op.inputs) > 1 else op(*tensors)
