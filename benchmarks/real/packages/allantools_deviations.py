"""Signals: the stability of a noisy clock, by three of the Allan family of deviations."""

import allantools
import numpy as np

from benchmarks.real.bits import show


def main():
    rng = np.random.default_rng(0)
    phase = np.cumsum(rng.normal(size=18_000)) + rng.normal(size=18_000)
    show(allantools.oadev(phase, taus="all"), allantools.mdev(phase, taus="all"))
    show(allantools.mtotdev(phase[:200], taus="octave"))


if __name__ == "__main__":
    main()
