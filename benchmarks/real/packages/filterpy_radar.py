"""Estimation: an unscented Kalman filter follows an aircraft by range and bearing."""

import numpy as np
from filterpy.kalman import MerweScaledSigmaPoints, UnscentedKalmanFilter

from benchmarks.real.bits import show


def move(x, dt):
    return np.array([x[0] + dt * x[1], x[1], x[2] + dt * x[3], x[3]])


def observe(x):
    return np.array([np.hypot(x[0], x[2]), np.arctan2(x[2], x[0])])


def main():
    rng = np.random.default_rng(0)
    points = MerweScaledSigmaPoints(4, alpha=0.1, beta=2.0, kappa=-1.0)
    tracker = UnscentedKalmanFilter(4, 2, 0.1, observe, move, points)
    tracker.x = truth = np.array([500.0, 10, 300, 5])
    tracker.R, tracker.Q = np.diag([25, 1e-4]), 0.01 * np.eye(4)
    track = []
    for _ in range(4000):
        truth = move(truth, 0.1)
        tracker.predict()
        tracker.update(observe(truth) + rng.normal(0, [5, 0.01]))
        track.append(tracker.x.copy())
    show(track)


if __name__ == "__main__":
    main()
