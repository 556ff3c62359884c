"""Sharing memory with other libraries."""

from __future__ import annotations

import types
from typing import Any

import numpy as np

from ..._cfast.tensors.tensors import wrap
from .. import dtypes
from ..core import Tensor
from ..state import refuse_recording
from .conventions import placed
from .conversion import detach, to_tensor
from .registry import function, method


@method
def __dlpack__(x: Tensor, **options: Any) -> Any:
    refuse_recording("a tensor is shared through DLPack")
    if not x.stop_gradient:
        raise BufferError("a tensor that needs a gradient cannot be shared: use its detach()")
    x._storage.is_foreign = True
    return x._read("__dlpack__", lambda array: array.__dlpack__(**options))


@method
def __dlpack_device__(x: Tensor) -> tuple[int, int]:
    return 1, 0  # DLPack's code for the CPU, and its number


class _Capsule:
    """Offers a bare capsule to NumPy, which takes only what can make one."""

    def __init__(self, capsule: Any) -> None:
        self.capsule = capsule

    def __dlpack__(self, **options: Any) -> Any:
        return self.capsule


def _from_capsule(capsule: Any) -> Any:
    is_versioned = "dltensor_versioned" in repr(capsule)
    array = np.from_dlpack(_Capsule(capsule))
    if is_versioned or array.flags.writeable:
        return array
    # The older kind of capsule cannot say that it is read-only, so NumPy assumes that it is.
    layout = array.__array_interface__ | {"data": (array.ctypes.data, False)}
    return np.asarray(types.SimpleNamespace(__array_interface__=layout, owner=array))


def _capsule_of(owner: Any) -> Any:
    try:
        return owner.__dlpack__(max_version=(1, 0))
    except TypeError:  # as DLPack asks, for a library that is older than that option
        return owner.__dlpack__()


def _shared(array: Any, copy: bool | None) -> Tensor:
    array = array.view(dtypes.numpy_dtype(array.dtype)) if array.dtype.isnative else array
    if copy or not (array.flags.writeable and array.flags.aligned and array.dtype.isnative):
        if copy is False:
            raise BufferError("a tensor cannot share read-only, misaligned or byte-swapped memory")
        return to_tensor(array)
    tensor = wrap(array)
    tensor._storage.is_foreign = True
    return tensor


@function
def from_dlpack(dlpack: Any, *, device: Any = None, copy: bool | None = None) -> Tensor:
    """Shares the memory, unless that is read-only or misaligned."""
    refuse_recording("a tensor is made through DLPack")
    if isinstance(dlpack, Tensor):
        return placed(to_tensor(dlpack) if copy else detach(dlpack), device)
    capsule = _capsule_of(dlpack) if hasattr(dlpack, "__dlpack__") else dlpack
    return placed(_shared(_from_capsule(capsule), copy), device)


@function
def from_numpy(ndarray: Any) -> Tensor:
    """Shares the memory, unless that is read-only or misaligned."""
    refuse_recording("a tensor is made to share an array's memory")
    if not isinstance(ndarray, np.ndarray):
        raise TypeError(f"from_numpy needs a NumPy array, not {type(ndarray).__name__}")
    return _shared(np.asarray(ndarray), None)


@function
def asarray(
    obj: Any,
    *,
    dtype: Any = None,
    device: Any = None,
    copy: bool | None = None,
    requires_grad: bool = False,
) -> Tensor:
    """A copy, unless `copy` is False."""
    if copy is not False:
        return placed(to_tensor(obj, dtype), device, requires_grad)
    if not hasattr(obj, "__dlpack__"):
        raise ValueError(f"asarray cannot make a tensor of a {type(obj).__name__} without a copy")
    tensor = from_dlpack(obj, copy=False)
    if dtype is not None and dtypes.as_dtype(dtype) is not tensor.dtype:
        raise ValueError(f"asarray cannot change {tensor.dtype} to {dtype} without a copy")
    return placed(tensor, device, requires_grad)


@function
def to_dlpack(x: Tensor) -> Any:
    return __dlpack__(detach(x), max_version=(1, 0))
