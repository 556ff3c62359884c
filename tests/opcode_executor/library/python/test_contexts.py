"""`np.errstate` inside a graph warns and raises just where NumPy would."""

import contextvars
import itertools
import sys

import numpy as np
import pytest

import sot
from tests.ops.conditions import CONDITIONS, compare_under
from tests.support import break_graph, captured, compare

GOOD, BAD = np.array([1.0, 2.0, 3.0]), np.array([0.0, -1.0, 1e-300])
STATES = [
    {"all": "ignore"},
    {"all": "warn"},
    {"all": "raise"},
    {"divide": "ignore", "invalid": "raise"},
    {"under": "warn", "divide": "raise", "invalid": "ignore"},
]


def mixed(x, out, outer, inner):
    before = np.sqrt(x)
    with np.errstate(**outer):
        out += x * x
        try:
            with np.errstate(**inner):
                out[:] = np.log(x) + (1e300 * x) @ (1e300 * x * (x[0] == 0))
        except FloatingPointError as error:
            out[0] = len(str(error))
        middle = 1 / x
    return before, middle, x / x, np.geterr()


@pytest.mark.parametrize(("outer", "inner"), list(itertools.product(STATES, repeat=2))[::2])
def test_nested_blocks_under_every_condition(outer, inner):
    compare_under(CONDITIONS, mixed, *((x, np.zeros(3), outer, inner) for x in (GOOD, BAD)))


@pytest.mark.parametrize("outer", STATES)
def test_a_block_is_one_graph(outer):
    counts = compare(mixed, (GOOD, np.zeros(3), outer, STATES[0]), strict=True)
    assert counts["graph_runs"] == 1


@pytest.mark.filterwarnings("error")
def test_an_ignored_error_does_not_leave_the_graph():
    def f(x):
        with np.errstate(divide="ignore", invalid="ignore"):
            y = np.log(x) + np.cumsum(1 / x)
        return y / 2

    translated, frames = sot.symbolic_translate(f, strict=True), []
    translated(BAD)
    sys.setprofile(lambda frame, event, _: frames.append(frame.f_code.co_name))
    translated(BAD)
    sys.setprofile(None)
    assert (sot.stats()["graph_runs"], "f" in frames) == (2, False)


@pytest.mark.parametrize("state", STATES)
def test_a_break_in_a_block_is_the_only_one(state):
    def f(x):
        with np.errstate(**state):
            y = x + 1
            break_graph()
            modes = np.geterr()
            y = 1 / x
        return y, np.log(x), modes, np.geterr()

    captured(f, (GOOD,), breaks=1)
    compare_under(CONDITIONS, f, (BAD,))


def test_seterr_lasts_after_the_call():
    def f(x):
        return np.seterr(divide="ignore"), 1 / x

    with np.errstate():
        sot.symbolic_translate(f, strict=True)(BAD)
        assert np.geterr()["divide"] == "ignore"


def test_a_callback_is_left_to_python():
    def f(x, log):
        with np.errstate(all="call", call=lambda *args: log.append(args)):
            return 1 / x

    assert compare(f, (BAD, []))["graph_breaks"]


def test_a_token_that_leaves_the_graph_can_be_reset():
    variable = contextvars.ContextVar("variable")
    setter = sot.symbolic_translate(lambda x: variable.set(x + 1), strict=True)
    resetter = sot.symbolic_translate(lambda x, token: (x * 2, variable.reset(token)), strict=True)
    token = setter(GOOD)
    assert variable.get().tolist() == [2, 3, 4]
    resetter(GOOD, token)
    assert variable.get(None) is None
