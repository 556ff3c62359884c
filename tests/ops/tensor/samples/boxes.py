import numpy as np

from sot.ops.tensor import boxes

from . import floats, sample

# The first two overlap by a half, and the third lies apart.
BOXES = np.float32([[[[0, 0, 2, 2], [0, 0, 2, 1], [5, 5, 6, 6]]]])
GROUPS = BOXES, np.float32([[[0.5, 1, 0.25]]]), np.ones((1, 1, 3), bool)
IMAGES, ROWS, COLUMNS = np.array([1, 0, 1]), floats(3, 2, 4), floats(3, 1, 5)
BINS = np.array([[[0, 1], [1, 3], [2, 2]]])


def giving(*values, dtype=None):
    return lambda *inputs: np.array([values], dtype)


SAMPLES = [
    sample(
        boxes.suppress_boxes,
        *GROUPS,
        **{"limit": -1, "margin": 0, "threshold": 0.4, "eta": 1.0},
        expected=giving([False, True, True]),
    ),
    sample(
        boxes.decay_scores,
        *GROUPS,
        **{"limit": 2, "margin": 0, "sigma": None},
        expected=giving([0.25, 1, -np.inf], dtype="float32"),
    ),
    sample(
        boxes.bin_weights,
        *(np.float32([0]), np.float32([2])),
        **{"bins": 2, "length": 3, "samples": -1},
        expected=giving([0.5, 0.5, 0], [0, 0.5, 0.5], dtype="float32"),
    ),
    sample(
        boxes.pool_boxes,
        *(floats(2, 3, 4, 5), IMAGES, ROWS, COLUMNS),
        expected=lambda x, i, rows, columns: np.einsum("bchw,bih,bjw->bcij", x[i], rows, columns),
    ),
    sample(boxes.pool_boxes_grad, floats(3, 2, 2, 1), IMAGES, ROWS, COLUMNS, count=2),
    sample(
        boxes.find_box_maxima,
        *(np.arange(9.0).reshape(1, 1, 3, 3), np.array([0]), BINS, BINS[:, 1:2]),
        expected=giving([[2], [8], [-1]]),
    ),
]
