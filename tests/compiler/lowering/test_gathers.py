"""Rolled arrays and indexing by ints are read where they lie, by the kernel that uses them."""

import numpy as np
import pytest

import sot
from tests.support import captured, compare

SHAPES = [(1, 1), (1, 7), (5, 1), (3, 4), (40, 33), (70, 300), (2, 9000), (300, 260)]


def grid(shape, dtype="f8"):
    return (np.random.default_rng(0).random(shape) * 99).astype(dtype)


def plan_of(function, *args):
    (graph,) = sot.explain(function, *args).graphs
    return graph.plan


def laplacian(u):
    return np.roll(u, 1, 0) + np.roll(u, -1, 0) + np.roll(u, 1, 1) + np.roll(u, -1, 1) - 4 * u


def diffuse(u):
    u += 0.1 * laplacian(u)
    return np.exp(-u).sum(axis=1), laplacian(u).max()


def shifted(u, n):
    both = np.roll(np.roll(u, n, 0), -2 * n, -1)
    return both * u, (both + np.roll(u.T, n, 0).T).sum(0), np.roll(u[::-1], (1, n), (0, 1))


def changed_in_between(u):
    before, other = np.roll(u, 1, 1), np.roll(u, 1, 0)
    u *= 2
    other[0] = 5
    return before + u + other


def rolled_onto_itself(u):
    u[...] = np.roll(u, -1, 0)
    u.T[...] = np.roll(np.roll(u.T, 2, 0), 1, 1)
    u[::-1] = np.roll(u, 3, 1)


def normalised(u):
    v = u + np.roll(u, 3, 0) * np.roll(u, 2, 1)
    v = v / v.sum(axis=1, keepdims=True)
    return v + np.roll(v, 1, 1), np.roll(v, 1, 0) - v


@pytest.mark.parametrize("threads", [1, 3])
@pytest.mark.parametrize("function", [diffuse, changed_in_between, rolled_onto_itself, normalised])
def test_rolls(function, threads):
    sot.set_num_threads(threads)
    captured(function, *((grid(shape),) for shape in SHAPES))


@pytest.mark.parametrize("dtype", ["u1", "f4"])
def test_shifts_of_any_size(dtype):
    shapes = [*SHAPES[2:], (6, 5, 3), (20, 30, 40)]
    calls = [(grid(shape, dtype), n) for shape in shapes for n in (0, -1, 5, 1001)]
    captured(shifted, *calls)


def test_a_periodic_stencil_is_one_kernel():
    assert len(plan_of(laplacian, grid((600, 600)))) == 1


def looked_up(table, i, j):
    return table[i, j] * table[i - 1, 0], table[j % 3][:, 1:], table[0][j[::-1]].sum()


@pytest.mark.parametrize("dtype", ["?", "i2", "f4", "f8", "c16"])
def test_takes(dtype):
    rng = np.random.default_rng(0)
    calls = [
        (grid((8, 9), dtype).T, rng.integers(-8, 9, (n, 1), "i4"), rng.integers(-8, 8, m))
        for n, m in SHAPES
    ]
    captured(looked_up, *calls)


def test_a_take_fuses_with_its_index_and_its_user():
    table, x = grid(100), grid(5000)
    assert len(plan_of(lambda table, x: table[x.astype(int)] * x, table, x)) == 1


def permuted(x, i):
    x += 1
    x[:] = x[i] * 2
    x[i]
    x += 1
    return (x[i] > 0).any()


@pytest.mark.parametrize("last", [0, -90_000, -90_001, 90_000])
def test_an_index_out_of_bounds_raises_after_the_earlier_writes(last):
    sot.set_num_threads(2)
    i = np.arange(90_000)[::-1].copy()
    i[-1] = last
    assert compare(permuted, (grid(90_000), i))["graph_runs"]
