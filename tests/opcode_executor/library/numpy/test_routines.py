"""Library functions that plans call, and those that are restated as copies."""
# ruff: noqa: E501

import ast

import numpy as np
import pytest

import sot
from sot.opcode_executor.control.loops import MAX_TURNS
from sot.opcode_executor.library.numpy.calls import ROUTINES
from tests.ops.snippets import (
    CHANGING,
    check_left_to_numpy,
    check_strictly,
    check_under,
    function_of,
)
from tests.support import compare

CAPTURED = [
    "np.sort(a), np.sort(a.T, axis=0), np.sort(a, axis=None), np.argsort(v, kind='stable') + 1",
    "v.sort(); a.partition(1); a[:, 1] + v[0], np.partition(b, 2), np.argpartition(b, n - 2, None)",
    "np.lexsort((a[:, 0], i[:, 0])), np.searchsorted(np.sort(v), a) * 2, np.digitize(a, [0, 1, 2])",
    "np.isin(i, [1, 2, 5, 6]) & m, np.count_nonzero(m) + 1, np.count_nonzero(i, axis=0)",
    "p, q = np.nonzero(m); a[p, q] * 2, p + q, np.where(v > 0)[0], np.flatnonzero(m), np.argwhere(m)",
    "np.unique(i) * 2, np.unique(i, return_counts=True, return_inverse=True), np.unique(i, axis=0)",
    "np.union1d(i, [7]), np.intersect1d(i, i + 1), np.setdiff1d(i, [0]), np.setxor1d(i, i + 1)",
    "np.bincount(i.ravel(), a.ravel(), minlength=n) / 2, np.compress(v > 0, a, axis=1)",
    "np.delete(a, 2, 0) + 1, np.delete(v, [0, 3]), np.insert(v, 4, x), np.insert(a, 1, v, axis=0)",
    "np.cumsum(a) - 1, a.T.cumsum(axis=0) + b.T, np.cumprod(f, 1), m.cumsum(), np.nancumsum(a), np.nancumprod(v)",
    "np.maximum.accumulate(a) - a, np.add.reduceat(a, [0, 2], axis=1), np.trace(s) + a.trace(1)",
    "a - np.median(a, axis=0), np.nanmedian(a), np.percentile(a, [25, 75], axis=1, keepdims=True)",
    "np.quantile(a, x / 3), np.nanpercentile(a, 10), np.nanquantile(a, 0.5, axis=0)",
    "np.nanmean(a, 0), np.nanvar(a), np.nanstd(a, ddof=1), np.nanmax(a, 1), np.nanmin(a), np.nanargmax(a), np.nanargmin(v)",
    "np.average(a), np.average(a, axis=1, weights=v * v)",
    "h, e = np.histogram(a, bins=n, range=(-x, x)); h / np.diff(e), np.histogram(a, 'auto'), np.histogram(a, [0, 1, 2, 5])",
    "np.histogram2d(a[:, 0], b[:, 0], 5), np.cov(a) * 2, np.corrcoef(a, b, rowvar=False), np.cov(v)",
    "np.polyfit(a.ravel(), b.ravel(), 2), np.interp(a, np.sort(v), v) + b, np.unwrap(a)",
    "np.convolve(a.ravel(), v), np.convolve(a.ravel(), v, 'same'), np.correlate(a.ravel(), v)",
    "np.gradient(a), np.gradient(v, x), np.nan_to_num(a, nan=x), np.isclose(a, v, atol=x)",
    "np.take(a, i) + b, a.take([0, 1], axis=1), np.take_along_axis(a, i, 1)",
    "np.repeat(v, n), a.repeat(2, axis=0) + 1, np.repeat(v, i[0]), np.tile(v, n), np.tile(a, (2, 1, n))",
    "np.select([m, a < -1], [a, b], x), np.unravel_index(i, (2, 2)), np.vander(v, 3)",
    "np.tri(n), np.triu(a), np.tril(s, -1), np.triu(a, 1) * 2",
    "np.logspace(0, x, n), np.geomspace(1, x, 5), np.linspace(0, x, n) * 2",
    "np.fill_diagonal(s, x); s + 1",
    "np.cumsum(a, axis=0, out=a), np.take(v, i, out=b), np.linspace(v, x, n, retstep=True)",
    "np.allclose(a, b), np.array_equal(a, a), np.i0(a), np.histogram_bin_edges(a, n)",
    "np.hanning(n) * np.hamming(n), np.blackman(n), np.bartlett(n), np.kaiser(n, x)",
    "np.choose(i % 2, [a, v]), np.ravel_multi_index((i, i[0]), (4, 4)), np.array(range(1, n))",
    "np.rot90(a), np.rot90(a, -1), np.rot90(a, 2, (1, 0)), np.zeros(np.broadcast_shapes(a.shape, 4))",
    "np.lib.stride_tricks.sliding_window_view(a, (2, 3)).max((2, 3)), np.linalg.norm(a[:, 1:])",
    "np.tensordot(a, s, 1) + b, np.tensordot(a, b), np.tensordot(a, b, axes=([0], [0]))",
    "np.inner(a, v), np.vdot(c, c), np.kron(s, a), np.cross(a[:, :3], v[:3])",
    "np.einsum('ij,j', a, v), np.einsum('ij,kj->ki', a, b) * 2, np.einsum('...j,j->...', a, v), np.einsum('ii', s)",
    "np.einsum('ij,jk,lk->il', a, s, b), np.einsum('ji', a), np.einsum('ii->i', s)",
    "np.linalg.inv(s) @ v, np.linalg.cholesky(s @ s.T), np.linalg.matrix_power(s, 3), np.linalg.matrix_power(s, 1), np.linalg.pinv(a)",
    "np.linalg.det(s) * 2, np.linalg.slogdet(s).sign, np.linalg.matrix_rank(a), np.linalg.cond(s)",
    "w, u = np.linalg.eigh(s); u * w, np.linalg.eigvalsh(s), np.linalg.eig(s + s.T), np.linalg.eigvals(s + s.T)",
    "np.linalg.svd(b.T @ a), np.linalg.svd(s[:3], full_matrices=False).Vh, np.linalg.svdvals(s), np.linalg.qr(s[:3])",
    "np.linalg.solve(s, v) + 1, np.linalg.solve(s, a.T), np.linalg.lstsq(s[:, :2], v)[0], np.linalg.multi_dot([a, s, v])",
    "np.linalg.norm(a), np.linalg.norm(a, axis=1), np.linalg.norm(s, 2), np.linalg.norm(v, 1), np.linalg.norm(v, np.inf)",
    "np.fft.ifft(np.fft.fft(a) * v).real, np.fft.irfft(np.fft.rfft(a, axis=0), n, axis=0), np.fft.hfft(c), np.fft.ihfft(v)",
    "np.fft.ifft2(np.fft.fft2(a)), np.fft.irfft2(np.fft.rfft2(f), s=a.shape), np.fft.ifftn(np.fft.fftn(a)), np.fft.irfftn(np.fft.rfftn(a))",
    "np.fft.fftshift(a), np.fft.ifftshift(v), np.fft.fftfreq(n, x) * 2, np.fft.rfftfreq(n)",
    "np.roll(a, 1), np.roll(a, -1, 0) + np.roll(a, n, 1), np.roll(a.T, (1, 9), (0, 1)), np.roll(v, 0)",
    "np.pad(a, 1), np.pad(a.T, ((0, n), (2, 1)), constant_values=1), np.pad(v, (1, 2), constant_values=x)",
    "np.pad(a, 2, 'edge'), np.pad(a.T, (1, n), mode='wrap'), np.pad(f, 1, 'reflect'), np.pad(i, 1, 'mean')",
    "[np.pad(a.T, ((1, 2), (2, 0)), mode) for mode in ('edge', 'wrap', 'reflect', 'symmetric')]",
    "np.putmask(a, m, b); np.putmask(b, m, x); np.broadcast_arrays(a, b), np.select([m, ~m], [1.0, 2.0])",
    "np.array(a, copy=np._CopyMode.IF_NEEDED), np.repeat(a.T, 2, 1), np.repeat(a.T, n), np.repeat(v, 0)",
    "np.meshgrid(v, a[:, 0]), np.meshgrid(v, i[0], [1, 2], indexing='ij'), np.meshgrid(v, v, sparse=True)",
    "np.diag(v), np.diag(v, -1), np.diag(s), s.diagonal(1), np.diagonal(s, -2, 1, 0)",
    "a.mean(0), a.var(), a.std(1, ddof=1), a.argmax(0), np.diff(a, axis=0), c.real * c.imag, c.conj()",
    "np.hstack([a, b]), np.vstack([a, v]), np.dstack([a, b]), np.column_stack([v, v]), np.add.outer(v, v), np.add.reduce(a)",
    "np.trapezoid(a, dx=x), np.append(v, x), np.flip(a), np.outer(v, v), np.ptp(a), np.polyval(v, a)",
    "np.split(a, 2, axis=1), np.array_split(v, 3), np.hsplit(a, [1]), np.cumulative_sum(v), np.ediff1d(v), np.sinc(a), np.angle(c)",
    "w = np.zeros(4); np.add.at(w, i, a); np.maximum.at(v, i, b); np.add.at(i, (0, [1, 1]), 1); w",
    "np.histogram(f, 3, range=[0.1, x]), np.lexsort([[2**60 + 1, 2**60], [0.5, 0.5]])",
    "np.fft.fftfreq(np.int64(n), f[0, 0]), np.histogram(a, (np.int8(0), np.int8(1)))",
]
LEFT_TO_NUMPY = [
    "np.cumsum(a, out=f.ravel())",
    "np.cumsum(c, dtype=float)",
    "np.sort(a, axis=5)",
    "np.select(m, v)",
    "np.pad(v, 1, 'empty').shape",
    "np.median(a[:0])",
    "np.hanning(np.float64(n) + v[0] * 0)",
    "np.take_along_axis(v, [0.0, 1], 0)",
    "np.pad(a, np.uint8(1))",
    "np.rot90(a, 1, None)",
    "np.broadcast_arrays(a, b, subok=v)",
    "np.random.permutation([2**63])",
]


@pytest.mark.parametrize("snippet", CAPTURED)
def test_captured(snippet):
    check_strictly(snippet, translations=3)


@pytest.mark.parametrize("snippet", CAPTURED)
def test_each_call_is_right_in_a_loop(snippet):
    *statements, last = ast.parse(snippet).body
    for call in getattr(last.value, "elts", [last.value]):
        turn = "; ".join([*map(ast.unparse, statements), f"y = {ast.unparse(call)}"])
        compare(function_of(f"for _ in range({MAX_TURNS + 1}): {turn}\ny"), CHANGING[1])


def test_every_routine_is_tried():
    text = " ".join(CAPTURED)
    assert [f.__name__ for f in ROUTINES if f".{f.__name__}(" not in text] == []


@pytest.mark.parametrize("snippet", LEFT_TO_NUMPY)
def test_errors_and_the_rest_are_left_to_numpy(snippet):
    check_left_to_numpy(snippet)


@pytest.mark.parametrize(
    "snippet",
    [
        "v += 1; np.linalg.inv(s * 0); v += 1",
        "v += 1; np.nanmean(a * np.nan, axis=0)",
        "v += 1; np.cumprod(a * 1e200)",
        "v += 1; np.histogram(a / 0)",
        "v += 1; v.take(i + 3)",
        "v += 1; np.insert(i[0].astype('b'), 1, [n * 100])",
        "v += 1; np.linalg.eigvals(np.eye(4)[[1, 2, 3, 0]]) * 2",
        "v += 1; np.add.at(v, i, a * 0 + 1e308); v += 1",
    ],
)
def test_what_the_contents_cause_happens_once_and_in_order(snippet):
    check_under(["default", "raise", "error filter"], snippet)


def test_functions_that_only_check_their_data_are_traced():
    def function(x):
        return np.nanstd(x, 0), np.average(x, weights=x), np.gradient(x), np.cross(x, x[0])

    (graph,) = sot.explain(function, np.ones((5, 3))).graphs
    assert not any(step.startswith("call") for step in graph.plan)


def test_one_whose_check_keeps_failing_is_called():
    counts = compare(lambda x: np.nanmean(x, 0) + 1, *[(np.full((2, 2), np.nan),)] * 6)
    assert counts["translations"] == 2 and not counts["graph_breaks"]


def test_a_function_that_keeps_surprising_becomes_a_break():
    rotation = np.eye(4)[[1, 2, 3, 0]]
    if np.linalg.eigvals(np.eye(2)).dtype.kind == "c":
        pytest.skip("this NumPy's eigenvalues are always complex")
    counts = compare(lambda s: np.linalg.eigvals(s * 2) + 1, *[(rotation,)] * 8)
    assert counts["graph_breaks"] == 1


def test_trying_a_function_out_shows_no_warning_twice(recwarn):
    translated = sot.symbolic_translate(function_of("np.cumsum(c, dtype=float)"))
    translated(*[np.ones((2, 2), complex)] * 10)
    assert len(recwarn) == 1
