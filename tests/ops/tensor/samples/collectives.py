"""In a world of one. `tests/distributed` checks `sync_batch_norm`, which needs true statistics."""

import numpy as np

from sot.ops.tensor import collectives
from sot.ops.tensor.neural import norms

from . import floats, sample

X, MEAN, VARIANCE = (x.astype("f") for x in (floats(6, 4), floats(4), floats(4, low=0.5)))
COUNT, TURN = np.full(1, 6, "f"), np.zeros(1, "f")

SAMPLES = [
    sample(norms.batch_statistics, X.round(), axis=0, expected=lambda x: x.mean(1)),
    sample(
        collectives.sync_batch_norm,
        *(X, 2, 1, 0.1, MEAN, VARIANCE, COUNT, TURN),
        axis=1,
        group=0,
    ),
]
