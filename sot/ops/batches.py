"""Batches of tiny products, as `matmul` and `einsum` give them, with no call for each matrix.

The order in which NumPy adds depends on the CPU, the BLAS and the sizes. So each shape of
contiguous operands is first tried on samples, and NumPy keeps those for which none of our orders
has its bits.
"""

from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any, NamedTuple

import numpy as np

from .._cfast.kernels.shortcuts import LONGEST_SIDE, ORDERS, multiply_in_order
from ..graph.arrays import Array
from ..graph.symbolic import hint

_SHORTEST_BATCH = 1024  # einsum may go through a batch that fits its buffers in another way


class Pattern(NamedTuple):
    """The roles of each operand's axes: the batch, rows (m), what is summed (k) and columns (n)."""

    first: str
    second: str
    numpy: Callable[..., Any]

    def fits(self, a: Any, b: Any) -> bool:
        """For real arrays, or those of a graph."""
        sizes: dict[str, int] = {}
        for array, roles in ((a, self.first), (b, self.second)):
            if array.ndim != len(roles) or array.dtype != np.float64:
                return False
            for role, size in zip(roles, map(hint, array.shape), strict=True):
                if sizes.setdefault(role, size) != size:
                    return False
        return sizes.pop("b") >= _SHORTEST_BATCH and all(
            0 < x <= LONGEST_SIDE for x in sizes.values()
        )

    def __call__(self, a: Any, b: Any) -> Any:
        is_dense = all(x.flags.c_contiguous and x.flags.aligned for x in (a, b))
        if is_dense and self.fits(a, b):
            shapes = (_sample_shape(a, self.first), _sample_shape(b, self.second))
            order = _find_order(self, *shapes)
            if order is not None and (result := self.in_order(a, b, order)) is not None:
                return result
        return self.numpy(a, b)

    @property
    def __name__(self) -> str:
        return str(getattr(self.numpy, "func", self.numpy).__name__)

    def in_order(self, a: Any, b: Any, order: int) -> Any:
        a, b = _as_stack(a, self.first, "bmk"), _as_stack(b, self.second, "bkn")
        a, b = (np.broadcast_to(x, (max(len(a), len(b)), *x.shape[1:])) for x in (a, b))
        result = multiply_in_order(a, b, order)
        if result is not None:
            kept = (role in self.first + self.second for role in "bmn")
            result.resize(
                [size for size, is_kept in zip(result.shape, kept, strict=True) if is_kept]
            )
        return result


def _as_stack(array: Any, roles: str, wanted: str) -> Any:
    lacking = "".join(role for role in wanted if role not in roles)
    return array[(..., *[None] * len(lacking))].transpose([*map((roles + lacking).index, wanted)])


def _sample_shape(array: Any, roles: str) -> tuple[int, ...]:
    pairs = zip(roles, array.shape, strict=True)
    return tuple(4 * _SHORTEST_BATCH if role == "b" else size for role, size in pairs)


@functools.lru_cache(256)
def _find_order(pattern: Pattern, *shapes: tuple[int, ...]) -> int | None:
    a, b = (np.sin(np.arange(1.0, np.prod(x) + 1) ** 1.5).reshape(x) for x in shapes)
    batched = a if "b" in pattern.first else b
    batched[:64] = np.copysign(0.0, batched[:64])  # the sign of a sum of zeros must agree as well
    expected = pattern.numpy(a, b)
    for order in range(ORDERS if expected.flags.c_contiguous else 0):
        if (
            found := pattern.in_order(a, b, order)
        ) is not None and found.tobytes() == expected.tobytes():
            return order
    return None


def for_matmul(a: Array, b: Array) -> Any:
    """What a plan is to call for `a @ b`."""
    pattern = Pattern("bmk"[-a.ndim :], "bkn"[-b.ndim :] if b.ndim > 1 else "k", np.matmul)
    return pattern if max(a.ndim, b.ndim) == 3 and pattern.fits(a, b) else np.matmul


@functools.lru_cache(256)
def for_einsum(subscripts: str, first: str, second: str, result: str) -> Pattern | None:
    """Given a label for each axis. The batch comes first, wherever it is."""
    summed = {*first, *second} - {*result}
    if len(summed) != 1 or not result or any(len({*x}) != len(x) for x in (first, second)):
        return None
    roles = {x: "m" if x in first else "n" for x in result[1:]} | {result[0]: "b"}
    roles[depth := summed.pop()] = "k"
    is_shared = any(x in first and x in second for x in result[1:])
    if (
        is_shared
        or depth not in first
        or depth not in second
        or result[0] in first[1:] + second[1:]
    ):
        return None
    first, second, result = ("".join(map(roles.__getitem__, x)) for x in (first, second, result))
    is_usual = result in ("b", "bm", "bn", "bmn")
    return Pattern(first, second, functools.partial(np.einsum, subscripts)) if is_usual else None
