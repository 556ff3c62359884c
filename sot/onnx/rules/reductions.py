"""Reductions, running totals, sorting and products."""

from __future__ import annotations

from typing import Any

import numpy as np

from ...ops.tensor import elementwise as ops
from ...ops.tensor import reductions, views
from ...ops.tensor.joining import concat
from ...ops.tensor.sequences import count_up
from ..graph import NotExportable
from ..nodes import BOOL, DOUBLE, INT64, widened
from ..table import refuse, rule

_LARGEST_SOLVED = 64

refuse(
    "slogdet cholesky cofactors svd eigh eig qr complement pinv lu row_order matrix_exp",
    "ONNX factorises no matrices",
)
refuse("fft rfft irfft", "its spectrum is of complex numbers, which ONNX cannot compute with")


@rule("solve")
def _(g: Any, out: Any, x: Any, y: Any) -> Any:
    """Gauss-Jordan elimination, written out. No row moves, so `x` ends as a permutation."""
    if type(size := x._dims[-1]) is not int or size > _LARGEST_SOLVED:
        raise NotExportable(f"the operation solve (it needs a fixed size up to {_LARGEST_SOLVED})")
    rows, numbers = concat(x, y, axis=x.ndim - 1), count_up(count=size).unsqueeze(1)
    is_used = numbers < 0
    for k in range(size):
        column = rows[..., k : k + 1]
        is_pivot = numbers == ops.where(is_used, -1, column.abs()).argmax(-2, True)
        pivot = ops.where(is_pivot, rows, 0).sum(-2, keepdim=True)
        pivot = pivot / pivot[..., k : k + 1]
        rows, is_used = ops.where(is_pivot, pivot, rows - column * pivot), is_used | is_pivot
    return rows[..., :size].matmul(rows[..., size:], transpose_x=True)


@rule("det")
def _(g: Any, out: Any, x: Any) -> Any:
    return g("Det", x)


def _reduction(name: str, kind: str, is_logic: bool = False) -> None:
    @rule(name)
    def _(g: Any, out: Any, x: Any, axes: Any, keepdim: bool) -> Any:
        x, wide = ops.cast(x, dtype=BOOL) if is_logic else x, widened(out._dtype)
        wide = DOUBLE if name == "reduce_mean" and wide.kind != "f" else wide
        reduced = g.along(kind, g.typed(x, wide), axes, keepdims=int(keepdim))
        if is_logic:  # the extremes of nothing are the extremes of the dtype
            return g("Greater", reduced, g.typed(0, wide))
        return g.converted(reduced, wide, out._dtype)


for _name in ("sum", "prod", "max", "min", "mean"):
    _reduction(f"reduce_{_name}", f"Reduce{_name.title()}")
_reduction("reduce_peak", "ReduceMax")
_reduction("reduce_all", "ReduceMin", is_logic=True)
_reduction("reduce_any", "ReduceMax", is_logic=True)


@rule("find_extreme")
def _(g: Any, out: Any, x: Any, axis: int, largest: bool) -> Any:
    return g(
        "ArgMax" if largest else "ArgMin", g.typed(x, widened(x._dtype)), axis=axis, keepdims=0
    )


@rule("argsort")
def _(g: Any, out: Any, x: Any, axis: int, descending: bool) -> Any:
    wide, count = g.typed(x, widened(x._dtype)), g.ints([x._dims[axis]])
    return g.several("TopK", 2, wide, count, axis=axis, largest=int(descending))[1]


@rule("cumsum")
def _(g: Any, out: Any, x: Any, axis: int) -> Any:
    wide = widened(x._dtype)
    return g.converted(g("CumSum", g.typed(x, wide), np.int64(axis)), wide, x._dtype)


def _prefixes(x: Any, axis: int, filling: Any) -> Any:
    """A new axis, after `axis`, holds the elements so far and then the filling."""
    after, positions = (None,) * (x.ndim - axis - 1), count_up(count=x._dims[axis])
    is_so_far = views.index(positions, key=(..., None)) >= positions
    spread = views.index(x, key=(*[(None, None, None)] * axis, None))
    return ops.where(views.index(is_so_far, key=(..., *after)), spread, filling)


rule("cumprod")(lambda g, out, x, axis: _prefixes(x, axis, 1).prod(axis + 1))
rule("logcumsumexp")(lambda g, out, x, axis: _prefixes(x, axis, -np.inf).logsumexp(axis + 1))


@rule("running_extreme")
def _(g: Any, out: Any, x: Any, axis: int, largest: bool) -> Any:
    first = views.index(x, key=(*[(None, None, None)] * axis, None, (0, 1, None)))
    so_far = _prefixes(x, axis, first)
    is_record = x == (so_far.max(axis + 1) if largest else so_far.min(axis + 1))
    is_nan = x != x  # which holds the record from then on, though a runtime's maximum may skip it
    is_record = ops.where(is_nan.astype(INT64).cumsum(axis) > 0, is_nan, is_record)
    positions = count_up(count=x._dims[axis]).unsqueeze([-1] * (x.ndim - axis - 1))
    return _prefixes(ops.where(is_record, positions, 0), axis, 0).max(axis + 1)


@rule("searchsorted")
def _(g: Any, out: Any, rows: Any, values: Any, right: bool) -> Any:
    rows = views.index(rows, key=(..., None, (None, None, None))) if rows.ndim > 1 else rows
    is_before = (ops.less_equal if right else ops.less_than)(
        rows, views.index(values, key=(..., None))
    )
    return reductions.reduce_sum(ops.cast(is_before, dtype=INT64), axes=(out.ndim,), keepdim=False)


@rule("matmul")
def _(g: Any, out: Any, x: Any, y: Any, transpose_x: bool, transpose_y: bool) -> Any:
    """A vector is made a matrix: ONNX Runtime multiplies a transposed matrix by one wrongly."""

    def matrix(z: Any, transposes: bool, new_axis: int) -> Any:
        if z.ndim == 1:
            return g.along("Unsqueeze", g.typed(z, wide), [new_axis])
        swapped = [*range(z.ndim - 2), z.ndim - 1, z.ndim - 2]
        return g.transposed(g.typed(z, wide), swapped if transposes else [])

    wide, rank = widened(out._dtype), max(x.ndim, y.ndim, 2)
    product = g("MatMul", matrix(x, transpose_x, 0), matrix(y, transpose_y, 1))
    added = [rank - 2] * (x.ndim == 1) + [rank - 1] * (y.ndim == 1)
    return g.converted(g.along("Squeeze", product, added), wide, out._dtype)
