"""Max pooling by a factor that is no whole number: Graham, "Fractional Max-Pooling"."""

from __future__ import annotations

from typing import Any

from ...ops.tensor.elementwise import minimum
from ...tensor.core import Tensor
from ...tensor.functions.arguments import require
from ...tensor.functions.creation import arange, full
from ...tensor.functions.sampling import rand
from ._arguments import Ints, ints, require_rank


def _windows(length: int, count: int, size: int, shift: Tensor) -> Tensor:
    """[count, widest] positions. A narrower window repeats its last one."""
    ratio = (length - size) / max(count - bool(size), 1)
    if not size:  # the windows abut, so the shift is limited to keep each near the mean width
        usual = length // count
        shift = shift * min((usual + 2) / ratio - 1, (length + 1 - usual) / ratio - (count - 1))
    steps = arange(count + 1).astype("float32")
    edges = ((steps + shift) * ratio).astype("int64") - (shift * ratio).astype("int64")
    starts, widest = edges[:-1].unsqueeze(1), size or length // count + 2
    ends = starts + size if size else edges[1:].unsqueeze(1)
    return minimum(starts + arange(widest), minimum(ends, length) - 1)


def _pool(
    rank: int, x: Tensor, output_size: Any, kernel_size: Any, random_u: Any, return_mask: bool
) -> Any:
    name = f"fractional_max_pool{rank}d"
    require_rank(name, rank + 2, x)
    require(random_u is None or 0 <= random_u < 1, name, "random_u must be from 0 to 1", x)
    lengths, sizes = x.shape[2:], ints(name, "kernel_size", kernel_size or 0, rank)
    if isinstance(output_size, list | tuple) and len(output_size) == rank:
        output_size = [n if x is None else x for x, n in zip(output_size, lengths, strict=True)]
    counts = ints(name, "output_size", output_size, rank)
    shift = full([], random_u, "float32") if random_u else rand([], "float32")
    places: Any = 0
    for axis, (length, count, size) in enumerate(zip(lengths, counts, sizes, strict=True)):
        require(0 < count <= length - max(size - 1, 0), name, "the windows do not fit", x)
        shape = [1] * (2 * rank)
        shape[axis], shape[rank + axis] = count, -1
        places = places * length + _windows(length, count, size, shift).reshape(shape)
    flat, places = x.flatten(2), places.flatten(rank).flatten(0, rank - 1)
    chosen = places[arange(places.shape[0]), flat.detach()[:, :, places].argmax(-1)]
    maxima = flat.take_along_axis(chosen, 2).unflatten(2, counts)
    return (maxima, chosen.astype("int32").unflatten(2, counts)) if return_mask else maxima


def fractional_max_pool2d(
    x: Tensor,
    output_size: Any,
    kernel_size: Ints | None = None,
    random_u: float | None = None,
    return_mask: bool = False,
    name: str | None = None,
) -> Any:
    """`random_u` shifts the windows, and is drawn unless it is given."""
    return _pool(2, x, output_size, kernel_size, random_u, return_mask)


def fractional_max_pool3d(
    x: Tensor,
    output_size: Any,
    kernel_size: Ints | None = None,
    random_u: float | None = None,
    return_mask: bool = False,
    name: str | None = None,
) -> Any:
    """`random_u` shifts the windows, and is drawn unless it is given."""
    return _pool(3, x, output_size, kernel_size, random_u, return_mask)
