"""Evaluates expressions on the inputs of the table that is compared with Paddle."""

import numpy as np

from ...like_paddle.cases import TABLES

_TABLE = TABLES["functional"]
CASES = [_TABLE.split(line)[1] for line in _TABLE.lines]
make_inputs = _TABLE.inputs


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
