"""Masks, arrays of ints, and the sizes and numbers that only the running plan knows."""
# ruff: noqa: E501

import math

import numpy as np
import pytest

import sot
from sot.compiler.lowering.updates import Update
from tests.ops.conditions import CONDITIONS, compare_under
from tests.ops.snippets import check_strictly, check_under
from tests.support import captured, compare

CAPTURED = [
    "a[m], a.T[m.T] * 2, c[::-1][m], i[~m] + 1, a[a > 9], f[m] * b[m], a[m] + b[a > 0]",
    "a[m].sum(), (a[a > 9] ** 2).sum(), a[m].mean(), a[m].std(), a[m].max(), m[m].all(), len(a[m]), a[m].shape",
    "w = a[m]; w[0], w[-1], w[1:] - w[:-1], np.zeros_like(w), np.concatenate([w, v]), w[w > 0.3], np.sort(w), np.arange(len(w)) * w",
    "w = a[m]; w / len(w) if w.size else w",
    "a[m] = 0; b[b < 0] = x; f[m] = v[0]; i[i > 1] = n; c[m] = [1j]; m[m] = False",
    "a[m] = np.log(a[m]); b[~m] += 1; f[f < 0] *= x; i[m] = a[m] * 9; c.T[m.T] = b.T[m.T]",
    "a[m] = np.arange(m.sum()); w = b[m]; b[m] = w[::-1]; w",
    "a[a[:, 0] > 0], a[:, v > 0] * 2, a[m[:, 0], 1], a[1:, None, v > 0], a[m[:, 0]].sum(0)",
    "a[m[:, 0]] = v; b[:, v > 0] *= 2; f[m[:, 1], 1:] = a[m[:, 1], :3]",
    "v[i], a[[0, -1]], a[:, i], a.T[i], a[[0, 1], [2, 3]], a[i % 2, i] + b, a[1, i], a[..., [0]], v[[]], s[i[0, :, None], i[1]]",
    "t = np.stack([s, s]); t[[0, 1], :, [1, 2]], t[:, [0], [1, 2]], t[0, :, i], t[[0], ..., [1], :], s[np.ix_([0, 1], [2])]",
    "v[i] = a; b[[0, 0]] += 1; a[:, [1, 2]] = [x, 2]; i[[0], [1]] = v[0]; f[1:, i[0]] = b[1:]",
    "a[a[:, 0].argmin()] * 2, v[: v.argmax()], v[v.argmax() :].sum(), np.ones(m.sum()) + a[m]",
    "a[b[:, 0].argmax()] = 0",
    "a / float(b.sum()), math.sqrt(v @ v), int(i.sum()) + n, a[:1, 0].item(), i.max().item() * a, round(float(v[0]), 2), c[0, 0].item()",
]


@pytest.mark.parametrize("snippet", CAPTURED)
def test_captured(snippet):
    check_strictly(snippet)


@pytest.mark.parametrize(
    "snippet",
    [
        "v += 1; a[a > 9].max()",
        "v += 1; a[a > 9].mean()",
        "v += 1; a[a > 9][0]",
        "v += 1; a[m] + b[~m]",
        "v += 1; a[m] = b[b > 0]; v += 1",
        "v += 1; a[m] = v; v += 1",
        "v += 1; a[m] = b[b == b.max()]; v += 1",
        "v += 1; a[m[1:]]",
        "v += 1; v[i + 2] = 0; v += 1",
        "v += 1; a[[0, 1], [0, 1, 2]]",
        "i[m] = a[m] * np.inf; i[a > 9] = a[:1, 0] * np.inf; f[[0]] = 1e300 * v",
        "a[~m] = np.log(a[~m]); b[m] = 1 / (b[m] * 0)",
        "w = a.ravel(); k = w > 0; w[k] = w[: k.sum()]; w[1:][k[1:]] = w[:-1][k[1:]] * 2",
        "w = a[m]; m[0] = ~m[0]; w, b[m]",
        "w = a[a > 0]; a -= 1; w, a[a > 0]",
        "w = a * 1; w[m] = 1 / (w[m] * 0)",
        "w = a[m] * 2; a += 1; b[m] = w",
        "v += 1; math.log(-abs(float(v[0]))); v += 1",
        "round(v[0][...])",
        "v += 1; int(v[0] * np.nan)",
    ],
)
def test_what_the_contents_cause_happens_once_and_in_order(snippet):
    check_under(["default", "raise", "error filter"], snippet)


def update(x, y):
    mask = x > 0
    x[mask] = np.log(x[mask]) / y[mask] + 1
    return x


def update_with_two_masks(x, y):
    x[x > 0] = np.sqrt(x[x > 0]) * y[x > 0]


def update_in_place(x, y):
    y[x > 0] //= 2


@pytest.mark.parametrize("function", [update, update_with_two_masks, update_in_place])
@pytest.mark.parametrize("shape", [(0,), (1,), (9,), (2049,), (70, 3), (3, 30011)])
def test_a_masked_update_is_one_pass_and_unselected_elements_do_not_warn(
    function, shape, monkeypatch
):
    built, build = [], Update.build
    monkeypatch.setattr(Update, "build", lambda *args: built.append(1) or build(*args))
    sot.set_num_threads(3)
    x, y = np.random.default_rng(0).normal(size=(2, *shape))
    y[x <= 0] = 0
    captured(function, (x, y), (x[..., ::-1].T, y.T.copy()), (x * 0, y))
    assert built
    compare_under(CONDITIONS, function, (x, y), (x, x))


def test_any_byte_but_zero_selects():
    mask = np.arange(40, dtype=np.uint8) * 32
    captured(lambda x, mask: x[mask], (np.arange(40.0), mask.view(bool)))


def test_a_size_that_the_code_expects_is_learnt():
    captured(lambda x, y: x[x > 0] + y, (np.array([1.0, -1] * 9), np.ones(9)))


@pytest.mark.parametrize(
    "last",
    [
        lambda x, y, z: (z[y > 0], z[x > 0], y),
        lambda x, y, z: (z[x > 0], z[y > 0], x),
        lambda x, y, z: (z + y, z + x, y),
    ],
)
def test_two_sizes_that_equal_a_later_one_may_differ_until_then(last):
    def program(a, b):
        x = a[a > 0] * 2
        y = b[b > 0] * 3
        return last(x, y, x[x > 0])

    full = np.ones(300_000)
    sparse = 1.0 * (np.arange(len(full)) < 2)
    assert compare(program, (full, full))["graph_runs"]
    compare(program, (full, sparse), (sparse, full), (sparse, sparse))


def test_a_guess_that_keeps_failing_becomes_a_break():
    def program(x):
        chosen = x[x > 0]
        return chosen * 2 if len(chosen) > 3 else x * 3

    many, few = np.arange(20.0), np.arange(20.0) - 17
    assert compare(program, *[(many,)] * 20, (few,), *[(many,)] * 20)["graph_breaks"] == 0
    assert compare(program, *[(few,)] * 6)["graph_breaks"] == 1


@pytest.mark.parametrize(
    "function",
    [
        lambda x: x * 2 if float(x.sum()) > 0 else x,
        lambda x: x * 2 if int(x.sum()) > 1 else x,
        lambda x: x * 2 if math.isnan(x[0]) else x,
        lambda x: [*x[x > 0]],
    ],
)
def test_a_branch_on_a_number_from_an_array_is_not_guessed(function):
    compare(function, (np.ones(3),), (-np.ones(3),))
    assert sot.stats()["graph_breaks"] or sot.stats()["graph_runs"] > 2
