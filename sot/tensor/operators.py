"""Python's operators on tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

import numpy as np

from ..ops.tensor import elementwise as ops
from ..ops.tensor.op import Op
from .core import Tensor
from .functions.conversion import to_tensor
from .tracing.symbols import Symbolic

_READY = (Tensor, Symbolic)
_NUMBERS = frozenset({bool, int, float, complex})


def takes_any_float(function: Callable[..., Any]) -> Callable[..., Any]:
    """Mark a function that only hands its floats to `apply`, so that they may change freely."""
    vars(function)["_takes_any_float"] = True
    return function


def operand(value: Any) -> Any:
    """A tensor or a number, as operations take them, or else NotImplemented."""
    if isinstance(value, _READY) or type(value) in _NUMBERS:
        return value
    if isinstance(value, np.generic):
        return value.item() if value.dtype.kind in "biufc" else NotImplemented
    if isinstance(value, int | float):
        return float(value) if isinstance(value, float) else int(value)
    return to_tensor(value) if isinstance(value, np.ndarray) else NotImplemented


def _binary(op: Op, reflected: bool = False) -> Callable[..., Any]:
    def method(self: Tensor, other: Any) -> Any:
        if (other := operand(other)) is NotImplemented:
            return other
        return Op.apply(op, (other, self) if reflected else (self, other), {})

    return takes_any_float(method)


def _unary(op: Op) -> Callable[..., Any]:
    return lambda self: op(self)


_ARITHMETIC = {
    **{"add": ops.add, "sub": ops.subtract, "mul": ops.multiply, "truediv": ops.divide},
    **{"floordiv": ops.floor_divide, "mod": ops.remainder, "pow": ops.power},
    **{"and": ops.bitwise_and, "or": ops.bitwise_or, "xor": ops.bitwise_xor},
    **{"lshift": ops.bitwise_left_shift, "rshift": ops.bitwise_right_shift},
}
_COMPARISONS = {
    **{"eq": ops.equal, "ne": ops.not_equal, "lt": ops.less_than, "le": ops.less_equal},
    **{"gt": ops.greater_than, "ge": ops.greater_equal},
}
OPERATORS = {
    **{f"__{name}__": _binary(op) for name, op in (_ARITHMETIC | _COMPARISONS).items()},
    **{f"__r{name}__": _binary(op, reflected=True) for name, op in _ARITHMETIC.items()},
    "__neg__": _unary(ops.negative),
    "__abs__": _unary(ops.absolute),
    "__invert__": _unary(ops.bitwise_not),
    "__pos__": lambda self: self,
}
