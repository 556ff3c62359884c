"""Example calls of every primitive. Each module here has a list named SAMPLES."""

from typing import Any, NamedTuple

import numpy as np

_random = np.random.default_rng(0)


class Sample(NamedTuple):
    op: Any
    inputs: tuple
    attrs: dict
    expected: Any  # a NumPy function of the inputs that gives the first output, or None


def sample(op, *inputs, expected=None, **attrs):
    """Inputs are arrays or Python numbers. Every float64 array gets a gradient."""
    return Sample(op, inputs, attrs, expected)


def floats(*shape, low=-1.0, high=1.0):
    return _random.uniform(low, high, shape)


def ints(*shape, low=0, high=5):
    return np.asarray(_random.integers(low, high, shape))
