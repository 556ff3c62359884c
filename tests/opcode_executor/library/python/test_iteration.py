"""`max` and `min` of a scalar that the graph computes and a number of another type."""

import numpy as np
import pytest

from tests.ops.snippets import check_strictly, check_under, for_each
from tests.support import captured, compare

BOUNDS_NOT_REACHED = [
    "a / max(a.max(), 1e-8), max(-x, f.max()), min(v.min(), x), min(100 * n, i.sum())",
    "max(f.max(), np.finfo(float).eps), max(0.0, min(abs(v[0]), 9.0)), max(v[0] * np.nan, x)",
    "a += 9; a /= max(a.min(), x)",
]
BOUNDS_REACHED = [
    "max(v[0], 9.0), min(-x, f.max()), max(x, v[0] * np.nan)",
    "max(v[0] * 0, 0), max(0, v[0] * 0)",
    "max(f[0, 0], 1e300)",
    "a += 1; a /= max(a.min(), 9.0)",
    "g = np.random.default_rng(n); max(g.random(2).max(), 9.0), g.random(2)",
]

test_a_bound_that_is_not_reached_is_captured = for_each(BOUNDS_NOT_REACHED, check_strictly)


@pytest.mark.parametrize("snippet", BOUNDS_REACHED)
def test_a_bound_that_is_reached_keeps_its_type(snippet):
    check_under(["default", "raise"], snippet)


def test_a_bound_becomes_a_break_only_if_it_is_often_reached():
    def function(x):
        peak = max(x.max(), 1e-8)
        return x / peak, peak

    usual, rare = (np.ones(3),), (np.zeros(3),)
    captured(function, usual, rare, usual)
    assert compare(function, *[rare] * 8)["graph_breaks"] == 1
