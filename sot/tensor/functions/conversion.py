"""Between tensors and other kinds of data."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._cfast.tensors import wrap
from ...ops.tensor import elementwise, joining, views, writes
from .. import dtypes
from ..core import Tensor
from ..places import check_place
from ..state import refuse_recording, state
from ..tracing.symbols import Symbolic, kind_of
from .registry import function, method, public, takes_any_float

_DYNAMIC = (Tensor, Symbolic)


def from_array(array: Any) -> Tensor:
    """A tensor that takes over a new, C-contiguous array of one of our dtypes."""
    if state.recorder is None:
        return wrap(array)
    return writes.constant(data=array.tobytes(), shape=array.shape, dtype=array.dtype)


def _leaves(data: Any) -> list[Any]:
    return [x for item in data for x in _leaves(item)] if isinstance(data, list | tuple) else [data]


def _natural_dtype(leaf: Any) -> Any:
    """Python's floats take the default dtype, and arrays and tensors keep their own."""
    if isinstance(leaf, Tensor):
        return leaf._dtype
    if kind_of(leaf) is float:
        return dtypes.default_dtype()
    if kind_of(leaf) is complex:
        return np.promote_types(dtypes.default_dtype(), np.complex64)
    return np.asarray(leaf.hint if isinstance(leaf, Symbolic) else leaf).dtype


def _assembled(data: Any, dtype: Any) -> Tensor:
    """By operations alone, so that the tensors and stand-ins in the data are not read."""
    if isinstance(data, Tensor):
        return elementwise.cast(views.detach(data), dtype=dtype)
    if isinstance(data, Symbolic):
        return writes.full(data, shape=(), dtype=dtype)
    if not isinstance(data, list | tuple) or not data:
        return from_array(np.array(data, dtype, order="C"))
    rows = [views.index(_assembled(item, dtype), key=(None,)) for item in data]
    return joining.concat(*rows, axis=0)


def _chosen_dtype(data: Any, found: Any) -> Any:
    """`found` is what NumPy would choose. Among floats the first element decides."""
    if found.kind not in "fc":
        return found
    while isinstance(data, list | tuple) and data and not isinstance(data[0], int):
        data = data[0]
    first = None if isinstance(data, list | tuple) else _natural_dtype(data)
    if first is not None and first.kind == found.kind:
        return first
    return _natural_dtype(1j if found.kind == "c" else 1.0)


@function
@takes_any_float
def to_tensor(
    data: Any, dtype: Any = None, place: Any = None, stop_gradient: bool = True
) -> Tensor:
    """A copy of the data. Python's floats take the default dtype, and arrays keep their own."""
    if place is not None:
        check_place(place)
    leaves = [data] if state.recorder is None else _leaves(data)
    if any(isinstance(leaf, _DYNAMIC) for leaf in leaves):
        if dtype is None:
            dtype = _chosen_dtype(data, np.result_type(*set(map(_natural_dtype, leaves))))
        tensor = _assembled(data, dtypes.numpy_dtype(dtype))
    else:
        array = np.asarray(data)
        dtype = _chosen_dtype(data, array.dtype) if dtype is None else dtype
        with np.errstate(all="ignore"):
            tensor = from_array(np.array(array, dtypes.numpy_dtype(dtype), order="C"))
    if not stop_gradient:
        tensor.stop_gradient = False
    return tensor


@function
def is_tensor(x: Any) -> bool:
    return isinstance(x, Tensor)


@method
def numpy(x: Tensor) -> Any:
    """A copy of the data."""
    return x._read("numpy", np.ndarray.copy)


@public
def tolist(x: Tensor) -> Any:
    return x._read("tolist", np.ndarray.tolist)


@method
def item(x: Tensor, *position: int) -> Any:
    """The only element, or the one at a flat position or at an index for each axis."""
    if position:
        x = (views.reshape(x, shape=(-1,)) if len(position) == 1 else x)[position]
    return x._read("item", np.ndarray.item)


@public
def cast(x: Tensor, dtype: Any) -> Tensor:
    return elementwise.cast(x, dtype=dtypes.numpy_dtype(dtype))


@method
def astype(x: Tensor, dtype: Any) -> Tensor:
    return x if dtypes.numpy_dtype(dtype) == x._dtype else cast(x, dtype)


@public
def clone(x: Tensor, name: str | None = None) -> Tensor:
    return elementwise.cast(x, dtype=x._dtype)


@method
def detach(x: Tensor) -> Tensor:
    return views.detach(x)


def dtype_among(*targets: Any, device: Any = None, dtype: Any = None, **_: Any) -> Any:
    """Of the arguments of `to`: places, dtypes, tensors to be like, and whether to block."""
    for target in (*targets, device):
        if isinstance(target, Tensor):
            dtype = target.dtype
        elif isinstance(target, dtypes.dtype | np.dtype | type) or target in dtypes.BY_NAME:
            dtype = target
        elif not isinstance(target, bool | None):
            check_place(target)
    return dtype


@method
def to(x: Tensor, *targets: Any, **options: Any) -> Tensor:
    dtype = dtype_among(*targets, **options)
    return x if dtype is None else astype(x, dtype)


@method
def cpu(x: Tensor) -> Tensor:
    return x


@method
def __array__(x: Tensor, dtype: Any = None, copy: bool | None = None) -> Any:
    if copy is False:
        raise ValueError("an array of a tensor is always a copy; numpy.from_dlpack shares memory")
    return x._read("__array__", lambda array: np.array(array, dtype, order="C"))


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


@function
def from_dlpack(dlpack: Any) -> Tensor:
    """Shares the memory, unless that is read-only or misaligned."""
    refuse_recording("a tensor is made through DLPack")
    if isinstance(dlpack, Tensor):
        return detach(dlpack)
    array = np.from_dlpack(dlpack if hasattr(dlpack, "__dlpack__") else _Capsule(dlpack))
    array = array.view(dtypes.numpy_dtype(array.dtype))
    if not (array.flags.writeable and array.flags.aligned):
        return to_tensor(array)
    tensor = wrap(array)
    tensor._storage.is_foreign = True
    return tensor


@function
def to_dlpack(x: Tensor) -> Any:
    return __dlpack__(detach(x), max_version=(1, 0))
