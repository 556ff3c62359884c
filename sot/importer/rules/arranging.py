"""Reshaping, slicing, joining, and reading and writing by index."""

from __future__ import annotations

import itertools
from typing import Any

import numpy as np

from ...ops.tensor import elementwise, joining, views, writes
from ...tensor.core import Tensor
from ...tensor.functions.arguments import axis_of
from ...tensor.functions.shapes import WHOLE, along
from ..table import Int, Ints, Raw, T, rule

_NO_BOUND = 2**31 - 1

rule("transpose")(lambda x, perm: T.transpose(x, list(perm)))
rule("flatten")(lambda x, start_axis, stop_axis: T.flatten(x, start_axis, stop_axis))
rule("flip")(lambda x, axis: T.flip(x, list(axis)))
rule("diagonal")(lambda x, offset, axis1, axis2: T.diagonal(x, offset, axis1, axis2))
rule("repeat_interleave")(lambda x, repeats, axis: T.repeat_interleave(x, repeats, axis))
rule("diag")(lambda x, offset, padding_value: T.diag(x, offset, padding_value))
rule("diag_embed")(lambda x, offset, dim1, dim2: T.diag_embed(x, offset, dim1, dim2))
rule("index_add")(lambda x, index, value, axis: T.index_add(x, index, axis, value))
rule("meshgrid")(lambda vectors: list(T.meshgrid(vectors)))
rule("broadcast_tensors")(lambda tensors: list(T.broadcast_tensors(tensors)))
rule("nonzero")(lambda x: T.nonzero(x))
rule("masked_select")(lambda x, mask: T.masked_select(x, mask))
rule("gather_nd")(lambda x, index: T.gather_nd(x, index))
rule("index_select")(lambda x, index, axis: T.index_select(x, index, axis))
rule("index_sample")(lambda x, index: T.index_sample(x, index))
rule("take_along_axis")(lambda x, index, axis: T.take_along_axis(x, index, axis, False))
rule("index_put")(lambda x, indices, value, accumulate: T.index_put(x, indices, value, accumulate))
rule("scatter")(lambda x, index, updates, overwrite: T.scatter(x, index, updates, overwrite))
rule("scatter_nd_add")(lambda x, index, updates: T.scatter_nd_add(x, index, updates))


@rule("put_along_axis")
def _(x: Tensor, index: Tensor, values: Tensor, axis: int, reduce: str, include_self: bool) -> Any:
    return T.put_along_axis(x, index, values, axis, reduce, include_self, False)


@rule("gather")
def _(x: Tensor, index: Tensor, axis: Int) -> Any:
    return T.gather(x, index, axis)


@rule("reshape")
def _(x: Tensor, shape: Ints) -> Any:
    sizes = (x._dims[i] if type(n) is int and n == 0 else n for i, n in enumerate(shape))
    result = views.reshape(x, shape=tuple(sizes))
    if x.ndim == 1 and result._array.shape == (1, *x._array.shape, 1, 1):
        result.channel_bias = x  # for the rule of `add`
    return result


@rule("unsqueeze")
def _(x: Tensor, axis: Ints) -> Any:
    return T.unsqueeze(x, list(axis))


@rule("squeeze")
def _(x: Tensor, axis: Ints, declared: Any) -> Any:
    """A free size stays, unless the declared rank shows that Paddle counted on its being 1."""
    axes, dims = {axis_of("squeeze", x, each) for each in axis or range(x.ndim)}, x._dims
    gone = [i for i in axes if type(dims[i]) is int and dims[i] == 1]
    gone += [i for i in sorted(axes) if type(dims[i]) is not int]
    gone = gone[: x.ndim - len(declared.shape)]
    return views.reshape(x, shape=tuple(n for i, n in enumerate(dims) if i not in gone))


@rule("expand")
def _(x: Tensor, shape: Ints) -> Any:
    sizes = (1 if type(size) is int and size == -1 else size for size in shape)
    return elementwise.expand(x, shape=tuple(sizes))


@rule("expand_as")
def _(x: Tensor, y: Tensor | None, target_shape: Ints) -> Any:
    return elementwise.expand(x, shape=target_shape if y is None else y._dims)


@rule("tile")
def _(x: Tensor, repeat_times: Ints) -> Any:
    return T.tile(x, list(repeat_times))


@rule("crop")
def _(x: Tensor, shape: Ints, offsets: Ints) -> Any:
    return T.crop(x, list(shape), list(offsets))


@rule("roll")
def _(x: Tensor, shifts: Ints, axis: Ints) -> Any:
    return T.roll(x, list(shifts), list(axis) or None)


@rule("concat")
def _(parts: list[Tensor], axis: Int) -> Any:
    return T.concat(parts, axis)


@rule("stack")
def _(parts: list[Tensor], axis: int) -> Any:
    axis = axis_of("stack", parts[0], axis, added=1)
    return joining.concat(*(part.unsqueeze(axis) for part in parts), axis=axis)


@rule("split")
def _(x: Tensor, sections: Ints, axis: Int) -> list[Tensor]:
    axis = axis_of("split", x, axis)
    rest = x._dims[axis] - sum(sections) - 1
    sizes = [rest if type(size) is int and size == -1 else size for size in sections]
    bounds = itertools.pairwise(itertools.accumulate(sizes, initial=0))
    return [along(x, axis, (start, stop, None)) for start, stop in bounds]


@rule("split_with_num")
def _(x: Tensor, axis: Int, declared: Any) -> list[Tensor]:
    axis, count = axis_of("split", x, axis), len(declared)
    pieces = x.unflatten(axis, [count, x._dims[axis] // count])
    return [along(pieces, axis, position) for position in range(count)]


@rule("unbind unstack")
def _(x: Tensor, axis: int, declared: Any) -> list[Tensor]:
    axis, count = axis_of("unbind", x, axis), len(declared)
    x = x.unflatten(axis, [count])  # which checks a free size
    return [along(x, axis, position) for position in range(count)]


def _key(x: Tensor, axes: Any, starts: Any, ends: Any, steps: Any, dropped: Any) -> tuple[Any, ...]:
    key: list[Any] = [WHOLE] * x.ndim
    for axis, start, end, step in zip(axes, starts, ends, steps, strict=True):
        if type(end) is int and end * (1 if type(step) is not int else step) >= _NO_BOUND:
            end = None
        key[axis] = start if axis in dropped else (start, end, step)
    return tuple(key)


@rule("slice")
def _(x: Tensor, starts: Ints, ends: Ints, axes: Any, decrease_axis: Any) -> Any:
    return views.index(x, key=_key(x, axes, starts, ends, [1] * len(axes), decrease_axis))


@rule("strided_slice")
def _(x: Tensor, starts: Ints, ends: Ints, strides: Ints, axes: Any) -> Any:
    return views.index(x, key=_key(x, axes, starts, ends, strides, ()))


@rule("set_value_with_tensor")
def _written(
    x: Tensor,
    value: Tensor,
    starts: Ints,
    ends: Ints,
    steps: Ints,
    axes: Any,
    decrease_axes: Any,
    none_axes: Any,
) -> Any:
    result = x.clone()
    window = views.index(result, key=_key(x, axes, starts, ends, steps, decrease_axes))
    for count, axis in enumerate(none_axes):  # those are counted before any axis is dropped
        place = axis - sum(each < axis - count for each in decrease_axes)
        window = views.index(window, key=(*[WHOLE] * place, None))
    writes.assign(window, value)
    return result


@rule("set_value")
def _(
    x: Tensor, *bounds: Ints, axes: Any, decrease_axes: Any, none_axes: Any, shape: Any, values: Any
) -> Any:
    value = T.to_tensor(np.array(values).astype(x._dtype).reshape(shape))
    return _written(x, value, *bounds, axes, decrease_axes, none_axes)


@rule("combine")
def _(*parts: Raw) -> list[Any]:
    return list(parts)


@rule("unpack")
def _(parts: Raw) -> tuple[Any, ...]:
    return tuple(parts)


@rule("pick")
def _(parts: Raw, index: int) -> Any:
    return parts[index]
