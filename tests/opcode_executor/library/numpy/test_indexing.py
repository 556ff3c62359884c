"""Reading and writing by index."""

import pytest

from tests.ops.snippets import check_captured, check_left_to_numpy, check_under, for_each

CAPTURED = [
    "a[1], a[-1, 2], a[1:, ::-1], a[..., None], a[::2, 1:-1], a[n - 1], a[: n - 1], v[np.int64(1)]",
    "v[0][None], v[0][()], v[0][...]",
    "a[0] = [1, 2, x, 4]; a[1:, 0] = x; b[...] = v; f[0, 0] = v[0]",
    "a[1:] = a[:-1]; v[::-1] = v",
    "i[0, 0] = v[0]; i[1] = x; i[2] = v",
    'k = i.astype("b"); k[0, 0] = i[1, 1]; k',
    "c.real[...] = b; c.imag[1:] *= 2",
    "w = a.ravel(); w[:6:2] = w[:3]; s[:, 1] = s[0]; s + 1",
    "p, q, *_ = v; p * q",
    "v[np.argmax(v)], a[i[0, 0] % 2, 1], a[n - 1, v.argmin()]",
    "v[np.argmax(v)] = 0; v * 2",
    "v[v.argmin()] += 1; a[1, i[0, 0]] = x; a.sum()",
    "w = v * 2; before = w + 1; w[w.argmax()] = 0; before, w + 1",
]
LEFT_TO_NUMPY = [
    "a[99]",
    "a[0, 0, 0]",
    "a[x]",
    "a[0] = s",
    "v[0] = v",
    "v[0][()] = 1",
    "a[0, 0] = c[0, 0]",
    "a[True]",
    "a[a]",
]

test_captured = for_each(CAPTURED, check_captured)
test_errors_and_the_rest_are_left_to_numpy = for_each(LEFT_TO_NUMPY, check_left_to_numpy)


@pytest.mark.parametrize(
    "snippet",
    [
        "v += 1; v[i[0, 0] + 9]",
        "v += 1; v[i[0, 0] + 9] = 0; v += 1",
        "v[v.argmax()] += 1; i[0, 0] = v[0] * np.inf",
        "v += 1; i.astype('b')[0, 0] = i[0, 0] + 300",
    ],
)
def test_a_failure_that_depends_on_contents_keeps_the_writes_before_it(snippet):
    check_under(["default"], snippet)
