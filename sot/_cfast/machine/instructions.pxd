from cpython.ref cimport PyObject
from libc.stdint cimport int32_t

from .registers cimport Instruction


cdef class Instructions:
    cdef Instruction *first
    cdef Py_ssize_t count
    cdef int32_t *lists
    cdef PyObject *missing
