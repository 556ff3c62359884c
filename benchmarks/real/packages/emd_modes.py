"""Signals: the empirical modes of noisy chirps."""

import numpy as np
from PyEMD import EMD

from benchmarks.real.bits import show


def main():
    rng, t = np.random.default_rng(0), np.linspace(0, 1, 3000)
    for _ in range(16):
        signal = np.sin(60 * t**2) + np.cos(200 * t) * t + 0.2 * rng.normal(size=len(t))
        show(EMD().emd(signal, t))


if __name__ == "__main__":
    main()
