"""The race between translated and plain runs, on made-up timings."""

from random import Random

import pytest

from sot._cfast.frames.races import simulate


def race(translated, plain, runs, estimate=0):
    """The time that it took, as a multiple of what the better side alone would have taken."""
    spent, totals = [], [0, 0]

    def run(is_plain):
        times = translated(len(spent)), plain(len(spent))
        totals[0], totals[1] = totals[0] + times[0], totals[1] + times[1]
        spent.append(times[is_plain])
        return int(spent[-1])

    simulate(run, runs, int(estimate))
    return sum(spent) / min(totals)


def noisy(random, pace, spread=0.1):
    """Now and then a short run is put to sleep."""
    return lambda _: pace * random.lognormvariate(0, spread) + 1e5 * (random.random() < pace / 1e9)


@pytest.mark.parametrize("pace", [600, 20_000, 5_000_000])
@pytest.mark.parametrize("ratio", [0.1, 0.5, 0.9, 1, 1.2, 3, 100])
def test_the_better_side_is_found_at_little_cost(pace, ratio):
    for seed in range(3):
        random = Random(seed)
        translated, plain = noisy(random, pace), noisy(random, pace * ratio)
        runs = 20_000 if pace < 1000 else 4000
        assert race(translated, plain, runs, estimate=pace * (ratio - 1) / 2) < 1.08


@pytest.mark.parametrize("ratio", [0.5, 2])
def test_a_wrong_estimate_only_delays_the_verdict(ratio):
    random = Random(0)
    estimate = 20_000 * (1 if ratio < 1 else -1)
    assert race(noisy(random, 20_000), noisy(random, 20_000 * ratio), 5000, estimate) < 1.06


@pytest.mark.parametrize("ratio", [0.5, 2])
@pytest.mark.parametrize("pattern", ["alternating", "random", "growing"])
def test_runs_of_varying_sizes(ratio, pattern):
    random = Random(1)
    sizes = {
        "alternating": [1, 10] * 10_000,
        "random": [random.uniform(1, 16) for _ in range(20_000)],
        "growing": [1 + i / 500 for i in range(20_000)],
    }[pattern]
    assert race(lambda i: 5000 * sizes[i], lambda i: 5000 * ratio * sizes[i], 20_000) < 1.1


def test_a_loser_that_becomes_fast_is_found_again():
    assert race(lambda i: 20_000 if i < 1000 else 2000, lambda _: 10_000, 50_000) < 1.3


def test_a_winner_that_becomes_slow_is_dropped():
    assert race(lambda i: 5000 if i < 1000 else 30_000, lambda _: 10_000, 50_000) < 1.2
