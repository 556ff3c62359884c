"""The activation ufuncs, against references of higher precision."""

import math

import numpy as np
import pytest

from sot._cfast.kernels import kernels
from sot._cfast.kernels.neural import GRADIENTS, UFUNCS

pytestmark = pytest.mark.filterwarnings("ignore::RuntimeWarning")

erf = np.vectorize(lambda x: math.erf(x), otypes=[np.longdouble])


def sigmoid(x):
    return 1 / (1 + np.exp(-x))


def normal_below(x):
    """`erfc` of the rounded argument, corrected for that rounding."""
    exact = -x / np.sqrt(np.longdouble(2))
    rounded = exact.astype(float)
    slope = -2 / math.sqrt(math.pi) * np.exp(-(exact**2))
    return (np.vectorize(math.erfc)(rounded) + slope * (exact - rounded)) / 2


REFERENCES = {
    "relu": lambda x: np.maximum(x, 0),
    "relu6": lambda x: np.clip(x, 0, 6),
    "hardsigmoid": lambda x: np.clip(x + 3, 0, 6) / 6,
    "hardswish": lambda x: x * np.clip(x + 3, 0, 6) / 6,
    "sigmoid": sigmoid,
    "silu": lambda x: x * sigmoid(x),
    "gelu": lambda x: x * normal_below(x),
    "gelu_tanh": lambda x: x * sigmoid(math.sqrt(8 / math.pi) * (x + 0.044715 * x**3)),
    "erf": erf,
}


def samples(dtype):
    random = np.random.default_rng(0)
    return np.concatenate([random.normal(0, scale, 1001) for scale in (1e-4, 1, 3)]).astype(dtype)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", REFERENCES)
def test_is_within_a_few_ulp(name, dtype):
    x = samples(dtype)
    if name == "gelu_tanh":  # further out, rounding the cubic alone costs more
        x = x[x > -1.5]
    wanted = REFERENCES[name](x.astype(np.longdouble))
    errors = abs(UFUNCS[name](x) - wanted) / np.spacing(abs(wanted).astype(dtype))
    assert errors.max() <= 7


@pytest.mark.parametrize("name", REFERENCES)
def test_gradient_is_the_slope(name):
    ufunc = UFUNCS[name]
    gradient, saved = GRADIENTS[ufunc]
    x = samples(float)[1001:]
    slope = (ufunc(x + 1e-6) - ufunc(x - 1e-6)) / 2e-6
    found = gradient(2.0, x if saved == "input" else ufunc(x))
    np.testing.assert_allclose(found, 2 * slope, atol=1e-7)


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", REFERENCES)
def test_extremes(name, dtype):
    x = np.array([np.nan, np.inf, 1e30, 1000, 0, -1000, -1e30], dtype)
    wanted = REFERENCES[name](np.nan_to_num(x, nan=np.nan, posinf=1e30).astype(np.longdouble))
    wanted[1] = np.inf if wanted[1] > 6 else wanted[1]
    np.testing.assert_array_equal(UFUNCS[name](x), wanted.astype(dtype))


@pytest.mark.parametrize("dtype", [np.float32, np.float64])
@pytest.mark.parametrize("name", UFUNCS)
def test_bits_depend_on_neither_level_nor_strides(name, dtype):
    ufunc, x = UFUNCS[name], samples(dtype)
    wanted = ufunc(*[x] * ufunc.nin)
    try:
        for level in kernels.levels():
            kernels.use_level(level)
            np.testing.assert_array_equal(ufunc(*[x] * ufunc.nin), wanted)
            out = np.zeros_like(x)
            ufunc(*[x[::-3]] * ufunc.nin, out=out[::3])
            np.testing.assert_array_equal(out[::3], wanted[::-3])
    finally:
        kernels.use_level(kernels.levels()[-1])
