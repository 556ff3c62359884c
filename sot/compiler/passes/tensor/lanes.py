"""Gives the operands of an elementwise node the axes of the product whose result it reads."""

from __future__ import annotations

from collections.abc import Sequence

from ....graph.arrays import Array, dense_strides
from ....graph.symbolic import Int, divide_exactly, hint, product

_Axis = tuple[Int, Int]  # a length and a stride


def _dense_order(array: Array) -> list[int] | None:
    """Its axes that are longer than 1, outermost first, if they leave no gaps."""
    axes = [axis for axis, dim in enumerate(array.shape) if dim != 1]
    axes.sort(key=lambda axis: -hint(array.strides[axis]))
    dense = dense_strides(array.shape, array.dtype.itemsize, axes)
    return axes if all(array.strides[axis] == dense[axis] for axis in axes) else None


def _runs(axes: Sequence[_Axis]) -> list[_Axis]:
    """The axes, joined where they are evenly spaced."""
    runs: list[_Axis] = []
    for dim, stride in axes:
        if runs and runs[-1][1] == dim * stride:
            dim = dim * runs.pop()[0]
        runs.append((dim, stride))
    return runs


def _strides_for(dims: Sequence[Int], axes: Sequence[_Axis]) -> list[Int] | None:
    """The strides that visit the same elements in the same order, if there are any."""
    # A size that is a sum, such as `width // 2 + 1`, could not be divided out of a run again.
    if dims and axes and dims[0] == axes[0][0]:
        inner = _strides_for(dims[1:], axes[1:])
        return None if inner is None else [axes[0][1], *inner]
    runs, strides = _runs(axes), []
    for dim in reversed(dims):
        if not runs:
            return None
        length, stride = runs.pop()
        if (rest := divide_exactly(length, dim)) is None:
            return None
        if rest != 1:
            runs.append((rest, stride * dim))
        strides.append(stride)
    return None if runs else strides[::-1]


def as_lane(result: Array, read: Array, array: Array, has_pixels: bool) -> Array | None:
    """`array` meets `read` element for element, and that is a view of `result`.

    A lane has no axes, or has the result's shape and contiguous columns. With `has_pixels` all
    its rows must be evenly spaced too. Only the spelling of sizes counts, so no guard is added.
    """
    order, read_order = _dense_order(result), _dense_order(read)
    if order is None or read_order is None or read.offset != result.offset:
        return None
    steps = array.broadcast_strides(read.ndim)
    found = _strides_for(
        [result.shape[axis] for axis in order], [(read.shape[i], steps[i]) for i in read_order]
    )
    if found is None:
        return None
    if product(array.shape) == 1 and product(result.shape) != 1:
        return array.view((), ())
    strides = [dict(zip(order, found, strict=True)).get(axis, 0) for axis in range(result.ndim)]
    if result.shape[-1] != 1 and strides[-1] != array.dtype.itemsize:
        return None
    rows = [(dim, step) for dim, step in zip(result.shape[:-1], strides, strict=False) if dim != 1]
    return None if has_pixels and len(_runs(rows)) > 1 else array.view(result.shape, strides)
