"""NumPy's functions that are written in Python, and are captured because all that they use is.

`tools/list_captured.py` lists these in the manual.
"""

import pytest

from tests.ops.snippets import check_strictly

TRACED = {
    "a": """all amax amin angle any argmax argmin argsort around atleast_1d atleast_2d atleast_3d
        copy count_nonzero cumprod cumsum diagonal diff flatnonzero flip fliplr flipud
        imag iscomplex isneginf isposinf isreal linalg.matrix_norm linalg.norm linalg.vector_norm
        matrix_transpose max mean min nanprod nansum ndim nonzero ones_like prod ptp ravel real
        round shape sinc size sort squeeze std sum trace transpose trapezoid tril triu
        unique_counts var zeros_like""",
    "a, 1": "argpartition expand_dims full_like partition repeat rollaxis take",
    "a, 0, 1": "clip moveaxis swapaxes",
    "a, -1": "reshape",
    "[a, b]": "column_stack dstack hstack vstack",
    "v, v": "append ix_ outer polyval searchsorted",
    "s, 2": "array_split hsplit split vsplit",
    "m, a": "extract",
    "m[0], v": "compress",
    "i % 2, [a, b]": "choose",
    "n": "diag_indices identity ones tril_indices triu_indices",
    "(2, n)": "indices",
    "n, x": "full",
    "lambda p, q: p + q, (3, n)": "fromfunction",
    "[[s, s], [s, s]]": "block",
    "v, (3, 4)": "resize",
    "a, i, x, 1": "put_along_axis",
}


@pytest.mark.parametrize(
    "call", [f"np.{name}({args})" for args, names in TRACED.items() for name in names.split()]
)
def test_captured(call):
    check_strictly(call, translations=3)


def test_index_tricks():
    check_strictly("np.r_[v, x], np.c_[v, v], np.mgrid[0:3, 0:n], np.ogrid[0:3, 0:n]", 3)
