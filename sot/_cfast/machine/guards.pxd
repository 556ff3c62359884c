from libc.stdint cimport int64_t

from .instructions cimport Instructions
from .registers cimport Registers


cdef class GuardProgram(Instructions):
    cdef bint passes(self, Registers *registers) noexcept
    cdef Py_ssize_t count_passing(self, Registers *registers) noexcept


cdef int64_t holds(int64_t check, int64_t a, int64_t b, int64_t c) noexcept
