from cpython.ref cimport PyObject
from libc.stdint cimport int64_t

from .entry cimport Outcome

cdef enum:
    ACCOUNTS = 8
    MAX_ROOTS = 64

# What translation has saved or cost a function, for one kind of arguments.
ctypedef struct Account:
    size_t signature
    int64_t balance
    int64_t rest  # calls to run plain before the next try
    int strikes


cdef class Site:
    cdef readonly list entries
    cdef public bint closed
    cdef public bint strict
    cdef public int64_t warm_up
    cdef public bint promising
    cdef Account accounts[ACCOUNTS]
    cdef int account_count
    cdef object bypass
    cdef size_t bypass_signature
    cdef Outcome enter(
        self, PyObject **roots, Py_ssize_t count, PyObject **result, int64_t *gain) noexcept


cdef bint call(Site site, PyObject **roots, Py_ssize_t count, PyObject **result) noexcept
cdef int count_parameters(PyObject *function) noexcept
