"""Relaxation, time stepping and iterated maps."""

import math

import numpy as np

from .sizes import sized


def gauss_seidel(grid, sweeps):
    u = grid.copy()
    for _ in range(sweeps):
        for i in range(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                u[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
    return u


def jacobi_elements(grid, sweeps):
    u, new = grid.copy(), grid.copy()
    for _ in range(sweeps):
        for i in range(1, u.shape[0] - 1):
            for j in range(1, u.shape[1] - 1):
                new[i, j] = 0.25 * (u[i - 1, j] + u[i + 1, j] + u[i, j - 1] + u[i, j + 1])
        u, new = new, u
    return u


def jacobi_until_still(grid, tolerance):
    u, change = grid.copy(), 1.0
    while change > tolerance:
        inside = 0.25 * (u[:-2, 1:-1] + u[2:, 1:-1] + u[1:-1, :-2] + u[1:-1, 2:])
        change = np.abs(inside - u[1:-1, 1:-1]).max()
        u[1:-1, 1:-1] = inside
    return u


def wave_1d(start, courant, steps):
    before, now, after = start.copy(), start.copy(), np.zeros_like(start)
    for _ in range(steps):
        after[1:-1] = 2 * now[1:-1] - before[1:-1] + courant * (now[2:] - 2 * now[1:-1] + now[:-2])
        before, now, after = now, after, before
    return now


def fdtd_2d(field, source):
    ex, ey, hz = field.copy(), field.copy(), field.copy()
    for t in range(len(source)):
        ey[0, :] = source[t]
        ey[1:, :] -= 0.5 * (hz[1:, :] - hz[:-1, :])
        ex[:, 1:] -= 0.5 * (hz[:, 1:] - hz[:, :-1])
        hz[:-1, :-1] -= 0.7 * (ex[:-1, 1:] - ex[:-1, :-1] + ey[1:, :-1] - ey[:-1, :-1])
    return hz


def lorenz(state):
    x, y, z = state
    return np.array([10.0 * (y - x), x * (28.0 - z) - y, x * y - 8.0 / 3.0 * z])


def runge_kutta(state, dt, steps):
    path = np.empty((steps, 3))
    for step in range(steps):
        k1 = lorenz(state)
        k2 = lorenz(state + 0.5 * dt * k1)
        k3 = lorenz(state + 0.5 * dt * k2)
        k4 = lorenz(state + dt * k3)
        state = state + dt / 6.0 * (k1 + 2.0 * k2 + 2.0 * k3 + k4)
        path[step] = state
    return path


def pair_forces(positions, masses):
    forces = np.zeros_like(positions)
    for i in range(len(masses)):
        for j in range(i + 1, len(masses)):
            dx = positions[j, 0] - positions[i, 0]
            dy = positions[j, 1] - positions[i, 1]
            distance = math.sqrt(dx * dx + dy * dy + 0.01)
            pull = masses[i] * masses[j] / (distance * distance * distance)
            forces[i, 0] += pull * dx
            forces[i, 1] += pull * dy
            forces[j, 0] -= pull * dx
            forces[j, 1] -= pull * dy
    return forces


def escape_time(c, limit):
    z = 0j
    for turn in range(limit):
        z = z * z + c
        if z.real * z.real + z.imag * z.imag > 4.0:
            return turn
    return limit


def mandelbrot_points(xs, ys, limit):
    image = np.zeros((len(ys), len(xs)), np.int64)
    for i, y in enumerate(ys):
        for j, x in enumerate(xs):
            image[i, j] = escape_time(complex(x, y), limit)
    return image


def mandelbrot_masks(xs, ys, limit):
    c = (xs[None, :] + 1j * ys[:, None]).ravel()
    z, turns = np.zeros_like(c), np.zeros(c.shape, np.int64)
    for turn in range(limit):
        inside = np.abs(z) < 2.0
        turns[inside] = turn
        z[inside] = z[inside] ** 2 + c[inside]
    return turns


def grid(rng, size):
    return rng.random((size, size))


def plane(rng, size):
    return np.linspace(-2.0, 0.6, size), np.linspace(-1.2, 1.2, size), 80


WORKLOADS = [
    *sized(gauss_seidel, lambda rng, size: (grid(rng, size), 5), 16, 120),
    *sized(jacobi_elements, lambda rng, size: (grid(rng, size), 5), 16, 120),
    *sized(jacobi_until_still, lambda rng, size: (grid(rng, size), 2e-3), 16, 150),
    *sized(wave_1d, lambda rng, size: (rng.random(size), 0.5, 500), 100, 10_000),
    *sized(fdtd_2d, lambda rng, size: (grid(rng, size), rng.random(100)), 20, 200),
    *sized(runge_kutta, lambda rng, size: (rng.random(3), 0.001, size), 100, 3000),
    *sized(pair_forces, lambda rng, size: (rng.random((size, 2)), rng.random(size)), 30, 250),
    *sized(mandelbrot_points, plane, 16, 120),
    *sized(mandelbrot_masks, plane, 16, 200),
]
