"""Arithmetic, comparisons, logic and math functions."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...ops.operands import Weak
from ...ops.tensor import elementwise as ops
from ...ops.tensor.promotion import promote
from ...ops.tensor.writes import full
from ...program.numbers import widest_kind
from ...tensor.core import Tensor
from ..nodes import BOOL, widened
from ..table import refuse, rule


def common_dtype(*inputs: Any) -> Any:
    operands = (x._array if isinstance(x, Tensor) else Weak(widest_kind(x), 0) for x in inputs)
    return promote("export", *operands)


def _node(names: str, kind: str) -> None:
    @rule(names)
    def _(g: Any, out: Any, *inputs: Any) -> Any:
        wide = widened(out._dtype)
        return g.converted(g(kind, *(g.typed(x, wide) for x in inputs)), wide, out._dtype)


def _comparison(name: str, kind: str) -> None:
    @rule(name)
    def _(g: Any, out: Any, x: Any, y: Any) -> Any:
        dtype = widened(common_dtype(x, y))
        return g(kind, g.typed(x, dtype), g.typed(y, dtype))


def _logic(word: str) -> None:
    def of_bools(g: Any, out: Any, *inputs: Any) -> Any:
        return g(word.title(), *(g.typed(x, BOOL) for x in inputs))

    def of_bits(g: Any, out: Any, *inputs: Any) -> Any:
        kind = word.title() if out._dtype == BOOL else f"Bitwise{word.title()}"
        return g(kind, *(g.typed(x, out._dtype) for x in inputs))

    rule(f"logical_{word}")(of_bools)
    rule(f"bitwise_{word}")(of_bits)


def composed(name: str, function: Callable[..., Any]) -> None:
    """A rule in other primitives, whose inputs come as tensors of the result's dtype."""

    def convert(x: Any, dtype: Any) -> Any:
        is_tensor = isinstance(x, Tensor)
        return ops.cast(x, dtype=dtype) if is_tensor else full(x, shape=(), dtype=dtype)

    rule(name)(lambda g, out, *inputs: function(*(convert(x, out._dtype) for x in inputs)))


_TITLED = "add sign floor ceil sqrt exp log sin cos tan asin acos atan sinh cosh tanh asinh acosh"
for _name in (*_TITLED.split(), "atanh", "relu", "sigmoid", "erf"):
    _node(_name, _name.title())
for _name, _kind in {
    **{"subtract": "Sub", "multiply": "Mul", "divide": "Div", "power": "Pow", "rint": "Round"},
    **{"maximum": "Max", "minimum": "Min", "negative": "Neg", "absolute": "Abs"},
}.items():
    _node(_name, _kind)
_comparison("equal", "Equal")
_comparison("less_than", "Less")
_comparison("greater_than", "Greater")
for _name in ("and", "or", "xor", "not"):
    _logic(_name)

rule("not_equal")(lambda g, out, x, y: g("Not", ops.equal(x, y)))
rule("less_equal")(lambda g, out, x, y: g("Or", ops.less_than(x, y), ops.equal(x, y)))
rule("greater_equal")(lambda g, out, x, y: g("Or", ops.greater_than(x, y), ops.equal(x, y)))
rule("isnan")(lambda g, out, x: ops.not_equal(x, x))
rule("isinf")(lambda g, out, x: ops.equal(ops.absolute(x), math.inf))
rule("isfinite")(lambda g, out, x: ops.less_than(ops.absolute(x), math.inf))
rule("cast")(lambda g, out, x, dtype: g.typed(x, dtype))
rule("conj")(lambda g, out, x: g.typed(x, out._dtype))


@rule("where")
def _(g: Any, out: Any, condition: Any, x: Any, y: Any) -> Any:
    wide = widened(out._dtype)
    chosen = g("Where", g.typed(condition, BOOL), g.typed(x, wide), g.typed(y, wide))
    return g.converted(chosen, wide, out._dtype)


@rule("remainder")
def _(g: Any, out: Any, x: Any, y: Any) -> Any:
    """For floats ONNX has only C's, whose sign is that of `x`."""
    x, y, zero = (g.typed(each, out._dtype) for each in (x, y, 0))
    if out._dtype.kind != "f":
        return g("Mod", x, y)
    rest = g("Mod", x, y, fmod=1)
    has_other_sign = g("Less", g("Mul", g("Sign", rest), y), zero)
    return g("Where", has_other_sign, g("Add", rest, y), rest)


@rule("floor_divide")
def _(g: Any, out: Any, x: Any, y: Any) -> Any:
    wide = widened(out._dtype)
    x, y, rest = (g.typed(each, wide) for each in (x, y, ops.remainder(x, y)))
    quotient = g("Div", g("Sub", x, rest), y)
    return g("Round", quotient) if wide.kind == "f" else g.converted(quotient, wide, out._dtype)


def _atan2(y: Any, x: Any) -> Any:
    is_origin, half_turn = (x == 0) & (y == 0), ops.where(y < 0, -y * 0 - math.pi, y * 0 + math.pi)
    angle = ops.where(is_origin, 0, ops.atan(y / x))
    return ops.where(x < 0, angle + half_turn, angle)


def _log1p(x: Any) -> Any:
    """The quotient makes up for what the sum loses to rounding."""
    total = x + 1
    corrected = ops.log(total) * (x / (total - 1))
    return ops.where((total == 1) | (total == math.inf), x, corrected)


def _expm1(x: Any) -> Any:
    half = ops.tanh(x * 0.5)
    return ops.where(ops.absolute(x) < 0.5, half * 2 / (1 - half), ops.exp(x) - 1)


def _power_of_two(x: Any) -> Any:
    return ops.cast(ops.power(2.0, ops.cast(x, dtype=np.dtype(float))), dtype=x._dtype)


composed("square", lambda x: x * x)
composed("trunc", lambda x: ops.where(x < 0, ops.ceil(x), ops.floor(x)))
composed("log2", lambda x: ops.log(x) / math.log(2))
composed("log10", lambda x: ops.log(x) / math.log(10))
composed("log1p", _log1p)
composed("expm1", _expm1)
composed("atan2", _atan2)
composed("bitwise_left_shift", lambda x, y: x * _power_of_two(y))
composed("bitwise_right_shift", lambda x, y: x // _power_of_two(y))
composed("copysign", lambda x, y: ops.where(ops.signbit(y), -ops.absolute(x), ops.absolute(x)))
rule("signbit")(lambda g, out, x: g("Or", ops.less_than(x, 0), ops.less_than(1 / x, 0)))
refuse(
    "nextafter gcd lcm lgamma polygamma erfinv bessel incomplete_gamma split_bytes join_bytes",
    "ONNX has no such function",
)
refuse("random_gamma random_poisson random_binomial", "ONNX cannot draw from that distribution")
