import numpy as np

from sot.ops.tensor import convolution as c
from sot.ops.tensor.matmul import MATMUL

from . import floats, ints, sample

_PAIRS = [
    ((3, 4), (4, 5)),
    ((4,), (4,)),
    ((4,), (2, 4, 5)),
    ((2, 3, 4), (4,)),
    ((2, 3, 4), (4, 5)),
    ((2, 1, 3, 4), (3, 4, 2)),
]
_GEOMETRY = {"stride": (2, 1), "padding": (1, 0, 2, 1), "dilation": (1, 2), "groups": 2}


def product(x, y, **options):
    return sample(MATMUL, x, y, **{"transpose_x": False, "transpose_y": False, **options})


SAMPLES = [
    *(product(floats(*x), floats(*y), expected=np.matmul) for x, y in _PAIRS),
    product(ints(2, 3), ints(3), expected=np.matmul),
    product(floats(2, 4, 3), floats(4, 5), expected=lambda x, y: x.mT @ y, transpose_x=True),
    product(floats(2, 3, 4), floats(5, 4), expected=lambda x, y: x @ y.T, transpose_y=True),
    product(floats(4, 3), floats(5, 4), transpose_x=True, transpose_y=True),
    product(floats(4), floats(5, 4), transpose_x=True, transpose_y=True),
    product(floats(4, 3), floats(4), transpose_x=True, transpose_y=True),
    sample(c.conv2d, floats(2, 4, 6, 5), floats(6, 2, 3, 2), **_GEOMETRY),
    sample(c.conv2d, floats(2, 3, 5, 5), floats(3, 1, 3, 3), **{**_GEOMETRY, "groups": 3}),
    sample(
        c.conv2d_input_gradient,
        floats(2, 6, 3, 6),
        floats(6, 2, 3, 2),
        shape=(2, 4, 6, 5),
        **_GEOMETRY,
    ),
    sample(
        c.conv2d_weight_gradient,
        floats(2, 4, 6, 5),
        floats(2, 6, 3, 6),
        shape=(6, 2, 3, 2),
        **_GEOMETRY,
    ),
]
