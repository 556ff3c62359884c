"""Library functions in a loop: those that give tuples, views, or sizes that the data decides."""

import math
import re

import numpy as np
import pytest

import sot
from tests.support import compare

from .support import loops, refusals, whole

TURNS = 70
X = np.array([0.5, -1.5, 2.0, 0.25, 3.0, -0.75])
M = np.cos(np.outer(X, X)) + np.diag(X)


def looping(body):
    """A function that does this on each turn, and gives what it last called `y`."""
    scope = {"np": np, "math": math, "flags": [0, 1]}
    lines = "\n".join(f"  {line}" for line in body.split("\n"))
    exec(f"def f(x, m):\n for i in range({TURNS}):\n{lines}\n  x[i % 6] += 0.125\n return y", scope)
    return scope["f"]


def called():
    return set(re.findall(r"a call of (\w+)", "".join(map(str, loops()))))


@pytest.mark.parametrize(
    "body",
    [
        "w, v = np.linalg.eigh(m + x[0]); y = v * w, w, v",
        "y = np.linalg.eigh(m * x[0], UPLO='U')[1][:, -1]",
        "q, r = np.linalg.qr(m); m = r @ q; y = m, q, r",
        "u, s, v = np.linalg.svd(m[:, :4] + x[1], full_matrices=False); y = u * s @ v",
        "sign, size = np.linalg.slogdet(m + x); y = sign * size, sign",
        "y = np.linalg.lstsq(m[:, : 5 + i % 2], x)",
        "y = divmod(x, 0.75), divmod(i, x + 9), np.divmod(i, 7), np.modf(x), math.frexp(x[0])",
        "rows, columns = np.nonzero(m > i / 9); y = m[rows, columns], rows, columns",
        "y = np.where(m > x[0]), (m > x).nonzero(), np.unravel_index(x.argsort(), (2, 3))",
        "y = np.histogram(x, bins=4), np.unique(x > 1, return_counts=True)",
        "y = np.gradient(m * x)",
    ],
)
@pytest.mark.parametrize("dtype", "df")
def test_a_function_that_gives_a_tuple(body, dtype):
    whole(looping(body), (X.astype(dtype), M.astype(dtype)))
    assert "take_part" in called()


@pytest.mark.parametrize("body", ["y = np.linalg.eigh(m)", "y = np.linalg.eigh(m).eigenvalues"])
def test_a_named_tuple_whose_class_could_show_is_left_to_python(body):
    compare(looping(body), (X, M))
    assert "named tuple" in refusals()[0]


@pytest.mark.parametrize(
    "body",
    [
        "w, v = np.linalg.eig(m + np.triu(m) * (i - 60) * (i > 60)); y = w, v",
        "u, s, v = np.linalg.svd(m * (np.nan if i == 50 else 1)); y = s",
        "y = divmod(x, i - 50)",
        "y = np.histogram(x, np.sort(x)); y[1][0] = i",
        "y = np.unravel_index(i, (5, 12))",
        "y = np.unravel_index(0, (50 - i, 50 - i))",
        "y = np.nanmax(x * (np.nan if i == 50 else 1))",
        "y = np.nanargmin(x * (np.nan if i == 50 else 1))",
        "y = np.diag(m); y[0] = i",
        "y = np.diag(m * 2); y += 1",
        "y = np.nan_to_num(x, copy=False); y[0] = i",
        "y = np.isclose(x, 1, atol=np.inf if i == 50 else 0.5)",
        "y = any(m > i)",
        "y = all(x / (i - 50) > 0)",
    ],
)
def test_what_fails_warns_or_changes_form_is_pythons(body):
    compare(looping(body), (X, M))


@pytest.mark.parametrize(
    "body",
    [
        "y = np.unravel_index(i % m.size, m.shape), np.unravel_index(np.int8(i), (3, 4, i + 1))",
        "y = any(x > i / 9), all(x > -i / 50), any(x[i % 3 :] * np.nan), all(x * (i % 2))",
        "y = any(flags), all(flags)",
    ],
)
def test_what_needs_no_call(body):
    whole(looping(body), (X, M))
    assert not called()


@pytest.mark.parametrize(
    "body",
    [
        "y = any(x[: i % 3]), all(x), any([i > 9, x[0] > 1]), all((i, x[1]))",
        "y = np.nanmax(x), np.nanmin(m, axis=0), np.nansum(x), np.nanmean(m), np.nanargmax(x)",
        "y = np.cov(m), np.polyfit(x, m[0], 1), np.argwhere(x > 1), np.linalg.matrix_power(m, 2)",
        "y = np.unique(x > 1), np.unique(x), np.arange(1, i + 3), np.setdiff1d(x, m[0])",
        "y = m - np.median(m, axis=1, keepdims=True) + np.median(x, keepdims=True)",
    ],
)
def test_a_function_that_is_called_as_it_is(body):
    whole(looping(body), (X, M))


@pytest.mark.parametrize(
    "body",
    [
        "y = np.diag(m); m[i % 6] += y / 8; x /= 1 + y * y",
        "y = np.diag(m[1:], k=i % 3 - 1), m.diagonal()[::2], np.diagonal(m.T), np.diag(np.diag(m))",
        "m = m * 0.5 + x; y = np.diag(m), m; m[0, 0] = i",
        "y = np.diag(m), m; m = m * 0.5 + x",
        "y = np.diag(m * i); z = m + 1; x += z[0] * y / 999",
        "y = np.sqrt(np.diag(np.linalg.inv(m @ m.T)))",
    ],
)
@pytest.mark.parametrize("order", "CF")
def test_a_diagonal_is_a_view_that_cannot_be_written(body, order):
    whole(looping(body), (X, M.copy(order)))


@pytest.mark.parametrize(
    "body",
    [
        "y = np.asarray(x.astype('f'), dtype=float), np.asarray(m.astype(int), float)",
        "y = x.astype('f').astype(None), np.array(x.astype('f'), None)",
        "k = x.astype(np.int64); y = k, np.asarray(k, np.longlong)",
        "y = np.full(3, 2**63)",
        "y = m.sum(axis=True)",
        "y = m.mean(keepdims=None)",
        "y = m.swapaxes(0, None)",
        "y = m.swapaxes((0,), 1)",
        "y = np.maximum(np.uint8(i), 300)",
        "y = np.diff(m, axis=(0,))",
        "y = np.roll(x, 1, ())",
        "y = range(i, None)",
        "y = slice(i, ...)",
        "y = complex(x[0], None)",
        "y = np.where(x > 0, x.astype('f'), 2**60 + 2**36 + i + 1)",
    ],
)
def test_unusual_arguments_mean_what_they_do_to_numpy(body):
    compare(looping(body), (X, M))


def test_an_argument_is_appended_before_it_is_replaced():
    def f(y):
        history = []
        for _ in range(TURNS):
            history.append(y)
            y = y * 0.5
        return history

    whole(f, (X,))


def test_a_cast_between_arguments_that_overlap_is_numpys():
    def f(z, real):
        for i in range(TURNS):
            z[:] = np.arange(6) + i
            z[::2] = real[:3]

    def overlapping(z):
        f(z, z.real)

    compare(overlapping, (X + 0j,))
    assert loops()


def test_a_keyword_for_a_method_of_a_number_is_not_ignored():
    with pytest.raises(TypeError, match="no keyword"):
        sot.symbolic_translate(looping("y = (x[0] * 1j).conjugate(out=1)"))(X.copy(), M)
    assert "conjugate" in refusals()[0]
