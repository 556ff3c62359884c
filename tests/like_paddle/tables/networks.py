"""The inputs of `networks.txt`, whose lines are also converted and saved."""

import numpy as np

from ..cases import numbers

TOLERANCE = 1e-4


def inputs(p):
    shapes = {
        **{"x": (4, 5), "y": (4, 5), "image": (2, 4, 5, 6), "volume": (2, 2, 4, 3, 5)},
        **{"filters": (2, 2, 2, 3, 2), "bias": (2,), "grid": (2, 3, 4, 2), "deep": (2, 2, 2, 3, 3)},
        **{"theta": (2, 3, 4), "logits": (6, 3, 4), "joint": (3, 4, 4, 4)},
    }
    constants = {
        "labels": np.array([2, 0, 4, 2]),
        "words": np.int32([[1, 1, 2], [3, 2, 0], [2, 0, 0]]),
        "counts": np.array([3, 2, 1]),
        "kinks": np.float32([-6, -3, -1, -0.5, 0, 0.5, 1, 3, 6, 20, -50, 50]),
    }
    arrays = {name: numbers(name, shape) for name, shape in shapes.items()} | constants
    return {k: p.to_tensor(x, stop_gradient=x.dtype.kind == "i") for k, x in arrays.items()}
