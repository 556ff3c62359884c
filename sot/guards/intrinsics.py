"""Pure functions for the rows of a block, which the machine has operations for.

Each is written out here so that a trace can compute its row's value.
"""

from __future__ import annotations

from typing import Any

import numpy as np

from .._cfast.machine.guards import read_element
from ..graph.arrays import DType


def as_tuple(*items: Any) -> tuple[Any, ...]:
    return items


def range_length(start: int, stop: int, step: int) -> int:
    return len(range(start, stop, step))


def offset_of(array: np.ndarray[Any, Any], *indices: int) -> int:
    """Of one element, in bytes."""
    places = (range(dim)[index] for dim, index in zip(array.shape, indices, strict=True))
    return sum(place * stride for place, stride in zip(places, array.strides, strict=True))


def element_at(array: np.ndarray[Any, Any], offset: int, dtype: DType) -> Any:
    """The offset must be that of one of its elements."""
    return read_element(array, offset, dtype)


def stored_as(dtype: DType, number: Any) -> Any:
    """What an element is, once the number has been assigned to it."""
    array = np.empty(1, dtype)
    array[0] = number
    return array[0]


def is_member(members: set[Any] | frozenset[Any], key: Any) -> bool:
    return key in members
