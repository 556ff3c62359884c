"""Whole programs of kinds that the benchmarks do not have, each of which is one region."""

import numpy as np
import pytest

from .support import whole

RNG = np.random.default_rng(0)


def levinson(r):
    y, alpha, beta = np.zeros_like(r), -r[0], 1.0
    y[0] = alpha
    for k in range(1, len(r)):
        beta *= 1.0 - alpha * alpha
        alpha = -(r[k] + np.dot(np.flip(r[:k]), y[:k])) / beta
        y[:k] += alpha * np.flip(y[:k])
        y[k] = alpha
    return y


def conjugate_gradient(a, b):
    x, residual, direction, size = np.zeros_like(b), b.copy(), b.copy(), b @ b
    while np.sqrt(size) > 1e-9:
        image = a @ direction
        step = size / (direction @ image)
        x += step * direction
        residual -= step * image
        size, before = residual @ residual, size
        direction = residual + size / before * direction
    return x


def column_sweep(u):
    c = np.zeros_like(u)
    for k in range(1, u.shape[2] - 1):
        scale = 1.0 / (3.0 - c[:, :, k - 1] * u[:, :, k])
        c[:, :, k] = (u[:, :, k + 1] - c[:, :, k - 1]) * scale
    return c


def lennard_jones(positions, box):
    forces, energy = np.zeros_like(positions), 0
    for i in range(len(positions)):
        for j in range(i):
            gap = positions[i] - positions[j]
            gap -= box * np.round(gap / box)
            if (square := np.sum(gap * gap)) < 6.25:
                sixth = (1.0 / square) ** 3
                forces[i] += 24 * (2 * sixth - 1) * sixth / square * gap
                energy += 4 * (sixth - 1) * sixth
    return forces, energy


def kalman(readings, move, look):
    state, spread, states = np.zeros(4), np.eye(4), []
    for reading in readings:
        state, spread = move @ state, move @ spread @ move.T + 0.01 * np.eye(4)
        gain = spread @ look.T @ np.linalg.inv(look @ spread @ look.T + np.eye(2))
        state = state + gain @ (reading - look @ state)
        spread = (np.eye(4) - gain @ look) @ spread
        states.append(state)
    return states[-3:]


def butterflies(a):
    size = 2
    while size <= len(a):
        step = np.exp(-2j * np.pi / size)
        for start in range(0, len(a), size):
            turn = 1 + 0j
            for k in range(start, start + size // 2):
                even, odd = a[k], a[k + size // 2] * turn
                a[k], a[k + size // 2], turn = even + odd, even - odd, turn * step
        size *= 2


def metropolis(spins, beta):
    rng, size = np.random.default_rng(1), len(spins)
    for _ in range(200):
        i, j = rng.integers(size), rng.integers(size)
        around = spins[(i + 1) % size, j] + spins[i - 1, j] + spins[i, (j + 1) % size]
        if rng.random() < np.exp(-2 * beta * spins[i, j] * (around + spins[i, j - 1])):
            spins[i, j] *= -1


def assemble(points, triangles):
    stiffness = np.zeros((len(points), len(points)))
    for corners in triangles:
        p = points[corners]
        slopes = np.array([p[1, 1] - p[2, 1], p[2, 1] - p[0, 1], p[0, 1] - p[1, 1]])
        local = np.outer(slopes, slopes)
        for a in range(3):
            for b in range(3):
                stiffness[corners[a], corners[b]] += local[a, b]
    return stiffness


def shrinking_escape(c):
    z, left, turns = np.zeros_like(c), np.arange(c.size), np.zeros(c.size, int)
    for turn in range(70):
        if not len(z):
            break
        z = z * z + c
        is_out = abs(z) > 2.0
        turns[left[is_out]] = turn
        z, left, c = z[~is_out], left[~is_out], c[~is_out]
    return turns


ARGUMENTS = {
    levinson: (RNG.random(80) / 100,),
    conjugate_gradient: (np.diag(1 + RNG.random(30)) + 0.1, RNG.random(30)),
    column_sweep: (RNG.random((5, 6, 70)),),
    lennard_jones: (RNG.random((24, 3)) * 5, 5.0),
    kalman: (RNG.random((70, 2)), np.eye(4) + np.eye(4, k=2) / 10, np.eye(2, 4)),
    butterflies: (RNG.random(256) + 0j,),
    metropolis: (RNG.choice([-1, 1], (8, 8)), 0.4),
    assemble: (RNG.random((20, 2)), RNG.integers(0, 20, (70, 3))),
    shrinking_escape: (RNG.uniform(-1, 1, 200) + 1j * RNG.uniform(-1, 1, 200),),
}


@pytest.mark.parametrize("program", ARGUMENTS)
def test_a_program_runs_whole(program):
    whole(program, ARGUMENTS[program])
