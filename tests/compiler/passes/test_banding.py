"""Kernels that run band by band give the same bits, without their full-size temporaries."""

import numpy as np
import pytest

import sot
from tests.support import captured

from .test_fusion import peak_bytes


def heat(u):
    u[1:-1, 1:-1] += 0.2 * (u[2:, 1:-1] + u[:-2, 1:-1] + u[1:-1, 2:] + u[1:-1, :-2])


def far_apart(u):
    u[5:-3] = u[:-8] - u[8:] * 0.5


def along_rows(u):
    u[:, 1:] = u[:, :-1] + u[:, 1:]


def flat(u):
    v = u.reshape(-1)
    v[1:-1] = v[:-2] + v[2:]


def standardise(u):
    centred = u - u.mean(axis=-1, keepdims=True)
    u[...] = centred / np.sqrt((centred * centred).sum(axis=-1, keepdims=True))


def two_sweeps(u):
    heat(u)
    far_apart(u)
    return u[1:] - u[:-1]


def warning_in_the_middle(u):
    u[len(u) // 2] = 0
    u[1:] = u[1:] / u[:-1]


BANDED = [heat, far_apart, along_rows, flat, standardise]


def grid(*shape):
    return np.random.default_rng(1).random(shape)


@pytest.mark.parametrize("threads", [1, 2, 7])
@pytest.mark.parametrize("program", [*BANDED, two_sweeps, warning_in_the_middle])
def test_results(program, threads):
    sot.set_num_threads(threads)
    shapes = [(500, 400), (331, 607), (29, 9001), (40_000, 3), (9, 4), (61, 50, 70)]
    captured(program, *((grid(*shape),) for shape in shapes), (grid(300, 700).T,))


@pytest.mark.parametrize("program", BANDED)
def test_no_temporary_is_as_large_as_the_input(program):
    u = grid(1000, 1000)
    assert peak_bytes(program, u) < 0.1 * u.nbytes
