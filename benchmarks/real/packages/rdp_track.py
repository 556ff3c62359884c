"""Geometry: a wandering track is simplified by the Ramer-Douglas-Peucker algorithm."""

import warnings

import numpy as np
from rdp import rdp

from benchmarks.real.bits import show


def main():
    warnings.simplefilter("ignore", DeprecationWarning)  # NumPy's, for cross products in a plane
    heading = np.cumsum(np.random.default_rng(0).normal(0, 0.2, 3200))
    show(rdp(np.cumsum(np.c_[np.cos(heading), np.sin(heading)], axis=0), epsilon=0.5))


if __name__ == "__main__":
    main()
