"""What the tests of products and convolutions share."""

import numpy as np
import pytest

import sot
from sot._cfast.kernels import kernels
from sot.ops.tensor.views import transpose
from sot.tensor.tracing.plans import forget_all

each_level = pytest.mark.parametrize("level", kernels.levels())


def use_level(level):
    sot.set_flags({"FLAGS_sot_vector_level": level})
    forget_all()


def in_random_layout(random, array):
    """A tensor of these values whose axes lie in memory in any order."""
    order = random.permutation(array.ndim)
    stored = sot.to_tensor(np.ascontiguousarray(array.transpose(order)))
    return transpose(stored, axes=tuple(np.argsort(order).tolist()))


def assert_close(tensor, expected):
    actual = tensor.numpy()
    assert actual.shape == expected.shape
    tolerance = 50 * np.finfo(actual.dtype).eps * np.abs(expected).max(initial=0)
    np.testing.assert_allclose(actual, expected, rtol=0, atol=tolerance)
