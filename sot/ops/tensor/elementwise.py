"""Arithmetic, comparisons, logic and math functions. Each is one line, with its gradient."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...graph.arrays import Array, DType
from ...graph.graph import Graph
from .. import elementwise
from ..operands import Operand, broadcast
from ..primitives import COPY
from ..views import reinterpret
from .op import Op, primitive
from .promotion import BOOL, as_dtype, inexact, promote, require_kinds

NUMBERS, REALS, BITS, ALL = "iufc", "biuf", "biu", "biufc"
PLAIN: list[Op] = []


def of_ufunc(name: str, ufunc: np.ufunc, kinds: str, *rules: Callable[..., Any] | None) -> Op:
    """An operation on inputs `x` and perhaps `y`. If `kinds` has no ints, they become float32."""

    def lower(graph: Graph, *inputs: Operand) -> Array:
        dtype = promote(name, *inputs)
        dtype = dtype if "i" in kinds else inexact(dtype)
        require_kinds(name, kinds, dtype, *inputs)
        return elementwise.apply_ufunc(
            graph, ufunc, [as_dtype(graph, x, dtype) for x in inputs], scalar=False
        )[0]

    by_arity: tuple[Callable[..., Array], ...] = (
        lambda graph, x: lower(graph, x),
        lambda graph, x, y: lower(graph, x, y),
    )
    return Op(name, by_arity[ufunc.nin - 1], any_layout=True).gradient(*rules)


def plain(name: str, ufunc: np.ufunc, kinds: str, *rules: Callable[..., Any] | None) -> Op:
    """One that is, just as it stands, a function of `sot` and a method of `Tensor`."""
    PLAIN.append(of_ufunc(name, ufunc, kinds, *rules))
    return PLAIN[-1]


def _flat(g: Any) -> Any:
    return where(False, g, 0)


def _share_of(g: Any, wins: Any, ties: Any) -> Any:
    return where(wins, g, where(ties, g * 0.5, 0))


def _through_base(g: Any, x: Any, y: Any) -> Any:
    # With an exponent of 0 the slope is 0, even where the power of -1 is not finite.
    y = cast(y, dtype=g._dtype)
    return g * y * power(x, where(equal(y, 0), 1, y - 1))


def _through_exponent(g: Any, x: Any, out: Any) -> Any:
    return g * where(equal(x, 0), 0, out * log(cast(x, dtype=out._dtype)))


add = of_ufunc("add", np.add, ALL, lambda g: g, lambda g: g)
subtract = of_ufunc("subtract", np.subtract, NUMBERS, lambda g: g, lambda g: -g)
multiply = plain("multiply", np.multiply, ALL, lambda g, y: g * y, lambda g, x: g * x)
divide = of_ufunc("divide", np.divide, "fc", lambda g, y: g / y, lambda g, y, out: -g * out / y)
floor_divide = plain("floor_divide", np.floor_divide, "iuf")
remainder = plain("remainder", np.remainder, "iuf", lambda g: g, lambda g, x, y: -g * (x // y))
power = of_ufunc("power", np.power, NUMBERS, _through_base, _through_exponent)
maximum = plain(
    "maximum",
    np.maximum,
    REALS,
    lambda g, x, y: _share_of(g, x > y, x == y),
    lambda g, x, y: _share_of(g, y > x, x == y),
)
minimum = plain(
    "minimum",
    np.minimum,
    REALS,
    lambda g, x, y: _share_of(g, x < y, x == y),
    lambda g, x, y: _share_of(g, y < x, x == y),
)
atan2 = of_ufunc(
    "atan2",
    np.arctan2,
    "f",
    lambda g, x, y: g * y / (x * x + y * y),
    lambda g, x, y: -g * x / (x * x + y * y),
)
copysign = of_ufunc("copysign", np.copysign, "f", lambda g, x, out: g * sign(x) * sign(out), _flat)
nextafter = plain("nextafter", np.nextafter, "f")
gcd = plain("gcd", np.gcd, "iu")
lcm = plain("lcm", np.lcm, "iu")

equal = plain("equal", np.equal, ALL)
not_equal = plain("not_equal", np.not_equal, ALL)
less_than = plain("less_than", np.less, REALS)
less_equal = plain("less_equal", np.less_equal, REALS)
greater_than = plain("greater_than", np.greater, REALS)
greater_equal = plain("greater_equal", np.greater_equal, REALS)
isnan = plain("isnan", np.isnan, ALL)
isinf = plain("isinf", np.isinf, ALL)
isfinite = plain("isfinite", np.isfinite, ALL)
signbit = plain("signbit", np.signbit, "f")

logical_and = plain("logical_and", np.logical_and, ALL)
logical_or = plain("logical_or", np.logical_or, ALL)
logical_xor = plain("logical_xor", np.logical_xor, ALL)
logical_not = plain("logical_not", np.logical_not, ALL)
bitwise_and = of_ufunc("bitwise_and", np.bitwise_and, BITS)
bitwise_or = of_ufunc("bitwise_or", np.bitwise_or, BITS)
bitwise_xor = of_ufunc("bitwise_xor", np.bitwise_xor, BITS)
bitwise_not = of_ufunc("bitwise_not", np.invert, BITS)
bitwise_left_shift = of_ufunc("bitwise_left_shift", np.left_shift, "iu")
bitwise_right_shift = of_ufunc("bitwise_right_shift", np.right_shift, "iu")

negative = of_ufunc("negative", np.negative, NUMBERS, lambda g: -g)
conj: Op = plain("conj", np.conjugate, NUMBERS, lambda g: conj(g))
absolute = of_ufunc("absolute", np.absolute, ALL, lambda g, x: g * conj(sign(x)))
sign: Op = plain("sign", np.sign, NUMBERS, _flat)
square = plain("square", np.square, NUMBERS, lambda g, x: g * (x * 2))
floor = of_ufunc("floor", np.floor, "f", _flat)
ceil = of_ufunc("ceil", np.ceil, "f", _flat)
rint = of_ufunc("rint", np.rint, "f", _flat)
trunc = of_ufunc("trunc", np.trunc, "f", _flat)
sqrt = plain("sqrt", np.sqrt, "fc", lambda g, out: g * 0.5 / out)
exp = plain("exp", np.exp, "fc", lambda g, out: g * out)
expm1 = plain("expm1", np.expm1, "fc", lambda g, out: g * (out + 1))
log = plain("log", np.log, "fc", lambda g, x: g / x)
log2 = plain("log2", np.log2, "fc", lambda g, x: g / (x * math.log(2)))
log10 = plain("log10", np.log10, "fc", lambda g, x: g / (x * math.log(10)))
log1p = plain("log1p", np.log1p, "fc", lambda g, x: g / (x + 1))
sin = plain("sin", np.sin, "fc", lambda g, x: g * cos(x))
cos: Op = plain("cos", np.cos, "fc", lambda g, x: -g * sin(x))
tan = plain("tan", np.tan, "fc", lambda g, out: g * (1 + out * out))
asin = plain("asin", np.arcsin, "fc", lambda g, x: g / sqrt(1 - x * x))
acos = plain("acos", np.arccos, "fc", lambda g, x: -g / sqrt(1 - x * x))
atan = plain("atan", np.arctan, "fc", lambda g, x: g / (1 + x * x))
sinh = plain("sinh", np.sinh, "fc", lambda g, x: g * cosh(x))
cosh: Op = plain("cosh", np.cosh, "fc", lambda g, x: g * sinh(x))
tanh = plain("tanh", np.tanh, "fc", lambda g, out: g * (1 - out * out))
asinh = plain("asinh", np.arcsinh, "fc", lambda g, x: g / sqrt(x * x + 1))
acosh = plain("acosh", np.arccosh, "fc", lambda g, x: g / sqrt(x * x - 1))
atanh = plain("atanh", np.arctanh, "fc", lambda g, x: g / (1 - x * x))


@primitive(any_layout=True)
def cast(graph: Graph, x: Operand, *, dtype: DType) -> Array:
    """Always a copy. Complex numbers lose their imaginary part."""
    if isinstance(x, Array) and x.dtype.kind == "c" and dtype.kind not in "cb":
        x = reinterpret(x, np.dtype(x.dtype.char.lower()))
    return as_dtype(graph, x, dtype)


cast.gradient(lambda g: g)


@primitive(any_layout=True)
def where(graph: Graph, condition: Operand, x: Operand, y: Operand) -> Array:
    dtype = promote("where", x, y)
    chosen = (as_dtype(graph, each, dtype) for each in (x, y))
    return elementwise.where(graph, as_dtype(graph, condition, BOOL), *chosen)


where.gradient(
    None,
    lambda g, condition: where(condition, g, 0),
    lambda g, condition: where(condition, 0, g),
)


@primitive(any_layout=True)
def expand(graph: Graph, x: Array, *, shape: tuple[Any, ...]) -> Array:
    """A copy, broadcast together with this shape."""
    if not all(graph.assume.at_least(dim, 0) for dim in shape):
        raise ValueError(f"expand: the shape {list(shape)} has a negative size")
    shape, (_, fitted) = broadcast(graph, [graph.new_array(x.dtype, shape), x])
    result = graph.new_array(x.dtype, shape)
    graph.add(COPY, [fitted], [result])
    return result


expand.gradient(lambda g: g)
