"""Estimation: the noise of a linear model is learnt by expectation-maximisation."""

import numpy as np
from pykalman import KalmanFilter

from benchmarks.real.bits import show


def main():
    rng = np.random.default_rng(0)
    readings = np.cumsum(rng.normal(size=(500, 2)), axis=0) + rng.normal(size=(500, 2))
    model = KalmanFilter(n_dim_state=2, n_dim_obs=2).em(readings, n_iter=6)
    show(model.smooth(readings))


if __name__ == "__main__":
    main()
