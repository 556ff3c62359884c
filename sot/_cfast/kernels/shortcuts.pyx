"""Faster stand-ins for some of NumPy's functions. Each leaves all but the common case to NumPy."""

cimport numpy as cnp
from libc.stdint cimport intptr_t

from .kernels cimport SotPool, thread_pool

import numpy as np


cdef extern from "c/shortcuts/shortcuts.h" nogil:
    enum:
        SOT_SUMS, SOT_PRODUCTS, SOT_MAXIMA, SOT_MINIMA
    ctypedef struct SotAlong:
        const char *source "in"
        char *out
        intptr_t outer, length, inner
        char type
    ctypedef struct SotLookup:
        const double *keys
        const double *table
        const double *values
        intptr_t key_count, length
        char *out
        bint right
    ctypedef struct SotHistogram:
        const double *values
        const double *weights
        const double *edges
        intptr_t count, bins
        double *totals
    enum:
        SOT_ORDERS, SOT_LONGEST_SIDE
    ctypedef struct SotProducts:
        const char *a
        const char *b
        double *out
        intptr_t batch, rows, depth, columns
        intptr_t a_strides[3]
        intptr_t b_strides[3]
        int order
    bint sot_multiply(const SotProducts *products, const SotPool *pool)
    bint sot_histogram(const SotHistogram *histogram, const SotPool *pool)
    bint sot_scan(const SotAlong *along, int scan, const SotPool *pool)
    bint sot_find_extremes(const SotAlong *along, bint largest, const SotPool *pool)
    bint sot_look_up(const SotLookup *lookup, const SotPool *pool)

cnp.import_array()

cdef enum:
    FEWEST_ELEMENTS = 64
    MOST_BINS = 1 << 14
    SHORT_ROW = 48  # along a longer one, NumPy's vector search for an extreme is faster

ORDERS, LONGEST_SIDE = SOT_ORDERS, SOT_LONGEST_SIDE

cdef const SotPool *pool = thread_pool()
cdef dict SCANS = {
    np.add: SOT_SUMS, np.multiply: SOT_PRODUCTS, np.maximum: SOT_MAXIMA, np.minimum: SOT_MINIMA,
}
cdef object numpy_interp = np.interp, numpy_histogram = np.histogram


cdef bint is_plain(value, bytes types):
    if type(value) is not cnp.ndarray or not cnp.PyArray_ISCARRAY_RO(value):
        return False
    return (<cnp.ndarray>value).descr.type in types


cdef int see_along(SotAlong *along, array, axis) except -2:
    """The axis, or -1 if this is no case for us. None flattens the array."""
    if not is_plain(array, b"fdl") or cnp.PyArray_SIZE(array) < FEWEST_ELEMENTS:
        return -1
    cdef cnp.ndarray source = array
    cdef int i, place = 0
    along.source, along.type = source.data, source.descr.type
    along.outer, along.length, along.inner = 1, cnp.PyArray_SIZE(source), 1
    if axis is None:
        return 0
    if type(axis) is not int or not -source.ndim <= axis < source.ndim:
        return -1
    place = axis % source.ndim
    along.length = source.shape[place]
    for i in range(source.ndim):
        along.outer *= source.shape[i] if i < place else 1
        along.inner *= source.shape[i] if i > place else 1
    return place


cdef scanned(ufunc, array, axis):
    cdef SotAlong along
    cdef int scan = SCANS.get(ufunc, -1)
    cdef bint is_done
    if scan < 0 or see_along(&along, array, axis) < 0:
        return None
    cdef cnp.ndarray result = np.empty(array.size if axis is None else array.shape, array.dtype)
    along.out = result.data
    with nogil:
        is_done = sot_scan(&along, scan, pool)
    return result if is_done else None


def cumsum(a, axis=None, dtype=None, out=None):
    result = scanned(np.add, a, axis) if dtype is None and out is None else None
    return a.cumsum(axis, dtype, out) if result is None else result


def cumprod(a, axis=None, dtype=None, out=None):
    result = scanned(np.multiply, a, axis) if dtype is None and out is None else None
    return a.cumprod(axis, dtype, out) if result is None else result


def accumulate(ufunc, array, axis=0, dtype=None, out=None):
    is_simple = dtype is None and out is None and axis is not None
    result = scanned(ufunc, array, axis) if is_simple else None
    return ufunc.accumulate(array, axis, dtype, out) if result is None else result


cdef extremes(array, axis, keepdims, bint largest):
    cdef SotAlong along
    cdef bint is_done
    cdef int place = see_along(&along, array, axis)
    if place < 0 or along.length > SHORT_ROW or along.outer * along.inner == 1:
        return None
    shape = (*array.shape[:place], *(1,) * keepdims, *array.shape[place + 1:])
    cdef cnp.ndarray result = np.empty(shape, np.intp)
    along.out = result.data
    with nogil:
        is_done = sot_find_extremes(&along, largest, pool)
    return result if is_done else None


def argmax(a, axis, keepdims):
    result = extremes(a, axis, keepdims, True)
    return a.argmax(axis, keepdims=keepdims) if result is None else result


def argmin(a, axis, keepdims):
    result = extremes(a, axis, keepdims, False)
    return a.argmin(axis, keepdims=keepdims) if result is None else result


cdef looked_up(keys, table, values, bint right):
    cdef SotLookup lookup
    cdef bint is_done
    if not (is_plain(keys, b"d") and is_plain(table, b"d") and table.ndim == 1 and table.size):
        return None
    lookup.key_count, lookup.length = keys.size, table.size
    if lookup.key_count < max(FEWEST_ELEMENTS, lookup.length // 4) or is_ascending(keys):
        return None  # NumPy starts each search from the last one's result
    cdef cnp.ndarray result = np.empty(keys.shape, np.intp if values is None else np.float64)
    lookup.keys, lookup.table = <double *>cnp.PyArray_DATA(keys), <double *>cnp.PyArray_DATA(table)
    lookup.values = NULL if values is None else <double *>cnp.PyArray_DATA(values)
    lookup.out, lookup.right = result.data, right
    with nogil:
        is_done = sot_look_up(&lookup, pool)
    return result if is_done else None


cdef bint is_ascending(cnp.ndarray keys):
    """To judge by its first elements."""
    cdef const double *key = <double *>keys.data
    cdef int i
    for i in range(1, FEWEST_ELEMENTS):
        if key[i] < key[i - 1]:
            return False
    return True


def searchsorted(a, v, side="left", sorter=None):
    is_simple = sorter is None and side in ("left", "right")
    result = looked_up(v, a, None, side == "right") if is_simple else None
    return a.searchsorted(v, side, sorter) if result is None else result


cdef bint rounds_products():
    """Whether NumPy's `interp` was compiled without fused multiply-add."""
    slope = 1.0 / 3.0
    return numpy_interp(3.0, [0.0, 6.0], [-1.0, 1.0]) == slope * 3.0 - 1.0


cdef bint interpolates_alike = rounds_products()


def interp(x, xp, fp, left=None, right=None, period=None):
    is_simple = left is None and right is None and period is None and interpolates_alike
    is_simple = is_simple and is_plain(fp, b"d") and fp.shape == np.shape(xp)
    result = looked_up(x, xp, fp, True) if is_simple else None
    return numpy_interp(x, xp, fp, left, right, period) if result is None else result


cdef binned(a, bins, limits, weights):
    cdef SotHistogram job
    cdef bint is_done
    if not (is_plain(a, b"d") and type(bins) is int and 0 < bins <= min(a.size, MOST_BINS)):
        return None
    if weights is not None and not (is_plain(weights, b"d") and weights.shape == a.shape):
        return None
    if limits is not None and not {int, float, np.float64}.issuperset(map(type, limits)):
        return None
    cdef cnp.ndarray edges = np.histogram_bin_edges(a, bins, limits), totals = np.zeros(bins)
    job = SotHistogram(<double *>cnp.PyArray_DATA(a), NULL, <double *>edges.data, a.size, bins,
                       <double *>totals.data)
    job.weights = NULL if weights is None else <double *>cnp.PyArray_DATA(weights)
    cdef double low = job.edges[0], high = job.edges[job.bins]
    if not 1e-9 * max(abs(low), abs(high), 1e-99) < (high - low) / job.bins < 1e99:
        return None  # a first guess at a bin could be off by more than one
    with nogil:
        is_done = sot_histogram(&job, pool)
    return (totals.astype(np.intp) if weights is None else totals, edges) if is_done else None


def histogram(a, bins=10, range=None, density=None, weights=None):
    is_simple = not density and (range is None or type(range) in (tuple, list))
    return (is_simple and binned(a, bins, range, weights)) or numpy_histogram(
        a, bins, range, density, weights)


def multiply_in_order(cnp.ndarray a not None, cnp.ndarray b not None, int order):
    """Of two aligned stacks of float64 matrices, or None if that raises a floating-point flag."""
    cdef SotProducts job
    cdef bint is_done
    if not (a.ndim == b.ndim == 3 and a.shape[0] == b.shape[0] and a.shape[2] == b.shape[1]):
        raise ValueError("the stacks do not match")
    cdef cnp.ndarray result = np.empty((a.shape[0], a.shape[1], b.shape[2]))
    job.a, job.b, job.out, job.order = a.data, b.data, <double *>result.data, order
    job.batch, job.rows, job.depth, job.columns = a.shape[0], a.shape[1], a.shape[2], b.shape[2]
    for axis in range(3):
        job.a_strides[axis], job.b_strides[axis] = a.strides[axis], b.strides[axis]
    with nogil:
        is_done = sot_multiply(&job, pool)
    return result if is_done else None


def sort(cnp.ndarray a not None):
    """`np.sort` without its Python wrapper, which takes longer than sorting a few numbers."""
    result = cnp.PyArray_NewCopy(a, cnp.NPY_KEEPORDER)
    result.sort()
    return result


def places(cnp.ndarray vector not None):
    """`np.flatnonzero` of a vector, likewise."""
    return cnp.PyArray_Nonzero(vector)[0]


def list_item(list items not None, Py_ssize_t index):
    """None for what a compiled loop cannot hold: an unaligned array, or a NaN with its identity."""
    item = items[index]
    if type(item) is cnp.ndarray:
        return item if cnp.PyArray_ISALIGNED(item) else None
    return None if type(item) is float and <double>item != <double>item else item
