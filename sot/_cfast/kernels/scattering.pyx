"""`numpy.add.at` for rows of floats, where NumPy takes tens of nanoseconds for each."""

cimport numpy as cnp
from cython cimport floating
from libc.stdint cimport int64_t, intptr_t

cnp.import_array()


cdef void add_all(
    floating *sums, const floating *terms, const int64_t *places, const intptr_t *shape,
    intptr_t length,
) noexcept nogil:
    cdef intptr_t _, i, k, width = shape[2]
    for _ in range(shape[0]):
        for i in range(shape[1]):
            for k in range(width):
                sums[places[i] * width + k] += terms[k]
            terms += width
        sums += length * width


def add_rows(cnp.ndarray sums, cnp.ndarray terms, cnp.ndarray places):
    """`sums[:, places[i]] += terms[:, i]` for each `i`, of aligned arrays with 3 axes in C order.

    The caller checks the shapes, the dtypes and the places, which are int64.
    """
    cdef const int64_t *at = <int64_t *>places.data
    cdef const intptr_t *shape = <intptr_t *>terms.shape
    if cnp.PyArray_ITEMSIZE(sums) == sizeof(float):
        add_all(<float *>sums.data, <float *>terms.data, at, shape, sums.shape[1])
    else:
        add_all(<double *>sums.data, <double *>terms.data, at, shape, sums.shape[1])
