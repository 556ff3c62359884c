"""Two genes that repress each other, by Gillespie's algorithm."""

import numpy as np

from benchmarks.real.bits import show

rng = np.random.default_rng(7)
parameters = {"make": 20.0, "decay": 1.0, "half": 8.0, "hill": 2}
changes = np.array([[1, 0], [0, 1], [-1, 0], [0, -1]])


def propensities(state, make, decay, half, hill):
    a, b = state
    return np.array(
        [make / (1 + (b / half) ** hill), make / (1 + (a / half) ** hill), decay * a, decay * b]
    )


def simulate(duration):
    t, state = 0.0, np.array([0, 0])
    times, states = [t], [state]
    while t < duration:
        rates = propensities(state, **parameters)
        total = rates.sum()
        t += rng.exponential(1 / total)
        reaction = np.searchsorted(np.cumsum(rates), rng.random() * total)
        state = state + changes[reaction]
        times.append(t)
        states.append(state)
    return np.array(times), np.array(states)


means = []
for cell in range(12):
    times, states = simulate(130)
    means.append(np.average(states[:-1], axis=0, weights=np.diff(times)))
    switches = np.count_nonzero(np.diff(states[:, 0] > states[:, 1]))
    print(f"cell {cell:2d}: {len(times)} reactions, {switches} switches")
show(means)
