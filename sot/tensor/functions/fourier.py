"""Discrete Fourier transforms.

`fft` is of complex numbers, `rfft` of real ones, and `hfft` of half of a Hermitian signal, whose
spectrum is real. Each has an inverse, and forms for two axes and for any number.
"""

from __future__ import annotations

import math
from typing import Any

from ...ops.tensor import fourier as ops
from ...ops.tensor.elementwise import conj, where
from ..core import Tensor
from .arguments import axis_of, require, shape_of
from .conventions import with_out, with_placement
from .conversion import astype, clone
from .creation import arange
from .joining import concat, roll
from .registry import member_of, named
from .shapes import along

_FROM_HALF, _TO_HALF = ("irfft", "hfft"), ("rfft", "ihfft")


def _resized(x: Tensor, axis: int, length: Any) -> Tensor:
    """Cut short, or padded with zeros."""
    dims = x._dims
    if length <= dims[axis]:
        return along(x, axis, (0, length, None))
    return concat([x, x.new_zeros([*dims[:axis], length - dims[axis], *dims[axis + 1 :]])], axis)


def _axes(name: str, x: Tensor, sizes: Any, axes: Any) -> list[int]:
    if axes is None:
        axes = range(x.ndim) if sizes is None else range(-len(sizes), 0)
    found = [axis_of(name, x, axis) for axis in shape_of(axes)]
    fits = x.ndim and len(set(found)) == len(found) > 0 and len(sizes or found) == len(found)
    require(fits, name, "it needs axes that differ, and no size or one for each", x)
    return found


def _transform(kind: str, x: Tensor, sizes: Any, axes: Any, norm: str) -> Tensor:
    require(norm in ("backward", "ortho", "forward"), kind, f"there is no norm {norm!r}", x)
    if kind in _TO_HALF and x._dtype.kind == "c":
        raise TypeError(f"{kind} takes real numbers, not {x._dtype}")
    sizes = None if sizes is None else shape_of(sizes)
    axes, is_inverse = _axes(kind, x, sizes, axes), kind.startswith("i")
    last, lengths = axes[-1], list(sizes or [x._dims[axis] for axis in axes])
    if sizes is None and kind in _FROM_HALF:
        lengths[-1] = 2 * (lengths[-1] - 1)
    for axis, length in zip(axes, lengths, strict=True) if sizes else ():
        require(length > 0, kind, f"a size must be positive, not {length}", x)
        x = _resized(x, axis, length // 2 + 1 if axis == last and kind in _FROM_HALF else length)
    is_double = x._dtype.char in "dD"
    if kind in _TO_HALF:
        x = ops.rfft(astype(x, "float64" if is_double else "float32"), axis=last)
        x = conj(x) if is_inverse else x
    x = astype(x, "complex128" if is_double else "complex64")
    for axis in axes if kind in ("fft", "ifft") else axes[:-1]:
        x = ops.fft(x, axis=axis, inverse=is_inverse)
    if kind in _FROM_HALF:
        x = ops.irfft(x if is_inverse else conj(x), axis=last, length=lengths[-1])
    if norm == "ortho":
        return x / math.prod(lengths) ** 0.5
    return x / math.prod(lengths) if (norm == "backward") == is_inverse else x


def _forms(kind: str) -> list[Any]:
    def of_one(
        x: Tensor, n: Any = None, axis: int = -1, norm: str = "backward", name: str | None = None
    ) -> Tensor:
        return _transform(kind, x, None if n is None else [n], [axis], norm)

    def of_two(
        x: Tensor,
        s: Any = None,
        axes: Any = (-2, -1),
        norm: str = "backward",
        name: str | None = None,
    ) -> Tensor:
        axes = (-2, -1) if axes is None else axes
        require(len(axes) == 2, f"{kind}2", "it needs two axes", x)
        return _transform(kind, x, s, axes, norm)

    def of_any(
        x: Tensor, s: Any = None, axes: Any = None, norm: str = "backward", name: str | None = None
    ) -> Tensor:
        return _transform(kind, x, s, axes, norm)

    forms: dict[str, Any] = {kind: of_one, f"{kind}2": of_two, f"{kind}n": of_any}
    return [member_of("fft")(with_out(named(*pair))) for pair in forms.items()]


fft, fft2, fftn = _forms("fft")
ifft, ifft2, ifftn = _forms("ifft")
rfft, rfft2, rfftn = _forms("rfft")
irfft, irfft2, irfftn = _forms("irfft")
hfft, hfft2, hfftn = _forms("hfft")
ihfft, ihfft2, ihfftn = _forms("ihfft")


def _frequencies(cycles: Tensor, n: Any, d: float, dtype: Any) -> Tensor:
    require(n > 0 and d != 0, "fftfreq", "n must be positive, and d must not be 0")
    return astype(astype(cycles, "float64") / (n * d), dtype)


@member_of("fft")
@with_out
@with_placement
def fftfreq(n: int, d: float = 1.0, dtype: Any = None, name: str | None = None) -> Tensor:
    """The frequency of each term of `fft`, for samples that are `d` apart."""
    terms = arange(n)
    return _frequencies(where(terms * 2 < n, terms, terms - n), n, d, dtype)


@member_of("fft")
@with_out
@with_placement
def rfftfreq(n: int, d: float = 1.0, dtype: Any = None, name: str | None = None) -> Tensor:
    return _frequencies(arange(n // 2 + 1), n, d, dtype)


def _shifted(x: Tensor, axes: Any, direction: int) -> Tensor:
    axes = [
        axis_of("fftshift", x, axis) for axis in shape_of(range(x.ndim) if axes is None else axes)
    ]
    return roll(x, [x._dims[axis] // 2 * direction for axis in axes], axes) if axes else clone(x)


@member_of("fft")
def fftshift(x: Tensor, axes: Any = None, name: str | None = None) -> Tensor:
    """Move the term of frequency 0 to the middle."""
    return _shifted(x, axes, 1)


@member_of("fft")
def ifftshift(x: Tensor, axes: Any = None, name: str | None = None) -> Tensor:
    return _shifted(x, axes, -1)
