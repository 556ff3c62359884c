"""Spells a region's instructions in C. Only numbers and our own names are ever written."""

from __future__ import annotations

import functools
import math
import re
from collections.abc import Callable

from ..._cfast.machine.machine import SHARED_TEXT
from ...graph.arrays import DType
from ..regions.language import OPERATIONS, Instruction, Register

TYPES = {"i": "i64", "d": "double", "f": "float"}
STORED = {"i1": "signed char", "u1": "unsigned char", "i2": "short", "u2": "unsigned short"}
STORED |= {"i4": "int", "u4": "unsigned", "i8": "i64", "f4": "float", "f8": "double"}
PRELUDE = re.sub(r"([;}]) (?=typedef|static|struct Run)", "\\1\n", SHARED_TEXT) + """
#ifdef __FP_FAST_FMA
enum { has_fma = 1 };
#else
enum { has_fma = 0 };
#endif
#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#define NOT_UNROLLED
#else
#define INDEPENDENT _Pragma("GCC ivdep")
#define NOT_UNROLLED _Pragma("GCC unroll 1")
#endif
typedef unsigned char truth;
typedef struct { float real, imag; } ComplexF;
typedef struct { double real, imag; } ComplexD;
enum { watches_underflow = 0 }; /* then tier 1 runs */
/* Whether two runs of numbers, each given by its ends, share no memory. */
static inline int lie_apart(char *a, char *b, char *c, char *d) {
    return (a > b ? a : b) + 8 <= (c < d ? c : d) || (c > d ? c : d) + 8 <= (a < b ? a : b);
}
/* Has a number computed by now. */
#define finish(x) { volatile __typeof__(x) kept = x; }
/* Whether an error's flag is up, once all the stores so far are done. */
static inline i64 has_raised(Run *run) {
#ifdef __x86_64__
    unsigned status;
    __asm__ volatile("stmxcsr %0" : "=m"(status) : : "memory");
    if (__builtin_expect(!(status & 13), 1)) return 0;
#endif
    return run->raised(run);
}
/* A choice that cannot be turned back into a branch, with each number computed in its arm. */
#define BLEND(T, real, whole) static inline real blend_##T(i64 test, real yes, real no) { \\
    union { real x; whole bits; } a = {yes}, b = {no}; \\
    b.bits ^= (a.bits ^ b.bits) & -(whole)(test != 0); \\
    return b.x; }
BLEND(d, double, u64)
BLEND(f, float, unsigned)
static inline i64 blend_i(i64 test, i64 yes, i64 no) {
#ifdef __x86_64__
    __asm__("test %1, %1; cmovnz %2, %0" : "+r"(no) : "r"(test), "r"(yes) : "cc");
    return no;
#endif
    return test ? yes : no;
}
/* The top bit says whether the number is infinite or a NaN. */
static inline u64 flaw_d(double x) {
    return ((union { double x; u64 bits; }){x}.bits & 0x7ffULL << 52) + (1ULL << 52);
}
static inline unsigned flaw_f(float x) {
    return ((union { float x; unsigned bits; }){x}.bits & 0xffU << 23) + (1U << 23);
}
"""  # fmt: skip
FLAWS = "u64 flaws_d = 0; unsigned flaws_f = 0;"
ANY_FLAW = "(flaws_d >> 63 | flaws_f >> 31)"

Names = Callable[[Register], str]


def check(dtype: DType, value: str) -> str:
    kind, parts = dtype.char.lower(), (".real", ".imag") if dtype.kind == "c" else ("",)
    return " ".join(f"flaws_{kind} |= flaw_{kind}({value}{part});" for part in parts)


def literal(value: float, kind: str) -> str:
    if kind == "i":
        return f"(i64){int(value) % 2**64:#x}ULL" if abs(value) >= 2**31 else f"({int(value)}LL)"
    if math.isfinite(value):
        return f"(({TYPES[kind]}){float(value).hex()})"
    sign = "-" if math.copysign(1, value) < 0 else ""
    return f"(({TYPES[kind]}){sign}" + (
        "__builtin_inf())" if math.isinf(value) else '__builtin_nan(""))'
    )


def name(register: Register) -> str:
    return repr(register) if register.value is None else literal(register.value, register.kind)


def slot(register: Register) -> str:
    return f"slots[{register.number}].{register.kind}"


def address(access: Instruction, names: Names = name) -> str:
    return f"((char *){names(access.args[0])} + {names(access.args[1])})"


def place(access: Instruction, names: Names = name) -> str:
    return f"*({STORED[access.name[-2:]]} *){address(access, names)}"


@functools.cache
def _template(operation: str) -> str:
    body = OPERATIONS[operation].body.replace("{", "{{").replace("}", "}}")
    body = re.sub(r"\b([A-F])\.[idf]\b", lambda found: f"{{{ord(found[1]) - ord('A')}}}", body)
    return re.sub(r"OUT\.\w", "{out}", body).replace("JUMP", "goto {label}")


def spell(line: Instruction, label: str = "", names: Names = name) -> str:
    out = names(line.out) if line.out else ""
    return _template(line.name).format(*map(names, line.args), out=out, label=label)
