"""The graph's values: buffers, and strided windows on them."""

from __future__ import annotations

import functools
import math
from collections.abc import Sequence
from typing import Any, TypeAlias

import numpy as np

from .symbolic import Int, Shape, hint, never_negative, product

DType: TypeAlias = "np.dtype[Any]"

# By type character, because NumPy calls `long` and `long long` equal but keeps them apart.
DTYPES: dict[str, DType] = {char: np.dtype(char) for char in "?bBhHiIlLqQefdFD"}


def is_ordinary(dtype: DType) -> bool:
    return dtype.char in DTYPES and dtype.isnative and dtype.metadata is None


class Buffer:
    """One allocation. `origin` says where it is found if the graph does not make it."""

    __slots__ = ("dtype", "origin", "segment", "shape", "strides", "zeroed")

    def __init__(
        self, dtype: DType, shape: Shape, strides: Shape, segment: int, origin: Any = None
    ) -> None:
        self.dtype, self.shape, self.strides = dtype, shape, strides
        self.segment = segment  # the stretch between checkpoints that made it; -1 for an input
        self.origin = origin
        self.zeroed = False

    @property
    def nbytes(self) -> Int:
        return product(self.shape) * self.dtype.itemsize


class Array:
    """One `ndarray` or NumPy scalar object. Offsets and strides are in bytes."""

    __slots__ = (
        "_footprint",
        "buffer",
        "dtype",
        "is_readonly",
        "is_scalar",
        "is_view",
        "offset",
        "shape",
        "strides",
    )

    def __init__(self, buffer: Buffer, is_scalar: bool = False) -> None:
        self.buffer, self.dtype = buffer, buffer.dtype
        self.shape, self.strides = buffer.shape, buffer.strides
        self.offset: Int = 0
        self.is_scalar, self.is_view = is_scalar, False
        self._footprint: tuple[tuple[Int, Int] | None, int] | None = None
        self.is_readonly = False  # even if its buffer can be written to

    def view(self, shape: Sequence[Int], strides: Sequence[Int], shift: Int = 0) -> Array:
        view = Array(self.buffer)
        view.dtype, view.shape, view.strides = self.dtype, tuple(shape), tuple(strides)
        view.offset, view.is_view = self.offset + shift, True
        view.is_readonly = self.is_readonly
        return view

    @property
    def ndim(self) -> int:
        return len(self.shape)

    @property
    def size(self) -> Int:
        return product(self.shape)

    def broadcast_strides(self, ndim: int) -> Shape:
        """Its strides as an operand of that rank: 0 along the axes where it repeats."""
        if 1 not in self.shape:
            return (*(0,) * (ndim - len(self.shape)), *self.strides)
        own = (0 if dim == 1 else step for dim, step in zip(self.shape, self.strides, strict=True))
        return (*(0,) * (ndim - self.ndim), *own)

    def footprint(self) -> tuple[tuple[Int, Int] | None, int]:
        """Its first and last byte offsets if they are known, and what divides all its strides."""
        if self._footprint is None:
            strides = self.broadcast_strides(self.ndim)
            factors = (
                f for s in strides for f in ([s] if isinstance(s, int) else s.terms.values())
            )
            self._footprint = _extent(self), math.gcd(*factors)
        return self._footprint

    def __repr__(self) -> str:
        return f"{self.dtype}{list(self.shape)}"


def dense_strides(shape: Shape, itemsize: int, order: Sequence[int]) -> Shape:
    """The strides of a new array whose axes lie in memory in this order, outermost first."""
    strides: list[Int] = [0] * len(shape)
    step: Int = itemsize
    for axis in reversed(order):
        strides[axis] = step
        step = step * shape[axis]
    return tuple(strides)


def sort_axes(operands: Sequence[Shape], from_inside: bool = True) -> list[int]:
    """The order, outermost first, that NumPy gives the axes of operands with these strides.

    It is an insertion sort that strides of 0 have no say in, and C order wins disputes.
    Ufuncs insert from the innermost axis, `concatenate` from the outermost.
    """
    sizes = tuple([tuple([abs(hint(stride)) for stride in strides]) for strides in operands])
    return [*_sorted_axes(sizes, from_inside)]


@functools.lru_cache(maxsize=256)
def _sorted_axes(sizes: tuple[tuple[int, ...], ...], from_inside: bool) -> list[int]:
    axes = range(len(sizes[0]))
    order: list[int] = []
    for axis in reversed(axes) if from_inside else axes:
        position = len(order)
        for index in reversed(range(len(order))):
            inner, outer = (order[index], axis) if from_inside else (axis, order[index])
            votes = [size[inner] > size[outer] for size in sizes if size[inner] and size[outer]]
            if not all(votes):
                break
            if votes:
                position = index
        order.insert(position, axis)
    return order[::-1] if from_inside else order


def _extent(array: Array) -> tuple[Int, Int] | None:
    low, high = array.offset, array.offset + array.dtype.itemsize
    for dim, stride in zip(array.shape, array.strides, strict=True):
        if never_negative(stride):
            high = high + (dim - 1) * stride
        elif never_negative(-stride):
            low = low + (dim - 1) * stride
        else:
            return None
    return low, high


def surely_disjoint(a: Array, b: Array) -> bool:
    """Whether two windows on one buffer lie apart or interleave, whatever the symbols' values."""
    (first, a_period), (second, b_period) = a.footprint(), b.footprint()
    if (
        first
        and second
        and (never_negative(first[0] - second[1]) or never_negative(second[0] - first[1]))
    ):
        return True
    if not isinstance(gap := a.offset - b.offset, int):
        return False
    period = math.gcd(a_period, b_period)
    return period > 0 and b.dtype.itemsize <= gap % period <= period - a.dtype.itemsize
