"""Tests of values, and operations on bits."""

from __future__ import annotations

import math
from typing import Any

from ...ops.tensor import elementwise as ops
from ...ops.tensor.op import Op
from ..core import Tensor
from .arguments import as_tensor, operand
from .conventions import into
from .registry import alias, named, public


@public
def isclose(
    x: Tensor,
    y: Tensor,
    rtol: float = 1e-05,
    atol: float = 1e-08,
    equal_nan: bool = False,
    name: str | None = None,
) -> Tensor:
    close = ((abs(x - y) <= abs(y) * rtol + atol) & ops.isfinite(y)) | (x == y)
    return close | (ops.isnan(x) & ops.isnan(y)) if equal_nan else close


@public
def allclose(
    x: Tensor,
    y: Tensor,
    rtol: float = 1e-05,
    atol: float = 1e-08,
    equal_nan: bool = False,
    name: str | None = None,
) -> Tensor:
    return isclose(x, y, rtol, atol, equal_nan).all()


@public
def equal_all(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return ops.equal(x, y).all() if x._dims == y._dims else x.new_zeros([], dtype="bool")


@public
def isposinf(x: Tensor, name: str | None = None) -> Tensor:
    return x == math.inf


@public
def isneginf(x: Tensor, name: str | None = None) -> Tensor:
    return x == -math.inf


@public
def isreal(x: Tensor, name: str | None = None) -> Tensor:
    return x.imag() == 0


def _bitwise(op: Op) -> None:
    def call(x: Any, y: Any, out: Tensor | None = None, name: str | None = None) -> Tensor:
        return into(out, op(operand(x), operand(y)))

    public(named(op.name, call))


for _op in ops.bitwise_and, ops.bitwise_or, ops.bitwise_xor:
    _bitwise(_op)


@public
def bitwise_not(x: Tensor, out: Tensor | None = None, name: str | None = None) -> Tensor:
    return into(out, ops.bitwise_not(x))


@public
def bitwise_left_shift(
    x: Any, y: Any, is_arithmetic: bool = True, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """To the left, an arithmetic shift and a logical one are the same."""
    return into(out, ops.bitwise_left_shift(operand(x), operand(y)))


@public
def bitwise_right_shift(
    x: Any, y: Any, is_arithmetic: bool = True, out: Tensor | None = None, name: str | None = None
) -> Tensor:
    """An arithmetic shift fills with the sign bit, and a logical one with zeros."""
    result = ops.bitwise_right_shift(operand(x), operand(y))
    if not is_arithmetic and result._dtype.kind == "i":
        kept = result._dtype.itemsize * 8 - as_tensor(y, result.dtype)
        result = result & ops.where(kept > 0, ~ops.bitwise_left_shift(-1, kept), 0)
    return into(out, result)


alias("bitwise_not", "bitwise_invert")
