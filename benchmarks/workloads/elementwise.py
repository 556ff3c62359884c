"""Formulas applied element by element."""

import numpy as np

from .workload import Workload


def chain(a, b, c):
    """Nine operations on three arrays."""
    return (a * b + c) * (a - c) + 2.0 * b * b - 0.5 * c


def normal_cdf(x):
    """Abramowitz and Stegun's approximation 26.2.17."""
    k = 1.0 / (1.0 + 0.2316419 * np.abs(x))
    series = k * (
        0.31938153 + k * (-0.356563782 + k * (1.781477937 + k * (-1.821255978 + k * 1.330274429)))
    )
    tail = np.exp(-0.5 * x**2) / np.sqrt(2.0 * np.pi) * series
    return np.where(x > 0, 1.0 - tail, tail)


def black_scholes(spot, strike, years, rate, volatility):
    spread = volatility * np.sqrt(years)
    d1 = (np.log(spot / strike) + (rate + 0.5 * volatility**2) * years) / spread
    d2 = d1 - spread
    discounted_strike = strike * np.exp(-rate * years)
    call = spot * normal_cdf(d1) - discounted_strike * normal_cdf(d2)
    put = call - spot + discounted_strike
    return call, put


def option_book(rng, size=500_000):
    spot, strike = rng.uniform(10, 50, size), rng.uniform(10, 50, size)
    return spot, strike, rng.uniform(0.25, 2, size), 0.02, 0.3


def three_arrays(size):
    return lambda rng: (rng.random(size), rng.random(size), rng.random(size))


WORKLOADS = [
    Workload("chain_16", chain, three_arrays(16)),
    Workload("chain_1e5", chain, three_arrays(10**5)),
    Workload("chain_1e7", chain, three_arrays(10**7)),
    Workload("black_scholes", black_scholes, option_book),
]
