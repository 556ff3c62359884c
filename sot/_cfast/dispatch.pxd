from cpython.ref cimport PyObject
from libc.stdint cimport int64_t

from .accounts cimport Account, Ledger
from .entry cimport Outcome

cdef enum:
    MAX_ROOTS = 64

cdef bint always_translate


cdef class Site:
    cdef readonly list entries
    cdef public bint closed
    cdef public bint strict
    cdef public int64_t warm_up
    cdef readonly int64_t refusals  # runs that it left to Python, being closed or bypassed
    cdef int promising  # 0 until it is known, then 1 or -1
    cdef int64_t sightings, warmth, heat  # the sampler's
    cdef Ledger ledger
    cdef object bypass
    cdef size_t bypass_signature
    cdef Outcome enter(
        self, PyObject **roots, Py_ssize_t count, PyObject **result, int64_t *gain) noexcept


cdef bint call(
    Site site, Account *account, PyObject **roots, Py_ssize_t count, PyObject **result) noexcept
cdef int64_t tracing_time() noexcept
cdef int count_parameters(PyObject *function) noexcept
