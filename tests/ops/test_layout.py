"""Results are laid out as NumPy's are, also when the sizes change."""

import numpy as np
import pytest

from tests.support import captured


@pytest.mark.parametrize(
    "function",
    [
        lambda a: (a[1:] + 1) * 2,
        lambda a: (a[2:] + 1) * 2,
        lambda a: a[1:].copy("C").T * 2,
        lambda a: a[1:].astype(np.float16),
        lambda a: np.concatenate([a[1:] + 1, a[1:] + 2], axis=1),
        lambda a: np.concatenate([np.broadcast_to(a[0], a.shape)] * 2, axis=1),
        lambda a: np.zeros_like(a[1:, ::2]),
        lambda a: (a[1:] + 1).sum(axis=0),
    ],
)
def test_a_size_that_was_0_or_1_when_traced_may_grow(function):
    rng = np.random.default_rng(0)
    captured(function, *((rng.normal(size=(5, rows)).T,) for rows in (3, 2, 40, 2, 1)))


def test_joining_along_an_axis_that_has_shrunk_to_one():
    calls = [(np.ones((2, length, 5), order="F"),) for length in (3, 4, 1)]
    captured(lambda a: np.concatenate([a, a], axis=1), *calls)


def test_a_copy_that_is_fused_away_still_hides_the_strides_from_a_loop():
    captured(lambda a: np.exp(a[::-1].copy()), (np.random.default_rng(0).normal(size=99),))


def test_a_size_that_is_one_when_it_first_changes_has_no_say():
    calls = [(np.ones((5, width)), np.ones((5, 5), order="F")) for width in (3, 1, 2)]
    captured(lambda a, b: np.concatenate([a, b], axis=1), *calls)
