"""Random loops against plain Python. `python -m tests.opcode_executor.regions.test_generated` runs
as many as it is asked to."""

import argparse
import contextlib
import warnings

import numpy as np
import pytest

import sot
from sot.opcode_executor.control import loops as unrolling
from tests.support import compare

from .generator import Program
from .support import loops
from .sweeps import Sweep

ERRSTATES = [{}, {}, {}, {"all": "ignore"}, {"all": "ignore"}, {"all": "raise"}]


@contextlib.contextmanager
def never_unrolling():
    before, unrolling.MAX_TURNS = unrolling.MAX_TURNS, 0
    try:
        yield
    finally:
        unrolling.MAX_TURNS = before


def runs_long(program, calls):
    """Whether plain Python fails on the first turns, which would test little."""
    with warnings.catch_warnings(action="ignore"), contextlib.suppress(Exception):
        program.function(*(x.copy() if isinstance(x, np.ndarray) else x for x in calls[0]))
        return True
    return False


def check(seed, kind=Program):
    """Most programs that raise are passed over."""
    for attempt in range(20):
        program = kind(seed * 20 + attempt)
        calls = program.calls()
        if seed % 8 == 0 or runs_long(program, calls):
            break
    try:
        with never_unrolling(), np.errstate(**ERRSTATES[seed % len(ERRSTATES)]):
            compare(program.function, *calls)
    except AssertionError as error:
        kinds = [getattr(x, "dtype", type(x)) for x in calls[0]]
        raise AssertionError(f"seed {seed}, {kinds}{program.source}{error}") from None
    return loops()


def test_random_loops_in_tier_1():
    count = 0
    for seed in range(40):
        sot.reset()
        count += bool(check(seed))
    assert count >= 30


@pytest.mark.parametrize("seed", [101, 102, 103])
def test_random_loops_in_native_code(seed):
    sot.set_flags({"FLAGS_sot_native": "always"})
    assert {loop.tier for loop in check(seed)} == {2}


def test_random_sweeps_in_native_code():
    sot.set_flags({"FLAGS_sot_native": "always"})
    found = [loop for seed in range(12) for loop in (sot.reset(), check(seed, Sweep))[1]]
    assert {loop.tier for loop in found} == {2}
    assert sum("failures" in loop.source for loop in found) >= 6


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("first", type=int)
    parser.add_argument("count", type=int)
    parser.add_argument("--native", default="off", choices=["off", "always"])
    parser.add_argument("--sweeps", dest="kind", action="store_const", const=Sweep, default=Program)
    options, failures = parser.parse_args(), 0
    sot.set_flags({"FLAGS_sot_always_translate": True, "FLAGS_sot_native": options.native})
    for seed in range(options.first, options.first + options.count):
        sot.reset()
        try:
            found = check(seed, options.kind)
            slow = [x.status for x in found if x.tier == 1 and options.native != "off"]
            assert not slow, f"seed {seed}: {slow}"
        except AssertionError as error:
            failures += 1
            print(error, end="\n\n", flush=True)
    raise SystemExit(f"{failures} failed" if failures else 0)
