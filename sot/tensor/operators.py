"""Python's operators on tensors."""

from __future__ import annotations

from collections.abc import Callable
from typing import Any

from ..ops.tensor import elementwise as ops
from ..ops.tensor.matmul import matmul
from ..ops.tensor.op import Op
from .core import Tensor
from .functions.arguments import operand_or_not_implemented
from .functions.registry import takes_any_float


def _binary(op: Op, reflected: bool = False) -> Callable[..., Any]:
    def method(self: Tensor, other: Any) -> Any:
        if (other := operand_or_not_implemented(other)) is NotImplemented:
            return other
        return Op.apply(op, (other, self) if reflected else (self, other), {})

    return takes_any_float(method)


def _product(reflected: bool) -> Callable[..., Any]:
    def method(self: Tensor, other: Any) -> Any:
        if not isinstance(other := operand_or_not_implemented(other), Tensor):
            return NotImplemented
        return matmul(other, self) if reflected else matmul(self, other)

    return method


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
    "__matmul__": _product(reflected=False),
    "__rmatmul__": _product(reflected=True),
    "__neg__": _unary(ops.negative),
    "__abs__": _unary(ops.absolute),
    "__invert__": _unary(ops.bitwise_not),
    "__pos__": lambda self: self,
}
