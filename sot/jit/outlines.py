"""What is remembered of a call's arguments, for `jit.save`. It keeps none of them alive."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..tensor.core import Tensor

_CONSTANTS = frozenset({type(None), bool, int, float, str})
_MAX_ITEMS = 64


class TensorOutline(tuple[tuple[int, ...], "np.dtype[Any]"]):
    """The shape and dtype of a tensor or an array."""

    __slots__ = ()


def outline(value: Any) -> Any:
    """The value with a `TensorOutline` for each tensor, and `...` for what is not plain data."""
    if isinstance(value, Tensor):
        return TensorOutline((value._array.shape, value._array.dtype))
    cls = type(value)
    if cls in _CONSTANTS:
        return value
    if cls is np.ndarray:
        return TensorOutline((value.shape, value.dtype))
    if cls not in (list, tuple, dict) or len(value) > _MAX_ITEMS:
        return ...
    try:
        if cls is dict:
            return {key: outline(item) for key, item in value.items() if type(key) in _CONSTANTS}
        return cls(map(outline, value))
    except RecursionError:  # it contains itself
        return ...
