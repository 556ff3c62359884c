"""Memory for the large results of tensor operations, aligned to cache lines and used again.

A training step frees and allocates the same sizes as the last. Handed back to the system, their
pages would be faulted in anew each time. What is kept here raises the peak only for a size
that has been handed back and then needed again, and by a quarter at most.
"""

cimport cython
cimport numpy as cnp
from cpython.ref cimport Py_INCREF


cdef extern from "numpy/arrayobject.h":
    """
    #define array_at(dtype, rank, shape, strides, data) PyArray_NewFromDescr( \
        &PyArray_Type, (PyArray_Descr *)Py_NewRef(dtype), rank, shape, strides, data, \
        (data) ? NPY_ARRAY_WRITEABLE : 0, NULL)
    """
    object array_at(PyObject *dtype, int rank, intptr_t *shape, intptr_t *strides, char *data)

cnp.import_array()

cdef enum:
    LINE = 64
    LEAST_BYTES = 16 << 10
    MOST_KEPT_BYTES = 512 << 20
    MOST_SIZES = 1024

cdef dict kept = {}  # lists of free blocks by their size, the longest unused size first
cdef set handed_back = set()  # sizes
cdef intptr_t kept_bytes = 0, lent_bytes = 0, most_lent_bytes = 0


@cython.final
@cython.no_gc
cdef class Loan:
    """The base of an array, which hands its block back."""

    cdef cnp.ndarray block

    def __dealloc__(self):
        global kept_bytes, lent_bytes
        if self.block is None:
            return
        cdef intptr_t size = self.block.shape[0]
        lent_bytes -= size
        if kept is not None and kept_bytes + size <= MOST_KEPT_BYTES:
            blocks = kept.pop(size, [])
            blocks.append(self.block)
            kept[size] = blocks
            kept_bytes += size


cdef cnp.ndarray take(intptr_t size):
    global kept_bytes
    cdef list blocks = kept[size]
    block = blocks.pop()
    if not blocks:
        del kept[size]
    kept_bytes -= size
    return block


cdef Loan borrow(intptr_t size):
    global lent_bytes, most_lent_bytes
    cdef Loan loan = Loan.__new__(Loan)
    if size in kept:
        loan.block = take(size)
    else:
        most_bytes = most_lent_bytes + (most_lent_bytes // 4 if size in handed_back else 0)
        if len(handed_back) > MOST_SIZES:
            handed_back.clear()
        while kept and kept_bytes + lent_bytes + size > most_bytes:
            oldest = next(iter(kept))
            handed_back.add(oldest)
            take(oldest)
        loan.block = cnp.PyArray_SimpleNew(1, <cnp.npy_intp *>&size, cnp.NPY_UINT8)
    lent_bytes += size
    most_lent_bytes = max(most_lent_bytes, lent_bytes)
    return loan


cdef PyObject *new_recycled_array(
    PyObject *dtype, int rank, intptr_t *shape, intptr_t *strides
) except NULL:
    cdef double size = (<cnp.dtype>dtype).itemsize
    cdef Loan loan
    cdef char *data
    for axis in range(rank):
        size *= shape[axis]
    if LEAST_BYTES <= size <= MOST_KEPT_BYTES:
        loan = borrow(<intptr_t>size + LINE)
        data = loan.block.data
        array = array_at(dtype, rank, shape, strides, data + -<size_t>data % LINE)
        cnp.set_array_base(array, loan)
    else:
        array = array_at(dtype, rank, shape, strides, NULL)
    Py_INCREF(array)
    return <PyObject *>array


def release():
    """Free all that is kept."""
    global kept_bytes, most_lent_bytes
    kept.clear()
    handed_back.clear()
    kept_bytes, most_lent_bytes = 0, lent_bytes
