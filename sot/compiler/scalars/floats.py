"""Arithmetic on real and complex numbers, and the functions of `math`."""

from __future__ import annotations

import functools
import math
import os
from typing import Any

import numpy as np

from ..._cfast.machine.machine import math_function
from ..regions.language import Builder, Register
from .values import Scalar, is_python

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


def call_c(code: Builder, name: str, *args: Register) -> Register:
    kind = args[0].kind
    address = math_function(name + "f" * (kind == "f"))
    assert address is not None
    return code.emit(f"call{len(args)}_{kind}", code.address(address), *args)


def _require_finite(code: Builder, result: Register) -> Register:
    code.emit("require", code.emit(f"is_finite_{result.kind}", result))
    return result


def on_reals(
    code: Builder, symbol: str, x: Register, y: Register, by_python: bool, by_numpy: bool
) -> Register | None:
    emit, carried = code.emit, []
    if symbol in _PLAIN:
        if symbol == "/" and by_python and not y.value:
            emit("require", emit("not_equal_d", y, code.constant(0, "d")))
        result, carried = emit(f"{_PLAIN[symbol]}_{x.kind}", x, y), [x, y][: 1 + (symbol != "/")]
    elif symbol == "**":
        if y.value == 2 and x.kind == "d" and _pow_is_precise():
            result = emit("square_by_pow", code.address(math_function("pow") or 0), x)
            carried = [x]
        else:
            result = call_c(code, "pow", x, y)
        if by_python:
            _require_finite(code, result)
    elif x.kind == "d":
        result = emit(_DIVISIONS[symbol], x, y)
    else:
        return None
    return code.watch(result, *carried) if by_numpy else result


def _multiply(code: Builder, a: Any, b: Any) -> tuple[Register, Register]:
    kind, emit = a[0].kind, code.emit
    ac, bd, ad, bc = (
        emit(f"multiply_{kind}", a[i], b[j]) for i, j in ((0, 0), (1, 1), (0, 1), (1, 0))
    )
    return emit(f"subtract_{kind}", ac, bd), emit(f"add_{kind}", ad, bc)


def _with_a_real(code: Builder, symbol: str, a: Any, b: Any, first: bool) -> list[Register]:
    """`first` says that `a` is the real one."""
    name = f"{_PLAIN[symbol]}_d"
    imag = b[1] if first else a[1]
    if symbol == "*":
        imag = code.emit(name, imag, a[0] if first else b[0])
    elif symbol == "-" and first:
        imag = code.emit("negative_d", imag)
    return [code.emit(name, a[0], b[0]), imag]


def on_complex(
    code: Builder, symbol: str, x: Scalar, y: Scalar, given: tuple[Scalar, Scalar], by_python: bool
) -> Any:
    """The parts of the result, or None. `given` are the operands before they were converted."""
    a, b, emit, kind = x.parts, y.parts, code.emit, x.real.kind
    cls = complex if by_python else x.cls
    parts: Any
    if by_python and _KEEPS_REALS and symbol in "+-*" and not all(each.imag for each in given):
        return _with_a_real(code, symbol, a, b, not given[0].imag)
    if symbol in ("+", "-"):
        parts = [emit(f"{_PLAIN[symbol]}_{kind}", *pair) for pair in zip(a, b, strict=True)]
    elif symbol == "*" and _multiplies_plainly(cls):
        if not by_python and given[0].cls is complex:
            # This may go through NumPy's array loop, whose idle lanes add up the two parts.
            sizes = (emit(f"absolute_{kind}", part) for part in a)
            _require_finite(code, emit(f"add_{kind}", *sizes))
        parts = _multiply(code, a, b)
    elif symbol == "**" and y.constant == 2 and _multiplies_plainly(cls):
        parts, zero = _multiply(code, a, a), code.constant(0, kind)
        if by_python:
            parts = _multiply(code, (code.constant(1, kind), zero), parts)
        else:
            is_zero = emit("and", *(emit(f"equal_{kind}", part, zero) for part in a))
            parts = [emit(f"select_{kind}", is_zero, zero, part) for part in parts]
    else:
        return None
    if not by_python:
        return [code.watch(part, *a, *b) for part in parts]
    is_plain = symbol in ("+", "-") or (symbol == "*" and not _KEEPS_REALS)
    return parts if is_plain else [_require_finite(code, part) for part in parts]


def magnitude(code: Builder, value: Scalar) -> Register:
    assert value.imag is not None
    result = call_c(code, "hypot", value.real, value.imag)
    return _require_finite(code, result) if is_python(value.cls) else code.watch(result)


def math_call(code: Builder, name: str, *args: Register) -> Scalar:
    """`math` raises where the result is not finite, but for some arguments that are not."""
    result = code.emit("sqrt_d", *args) if name == "sqrt" else call_c(code, name, *args)
    is_nan = code.emit("not_equal_d", args[0], args[0]) if len(args) == 1 else code.zero
    code.emit("require", code.emit("or", code.emit("is_finite_d", result), is_nan))
    return Scalar(float, result)


def classify(code: Builder, name: str, x: Register) -> Register:
    """`isnan`, `isinf` or `isfinite`"""
    if name == "isinf":
        size = code.emit(f"absolute_{x.kind}", x)
        return code.emit(f"equal_{x.kind}", size, code.constant(np.inf, x.kind))
    if name == "isnan":
        return code.emit(f"not_equal_{x.kind}", x, x)
    return code.emit(f"is_finite_{x.kind}", x)
