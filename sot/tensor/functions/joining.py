"""Putting tensors together, and taking them apart."""

from __future__ import annotations

import itertools
from collections.abc import Sequence
from typing import Any

from ...ops.tensor import joining as ops
from ..core import Tensor
from .arguments import axis_of, integer, is_sequence, require, shape_of
from .conventions import with_out
from .conversion import clone
from .creation import arange, zeros
from .registry import alias, function, method, named, public
from .shapes import along, flatten, unsqueeze, view_as


def _tensors(name: str, given: Any) -> list[Tensor]:
    tensors = list(given)
    if not tensors:
        raise ValueError(f"{name} needs at least one tensor")
    for each in tensors:
        if not isinstance(each, Tensor):
            raise TypeError(f"{name} needs tensors, not {type(each).__name__}")
    return tensors


@public
@with_out
def concat(x: Sequence[Tensor], axis: Any = 0, name: str | None = None) -> Tensor:
    tensors = _tensors("concat", x)
    tensors = [each for each in tensors if each.ndim != 1 or each._dims[0] != 0] or tensors
    return ops.concat(*tensors, axis=axis_of("concat", tensors[0], axis))


@public
@with_out
def stack(x: Sequence[Tensor], axis: int = 0, name: str | None = None) -> Tensor:
    tensors = _tensors("stack", x)
    for each in tensors:
        require(each._dims == tensors[0]._dims, "stack", "the shapes differ", tensors[0], each)
    axis = axis_of("stack", tensors[0], axis, added=1)
    return ops.concat(*[unsqueeze(each, axis) for each in tensors], axis=axis)


def _with_axes(name: str, given: Any, least: int) -> list[Tensor]:
    return [unsqueeze(x, [0] * (least - x.ndim)) for x in _tensors(name, given)]


@function
def hstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    tensors = _with_axes("hstack", x, 1)
    return concat(tensors, 0 if tensors[0].ndim == 1 else 1)


@function
def vstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    return concat(_with_axes("vstack", x, 2))


@function
def dstack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    return concat([each.atleast_3d() for each in _tensors("dstack", x)], 2)


@function
def column_stack(x: Sequence[Tensor], name: str | None = None) -> Tensor:
    tensors = _tensors("column_stack", x)
    return concat([each if each.ndim > 1 else each.reshape([-1, 1]) for each in tensors], 1)


@public
def block_diag(inputs: Sequence[Tensor], name: str | None = None) -> Tensor:
    blocks = _with_axes("block_diag", inputs, 2)
    require(all(x.ndim == 2 for x in blocks), "block_diag", "it takes two axes at most", *blocks)
    rows, before, width = [], 0, sum(x._dims[1] for x in blocks)
    for x in blocks:
        height, own = x._dims
        left, right = (zeros([height, n], x.dtype) for n in (before, width - before - own))
        rows.append(concat([left, x, right], 1))
        before += own
    return concat(rows)


@public
def split(x: Tensor, num_or_sections: Any, axis: Any = 0, name: str | None = None) -> list[Tensor]:
    """Copies: so many of one size, or one of each size, of which one may be -1."""
    axis = axis_of("split", x, axis)
    require(x.ndim, "split", "it needs an axis", x)
    length = x._dims[axis]
    if is_sequence(num_or_sections):
        sizes = shape_of(num_or_sections)
        sizes = tuple(length - sum(sizes) - 1 if size == -1 else size for size in sizes)
    else:
        count = int(integer(num_or_sections))
        sizes = (length // count,) * count if count > 0 else (-1,)
    if sum(sizes) != length or any(size < 0 for size in sizes):
        require(False, "split", f"axis {axis} cannot be split into {num_or_sections}", x)
    bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    return [clone(along(x, axis, (start, stop, None))) for start, stop in bounds]


@public
def chunk(x: Tensor, chunks: int, axis: Any = 0, name: str | None = None) -> list[Tensor]:
    return split(x, chunks, axis)


@method
def split_with_sizes(x: Tensor, split_sizes: Any, dim: int = 0) -> list[Tensor]:
    return split(x, list(split_sizes), dim)


def pieces_of(x: Tensor, num_or_indices: Any, axis: int) -> list[Tensor]:
    """Views, cut at these positions or into so many nearly equal pieces."""
    axis = axis_of("tensor_split", x, axis)
    if is_sequence(num_or_indices):
        cuts = shape_of(num_or_indices)
    else:
        require(num_or_indices > 0, "tensor_split", "it makes one piece or more", x)
        size, longer = x._dims[axis] // num_or_indices, x._dims[axis] % num_or_indices
        cuts = tuple(i * size + min(i, longer) for i in range(1, num_or_indices))
    return [along(x, axis, (*pair, None)) for pair in itertools.pairwise((0, *cuts, None))]


@public
def tensor_split(
    x: Tensor, num_or_indices: Any, axis: int = 0, name: str | None = None
) -> list[Tensor]:
    return list(map(clone, pieces_of(x, num_or_indices, axis)))


def _split_along(word: str, axis: int, fewest_axes: int) -> None:
    def call(x: Tensor, num_or_indices: Any, name: str | None = None) -> list[Tensor]:
        require(x.ndim >= fewest_axes, word, f"it needs {fewest_axes} or more axes", x)
        return tensor_split(x, num_or_indices, min(axis, x.ndim - 1))

    public(named(word, call))


_split_along("vsplit", 0, 2)
_split_along("hsplit", 1, 1)
_split_along("dsplit", 2, 3)


@public
def unbind(input: Tensor, axis: int = 0) -> list[Tensor]:
    require(input.ndim, "unbind", "it needs an axis", input)
    axis = axis_of("unbind", input, axis)
    return [along(input, axis, position) for position in range(input._dims[axis])]


@public
def unstack(x: Tensor, axis: int = 0, num: int | None = None) -> list[Tensor]:
    pieces = unbind(x, axis)
    require(num in (None, len(pieces)), "unstack", f"the axis is not {num} long", x)
    return list(map(clone, pieces))


@public
def roll(x: Tensor, shifts: Any, axis: Any = None, name: str | None = None) -> Tensor:
    if axis is None:
        return view_as(roll(flatten(x), shifts, 0), x)
    shifts, axes = shape_of(shifts), shape_of(axis)
    require(len(shifts) == len(axes), "roll", "each shift needs one axis", x)
    for shift, each in zip(shifts, axes, strict=True):
        each = axis_of("roll", x, each)
        cut = -shift % max(x._dims[each], 1)
        x = concat([along(x, each, (cut, None, None)), along(x, each, (0, cut, None))], each)
    return x


@public
def repeat_interleave(
    x: Tensor,
    repeats: Any,
    axis: int | None = None,
    name: str | None = None,
    *,
    output_size: int | None = None,
) -> Tensor:
    if output_size is not None:
        result = repeat_interleave(x, repeats, axis)
        fits = result._dims[axis or 0] == output_size
        require(fits, "repeat_interleave", f"the result is not {output_size} long", x)
        return result
    x, axis = (flatten(x), 0) if axis is None else (x, axis_of("repeat_interleave", x, axis))
    dims = x._dims
    if isinstance(repeats, Tensor):
        positions = arange(dims[axis]).numpy().repeat(repeats.numpy())
        return x[(*[slice(None)] * axis, positions)]
    copies = unsqueeze(x, axis + 1).expand([*dims[: axis + 1], repeats, *dims[axis + 1 :]])
    return flatten(copies, axis, axis + 1)


@public
@with_out
def diff(
    x: Tensor,
    n: int = 1,
    axis: int = -1,
    prepend: Tensor | None = None,
    append: Tensor | None = None,
    name: str | None = None,
) -> Tensor:
    axis = axis_of("diff", x, axis)
    x = concat([each for each in (prepend, x, append) if each is not None], axis)
    for _ in range(n):
        later, earlier = along(x, axis, (1, None, None)), along(x, axis, (None, -1, None))
        x = later ^ earlier if x._dtype.kind == "b" else later - earlier
    return x


alias("concat", "cat", "concatenate")
alias("vstack", "row_stack")
