"""Evaluates the expressions of cases.txt. Run with real Paddle, it records paddle_results.json."""

import json
from pathlib import Path

import numpy as np

FOLDER = Path(__file__).parent
CASES = (FOLDER / "cases.txt").read_text().splitlines()
RESULTS = FOLDER / "paddle_results.json"


def make_inputs(paddle):
    random = np.random.RandomState(0)  # whose numbers never change
    shapes = {
        **{"x": (6, 5), "y": (6, 5), "bias": (6,), "channel": (4,), "offset": (4,)},
        **{"image": (2, 4, 7, 8), "last": (2, 7, 8, 4), "filters": (4, 4, 3, 2)},
    }
    inputs = {
        name: paddle.to_tensor(random.normal(size=shape), "float32", stop_gradient=False)
        for name, shape in shapes.items()
    }
    constants = {
        "mean": random.normal(size=4),
        "variance": random.uniform(0.5, 2, 4),
        "weights": random.uniform(0.5, 2, 5),
        "chances": random.dirichlet([0.5] * 5, 6),
        "signs": [1, -1, -1, 1, -1, 1],
    }
    inputs |= {name: paddle.to_tensor(value, "float32") for name, value in constants.items()}
    return inputs | {"labels": paddle.to_tensor([2, 0, 4, 2, 1, 3], "int64")}


def evaluate(paddle, case, inputs):
    results = eval(case, {"F": paddle.nn.functional, **inputs})
    return list(results) if isinstance(results, tuple | list) else [results]


def weights_like(tensor):
    return np.random.RandomState(1).normal(size=tuple(tensor.shape))


def with_gradients(paddle, results, inputs):
    """The results, then the gradient of each input that the first result depends on."""
    first = results[0]
    if not first.stop_gradient:
        (first * paddle.to_tensor(weights_like(first), first.dtype)).sum().backward()
    return [*results, *(x.grad for x in inputs.values() if x.grad is not None)]


def summarise(paddle, case):
    """Each tensor's dtype and shape, a random projection of it, and its size in that."""
    inputs, summaries = make_inputs(paddle), []
    for tensor in with_gradients(paddle, evaluate(paddle, case, inputs), inputs):
        terms = tensor.numpy() * weights_like(tensor)
        numbers = [float(f"{value:.7g}") for value in (terms.sum(), np.linalg.norm(terms))]
        summaries.append([f"{tensor.dtype}{list(tensor.shape)}", *numbers])
    return summaries


if __name__ == "__main__":
    import paddle

    lines = [f"{json.dumps(case)}: {json.dumps(summarise(paddle, case))}" for case in CASES]
    RESULTS.write_text("{\n" + ",\n".join(lines) + "\n}\n")
