import itertools

import numpy as np

from sot.graph.arrays import DTYPES, Array, Buffer, dense_strides, sort_axes, surely_disjoint
from sot.graph.symbolic import new_symbol


def test_axes_are_ordered_as_in_a_ufuncs_result():
    shape = (2, 3, 4)
    layouts = [
        np.ones([shape[axis] for axis in order]).transpose(np.argsort(order))
        for order in itertools.permutations(range(3))
    ]
    layouts += [np.broadcast_to(array[:, :1], shape) for array in layouts]
    for a, b in itertools.product(layouts, repeat=2):
        assert dense_strides(shape, 8, sort_axes([a.strides, b.strides])) == (a + b).strides


def test_windows_that_share_memory_are_never_called_disjoint():
    real = np.ones((4, 6))
    whole = Array(Buffer(real.dtype, real.shape, real.strides, 0))
    parts = [slice(None), slice(2), slice(2, None), slice(None, None, 2), slice(None, None, -2)]
    views = [real[key] for key in itertools.product(parts, repeat=2)]
    windows = [whole.view(x.shape, x.strides, x.ctypes.data - real.ctypes.data) for x in views]
    for (a, first), (b, second) in itertools.product(zip(views, windows, strict=True), repeat=2):
        assert not (surely_disjoint(first, second) and np.shares_memory(a, b))


def test_rows_and_interleaved_elements_are_disjoint_at_any_size():
    n = new_symbol("n", 5, is_size=True)
    whole = Array(Buffer(DTYPES["d"], (2, n), (8 * n, 8), 0))
    assert surely_disjoint(whole.view([n], [8]), whole.view([n], [8], 8 * n))
    assert surely_disjoint(whole.view([n], [16]), whole.view([n], [16], 8))
    assert not surely_disjoint(whole.view([n], [8]), whole.view([n], [8], 8))
