import collections.abc
import functools

import numpy as np
import pytest

import sot

X = np.arange(4.0)


def graphs_run_by(function, *args):
    before = sot.stats()["graph_runs"]
    function(*args)
    return sot.stats()["graph_runs"] - before


@pytest.mark.parametrize(
    "options", [{"maxsize": 3}, {"maxsize": None}, {"maxsize": 4, "typed": True}], ids=str
)
def test_lru_cache_keeps_its_results_statistics_and_order_of_eviction(options):
    def run(translate):
        misses = []

        @functools.lru_cache(**options)
        def table(*key):
            misses.append(key)
            return np.full(4, float(len(misses)))

        @translate
        def f(x, key):
            table(key)[0] += 1
            return (x + 1) * table(key) - table((key, "a"), float)

        results = [f(X, key).tolist() for key in (1, 1, 2, 1, 1.0, 2, 1)]
        table.cache_clear()
        return f, (results, f(X, 1).tolist(), misses, table.cache_info())

    f, observed = run(sot.symbolic_translate)
    assert observed == run(lambda f: f)[1]
    assert graphs_run_by(f, X, 1) == 1


def test_a_cached_method_is_captured_once_it_has_run():
    class Grid:
        @functools.cache  # noqa: B019
        def points(self, count):
            return np.arange(count)

    grid = Grid()
    f = sot.symbolic_translate(lambda x: (x + 1) * grid.points(len(x)), strict=True)
    assert f(X).tolist() == f(X).tolist() == [0, 2, 6, 12]
    assert graphs_run_by(f, X) == 1


def test_singledispatch_follows_new_registrations():
    class Thing:
        pass

    scale = functools.singledispatch(lambda thing: 1)
    f = sot.symbolic_translate(lambda x, thing: (x + 1) * scale(thing))
    changes = [
        lambda: scale.register(collections.abc.Sized, lambda thing: 2),
        lambda: collections.abc.Sized.register(Thing),
        lambda: scale.register(Thing, lambda thing: 3),
    ]
    for expected, change in enumerate(changes, 1):
        change()
        assert f(X, Thing())[0] == f(X, Thing())[0] == expected
        assert graphs_run_by(f, X, Thing()) == 1
