from cpython.ref cimport PyObject
from libc.stdint cimport int64_t


cdef enum Outcome:
    MISSED     # the guards failed
    DECLINED   # nothing that shows has happened, and Python is to run from the same state
    RETURNED   # the result is the frame's return value
    CONTINUES  # the result is a state, with the resume point that takes it as last item
    RAISED
    POSTPONED  # as DECLINED, because a translation cannot be afforded yet


cdef class Runner:
    cdef Outcome run(self, PyObject **roots, PyObject **result, int64_t *gain) noexcept
