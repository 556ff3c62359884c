"""The rules for shapes that take more than a line. The arguments have passed a run on samples."""

from __future__ import annotations

import itertools
from collections.abc import Callable
from typing import Any

from ...._errors import Unsupported
from ....graph.symbolic import Int, Shape, SymInt, hint, product
from ....ops.operands import broadcast_shapes
from ....ops.routines import FOUND
from .calls import dims, traced_graph


def _is_int(value: Any) -> bool:
    return isinstance(value, int | SymInt)


def as_shape(value: Any) -> Shape:
    """An argument that is an int or a sequence of them."""
    shape = tuple(value) if isinstance(value, tuple | list) else (value,)
    if not all(map(_is_int, shape)):
        raise Unsupported("an array is used as a shape")
    return shape


def size(array: Any) -> Int:
    return product(dims(array))


def broadcast(*arrays: Any) -> Shape:
    return _broadcast(*map(dims, arrays))


def _broadcast(*shapes: Shape) -> Shape:
    return broadcast_shapes(traced_graph.get(), shapes)


def shortest(a: Int, b: Int) -> Int:
    return b if traced_graph.get().assume.at_least(a, b) else a


def half(length: Int) -> Int:
    """Of the spectrum of a real signal."""
    return traced_graph.get().assume.floor_divide(length, 2) + 1


def flat(array: Any, axis: int | None) -> Shape:
    """Its own shape, unless the function flattens it first."""
    return dims(array) if axis is not None and dims(array) else (size(array),)


def along(array: Any, axis: int | None, *lengths: Int) -> Shape:
    """That shape, with these dimensions in place of one axis."""
    shape = flat(array, axis)
    place = (axis or 0) % len(shape)
    return (*shape[:place], *lengths, *shape[place + 1 :])


def reduced(array: Any, axis: Any, keepdims: bool = False) -> Shape:
    shape = dims(array)
    axes = (
        range(len(shape))
        if axis is None
        else [hint(i) % max(len(shape), 1) for i in as_shape(axis)]
    )
    return tuple(
        1 if i in axes else dim for i, dim in enumerate(shape) if keepdims or i not in axes
    )


def statistic(
    a: Any, axis: Any = None, *, dtype: Any = None, ddof: Any = 0, keepdims: bool = False
) -> Shape:
    return reduced(a, axis, keepdims)


def running(a: Any, axis: int | None = None, dtype: Any = None, out: Any = None) -> Shape:
    return flat(a, axis)


def unique(
    ar: Any,
    return_index: bool = False,
    return_inverse: bool = False,
    return_counts: bool = False,
    axis: int | None = None,
    *,
    equal_nan: bool = True,
    sorted: bool = True,
) -> list[Shape]:
    inverse = dims(ar) if axis is None else (dims(ar)[axis],)
    extras = [((FOUND,), return_index), (inverse, return_inverse), ((FOUND,), return_counts)]
    return [along(ar, axis, FOUND), *(shape for shape, is_wanted in extras if is_wanted)]


def histogram(
    a: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> list[Shape]:
    count = bins if _is_int(bins) else FOUND if isinstance(bins, str) else size(bins) - 1
    return [(count,), (count + 1,)]


def histogram2d(
    x: Any, y: Any, bins: Any = 10, range: Any = None, density: Any = None, weights: Any = None
) -> list[Shape]:
    rows, columns = as_shape(bins) * (2 if _is_int(bins) else 1)
    return [(rows, columns), (rows + 1,), (columns + 1,)]


def covariance(
    m: Any, y: Any = None, rowvar: bool = True, *, bias: bool = False, ddof: Any = None
) -> Shape:
    shapes = [dims(each) for each in (m, y) if each is not None]
    count = sum(shape[0 if rowvar else 1] if len(shape) == 2 else 1 for shape in shapes)
    return count, count


def convolution(a: Any, v: Any, mode: str) -> Shape:
    if mode == "full":
        return (size(a) + size(v) - 1,)
    short = shortest(size(a), size(v))
    long = size(a) + size(v) - short
    return (long if mode == "same" else long - short + 1,)


def take(a: Any, indices: Any, axis: int | None = None, out: Any = None, mode: Any = None) -> Shape:
    return along(a, axis, *dims(indices))


def take_along_axis(arr: Any, indices: Any, axis: int | None = -1) -> Shape:
    return _broadcast(along(arr, axis, 1), dims(indices))


def repeat(a: Any, repeats: Any, axis: int | None = None) -> Shape:
    return along(a, axis, flat(a, axis)[axis or 0] * repeats if _is_int(repeats) else FOUND)


def tile(A: Any, reps: Any) -> Shape:
    pairs = itertools.zip_longest(reversed(dims(A)), reversed(as_shape(reps)), fillvalue=1)
    return tuple(a * b for a, b in pairs)[::-1]


def tensordot(a: Any, b: Any, axes: Any = 2) -> Shape:
    ours, theirs = (list(range(-axes, 0)), list(range(axes))) if _is_int(axes) else axes
    return reduced(a, ours) + reduced(b, theirs)


def einsum_labels(subscripts: str, ranks: list[int]) -> tuple[list[list[str]], list[str]]:
    """Those of each operand's axes and of the result's. An ellipsis becomes numbers."""
    given, arrow, result = subscripts.replace(" ", "").replace("...", ".").partition("->")

    def expand(term: str, rank: int) -> list[str]:
        before, dot, after = term.partition(".")
        skipped = (str(-place) for place in range(-rank + len(before + after), 0) if dot)
        return [*before, *skipped, *after]

    terms = [expand(term, rank) for term, rank in zip(given.split(","), ranks, strict=True)]
    if not arrow:
        result = "." + "".join(sorted(x for x in given if x.isalpha() and given.count(x) == 1))
    skipped = max(sum(map(str.isdigit, term)) for term in terms)
    return terms, expand(result, skipped + len(result.replace(".", "")))


def einsum(subscripts: str, *operands: Any, optimize: Any = False, dtype: Any = None) -> Shape:
    terms, result = einsum_labels(subscripts, [len(dims(each)) for each in operands])
    lengths: dict[str, list[Shape]] = {}
    for term, operand in zip(terms, operands, strict=True):
        for label, dim in zip(term, dims(operand), strict=True):
            lengths.setdefault(label, []).append((dim,))
    return tuple(_broadcast(*lengths[label])[0] for label in result)


def solve(a: Any, b: Any) -> Shape:
    if len(dims(b)) == 1:
        return dims(a)[:-1]
    return (*_broadcast(dims(a)[:-2], dims(b)[:-2]), *dims(b)[-2:])


def svd(
    a: Any, full_matrices: bool = True, compute_uv: bool = True, hermitian: bool = False
) -> list[Shape]:
    *batch, m, n = dims(a)
    k = shortest(m, n)
    u, vh = ((m, m), (n, n)) if full_matrices else ((m, k), (k, n))
    cores: list[Shape] = [u, (k,), vh] if compute_uv else [(k,)]
    return [(*batch, *core) for core in cores]


def qr(a: Any, mode: str = "reduced") -> list[Shape]:
    *batch, m, n = dims(a)
    k = m if mode == "complete" else shortest(m, n)
    special: dict[str, list[Shape]] = {"r": [(k, n)], "raw": [(n, m), (k,)]}
    return [(*batch, *core) for core in special.get(mode, [(m, k), (k, n)])]


def _transformed(name: str, length: Int, wanted: Int | None) -> Int:
    if wanted is None:
        wanted = 2 * (length - 1) if name in ("irfft", "hfft") else length
    return half(wanted) if name in ("rfft", "ihfft") else wanted


def transform(name: str) -> Callable[..., Shape]:
    return lambda a, n=None, axis=-1, norm=None: along(
        a, axis, _transformed(name, dims(a)[axis], n)
    )


def transforms(name: str, default_axes: Any) -> Callable[..., Shape]:
    def rule(a: Any, s: Any = None, axes: Any = default_axes, norm: Any = None) -> Shape:
        shape = list(dims(a))
        axes = range(len(shape)) if axes is None else axes
        for place, axis in enumerate(axes):
            kind = name if place == len(axes) - 1 else "fft"
            shape[axis] = _transformed(kind, shape[axis], s and as_shape(s)[place])
        return tuple(shape)

    return rule
