"""Loops that use Python's own lists, dicts, strings and objects."""

import bisect

import numpy as np

from ...workloads.workload import Workload


def bisect_bins(readings, edges):
    counts = np.zeros(len(edges) + 1)
    for value in readings:
        counts[bisect.bisect(edges, value)] += 1
    return counts


def dict_lookup(memo, values):
    total = 0.0
    for i in range(len(values)):
        total += memo[i % 11] * values[i]
    return total


def generator_sum(signal, taps):
    out = np.zeros(len(signal))
    for i in range(len(taps), len(signal)):
        out[i] = sum(taps[k] * signal[i - k] for k in range(len(taps))) + 0.1 * out[i - 1]
    return out


def inner_comprehension(costs):
    near_best = np.zeros(len(costs))
    for t in range(len(costs)):
        floor = costs[t].min()
        near_best[t] = len([k for k, cost in enumerate(costs[t]) if cost < floor + 0.2])
    return near_best


def list_item_write(rows):
    for _ in range(20):
        for i in range(1, len(rows) - 1):
            for j in range(1, len(rows) - 1):
                rows[i][j] = (rows[i - 1][j] + rows[i + 1][j] + rows[i][j - 1] + rows[i][j + 1]) / 4
    return rows[len(rows) // 2]


class Ball:
    def __init__(self, height, speed):
        self.height, self.speed = height, speed

    def fall(self, dt):
        self.speed -= 9.8 * dt
        self.height += self.speed * dt
        if self.height < 0:
            self.height, self.speed = -self.height, -0.9 * self.speed


def objects_in_a_list(heights, steps):
    balls = [Ball(float(height), 0.0) for height in heights]
    mean = np.zeros(steps)
    for t in range(steps):
        total = 0.0
        for ball in balls:
            ball.fall(0.01)
            total += ball.height
        mean[t] = total / len(balls)
    return mean


def ragged_arrays(series):
    deepest_fall = np.zeros(len(series))
    for k in range(len(series)):
        peak = series[k][0]
        for i in range(len(series[k])):
            peak = max(peak, series[k][i])
            deepest_fall[k] = max(deepest_fall[k], peak - series[k][i])
    return deepest_fall


def _push(state, command):
    state[0] += 0.1 * command[0] * state[1]
    state[1] += 0.1 * command[1]


def small_list(state, turns):
    for i in range(turns):
        _push(state, [0.5, 1.0 / (i + 1)])
    return state


def string_distance(first, second):
    table = np.zeros((len(first) + 1, len(second) + 1), np.int64)
    table[:, 0], table[0] = np.arange(len(first) + 1), np.arange(len(second) + 1)
    for i in range(len(first)):
        for j in range(len(second)):
            change = 0 if first[i] == second[j] else 1
            gap = min(table[i, j + 1], table[i + 1, j]) + 1
            table[i + 1, j + 1] = min(table[i, j] + change, gap)
    return table[-1, -1]


WORKLOADS = [
    Workload("bisect_bins", bisect_bins, lambda rng: (rng.random(120_000), [0.1, 0.3, 0.5, 0.9])),
    Workload(
        "dict_lookup",
        dict_lookup,
        lambda rng: (dict(enumerate(rng.random(11))), rng.random(500_000)),
    ),
    Workload("generator_sum", generator_sum, lambda rng: (rng.normal(size=15_000), rng.random(16))),
    Workload("inner_comprehension", inner_comprehension, lambda rng: (rng.random((30_000, 6)),)),
    Workload("list_item_write", list_item_write, lambda rng: (rng.random((200, 200)).tolist(),)),
    Workload("objects_in_a_list", objects_in_a_list, lambda rng: (rng.uniform(1, 5, 300), 1000)),
    Workload(
        "ragged_arrays",
        ragged_arrays,
        lambda rng: ([rng.normal(size=n).cumsum() for n in rng.integers(5, 40, 4000)],),
    ),
    Workload("small_list", small_list, lambda rng: (np.ones(2), 150_000)),
    Workload(
        "string_distance",
        string_distance,
        lambda rng: tuple("".join(rng.choice(list("ACGT"), n)) for n in (280, 300)),
    ),
]
