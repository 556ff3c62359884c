"""Sampling: the evidence of a correlated Gaussian, by nested sampling."""

import dynesty
import numpy as np

from benchmarks.real.bits import show

PRECISION = np.linalg.inv(0.8 + 0.2 * np.eye(3))


def log_likelihood(x):
    return -0.5 * x @ PRECISION @ x


def prior(unit):
    return 20 * unit - 10


def main():
    rng = np.random.default_rng(0)
    sampler = dynesty.NestedSampler(log_likelihood, prior, 3, nlive=150, sample="rwalk", rstate=rng)
    sampler.run_nested(print_progress=False)
    show(sampler.results.samples, sampler.results.logz)


if __name__ == "__main__":
    main()
