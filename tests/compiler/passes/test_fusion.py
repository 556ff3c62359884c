"""How many kernels a program becomes, and how much memory it takes."""

import re
import tracemalloc

import numpy as np
import pytest

import sot
from tests.support import captured, reasons

RNG = np.random.default_rng(0)
A, B = RNG.random((2, 40, 50))


def chain(a, b):
    return np.tanh((a * b + 2) * (a - b)) / np.where(a > b, a, 3) + a.astype("f4")


def into_a_sum(a, b):
    return ((a - b) ** 2).sum(), np.abs(a - b).max()


def into_a_slice(a, b):
    a[1:-1, 1:-1] = 0.25 * (b[:-2, 1:-1] + b[2:, 1:-1] + b[1:-1, :-2] + b[1:-1, 2:])


def onto_its_own_input(a, b):
    a[1:-1] = 0.5 * (a[:-2] + a[2:])


def in_place(a, b):
    a *= 2
    a += b * b
    a /= b + 1


def summed_then_overwritten(a, b):
    total = a.copy().sum(axis=1)
    a -= 1
    return total


def between_rows(a, b):
    a[0] = a[1] * 2 + a[2]


def between_columns(a, b):
    a[:, 0] = a[:, 1] * 2 + a[:, 2]


def softmax(a, b):
    e = np.exp(a - a.max(axis=1, keepdims=True))
    return e / e.sum(axis=1, keepdims=True)


def horner(a, b):
    total = a * 0
    for i in range(8):
        total = total * a + b[0, i]
    return total


def unused(a, b):
    np.maximum(a, b)
    return a[0]


@pytest.mark.parametrize(
    ("program", "kernels"),
    [
        (chain, 1),
        (into_a_sum, 1),
        (into_a_slice, 1),
        (onto_its_own_input, 2),
        (in_place, 1),
        (summed_then_overwritten, 1),
        (between_rows, 1),
        (between_columns, 1),
        (softmax, 3),
        (horner, 2),
        (unused, 0),
    ],
)
def test_number_of_kernels(program, kernels):
    captured(program, (A.copy(), B.copy()))
    (summary,) = reasons("translations")
    assert int(re.search(r"in (\d+) kernels", summary)[1]) == kernels


def peak_bytes(program, *args):
    translated = sot.symbolic_translate(program)
    translated(*args)
    sot.reset()
    tracemalloc.start()
    try:
        translated(*args)
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


LARGE = RNG.random((1000, 1000))


def test_a_fused_chain_allocates_only_its_result():
    assert LARGE.nbytes <= peak_bytes(chain, LARGE, LARGE.T.copy()) < 1.1 * LARGE.nbytes


@pytest.mark.parametrize("program", [into_a_sum, into_a_slice, in_place])
def test_reductions_and_assignments_allocate_nothing(program):
    assert peak_bytes(program, LARGE.copy(), LARGE.copy()) < 0.1 * LARGE.nbytes


def test_temporaries_share_memory():
    def smooth(a):
        for _ in range(4):
            a = a[1:] + a[:-1]
            a = a[1:] * a[:-1] / 8
            a = a[1:] - a[:-1]
        return a.sum()

    assert peak_bytes(smooth, LARGE) < 2.2 * LARGE.nbytes


def test_an_unrolled_loop_does_not_hold_every_turns_temporaries():
    def normalised(e):
        return e / e.sum()

    def mixture(a):
        return sum(normalised(np.exp(a * k)) for k in range(12))

    assert peak_bytes(mixture, LARGE) < 8 * LARGE.nbytes  # twelve turns, and the total


def test_thousands_of_operations_make_one_graph():
    scope = {}
    exec("def f(x, y):\n" + "    x = x * 0.5 + y\n" * 2500 + "    return x", scope)
    assert captured(scope["f"], (A, B))["translations"] == 1
