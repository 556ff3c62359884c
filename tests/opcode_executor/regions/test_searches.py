"""Searches for one number, and other small calls that a loop makes on every turn."""

import bisect

import numpy as np
import pytest

import sot
from tests.opcode_executor.regions.support import loops, whole
from tests.opcode_executor.regions.test_calls import M, X, called, looping
from tests.support import compare

RNG = np.random.default_rng(0)
KEYS = np.r_[RNG.integers(-2, 12, 90) / 2, np.nan, np.inf, -np.inf, -0.0]
TABLES = {
    "sorted, with equal items": np.sort(RNG.integers(0, 10, 20) / 2),
    "not sorted": RNG.integers(0, 10, 20) / 2,
    "ending in NaN": np.array([0, 1, 2, 3, 4, np.nan, np.nan]),
    "long": np.linspace(0, 5, 501),
    "backwards in memory": np.linspace(5, 0, 11)[::-1],
    "float32": np.linspace(0, 5, 11, dtype="f"),
    "ints": np.arange(6),
    "empty": np.empty(0),
}


def search(table, keys):
    out = np.zeros((len(keys), 4), int)
    for i in range(len(keys)):
        last = np.searchsorted(table, keys[i]), bisect.bisect_left(table, keys[i])
        out[i, 0], out[i, 1] = last
        out[i, 2] = table.searchsorted(keys[i], side="right")
        out[i, 3] = bisect.bisect(table, keys[i])
    return out, last


@pytest.mark.parametrize("name", TABLES)
@pytest.mark.parametrize("keys", [KEYS, np.arange(-2, 98) % 9], ids=["floats", "ints"])
def test_a_search_gives_numpys_place_whatever_the_table(name, keys):
    whole(search, (TABLES[name], keys))


def test_native_code_searches_alike():
    sot.set_flags({"FLAGS_sot_native": "always"})
    whole(search, *((TABLES[name], KEYS) for name in ("not sorted", "ending in NaN", "long")))


@pytest.mark.parametrize("edges", [[0.5, 1.0, 3.0], (0, 1, 3), [2**53 + 1, 2**53 + 3], [3.0, 1.0]])
def test_bisect_searches_a_list_by_pythons_rules(edges):
    def count(edges, keys):
        counts = np.zeros(len(edges) + 1)
        for key in keys:
            counts[bisect.bisect(edges, float(key))] += 1
            counts[bisect.bisect_left(edges, key + 2**53)] += 10
        return counts

    whole(count, (edges, KEYS))


def test_a_search_is_an_instruction_of_the_loop():
    whole(search, (TABLES["sorted, with equal items"], KEYS))
    assert str(loops()[0]).count("search_d") == 4


@pytest.mark.parametrize(
    "body",
    [
        "y = np.sort(x), np.sort(m.T), np.sort(x[::-2] * i), np.where(x > i / 9)[0]",
        "y = np.interp(x[0], np.sort(x), m[0]), np.interp(x, m[0], x), np.interp(i, x, x * 1j)",
        "y = np.append(x[: i % 3], x[0]), np.append(x, m[0]), np.append(x, 0.5), np.append(m, i)",
        "y = np.take(x, i % 6), np.repeat(x, 2), np.cumprod(m, axis=0), np.searchsorted(x, m)",
    ],
)
def test_small_calls(body):
    whole(looping(body), (X, M))


def test_appending_a_number_of_the_arrays_dtype_needs_no_call():
    whole(looping("y = np.append(x[-3:], x[0])"), (X, M))
    assert not called()


def test_a_write_that_warns_does_not_spoil_the_product_that_python_repeats():
    def f(x, z):
        for i in range(99):
            x[:] = z * ((x @ x) * 1e300 * (i == 70)) + 1

    compare(f, (np.ones(5), np.array([1, 1e9, 1, 1, 1])))
    assert loops()
