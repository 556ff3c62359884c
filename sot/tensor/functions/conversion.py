"""Between tensors and other kinds of data."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._cfast.tensors import wrap
from ...ops.tensor import elementwise, views, writes
from .. import dtypes
from ..core import Tensor
from ..state import state


def from_array(array: Any) -> Tensor:
    """A tensor that takes over a new, C-contiguous array of one of our dtypes."""
    if state.recorder is None:
        return wrap(array)  # type: ignore[no-any-return]
    return writes.constant(data=array.tobytes(), shape=array.shape, dtype=array.dtype)  # type: ignore[no-any-return]


def to_tensor(
    data: Any, dtype: Any = None, place: Any = None, stop_gradient: bool = True
) -> Tensor:
    """A copy of the data. Python's floats take the default dtype, and arrays keep their own."""
    if isinstance(data, Tensor):
        tensor = elementwise.cast(views.detach(data), dtype=dtypes.numpy_dtype(dtype or data.dtype))
    else:
        array = np.asarray(data)
        if (
            dtype is None
            and array.dtype.kind == "f"
            and not isinstance(data, np.ndarray | np.generic)
        ):
            dtype = dtypes.default_dtype()
        tensor = from_array(np.array(array, dtypes.numpy_dtype(dtype or array.dtype), order="C"))
    if not stop_gradient:
        tensor.stop_gradient = False
    return tensor  # type: ignore[no-any-return]


def numpy(x: Tensor) -> Any:
    """A copy of the data."""
    return x._read("numpy", np.ndarray.copy)


def cast(x: Tensor, dtype: Any) -> Tensor:
    return elementwise.cast(x, dtype=dtypes.numpy_dtype(dtype))  # type: ignore[no-any-return]


def astype(x: Tensor, dtype: Any) -> Tensor:
    return x if dtypes.numpy_dtype(dtype) == x._dtype else cast(x, dtype)


def clone(x: Tensor, name: str | None = None) -> Tensor:
    return cast(x, x.dtype)


def detach(x: Tensor) -> Tensor:
    return views.detach(x)  # type: ignore[no-any-return]
