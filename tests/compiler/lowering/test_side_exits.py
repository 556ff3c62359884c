"""A plan that fails hands Python a state from which it meets the same error itself."""

import traceback
import warnings

import numpy as np
import pytest

import sot
from tests.support import captured, compare

CLEAN, ZERO = np.array([1.0, 2.0]), np.array([1.0, 0.0])


def raising(function):
    def run(*args):
        with np.errstate(all="raise"):
            return function(*args)

    return run


def helper(x, y, log):
    x += 1
    log.append("helper")
    kept = x * 3
    return kept / y + kept


def staged(x, y, log):
    log.append("before")
    x *= 2
    try:
        x -= helper(x, y, log)
    except FloatingPointError as error:
        log.append([frame.name for frame in traceback.extract_tb(error.__traceback__)])
    log.append("after")
    return x + 1


def test_an_exit_from_an_inlined_callee_keeps_earlier_writes_and_reaches_the_handler():
    translated = sot.symbolic_translate(staged)
    for y in (CLEAN, ZERO, CLEAN):
        results = []
        for function in (staged, translated):
            x, log = CLEAN.copy(), []
            results.append((raising(function)(x, y, log).tolist(), x.tolist(), log))
        assert results[0] == results[1]
    counts = sot.stats()
    assert (counts["graph_breaks"], counts["fallbacks"]) == (0, 0)
    assert counts["graph_runs"] >= 3


@pytest.mark.parametrize("size", [2, 300_000])
def test_a_failed_assignment_leaves_its_target_alone(size):
    @sot.symbolic_translate(strict=True)
    def assign(x, y):
        x[:] = 1 / y

    x, y = np.full(size, 7.0), np.ones(size)
    assign(x.copy(), y)
    y[-1] = 0
    with warnings.catch_warnings(), pytest.raises(RuntimeWarning, match="divide by zero"):
        warnings.simplefilter("error")
        assign(x, y)
    assert (x == 7).all()
    assert sot.stats()["graph_runs"] == 2


def test_a_write_that_fails_comes_before_the_writes_after_it():
    def count(bins, index, total):
        try:
            bins[index[0]] = 1.0
            total[0] += 1
        except IndexError:
            return "out of range"

    captured(count, *((np.zeros(3), np.array([i]), np.zeros(1)) for i in (1, 99)))


def test_warnings_before_an_exit_are_given_once():
    def f(x, y, exponents):
        x /= y
        z = np.log(y)
        return z + exponents**exponents

    captured(f, *((CLEAN, ZERO, np.array(e)) for e in ([1, 2], [1, -2], [3, 2])))


def test_a_numpy_call_that_warns_is_blamed_on_the_users_line():
    huge = np.full((2, 2), 1e200)
    captured(lambda a: (a + 1) @ a, (huge / 1e200,), (huge,))


def test_an_errstate_callback_is_called_as_numpy_calls_it():
    def f(x, y):
        calls = []
        with np.errstate(all="call", call=lambda kind, _: calls.append((kind, x.tolist()))):
            x /= y
            x += np.sqrt(-y)
        return calls

    assert compare(f, (CLEAN, ZERO), (CLEAN, -CLEAN))["graph_runs"] >= 2


def test_a_warning_is_shown_once_per_line_by_default():
    translated = sot.symbolic_translate(lambda x: 1 / x)
    with warnings.catch_warnings(record=True) as caught:
        warnings.simplefilter("default")
        translated(ZERO), translated(ZERO)
    assert [str(warning.message) for warning in caught] == ["divide by zero encountered in divide"]
    assert sot.stats()["graph_runs"] == 2
