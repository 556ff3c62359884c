"""Conversions and operators.

The class of a result is learnt by trying the operation on examples. Wherever Python would raise or
NumPy warn, the code jumps to the builder's label for failures.
"""

from __future__ import annotations

import functools
import operator
from typing import Any

import numpy as np

from ..._errors import Unsupported
from ...graph.arrays import DTYPES, DType
from ...ops.calls import rehearse_quietly
from ..regions.language import Builder, Register
from . import floats
from .integers import ARITHMETIC, BITWISE, DIVISIONS, LARGEST
from .values import NUMBERS, PYTHON_INTS, Scalar, Word, dtype_of, is_python, register_kind

_NAMES = {
    **{"+": "add", "-": "sub", "*": "mul", "/": "truediv", "//": "floordiv", "%": "mod"},
    **{"**": "pow", "@": "matmul", "<<": "lshift", ">>": "rshift", "&": "and_", "|": "or_"},
    **{"^": "xor", "<": "lt", "<=": "le", "==": "eq", ">": "gt", ">=": "ge", "!=": "ne"},
}
FUNCTIONS = {symbol: getattr(operator, name) for symbol, name in _NAMES.items()}
_COMPARISONS = {"<": "less", "<=": "less_equal", "==": "equal", "!=": "not_equal"}
_MIRRORED = {">": "<", ">=": "<="}
COMPARISONS = {*_COMPARISONS, *_MIRRORED}
_EXACT_IN_A_DOUBLE = 2**53
_INT64, _UINT64 = DTYPES["l"], DTYPES["L"]


def example(cls: type) -> Any:
    return 1 if cls is Word else cls(1)


@functools.cache
def result_class(function: Any, *classes: type) -> type:
    cls = type(rehearse_quietly(function, *map(example, classes)))
    if cls not in NUMBERS:
        raise Unsupported(f"{function.__name__} gives a {cls.__name__}")
    return cls


def code_of(dtype: DType) -> str:
    """Its name in the operations that load, store and wrap."""
    return {"b1": "u1", "u8": "i8"}.get(dtype.str[1:], dtype.str[1:])


def _to_integer(code: Builder, value: Scalar, dtype: DType, wraps: bool) -> Register:
    source, number = value.dtype, value.real
    if source.kind == "f":
        source, number = _INT64, code.emit("truncate", _to_real(code, value, number, "d"))
    elif wraps and not is_python(value.cls):
        return number if dtype.itemsize == 8 else code.emit(f"wrap_{code_of(dtype)}", number)
    if not np.can_cast(source, dtype):
        limits = np.iinfo(dtype)
        low = 0 if source == _UINT64 else limits.min
        code.emit("require_between", number, low, high := min(limits.max, LARGEST))
        if not low <= (number.value or 0) <= high:  # this is never reached, but must be valid
            return code.zero
    return number


def _to_real(code: Builder, value: Scalar, part: Register, kind: str) -> Register:
    if part.kind == "i":
        first = "d" if is_python(value.cls) else kind
        if part.value is not None and abs(value.constant) <= _EXACT_IN_A_DOUBLE:
            part = code.constant(value.constant, "d")
        else:
            sign = "unsigned" if value.dtype == _UINT64 else "signed"
            part = code.emit(f"from_{sign}_{first}", part)
    if part.kind == kind:
        return part
    if part.value is not None and (part.value == 0 or 1e-30 < abs(part.value) < 1e30):
        return code.constant(np.float32(part.value), kind)
    emit = code.emit
    if kind == "d":
        return emit("widen", part)
    # A C compiler rounds a constant itself, and then an overflow raises no flag.
    rounded = code.watch(emit("narrow", part))
    emit("require", emit("equal_i", emit("is_finite_f", rounded), emit("is_finite_d", part)))
    return rounded


def plan(symbol: str, a: type, b: type) -> tuple[type, DType]:
    """The class of the result, and the dtype in which it is computed."""
    cls = result_class(FUNCTIONS[symbol], a, b)
    if symbol not in COMPARISONS:
        return cls, dtype_of(cls)
    dtypes = dtype_of(a), dtype_of(b)
    if all(dtype.kind in "biu" for dtype in dtypes):
        return cls, _UINT64 if _UINT64 in dtypes else _INT64
    return cls, dtype_of(result_class(operator.add, a, b))


def needs_exact_ints(symbol: str, a: type, b: type) -> bool:
    """Python compares an int with a float, and divides two ints, without rounding them first."""
    if symbol == "/":
        return a in PYTHON_INTS and b in PYTHON_INTS
    is_mixed = (a in PYTHON_INTS) != (b in PYTHON_INTS)
    return symbol in COMPARISONS and is_mixed and is_python(result_class(operator.eq, a, b))


def _require_exact(code: Builder, symbol: str, a: Scalar, b: Scalar) -> None:
    divisor = b.constant if symbol == "/" else None
    if divisor and not divisor & divisor - 1:
        return
    for value in (a, b):
        if value.cls in (int, Word):
            low = -_EXACT_IN_A_DOUBLE * (value.cls is int)
            code.emit("require_between", value.real, low, _EXACT_IN_A_DOUBLE)


def _compare(code: Builder, symbol: str, a: Scalar, b: Scalar) -> Register | None:
    if symbol in _MIRRORED:
        return _compare(code, _MIRRORED[symbol], b, a)
    name, kind = _COMPARISONS[symbol], a.real.kind
    if a.imag and b.imag:
        if symbol not in ("==", "!="):
            return None
        tests = (
            code.emit(f"{name}_{kind}", *pair) for pair in ((a.real, b.real), (a.imag, b.imag))
        )
        return code.emit("and" if symbol == "==" else "or", *tests)
    is_unsigned = a.dtype == _UINT64 and "<" in symbol
    return code.emit(f"unsigned_{name}" if is_unsigned else f"{name}_{kind}", a.real, b.real)


def _on_integers(code: Builder, symbol: str, a: Scalar, b: Scalar, never_wraps: bool) -> Any:
    emit, dtype, x, y = code.emit, a.dtype, a.real, b.real
    if dtype.kind == "b":
        symbol = {"+": "|", "*": "&"}.get(symbol, symbol)
    if symbol in BITWISE:
        return emit(BITWISE[symbol], x, y)
    sign = "unsigned_" if dtype == _UINT64 else ""
    is_watched = code.one if never_wraps else emit("watches_overflow")
    if symbol == ">>":
        return emit(f"{sign}shift_right", x, y)
    if symbol == "<<":
        result, is_watched = emit("shift_left", x, y), code.zero
    elif symbol in DIVISIONS:
        result = emit(sign + DIVISIONS[symbol], x, y)
    elif symbol == "**" and not sign:
        result, is_watched = emit("power", x, y), code.zero
    elif symbol not in ARITHMETIC:
        return None
    elif dtype.itemsize == 8:
        result = emit((sign or "checked_") + ARITHMETIC[symbol], x, y, is_watched)
    else:
        result = emit(f"wrapping_{ARITHMETIC[symbol]}", x, y)
    if dtype.itemsize == 8:
        return result
    wrapped = emit(f"wrap_{code_of(dtype)}", result)
    if is_watched is not code.zero:
        emit("require_equal_if", wrapped, result, is_watched)
    return wrapped


def truth(code: Builder, value: Scalar) -> Register:
    if value.dtype.kind == "b":
        return value.real
    tests = [code.emit(f"not_equal_{x.kind}", x, code.constant(0, x.kind)) for x in value.parts]
    return code.emit("or", *tests) if value.imag else tests[0]


def convert(code: Builder, value: Scalar, dtype: DType, wraps: bool = False) -> Scalar:
    """A number that does not fit is a failure, unless it is one of NumPy's ints and `wraps`."""
    if dtype.kind == "b":
        return Scalar(dtype.type, truth(code, value))
    if value.imag and dtype.kind != "c":
        raise Unsupported("a complex number is used as a real one")
    if dtype.kind in "iu":
        return Scalar(dtype.type, _to_integer(code, value, dtype, wraps))
    kind = register_kind(dtype)
    real = _to_real(code, value, value.real, kind)
    if dtype.kind == "f":
        return Scalar(dtype.type, real)
    imag = _to_real(code, value, value.imag, kind) if value.imag else code.constant(0, kind)
    return Scalar(dtype.type, real, imag)


def compute(
    code: Builder,
    symbol: str,
    given: tuple[Scalar, Scalar],
    converted: tuple[Scalar, Scalar],
    classes: set[type],
) -> tuple[Register, ...] | None:
    """The parts of a result that has one of these classes, or None if that takes a call."""
    (x, y), kind = converted, converted[0].dtype.kind
    by_python, by_numpy = any(map(is_python, classes)), not all(map(is_python, classes))
    if needs_exact_ints(symbol, given[0].cls, given[1].cls):
        _require_exact(code, symbol, *given)
    if symbol in COMPARISONS:
        result = _compare(code, symbol, x, y)
    elif kind in "biu":
        result = _on_integers(code, symbol, x, y, by_python)
    elif kind == "f":
        result = floats.on_reals(code, symbol, x.real, y.real, by_python, by_numpy)
    else:
        return tuple(floats.on_complex(code, symbol, x, y, given, by_python) or ()) or None
    return None if result is None else (result,)


def unary(code: Builder, function: Any, value: Scalar) -> Scalar:
    """`-x`, `+x`, `~x` and `abs(x)`, but for the first three on Python's ints."""
    cls, dtype, emit = result_class(function, value.cls), value.dtype, code.emit
    if function is operator.pos:
        return value
    if dtype.kind == "c" and function is abs:
        return Scalar(cls, floats.magnitude(code, value))
    if dtype.kind in "fc":
        name = "absolute" if function is abs else "negative"
        return Scalar(cls, *(emit(f"{name}_{x.kind}", x) for x in value.parts))
    if function is operator.invert:
        ones = 1 if dtype.kind == "b" else np.iinfo(dtype).max if dtype.kind == "u" else -1
        return Scalar(cls, emit("xor", value.real, ones))
    if function is abs and dtype.kind in "bu":
        return value._replace(cls=int) if value.cls is bool else value
    zero = Scalar(cls, code.zero)
    negated = _on_integers(code, "-", zero, value, is_python(cls))
    if function is abs:
        negated = emit("select_i", emit("less_i", value.real, 0), negated, value.real)
    return Scalar(cls, negated)
