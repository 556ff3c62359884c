"""What a tensor tells of itself, and the short names of casts."""

from __future__ import annotations

import math
from typing import Any

from ...ops.tensor import views
from ..core import Tensor
from ..places import CPU
from ..state import state
from .conversion import astype
from .registry import METHODS, alias, method, named, public
from .shapes import matrix_transpose


class ElementCount(int):
    """The number of elements. Called, it gives the shape or the length of one axis."""

    shape: Any

    def __call__(self, dim: int | None = None) -> Any:
        return self.shape if dim is None else self.shape[dim]


def size_along(x: Tensor, dim: int | None = None) -> Any:
    """`x.size(dim)`, for a tracer, to which `x.size` alone is a plain int."""
    return x.shape if dim is None else x.shape[dim]


def size(x: Tensor) -> Any:
    if state.recorder is not None:
        return math.prod(x._dims)
    count = ElementCount(x._array.size)
    count.shape = x.shape
    return count


@method
def dim(x: Tensor) -> int:
    return x.ndim


@method
def element_size(x: Tensor) -> int:
    return x._dtype.itemsize


@method
def data_ptr(x: Tensor) -> int:
    """The address of the first element."""
    return x._read("data_ptr", lambda array: array.ctypes.data)


@method
def detach_(x: Tensor) -> Tensor:
    x.stop_gradient = True
    return x


@method
def gradient(x: Tensor) -> Any:
    return None if x.grad is None else x.grad.numpy()


@method
def requires_grad_(x: Tensor, requires_grad: bool = True) -> Any:
    x.stop_gradient = not requires_grad
    return x


@method
def type_as(x: Tensor, other: Tensor) -> Tensor:
    return astype(x, other.dtype)


def _add_kind(word: str, kinds: str) -> None:
    public(named(word, lambda x: x._dtype.kind in kinds))


def _add_cast(word: str, dtype: str) -> None:
    method(named(word, lambda x: astype(x, dtype)))


for _pair in ("is_floating_point", "f"), ("is_integer", "iu"), ("is_complex", "c"):
    _add_kind(*_pair)
for _pair in ("half", "float16"), ("float", "float32"), ("double", "float64"):
    _add_cast(*_pair)
for _pair in ("bool", "bool"), ("int", "int32"), ("long", "int64"):
    _add_cast(*_pair)

alias("dim", "ndimension")
METHODS.update(
    size=property(size),
    place=property(lambda x: CPU),
    T=property(lambda x: views.transpose(x, axes=tuple(reversed(range(x.ndim))))),
    strides=property(lambda x: x._read("strides", lambda a: [n // a.itemsize for n in a.strides])),
    mT=property(matrix_transpose),
    data=property(lambda x: x.detach(), lambda x, value: x.set_value(value)),
    requires_grad=property(lambda x: not x.stop_gradient, requires_grad_),
    name=None,
    persistable=False,
)
