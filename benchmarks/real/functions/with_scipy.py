"""Loops that call SciPy on every turn."""

import numpy as np
from scipy.sparse import identity
from scipy.sparse.linalg import spsolve
from scipy.stats import norm

from ...workloads.workload import Workload


def _field(x, matrix):
    cell = np.floor(x * 400).astype(int)
    share = x * 400 - cell
    charge = np.bincount(cell, weights=1 - share, minlength=400)
    potential = spsolve(matrix, charge - 100)
    return (1 - share) * potential[cell] + share * potential[(cell + 1) % 400]


def bincount_then_sparse(x, matrix):
    for _ in range(100):
        x = np.mod(x + 1e-5 * _field(x, matrix), 0.999)
    return x


def scipy_stats_scalar(spots, strike, rate, sigma, years):
    prices = np.empty(len(spots))
    for i in range(len(spots)):
        spread = sigma * np.sqrt(years)
        d = (np.log(spots[i] / strike) + rate * years) / spread + spread / 2
        prices[i] = spots[i] * norm.cdf(d) - strike * np.exp(-rate * years) * norm.cdf(d - spread)
    return prices


WORKLOADS = [
    Workload(
        "bincount_then_sparse",
        bincount_then_sparse,
        lambda rng: (rng.random(40_000), identity(400, format="csr")),
    ),
    Workload(
        "scipy_stats_scalar",
        scipy_stats_scalar,
        lambda rng: (np.linspace(50, 150, 600), 100.0, 0.03, 0.2, 1.5),
    ),
]
