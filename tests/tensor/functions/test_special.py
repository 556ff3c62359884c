"""The special functions against SciPy's, over their whole range."""

import numpy as np
import pytest
from scipy import special

import sot

SIZES = np.concatenate([np.logspace(-30, 30, 121), np.random.default_rng(0).uniform(0, 40, 300)])
EDGES = [0.0, np.inf, np.nan]
NEAR_ONE = 1 - np.logspace(-15, 0, 60)


def assert_close(function, reference, *arrays, rtol=1e-12):
    actual = function(*map(sot.to_tensor, arrays)).numpy()
    np.testing.assert_allclose(actual, reference(*arrays), rtol=rtol, atol=1e-300, strict=True)


@pytest.mark.parametrize(
    ("function", "reference", "x"),
    [
        (sot.lgamma, special.gammaln, [*SIZES, *-SIZES, *EDGES, 1e308]),
        (sot.digamma, special.digamma, [*SIZES, *-SIZES[SIZES > 1e-3], *EDGES]),
        (lambda x: x.polygamma(1), lambda x: special.polygamma(1, x), [*SIZES, -2.5, -3, *EDGES]),
        (lambda x: x.polygamma(6), lambda x: special.polygamma(6, x), [*SIZES, -2.3]),
        (sot.erfinv, special.erfinv, [*NEAR_ONE, *-NEAR_ONE, *SIZES, 1, -1, *EDGES]),
        (sot.i0, special.i0, [*SIZES, *-SIZES, 0]),
        (sot.i1, special.i1, [*SIZES, *-SIZES, 0]),
        (sot.i0e, special.i0e, [*SIZES, *-SIZES, *EDGES]),
        (sot.i1e, special.i1e, [*SIZES, *-SIZES, *EDGES]),
    ],
)
def test_functions_of_one_number(function, reference, x):
    assert_close(function, reference, np.array(x), rtol=1e-10)


@pytest.mark.parametrize("name", ["gammainc", "gammaincc"])
def test_the_incomplete_gamma_functions(name):
    a = np.logspace(-3, 4, 22)[:, None]
    x = np.hstack([a * np.logspace(-2, 2, 21), a * 0, a * np.inf, a * np.nan, -a])
    assert_close(getattr(sot, name), getattr(special, name), a, x, rtol=1e-9)
    huge = np.array([2e6, 1e12])
    assert_close(getattr(sot, name), getattr(special, name), huge, huge + huge**0.5, rtol=1e-6)


@pytest.mark.parametrize("dtype", ["float32", "float64"])
def test_frexp_and_ldexp_are_exact(dtype):
    limits = np.finfo(dtype)
    x = np.array([limits.max, limits.smallest_subnormal, 1 - limits.epsneg, 8, -3, 0], dtype)
    mantissas, exponents = sot.frexp(sot.to_tensor(x))
    np.testing.assert_array_equal([mantissas.numpy(), exponents.numpy()], np.frexp(x))
    np.testing.assert_array_equal(sot.ldexp(mantissas, exponents).numpy(), x)
