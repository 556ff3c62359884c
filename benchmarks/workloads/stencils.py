"""Finite differences on grids, written with shifted slices."""

from .workload import Workload


def jacobi_2d(a, b, sweeps):
    for _ in range(sweeps):
        b[1:-1, 1:-1] = 0.2 * (
            a[1:-1, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:] + a[:-2, 1:-1] + a[2:, 1:-1]
        )
        a, b = b, a
    return a


def heat_2d(u, alpha):
    """One explicit step, which writes to the array that it reads."""
    u[1:-1, 1:-1] += alpha * (
        u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2] - 4.0 * u[1:-1, 1:-1]
    )
    return u


def diffusion_3d(u, out, alpha):
    out[1:-1, 1:-1, 1:-1] = (1.0 - 6.0 * alpha) * u[1:-1, 1:-1, 1:-1] + alpha * (
        u[2:, 1:-1, 1:-1]
        + u[:-2, 1:-1, 1:-1]
        + u[1:-1, 2:, 1:-1]
        + u[1:-1, :-2, 1:-1]
        + u[1:-1, 1:-1, 2:]
        + u[1:-1, 1:-1, :-2]
    )
    return out


def two_grids(rng, shape):
    grid = rng.random(shape)
    return grid, grid.copy()


WORKLOADS = [
    Workload("stencil_jacobi_2d", jacobi_2d, lambda rng: (*two_grids(rng, (700, 700)), 40)),
    Workload("stencil_heat_2d", heat_2d, lambda rng: (rng.random((1000, 1000)), 0.2)),
    Workload("stencil_3d", diffusion_3d, lambda rng: (*two_grids(rng, (128, 128, 128)), 0.1)),
]
