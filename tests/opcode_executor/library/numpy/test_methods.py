"""Reductions, `clip`, `round` and `dot`, as methods and as NumPy's functions."""

import numpy as np

from tests.ops.snippets import check_captured, check_left_to_numpy, for_each
from tests.support import compare

CAPTURED = [
    "np.sum(a), np.sum(a, axis=(0, 1), keepdims=True)",
    "a.sum(dtype=np.float32), m.sum(0), c.sum(-1)",
    "np.sum(a, axis=0, out=v)",
    "np.sum(a, axis=0, out=s[:, 1])",
    "np.sum(f, axis=0, out=v)",
    "np.sum(s, axis=0, out=s[1])",
    "np.sum(a, initial=1.0), np.max(a, axis=1, initial=x)",
    "i.min(initial=n), a[:0].max(initial=v[0])",
    "np.sum(a, where=m), np.max(a, axis=0, where=m, initial=-np.inf)",
    "np.nansum(a)",
    "np.sum(a * 1e308), np.prod(a * 1e200, 0), np.sum(a=a * 1e308, keepdims=np._NoValue)",
    "a.flags.writeable, (a + 1).flags.writeable, np.broadcast_to(v, a.shape).flags.writeable",
    "np.append(v, x), np.append(i, n), np.append(a, [1, 2]), np.append(a, b, axis=1)",
    "np.prod(a, axis=0), np.min(a, axis=-1), np.amax(i)",
    'np.mean(a), np.mean(a, axis=1, keepdims=True), np.mean(i), np.mean(f), a.astype("e").mean()',
    "np.mean(a, axis=0, out=v)",
    "np.var(a), np.var(a, axis=0, ddof=1), np.var(i, axis=1), np.var(c), np.var(c, axis=0)",
    "np.std(a), np.std(f, axis=1, keepdims=True)",
    "np.any(m), np.all(m, axis=0), np.any(a, axis=1, keepdims=True)",
    "np.argmax(a), np.argmin(a, axis=1), a.argmax(0, keepdims=True)",
    "np.argmax(a, axis=0, out=i[0])",
    "np.ptp(a), np.ptp(a, axis=0), np.average(a), np.count_nonzero(a, axis=0)",
    "np.linalg.norm(v), np.linalg.norm(a, axis=1)",
    "np.clip(a, 0, 1), np.clip(a, x, None), np.clip(i, 0, n), a.clip(min=0), np.clip(a, b, v)",
    "np.clip(a, 0, 1, out=a)",
    "zeros = np.zeros_like(a); np.clip(a * 0, zeros, zeros)",
    "total = a.sum(axis=1); a -= 1; total",
    "np.clip(x, 0, 1), np.clip(v[0], 0, 1), np.argmax([x, 1])",
    "np.round(a), np.round(a, 2), np.around(f, -1), a.T.round(1), np.round(v[0], 1)",
    "np.round(a, 1, out=b)",
    "np.round(c, 1), np.round(i * 7, -1)",
    "np.dot(a, s), np.dot(v, v), a.dot(v), np.dot(a, 2.0), np.dot(i, s)",
    "np.dot(a, s, out=b)",
    "s.dot(s, s)",
    "np.outer(v, a), np.outer(v, v, out=s)",
    "np.diff(v), np.diff(a, 2, axis=0), np.diff(v, prepend=0), np.diff(m)",
    "c.conj(), a.conj(), np.real(c), np.imag(c), a.imag, v[0].imag, np.angle(c), np.sinc(a)",
    "v[0].sum(), v[0].sum(axis=0), v[0].copy()",
    'v[0].reshape(1), v[0].astype("f"), c[0, 0].conjugate()',
]
LEFT_TO_NUMPY = [
    "a.sum(axis=2)",
    "np.sum(a, 0, axis=0)",
    "flags = (a + 1).T.flags; flags.c_contiguous, flags['W'], bool(flags), a.flags == flags",
    "a.sum(axis=[0])",
    "a[:0].mean()",
    "a.var(ddof=99)",
    "a.sum(0, out=s)",
    "c.sum(dtype=float)",
    "a.max(initial=1j)",
    "np.dot(a, s, out=f)",
    "np.dot(s, s, out=s.T)",
]

test_captured = for_each(CAPTURED, check_captured)
test_errors_and_the_rest_are_left_to_numpy = for_each(LEFT_TO_NUMPY, check_left_to_numpy)


def test_a_number_is_appended_with_this_numpys_dtype_and_warning():
    compare(lambda x: (x + 1, np.append(x, 0.1), np.append(1, x)), (np.ones(3, np.float32),))
