"""Translation that does not pay is given up, and translation that does is kept."""

import contextlib
import gc
import inspect
import sys

import numpy as np
import pytest

import sot
from sot._cfast.frames import budget
from sot.opcode_executor.cache.sites import root_site
from sot.opcode_executor.interpreter import tracer
from tests.support import compare


@pytest.fixture(autouse=True)
def thresholds_on(translate_everything):
    sot.set_flags({"FLAGS_sot_always_translate": False})
    budget.grant(10**9)  # or a slow machine would run out of it


def runs_in(translated, calls, *args):
    before = sot.stats()["graph_runs"]
    for _ in range(calls):
        translated(*args)
    return sot.stats()["graph_runs"] - before


def until(condition, step):
    """The clock decides, so a busy machine may take a few trials longer."""
    return any(condition(step()) for _ in range(200))


def test_a_gainful_function_stays_translated():
    translated = sot.symbolic_translate(lambda x: x * x + 2 * x - 1)
    assert runs_in(translated, 3000, np.ones(4)) > 2900


def test_a_function_that_only_breaks_goes_back_to_its_own_code():
    def f(x):
        id(x), id(x), id(x)
        return inspect.currentframe().f_code

    translated = sot.symbolic_translate(f)
    assert translated(1) is not f.__code__
    assert until(
        lambda plain: plain > 4800, lambda: sum(translated(1) is f.__code__ for _ in range(5000))
    )


def test_losses_on_scalars_do_not_count_against_arrays():
    translated = sot.symbolic_translate(lambda x: x * x + 2 * x - 1)
    assert runs_in(translated, 5000, 1.5) == 0
    assert runs_in(translated, 3, np.ones(4)) == 3
    assert until(lambda runs: runs == 50, lambda: runs_in(translated, 50, np.ones(4)))


def test_a_function_is_tried_again_after_a_rest():
    def f(x):
        return x * x + 2 * x - 1 if state["ready"] else (id(x), id(x), id(x))

    translated, state, site = sot.symbolic_translate(f), {"ready": False}, root_site(f.__code__)
    assert until(lambda _: site.rests > 500, lambda: runs_in(translated, 500, np.ones(4)))
    state["ready"] = True
    assert until(lambda runs: runs > 2900, lambda: runs_in(translated, 3000, np.ones(4)))


def pacers(function):
    """Outermost first."""
    found = root_site(function.__code__).cache.pacers
    return [found[loop] for loop in sorted(found, key=len, reverse=True)]


@pytest.mark.parametrize("kind", ["for", "while"])
def test_a_losing_loop_runs_plain_within_one_call_and_the_work_after_it_does_not(kind):
    def with_for(x):
        names = []
        for index in range(50_000):
            try:
                int("x")
            except ValueError:  # each time, translated code is left and entered again
                names.append(index)
        return x * len(names) + 1

    def with_while(x):
        names = []
        while len(names) < 50_000:
            try:
                int("x")
            except ValueError:
                names.append(0)
        return x * len(names) + 1

    f = with_for if kind == "for" else with_while
    assert 1 <= compare(f, (np.ones(9),))["graph_runs"] < 25_000
    assert pacers(f)[0].has_lost and pacers(f)[0].rests


def test_a_losing_inner_loop_leaves_the_outer_one_translated():
    def f(x):
        for _ in range(100):
            for _ in range(60):
                x = x * 0.5 + x * 0.25 + 1
            for index in range(100):
                try:
                    x.shape[index + 1]
                except IndexError:
                    continue
        return x

    counts = compare(f, (np.ones(8),))
    assert counts["graph_runs"] > 80 and [each.has_lost for each in pacers(f)].count(True) == 1


def test_what_is_saved_is_measured():
    def f(x):
        return x * x + 2 * x - 1

    translated, site = sot.symbolic_translate(f), root_site(f.__code__)
    assert until(lambda _: site.saved_ns > 0, lambda: runs_in(translated, 10_000, np.ones(4)))
    assert site.compared_ns > 0 and not site.has_lost


def test_only_the_first_trace_of_a_decorated_function_is_free():
    def f(x):
        return x * 2 + 1

    translated = sot.symbolic_translate(f)
    budget.grant(-(10**12))
    assert runs_in(translated, 2, np.ones(4)) == 2
    assert runs_in(translated, 2, np.ones(4, "f")) == 0 and sot.stats()["translations"] == 1
    budget.reset()
    assert until(bool, lambda: runs_in(translated, 10, np.ones(4, "f")))
    assert sot.stats()["translations"] == 2


def test_a_trace_that_takes_too_long_is_given_up_and_tried_again(monkeypatch):
    def work(x):
        for _ in range(50):
            x = x * 0.5 + 1
        return x

    translated, x, site = sot.symbolic_translate(work), np.ones(3), root_site(work.__code__)
    with monkeypatch.context() as patch:
        patch.setattr(tracer, "is_overdue", lambda: True)
        assert np.array_equal(translated(x), work(x)) and not (site.entries or site.closed)
    assert np.array_equal(translated(x), work(x)) and site.entries


def test_the_collector_finds_no_half_empty_state_at_a_break():
    def walk_all_lists():
        return sum(len(list(each)) for each in gc.get_objects() if type(each) is list) > 0

    assert compare(lambda x: (x * 2, walk_all_lists()), (np.ones(3),))["graph_runs"] == 1


@pytest.mark.parametrize("room", range(130, 138))
def test_a_finally_runs_in_the_frames_next_to_the_recursion_limit(room):
    def dive(x, levels, step):
        levels.append(x * 2)
        try:
            with contextlib.suppress(RecursionError):
                step(x, levels, step)
            id(x)
        finally:
            del levels[-1]

    @sot.jit.not_to_static
    def descend(x, levels, step):
        if len(levels) == 1:
            sys.setrecursionlimit(len(inspect.stack(0)) + room)
        translated(x, levels, step)

    translated, levels, limit = sot.symbolic_translate(dive), [], sys.getrecursionlimit()
    sot.set_flags({"FLAGS_sot_always_translate": True})
    try:
        translated(np.ones(3), levels, descend)
    finally:
        sys.setrecursionlimit(limit)
    assert not levels and sot.stats()["graph_runs"]
