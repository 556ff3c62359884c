"""Arithmetic on real and complex numbers, and the functions of `math`."""

from __future__ import annotations

import functools
import math
import os
from typing import TYPE_CHECKING, Any

import numpy as np

from ..._cfast.machine.machine import math_function
from ...compiler.regions.language import Register
from .values import Scalar, Value, is_python, members

if TYPE_CHECKING:
    from .translator import Translator

_PLAIN = {"+": "add", "-": "subtract", "*": "multiply", "/": "divide"}
_DIVISIONS = {"//": "real_floor_divide", "%": "real_modulo"}
# From 3.14 on, Python does not make a complex number of a real operand, and mends a product's NaNs.
_KEEPS_REALS = math.copysign(1, (complex(0, -0.0) + 0.0).imag) < 0


@functools.cache
def _pow_is_precise() -> bool:
    """glibc states the error of its `pow` from 2.28 on, which `squares_plainly` rests on."""
    try:
        name, version = (os.confstr("CS_GNU_LIBC_VERSION") or "").split()
        return name == "glibc" and tuple(map(int, version.split(".")[:2])) >= (2, 28)
    except (ValueError, OSError):
        return False


@functools.cache
def _multiplies_plainly(cls: type) -> bool:
    """Some builds fuse the multiplications of complex numbers with their additions."""
    part = float if cls is complex else type(cls(0).real)
    x, y = part(1 / 3), part(0.7)
    return bool((cls(complex(x, y)) * cls(complex(y, x))).real == 0)


def call_c(r: Translator, name: str, *args: Register) -> Register:
    kind = args[0].kind
    address = math_function(name + "f" * (kind == "f"))
    assert address is not None
    return r.b.emit(f"call{len(args)}_{kind}", r.b.address(address), *args)


def _require_finite(r: Translator, result: Register) -> Register:
    r.b.emit("require", r.b.emit(f"is_finite_{result.kind}", result))
    return result


def on_reals(
    r: Translator, symbol: str, x: Register, y: Register, by_python: bool, by_numpy: bool
) -> Register | None:
    emit, carried = r.b.emit, []
    if symbol in _PLAIN:
        if symbol == "/" and by_python and not y.value:
            emit("require", emit("not_equal_d", y, r.b.constant(0, "d")))
        result, carried = emit(f"{_PLAIN[symbol]}_{x.kind}", x, y), [x, y][: 1 + (symbol != "/")]
    elif symbol == "**":
        if y.value == 2 and x.kind == "d" and _pow_is_precise():
            result = emit("square_by_pow", r.b.address(math_function("pow") or 0), x)
            carried = [x]
        else:
            result = call_c(r, "pow", x, y)
        if by_python:
            _require_finite(r, result)
    elif x.kind == "d":
        result = emit(_DIVISIONS[symbol], x, y)
    else:
        return None
    return r.b.watch(result, *carried) if by_numpy else result


def _multiply(r: Translator, a: Any, b: Any) -> tuple[Register, Register]:
    kind, emit = a[0].kind, r.b.emit
    ac, bd, ad, bc = (
        emit(f"multiply_{kind}", a[i], b[j]) for i, j in ((0, 0), (1, 1), (0, 1), (1, 0))
    )
    return emit(f"subtract_{kind}", ac, bd), emit(f"add_{kind}", ad, bc)


def _with_a_real(r: Translator, symbol: str, a: Any, b: Any, first: bool) -> list[Register]:
    """`first` says that `a` is the real one."""
    name = f"{_PLAIN[symbol]}_d"
    imag = b[1] if first else a[1]
    if symbol == "*":
        imag = r.b.emit(name, imag, a[0] if first else b[0])
    elif symbol == "-" and first:
        imag = r.b.emit("negative_d", imag)
    return [r.b.emit(name, a[0], b[0]), imag]


def on_complex(
    r: Translator, symbol: str, x: Scalar, y: Scalar, given: tuple[Value, Value], by_python: bool
) -> Any:
    """The parts of the result, or None. `given` are the operands before they were converted."""
    a, b, emit, kind = x.parts, y.parts, r.b.emit, x.real.kind
    cls = complex if by_python else x.cls
    parts: Any
    if by_python and _KEEPS_REALS and symbol in "+-*" and not all(each.imag for each in given):
        return _with_a_real(r, symbol, a, b, not given[0].imag)
    if symbol in ("+", "-"):
        parts = [emit(f"{_PLAIN[symbol]}_{kind}", *pair) for pair in zip(a, b, strict=True)]
    elif symbol == "*" and _multiplies_plainly(cls):
        if not by_python and any(each.cls is complex for each in members(given[0])):
            # This may go through NumPy's array loop, whose idle lanes add up the two parts.
            sizes = (emit(f"absolute_{kind}", part) for part in a)
            _require_finite(r, emit(f"add_{kind}", *sizes))
        parts = _multiply(r, a, b)
    elif symbol == "**" and y.constant == 2 and _multiplies_plainly(cls):
        parts, zero = _multiply(r, a, a), r.b.constant(0, kind)
        if by_python:
            parts = _multiply(r, (r.b.constant(1, kind), zero), parts)
        else:
            is_zero = emit("and", *(emit(f"equal_{kind}", part, zero) for part in a))
            parts = [emit(f"select_{kind}", is_zero, zero, part) for part in parts]
    else:
        return None
    if not by_python:
        return [r.b.watch(part, *a, *b) for part in parts]
    is_plain = symbol in ("+", "-") or (symbol == "*" and not _KEEPS_REALS)
    return parts if is_plain else [_require_finite(r, part) for part in parts]


def magnitude(r: Translator, value: Scalar) -> Register:
    assert value.imag is not None
    result = call_c(r, "hypot", value.real, value.imag)
    return _require_finite(r, result) if is_python(value.cls) else r.b.watch(result)


def math_call(r: Translator, name: str, *args: Register) -> Scalar:
    """`math` raises where the result is not finite, but for some arguments that are not."""
    result = r.b.emit("sqrt_d", *args) if name == "sqrt" else call_c(r, name, *args)
    is_nan = r.b.emit("not_equal_d", args[0], args[0]) if len(args) == 1 else r.b.zero
    r.b.emit("require", r.b.emit("or", r.b.emit("is_finite_d", result), is_nan))
    return Scalar(float, result)


def classify(r: Translator, name: str, x: Register) -> Register:
    """`isnan`, `isinf` or `isfinite`"""
    if name == "isinf":
        size = r.b.emit(f"absolute_{x.kind}", x)
        return r.b.emit(f"equal_{x.kind}", size, r.b.constant(np.inf, x.kind))
    if name == "isnan":
        return r.b.emit(f"not_equal_{x.kind}", x, x)
    return r.b.emit(f"is_finite_{x.kind}", x)
