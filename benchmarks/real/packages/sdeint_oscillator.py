"""Differential equations: a noisy van der Pol oscillator, by a stochastic Runge-Kutta method."""

import numpy as np
import sdeint

from benchmarks.real.bits import show


def drift(y, t):
    return np.array([y[1], (1 - y[0] ** 2) * y[1] - y[0]])


def diffusion(y, t):
    return np.diag([0.05, 0.2 * y[0]])


def main():
    times, rng = np.linspace(0, 200, 32_001), np.random.default_rng(0)
    show(sdeint.itoSRI2(drift, diffusion, np.array([1.0, 0.0]), times, generator=rng))


if __name__ == "__main__":
    main()
