"""Geometry: the forward dynamics of an arm with three joints, falling under gravity."""

import modern_robotics
import numpy as np

from benchmarks.real.bits import show


def main():
    frames = np.tile(np.eye(4), (4, 1, 1))
    frames[:, 2, 3] = 0.1, 0.3, 0.4, 0.1
    inertias = np.array([np.diag([0.02, 0.02, 0.01, mass, mass, mass]) for mass in (4.0, 6, 2)])
    screws = np.array([[0, 0, 1, 0, 0, 0], [0, 1, 0, -0.1, 0, 0], [0, 1, 0, -0.5, 0, 0]]).T
    angles, speeds, gravity, steps = np.array([0.1, 0.4, 0.2]), np.zeros(3), [0, 0, -9.8], 30
    torques, loads = np.zeros((steps, 3)), np.zeros((steps, 6))
    show(
        modern_robotics.ForwardDynamicsTrajectory(
            angles, speeds, torques, gravity, loads, frames, inertias, screws, 0.01, 8
        )
    )


if __name__ == "__main__":
    main()
