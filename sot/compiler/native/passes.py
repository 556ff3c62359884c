"""The C of a pass whose operations are all simple: one loop nest, with nothing stored between."""

from __future__ import annotations

import functools
from collections.abc import Iterator, Sequence
from typing import Any

import numpy as np

from ...graph.arrays import DType
from ...ops.primitives import Cast, Elementwise, Loop, Where
from ..regions.language import Register
from ..regions.services import Elements, Expression, Pass, Step
from . import text
from .analysis import CARRIES

TYPES = {"b1": "unsigned char", "f4": "float", "f8": "double", "i8": "i64", "u8": "u64"}
TYPES |= {"i1": "signed char", "i2": "short", "i4": "int"}
TYPES |= {"u1": "unsigned char", "u2": "unsigned short", "u4": "unsigned"}
_LONGEST_SUM = 2048  # beyond this a kernel does as well

PRELUDE = "".join(
    f"""
/* In NumPy's order. */
static {real} sum_{real}(const {real} *x, i64 n) {{
    if (n > 128) return sum_{real}(x, n / 16 * 8) + sum_{real}(x + n / 16 * 8, n - n / 16 * 8);
    {real} sum = -0.0;
    i64 i = 0;
    if (n >= 8) {{
        typedef {real} Eight __attribute__((vector_size(8 * sizeof({real})), aligned(1)));
        Eight r = *(const Eight *)x;
        for (i = 8; i + 8 <= n; i += 8) r += *(const Eight *)(x + i);
        sum = ((r[0] + r[1]) + (r[2] + r[3])) + ((r[4] + r[5]) + (r[6] + r[7]));
    }}
    for (; i < n; i++) sum += x[i];
    return sum;
}}"""
    for real in ("float", "double")
)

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
    return TYPES.get(dtype.str[1:])


def formula(op: Elementwise, source: DType) -> str | None:
    """An expression of `{0}`, `{1}` and `{2}` with NumPy's bits, if there is one. `source` is the
    dtype of the first operand."""
    if isinstance(op, Where):
        return "{0} ? {1} : {2}"
    if isinstance(op, Cast):
        if source.kind == "f" and op.target.kind in "iu":
            return None
        return "{0} != 0" if op.target.kind == "b" else "{0}"
    if not isinstance(op, Loop) or len(set(op.ufunc.types[op.index].split("->")[0])) > 1:
        return None
    name = op.ufunc.__name__
    if source.kind != "f":
        return (_ON_BOOLS if source.kind == "b" else _ON_INTS).get(name)
    if name not in _ON_REALS or (name in ("maximum", "minimum") and not _prefers_second_zero()):
        return None
    return _ON_REALS[name].replace("{f}", "f" * (source.itemsize == 4))


def _value(register: Register) -> str:
    return text.slot(register) if register.value is None else text.name(register)


class _Writer:
    def __init__(self, work: Pass) -> None:
        self.work, self.axes = work, range(len(work.shape))
        parts: list[Expression] = [*work.sources, *work.steps]
        self.names = {part: f"v{number}" for number, part in enumerate(parts)}
        self.head = [text.FLAWS, *(f"i64 n{i} = {_value(n)};" for i, n in enumerate(work.shape))]

    def _place(self, name: str, array: Elements, strides: Sequence[str]) -> str:
        self.head.append(
            f"char *{name} = (char *){_value(array.address)} + {_value(array.offset)};"
        )
        self.head += [f"i64 {name}_{axis} = {stride};" for axis, stride in enumerate(strides)]
        offset = "".join(f" + i{axis} * {name}_{axis}" for axis in range(len(strides)))
        return f"*({c_type(array.dtype)} *)({name}{offset})"

    def _read(self, source: Elements) -> Iterator[str]:
        name, kind = self.names[source], source.dtype.kind
        is_one = all(stride.value == 0 for stride in source.strides)
        if source.constant is not None:
            value = text.literal(source.constant, source.dtype.char if kind == "f" else "i")
        else:
            value = self._place(
                f"p{name}", source, [] if is_one else [*map(_value, source.strides)]
            )
        line = f"{c_type(source.dtype)} {name} = {value}{' != 0' * (kind == 'b')};"
        if is_one:
            self.head.append(line)
        else:
            yield line

    def _element(self) -> list[str]:
        lines = [line for source in self.work.sources for line in self._read(source)]
        unchecked: dict[Expression, None] = {}
        for step in self.work.steps:
            spelt = formula(step.op, step.operands[0].dtype) or ""
            operands = (self.names[operand] for operand in step.operands)
            lines.append(f"{c_type(step.dtype)} {self.names[step]} = {spelt.format(*operands)};")
            if step.can_warn:
                for operand in step.operands[: CARRIES.get(repr(step.op), 0)]:
                    unchecked.pop(operand, None)
                unchecked[step] = None
        return lines + [_check(x.dtype, self.names[x]) for x in unchecked]

    def _nest(self, axes: Sequence[int], body: list[str]) -> list[str]:
        for axis in reversed(axes):
            start, end = ("first", "last") if axis == 0 else ("0", f"n{axis}")
            hint = ["#pragma GCC ivdep"] * (axis == self.axes[-1] and not self.work.reduction)
            body = [
                *hint,
                f"for (i64 i{axis} = {start}; i{axis} < {end}; i{axis}++) {{",
                *body,
                "}",
            ]
        return body

    def elementwise(self) -> list[str]:
        work = self.work
        strides = [*map(_value, work.result.strides)]
        if work.target and work.target.strides[-1].value == work.result.dtype.itemsize:
            strides[-1] = _value(work.target.strides[-1])  # as it is when it is staged, too
        store = f"{self._place('out', work.result, strides)} = {self.names[work.expression]};"
        return self._nest(self.axes, [*self._element(), store])

    def _count(self, axes: Sequence[int]) -> str:
        return " * ".join(f"n{axis}" for axis in axes) or "1"

    def reduction(self, combine: str, start: str) -> list[str]:
        work, dtype = self.work, self.work.result.dtype
        (first, last), kind = work.reduced, c_type(dtype)
        outer, reduced, inner = self.axes[:first], self.axes[first:last], self.axes[last:]
        kept = [*outer, *inner]
        strides = [
            f"{self._count([x for x in kept if x > axis])} * {dtype.itemsize}"
            if axis in kept
            else "0"
            for axis in self.axes
        ]
        result, value = self._place("out", work.result, strides), self.names[work.expression]
        self.head += [f"i64 i{axis} = 0;" for axis in reduced]
        element, is_float_sum = self._element(), work.kind == "sums" and dtype.kind == "f"
        check = [_check(dtype, result)] * is_float_sum
        if inner:  # of one element NumPy would see no such axes, and add in another order
            self.head.append(f"if ({self._count(inner)} == 1) return 2;")
            step = [
                *element,
                f"{kind} total = {result}; {result} = {combine.format('total', value)};",
            ]
            body = self._nest(inner, [f"{result} = {start};"]) + self._nest(
                [*reduced, *inner], step
            )
            return self._nest(outer, body + self._nest(inner, check))
        if is_float_sum:
            self.head.append(f"if ({self._count(reduced)} > {_LONGEST_SUM}) return 2;")
            self.head.append(f"{kind} terms[{_LONGEST_SUM}];")
            body = ["i64 n = 0;", *self._nest(reduced, [*element, f"terms[n++] = {value};"])]
            return self._nest(outer, [*body, f"{result} = 0 + sum_{kind}(terms, n);", *check])
        if dtype.kind == "f":
            return self._nest(outer, self._float_extreme(reduced, element, value, result))
        step = [*element, f"total = {combine.format('total', value)};"]
        body = [f"{kind} total = {start};", *self._nest(reduced, step), f"{result} = total;"]
        return self._nest(outer, body)

    def _float_extreme(self, axes: Sequence[int], element: list[str], value: str, to: str) -> Any:
        """As ints, which a compiler compares in vectors. Where a NaN or the sign of a zero could
        decide, the kernel does it instead."""
        assert self.work.reduction is not None
        real = self.work.result.dtype
        whole, is_min = np.dtype(f"i{real.itemsize}"), self.work.reduction.loop.ufunc is np.minimum
        kind, top = c_type(whole), np.iinfo(whole).max
        cell = f"union {{ {c_type(real)} x; {kind} bits; }}"
        step = [
            f"{kind} key = (({cell}){{{value}}}).bits;",
            f"doubts |= ((key & {top}) > infinity) | (key == -{top} - 1);",
            f"key ^= key >> {8 * real.itemsize - 1} & {top};",
            f"best = key {'<' if is_min else '>'} best ? key : best;",
        ]
        return [
            f"{kind} best = {'' if is_min else '-'}{top}, doubts = 0;",
            f"const {kind} infinity = {np.array(np.inf, real).view(whole)};",
            *self._nest(axes, element + step),
            "if (doubts) return 2;",
            f"{to} = (({cell}){{.bits = best < 0 ? best ^ {top} : best}}).x;",
        ]


def _check(dtype: DType, value: str) -> str:
    return f"flaws_{dtype.char} |= flaw_{dtype.char}({value});"


def _identity(ufunc: np.ufunc, dtype: DType) -> str:
    if ufunc.identity is not None or dtype.kind == "b":
        return str(int(ufunc.identity or ufunc is np.minimum))
    if dtype.kind == "f":
        return text.literal(np.inf if ufunc is np.minimum else -np.inf, dtype.char)
    return text.literal(np.iinfo(dtype).max if ufunc is np.minimum else np.iinfo(dtype).min, "i")


def _is_simple(step: Step) -> bool:
    is_checkable = step.dtype.kind == "f" or not step.can_warn
    return is_checkable and formula(step.op, step.operands[0].dtype) is not None


def write(name: str, work: Pass) -> str | None:
    """A `SotRowsFunction`, or None if the pass is left to its kernel."""
    parts: list[Expression] = [*work.sources, *work.steps, work.result]
    if not (all(c_type(part.dtype) for part in parts) and all(map(_is_simple, work.steps))):
        return None
    writer, dtype = _Writer(work), work.result.dtype
    if work.reduction is None:
        body = writer.elementwise()
    elif combine := formula(work.reduction.loop, dtype):
        body = writer.reduction(combine, _identity(work.reduction.loop.ufunc, dtype))
    else:
        return None
    opening = f"int {name}(const Slot *slots, i64 first, i64 last) {{"
    return "\n".join([opening, *writer.head, *body, f"return {text.ANY_FLAW};", "}"])
