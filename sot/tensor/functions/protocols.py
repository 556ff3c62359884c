"""Python's protocols."""

from __future__ import annotations

import copy
import operator
from collections.abc import Callable, Iterator
from typing import Any

import numpy as np

from ..._cfast.tensors import TensorBase, wrap
from ...ops.tensor import views
from ...ops.tensor.op import describe
from ..core import Tensor
from ..places import CPU
from ..state import refuse_recording, state
from .conversion import to_tensor
from .registry import method, named

_INDENT = " " * len("Tensor(")


def adopt(tensor: Tensor, array: Any, stop_gradient: bool, storage: Any = None) -> Tensor:
    """Give its data to a tensor, of any subclass, that has none yet."""
    plain = wrap(array, storage)
    tensor._array, tensor._storage, tensor._stop_gradient = array, plain._storage, True
    tensor.stop_gradient = stop_gradient
    return tensor


@method
def __init__(x: Tensor, data: Any = (), dtype: Any = None, stop_gradient: bool = True) -> None:
    refuse_recording("a tensor is made by calling its class")
    adopt(x, to_tensor(data, dtype)._array, stop_gradient)


def _scalar(word: str, convert: Callable[[Any], Any], error: type[Exception]) -> None:
    def only_element(array: Any) -> Any:
        if array.size != 1:
            raise error(f"only a tensor of one element converts to {word}; {describe(array)}")
        return convert(array.item())

    method(named(f"__{word}__", lambda x: x._read(f"__{word}__", only_element)))


_scalar("bool", bool, AssertionError)
_scalar("int", int, TypeError)
_scalar("float", float, TypeError)
_scalar("complex", complex, TypeError)
_scalar("index", operator.index, TypeError)


@method
def __len__(x: Tensor) -> int:
    if not x.ndim:
        raise TypeError("a tensor without axes has no length")
    return x._dims[0]


@method
def __iter__(x: Tensor) -> Iterator[Tensor]:
    return (views.index(x, key=(position,)) for position in range(len(x)))


@method
def __contains__(x: Tensor, element: Any) -> bool:
    return bool(x.equal(element).any())


@method
def __repr__(x: Tensor) -> str:
    data = x._read("__repr__", lambda array: np.array2string(array, separator=", ", prefix=_INDENT))
    return (
        f"Tensor(shape={list(x._dims)}, dtype={x._dtype}, place={CPU}, "
        f"stop_gradient={x.stop_gradient},\n{_INDENT}{data})"
    )


@method
def __format__(x: Tensor, spec: str) -> str:
    return format(x.item(), spec) if spec or not x.ndim else str(x)


def rebuild(cls: type[Tensor], array: Any, stop_gradient: bool) -> Tensor:
    """Pickles refer to this by name."""
    return adopt(TensorBase.__new__(cls), np.require(array, requirements=["C", "W"]), stop_gradient)


@method
def __reduce__(x: Tensor) -> tuple[Any, ...]:
    refuse_recording("a tensor is pickled or copied")
    return rebuild, (type(x), x.numpy(), x.stop_gradient), vars(x) or None


@method
def __deepcopy__(x: Tensor, memo: dict[int, Any]) -> Tensor:
    """A leaf with its own memory."""
    if state.recorder is not None:
        return x.detach().clone().requires_grad_(not x.stop_gradient)
    twin = memo[id(x)] = rebuild(*__reduce__(x)[1])
    vars(twin).update(copy.deepcopy(vars(x), memo))
    return twin
