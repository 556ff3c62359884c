"""What a tensor tells of itself, and the short names of casts."""

from __future__ import annotations

import math
from typing import Any

from ...ops.tensor import views
from .. import dtypes
from ..autograd import history
from ..core import Tensor
from ..places import CPU, DEVICE, check_place
from ..state import refuse_recording, state, switched_to
from .conventions import placed
from .conversion import astype, to_tensor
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


@method
def is_same_shape(x: Tensor, y: Tensor) -> bool:
    return x.shape == y.shape


@method
def get_device(x: Tensor) -> int:
    """The number of its GPU, and so -1."""
    return -1


@method
def cuda(x: Tensor, device_id: int | None = None, blocking: bool = True) -> Tensor:
    raise ValueError("sot runs on the CPU alone, so a tensor cannot move to a GPU")


@method
def pin_memory(x: Tensor, blocking: bool = True) -> Tensor:
    return placed(x, pin_memory=True)


class DenseTensor:
    """The data of a tensor, as older Paddle code reads and sets it."""

    def __init__(self, tensor: Tensor) -> None:
        self._tensor = tensor

    def __array__(self, dtype: Any = None, copy: bool | None = None) -> Any:
        return self._tensor.__array__(dtype, copy)

    def shape(self) -> list[int]:
        return list(self._tensor.shape)

    def set(self, array: Any, place: Any = CPU) -> None:
        """The tensor takes the array's values, shape and dtype."""
        check_place(place)
        x, new = self._tensor, to_tensor(array)
        if (new.shape, new.dtype) == (x.shape, x.dtype):
            x.set_value(new)
        else:
            with switched_to(state.recorder, grad_enabled=False):
                x.set_(new)


@method
def value(x: Tensor) -> Tensor:
    return x


@method
def get_tensor(x: Tensor) -> DenseTensor:
    refuse_recording("`get_tensor` is called")
    return DenseTensor(x)


def _grad_fn(x: Tensor) -> Any:
    """The step of the tape that made it, or None if it stops gradients."""
    refuse_recording("`grad_fn` is read")
    return history.edge(x)


@method
def _set_grad_ivar(x: Tensor, grad: Tensor) -> None:
    x.grad = grad


@method
def _grad_ivar(x: Tensor) -> Tensor | None:
    return x.grad


def _add_kind(word: str, kinds: str) -> None:
    public(named(word, lambda x: x._dtype.kind in kinds))


def _add_cast(word: str, dtype: Any) -> None:
    method(named(word, lambda x: astype(x, dtype)))


for _pair in ("is_floating_point", "f"), ("is_integer", "iu"), ("is_complex", "c"):
    _add_kind(*_pair)
for _word, _dtype in (dtypes.BY_NAME | dtypes.BY_C_NAME).items():
    _add_cast(_word, _dtype)
_add_cast("byte", "uint8")
_add_cast("char", "int8")
for _word in "dist", "selected_rows", "sparse", "sparse_coo", "sparse_csr":
    method(named(f"is_{_word}", lambda x: False))
method(named("is_dense", lambda x: True))
method(named("sparse_dim", lambda x: 0))

alias("dim", "ndimension", "dense_dim")
METHODS.update(
    size=property(size),
    place=property(lambda x: CPU),
    device=property(lambda x: DEVICE),
    is_cuda=False,
    itemsize=property(element_size),
    grad_fn=property(_grad_fn),
    T=property(lambda x: views.transpose(x, axes=tuple(reversed(range(x.ndim))))),
    mT=property(matrix_transpose),
    data=property(lambda x: x.detach(), lambda x, value: x.set_value(value)),
    requires_grad=property(lambda x: not x.stop_gradient, requires_grad_),
    name=None,
    persistable=False,
)
