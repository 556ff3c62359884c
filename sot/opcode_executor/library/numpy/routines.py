"""The library functions that a plan calls as they are, each with the rule for its result's shape.

To capture another, add a `routine`. It must have no effects, and return new arrays or numbers.
"""

from __future__ import annotations

from typing import Any

import numpy as np
import numpy.fft

from ...._cfast.kernels import shortcuts
from ....ops.routines import FOUND
from . import shapes
from .calls import dims, routine
from .shapes import along, broadcast, flat, reduced, shortest, size

Array: Any = np.ndarray
linalg, fft = np.linalg, np.fft

# fmt: off
# Sorting and searching
routine(Array.sort, shape=lambda a, axis=-1, kind=None, order=None, *, stable=None: (), writes="a")
routine(Array.partition, shape=lambda a, kth, axis=-1, kind=None, order=None: (), writes="a")
routine(Array.argsort,
        shape=lambda a, axis=-1, kind=None, order=None, *, stable=None: flat(a, axis))
routine(Array.argpartition, shape=lambda a, kth, axis=-1, kind=None, order=None: flat(a, axis))
routine(np.lexsort, shape=lambda keys, axis=-1: dims(keys)[1:])
routine(Array.searchsorted, shape=lambda a, v, side="left", sorter=None: dims(v),
        shortcut=shortcuts.searchsorted)
routine(np.digitize, shape=lambda x, bins, right=False: dims(x))
routine(np.isin,
        shape=lambda element, test_elements, assume_unique=False, invert=False: dims(element))
routine(np._core.multiarray.count_nonzero, shape=lambda a: ())  # type: ignore[attr-defined, unused-ignore]

# Results whose size the data decides
routine(Array.nonzero, shape=lambda a: (FOUND,))
routine(np.argwhere, shape=lambda a: (FOUND, len(dims(a))))
routine(np.unique, shape=shapes.unique)
routine(np.histogram_bin_edges, shape=lambda a, bins=10, range=None: (FOUND,), warns=True)
routine(np.union1d, np.intersect1d, np.setdiff1d, np.setxor1d, shape=lambda ar1, ar2: (FOUND,))
routine(np.bincount, shape=lambda x, /, weights=None, minlength=0: (FOUND,))
routine(Array.compress, shape=lambda a, condition, axis=None, out=None: along(a, axis, FOUND))
routine(np.delete, shape=lambda arr, obj, axis=None: along(arr, axis, FOUND))
routine(np.insert, shape=lambda arr, obj, values, axis=None: along(arr, axis, FOUND))

# Sums along an axis, and statistics
routine(Array.cumsum, shape=shapes.running, shortcut=shortcuts.cumsum)
routine(Array.cumprod, shape=shapes.running, shortcut=shortcuts.cumprod)
routine(np.nancumsum, np.nancumprod, shape=shapes.running)
routine(np.ufunc.accumulate, shape=lambda ufunc, array, axis=0, dtype=None, out=None: dims(array),
        shortcut=shortcuts.accumulate)
routine(np.ufunc.reduceat, shape=lambda ufunc, array, indices, axis=0, dtype=None, out=None:
        along(array, axis, size(indices)))
routine(Array.trace, shape=lambda a, offset=0, axis1=0, axis2=1, dtype=None, out=None:
        reduced(a, (axis1, axis2)))
routine(np.median, np.nanmedian, warns=True,
        shape=lambda a, axis=None, *, keepdims=False: reduced(a, axis, keepdims))
routine(np.percentile, np.quantile, np.nanpercentile, np.nanquantile, warns=True,
        shape=lambda a, q, axis=None, *, method="linear", keepdims=False:
        (*dims(q), *reduced(a, axis, keepdims)))
routine(np.nanmean, np.nanvar, np.nanstd, shape=shapes.statistic, warns=True, is_traced=True)
routine(np.nanmax, np.nanmin, np.nanargmax, np.nanargmin, shape=shapes.statistic, warns=True)
routine(np.average, shape=lambda a, axis=None, weights=None, *, keepdims=False:
        reduced(a, axis, keepdims), samples={"weights": 1}, is_traced=True)
routine(np.histogram, shape=shapes.histogram, warns=True, shortcut=shortcuts.histogram)
routine(np.histogram2d, shape=shapes.histogram2d)
routine(np.cov, np.corrcoef, shape=shapes.covariance, warns=True)
routine(np.polyfit, shape=lambda x, y, deg: (deg + 1, *dims(y)[1:]), warns=True, samples={"deg": 0})

# Signals
routine(np.interp, shape=lambda x, xp, fp, left=None, right=None, period=None: dims(x),
        shortcut=shortcuts.interp)
routine(np.convolve, shape=lambda a, v, mode="full": shapes.convolution(a, v, mode))
routine(np.correlate, shape=lambda a, v, mode="valid": shapes.convolution(a, v, mode))
routine(np.gradient, shape=lambda f, *spacing, axis=None, edge_order=1: dims(f), is_traced=True)
routine(np.ediff1d, shape=lambda ary: (size(ary) - 1,))
routine(np.unwrap, shape=lambda p, discont=None, axis=-1, *, period=None: dims(p), is_traced=True)
routine(np.nan_to_num, shape=lambda x, *, nan=0.0, posinf=None, neginf=None: dims(x),
        is_traced=True)
routine(np.allclose, shape=lambda a, b, rtol=None, atol=None, equal_nan=False: (), warns=True)
routine(np.array_equal, shape=lambda a1, a2, equal_nan=False: ())
routine(np.hanning, np.hamming, np.blackman, np.bartlett, shape=lambda M: (M,))
routine(np.kaiser, shape=lambda M, beta: (M,))
routine(np.i0, shape=lambda x: dims(x))
routine(np.isclose, shape=lambda a, b, rtol=None, atol=None, equal_nan=False: broadcast(a, b),
        warns=True, is_traced=True)

# Picking and repeating
routine(Array.take, shape=shapes.take)
routine(np.take_along_axis, shape=shapes.take_along_axis, is_traced=True)
routine(np.tile, shape=shapes.tile, is_traced=True)
routine(np.select, shape=lambda condlist, choicelist, default=0:
        broadcast(*condlist, *choicelist, default), is_traced=True)
routine(Array.choose, shape=lambda a, choices, out=None, mode="raise":
        broadcast(a, *choices) if isinstance(choices, tuple | list) else dims(a))
routine(np.ravel_multi_index, shape=lambda multi_index, dims: broadcast(*multi_index)
        if isinstance(multi_index, tuple | list) else reduced(multi_index, 0))
routine(np.unravel_index, shape=lambda indices, shape, order="C": dims(indices))
routine(np.tri, shape=lambda N, M=None, k=0, dtype=None: (N, N if M is None else M))
routine(np.vander, shape=lambda x, N=None, increasing=False: (size(x), size(x) if N is None else N))
routine(np.linspace, shape=lambda start, stop, num=50, endpoint=True, retstep=False, dtype=None:
        [(num, *broadcast(start, stop)), broadcast(start, stop)])
routine(np.logspace, np.geomspace, shape=lambda start, stop, num=50, endpoint=True, *, dtype=None:
        (num, *broadcast(start, stop)))
routine(np.fill_diagonal, shape=lambda a, val, wrap=False: (), writes="a")

# Products
routine(np.tensordot, shape=shapes.tensordot)
routine(np.inner, shape=lambda a, b, /: dims(a)[:-1] + dims(b)[:-1] if dims(a) and dims(b)
        else broadcast(a, b))
routine(np.vdot, shape=lambda a, b, /: ())
routine(np.kron, shape=lambda a, b: shapes.tile(a, dims(b)))
routine(np.cross, shape=lambda a, b, *, axis=None: broadcast(a, b), warns=True, is_traced=True)

# Linear algebra
routine(linalg.inv, linalg.cholesky, shape=lambda a, *, upper=False: dims(a))
routine(linalg.matrix_power, shape=lambda a, n: dims(a), fixed=["n"])
routine(linalg.pinv, shape=lambda a, rcond=None, hermitian=False: (*dims(a)[:-2], *dims(a)[:-3:-1]))
routine(linalg.det, linalg.slogdet, shape=lambda a: dims(a)[:-2])
routine(linalg.matrix_rank, linalg.cond, shape=lambda a, option=None, /: dims(a)[:-2])
routine(linalg.eigvals, linalg.eigvalsh, shape=lambda a, UPLO="L": dims(a)[:-1])
routine(linalg.eig, linalg.eigh, shape=lambda a, UPLO="L": [dims(a)[:-1], dims(a)])
routine(linalg.svdvals, shape=lambda x, /: (*dims(x)[:-2], shortest(*dims(x)[-2:])))
routine(linalg.svd, shape=shapes.svd)
routine(linalg.qr, shape=shapes.qr)
routine(linalg.solve, shape=shapes.solve)
routine(linalg.lstsq, shape=lambda a, b, rcond=None:
        [(dims(a)[1], *dims(b)[1:]), (FOUND,), (), (shortest(*dims(a)),)])
routine(linalg.multi_dot, shape=lambda arrays: dims(arrays[0])[:-1] + dims(arrays[-1])[1:])

# Fourier transforms
for name in ("fft", "ifft", "rfft", "irfft", "hfft", "ihfft"):
    routine(getattr(fft, name), shape=shapes.transform(name))
for name in ("fft", "ifft", "rfft", "irfft"):
    routine(getattr(fft, name + "2"), shape=shapes.transforms(name, (-2, -1)))
    routine(getattr(fft, name + "n"), shape=shapes.transforms(name, None))
routine(fft.fftshift, fft.ifftshift, shape=lambda x, axes=None: dims(x), is_traced=True)
routine(fft.fftfreq, shape=lambda n, d=1.0: (n,))
routine(fft.rfftfreq, shape=lambda n, d=1.0: (shapes.half(n),))
# fmt: on
