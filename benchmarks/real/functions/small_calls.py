"""Loops that call NumPy on every turn, for very little work."""

import numpy as np

from ...workloads.workload import Workload


def interp_each_turn(values, edges):
    out = np.zeros(len(values))
    for i in range(len(values)):
        out[i] = np.interp(values[i], edges, edges)
    return out


def sort_each_turn(values):
    medians = np.zeros(len(values) - 9)
    for i in range(len(medians)):
        medians[i] = np.sort(values[i : i + 9])[4]
    return medians


def where_each_turn(values, edges):
    first_above = np.zeros(len(values))
    for i in range(len(values)):
        first_above[i] = np.where(edges >= values[i])[0][0]
    return first_above


def append_each_turn(values):
    latest = np.empty(0)
    for value in values:
        latest = np.append(latest[-20:], value)
    return latest


def searchsorted_scalar(cumulative, draws):
    path, state = np.zeros(len(draws), np.int64), 0
    for t in range(len(draws)):
        state = np.searchsorted(cumulative[state], draws[t])
        path[t] = state
    return path


def random_choice(worth, arms):
    for _ in range(20_000):
        arm = np.random.choice(arms) if np.random.rand() < 0.5 else np.argmax(worth)
        worth[arm] += 0.1 * (np.random.randn() - worth[arm])
    return worth


def scalar_draws(chain, moves):
    n = len(chain)
    for _ in range(moves):
        k = np.random.randint(0, n)
        change = 2 * chain[k] * (chain[k - 1] + chain[(k + 1) % n])
        if change < 0 or np.random.rand() < np.exp(-0.7 * change):
            chain[k] = -chain[k]
    return chain


def _determinant(m):
    minors = m[3] * m[5] - m[4] * m[4], m[1] * m[5] - m[2] * m[4], m[1] * m[4] - m[2] * m[3]
    return m[0] * minors[0] - m[1] * minors[1] + m[2] * minors[2]


def along_axis(rows):
    return np.apply_along_axis(_determinant, 1, rows)


def _limit(value, low, high):
    if value < low:
        return low
    return high if value > high else value


def vectorize_branch(field):
    return np.vectorize(_limit)(field, -1.0, 1.5)


def _values_and_edges(rng):
    return rng.random(20_000), np.linspace(0, 1, 20)


def _markov_chain(rng):
    cumulative = rng.random((20, 20)).cumsum(axis=1)
    return cumulative / cumulative[:, -1:], rng.random(25_000)


WORKLOADS = [
    Workload("interp_each_turn", interp_each_turn, _values_and_edges),
    Workload("sort_each_turn", sort_each_turn, lambda rng: (rng.random(20_000),)),
    Workload("where_each_turn", where_each_turn, _values_and_edges),
    Workload("append_each_turn", append_each_turn, lambda rng: (rng.random(20_000),)),
    Workload("searchsorted_scalar", searchsorted_scalar, _markov_chain),
    Workload("random_choice", random_choice, lambda rng: (np.zeros(10), np.arange(10))),
    Workload("scalar_draws", scalar_draws, lambda rng: (np.ones(500, int), 40_000)),
    Workload("along_axis", along_axis, lambda rng: (rng.normal(size=(25_000, 6)),)),
    Workload("vectorize_branch", vectorize_branch, lambda rng: (rng.normal(size=(600, 500)),)),
]
