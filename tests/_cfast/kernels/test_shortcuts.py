"""Where we go round one of NumPy's loops or functions, the bits and the warnings stay NumPy's."""

import numpy as np
import pytest

import sot
from sot._cfast.kernels import kernels
from sot.ops import batches
from tests.support import captured, compare

ODD = [0.0, -0.0, np.nan, np.inf, -np.inf, 1e-40, -1e-40, 3e38, -3e38, 1.0, -2.0, 0.5]


def values(shape, dtype, spread=2, seed=0):
    rng = np.random.default_rng(seed)
    return (rng.standard_normal(shape) * 10 ** rng.uniform(-spread, spread, shape)).astype(dtype)


def with_odd_values(x, odd=ODD):
    x.flat[np.random.default_rng(1).integers(0, x.size, x.size // 4)] = odd
    return x


@pytest.mark.parametrize("level", kernels.levels())
@pytest.mark.parametrize("dtype", ["f4", "f8"])
def test_whole_powers_and_remainders(dtype, level):
    def function(x, y):
        y **= 3
        return x**3, x**4, x**7, x**12, x**2.5, x % 1.0, x % 0.37, x % -3, x % 1e-5, x[::2] ** 3

    sot.set_flags({"FLAGS_sot_vector_level": level})
    inputs = [values(20_001, dtype), values(9, dtype), with_odd_values(values(999, dtype, 15))]
    captured(function, *((x, x.round()) for x in inputs))


@pytest.mark.parametrize("dtype", ["i1", "u1", "i4", "i8", "u8"])
def test_remainders_of_ints(dtype):
    limits = np.iinfo(dtype)
    x = np.array([limits.min, limits.min + 1, limits.max, 0, 1, 99] * 9, dtype)
    compare(lambda x, n: (x % n, x % 64), *((x, n) for n in (7, 1, 127, 0, -3, 300)))


def test_scipys_loops_share_threads_unless_they_report_errors():
    special = pytest.importorskip("scipy.special")
    sot.set_num_threads(2)
    x = abs(values(50_000, "f8"))
    x[-1] = 0

    def function(x):
        return special.gammaln(x) + special.erf(x)

    captured(function, (x,))
    with special.errstate(all="raise"):
        compare(function, *[(x,)] * 3)


def test_histograms():
    def function(x, w):
        inner = np.histogram(x, 7, (-0.3, 1.1), weights=w), np.histogram(x, range=[0, 1])
        return inner, np.histogram(x, 500, weights=w), np.histogram(x, 30, density=True)

    sot.set_num_threads(2)
    x, w = values((3, 70_001), "f8", 0), values((3, 70_001), "f8", 9)
    on_edges = np.resize(np.linspace(-0.3, 1.1, 15), 999)
    captured(function, (x, w), (on_edges, w[0, :999]), (1 + on_edges * 1e-12, on_edges))
    compare(function, (with_odd_values(x.copy()), w), (x, with_odd_values(w) * 5e269))
    compare(lambda x: np.histogram(x, 9, (-1, 1)), (with_odd_values(x),))


def folded(x):
    extremes = [f(x, axis) for f in (np.max, np.min, np.argmax, np.argmin) for axis in (0, 1, 2)]
    return extremes, x.prod(2), (x > 0).any(2), (x < 9).all(1), (x > 0).sum(2), (x > 0).mean(1)


def scanned(x):
    extremes = [f.accumulate(x, axis) for f in (np.maximum, np.minimum) for axis in (0, -1)]
    return extremes, x.cumsum(), x.cumsum(1), np.cumprod(x, axis=2), x.T.cumsum(0)


@pytest.mark.parametrize("function", [folded, scanned])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i8", "u1"])
def test_along_short_axes(function, dtype):
    sot.set_num_threads(2)
    inputs = [
        values(shape, dtype, 0) for shape in [(9, 2, 5), (4000, 7, 2), (3, 500, 3), (5, 4, 40)]
    ]
    if dtype[0] == "f":
        inputs += [with_odd_values(abs(values((99, 3, 2), dtype)), x) for x in (ODD, ODD[:2])]
    captured(function, *((x,) for x in inputs))


@pytest.mark.parametrize("axes", [(0, 2), (1, 3), (0, 2, 3), (0, 1, 3)])
@pytest.mark.parametrize("dtype", ["f4", "f8", "i2"])
def test_reductions_over_axes_that_lie_apart(axes, dtype):
    def function(x):
        return x.sum(axes), (x * x).mean(axes, keepdims=True), x.max(axes), x.T.sum(axes)

    shapes = [(4, 3, 20, 2), (9, 2, 10, 150), (3, 2, 2, 9000), (40, 30, 9, 3), (9, 1, 9, 1)]
    for shape in shapes:
        captured(function, (values(shape, dtype),))


def test_searches_and_interpolation():
    def function(x, table, y):
        return np.interp(x, table, y), np.searchsorted(table, x), table.searchsorted(x, "right")

    sot.set_num_threads(2)
    keys, odd = values(9001, "f8").round(1), with_odd_values(values((20, 9), "f8"))
    tables = [np.sort(values(n, "f8", seed=n).round(1)) for n in (1, 2, 7, 64, 300)]
    tables += [values(9, "f8"), np.array([-np.inf, 0, np.inf])]
    calls = [(x, table, values(len(table), "f8")) for table in tables for x in (keys, odd)]
    assert compare(function, *calls)["graph_runs"] == len(calls)


@pytest.mark.parametrize("depth", [2, 3, 5])
def test_batches_of_tiny_products(depth, monkeypatch):
    def f(a, b, v):
        products = a @ b, a[0] @ b, a @ v[0], a.transpose(0, 2, 1) @ a
        by_labels = np.einsum("nij,nj->ni", a, v), np.einsum("...j,...j->...", v, v)
        return products, by_labels, np.einsum("nij,njk->nik", a, b), np.einsum("nij,njk->nki", a, b)

    done, multiply = [], batches.multiply_in_order
    monkeypatch.setattr(batches, "multiply_in_order", lambda *x: done.append(x) or multiply(*x))
    a, b, v = (values((1500, *x), "f8", seed=1) for x in ((3, depth), (depth, 2), (depth,)))
    odd = with_odd_values(a.copy(), [0.0, -0.0, 1e308])
    captured(f, (a, b, v), (odd, b, v), (np.round(a), np.round(b), np.round(v)))
    assert any(len(x[0]) == 1500 for x in done)


def test_a_histogram_of_values_on_and_beside_its_edges():
    def f(x, w):
        return np.histogram(x, 700, (0.1, 1e3), weights=w)[0], np.histogram(x + 1e6, 1000)[0]

    edges = np.linspace(0.1, 1e3, 701)
    x = np.concatenate([edges * (1 + step) for step in (0, 2e-16, -2e-16, 1e-9, -1e-9, 1e-4, -3)])
    captured(f, (x, values(len(x), "f8")))


@pytest.mark.parametrize("level", kernels.levels())
def test_every_float16_is_widened_as_numpy_does(level):
    sot.set_flags({"FLAGS_sot_vector_level": level})
    bits = np.arange(2**16, dtype=np.uint16)
    is_signalling = (bits & 0x7E00 == 0x7C00) & (bits & 0x1FF != 0)
    captured(lambda x: (x.astype("f4"), x.astype("f8") * 2), (bits[~is_signalling].view("f2"),))
