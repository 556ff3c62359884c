"""Comparing an engine's results with NumPy's."""

from typing import Any

import numpy as np


def identical(actual: Any, expected: Any) -> bool:
    """The same types, dtypes, shapes and bits."""
    if type(actual) is not type(expected):
        return False
    if isinstance(expected, tuple):
        return len(actual) == len(expected) and all(map(identical, actual, expected))
    actual, expected = np.asarray(actual), np.asarray(expected)
    if (actual.dtype, actual.shape) != (expected.dtype, expected.shape):
        return False
    return actual.tobytes() == expected.tobytes()


def close(actual: Any, expected: Any) -> bool:
    """Equal but for rounding, at the precision of the expected dtype."""
    if isinstance(expected, tuple):
        return len(actual) == len(expected) and all(map(close, actual, expected))
    actual, expected = np.asarray(actual), np.asarray(expected)
    tolerance = 1e-4 if expected.dtype == np.float32 else 1e-9
    if actual.shape != expected.shape:
        return False
    # Scaled, or small values such as probabilities would pass whatever they were.
    floor = tolerance * np.abs(expected).mean()
    return np.allclose(actual, expected, rtol=tolerance, atol=floor)
