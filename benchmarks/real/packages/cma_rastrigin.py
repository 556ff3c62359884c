"""Optimisation: an evolution strategy on Rastrigin's function."""

import cma
import numpy as np

from benchmarks.real.bits import show


def rastrigin(x):
    return 10 * len(x) + np.sum(x**2 - 10 * np.cos(2 * np.pi * x))


def main():
    options = {"seed": 1, "verbose": -9, "popsize": 40}
    search = cma.CMAEvolutionStrategy(np.full(30, 3.0), 2.0, options)
    for _ in range(750):
        candidates = search.ask()
        search.tell(candidates, [rastrigin(x) for x in candidates])
    show(search.mean, search.sigma)


if __name__ == "__main__":
    main()
