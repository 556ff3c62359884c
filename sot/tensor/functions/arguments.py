"""Reads the many ways in which callers spell sizes, axes and operands."""

from __future__ import annotations

import operator
from typing import Any

import numpy as np

from ...ops.tensor.op import describe
from ..core import Tensor
from ..tracing.symbols import Dim, Symbolic
from .conversion import to_tensor

_READY = (Tensor, Symbolic)
_NUMBERS = frozenset({bool, int, float, complex})


def operand_or_not_implemented(value: Any) -> Any:
    if isinstance(value, _READY) or type(value) in _NUMBERS:
        return value
    if isinstance(value, np.generic):
        return value.item() if value.dtype.kind in "biufc" else NotImplemented
    if isinstance(value, int | float):
        return float(value) if isinstance(value, float) else int(value)
    return to_tensor(value) if isinstance(value, np.ndarray) else NotImplemented


def operand(value: Any) -> Any:
    """A tensor or a number, as operations take them."""
    if (result := operand_or_not_implemented(value)) is NotImplemented:
        raise TypeError(f"a Tensor or a number is needed, not {type(value).__name__}")
    return result


def as_tensor(value: Any, dtype: Any = None) -> Tensor:
    """The value itself if it is a tensor, whatever its dtype."""
    return value if isinstance(value, Tensor) else to_tensor(value, dtype)


def is_exactly(number: Any, constant: float) -> bool:
    """Whether it is sure to be this, so that an operation with it can be left out."""
    return type(number) in (int, float) and number == constant


def as_inexact(x: Tensor) -> Tensor:
    return x if x._dtype.kind in "fc" else x.cast("float32")


def integer(value: Any) -> Any:
    """An int, or the stand-in for one."""
    if type(value) is int or (isinstance(value, Symbolic) and type(value.hint) is int):
        return value
    # A recorder may answer for a tensor with a stand-in, which `operator.index` would refuse.
    return value.__index__() if isinstance(value, Tensor) else operator.index(value)


def is_sequence(value: Any) -> bool:
    return isinstance(value, list | tuple | range) or getattr(value, "ndim", 0) > 0


def shape_of(sizes: Any) -> tuple[Any, ...]:
    """Ints, from one or from a sequence, in which tensors may stand for them."""
    if not isinstance(sizes, list | tuple) and not is_sequence(sizes):
        return (integer(sizes),)
    return tuple([size if type(size) in (int, Dim) else integer(size) for size in sizes])


def axis_of(name: str, x: Tensor, axis: Any, added: int = 0) -> int:
    """Counted from the front, among the axes of `x` and `added` more."""
    axis, count = (
        axis if type(axis) is int else operator.index(integer(axis)),
        len(x._array.shape) + added or 1,
    )
    if not -count <= axis < count:
        raise ValueError(f"{name}: there is no axis {axis}; {describe(x)}")
    return axis % count


def axes_of(name: str, x: Tensor, axes: Any) -> tuple[int, ...]:
    """Sorted and counted from the front. None, or none at all, means every axis."""
    ndim = len(x._array.shape)
    if axes is None:
        return tuple(range(ndim))
    found = sorted([axis_of(name, x, axis) for axis in shape_of(axes)])
    if len(set(found)) < len(found):
        raise ValueError(f"{name}: an axis is repeated in {list(axes)}; {describe(x)}")
    return tuple(found if found and ndim else range(ndim))


def along_one_axis(name: str, x: Tensor, axis: Any) -> tuple[Tensor, int]:
    """Without an axis, the tensor counts as flat."""
    normal = 0 if axis is None else axis_of(name, x, axis)
    return x.flatten() if axis is None or not x.ndim else x, normal


def require(holds: Any, name: str, rule: str, *tensors: Any) -> None:
    if not holds:
        raise ValueError(f"{name}: {rule}; {describe(*tensors)}")
