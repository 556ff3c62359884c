"""Reshaping, joining and selecting."""

import numpy as np

from tests.ops.snippets import check_captured, check_left_to_numpy, for_each
from tests.support import captured

CAPTURED = [
    'np.reshape(a, (-1,)), np.reshape(a, (4, -1), order="F"), a.reshape(-1, 2, 2), a.T.reshape(-1)',
    "a.reshape(len(a), -1, copy=True)",
    "np.transpose(a), np.transpose(a, (1, 0)), np.matrix_transpose(a), a.mT",
    "np.moveaxis(a, 0, -1), np.rollaxis(a, 1), np.swapaxes(a, 0, 1)",
    "np.expand_dims(a, 0), np.expand_dims(a, (0, 2))",
    "np.squeeze(a[None]), np.squeeze(a[:, None], 1)",
    'np.ravel(a), a.T.ravel(), a.T.ravel("K"), a.T.ravel("A"), a.flatten(), a.flatten("F")',
    "np.atleast_1d(x), np.atleast_1d(a), np.atleast_2d(v), np.atleast_3d(a)",
    "np.broadcast_to(v, a.shape), np.broadcast_to(v + 1, a.shape)[1:], np.broadcast_to(x, n)",
    "np.broadcast_to(a[:, :1], a.shape) + b, np.broadcast_to(v, a.shape).copy()",
    "np.flip(a), np.flip(a, 0), np.fliplr(a)",
    'a.view(), a.view(np.int64) >> 52, m.view("B")',
    "np.concatenate([a, i], axis=None), np.concatenate([a, i], axis=1, dtype=np.float32)",
    "np.concatenate([v, [x]]), np.concatenate(([0], v))",
    "np.concatenate(s), np.concatenate([a.T, b.T])",
    "np.concatenate([v[2:], v[:2]], out=v)",
    "np.stack([a, b], axis=-1), np.stack([v[0], x]), np.stack([v, v], out=a[:2])",
    "np.hstack([a, b]), np.hstack((v, x)), np.vstack([a, v]), np.dstack([a, b])",
    "np.column_stack([v, v]), np.append(v, v)",
    "np.where(m, a, 0), np.where(a > 0, 1, -1)",
    "np.where(m, x, f), np.where(i, n, i), np.where(m.T, 1, 0)",
]
LEFT_TO_NUMPY = [
    "a.reshape(7, -1)",
    "a.transpose(0, 0)",
    "a.squeeze(0)",
    "np.broadcast_to(a, 4)",
    "np.broadcast_to(v, a.shape)[0] = 1",
    "a.imag[0] = 1",
    "np.concatenate([a, v])",
    "np.concatenate([a, b], out=a)",
    "np.concatenate([a], out=i)",
    "np.stack([a, s[:2]])",
]

test_captured = for_each(CAPTURED, check_captured)
test_errors_and_the_rest_are_left_to_numpy = for_each(LEFT_TO_NUMPY, check_left_to_numpy)


def test_ravel_gives_a_view_once_the_axes_with_gaps_have_length_1():
    calls = [(np.ones((rows, 2 * columns))[:, ::2],) for rows, columns in [(2, 3), (3, 4), (1, 1)]]
    captured(lambda a: (a.ravel(), a + 1), *calls)
