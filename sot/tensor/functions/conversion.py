"""Between tensors and other kinds of data."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._cfast.tensors.tensors import wrap
from ...ops.tensor import elementwise, joining, views, writes
from .. import dtypes
from ..core import Tensor
from ..places import check_place
from ..state import state
from ..tracing.symbols import Symbolic, kind_of
from .conventions import placed
from .registry import function, method, public, takes_any_float

_DYNAMIC = (Tensor, Symbolic)


def from_array(array: Any) -> Tensor:
    """A tensor that takes over a new, C-contiguous array of one of our dtypes."""
    if state.recorder is None:
        return wrap(array)
    return writes.constant(data=array.tobytes(), shape=array.shape, dtype=array.dtype)


def leaves(data: Any) -> list[Any]:
    return [x for item in data for x in leaves(item)] if isinstance(data, list | tuple) else [data]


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
    """`found` is what NumPy would choose. Arrays keep that, and so do lists of tensors."""
    if isinstance(data, np.ndarray | np.generic):
        return found
    while isinstance(data, list | tuple) and data:
        data = data[0]
    if isinstance(data, Tensor) and data._dtype.kind == found.kind:
        return data._dtype if found.kind in "fc" else found
    if found.kind in "fc":
        return _natural_dtype(1j if found.kind == "c" else 1.0)
    return "int64" if found.char == "i" else found


@function
@takes_any_float
def to_tensor(
    data: Any, dtype: Any = None, place: Any = None, stop_gradient: bool = True
) -> Tensor:
    """A copy of the data. Python's floats take the default dtype, and arrays keep their own."""
    if place is not None:
        check_place(place)
    items = [data] if state.recorder is None else leaves(data)
    if any(isinstance(leaf, _DYNAMIC) for leaf in items):
        if dtype is None:
            dtype = _chosen_dtype(data, np.result_type(*set(map(_natural_dtype, items))))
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
def as_tensor(
    data: Any,
    dtype: Any = None,
    device: Any = None,
    requires_grad: bool = False,
    pin_memory: bool = False,
) -> Tensor:
    """`to_tensor`, with PyTorch's options."""
    return placed(to_tensor(data, dtype), device, requires_grad, pin_memory)


@public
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


def dtype_among(
    *targets: Any,
    device: Any = None,
    dtype: Any = None,
    other: Tensor | None = None,
    blocking: bool | None = None,
    non_blocking: bool | None = None,
) -> Any:
    """Of the arguments of `to`: places, dtypes, tensors to be like, and whether to block."""
    for target in (*targets, device, other):
        if isinstance(target, Tensor):
            dtype = target.dtype
        elif isinstance(target, dtypes.dtype | np.dtype | type) or target in dtypes.BY_NAME:
            dtype = target
        elif not isinstance(target, bool | None):
            check_place(target)
    return dtype


@method
def to(x: Tensor, *targets: Any, copy: bool = False, **options: Any) -> Tensor:
    return (cast if copy else astype)(x, dtype_among(*targets, **options) or x.dtype)


@method
def cpu(x: Tensor) -> Tensor:
    return x


@method
def __array__(x: Tensor, dtype: Any = None, copy: bool | None = None) -> Any:
    if copy is False:
        raise ValueError("an array of a tensor is always a copy; numpy.from_dlpack shares memory")
    return x._read("__array__", lambda array: np.array(array, dtype, order="C"))
