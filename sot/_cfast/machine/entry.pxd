from cpython.ref cimport PyObject
from libc.stdint cimport int64_t

from ..frames.runner cimport Outcome, Runner
from .guards cimport GuardProgram
from .plan cimport Plan
from .registers cimport Registers


cdef int64_t start_clock() noexcept
cdef void count_run() noexcept


cdef class Exit:
    cdef Plan plan
    cdef int result
    cdef bint returns


cdef class Entry(Runner):
    cdef GuardProgram guards
    cdef Plan plan
    cdef tuple exits
    cdef tuple constants
    cdef bytes int_constants
    cdef Py_ssize_t roots, objects, ints, buffers, notes, arena_bytes, total_bytes
    cdef int64_t gain
    cdef public bint is_counted  # among the graph runs
    cdef readonly int64_t hits, escapes  # runs that passed the guards, and those that left early
    cdef readonly int64_t guard_ns, plan_ns  # which add up only while the clock is on
    cdef void lay_out(self, Registers *registers, char *memory, PyObject **roots) noexcept
    cdef Outcome run(self, PyObject **roots, PyObject **result, int64_t *gain) noexcept
    cdef Outcome run_given(
        self, bytes objects, bytes ints, const int64_t *slots, PyObject **result,
        bint *has_warned) noexcept
    cdef Outcome run_plan(self, Registers *registers, PyObject **result) noexcept
