"""The operators, built-ins, functions of `math` and ufuncs that need no call on numbers."""

from __future__ import annotations

import functools
import math
import operator
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np

from ..._cfast.kernels.kernels import inner_loop
from ..._errors import Unsupported
from ...graph.arrays import DTYPES
from ...ops.primitives import is_numpys
from ..regions.language import Builder, Label, Register
from . import arithmetic, floats, integers
from .values import NUMBERS, PYTHON_INTS, Exact, Scalar, Word, constant, is_python, new_scalar

Number = Scalar | Exact
Rule = Callable[..., Number | None]

_RULES: dict[Any, Rule] = {}
_DOUBLE, _INT64 = DTYPES["d"], DTYPES["l"]
_ROUNDINGS = {int: "", math.trunc: "", math.floor: "floor", math.ceil: "ceil", round: "rint"}
_MATH_OF_ONE = (
    "sin cos tan asin acos atan sinh cosh tanh asinh acosh atanh exp expm1 log log2 log10"
)
_MATH_OF_ONE += " log1p erf erfc sqrt"
_EXACT_UFUNCS = {"sqrt", "absolute", "floor", "ceil", "trunc", "rint", "negative"}
# An error in one of these leaves an infinity or a NaN behind.
_UFUNCS_THAT_SHOW_ERRORS = {
    *("sin", "cos", "tan", "arcsin", "arccos", "arctan", "sinh", "cosh", "tanh", "arcsinh"),
    *("arccosh", "arctanh", "exp", "exp2", "expm1", "log", "log2", "log10", "log1p", "cbrt"),
    *("arctan2", "hypot", "power", "square", "sign", "fabs", "deg2rad", "rad2deg", "copysign"),
    *("maximum", "minimum", "fmax", "fmin", "add", "subtract", "multiply", "divide"),
    *("radians", "degrees"),
}


def apply(code: Builder, function: Any, *numbers: Number) -> Number | None:
    """None if the function must be called."""
    rule = _ufunc if type(function) is np.ufunc else _RULES.get(function)
    try:
        return rule(code, function, *numbers) if rule else None
    except (TypeError, Unsupported):
        return None


@functools.cache
def can_apply(function: Any, *classes: type) -> bool:
    if not NUMBERS.issuperset(classes):
        return False
    code = Builder(Label)
    return apply(code, function, *(new_scalar(code, cls) for cls in classes)) is not None


def settled(code: Builder, number: Number) -> Scalar:
    return integers.evaluate(code, number)


def _rule(*functions: Any) -> Callable[[Rule], Rule]:
    def register(rule: Rule) -> Rule:
        _RULES.update(dict.fromkeys(functions, rule))
        return rule

    return register


def _double(code: Builder, number: Number) -> Register:
    return arithmetic.convert(code, settled(code, number), _DOUBLE).real


def binary(code: Builder, symbol: str, a: Number, b: Number) -> Number | None:
    if integers.is_integer(a) and integers.is_integer(b):
        if (exact := integers.binary(code, symbol, a, b)) is not None:
            return exact
        if symbol == "**":
            a = Scalar(float, _double(code, a))
    a, b = settled(code, a), settled(code, b)
    cls, dtype = arithmetic.plan(symbol, a.cls, b.cls)
    converted = arithmetic.convert(code, a, dtype), arithmetic.convert(code, b, dtype)
    parts = arithmetic.compute(code, symbol, (a, b), converted, {cls})
    return None if parts is None else Scalar(cls, *parts)


_SYMBOLS = {function: symbol for symbol, function in arithmetic.FUNCTIONS.items()} | {pow: "**"}
_rule(*_SYMBOLS)(lambda code, function, a, b: binary(code, _SYMBOLS[function], a, b))


@_rule(operator.neg, operator.pos, operator.invert, abs)
def _unary(code: Builder, function: Any, number: Number) -> Number | None:
    if integers.is_integer(number) and function is not abs:
        start = constant(code, -1 if function is operator.invert else 0)
        return binary(code, "+" if function is operator.pos else "-", start, number)
    return arithmetic.unary(code, function, settled(code, number))


_rule(bool)(lambda code, _, x: Scalar(bool, arithmetic.truth(code, settled(code, x))))
_rule(float)(lambda code, _, x: Scalar(float, _double(code, x)))
_rule(math.fabs)(lambda code, _, x: Scalar(float, code.emit("absolute_d", _double(code, x))))
_rule(complex)(lambda code, _, x, y: Scalar(complex, _double(code, x), _double(code, y)))


@_rule(math.radians, math.degrees)
def _change_unit(code: Builder, function: Any, x: Number) -> Number:
    factor = code.constant(function(1.0), "d")
    return Scalar(float, code.emit("multiply_d", _double(code, x), factor))


@_rule(*_ROUNDINGS, operator.index)
def _to_int(code: Builder, function: Any, number: Number) -> Number | None:
    if isinstance(number, Exact) or number.cls in (int, Word):
        return number
    if function in (int, operator.index) and number.dtype.kind in "biu":
        return Scalar(Word if number.dtype == np.uint64 else int, number.real)
    if function is not int and number.cls not in (float, np.float64):
        return None
    whole = _double(code, number)
    if rounding := _ROUNDINGS.get(function):
        whole = code.emit(f"{rounding}_d", whole)
    return Scalar(int, code.emit("truncate", whole))


@_rule(round)
def _round(code: Builder, function: Any, x: Number, digits: Number | None = None) -> Number | None:
    if digits is None:
        return _to_int(code, function, x)
    x, digits = settled(code, x), settled(code, digits)
    if x.cls is not float or digits.cls is not int or digits.real.value not in range(16):
        return None
    return Scalar(float, code.emit("round_to", x.real, code.constant(10.0**digits.real.value, "d")))


@_rule(*(cls for cls in NUMBERS if not is_python(cls)))
def _to_numpy(code: Builder, cls: type, number: Number) -> Number:
    return arithmetic.convert(code, settled(code, number), np.dtype(cls), wraps=True)


@_rule(np.generic.item)
def _item(code: Builder, _: Any, number: Scalar) -> Number | None:
    cls = {"b": bool, "i": int, "f": float}.get(number.dtype.kind)
    if cls is None:
        return None
    return Scalar(cls, _double(code, number) if cls is float else number.real)


@_rule(min, max)
def _extreme(code: Builder, function: Any, a: Number, b: Number) -> Number | None:
    """The first of equals, as Python has it."""
    a, b = settled(code, a), settled(code, b)
    if a.cls is not b.cls or a.imag:
        return None
    wins = binary(code, "<" if function is min else ">", b, a)
    assert isinstance(wins, Scalar)
    return Scalar(a.cls, code.emit(f"select_{a.real.kind}", wins.real, b.real, a.real))


@_rule(*(getattr(math, name) for name in _MATH_OF_ONE.split()))
def _math_of_one(code: Builder, function: Any, x: Number) -> Number:
    return floats.math_call(code, function.__name__, _double(code, x))


@_rule(math.atan2, math.pow, math.fmod, math.copysign)
def _math_of_two(code: Builder, function: Any, x: Number, y: Number) -> Number:
    return floats.math_call(code, function.__name__, _double(code, x), _double(code, y))


@_rule(math.hypot)
def _hypot(code: Builder, _: Any, x: Number, y: Number) -> Number:
    return Scalar(float, code.emit("hypot", _double(code, x), _double(code, y)))


@_rule(math.isnan, math.isinf, math.isfinite)
def _classify(code: Builder, function: Any, x: Number) -> Number:
    return Scalar(bool, floats.classify(code, function.__name__, _double(code, x)))


# Those of `math` that take any real number as a double.
ON_DOUBLES = [x for x in _RULES if x in vars(math).values() and x not in _ROUNDINGS]


def _ufunc(code: Builder, ufunc: np.ufunc, *numbers: Number) -> Number | None:
    """The caller must know that the ufunc's loops are NumPy's own."""
    given = [settled(code, number) for number in numbers]
    if not is_numpys(ufunc) or (ufunc.nin, ufunc.nout) != (len(given), 1):
        return None
    kinds = [x.dtype if x.cls is bool or not is_python(x.cls) else x.cls for x in given]
    if Word in kinds or (len(given) > 1 and all(x.cls in PYTHON_INTS for x in given)):
        return None
    dtypes = ufunc.resolve_dtypes((*kinds, None))
    chars = "".join(x.char for x in dtypes[:-1]) + f"->{dtypes[-1].char}"
    if chars not in ufunc.types or dtypes[0].type not in NUMBERS:
        return None
    inputs = [arithmetic.convert(code, *pair) for pair in zip(given, dtypes, strict=False)]
    result: Number | None = apply_loop(code, ufunc, ufunc.types.index(chars), inputs)
    return result


def apply_loop(code: Builder, ufunc: np.ufunc, index: int, inputs: Sequence[Scalar]) -> Any:
    """One of a ufunc's inner loops, on numbers of its dtypes, or None."""
    name, dtype, x, y = ufunc.__name__, inputs[0].dtype, inputs[0].real, inputs[-1].real
    kind = dtype.char
    if dtype.kind in "iu" and name in ("maximum", "minimum"):
        return _extreme(code, max if name == "maximum" else min, *inputs)
    if dtype.kind == "i" and name == "absolute":
        return arithmetic.unary(code, abs, inputs[0])
    if name == "positive":
        return inputs[0]
    if (imag := inputs[0].imag) and name == "conjugate":
        return inputs[0]._replace(imag=code.emit(f"negative_{imag.kind}", imag))
    if kind in "fd" and name in ("isnan", "isinf", "isfinite"):
        return Scalar(np.bool, floats.classify(code, name, x))
    if kind in "fd" and name in _EXACT_UFUNCS:
        result = code.emit(f"{name}_{kind}", x)
        return Scalar(dtype.type, code.watch(result) if name == "sqrt" else result)
    if kind not in "fd" or name not in _UFUNCS_THAT_SHOW_ERRORS:
        return None
    code.check_floats()  # some loops clear the flags
    addresses = map(code.address, inner_loop(ufunc, index))
    result = code.watch(code.emit(f"borrow_{kind}", *addresses, x, y, 3 - ufunc.nin))
    code.check_floats()
    return Scalar(dtype.type, result)
