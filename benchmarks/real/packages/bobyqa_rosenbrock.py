"""Optimisation: a trust-region method without derivatives, on Rosenbrock's valley."""

import numpy as np
import pybobyqa

from benchmarks.real.bits import show


def valley(x):
    return np.sum(100 * (x[1:] - x[:-1] ** 2) ** 2 + (1 - x[:-1]) ** 2)


def main():
    np.random.seed(0)
    solution = pybobyqa.solve(valley, np.full(8, -0.5), maxfun=250)
    show(solution.x, solution.f, solution.nf)


if __name__ == "__main__":
    main()
