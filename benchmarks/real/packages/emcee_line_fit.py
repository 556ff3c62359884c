"""Sampling: the posterior of a straight line with unknown scatter."""

import emcee
import numpy as np

from benchmarks.real.bits import show


def log_posterior(theta, x, y):
    slope, offset, log_scatter = theta
    if not -5 < log_scatter < 2:
        return -np.inf
    variance = np.exp(2 * log_scatter)
    return -0.5 * np.sum((y - slope * x - offset) ** 2 / variance + np.log(variance))


def main():
    np.random.seed(0)
    x = np.linspace(0, 10, 50)
    y = 0.7 * x - 2 + 0.5 * np.random.randn(50)
    sampler = emcee.EnsembleSampler(32, 3, log_posterior, args=(x, y))
    sampler.run_mcmc([0.7, -2, -0.7] + 0.01 * np.random.randn(32, 3), 1500)
    show(sampler.get_chain())


if __name__ == "__main__":
    main()
