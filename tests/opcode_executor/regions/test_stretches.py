"""What native code must not lose when it runs an inner loop a stretch at a time."""

import math
import shutil

import numpy as np
import pytest

import sot
from tests.support import compare

from .support import loops, whole

COMPILERS = [name for name in ("gcc", "clang") if shutil.which(name)]


@pytest.fixture(autouse=True)
def native():
    sot.set_flags({"FLAGS_sot_native": "always"})


@pytest.mark.parametrize("compiler", COMPILERS)
@pytest.mark.parametrize(
    "body",
    [
        "b[i] = np.tanh(a[i] * 10)",
        "b[i] = np.maximum(b[i], 1.0) + (p * p if i == 300 else p)",
        "b[i] += p * p",
        "b[i] = np.float32(1e200)",
        "b[i] = np.float32(b[i]) + (1e200 if i == 300 else 1.0)",
        "if i == 300: b[i] = p * p",
        "for j in range(3): b[i] += np.float64(1) / j",
    ],
)
def test_a_warning_outlives_what_clears_or_skips_its_flag(body, compiler, monkeypatch):
    monkeypatch.setenv("CC", compiler)
    scope = {"np": np}
    exec(f"def f(a, b, p):\n for i in range(len(a)):\n  {body}", scope)
    a = np.where(np.arange(400) == 300, 1e308, 1.0)
    compare(scope["f"], (a, np.ones(400), np.float64(1e200)))
    assert {loop.tier for loop in loops()} == {2}


def test_a_store_that_a_branch_repeats_is_not_taken_for_the_certain_one():
    def f(a):
        total = 0.0
        for i in range(1, len(a)):
            a[i] = x = a[i - 1] + 1
            if i % 3 == 0:
                total += math.sin(i)
                a[i] = x
        return total

    whole(f, (np.zeros(400),))


def test_an_array_that_may_be_absent_is_not_read_ahead():
    def f(a):
        for k in range(70):
            row = None if k % 2 else a
            for i in range(1, len(a)):
                if row is None:
                    break
                row[i] = row[i - 1] + 1

    whole(f, (np.zeros(400),))
    assert not any("_relay" in loop.source for loop in loops())
