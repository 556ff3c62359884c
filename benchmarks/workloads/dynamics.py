"""Time steps of physical systems."""

import numpy as np

from .workload import Workload


def nbody_step(positions, velocities, masses, dt):
    offsets = positions[None, :, :] - positions[:, None, :]
    softened_squares = (offsets**2).sum(axis=2) + 0.01
    pull = masses / (softened_squares * np.sqrt(softened_squares))
    velocities = velocities + dt * (offsets * pull[:, :, None]).sum(axis=1)
    return positions + dt * velocities, velocities


def lorenz(state):
    x, y, z = state
    return np.array([10.0 * (y - x), x * (28.0 - z) - y, x * y - 8.0 / 3.0 * z])


def rk4_step(state, dt):
    k1 = lorenz(state)
    k2 = lorenz(state + 0.5 * dt * k1)
    k3 = lorenz(state + 0.5 * dt * k2)
    k4 = lorenz(state + dt * k3)
    return state + dt / 6.0 * (k1 + 2.0 * k2 + 2.0 * k3 + k4)


def star_cluster(rng, size=500):
    return rng.standard_normal((size, 3)), rng.standard_normal((size, 3)), rng.random(size), 0.01


WORKLOADS = [
    Workload("nbody", nbody_step, star_cluster),
    Workload("rk4_tiny", rk4_step, lambda rng: (rng.random(3), 0.01)),
]
