"""Fused kernels in native code give tier 1's bits, warnings and writes."""

import numpy as np
import pytest

import sot
from sot.compiler.native import kernels, plans, unit
from sot.opcode_executor.cache.sites import all_caches
from tests.support import captured

RNG = np.random.default_rng(0)


def tiers():
    sites = (site for cache in all_caches() for site in cache.sites())
    return {x.native.tier for site in sites for x in site.translations if x.operations}


def native(function, *calls):
    sot.set_flags({"FLAGS_sot_native": "always"})
    captured(function, *calls)
    assert tiers() == {2}


def spoilt(array, *values):
    array = array.copy()
    array.flat[RNG.integers(0, array.size, len(values))] = values
    return array


@pytest.mark.parametrize("threads", [1, 3])
def test_an_error_in_place_is_undone_and_then_reported(threads):
    def f(u, v):
        u[1:-1, 1:] *= v[2:, 1:] / v[:-2, :-1] + u[1:-1, 1:]
        v += np.log(v) * 2

    sot.set_num_threads(threads)
    u, v = RNG.random((2, 300, 200)) + 1
    native(f, (u, v), (spoilt(u, 1e300, np.nan), spoilt(v, 0, -1, np.inf)))


def test_numpys_loops_between_simple_operations():
    def f(x, k):
        y = np.where(x > 0.5, np.exp(-x * x), x**3 - k // 3)
        return y, np.tanh(y).astype(np.float32) + 1, (y * 1j + x) * (y + 2j)

    x, k = RNG.random(1000), RNG.integers(-9, 9, 1000)
    native(f, (x, k), (spoilt(x, 1e200, np.nan), k))


@pytest.mark.parametrize("dtype", ["i1", "u2", "i4", "i8", "u8"])
def test_chains_of_ints_call_nothing(dtype, monkeypatch):
    def f(x, k):
        return np.clip(x, k, 40) * 3 + np.sign(x), (x << k) ^ (x >> k)

    monkeypatch.setattr(kernels, "_can_borrow", lambda step: False)
    x, k = (RNG.integers(-limit, limit, 999).astype(dtype) for limit in (2**62, 70))
    native(f, (x, k), (k, x))


def test_rolled_operands():
    def f(u, shift):
        return np.roll(u, shift, 0) * np.roll(u, (1, -2), (1, 2)) - np.roll(u, -1, 2) / u

    u = RNG.random((90, 7, 40))
    native(f, (u, 1), (spoilt(u, 0), -93), (u[:5], 0))


def test_a_fault_in_writing_code_leaves_tier_1_and_a_handlers_error_is_raised(monkeypatch):
    def interrupted(_):
        raise TimeoutError

    sot.set_flags({"FLAGS_sot_native": "always"})
    monkeypatch.setattr(kernels, "write", interrupted)
    with pytest.raises(TimeoutError):
        sot.symbolic_translate(lambda x: x * x + 1)(np.ones(9))
    monkeypatch.setattr(kernels, "write", None)
    with pytest.warns(UserWarning, match="internal error"):
        assert sot.symbolic_translate(lambda x: x * x + 2)(np.ones(9)).sum() == 27
    sot.reset()


@pytest.mark.parametrize("width", [3, 19, 300])
def test_reductions_along_and_across_rows(width):
    def f(x, y):
        gaps = x[:, None] - y
        return (gaps**2).sum(axis=2), gaps.max(axis=2), (x * 3).sum(axis=0), (x > 0).sum(axis=1)

    x, y = RNG.standard_normal((2, 20, width), np.float32)
    native(f, (x, y), (spoilt(x, np.nan, 3e38, -0.0), y))


def test_a_plan_goes_native_once_it_is_hot_and_is_then_found_in_the_cache(monkeypatch):
    def f(x):
        return x * x + 1

    monkeypatch.setattr(plans, "_WARM", 10_000)
    monkeypatch.setattr(plans, "_HOT", 1_000_000)
    monkeypatch.setattr(plans, "_BETWEEN_LOOKS", 10_000)
    sot.set_flags({"FLAGS_sot_native": "auto"})
    calls = [(RNG.random(10_000),)]
    captured(f, *calls)
    assert tiers() == {1} and not unit._unfinished
    captured(f, *calls * 20)
    unit.wait()
    assert tiers() == {2}
    sot.reset()
    captured(f, *calls)
    assert tiers() == {2}
    sot.set_flags({"FLAGS_sot_native": "off"})
    assert tiers() == {1}


@pytest.mark.parametrize("dtype", ["f8", "f4", "?", "i2", "c16"])
def test_takes_at_indices_that_were_floats(dtype):
    def f(table, y, x):
        top, left = np.floor(y).astype(np.int64), x.astype(np.int32)
        return table[top, left] + table[top - 1, left + 1], x.astype(np.uint8) + 1

    table = (RNG.random((30, 50)) * 3).astype(int).astype(dtype)
    y, x = RNG.random((2, 40, 70)) * 50 - 25
    native(f, (table, y, x), (table, spoilt(y, 30), x), (table, y, spoilt(x, np.nan, 1e10)))


def test_a_take_that_fails_leaves_what_it_updates_as_it_was():
    def f(total, table, places):
        total += table[places] * 2
        return total

    total, places = RNG.random(5000), RNG.integers(-9, 9, 5000)
    native(f, (total, RNG.random(9), places), (total, RNG.random(9), spoilt(places, -10)))


@pytest.mark.parametrize("columns", [3, 200])
def test_rolled_operands_beside_numpys_loops(columns):
    def f(u):
        return np.exp(np.roll(u, 1, 1) - u**3) + np.roll(u, -2, 0)

    u = RNG.random((60, columns))
    native(f, (u,), (spoilt(u, 1e3),))


@pytest.mark.parametrize("borrows", [False, True])
def test_a_long_chain_is_cut_into_pieces(borrows):
    def f(a, c):
        for k in range(1, 25):
            c[:, k] = c[:, k] / (3 - c[:, k - 1] * a[:, k])
        return (np.tanh(c[:, 24]) if borrows else c[:, 24] * a[:, 0]).sum()

    a, c = RNG.random((2, 333, 25))
    native(f, (a, c), (spoilt(a, 1e308, np.inf), c * 1e10))
    sites = (site for cache in all_caches() for site in cache.sites())
    assert any("start +=" in x.native.source for site in sites for x in site.translations)
