"""The elementwise operations that C can spell with NumPy's bits."""

from __future__ import annotations

import functools

import numpy as np

from ...graph.arrays import DType
from ...ops.primitives import Cast, Elementwise, Loop, Where, is_numpys
from .text import STORED

# The operands whose infinities and NaNs show in the result.
CARRIES = {"add": 2, "subtract": 2, "multiply": 2, "divide": 1, "square": 1, "sqrt": 1}
OPAQUE = {1: "unsigned char", 2: "short", 4: "int", 8: "i64", 16: "ComplexD"}  # by size
_TYPES = {**STORED, "b1": "truth", "u8": "u64", "c8": "ComplexF", "c16": "ComplexD"}

_ORDERS = {"less": "<", "less_equal": "<=", "greater": ">", "greater_equal": ">="}
_ON_ALL = {
    **{"equal": "{0} == {1}", "not_equal": "{0} != {1}", "positive": "{0}", "logical_not": "!{0}"},
    **{"logical_and": "({0} != 0) & ({1} != 0)", "logical_or": "({0} != 0) | ({1} != 0)"},
    "logical_xor": "({0} != 0) ^ ({1} != 0)",
}
_ON_BOOLS = {
    **_ON_ALL,
    **{name: f"{{0}} {symbol} {{1}}" for name, symbol in _ORDERS.items()},
    **{"bitwise_and": "{0} & {1}", "bitwise_or": "{0} | {1}", "bitwise_xor": "{0} ^ {1}"},
    **{"maximum": "{0} > {1} ? {0} : {1}", "minimum": "{0} < {1} ? {0} : {1}"},
    **{"add": "{0} | {1}", "multiply": "{0} & {1}", "invert": "!{0}"},
}
_ON_INTS = {
    **_ON_BOOLS,
    **{"add": "(u64){0} + {1}", "subtract": "(u64){0} - {1}", "multiply": "(u64){0} * {1}"},
    **{"negative": "-(u64){0}", "square": "(u64){0} * {0}", "invert": "~{0}"},
    "absolute": "{0} < 0 ? -(u64){0} : (u64){0}",
    "sign": "({0} > 0) - ({0} < 0)",
    "clip": "({0} > {1} ? {0} : {1}) < {2} ? ({0} > {1} ? {0} : {1}) : {2}",
    "left_shift": "(u64){1} < 8 * sizeof {0} ? (u64){0} << {1} : 0",
    "right_shift": "(u64){1} < 8 * sizeof {0} ? {0} >> {1} : -({0} < 0)",
}
_ON_REALS = {
    **_ON_ALL,
    **{name: f"__builtin_is{name.replace('_', '')}({{0}}, {{1}})" for name in _ORDERS},
    **{"add": "{0} + {1}", "subtract": "{0} - {1}", "multiply": "{0} * {1}", "divide": "{0} / {1}"},
    **{"negative": "-{0}", "square": "{0} * {0}", "reciprocal": "1 / {0}", "isnan": "{0} != {0}"},
    **{"absolute": "__builtin_fabs{f}({0})", "sqrt": "__builtin_sqrt{f}({0})"},
    **{"floor": "__builtin_floor{f}({0})", "ceil": "__builtin_ceil{f}({0})"},
    "maximum": "__builtin_isgreater({0}, {1}) | ({0} != {0}) ? {0} : {1}",
    "minimum": "__builtin_isless({0}, {1}) | ({0} != {0}) ? {0} : {1}",
    "relu": "__builtin_islessequal({0}, 0) ? 0 : {0}",
    "relu_gradient": "__builtin_isgreater({1}, 0) ? {0} : 0",
}
_ON_COMPLEX = {
    "add": "{{{0}.real + {1}.real, {0}.imag + {1}.imag}}",
    "subtract": "{{{0}.real - {1}.real, {0}.imag - {1}.imag}}",
}


@functools.cache
def _prefers_second_zero() -> bool:
    """Which of two zeros `maximum` and `minimum` give is up to the processor."""
    zeros = (np.zeros(size, char) for size in (1, 3, 67) for char in "fd")
    return all(
        np.signbit(extreme(x, -x)).all() and not np.signbit(extreme(-x, x)).any()
        for x in zeros
        for extreme in (np.maximum, np.minimum)
    )


def c_type(dtype: DType) -> str | None:
    return _TYPES.get(dtype.str[1:])


def precondition(op: Elementwise, source: DType) -> str | None:
    """What must hold of `{0}` for a formula to be right. Tier 1 takes the other cases."""
    if not (isinstance(op, Cast) and source.kind == "f" and op.target.char in "bBhHilq"):
        return None
    limit = "0x1p63" if op.target.itemsize == 8 else "0x1p31"
    return f"__builtin_isless(__builtin_fabs{'f' * (source.itemsize == 4)}({{0}}), {limit}f)"


def formula(op: Elementwise, source: DType) -> str | None:
    """An expression of `{0}`, `{1}` and `{2}` with NumPy's bits, if there is one. `source` is the
    dtype of the first operand."""
    if isinstance(op, Where):
        return "{0} ? {1} : {2}"
    if isinstance(op, Cast):
        if source.kind == "c":
            return None
        if source.kind == "f" and op.target.kind in "iu":
            fits = precondition(op, source)
            return fits and f"({'i64' if op.target.itemsize == 8 else 'int'})({fits} ? {{0}} : 0)"
        if op.target.kind == "c":
            return "{{{0}, 0}}"
        return "{0} != 0" if op.target.kind == "b" else "{0}"
    if not (isinstance(op, Loop) and is_numpys(op.ufunc)):
        return None
    if len(set(op.ufunc.types[op.index].split("->")[0])) > 1:
        return None
    name = op.ufunc.__name__
    if source.kind != "f":
        return {"b": _ON_BOOLS, "c": _ON_COMPLEX}.get(source.kind, _ON_INTS).get(name)
    if name not in _ON_REALS or (name in ("maximum", "minimum") and not _prefers_second_zero()):
        return None
    return _ON_REALS[name].replace("{f}", "f" * (source.itemsize == 4))
