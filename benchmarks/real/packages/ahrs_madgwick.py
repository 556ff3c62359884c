"""Estimation: the attitude of a tumbling sensor, from its gyroscope, accelerometer and compass."""

import numpy as np
from ahrs.filters import Madgwick

from benchmarks.real.bits import show


def main():
    rng, samples = np.random.default_rng(0), 12_000
    rates = 0.3 * np.sin(np.arange(samples)[:, None] * [0.01, 0.013, 0.007])
    gravity = rng.normal([0, 0, 9.81], 0.2, (samples, 3))
    field = rng.normal([22, 1, 42], 0.5, (samples, 3))
    show(Madgwick(gyr=rates, acc=gravity, mag=field).Q)


if __name__ == "__main__":
    main()
