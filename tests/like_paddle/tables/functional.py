"""The inputs of `functional.txt`, which `tests/nn/functional` uses too."""

import numpy as np

MARK = "eager"
TOLERANCE = 4e-5


def inputs(p):
    random = np.random.RandomState(0)  # whose numbers never change
    shapes = {
        **{"x": (6, 5), "y": (6, 5), "bias": (6,), "channel": (4,), "offset": (4,)},
        **{"image": (2, 4, 7, 8), "last": (2, 7, 8, 4), "filters": (4, 4, 3, 2)},
    }
    tensors = {
        name: p.to_tensor(random.normal(size=shape), "float32", stop_gradient=False)
        for name, shape in shapes.items()
    }
    constants = {
        "mean": random.normal(size=4),
        "variance": random.uniform(0.5, 2, 4),
        "weights": random.uniform(0.5, 2, 5),
        "chances": random.dirichlet([0.5] * 5, 6),
        "signs": [1, -1, -1, 1, -1, 1],
    }
    tensors |= {name: p.to_tensor(value, "float32") for name, value in constants.items()}
    return tensors | {"labels": p.to_tensor([2, 0, 4, 2, 1, 3], "int64")}
