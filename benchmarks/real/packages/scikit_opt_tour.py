"""Optimisation: a salesman's tour, by a genetic algorithm."""

import numpy as np
from sko.GA import GA_TSP

from benchmarks.real.bits import show


def main():
    np.random.seed(0)
    towns = np.random.rand(30, 2)
    distances = np.linalg.norm(towns[:, None] - towns, axis=2)

    def length(tour):
        return sum(distances[tour[i - 1], tour[i]] for i in range(len(tour)))

    show(GA_TSP(length, n_dim=30, size_pop=50, max_iter=400, prob_mut=1).run())


if __name__ == "__main__":
    main()
