"""The frame hook translates what starts under a graph break, and is otherwise out of the way."""

import functools
import gc
import sys
import traceback

import numpy as np
import pytest

import sot
from sot._cfast.frames import hook
from tests.support import compare, reasons

X = np.arange(6.0)


def through_c(function, *args):
    """The tracer cannot see through this C wrapper, so only the hook can find the function."""
    return functools.lru_cache(maxsize=0)(function)(*args)


def scale(x, factor=2, *rest, shift=1, **named):
    return x * factor + shift + len(rest) + len(named)


def test_a_frame_called_at_a_break_is_translated():
    counts = compare(lambda x: through_c(scale, x, 3), (X,), (X,))
    assert counts["graph_runs"] == 2
    assert "translated scale" in reasons("translations")[0]


@pytest.mark.parametrize("always", [True, False])
def test_a_callee_that_breaks_before_any_work_is_translated(always):
    def announce(x):
        x.tobytes()
        return x * 2 + 1

    sot.set_flags({"FLAGS_sot_always_translate": always})
    assert compare(lambda x: announce(x), (X,))["graph_runs"] == 1


def test_the_hook_is_on_only_during_a_break():
    seen = sot.symbolic_translate(lambda x: (x + 1, hook.is_installed()))(X)[1]
    assert (seen, hook.is_installed()) == (True, False)


def test_the_hook_comes_off_after_an_exception():
    def fail(x, index):
        return (x * 2)[index]

    with pytest.raises(IndexError) as caught:
        sot.symbolic_translate(lambda x: through_c(fail, x, [9]))(X)
    names = [frame.name for frame in traceback.extract_tb(caught.tb)]
    assert names[1:] == ["<lambda>", "through_c", "fail"]
    assert not hook.is_installed()


def test_the_hook_is_dropped_where_it_finds_no_work():
    sot.set_flags({"FLAGS_sot_always_translate": False})

    def f(x):
        return x * 2 + x * 3 + x * 4, hook.is_installed()

    translated = sot.symbolic_translate(f)
    watched = [translated(X)[1] for _ in range(200)]
    assert watched[0] and sum(watched) <= 35  # the first 32 runs, and then those numbered 2**k


def test_hooked_calls_leak_nothing():
    translated, x = sot.symbolic_translate(lambda x: through_c(scale, x)), X.copy()
    translated(x)
    gc.collect()
    before = sys.getrefcount(x), sys.getrefcount(scale)
    for _ in range(200):
        translated(x)
    assert (sys.getrefcount(x), sys.getrefcount(scale)) == before
    assert sot.stats()["graph_runs"] >= 200


def test_deep_recursion_under_the_hook():
    def depth(n):
        return 0 if n == 0 else depth(n - 1) + 1

    def f(x):
        return x + through_c(depth, 20_000)

    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(30_000)
    try:
        assert sot.symbolic_translate(f)(X)[0] == 20_000
    finally:
        sys.setrecursionlimit(limit)


def test_deep_recursion_through_breaks_in_inlined_callees():
    def descend(x, n):
        x = x + 1
        id(x)
        return descend(x, n - 1) if n else x

    limit = sys.getrecursionlimit()
    sys.setrecursionlimit(60_000)
    try:
        assert sot.symbolic_translate(descend)(X, 50_000)[0] == 50_001
    finally:
        sys.setrecursionlimit(limit)
    assert sot.stats()["graph_runs"] >= 100


def test_generators_and_class_bodies_pass_through():
    def f(x):
        class Box:
            size = len(x)

        def halves():
            try:
                yield scale(x)
            except KeyError:
                yield scale(x, 0.5)

        source = halves()
        x.tobytes()
        return Box.size, next(source), source.throw(KeyError)

    assert compare(f, (X,), (X,))["graph_runs"] == 4
