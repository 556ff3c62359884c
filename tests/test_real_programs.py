"""Other people's code, as installed."""

import numpy as np
import pytest
from numpy import polynomial
from scipy import linalg, optimize
from skimage import data, restoration

import sot
from tests.support import captured, compare

POINTS = np.random.default_rng(0).uniform(-1, 1, 5000)


@pytest.mark.parametrize("always", [True, False])
@pytest.mark.parametrize("scale", [np.uint8(1), np.float32(1 / 255)])
def test_total_variation_denoising(scale, always):
    sot.set_flags({"FLAGS_sot_always_translate": always})
    counts = compare(restoration.denoise_tv_chambolle, (data.camera()[::3, ::3] * scale,))
    assert counts["graph_runs"] > 10
    assert counts["translations"] <= 4
    assert not counts["fallbacks"]


@pytest.mark.parametrize("function", [optimize.rosen, optimize.rosen_der])
def test_rosenbrock(function):
    assert compare(function, (POINTS,), (POINTS[:50],), (POINTS[:7],))["graph_runs"] >= 3


@pytest.mark.parametrize(
    "evaluate",
    [
        polynomial.polynomial.polyval,
        polynomial.chebyshev.chebval,
        polynomial.legendre.legval,
        polynomial.hermite.hermval,
        polynomial.hermite_e.hermeval,
        polynomial.laguerre.lagval,
    ],
)
def test_polynomials(evaluate):
    calls = (POINTS, POINTS[:9]), (POINTS, [1, 2, 3, 4]), (POINTS[:6], POINTS[:12].reshape(4, 3))
    assert captured(evaluate, *calls)["graph_runs"] == 3


def test_least_squares_which_reads_attributes_of_fortran_routines():
    calls = [(POINTS[:60].reshape(20, 3), POINTS[:20])] * 2
    assert compare(lambda a, b: linalg.lstsq(a * 2, b)[0], *calls)["graph_runs"] >= 2


@pytest.mark.parametrize("size", [5, 200, 3000])
def test_moments_by_a_broadcast_exponent(size):
    captured(lambda x: x ** np.arange(4)[:, None], (POINTS[:size],))
