"""Dynamic programming."""

import numpy as np

from .sizes import sized


def edit_distance(a, b):
    table = np.zeros((len(a) + 1, len(b) + 1), np.int64)
    table[:, 0], table[0, :] = np.arange(len(a) + 1), np.arange(len(b) + 1)
    for i in range(1, len(a) + 1):
        for j in range(1, len(b) + 1):
            cost = 0 if a[i - 1] == b[j - 1] else 1
            table[i, j] = min(table[i - 1, j] + 1, table[i, j - 1] + 1, table[i - 1, j - 1] + cost)
    return table


def knapsack(weights, values, capacity):
    best = np.zeros(capacity + 1)
    for weight, value in zip(weights, values, strict=True):
        for room in range(capacity, weight - 1, -1):
            if best[room - weight] + value > best[room]:
                best[room] = best[room - weight] + value
    return best


def time_warping(x, y):
    cost = np.full((len(x) + 1, len(y) + 1), np.inf)
    cost[0, 0] = 0.0
    for i in range(len(x)):
        for j in range(len(y)):
            cost[i + 1, j + 1] = abs(x[i] - y[j]) + min(cost[i, j], cost[i, j + 1], cost[i + 1, j])
    return cost[-1, -1]


def shortest_paths(lengths):
    paths = lengths.copy()
    for k in range(len(paths)):
        for i in range(len(paths)):
            paths[i, :] = np.minimum(paths[i, :], paths[i, k] + paths[k, :])
    return paths


def viterbi(transitions, emissions, observed):
    scores = np.zeros((len(observed), len(transitions)))
    for t in range(1, len(observed)):
        for state in range(len(transitions)):
            best = np.max(scores[t - 1] + transitions[:, state])
            scores[t, state] = best + emissions[state, observed[t]]
    return scores


def strands(rng, size):
    return rng.integers(0, 4, size), rng.integers(0, 4, size)


def goods(rng, size):
    return rng.integers(1, 30, size), rng.random(size), 5 * size


def hidden_states(rng, size):
    return np.log(rng.random((12, 12))), np.log(rng.random((12, 6))), rng.integers(0, 6, size)


WORKLOADS = [
    *sized(edit_distance, strands, 30, 250),
    *sized(knapsack, goods, 20, 160),
    *sized(time_warping, lambda rng, size: (rng.random(size), rng.random(size)), 30, 250),
    *sized(shortest_paths, lambda rng, size: (rng.random((size, size)),), 20, 160),
    *sized(viterbi, hidden_states, 30, 1200),
]
