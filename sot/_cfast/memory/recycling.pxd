from cpython.ref cimport PyObject
from libc.stdint cimport intptr_t


cdef PyObject *new_recycled_array(
    PyObject *dtype, int rank, intptr_t *shape, intptr_t *strides) except NULL
