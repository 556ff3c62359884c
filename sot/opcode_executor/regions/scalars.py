"""Arithmetic on single numbers, as Python and NumPy's scalars each do it.

The class of a result is learnt by trying the operation on examples. Wherever Python would raise or
NumPy warn, the loop is left.
"""

from __future__ import annotations

import functools
import itertools
import operator
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._errors import Unsupported
from ...compiler.regions.language import Register
from ...graph.arrays import DTYPES, DType
from ...ops.calls import rehearse_quietly
from . import callouts, floats, integers, merging
from .integers import ARITHMETIC, BITWISE, DIVISIONS, LARGEST
from .values import (
    NUMBERS,
    PYTHON_INTS,
    Either,
    Scalar,
    Value,
    Word,
    dtype_of,
    is_number,
    is_python,
    members,
    primary,
    register_kind,
)

if TYPE_CHECKING:
    from .translator import Translator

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
_INT64, _UINT64, _FLOAT64 = DTYPES["l"], DTYPES["L"], DTYPES["d"]


def example(cls: type) -> Any:
    return 1 if cls is Word else cls(1)


@functools.cache
def _result_class(function: Any, *classes: type) -> type:
    cls = type(rehearse_quietly(function, *map(example, classes)))
    if cls not in NUMBERS:
        raise Unsupported(f"{function.__name__} gives a {cls.__name__}")
    return cls


def code_of(dtype: DType) -> str:
    """Its name in the operations that load, store and wrap."""
    return {"b1": "u1", "u8": "i8"}.get(dtype.str[1:], dtype.str[1:])


def truth(r: Translator, value: Value) -> Register:
    if type(value) is Either:
        top = primary(value)
        if top is None or top.real.kind == "f":
            either = merging.dispatch(r, lambda x: Scalar(bool, truth(r, x)), value)
            return either.real  # type: ignore[no-any-return]
        value = top
    if value.dtype.kind == "b":
        return value.real  # type: ignore[no-any-return]
    tests = [r.b.emit(f"not_equal_{x.kind}", x, r.b.constant(0, x.kind)) for x in value.parts]
    return r.b.emit("or", *tests) if value.imag else tests[0]


def _to_integer(r: Translator, value: Scalar, dtype: DType, wraps: bool) -> Register:
    source, number = value.dtype, value.real
    if source.kind == "f":
        source, number = _INT64, r.b.emit("truncate", _to_real(r, value, number, "d"))
    elif wraps and not is_python(value.cls):
        return number if dtype.itemsize == 8 else r.b.emit(f"wrap_{code_of(dtype)}", number)
    if not np.can_cast(source, dtype):
        limits = np.iinfo(dtype)
        low = 0 if source == _UINT64 else limits.min
        r.b.emit("require_between", number, low, high := min(limits.max, LARGEST))
        if not low <= (number.value or 0) <= high:  # this is never reached, but must be valid
            return r.b.zero
    return number


def _to_real(r: Translator, value: Scalar, part: Register, kind: str) -> Register:
    if part.kind == "i":
        first = "d" if is_python(value.cls) else kind
        if part.value is not None and abs(value.constant) <= _EXACT_IN_A_DOUBLE:
            part = r.b.constant(value.constant, "d")
        else:
            sign = "unsigned" if value.dtype == _UINT64 else "signed"
            part = r.b.emit(f"from_{sign}_{first}", part)
    if part.kind == kind:
        return part
    if part.value is not None and (part.value == 0 or 1e-30 < abs(part.value) < 1e30):
        return r.b.constant(np.float32(part.value), kind)
    emit = r.b.emit
    if kind == "d":
        return emit("widen", part)
    # A C compiler rounds a constant itself, and then an overflow raises no flag.
    rounded = r.b.watch(emit("narrow", part))
    emit("require", emit("equal_i", emit("is_finite_f", rounded), emit("is_finite_d", part)))
    return rounded


def convert(r: Translator, value: Value, dtype: DType, wraps: bool = False) -> Scalar:
    """A number that does not fit leaves the loop, unless it is one of NumPy's ints and `wraps`."""
    if dtype.kind == "b":
        return Scalar(dtype.type, truth(r, value))
    if type(value) is Either:
        top = primary(value)
        if top and top.dtype.kind in "iu" and dtype.kind in "iu" and not wraps:
            value = Scalar(int, top.real)
        elif top and top.dtype == dtype and dtype.kind in "fc":
            value = top
        else:
            return merging.dispatch(r, lambda x: convert(r, x, dtype, wraps), value)  # type: ignore[no-any-return]
    if value.imag and dtype.kind != "c":
        raise Unsupported("a complex number is used as a real one")
    if dtype.kind in "iu":
        return Scalar(dtype.type, _to_integer(r, value, dtype, wraps))
    kind = register_kind(dtype)
    real = _to_real(r, value, value.real, kind)
    if dtype.kind == "f":
        return Scalar(dtype.type, real)
    imag = _to_real(r, value, value.imag, kind) if value.imag else r.b.constant(0, kind)
    return Scalar(dtype.type, real, imag)


def is_index(value: Value) -> bool:
    return all(type(x) is Scalar and x.dtype.kind in "iu" for x in members(value))


def to_index(r: Translator, value: Value) -> Register:
    if not is_index(value := r.use(value)):
        raise Unsupported("something other than an int is used as an index or a size")
    return convert(r, value, _INT64).real


def _plan(symbol: str, a: type, b: type) -> tuple[type, DType]:
    """The class of the result, and the dtype in which it is computed."""
    cls = _result_class(FUNCTIONS[symbol], a, b)
    if symbol not in COMPARISONS:
        return cls, dtype_of(cls)
    dtypes = dtype_of(a), dtype_of(b)
    if all(dtype.kind in "biu" for dtype in dtypes):
        return cls, _UINT64 if _UINT64 in dtypes else _INT64
    return cls, dtype_of(_result_class(operator.add, a, b))


def _needs_exact_ints(symbol: str, a: type, b: type) -> bool:
    """Python compares an int with a float, and divides two ints, without rounding them first."""
    if symbol == "/":
        return a in PYTHON_INTS and b in PYTHON_INTS
    is_mixed = (a in PYTHON_INTS) != (b in PYTHON_INTS)
    return symbol in COMPARISONS and is_mixed and is_python(_result_class(operator.eq, a, b))


def _require_exact(r: Translator, symbol: str, a: Scalar, b: Scalar) -> None:
    divisor = b.constant if symbol == "/" else None
    if divisor and not divisor & divisor - 1:
        return
    for value in (a, b):
        if value.cls in (int, Word):
            low = -_EXACT_IN_A_DOUBLE * (value.cls is int)
            r.b.emit("require_between", value.real, low, _EXACT_IN_A_DOUBLE)


def _compare(r: Translator, symbol: str, a: Scalar, b: Scalar) -> Register | None:
    if symbol in _MIRRORED:
        return _compare(r, _MIRRORED[symbol], b, a)
    name, kind = _COMPARISONS[symbol], a.real.kind
    if a.imag and b.imag:
        if symbol not in ("==", "!="):
            return None
        tests = (r.b.emit(f"{name}_{kind}", *pair) for pair in ((a.real, b.real), (a.imag, b.imag)))
        return r.b.emit("and" if symbol == "==" else "or", *tests)
    is_unsigned = a.dtype == _UINT64 and "<" in symbol
    return r.b.emit(f"unsigned_{name}" if is_unsigned else f"{name}_{kind}", a.real, b.real)


def _on_integers(r: Translator, symbol: str, a: Scalar, b: Scalar, never_wraps: bool) -> Any:
    emit, dtype, x, y = r.b.emit, a.dtype, a.real, b.real
    if dtype.kind == "b":
        symbol = {"+": "|", "*": "&"}.get(symbol, symbol)
    if symbol in BITWISE:
        return emit(BITWISE[symbol], x, y)
    sign = "unsigned_" if dtype == _UINT64 else ""
    is_watched = r.b.one if never_wraps else emit("watches_overflow")
    if symbol == ">>":
        return emit(f"{sign}shift_right", x, y)
    if symbol == "<<":
        result, is_watched = emit("shift_left", x, y), r.b.zero
    elif symbol in DIVISIONS:
        result = emit(sign + DIVISIONS[symbol], x, y)
    elif symbol == "**" and not sign:
        result, is_watched = emit("power", x, y), r.b.zero
    elif symbol not in ARITHMETIC:
        return None
    elif dtype.itemsize == 8:
        result = emit((sign or "checked_") + ARITHMETIC[symbol], x, y, is_watched)
    else:
        result = emit(f"wrapping_{ARITHMETIC[symbol]}", x, y)
    if dtype.itemsize == 8:
        return result
    wrapped = emit(f"wrap_{code_of(dtype)}", result)
    if is_watched is not r.b.zero:
        emit("require_equal_if", wrapped, result, is_watched)
    return wrapped


def _is_uniform(symbol: str, plans: dict[tuple[type, type], tuple[type, DType]]) -> bool:
    """Whether one computation serves all the members of the operands."""
    classes, dtypes = {cls for cls, _ in plans.values()}, {dtype for _, dtype in plans.values()}
    if len(dtypes) > 1 or any(_needs_exact_ints(symbol, *pair) for pair in plans):
        return False
    if not any(map(is_python, classes)):
        return len(classes) == 1
    if any(is_python(cls) != all(map(is_python, pair)) for pair, (cls, _) in plans.items()):
        return False
    is_alike = symbol not in ("<<", ">>", "**") if _INT64 in dtypes else _FLOAT64 in dtypes
    has_word = any(Word in pair for pair in plans)
    return is_alike and not has_word and len(classes) == len(set(map(is_python, classes)))


def _tagged(r: Translator, classes: set[type], result: Scalar, *operands: Value) -> Value:
    """The result as Python's if all the operands are, and otherwise as NumPy's."""
    choices = [result._replace(cls=cls) for cls in sorted(classes, key=is_python)]
    if len(choices) == 1:
        return choices[0]
    tag = r.tag(choices[1])
    for operand in operands:
        for member in members(operand):
            if not is_python(member.cls):
                test = merging.is_member(r, operand, member)
                tag = r.b.emit("select_i", test, r.tag(choices[0]), tag)
    return Either(tag, tuple(choices))


def binary(r: Translator, symbol: str, a: Value, b: Value) -> Value:
    function = FUNCTIONS[symbol]
    if type(a) is type(b) is Scalar and None not in (a.constant, b.constant):
        is_modest = symbol not in ("**", "<<") or abs(b.constant) < 1024
        if is_modest and all(is_python(x.cls) for x in (a, b)):
            return r.adopt(rehearse_quietly(function, a.constant, b.constant))
    if integers.is_integer(a) and integers.is_integer(b):
        if (exact := integers.binary(r, symbol, a, b)) is not None:
            return exact
        if symbol == "**":
            a = convert(r, r.use(a), _FLOAT64)._replace(cls=float)
    a, b = r.use(a), r.use(b)
    pairs = itertools.product(*([x.cls for x in members(value)] for value in (a, b)))
    plans = {pair: _plan(symbol, *pair) for pair in pairs}
    if len(plans) > 1 and not _is_uniform(symbol, plans):
        return merging.dispatch(r, functools.partial(binary, r, symbol), a, b)
    pair, (cls, dtype) = next(iter(plans.items()))
    classes = {plan[0] for plan in plans.values()}
    by_python, by_numpy = any(map(is_python, classes)), not all(map(is_python, classes))
    if _needs_exact_ints(symbol, *pair):
        _require_exact(r, symbol, a, b)
    x, y = convert(r, a, dtype), convert(r, b, dtype)
    if symbol in COMPARISONS:
        result = _compare(r, symbol, x, y)
    elif dtype.kind in "biu":
        result = _on_integers(r, symbol, x, y, by_python)
    elif dtype.kind == "f":
        result = floats.on_reals(r, symbol, x.real, y.real, by_python, by_numpy)
    elif parts := floats.on_complex(r, symbol, x, y, (a, b), by_python):
        return Scalar(cls, *parts)
    else:
        result = None
    if result is None:
        return callouts.call(r, function, [a, b])
    return _tagged(r, classes, Scalar(cls, result), a, b)


def unary(r: Translator, function: Any, value: Value) -> Value:
    """`-x`, `+x`, `~x` and `abs(x)`"""
    if integers.is_integer(value) and function is not abs:
        start = r.number(-1 if function is operator.invert else 0)
        return binary(r, "+" if function is operator.pos else "-", start, value)
    value = r.use(value)
    if type(value) is Either:
        classes = {member.cls for member in value.members}
        if classes != {float, np.float64}:
            return merging.dispatch(r, functools.partial(unary, r, function), value)
        return _tagged(r, classes, unary(r, function, primary(value)), value)
    cls, dtype, emit = _result_class(function, value.cls), value.dtype, r.b.emit
    if function is operator.pos:
        return value
    if dtype.kind == "c" and function is abs:
        return Scalar(cls, floats.magnitude(r, value))
    if dtype.kind in "fc":
        name = "absolute" if function is abs else "negative"
        return Scalar(cls, *(emit(f"{name}_{x.kind}", x) for x in value.parts))
    if function is operator.invert:
        ones = 1 if dtype.kind == "b" else np.iinfo(dtype).max if dtype.kind == "u" else -1
        return Scalar(cls, emit("xor", value.real, ones))
    if function is abs and dtype.kind in "bu":
        return value._replace(cls=int) if value.cls is bool else value
    zero = Scalar(cls, r.b.zero)
    negated = _on_integers(r, "-", zero, value, is_python(cls))
    if function is abs:
        negated = emit("select_i", emit("less_i", value.real, 0), negated, value.real)
    return Scalar(cls, negated)


def extreme(r: Translator, symbol: str, values: list[Value]) -> Value:
    """`min` with "<" and `max` with ">": the first of equals, as the object that it is."""
    best, *others = map(r.use, values)
    for value in others:
        if not (is_number(best) and is_number(value)):
            raise Unsupported("min or max is given something other than numbers")
        best = merging.select(r, truth(r, binary(r, symbol, value, best)), value, best)
    return best
