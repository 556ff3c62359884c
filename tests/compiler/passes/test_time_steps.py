"""Sweeps that follow each other run as a wavefront, with the bits of running them in turn."""

import random

import numpy as np
import pytest

import sot
from sot.compiler.lowering import entry
from sot.opcode_executor.control import batches
from tests.support import captured, compare

from .test_fusion import peak_bytes


def jacobi(a, b, turns=15):
    for _ in range(turns):
        b[1:-1, 1:-1] = 0.25 * (a[:-2, 1:-1] + a[2:, 1:-1] + a[1:-1, :-2] + a[1:-1, 2:])
        a[1:-1, 1:-1] = 0.25 * (b[:-2, 1:-1] + b[2:, 1:-1] + b[1:-1, :-2] + b[1:-1, 2:])


def in_place_with_walls(a, b, turns=18):
    for step in range(2 * turns, 0, -2):
        a[1:-1] += 0.001 * step * (a[2:] + a[:-2] - b[1:-1])
        a[0], a[-1] = a[1], 0.0
        a[:, 0] = a[:, 1]


def staggered(e, h, turns=30):
    for _ in range(turns):
        e[1:] -= 0.5 * (h[1:] - h[:-1])
        h[:-1] -= 0.7 * (e[1:] - e[:-1])


STEPPERS = [jacobi, in_place_with_walls, staggered]


@pytest.fixture(autouse=True)
def small_cache(monkeypatch):
    monkeypatch.setattr(batches, "_OUT_OF_CACHE", 1 << 18)


@pytest.fixture
def waves(monkeypatch):
    """The lags of each run of kernels that was compiled."""
    found, banded = [], entry.BandedKernels

    def watched(members, *args, **kwargs):
        found.append([member[1] for member in members])
        return banded(members, *args, **kwargs)

    monkeypatch.setattr(entry, "BandedKernels", watched)
    return found


def grids(count, *shape):
    return tuple(np.random.default_rng(seed).random(shape) for seed in range(count))


@pytest.mark.parametrize("native", ["off", "always"])
@pytest.mark.parametrize("stepper", STEPPERS)
def test_a_batch_of_steps_is_one_wavefront(stepper, native, waves):
    sot.set_flags({"FLAGS_sot_native": native})
    for threads in (1, 2, 7):
        sot.set_num_threads(threads)
        captured(stepper, grids(2, 700, 301))
    assert max(lags[-1] for lags in waves) >= 12


@pytest.mark.parametrize("stepper", STEPPERS)
def test_one_plan_serves_grids_of_any_size(stepper):
    sot.set_num_threads(3)
    shapes = [(500, 400), (331, 607), (17, 20_001), (30_000, 3), (3, 3), (2, 5), (40, 40)]
    captured(stepper, *(grids(2, *shape) for shape in shapes))


@pytest.mark.parametrize("stepper", STEPPERS)
def test_no_step_has_a_temporary_as_large_as_the_grid(stepper):
    a, b = grids(2, 1000, 1000)
    assert peak_bytes(stepper, a, b, 3) < 0.1 * a.nbytes


def test_the_loop_and_its_iterator_are_left_as_python_leaves_them(waves):
    def two_loops(a, b):
        turns, seen = iter(range(3, 100, 2)), []
        for _ in range(2):
            for turn in turns:
                a[1:] -= 0.5 * (b[1:] - b[:-1]) / b[turn * 10, 0]
                b[:-1] += 0.001 * a[1:]
            seen.append(turn)
        return seen

    assert compare(two_loops, *[grids(2, 1000, 100)] * 3)["graph_runs"] < 3 * 20
    compare(two_loops, grids(2, 700, 100))  # the index is out of bounds within a batch
    assert waves


def random_statement(draw):
    reach = draw.choice([1, 1, 2, 3])

    def rows(shift):
        return f"{reach + shift}:{shift - reach or ''}"

    def term():
        return f"{draw.choice('abc')}[{rows(draw.randint(-reach, reach))}]"

    x, y, edge = draw.choice("abc"), draw.choice("abc"), draw.choice([0, 1, -1, -2])
    return draw.choice(
        [
            *[f"{x}[{rows(0)}] = 0.5 * ({term()} + {term()})"] * 3,
            f"{x}[{rows(draw.randint(-reach, reach))}] += 0.1 * ({term()} - {term()})",
            f"t = {term()} - {term()}; {x}[{reach + 1}:-{reach}] = t[1:] - t[:-1]",
            f"t = {term()} * 0.5; {x}[{rows(0)}] = {term()}; {y}[{rows(0)}] -= t",
            f"{x}[{edge}] = {y}[{draw.choice([0, 1, 2, -1, -2, -3])}]",
            f"{x}[{draw.choice([':2', '-2:'])}] = {draw.random():.2}",
            f"{x}[:, {edge}] = {y}[:, 1]",
            f"{x}[:, 1:] = 0.5 * ({y}[:, :-1] + {x}[:, 1:])",
            f"{x} -= {y}.mean(axis=1, keepdims=True)",
            f"{x} *= 1 - 0.1 * {y}[{edge}, 1]",
            f"{x} = 0.5 * ({x} + np.roll({y}, 1, axis={draw.randint(0, 1)}))",
            f"{x}, {y} = {y}, {x}",
            f"{x}[...] = {y}",
        ]
    )


def random_stepper(seed):
    draw = random.Random(seed)
    body = "".join(f"        {random_statement(draw)}\n" for _ in range(draw.randint(2, 6)))
    turns = draw.choice([1, 3, 4, 7, 18])
    source = f"def run(a, b, c):\n    for _ in range({turns}):\n{body}    return a, c"
    exec(source, names := {"np": np})
    return names["run"], draw


def check_random_stepper(seed):
    stepper, draw = random_stepper(seed)
    sot.set_num_threads(draw.choice([1, 2, 3, 8]))
    rows = (draw.choice([20, 150, 1000]), draw.randint(16, 400), draw.randint(8, 30))
    captured(stepper, *(grids(3, count, 70_000 // max(count, 16)) for count in rows))


def test_random_steppers(waves):
    for seed in range(16):
        check_random_stepper(seed)
    assert sum(lags[-1] > 2 for lags in waves) > 5
