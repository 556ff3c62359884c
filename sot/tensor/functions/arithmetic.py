"""Functions that work element by element."""

from __future__ import annotations

import math
from typing import Any

import numpy as np

from ...ops.tensor import elementwise as ops
from ...ops.tensor.neural import activations
from ...ops.tensor.op import Op
from ..core import Tensor
from ..tracing.symbols import Symbolic
from .arguments import operand, require
from .conversion import astype, clone
from .registry import alias, function, named, public, takes_any_float


def _unary(op: Op, word: str = "") -> Any:
    def call(x: Tensor, name: str | None = None) -> Tensor:
        return op(x)

    return public(named(word or op.name, call))


def _rounding(op: Op) -> Any:
    def call(x: Tensor, name: str | None = None) -> Tensor:
        return clone(x) if x._dtype.kind in "iu" else op(x)

    return public(named(op.name, call))


def _binary(op: Op, word: str = "") -> Any:
    def call(x: Any, y: Any, name: str | None = None) -> Tensor:
        return op(operand(x), operand(y))

    return public(takes_any_float(named(word or op.name, call)))


for _op in ops.PLAIN:
    (_unary, _binary)[len(_op.inputs) - 1](_op)
abs, neg = _unary(ops.absolute, "abs"), _unary(ops.negative, "neg")
sigmoid, erf = map(_unary, (activations.sigmoid, activations.erf))
floor, ceil, trunc = map(_rounding, (ops.floor, ops.ceil, ops.trunc))
pow = _binary(ops.power, "pow")


def _is(number: Any, constant: float) -> bool:
    """Whether it is sure to be this, so that an operation with it can be left out."""
    return type(number) in (int, float) and number == constant


def _times(y: Any, alpha: Any) -> Any:
    return operand(y) if _is(alpha, 1) else ops.multiply(operand(y), operand(alpha))


@public
@takes_any_float
def add(x: Any, y: Any, name: str | None = None, *, alpha: Any = 1) -> Tensor:
    return ops.add(operand(x), _times(y, alpha))


@public
@takes_any_float
def subtract(x: Any, y: Any, name: str | None = None, *, alpha: Any = 1) -> Tensor:
    return ops.subtract(operand(x), _times(y, alpha))


@public
@takes_any_float
def divide(x: Any, y: Any, name: str | None = None, *, rounding_mode: str | None = None) -> Tensor:
    require(rounding_mode in (None, "floor", "trunc"), "divide", "no such rounding_mode", x, y)
    x, y = operand(x), operand(y)
    if rounding_mode is None:
        return ops.divide(x, y)
    floored = ops.floor_divide(x, y)
    if rounding_mode == "floor":
        return floored
    return ops.where((floored < 0) & (ops.remainder(x, y) != 0), floored + 1, floored)


@function
def add_n(inputs: Any, name: str | None = None) -> Tensor:
    first, *others = [inputs] if isinstance(inputs, Tensor) else inputs
    return sum(others, first) if others else clone(first)


@public
@takes_any_float
def scale(
    x: Tensor,
    scale: Any = 1.0,
    bias: Any = 0.0,
    bias_after_scale: bool = True,
    act: str | None = None,
    name: str | None = None,
) -> Tensor:
    """The result has the dtype of `x`."""
    result = astype(x * scale + bias if bias_after_scale else (x + bias) * scale, x.dtype)
    acts = {"relu": activations.relu, "sigmoid": sigmoid, "tanh": ops.tanh, None: lambda y: y}
    require(act in acts, "scale", f"there is no activation {act!r}", x)
    return acts[act](result)


@public
@takes_any_float
def clip(x: Tensor, min: Any = None, max: Any = None, name: str | None = None) -> Tensor:
    """The gradient is 0 at a bound and beyond it."""
    if not any(isinstance(bound, Tensor | Symbolic | None) for bound in (min, max)):
        require(not min > max, "clip", f"min={min} is above max={max}", x)
    result = x
    if min is not None:
        result = ops.where(result <= (low := operand(min)), low, result)
    if max is not None:
        result = ops.where(result >= (high := operand(max)), high, result)
    return clone(x) if result is x else result


@public
def round(x: Tensor, decimals: int = 0, name: str | None = None) -> Tensor:
    """Halves go to the even neighbour."""
    if x._dtype.kind in "iu" and decimals >= 0:
        return clone(x)
    factor = 10.0 ** int(decimals)
    return ops.rint(x) if factor == 1 else astype(ops.rint(x * factor) / factor, x.dtype)


@public
def reciprocal(x: Tensor, name: str | None = None) -> Tensor:
    return ops.divide(1, x)


@public
def rsqrt(x: Tensor, name: str | None = None) -> Tensor:
    return ops.divide(1, ops.sqrt(x))


@public
def frac(x: Tensor, name: str | None = None) -> Tensor:
    return x - trunc(x)


@public
def deg2rad(x: Tensor, name: str | None = None) -> Tensor:
    return x * (math.pi / 180)


@public
def rad2deg(x: Tensor, name: str | None = None) -> Tensor:
    return x * (180 / math.pi)


@public
def logit(x: Tensor, eps: float | None = None, name: str | None = None) -> Tensor:
    x = clip(x, eps, 1 - eps) if eps else x
    return ops.log(x / (1 - x))


@public
def stanh(
    x: Tensor, scale_a: float = 0.67, scale_b: float = 1.7159, name: str | None = None
) -> Tensor:
    return ops.tanh(x * scale_a) * scale_b


@public
@takes_any_float
def lerp(x: Tensor, y: Tensor, weight: Any, name: str | None = None) -> Tensor:
    return x + (y - x) * weight


@public
def hypot(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return ops.sqrt(x * x + y * y)


@public
def logaddexp(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    high, low = ops.maximum(x, y), ops.minimum(x, y)
    return high + ops.log1p(ops.exp(ops.where(ops.isinf(high), -math.inf, low - high)))


@public
def fmax(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return ops.where((x >= y) | ops.isnan(y), x, y)


@public
def fmin(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return ops.where((x <= y) | ops.isnan(y), x, y)


@public
def heaviside(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return ops.where(x == 0, y, astype(x > 0, y.dtype))


@public
def nan_to_num(
    x: Tensor,
    nan: float = 0.0,
    posinf: float | None = None,
    neginf: float | None = None,
    name: str | None = None,
) -> Tensor:
    if x._dtype.kind != "f":
        return clone(x)
    largest = float(np.finfo(x._dtype).max)
    result = ops.where(x == math.inf, largest if posinf is None else posinf, x)
    result = ops.where(x == -math.inf, -largest if neginf is None else neginf, result)
    return ops.where(ops.isnan(x), nan, result)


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
def allclose(x: Tensor, y: Tensor, *tolerances: Any, **options: Any) -> Tensor:
    return isclose(x, y, *tolerances, **options).all()


@public
def equal_all(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return ops.equal(x, y).all() if x._dims == y._dims else x.new_zeros([], dtype="bool")


@public
def real(x: Tensor, name: str | None = None) -> Tensor:
    return x.cast(np.finfo(x._dtype).dtype if x._dtype.kind == "c" else x.dtype)


@public
def imag(x: Tensor, name: str | None = None) -> Tensor:
    return real(x * -1j)


@public
def angle(x: Tensor, name: str | None = None) -> Tensor:
    return ops.atan2(imag(x), real(x))


@function
def complex(real: Tensor, imag: Tensor, name: str | None = None) -> Tensor:
    return real + imag * 1j


for _original, *_names in (
    ("abs", "absolute"),
    ("neg", "negative"),
    ("subtract", "sub"),
    ("multiply", "mul"),
    ("divide", "div", "true_divide"),
    ("remainder", "mod", "floor_mod"),
    ("clip", "clamp"),
    ("equal", "eq"),
    ("not_equal", "ne"),
    ("less_than", "less", "lt"),
    ("less_equal", "le"),
    ("greater_than", "greater", "gt"),
    ("greater_equal", "ge"),
    ("bitwise_not", "bitwise_invert"),
):
    alias(_original, *_names)
