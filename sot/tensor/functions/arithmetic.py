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
from .arguments import as_inexact, as_tensor, is_exactly, operand, require
from .conventions import with_out
from .conversion import astype, clone
from .registry import alias, function, named, public, takes_any_float


def _unary(op: Op, word: str = "") -> Any:
    def call(x: Tensor, name: str | None = None) -> Tensor:
        return op(x)

    return public(with_out(named(word or op.name, call)))


def _rounding(op: Op) -> Any:
    def call(x: Tensor, name: str | None = None) -> Tensor:
        return clone(x) if x._dtype.kind in "iu" else op(x)

    return public(with_out(named(op.name, call)))


def _binary(op: Op, word: str = "") -> Any:
    def call(x: Any, y: Any, name: str | None = None) -> Tensor:
        return op(operand(x), operand(y))

    return public(with_out(takes_any_float(named(word or op.name, call))))


for _op in ops.PLAIN:
    (_unary, _binary)[len(_op.inputs) - 1](_op)
abs, neg = _unary(ops.absolute, "abs"), _unary(ops.negative, "neg")
sigmoid, erf = map(_unary, (activations.sigmoid, activations.erf))
floor, ceil = map(_rounding, (ops.floor, ops.ceil))
pow = _binary(ops.power, "pow")


def _times(y: Any, alpha: Any) -> Any:
    return operand(y) if is_exactly(alpha, 1) else ops.multiply(operand(y), operand(alpha))


@public
@takes_any_float
@with_out
def add(x: Any, y: Any, name: str | None = None, *, alpha: Any = 1) -> Tensor:
    return ops.add(operand(x), _times(y, alpha))


@public
@takes_any_float
@with_out
def subtract(x: Any, y: Any, name: str | None = None, *, alpha: Any = 1) -> Tensor:
    return ops.subtract(operand(x), _times(y, alpha))


@public
@takes_any_float
@with_out
def divide(x: Any, y: Any, name: str | None = None, *, rounding_mode: str | None = None) -> Tensor:
    require(rounding_mode in (None, "floor", "trunc"), "divide", "no such rounding_mode", x, y)
    x, y = operand(x), operand(y)
    if rounding_mode is None:
        return ops.divide(x, y)
    floored = ops.floor_divide(x, y)
    if rounding_mode == "floor":
        return floored
    return ops.where((floored < 0) & (ops.remainder(x, y) != 0), floored + 1, floored)


@public
@with_out
def true_divide(input: Any, other: Any, name: str | None = None) -> Tensor:
    return divide(input, other)


@function
def positive(x: Tensor, name: str | None = None) -> Tensor:
    if x._dtype.kind == "b":
        raise TypeError("positive does not take bool")
    return x


@public
@with_out
@takes_any_float
def atan2(x: Any, y: Any, name: str | None = None) -> Tensor:
    """Of two tensors of ints it is float64."""
    if all(isinstance(each, Tensor) and each._dtype.kind in "iu" for each in (x, y)):
        x, y = astype(x, "float64"), astype(y, "float64")
    return ops.atan2(operand(x), operand(y))


@public
@takes_any_float
def copysign(x: Tensor, y: Any, name: str | None = None) -> Tensor:
    """The size of `x` with the sign of `y`, in the dtype of `x`."""
    if x._dtype.kind in "bu":
        return clone(x)
    if x._dtype.kind == "i":
        return ops.where(ops.signbit(operand(y)), -abs(x), abs(x))
    return ops.copysign(x, astype(as_tensor(y, x.dtype), x.dtype))


@public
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
@with_out
def clip(x: Tensor, min: Any = None, max: Any = None, name: str | None = None) -> Tensor:
    """At a bound the gradient is still that of `x`."""
    if not any(isinstance(bound, Tensor | Symbolic | None) for bound in (min, max)):
        require(not min > max, "clip", f"min={min} is above max={max}", x)
    result = x
    if min is not None:
        result = ops.where(result < (low := operand(min)), low, result)
    if max is not None:
        result = ops.where(result > (high := operand(max)), high, result)
    return clone(x) if result is x else result


@public
@with_out
def round(x: Tensor, decimals: int = 0, name: str | None = None) -> Tensor:
    """Halves go to the even neighbour."""
    if x._dtype.kind == "c":
        return round(x.as_real(), decimals).as_complex()
    if x._dtype.kind in "iu" and decimals >= 0:
        return clone(x)
    factor = 10.0 ** int(decimals)
    return ops.rint(x) if factor == 1 else astype(ops.rint(x * factor) / factor, x.dtype)


@public
def trunc(input: Tensor, name: str | None = None) -> Tensor:
    return clone(input) if input._dtype.kind in "iu" else ops.trunc(input)


@public
def reciprocal(x: Tensor, name: str | None = None) -> Tensor:
    return ops.divide(1, x)


@public
@with_out
def rsqrt(x: Tensor, name: str | None = None) -> Tensor:
    return ops.divide(1, ops.sqrt(x))


@public
@with_out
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
def sinc(x: Tensor, name: str | None = None) -> Tensor:
    """`sin(pi * x) / (pi * x)`, and 1 at 0."""
    angle = ops.where(x == 0, 1, x * math.pi)
    return ops.where(x == 0, 1, ops.sin(angle) / angle)


def _times_two_to(x: Tensor, exponent: Tensor) -> Tensor:
    """In two steps, since the whole power may overflow where the product does not."""
    half = ops.floor(exponent.detach() / 2)
    return x * 2.0**half * 2.0 ** (exponent - half)


@public
def ldexp(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    dtype = "float64" if "d" in (x._dtype.char, as_tensor(y)._dtype.char) else "float32"
    return _times_two_to(astype(x, dtype), astype(as_tensor(y), dtype))


@public
def frexp(x: Tensor, name: str | None = None) -> tuple[Tensor, Tensor]:
    """The mantissas, whose sizes are from 0.5 up to 1, and the exponents of 2, as floats."""
    is_ordinary = ops.isfinite(x) & (x != 0)
    size = ops.where(is_ordinary, abs(x.detach()), 0.5)
    exponent = ops.rint(ops.log2(size))
    exponent = ops.where(_times_two_to(size, -exponent) >= 1, exponent + 1, exponent)
    return _times_two_to(x, -exponent), exponent


@public
def logaddexp(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    x, y = as_inexact(x), as_inexact(y)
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


for _original, *_names in (
    ("abs", "absolute"),
    ("neg", "negative"),
    ("subtract", "sub"),
    ("multiply", "mul"),
    ("divide", "div"),
    ("remainder", "mod", "floor_mod"),
    ("clip", "clamp"),
    ("equal", "eq"),
    ("not_equal", "ne"),
    ("less_than", "less", "lt"),
    ("less_equal", "le"),
    ("greater_than", "greater", "gt"),
    ("greater_equal", "ge"),
    ("sign", "sgn"),
):
    alias(_original, *_names)
