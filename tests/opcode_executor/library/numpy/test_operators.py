"""Operators on arrays and NumPy scalars."""

import itertools
import operator

import numpy as np
import pytest

import sot
from tests.ops.snippets import check_captured, check_left_to_numpy, for_each
from tests.support import captured, compare

CAPTURED = [
    "a + b * v - x / f, -a, +i, ~m, abs(c)",
    "i // 2, i % n, i << 1, i >> n, i & 1, i | m, i ^ n",
    "a < b, i >= n, f == x, i != 2**40",
    "divmod(a, b), divmod(i, 3), divmod(7, a)",
    "divmod(v[0], 2), divmod(i[0, 0], n)",
    "a**2, abs(a) ** 0.5, a**-1, a**n, abs(a) ** x, 2**a, i**2, i**n",
    "a ** np.uint8(2), a ** np.uint8(n)",
    "a += b; a *= x; f -= a; i //= 2; m |= a > 1",
    "a[1:] += a[:-1]",
    "s += s.T",
    "a @ s, v @ s, a @ v, v @ v, i @ s, a[None] @ s",
    "(a - np.inf) ** np.full_like(a, 0.5), a ** np.full_like(a, 2)",
    "s @= s",
    "v @= s",
    "f @= s",
    "v[0] ** 2, x * v[0], c[0, 0] * c[1, 1], i[0, 0] + i[1, 1], i[0, 0] // 2",
    "(v[0] > 0) & (v[1] > 0)",
    "m[0, 0] / np.float64(0)",
    "np.float32(x) * f, np.float32(v[0]), np.float64(n), np.int64(v[0]), np.int8(x), np.bool(x)",
    "np.float32(a), np.float64(a), np.int32([n, 1])",
    "f * 1e200",
]
LEFT_TO_NUMPY = [
    "a + s[:2]",
    "i += a",
    "a & b",
    "-m",
    "a @ a[:2]",
    "a @= v",
    "v[0] @ v",
    "i + 2**70",
    "[1] * i[0, 0]",
    "1j * v[0]",
    "a == None",
]

test_captured = for_each(CAPTURED, check_captured)
test_errors_and_the_rest_are_left_to_numpy = for_each(LEFT_TO_NUMPY, check_left_to_numpy)


@pytest.mark.parametrize("symbol", ["+", "-", "*", "/", "//", "%", "**", "<", "=="])
def test_scalars_promote_round_and_warn_as_numpys_do(symbol):
    """Every pair of types, with values that overflow and divide by zero."""
    numbers = [np.True_, np.int8(-128), np.uint64(3), np.int64(0), np.float16(6e4)]
    numbers += [np.float32(3e38), np.float64(0), np.float64(1e308), np.complex64(2j), 0, 1e300]
    function = eval(f"lambda a, b: a {symbol} b")
    for pair in itertools.product(numbers, repeat=2):
        sot.reset()
        compare(function, pair)


@pytest.mark.parametrize("size", [100, 20_000])
def test_complex_products_round_as_when_numpy_reuses_a_temporary(size):
    def products(a, b):
        named, held = a + 1, [b + 1]
        return a * (b + 1), (a + 1) * (b + 1), (2 + 3j) * (a + b), b * named, named * held[0]

    a, b = np.random.default_rng(0).random((2, 2 * size)).view(complex)
    captured(products, (a, b))


@pytest.mark.parametrize("divide", [operator.floordiv, operator.mod])
@pytest.mark.parametrize("divisors", [(0, 3, 0), (3, 2, 0)])
def test_an_int64_that_is_divided_by_zero_only_warns(divide, divisors):
    def scale(x, n, d):
        try:
            return x * divide(n, d)
        except ZeroDivisionError:
            return None

    captured(scale, *((np.ones(3), np.int64(7), d) for d in divisors))
