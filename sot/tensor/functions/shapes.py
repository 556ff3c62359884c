"""The same elements in another shape. Most results share their input's memory."""

from __future__ import annotations

import functools
import math
from collections.abc import Callable
from typing import Any

import numpy as np

from ...ops.tensor import bits, elementwise, views, writes
from ...ops.tensor.promotion import INT64
from .. import dtypes
from ..core import Tensor
from .arguments import as_tensor, axes_of, axis_of, integer, require, shape_of
from .conventions import with_loose_sizes
from .conversion import clone, is_tensor, to_tensor
from .registry import alias, function, member_of, method, named, public

WHOLE = (None, None, None)


@public
@with_loose_sizes(1)
def reshape(x: Tensor, shape: Any, name: str | None = None) -> Tensor:
    """A size of 0 copies that axis of `x`, and one size may be -1."""
    shape = shape_of(shape)
    if 0 in shape and 0 not in x._dims:
        require(0 not in shape[x.ndim :], "reshape", "a size of 0 has no axis to copy", x)
        shape = tuple(x._dims[axis] if n == 0 else n for axis, n in enumerate(shape))
    return views.reshape(x, shape=shape)


@public
@with_loose_sizes(1)
def view(x: Tensor, shape_or_dtype: Any, name: str | None = None) -> Tensor:
    """Given a dtype, it has the same bytes along its last axis."""
    if not isinstance(shape_or_dtype, str | type | dtypes.dtype | np.dtype):
        return reshape(x, shape_or_dtype)
    dtype = dtypes.numpy_dtype(shape_or_dtype)
    if dtype == x._dtype:
        return view_as(x, x)
    x, ratio = views.detach(x), dtype.itemsize // x._dtype.itemsize
    if ratio == 1:
        return bits.split_bytes(x, dtype=dtype)[..., 0]
    fits = x.ndim and x._dims[-1] % (ratio or 1) == 0
    require(fits, "view", f"the last axis must hold a whole number of {dtype}", x)
    if ratio:
        return joined("view", unflatten(x, -1, [x._dims[-1] // ratio, ratio]), dtype)
    return flatten(bits.split_bytes(x, dtype=dtype), -2)


def joined(name: str, x: Tensor, dtype: Any) -> Tensor:
    """The last axis as one element. A copy would lose the writes that are meant for `x`."""
    result = bits.join_bytes(x, dtype=dtype)
    rule = f"the last axis must be adjacent in memory, and aligned for {dtype}: clone it first"
    require(result._view is not None, name, rule, x)
    return result


@public
def view_as(x: Tensor, other: Tensor, name: str | None = None) -> Tensor:
    return views.reshape(x, shape=other._dims)


@public
def flatten(x: Tensor, start_axis: int = 0, stop_axis: int = -1, name: str | None = None) -> Tensor:
    start, stop = axis_of("flatten", x, start_axis), axis_of("flatten", x, stop_axis) + 1
    require(start < stop, "flatten", "start_axis lies after stop_axis", x)
    dims = x._dims
    return views.reshape(x, shape=(*dims[:start], math.prod(dims[start:stop]), *dims[stop:]))


@public
def ravel(input: Tensor) -> Tensor:
    return flatten(input)


@public
def unflatten(x: Tensor, axis: int, shape: Any, name: str | None = None) -> Tensor:
    axis, dims = axis_of("unflatten", x, axis), x._dims
    return views.reshape(x, shape=(*dims[:axis], *shape_of(shape), *dims[axis + 1 :]))


@public
def squeeze(x: Tensor, axis: Any = None, name: str | None = None) -> Tensor:
    """An axis longer than 1 stays."""
    axes = axes_of("squeeze", x, axis)
    return views.reshape(
        x, shape=tuple(n for i, n in enumerate(x._dims) if i not in axes or n != 1)
    )


@public
def unsqueeze(x: Tensor, axis: Any, name: str | None = None) -> Tensor:
    """Several axes are inserted one after another."""
    dims = list(x._dims)
    for added, each in enumerate(shape_of(axis), 1):
        dims.insert(axis_of("unsqueeze", x, each, added), 1)
    return views.reshape(x, shape=tuple(dims))


def _at_least(count: int, axes_to_add: list[list[int]]) -> None:
    """`axes_to_add` is by the number of axes that a tensor has."""

    def call(*inputs: Any, name: str | None = None) -> Any:
        if len(inputs) == 1 and isinstance(inputs[0], list | tuple):
            inputs = tuple(inputs[0]) if any(map(is_tensor, inputs[0])) else inputs
        results = [
            unsqueeze(x, axes_to_add[x.ndim]) if x.ndim < count else x
            for x in map(as_tensor, inputs)
        ]
        return results[0] if len(results) == 1 else results

    public(named(f"atleast_{count}d", call))


_at_least(1, [[0]])
_at_least(2, [[0, 0], [0]])
_at_least(3, [[0, 0, 0], [0, -1], [-1]])


@public
@with_loose_sizes(1)
def permute(input: Tensor, dims: Any) -> Tensor:
    order = tuple([axis_of("transpose", input, axis) for axis in shape_of(dims)])
    return views.transpose(input, axes=order)


def _swapped(x: Tensor, axis0: int, axis1: int) -> Tensor:
    order, a, b = (
        list(range(x.ndim)),
        axis_of("transpose", x, axis0),
        axis_of("transpose", x, axis1),
    )
    if order:
        order[a], order[b] = b, a
    return views.transpose(x, axes=tuple(order))


def _or_two_axes(original: Callable[..., Tensor]) -> Callable[..., Tensor]:
    @functools.wraps(original)
    def call(x: Tensor, *args: Any, **kwargs: Any) -> Tensor:
        if kwargs:
            words = "dim0", "axis0", "dim1", "axis1"
            args += tuple([kwargs.pop(word) for word in words if word in kwargs])
        if len(args) == 2 and not isinstance(args[1], str | None) and kwargs.keys() <= {"name"}:
            return _swapped(x, *args)
        return original(x, *args, **kwargs)

    return call


@public
@_or_two_axes
@with_loose_sizes(1)
def transpose(x: Tensor, perm: Any, name: str | None = None) -> Tensor:
    """Takes a whole permutation, or two axes to swap."""
    return permute(x, perm)


@public
def t(input: Tensor, name: str | None = None) -> Tensor:
    require(input.ndim <= 2, "t", "it takes two axes at most", input)
    return _swapped(input, 0, -1)


@member_of("sot", "Tensor", "linalg")
def matrix_transpose(x: Tensor, name: str | None = None) -> Tensor:
    return _swapped(x, -2, -1)


@public
def moveaxis(x: Tensor, source: Any, destination: Any, name: str | None = None) -> Tensor:
    starts, ends = ([axis_of("moveaxis", x, i) for i in shape_of(s)] for s in (source, destination))
    fits = len(set(starts)) == len(set(ends)) == len(starts) == len(ends)
    require(fits, "moveaxis", "each axis needs one source and one destination", x)
    order = [axis for axis in range(x.ndim) if axis not in starts]
    for end, start in sorted(zip(ends, starts, strict=True)):
        order.insert(end, start)
    return views.transpose(x, axes=tuple(order))


@public
@with_loose_sizes(1)
def expand(x: Tensor, shape: Any, name: str | None = None) -> Tensor:
    """A copy. A size of -1 keeps that axis as it is."""
    shape = shape_of(shape)
    added = len(shape) - x.ndim
    pairs = list(zip(shape[added:], x._dims, strict=False))
    fits = added >= 0 and all(size in (-1, own) or own == 1 for size, own in pairs)
    require(fits, "expand", f"it cannot take the shape {list(shape)}", x)
    kept = (own if size == -1 else size for size, own in pairs)
    return elementwise.expand(x, shape=(*shape[:added], *kept))


@public
def expand_as(x: Tensor, y: Tensor, name: str | None = None) -> Tensor:
    return expand(x, y._dims)


@public
def broadcast_shape(x_shape: Any, y_shape: Any) -> list[Any]:
    a, b = shape_of(x_shape), shape_of(y_shape)
    pairs = list(zip((1,) * (len(b) - len(a)) + a, (1,) * (len(a) - len(b)) + b, strict=True))
    if not all(m == n or 1 in (m, n) for m, n in pairs):
        raise ValueError(f"the shapes {list(a)} and {list(b)} cannot be broadcast together")
    return [n if m == 1 else m for m, n in pairs]


@public
def broadcast_shapes(*shapes: Any) -> list[Any]:
    return functools.reduce(broadcast_shape, shapes, [])


@public
def broadcast_tensors(input: list[Tensor], name: str | None = None) -> list[Tensor]:
    common = broadcast_shapes(*(x._dims for x in input))
    return [expand(x, common) for x in input]


@member_of("distribution")  # a name, by which a program with free sizes can call it
def of_one_shape(tensors: list[Tensor]) -> list[Tensor]:
    """As `broadcast_tensors`, but one that has the shape already is not copied."""
    common = tuple(broadcast_shapes(*(x._dims for x in tensors)))
    return [x if x._dims == common else expand(x, common) for x in tensors]


@public
@with_loose_sizes(1)
def tile(x: Tensor, repeat_times: Any, name: str | None = None) -> Tensor:
    counts = shape_of(repeat_times)
    counts, dims = (1,) * (x.ndim - len(counts)) + counts, (1,) * (len(counts) - x.ndim) + x._dims
    pairs = list(zip(counts, dims, strict=True))
    spaced = views.reshape(x, shape=tuple(n for dim in dims for n in (1, dim)))
    copies = elementwise.expand(spaced, shape=tuple(n for pair in pairs for n in pair))
    return views.reshape(copies, shape=tuple(count * dim for count, dim in pairs))


@method
@with_loose_sizes(1)
def repeat(x: Tensor, repeats: Any) -> Tensor:
    return tile(x, repeats)


def along(x: Tensor, axis: int, part: Any) -> Tensor:
    """The view at an int, or at (start, stop, step), of one axis."""
    return views.index(x, key=(*[WHOLE] * axis, part))


@public
def strided_slice(
    x: Tensor, axes: Any, starts: Any, ends: Any, strides: Any, name: str | None = None
) -> Tensor:
    key: list[Any] = [WHOLE] * x.ndim
    for axis, start, end, step in zip(*map(shape_of, (axes, starts, ends, strides)), strict=True):
        key[axis_of("slice", x, axis)] = start, end, int(step)
    return views.index(x, key=tuple(key))


@public
def slice(input: Tensor, axes: Any, starts: Any, ends: Any) -> Tensor:
    return strided_slice(input, axes, starts, ends, [1] * len(axes))


@function
def crop(x: Tensor, shape: Any = None, offsets: Any = None, name: str | None = None) -> Tensor:
    """A copy of a box. A size of -1 reaches to the end of its axis."""
    sizes = shape_of([-1] * x.ndim if shape is None else shape)
    starts = shape_of([0] * x.ndim if offsets is None else offsets)
    require(len(sizes) == len(starts) == x.ndim, "crop", "each axis needs a size and an offset", x)
    for axis, (start, size) in enumerate(zip(starts, sizes, strict=True)):
        x = narrow(x, axis, start, x._dims[axis] - start if size == -1 else size)
    return clone(x)


@public
def narrow(input: Tensor, dim: int, start: Any, length: Any) -> Tensor:
    axis, start, length = axis_of("narrow", input, dim), integer(start), integer(length)
    start = start + input._dims[axis] if start < 0 else start
    require(0 <= start <= start + length <= input._dims[axis], "narrow", "out of range", input)
    return along(input, axis, (start, start + length, None))


@public
def flip(x: Tensor, axis: Any, name: str | None = None) -> Tensor:
    axes = [axis_of("flip", x, each) for each in shape_of(axis)]
    key = tuple((None, None, -1) if i in axes else WHOLE for i in range(x.ndim))
    return clone(views.index(x, key=key))


@public
def rot90(x: Tensor, k: int = 1, axes: Any = (0, 1), name: str | None = None) -> Tensor:
    for _ in range(k % 4):
        x = _swapped(flip(x, axes[1]), *axes)
    return clone(x)


@method
def is_contiguous(x: Tensor) -> bool:
    return x._read("is_contiguous", lambda array: array.flags.c_contiguous)


@method
def contiguous(x: Tensor) -> Tensor:
    """A view if the elements lie evenly spaced and in order, and otherwise a copy."""
    return view_as(flatten(x), x)


@function
def shape(input: Tensor) -> Tensor:
    return to_tensor(list(input._dims), INT64)


@public
def numel(x: Tensor, name: str | None = None) -> Tensor:
    return writes.full(math.prod(x._dims), shape=(), dtype=INT64)


@public
def is_empty(x: Tensor, name: str | None = None) -> Tensor:
    return numel(x) == 0


@public
def rank(input: Tensor) -> Tensor:
    return to_tensor(input.ndim, "int32")


alias("expand", "broadcast_to")
alias("flip", "reverse")
alias("transpose", "swapaxes", "swapdims")
