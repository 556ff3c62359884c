"""Fourier transforms along one axis, by NumPy. None of them divides by the length."""

from __future__ import annotations

from typing import Any

import numpy as np

from ..._errors import WillRaise
from ...graph.arrays import Array
from ...graph.graph import Graph
from ...graph.symbolic import Int, Shape
from ..calls import call
from ..views import normalize_axes
from .elementwise import conj, where
from .joining import concat
from .op import describe, primitive
from .sequences import count_up
from .writes import full


def _transform(x: Any, function: str, length: int, axis: int, dtype: Any) -> Any:
    unscaled = "forward" if function.startswith("i") else "backward"
    return np.asarray(getattr(np.fft, function)(x, length, axis, unscaled), dtype, order="C")


def _call(graph: Graph, function: str, x: Array, axis: int, length: Int | None = None) -> Array:
    if x.dtype.char not in ("fd" if function == "rfft" else "FD"):
        raise TypeError(f"{function} does not take {x.dtype}; {describe(x)}")
    normalize_axes([axis], x.ndim)
    length = x.shape[axis] if length is None else length
    if not graph.assume.at_least(length, 1):
        raise WillRaise("a transform needs at least one point")
    size = graph.assume.floor_divide(length, 2) + 1 if function == "rfft" else length
    dtype = np.dtype(x.dtype.char.swapcase()) if "r" in function else x.dtype
    result = graph.new_array(dtype, (*x.shape[:axis], size, *x.shape[axis + 1 :]))
    return call(graph, result, _transform, x, function, length, axis, dtype)


@primitive()
def fft(graph: Graph, x: Array, *, axis: int, inverse: bool) -> Array:
    return _call(graph, "ifft" if inverse else "fft", x, axis)


@primitive()
def rfft(graph: Graph, x: Array, *, axis: int) -> Array:
    """The first half of the spectrum of real numbers, which implies the rest."""
    return _call(graph, "rfft", x, axis)


@primitive()
def irfft(graph: Graph, x: Array, *, axis: int, length: Int) -> Array:
    """The real numbers of which `x` is `length // 2 + 1` terms of the spectrum."""
    return _call(graph, "irfft", x, axis, length)


def _through_rfft(g: Any, x_shape: Shape, axis: int) -> Any:
    missing = *x_shape[:axis], x_shape[axis] - g._dims[axis], *x_shape[axis + 1 :]
    whole = concat(g, full(0, shape=missing, dtype=g._dtype), axis=axis)
    return fft(whole, axis=axis, inverse=False)


def _through_irfft(g: Any, axis: int, length: Any) -> Any:
    spectrum = conj(rfft(g, axis=axis))
    terms = count_up(count=spectrum._dims[axis]).unsqueeze([-1] * (g.ndim - axis - 1))
    has_mirror_image = (terms > 0) & (terms * 2 < length)
    return where(has_mirror_image, spectrum * 2, spectrum)


fft.gradient(lambda g, axis, inverse: fft(g, axis=axis, inverse=inverse))
rfft.gradient(_through_rfft)
irfft.gradient(_through_irfft)
