"""Complex numbers and their parts."""

from __future__ import annotations

import numpy as np

from ...ops.tensor import bits
from ...ops.tensor import elementwise as ops
from ..core import Tensor
from .arguments import require
from .conventions import with_out
from .conversion import astype, clone
from .creation import zeros_like
from .joining import stack
from .registry import function, public
from .shapes import broadcast_tensors, joined


@public
def as_real(x: Tensor, name: str | None = None) -> Tensor:
    """A view, with the real and the imaginary part along a new last axis."""
    require(x._dtype.kind == "c", "as_real", "it needs complex numbers", x)
    return bits.split_bytes(x, dtype=np.dtype(x._dtype.char.lower()))


@public
def as_complex(x: Tensor, name: str | None = None) -> Tensor:
    """A view, made of the pairs along the last axis."""
    fits = x._dtype.char in "fd" and x.ndim and x._dims[-1] == 2
    require(fits, "as_complex", "it needs float32 or float64, with a last axis of length 2", x)
    return joined("as_complex", x, np.dtype(x._dtype.char.upper()))


@public
def view_as_real(input: Tensor) -> Tensor:
    return as_real(input)


@public
def view_as_complex(input: Tensor) -> Tensor:
    return as_complex(input)


@public
def real(x: Tensor, name: str | None = None) -> Tensor:
    return as_real(x)[..., 0] if x._dtype.kind == "c" else clone(x)


@public
def imag(x: Tensor, name: str | None = None) -> Tensor:
    return as_real(x)[..., 1] if x._dtype.kind == "c" else zeros_like(x)


@public
def angle(x: Tensor, name: str | None = None) -> Tensor:
    """Its gradient at 0 is 0."""
    parts = (ops.where(x == 0, part.detach(), part) for part in (imag(x), real(x)))
    return ops.atan2(*parts)


@function
@with_out
def complex(real: Tensor, imag: Tensor, name: str | None = None) -> Tensor:
    pairs = stack(broadcast_tensors([real, imag]), -1)
    return as_complex(pairs if pairs._dtype.char == "d" else astype(pairs, "float32"))


@public
@with_out
def polar(abs: Tensor, angle: Tensor, name: str | None = None) -> Tensor:
    return complex(abs * ops.cos(angle), abs * ops.sin(angle))
