"""Norms and distances."""

from __future__ import annotations

import math
from typing import Any

from ...ops.tensor.elementwise import where
from ..core import Tensor
from .arguments import axes_of, axis_of, require, shape_of
from .conventions import into, with_out
from .conversion import astype
from .creation import triu_indices
from .factors import svdvals
from .registry import function, member_of, public


@member_of("linalg")
@with_out
def vector_norm(
    x: Tensor,
    p: float = 2.0,
    axis: Any = None,
    keepdim: bool = False,
    name: str | None = None,
    *,
    dtype: Any = None,
) -> Tensor:
    """Its gradient at 0 is 0."""
    x = x if dtype is None else astype(x, dtype)
    if p == 0:
        return (x != 0).sum(axis, x.real().dtype, keepdim)
    if math.isinf(p):
        return x.abs().max(axis, keepdim) if p > 0 else x.abs().min(axis, keepdim)
    if p == 1:
        return x.abs().sum(axis, None, keepdim)
    is_euclidean = p == 2 and x._dtype.kind != "c"
    total = (x * x if is_euclidean else x.abs() ** p).sum(axis, None, keepdim)
    is_zero = total == 0
    total = where(is_zero, 1, total)
    return where(is_zero, 0, total.sqrt() if p == 2 else total ** (1 / p))


@member_of("linalg")
def matrix_norm(
    x: Tensor, p: Any = "fro", axis: Any = (-2, -1), keepdim: bool = False, name: str | None = None
) -> Tensor:
    if p == "fro":
        return vector_norm(x, 2, axis, keepdim)
    fits = p in ("nuc", 1, -1, 2, -2, math.inf, -math.inf) and len(shape_of(axis)) == 2
    rule = f"of a matrix it needs two axes, and a p of 'fro', 'nuc', ±1, ±2 or ±inf, not {p!r}"
    require(fits, "norm", rule, x)
    if p in ("nuc", 2, -2):
        values = svdvals(x.moveaxis(axis, [-2, -1]))
        result = values.sum(-1) if p == "nuc" else values.max(-1) if p > 0 else values.min(-1)
        return result.unsqueeze(axes_of("norm", x, axis)) if keepdim else result
    sums = x.abs().sum(axis[0] if abs(p) == 1 else axis[1], None, True)
    return sums.max(axis, keepdim) if p > 0 else sums.min(axis, keepdim)


@member_of("sot", "Tensor", "linalg")
def norm(
    x: Tensor,
    p: Any = None,
    axis: Any = None,
    keepdim: bool = False,
    out: Tensor | None = None,
    dtype: Any = None,
    name: str | None = None,
) -> Tensor:
    """A matrix norm over a pair of axes, and otherwise a vector norm."""
    x = x if dtype is None else astype(x, dtype)
    if p in (None, "fro"):
        return into(out, vector_norm(x, 2, axis, keepdim))
    if isinstance(p, str) or (axis is not None and len(shape_of(axis)) == 2):
        return into(out, matrix_norm(x, p, range(x.ndim) if axis is None else axis, keepdim))
    return into(out, vector_norm(x, p, axis, keepdim))


@public
def renorm(x: Tensor, p: float, axis: int, max_norm: float) -> Tensor:
    """Scale down each slice along the axis whose norm is above `max_norm`."""
    axis = axis_of("renorm", x, axis)
    others = [each for each in range(x.ndim) if each != axis]
    norms = vector_norm(x, p, others, True) if others else x.abs()
    is_long = norms > max_norm
    return x * where(is_long, max_norm / where(is_long, norms, 1), 1)


@public
def dist(x: Tensor, y: Tensor, p: float = 2, name: str | None = None) -> Tensor:
    return vector_norm(x - y, p)


@public
def cdist(
    x: Tensor,
    y: Tensor,
    p: float = 2.0,
    compute_mode: str = "use_mm_for_euclid_dist_if_necessary",
    name: str | None = None,
) -> Tensor:
    """From each row of `x` to each of `y`. Beyond 25 rows, a product trades digits for speed."""
    modes = "use_mm_for_euclid_dist_if_necessary", "use_mm_for_euclid_dist"
    fits = compute_mode in (*modes, "donot_use_mm_for_euclid_dist") and min(x.ndim, y.ndim) >= 2
    require(fits, "cdist", "it needs matrices, and one of Paddle's compute modes", x, y)
    by_product = p == 2 and compute_mode in modes
    if not (by_product and (compute_mode == modes[1] or max(x._dims[-2], y._dims[-2]) > 25)):
        return vector_norm(x.unsqueeze(-2) - y.unsqueeze(-3), p, -1)
    # In float64, since the difference of large squares would lose the distance of near points.
    a, b = astype(x, "float64"), astype(y, "float64")
    squares = (a * a).sum(-1, None, True) + (b * b).sum(-1).unsqueeze(-2) - 2 * (a @ b.mT)
    is_zero = squares <= 0
    return astype(where(is_zero, 0, where(is_zero, 1, squares).sqrt()), x.dtype)


@function
def pdist(x: Tensor, p: float = 2.0, name: str | None = None) -> Tensor:
    """Between each row and each later one."""
    require(x.ndim == 2, "pdist", "it needs a matrix", x)
    first, second = triu_indices(x._dims[0], offset=1).unbind()
    return vector_norm(x[first] - x[second], p, -1)
