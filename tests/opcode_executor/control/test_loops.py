import numpy as np
import pytest

import sot
from sot.opcode_executor.control.loops import MAX_TURNS
from tests.opcode_executor.blocks.support import without_blocks
from tests.opcode_executor.regions.support import refusals, whole
from tests.support import captured, compare

X = np.arange(5.0)


def counted(x, n):
    for i in range(n):
        x = x * 0.5 + i
    return x


def conditioned(x, n):
    i = 0
    while i < n:
        x = x * 0.5 + i
        i += 1
    return x


def over_rows(x, n):
    for i, (row, weight) in enumerate(zip(np.ones((n, 5)), [0.5] * n, strict=True)):
        x = x * weight + row * i
    return x


def test_a_short_loop_is_unrolled():
    assert captured(counted, (X, MAX_TURNS))["graph_runs"] == 1


@pytest.mark.parametrize("loop", [counted, conditioned, over_rows])
def test_a_long_loop_is_one_region(loop):
    assert whole(loop, (X, 500))["translations"] <= 2


@pytest.mark.parametrize("loop", [counted, conditioned])
def test_a_loop_that_cannot_be_captured_turns_around_its_compiled_body(loop):
    with without_blocks():
        counts = captured(loop, (X.astype(np.float16), 500))
    assert counts["graph_runs"] >= 500 and counts["translations"] <= 4
    assert "an array of dtype float16" in refusals()[0]


@pytest.mark.parametrize("loop", [counted, conditioned])
def test_a_changing_number_of_turns_is_not_traced_each_time(loop):
    assert captured(loop, *((X, n) for n in range(3, 43)))["translations"] <= 2


def test_a_long_loop_is_allowed_under_strict():
    assert np.array_equal(sot.symbolic_translate(counted, strict=True)(X, 500), counted(X, 500))


def test_a_loop_that_breaks_on_every_turn_runs_in_constant_stack():
    def f(x):
        for _ in range(20_000):
            x = x + 1
            id(x)
        return x

    with without_blocks():
        assert captured(f, (X,), breaks=1)["graph_runs"] == 20_000
    sot.reset()
    assert captured(f, (X,))["graph_runs"] == 1


def test_a_long_loop_in_a_callee():
    assert captured(lambda x: counted(x + 1, 300) * 2, (X,))["graph_runs"] == 3


def over_positions(a, shape):
    total = 0
    for index in np.ndindex(shape):
        a[index] += total
        total += index[0] - index[-1]
    return total, index


@pytest.mark.parametrize("shape", [(100,), (9, 11), (5, 1, 30)])
def test_ndindex_is_one_region_whatever_the_sizes(shape):
    shapes = [tuple(size + more * (size > 1) for size in shape) for more in range(8)]
    assert whole(over_positions, *((np.ones(x), x) for x in shapes))["translations"] <= 3


def test_a_short_ndindex_is_unrolled():
    assert captured(over_positions, (np.ones((2, 3)), (2, 3)))["graph_runs"] == 1


@pytest.mark.parametrize("shape", [(), (0, 99), (99, 0), (-9, -11), (9.0, 11), [9, 11], (True, 99)])
def test_ndindex_of_an_odd_shape(shape):
    compare(over_positions, *((np.ones((9, 99)), x) for x in ((9, 11), (8, 12), shape)))


@pytest.mark.parametrize("dtype", "de")
def test_python_goes_on_from_the_middle_of_an_ndindex(dtype):
    def f(a):
        for step in range(3):
            for i, j, k in np.ndindex(*a.shape):
                a[i, j, k] /= i + j - k + step
                if i == j == 2:
                    print(i, j, k)
        return a[i + 1]

    compare(f, (np.ones((4, 5, 6), dtype),))
