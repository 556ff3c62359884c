"""Single random draws, taken straight from a generator's stream of bits.

NumPy spends microseconds on the arguments of some of these. Each route gives what NumPy would and
leaves the stream where NumPy would, and `sot/ops/draws.py` checks that before it is used.
"""
cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.math cimport fabs, isfinite
from libc.stdint cimport int64_t, uint32_t, uint64_t

from ..frames.observers cimport is_alone

from types import MethodType

import numpy as np


cdef extern from "c/untraced.h":
    pass

cdef extern from "numpy/random/bitgen.h":
    ctypedef struct bitgen_t:
        void *state
        uint32_t (*next_uint32)(void *state) noexcept
        double (*next_double)(void *state) noexcept

cnp.import_array()

cdef enum:
    MOST_WEIGHTS = 256

cpdef enum Route:
    UNIT      # `random()`
    UNIFORM   # `uniform(low, high)`
    INTEGER   # `randint(low, high)` and `integers(low, high)`
    CHOICE    # `choice(a, p=p)`

cdef object DECLINES = object(), INT64 = np.int64
# By the id of a method: the method, its class, its route, and whether it is `RandomState`'s.
routes = {}
cdef dict known = routes


cdef uint32_t below(bitgen_t *bits, uint32_t count, bint is_legacy) noexcept:
    """The legacy way masks and rejects. The other is Lemire's."""
    cdef uint32_t mask = count - 1, value
    cdef uint64_t product
    if count == 1:
        return 0
    if is_legacy:
        for shift in range(5):
            mask |= mask >> (1 << shift)
        value = bits.next_uint32(bits.state) & mask
        while value >= count:
            value = bits.next_uint32(bits.state) & mask
        return value
    product = <uint64_t>bits.next_uint32(bits.state) * count
    while <uint32_t>product < (<uint32_t>0 - count) % count:
        product = <uint64_t>bits.next_uint32(bits.state) * count
    return product >> 32


cdef inline bint is_small(number):
    return type(number) is int and -0x40000000 < number < 0x40000000


cdef inline bint is_real(number):
    return isinstance(number, float) and type(number) in (float, np.float64) or is_small(number)


cdef Py_ssize_t read_weights(weights, double *totals) except -1:
    """Their running totals, as shares of the last. Gives 0 unless NumPy surely takes them."""
    cdef Py_ssize_t i, count
    cdef double weight, total = 0
    cdef bint is_array = type(weights) is cnp.ndarray
    if is_array and (weights.dtype.char != "d" or not weights.dtype.isnative or weights.ndim != 1):
        return 0
    if not (is_array or type(weights) in (list, tuple)) or len(weights) > MOST_WEIGHTS:
        return 0
    count = len(weights)
    for i in range(count):
        if not (is_array or is_real(weights[i])):
            return 0
        weight = (<double *>cnp.PyArray_GETPTR1(weights, i))[0] if is_array else weights[i]
        if not 0 <= weight <= 2:
            return 0
        total = totals[i] = total + weight
    for i in range(count if fabs(total - 1) < 1e-9 else 0):
        totals[i] /= total
    return count if fabs(total - 1) < 1e-9 else 0


cdef object choose(bitgen_t *bits, pool, weights, bint is_legacy):
    cdef double totals[MOST_WEIGHTS]
    cdef Py_ssize_t count, index = 0
    cdef double share
    if type(pool) in (list, tuple, range):
        if not (
            0 < len(pool) <= MOST_WEIGHTS and all([is_real(x) or type(x) is str for x in pool])
        ):
            return DECLINES
        pool = np.asarray(pool)
    if type(pool) is cnp.ndarray and cnp.PyArray_NDIM(pool) == 1:
        count = len(pool)
    elif is_small(pool):
        count, pool = pool, None
    else:
        return DECLINES
    if not 0 < count < 0x40000000 or (
        weights is not None and read_weights(weights, totals) != count
    ):
        return DECLINES
    if weights is None:
        index = below(bits, count, is_legacy)
    else:
        share = bits.next_double(bits.state)
        while index < count - 1 and totals[index] <= share:
            index += 1
    return index if pool is None else pool[index]


cdef object draw(Route route, bitgen_t *bits, tuple args, weights, bint is_legacy):
    cdef Py_ssize_t count = len(args)
    cdef double low, span
    cdef int64_t first, last
    if route == CHOICE:
        return choose(bits, args[0], weights, is_legacy) if count == 1 else DECLINES
    if route != INTEGER and not count:
        return bits.next_double(bits.state)
    if route == UNIFORM and count == 2 and is_real(args[0]) and is_real(args[1]):
        low = args[0]
        span = <double>args[1] - low
        if not (span > 0 and isfinite(span)):
            return DECLINES
        return low + span * bits.next_double(bits.state)
    if not (
        route == INTEGER and 1 <= count <= 2 and is_small(args[0]) and is_small(args[count - 1])
    ):
        return DECLINES
    first, last = args[0] if count == 2 else 0, args[count - 1]
    if first >= last:
        return DECLINES
    first += below(bits, last - first, is_legacy)
    return first if is_legacy else INT64(first)


def call(function, /, *args, **keywords):
    """Any call. With no other thread, the generator's lock need not be taken."""
    cdef bint is_bound = type(function) is MethodType
    cdef tuple found = known.get(id(function.__func__ if is_bound else function))
    if found is None or not (is_bound or args) or not is_alone():
        return function(*args, **keywords)
    generator, weights = function.__self__ if is_bound else args[0], keywords.get("p")
    takes_weights = weights is not None and found[2] == CHOICE
    if type(generator) is not found[1] or len(keywords) > takes_weights:
        return function(*args, **keywords)
    stream = generator._bit_generator
    cdef bitgen_t *bits = <bitgen_t *>PyCapsule_GetPointer(stream.capsule, "BitGenerator")
    result = draw(found[2], bits, args if is_bound else args[1:], weights, found[3])
    return function(*args, **keywords) if result is DECLINES else result
