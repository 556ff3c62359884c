"""Making and converting arrays."""

from tests.ops.snippets import check_captured, check_left_to_numpy, for_each

CAPTURED = [
    'np.ones(n), np.ones((n, 2), dtype=int), np.zeros(a.shape, order="F"), np.empty((n, 0))',
    "np.full((2, n), x), np.full(3, n), np.full(3, np.nan), np.full((2, 4), v)",
    "np.full(3, 1.5, dtype=int), np.full(3, x, dtype=np.float32)",
    "np.zeros_like(a), np.ones_like(a.T, dtype=bool), np.full_like(i, x), np.zeros_like(x)",
    "np.zeros_like(a, shape=(n,)), np.empty_like(a).shape",
    "np.eye(n), np.eye(3, k=1, dtype=bool), np.identity(n)",
    "np.arange(n), np.arange(1, n, 2), np.arange(0, x, 0.25), np.arange(n, dtype=float)",
    "np.arange(start=1, stop=n), np.arange(np.int64(n)), np.arange(n, step=2), np.arange(n, 0, -1)",
    "np.linspace(0, x, n), np.linspace(0, 1, 5, endpoint=False), np.linspace(v.min(), v.max(), n)",
    "np.array([x, n, 1]), np.array([v[0], v[1] * 2])",
    "np.array([[v[0], 0], [1, x]]), np.array([v, v])",
    "np.array([1, 2, 3]), np.array([]), np.array(x), np.array([v[0], x], dtype=int)",
    "np.array(a, ndmin=3), np.array(v, ndmin=2), np.array(a.T)",
    "np.asarray(a, dtype=float), np.asarray(x) * a, np.copy(a.T), np.ascontiguousarray(a.T)",
    'a.astype(int), a.astype("e"), a.astype(complex), c.astype(bool), a.astype("d", copy=False)',
    "a.fill(x); i.fill(n)",
    "np.copyto(a, v); np.copyto(b, 0, where=m)",
    "np.result_type(a, x), np.finfo(a.dtype).eps + a, a.dtype.type(1) + a",
]
LEFT_TO_NUMPY = [
    "np.zeros(-n)",
    "np.arange(start=n)",
    "np.arange(0, n, 0)",
    "np.array([v, a])",
    'np.array(a, dtype="f", copy=False)',
    'np.array([n, 300], dtype="B")',
    'a.astype(int, casting="safe")',
    "c.astype(float)",
    "a.astype(np.longdouble) + 1",
    "np.copyto(i, a)",
    "w = m.ravel(); np.copyto(w[1:], True, where=w[:-1])",
    "np.asarray(a, order=0)",
]

test_captured = for_each(CAPTURED, check_captured)
test_errors_and_the_rest_are_left_to_numpy = for_each(LEFT_TO_NUMPY, check_left_to_numpy)
