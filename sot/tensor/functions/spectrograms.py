"""Short-time Fourier transforms, and their overlapping frames and windows."""

from __future__ import annotations

import math
from collections.abc import Callable
from typing import Any

from ...ops.tensor import gathering
from ...ops.tensor.elementwise import where
from ..core import Tensor
from .arguments import require
from .conventions import with_placement
from .conversion import astype
from .creation import arange, ones
from .fourier import fft, ifft, irfft, rfft
from .joining import concat
from .registry import function, member_of
from .windows import unfold


@member_of("signal")
def frame(
    x: Tensor, frame_length: int, hop_length: int, axis: int = -1, name: str | None = None
) -> Tensor:
    """The first axis becomes (frames, frame_length), or the last (frame_length, frames)."""
    require(axis in (0, -1), "frame", "the axis must be 0 or -1", x)
    frames = unfold(x, axis, frame_length, hop_length)
    return frames.mT if axis else frames.moveaxis(-1, 1)


@member_of("signal")
def overlap_add(x: Tensor, hop_length: int, axis: int = -1, name: str | None = None) -> Tensor:
    """Lay frames back where `frame` took them, and add them where they overlap."""
    fits = axis in (0, -1) and x.ndim >= 2 and hop_length > 0
    require(fits, "overlap_add", "it needs frames along axis 0 or -1, and a positive hop", x)
    frames = x.mT if axis else x.moveaxis([0, 1], [-2, -1])
    *batch, count, length = frames._dims
    places = arange(count).unsqueeze(1) * hop_length + arange(length)
    silence = x.new_zeros([*batch, (count - 1) * hop_length + length])
    total = gathering.scatter(silence, frames, places, axis=len(batch), mode="add")
    return total if axis else total.moveaxis(-1, 0)


def _padded(x: Tensor, before: int, after: int) -> Tensor:
    left, right = (x.new_zeros([*x._dims[:-1], count]) for count in (before, after))
    return concat([left, x, right], -1)


def _window(name: str, x: Tensor, n_fft: int, length: int | None, given: Tensor | None) -> Tensor:
    """As a column, in the middle of `n_fft` zeros."""
    length = n_fft if length is None else length
    real_dtype = "float64" if x._dtype.char in "dD" else "float32"
    window = x.new_ones([length], real_dtype) if given is None else given
    fits = 0 < length <= n_fft and window._dims == (length,)
    require(fits, name, "the window must be a vector of win_length, at most n_fft", window)
    window = window if window._dtype.kind == "c" else astype(window, real_dtype)
    return _padded(window, (n_fft - length) // 2, (n_fft - length + 1) // 2).unsqueeze(1)


@member_of("Tensor", "signal")
def stft(
    x: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    pad_mode: str = "reflect",
    normalized: bool = False,
    onesided: bool | None = None,
    name: str | None = None,
) -> Tensor:
    """The signal's last axis becomes (frequencies, frames)."""
    fits = x.ndim in (1, 2) and pad_mode in ("reflect", "constant")
    require(fits, "stft", "it needs one axis or two, and a pad_mode of 'reflect' or 'constant'", x)
    margin = n_fft // 2
    if center and pad_mode == "constant":
        x = _padded(x, margin, margin)
    elif center:
        require(margin < x._dims[-1], "stft", "the signal is too short to reflect", x)
        x = concat([x[..., margin:0:-1], x, x[..., -2 : -margin - 2 : -1]], -1)
    frames = frame(x, n_fft, n_fft // 4 if hop_length is None else hop_length)
    frames = frames * _window("stft", x, n_fft, win_length, window)
    is_real = frames._dtype.kind != "c"
    require(is_real or not onesided, "stft", "complex numbers have no one-sided spectrum", x)
    transform = rfft if (is_real if onesided is None else onesided) else fft
    return transform(frames, axis=-2, norm="ortho" if normalized else "backward")


@member_of("Tensor", "signal")
def istft(
    x: Tensor,
    n_fft: int,
    hop_length: int | None = None,
    win_length: int | None = None,
    window: Tensor | None = None,
    center: bool = True,
    normalized: bool = False,
    onesided: bool = True,
    length: int | None = None,
    return_complex: bool = False,
    name: str | None = None,
) -> Tensor:
    """The signal whose `stft` is nearest to `x`. Where no window reaches, it is 0."""
    terms, hop = (
        n_fft // 2 + 1 if onesided else n_fft,
        n_fft // 4 if hop_length is None else hop_length,
    )
    fits = x.ndim in (2, 3) and x._dims[-2] == terms
    require(fits, "istft", f"it needs ([batch,] {terms} frequencies, frames)", x)
    require(
        not (onesided and return_complex), "istft", "a one-sided spectrum is of real numbers", x
    )
    require(hop <= (win_length or n_fft), "istft", "hop_length must not exceed win_length", x)
    frames = (ifft if return_complex else irfft)(
        x, n_fft, -2, "ortho" if normalized else "backward"
    )
    column = _window("istft", x, n_fft, win_length, window)
    signal = overlap_add(frames * column, hop)
    coverage = overlap_add((column * column).expand([n_fft, x._dims[-1]]), hop)
    start = n_fft // 2 if center else 0
    kept = slice(start, (-start or None) if length is None else start + length)
    return (signal / where(coverage.abs() > 1e-11, coverage, 1))[..., kept]


def _sampled(curve: Callable[[Tensor], Tensor], length: int, periodic: bool, dtype: Any) -> Tensor:
    """Of a curve from -1 to 1. A periodic window leaves out the last point."""
    require(length >= 0, "a window", f"its length must not be negative, and is {length}")
    if length < 2:
        return ones([length], dtype)
    return astype(curve(arange(length, dtype="float64") * 2 / (length - (not periodic)) - 1), dtype)


@function
@with_placement
def hamming_window(
    window_length: int,
    periodic: bool = True,
    alpha: float = 0.54,
    beta: float = 0.46,
    *,
    dtype: Any = None,
) -> Tensor:
    return _sampled(lambda x: (x * math.pi).cos() * beta + alpha, window_length, periodic, dtype)


@function
@with_placement
def hann_window(window_length: int, periodic: bool = True, *, dtype: Any = None) -> Tensor:
    return hamming_window(window_length, periodic, 0.5, 0.5, dtype=dtype)


@function
@with_placement
def blackman_window(window_length: int, periodic: bool = True, *, dtype: Any = None) -> Tensor:
    def curve(x: Tensor) -> Tensor:
        return (x * math.pi).cos() * 0.5 + (x * math.tau).cos() * 0.08 + 0.42

    return _sampled(curve, window_length, periodic, dtype)


@function
@with_placement
def bartlett_window(window_length: int, periodic: bool = True, *, dtype: Any = None) -> Tensor:
    return _sampled(lambda x: 1 - x.abs(), window_length, periodic, dtype)


@function
@with_placement
def kaiser_window(
    window_length: int, periodic: bool = True, beta: float = 12.0, *, dtype: Any = None
) -> Tensor:
    def curve(x: Tensor) -> Tensor:
        return ((1 - x * x).sqrt() * beta).i0() / x.new_full([], beta).i0()

    return _sampled(curve, window_length, periodic, dtype)
