"""Translation that does not pay is given up, and translation that does is kept."""

import gc
import inspect

import numpy as np
import pytest

import sot
from tests.support import compare, reasons


@pytest.fixture(autouse=True)
def thresholds_on(translate_everything):
    sot.set_flags({"FLAGS_sot_always_translate": False})


def runs_in(translated, calls, *args):
    before = sot.stats()["graph_runs"]
    for _ in range(calls):
        translated(*args)
    return sot.stats()["graph_runs"] - before


def test_a_gainful_function_stays_translated():
    translated = sot.symbolic_translate(lambda x: x * x + 2 * x - 1)
    assert runs_in(translated, 3000, np.ones(4)) == 3000


def test_a_function_that_only_breaks_goes_back_to_its_own_code():
    def f(x):
        id(x), id(x), id(x)
        return inspect.currentframe().f_code

    translated = sot.symbolic_translate(f)
    assert translated(1) is not f.__code__
    assert sum(translated(1) is f.__code__ for _ in range(5000)) > 4800


def test_losses_on_scalars_do_not_count_against_arrays():
    translated = sot.symbolic_translate(lambda x: x * x + 2 * x - 1)
    assert runs_in(translated, 5000, 1.5) == 0
    assert runs_in(translated, 50, np.ones(4)) == 50


def test_a_function_is_tried_again_after_a_rest():
    state = {"ready": False}

    def f(x):
        return x * x + 2 * x - 1 if state["ready"] else None

    translated = sot.symbolic_translate(f)
    assert runs_in(translated, 500, np.ones(4)) == 0
    state["ready"] = True
    assert runs_in(translated, 3000, np.ones(4)) > 1500


def test_a_losing_loop_runs_plain_and_the_work_after_it_does_not():
    def f(x):
        names = []
        for index in range(2000):
            names.append(hex(index))
        return x * len(names) + 1

    counts = compare(f, (np.ones(9),), (np.ones(9),))
    assert counts["graph_runs"] == 2
    assert "costs more time than it saves" in reasons("fallbacks")[0]


def test_a_losing_inner_loop_leaves_the_outer_one_translated():
    def f(x):
        for _ in range(100):
            x = x * 0.5 + 1
            for index in range(300):
                hex(index)
        return x

    assert compare(f, (np.ones(100_000),))["graph_runs"] == 100


def test_the_collector_finds_no_half_empty_state_at_a_break():
    def walk_all_lists():
        return sum(len(list(each)) for each in gc.get_objects() if type(each) is list) > 0

    assert compare(lambda x: (x * 2, walk_all_lists()), (np.ones(3),))["graph_runs"] == 1
