"""What the three kinds of image have in common.

`_pillow`, `_arrays` and `_tensors` each define the same functions for their kind. A `matrix` is 3
by 3, and takes a point of the result to the point of the image that it shows.
"""

from __future__ import annotations

from collections.abc import Mapping
from typing import Any, TypeVar

import numpy as np

T = TypeVar("T")

PADDING_MODES = {mode: mode for mode in ("constant", "edge", "reflect", "symmetric")}


def choose(what: str, given: str, choices: Mapping[str, T]) -> T:
    if given not in choices:
        raise ValueError(f"the {what} must be one of {', '.join(choices)}, not {given!r}")
    return choices[given]


def padded_positions(length: int, before: int, after: int, mode: Any) -> Any:
    """For each place along a padded axis, the place that it repeats."""
    return np.pad(np.arange(length), (before, after), mode)


def translation(x: float, y: float) -> Any:
    return np.array([[1, 0, x], [0, 1, y], [0, 0, 1]], float)
