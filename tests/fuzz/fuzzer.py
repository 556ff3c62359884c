"""Runs a random program plain and translated, and compares all that can be seen of the two."""

import collections
import contextlib
import re
import sys
import warnings
from random import Random
from typing import NamedTuple

import numpy as np

import sot
from sot import _events
from sot.opcode_executor.library.registry import handles
from tests.fuzz.generator import MAX_GROWTH, make_program, new_scope
from tests.fuzz.inputs import make_calls
from tests.ops.conditions import CONDITIONS, first_difference
from tests.support import bits, clone, reasons

_CORNER = 150
_ticks = collections.Counter()


class Case(NamedTuple):
    source: str
    calls: list  # of a condition and the arguments


class Tally(NamedTuple):
    """How often array statements ran, and how often inside plans."""

    statements: int
    in_plans: int
    rounded: int  # calls that differed only as NumPy's own complex products do between layouts


def tick(line):
    _ticks[line] += 1


handles(tick)(lambda t, line: None)  # so it counts only where Python runs the program


def _function(source, tick=tick):
    scope = new_scope(tick=tick)
    exec(compile(source, "<program>", "exec"), scope)
    return scope["program"]


def _fits_in_memory(source, args):
    """Tries a corner of each argument, to see whether broadcasting squares a long axis."""
    corners = [array[(*[slice(_CORNER)] * array.ndim, ...)].copy() for array in args[:-2]]
    limit = MAX_GROWTH * max(_CORNER, *(corner.size for corner in corners))

    def measure(line):
        values = sys._getframe(1).f_locals.values()
        if any(isinstance(value, np.ndarray) and value.size > limit for value in values):
            raise SystemExit

    try:
        _observe(_function(source, measure), "ignore", (*corners, *args[-2:]))
    except SystemExit:
        return False
    return True


def make_case(scale, seed):
    random = Random(f"{scale} {seed}")
    first, *others = make_calls(random, scale, 3)
    source = make_program(random, first, random.randint(2, 10))
    calls = [first, *(x for x in others if scale == "small" or _fits_in_memory(source, x))]
    odd = random.choice(["default", "ignore", *CONDITIONS])
    return Case(source, [(random.choice(["default", "ignore", odd]), args) for args in calls])


def without_ticks(case):
    """A loop that counts its turns in Python cannot be captured as a loop."""
    return case._replace(source=re.sub(r"; tick\(\d+\)", "", case.source))


def _describe(value, arrays):
    """With the bits of each array apart from the rest, in `arrays`."""
    if isinstance(value, tuple | list):
        return type(value), [_describe(item, arrays) for item in value]
    if not isinstance(value, np.ndarray | np.generic):
        return type(value), str(value)
    array = np.asarray(value)
    steps = [s for s, n in zip(array.strides, array.shape, strict=True) if n > 1 and array.size]
    sharing = [other is array or 2 * np.shares_memory(other, array) for other in arrays]
    arrays.append(array)
    return type(value), array.dtype.char, array.shape, steps, array.flags.writeable, sharing


def _observe(function, condition, args, draws=False):
    args, log, arrays, settings = clone(args, {}), [], [], dict(CONDITIONS[condition])
    if "call" in settings:
        settings["call"] = lambda *error: log.append(error)
    rng = np.random.default_rng(1) if draws else np.random
    if draws:
        np.random.seed(2)
    with warnings.catch_warnings(record=True) as caught, np.errstate(**settings):
        warnings.simplefilter("error" if condition == "error filter" else "always")
        try:
            outcome = function(*args, log, rng)
        except Exception as error:
            outcome = error
    seen = {
        "arguments, log and outcome": _describe((args, log, outcome), arrays),
        "warnings": [(w.filename, w.lineno, w.category, str(w.message)) for w in caught],
        "next draws": draws and (rng.random(), np.random.random()),
    }
    return seen, arrays


def _has_complex_numbers(case):
    arrays = [array for _, args in case.calls for array in args[:-2]]
    return "complex" in case.source or any(array.dtype.kind == "c" for array in arrays)


def _is_rounding(expected, actual):
    """NumPy multiplies complex numbers with or without FMA, depending on how they lie."""
    with np.errstate(all="ignore"):
        scale = np.abs(expected[np.isfinite(expected)]).max(initial=1)
        return expected.dtype.kind in "fc" and np.allclose(actual, expected, 0, 1e-5 * scale, True)


def _is_from_strides(expected, actual, arrays):
    """With some strides, NumPy multiplies a complex infinity by the zeros that fill a vector.

    It multiplies a reversed array without FMA, and then a partial product can overflow.
    """
    excused = {"invalid value encountered in multiply"}
    if any(array.dtype.kind == "c" and min(array.strides, default=0) < 0 for array in arrays):
        excused.add("overflow encountered in multiply")
    plain, translated = ([w for w in each if w[-1] not in excused] for each in (expected, actual))
    return plain == translated


def check(case):
    """Raises AssertionError at a difference."""
    plain = _function(case.source)
    translated, draws = (
        sot.symbolic_translate(plain),
        "random" in case.source or "rng." in case.source,
    )
    _events.recent.clear()
    counts, rounded = [collections.Counter(), collections.Counter()], 0
    for number, (condition, args) in enumerate(case.calls):
        results = []
        for function, count in zip((plain, translated), counts, strict=True):
            _ticks.clear()
            results.append(_observe(function, condition, args, draws))
            count.update(_ticks)
        (expected, ours), (actual, theirs) = results
        where = f"in call {number}, under {condition!r}"
        is_complex, warned = _has_complex_numbers(case), (expected["warnings"], actual["warnings"])
        if is_complex and warned[0] != warned[1] and _is_from_strides(*warned, args[:-2]):
            actual["warnings"], rounded = warned[0], 1
        for aspect, value in expected.items():
            assert actual[aspect] == value, f"{aspect} differ {where} " + first_difference(
                value, actual[aspect]
            )
        for place, (a, b) in enumerate(zip(ours, theirs, strict=True)):
            if a.tobytes() != b.tobytes() and bits(a) != bits(b):
                assert is_complex and _is_rounding(a, b), f"array {place} {where}\n{a!r}\n{b!r}"
                rounded = 1
    assert not reasons("internal_errors"), reasons("internal_errors")[0]
    # Python runs one operation at a break, which the count after it would miss.
    broken = {event.line for event in _events.recent if event.counter == "graph_breaks"}
    total, in_python = counts
    in_plans = sum(count - in_python[line] for line, count in total.items() if line not in broken)
    return Tally(total.total(), in_plans, rounded)


def fails(case):
    with contextlib.suppress(SyntaxError):
        try:
            check(case)
        except AssertionError:
            return True
    return False


def shrink(case):
    """A case that still fails, without the lines and calls that it can spare."""
    lines = case.source.splitlines(keepends=True)
    for place in reversed(range(1, len(lines))):
        shorter = case._replace(source="".join(lines[:place] + lines[place + 1 :]))
        if fails(shorter):
            case = shorter
            del lines[place]
    for place in reversed(range(len(case.calls))):
        fewer = case._replace(calls=case.calls[:place] + case.calls[place + 1 :])
        case = fewer if fails(fewer) else case
    return case
