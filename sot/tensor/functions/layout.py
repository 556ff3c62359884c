"""How a tensor lies in memory. Only a real tensor knows that, so these break a graph."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._cfast.tensors.tensors import wrap
from ...ops.tensor import views
from ...ops.tensor.windows import windows
from ..autograd import history
from ..core import Tensor
from ..state import refuse_recording, state
from .arguments import require, shape_of
from .registry import METHODS, alias, method, public


def _memory(x: Tensor) -> Any:
    """That of the tensor of which `x` is a view, or else its own, as a vector."""
    is_view = x._view is not None and x._view.base._storage is x._storage
    whole = (x._view.base if is_view else x)._array
    # One that does not lie in order is a view too, although `detach` has forgotten of what.
    while not whole.flags.c_contiguous and isinstance(whole.base, np.ndarray):
        whole = whole.base
    if not np.shares_memory(flat := whole.ravel("K"), whole) and whole.size:
        raise ValueError("as_strided cannot see memory with gaps that another library owns")
    return flat.view(x._dtype)


def _window_on(memory: Any, shape: Any, stride: Any, offset: int) -> Any:
    """`offset` counts elements here. Without `stride` they lie in order."""
    sizes = shape_of(shape)
    steps = None if stride is None else [step * memory.itemsize for step in shape_of(stride)]
    try:
        return np.ndarray(sizes, memory.dtype, memory, offset * memory.itemsize, steps)
    except (TypeError, ValueError) as error:
        raise ValueError(f"as_strided: the window does not fit the memory ({error})") from None


def _strided(x: Tensor, shape: Any, stride: Any, offset: int) -> Any:
    """The array of a window on the memory in which `x` lies. `offset` counts bytes."""
    require(offset % x._dtype.itemsize == 0, "as_strided", "the offset must be whole elements", x)
    return _window_on(_memory(x), shape, stride, offset // x._dtype.itemsize)


@public
def as_strided(
    x: Tensor, shape: Any, stride: Any, offset: int = 0, name: str | None = None
) -> Tensor:
    """A view. As in Paddle, `offset` counts bytes from the start of what `x` is a view of."""
    refuse_recording("`as_strided` depends on how a tensor lies in memory")
    window = _strided(x, shape, stride, offset)
    low, high = np.lib.array_utils.byte_bounds(window)
    size, sizes, steps = window.itemsize, window.shape, tuple(shape_of(stride))
    overlap = _overlaps(sizes, steps)
    # The history of a view leads to a tensor, and that must hold all of the window.
    for owner in (x, x._view.base) if x._view else (x,):
        array, start = owner._array, (window.ctypes.data - owner._array.ctypes.data) // size
        order = sorted(range(array.ndim), key=lambda axis: -array.strides[axis])
        first, last = np.lib.array_utils.byte_bounds(array)
        is_dense = array.dtype == window.dtype and array.transpose(order).flags.c_contiguous
        if is_dense and (not window.size or (first <= low and high <= last)):
            flat = views.reshape(views.transpose(owner, axes=tuple(order)), shape=(-1,))
            return windows(flat, axis=0, shape=sizes, steps=steps, start=start, overlap=overlap)
    rule = "with a gradient, the window must lie within a tensor that has no gaps"
    require(x.stop_gradient or not state.grad_enabled, "as_strided", rule, x)
    window.flags.writeable &= not overlap
    return wrap(window, x._storage)


def _overlaps(sizes: tuple[int, ...], steps: tuple[int, ...]) -> bool:
    """Whether elements may share memory, because one axis steps within the reach of the others."""
    reach = 1
    for step, size in sorted(zip(map(abs, steps), sizes, strict=True)):
        if size > 1 and step < reach:
            return 0 not in sizes
        reach += (size - 1) * step
    return False


@method
def set_(
    x: Tensor,
    source: Tensor | None = None,
    shape: Any = None,
    stride: Any = None,
    offset: int = 0,
    name: str | None = None,
) -> Tensor:
    """Share the memory of `source`, or of a window on it as for `as_strided`. Without, be empty."""
    refuse_recording("a tensor is given another's memory")
    history.check_writable(x)
    if source is None:
        source = x.new_zeros([0])
    array = source._array
    if shape is not None or stride is not None or offset:
        array = _strided(source, source._dims if shape is None else shape, stride, offset)
    x._array, x._storage, x._view = array, source._storage, None
    return x


@method
def data_ptr(x: Tensor) -> int:
    """The address of the first element."""
    return x._read("data_ptr", lambda array: array.ctypes.data)


@method
def stride(x: Tensor, dim: int | None = None) -> Any:
    """In elements, for each axis or for one."""
    steps = x._read("strides", lambda array: [n // array.itemsize for n in array.strides])
    return steps if dim is None else steps[dim]


def _offset(x: Tensor) -> int:
    """In bytes, from the start of whatever it is a view of."""
    return x._read("offset", lambda array: array.ctypes.data - _memory(x).ctypes.data)


alias("stride", "get_strides")
METHODS.update(strides=property(stride), offset=property(_offset))
