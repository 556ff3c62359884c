"""Finds the system's C compiler, and holds it to exact arithmetic."""

from __future__ import annotations

import contextlib
import functools
import os
import platform
import shlex
import shutil
import sys

# Results must match NumPy's in every bit: no fused multiply-add, and none of the fast math that
# `CC` may ask for.
FLAGS = ["-O3", "-fno-fast-math", "-fno-unsafe-math-optimizations", "-ffp-contract=off"]
FLAGS += ["-fno-math-errno", "-fno-strict-aliasing", "-fPIC", "-shared"]
FLAGS += ["-w", "-pipe", "-fno-tree-slp-vectorize"]  # packing numbers lengthens a recurrence
if platform.machine() == "x86_64":
    FLAGS += ["-march=native", "-mprefer-vector-width=512"]
else:
    FLAGS += ["-mcpu=native"]

# A wrapper can add flags after ours, and a compiler can have other defaults. So each library has
# this function, in which every line is false if one liberty has been taken.
SELF_TEST = """
int is_exact(void) {
    static volatile double numbers[] = {
        0.1, 5, 1e30, 1 + 0x1p-30, 1 + 0x1p-29, 0, 0x1.aaaaaaaaaaaabp0, __builtin_nan(""),
    };
    const double five = numbers[1], huge = numbers[2], a = numbers[3], nan = numbers[7];
    const double a_squared = numbers[4], nothing = numbers[5];
    volatile double kept[] = {(five + huge) - huge, a * a - a_squared, five / 3, -nothing + 0.0};
    union { double number; long long bits; } zero = {kept[3]}, tenth = {numbers[0]};
    return kept[0] == 0                             /* sums keep their order */
        && kept[1] == 0                             /* a product is rounded before it is added */
        && kept[2] == numbers[6]                    /* division is not by the reciprocal */
        && zero.bits == 0                           /* zeros have signs */
        && tenth.bits == 0x3FB999999999999ALL       /* constants are doubles */
        && nan != nan;                              /* there are NaNs */
}
"""


def find_compiler() -> list[str] | None:
    """The command that `CC` names, if it is set, or else the first of the usual ones."""
    return _find(os.environ.get("CC", ""), os.environ.get("PATH"))


@functools.cache
def _find(chosen: str, path: str | None) -> list[str] | None:
    try:
        candidates = [shlex.split(chosen)] if chosen.strip() else [["cc"], ["gcc"], ["clang"]]
    except ValueError:
        return None
    for name, *arguments in candidates:
        if found := shutil.which(name, path=path):
            return [os.path.abspath(found), *arguments]
    return None


@functools.cache
def _processor() -> str:
    """What `-march=native` would look at."""
    wanted = (
        "vendor_id",
        "cpu family",
        "model",
        "flags",
        "Features",
        "CPU implementer",
        "CPU part",
    )
    lines = []
    with contextlib.suppress(OSError), open("/proc/cpuinfo") as info:
        while (line := info.readline()).strip():
            lines += [line] * line.startswith(wanted)
    return "".join(lines) or platform.node()


def identity(compiler: list[str]) -> str:
    """All that decides what a source compiles to, found without running anything."""
    file = os.stat(compiler[0])
    build = os.path.realpath(compiler[0]), file.st_size, file.st_mtime_ns
    return repr((compiler[1:], build, FLAGS, sys.platform, platform.machine(), _processor()))
