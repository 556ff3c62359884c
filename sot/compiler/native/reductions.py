"""The C of a reduction in a nest. Each is what comes before its elements, with each, and after."""

from __future__ import annotations

from typing import NamedTuple

import numpy as np

from ...graph.arrays import DType
from . import text
from .formulas import c_type, formula
from .nests import Operation

LONGEST_SUM = 2048  # beyond this a kernel does as well

PRELUDE = "".join(
    f"""
/* In NumPy's order. */
static inline {real} leaf_{real}(const {real} *x, i64 n) {{
    {real} sum = -0.0;
    i64 i = 0;
    if (n >= 8) {{
        typedef {real} Eight __attribute__((vector_size(8 * sizeof({real})), aligned(1)));
        Eight r = *(const Eight *)x;
        for (i = 8; i + 8 <= n; i += 8) r += *(const Eight *)(x + i);
        r += (Eight){{r[1], r[0], r[3], r[2], r[5], r[4], r[7], r[6]}};
        r += (Eight){{r[2], r[3], r[0], r[1], r[6], r[7], r[4], r[5]}};
        sum = r[0] + r[4];
    }}
    for (int rest = 0; rest < (n & 7); rest++) sum += x[i + rest];
    return sum;
}}
static {real} tree_{real}(const {real} *x, i64 n);
static inline {real} sum_{real}(const {real} *x, i64 n) {{
    return n <= 128 ? leaf_{real}(x, n) : tree_{real}(x, n);
}}
static {real} tree_{real}(const {real} *x, i64 n) {{
    return sum_{real}(x, n / 16 * 8) + sum_{real}(x + n / 16 * 8, n - n / 16 * 8);
}}"""
    for real in ("float", "double")
)


class Fold(NamedTuple):
    before: list[str]
    each: list[str]
    after: list[str]


def is_float_sum(reduction: Operation) -> bool:
    return reduction.op.loop.ufunc is np.add and reduction.dtypes[0].kind == "f"


def _identity(ufunc: np.ufunc, dtype: DType) -> str:
    if ufunc.identity is not None or dtype.kind == "b":
        return str(int(ufunc.identity or ufunc is np.minimum))
    if dtype.kind == "f":
        return text.literal(np.inf if ufunc is np.minimum else -np.inf, dtype.char)
    return text.literal(np.iinfo(dtype).max if ufunc is np.minimum else np.iinfo(dtype).min, "i")


def is_simple(reduction: Operation) -> bool:
    loop, dtype = reduction.op.loop, reduction.dtypes[0]
    if dtype.kind == "f" and loop.ufunc not in (np.add, np.maximum, np.minimum):
        return False
    return dtype.kind != "c" and formula(loop, dtype) is not None


def in_turn(reduction: Operation, total: str) -> Fold:
    """One element after another, into what `total` spells."""
    loop, dtype = reduction.op.loop, reduction.dtypes[0]
    combined = (formula(loop, dtype) or "").format("so_far", f"v{reduction.values[0]}")
    each = f"{{ {c_type(dtype)} so_far = {total}; {total} = {combined}; }}"
    check = [text.check(dtype, total)] * (reduction.can_warn and dtype.kind == "f")
    return Fold([f"{total} = {_identity(loop.ufunc, dtype)};"], [each], check)


def along_row(reduction: Operation, result: str, index: str, count: str, row: str | None) -> Fold:
    """Of `count` elements. `row` spells their address, if they lie side by side already."""
    dtype, (value, name) = reduction.dtypes[0], (f"v{x}" for x in reduction.values)
    kind = c_type(dtype)
    if dtype.kind != "f":
        fold = in_turn(reduction, name)
        return Fold([f"{kind} {name};", *fold.before], fold.each, [f"{result} = {name};"])
    if not is_float_sum(reduction):
        return _float_extreme(reduction, value, name, result)
    after = [f"{kind} {name}_sum = 0 + sum_{kind}({row or name}, {count});"]
    after += [f"{result} = {name}_sum;", text.check(dtype, f"{name}_sum") * reduction.can_warn]
    if row:
        return Fold([], [], after)
    return Fold([f"{kind} {name}[{LONGEST_SUM}];"], [f"{name}[{index}] = {value};"], after)


def _float_extreme(reduction: Operation, value: str, best: str, result: str) -> Fold:
    """As ints, which a compiler compares in vectors. Where a NaN or the sign of a zero could
    decide, tier 1 does it instead."""
    real, is_min = reduction.dtypes[0], reduction.op.loop.ufunc is np.minimum
    whole = np.dtype(f"i{real.itemsize}")
    kind, top, infinity = c_type(whole), np.iinfo(whole).max, np.array(np.inf, real).view(whole)
    cell = f"union {{ {c_type(real)} x; {kind} bits; }}"
    each = [
        f"{{ {kind} key = (({cell}){{{value}}}).bits;",
        f"{best}_doubts |= ((key & {top}) > {infinity}) | (key == -{top} - 1);",
        f"key ^= key >> {8 * real.itemsize - 1} & {top};",
        f"{best} = key {'<' if is_min else '>'} {best} ? key : {best}; }}",
    ]
    after = [
        f"failed |= {best}_doubts;",
        f"{result} = (({cell}){{.bits = {best} < 0 ? {best} ^ {top} : {best}}}).x;",
    ]
    return Fold([f"{kind} {best} = {'' if is_min else '-'}{top}, {best}_doubts = 0;"], each, after)
