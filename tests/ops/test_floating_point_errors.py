"""Warnings and `np.errstate`: the text, the place, the order, and what was written by then."""

import numpy as np
import pytest

from tests.ops.conditions import CONDITIONS, compare_under
from tests.ops.snippets import check_under


@pytest.mark.parametrize(
    "snippet",
    [
        "p = a / 0; q = np.sqrt(-abs(a)); p * 0, q",
        "np.log(a * 0); a",
        "a += 1; a /= 0; a += 1",
        "b[1:] = np.exp(a[1:] * 1e4); v += 1",
        "a * 1e-200 * 1e-200",
        "np.where(m, 1e-300, f), np.where(m, x * 1e-300, f), np.where(m, 1e300, f)",
        "i // 0, i % 0, divmod(i, 0)",
        "(a * 1e300).astype('f'), (a / 0).astype(int)",
        "f += a * 1e300",
        "f[...] = 1e300; f * (x * 1e300)",
        "np.add(v * 1e300, 1, dtype='f'), np.add(a * 1e300, 1, dtype='f')",
        "np.full(n, 1e308).sum(), np.full(n, 1e308).prod(), np.full(n, 1e308).mean()",
        "v[0] / 0, np.int8(100) * (i[0, 0] + 2).astype('b')",
        "s += 1; (s * 1e200) @ (s * 1e200)",
        "np.divide(a, 0, out=b, where=m)",
        "np.round(a * 1e300, 20)",
    ],
)
def test_errors_are_reported_as_numpy_reports_them(snippet):
    check_under(CONDITIONS, snippet)


@pytest.mark.parametrize("condition", CONDITIONS)
def test_a_program_without_errors_is_captured_under_any_condition(condition):
    counts = check_under([condition], "a += b * b; b[1:] = np.sqrt(abs(a[1:])); (a / 2).sum()")
    assert (counts["graph_breaks"], counts["fallbacks"], counts["graph_runs"]) == (0, 0, 2)


def test_an_error_in_a_late_block_is_blamed_on_its_own_line():
    def function(a, b):
        c = a * 2
        c = c / b
        a[:] = c + 1

    b = np.ones(20_000)
    b[-1] = 0
    compare_under(CONDITIONS, function, (np.ones_like(b), b + 1), (np.ones_like(b), b))
