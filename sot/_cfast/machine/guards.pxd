from .instructions cimport Instructions
from .registers cimport Registers


cdef class GuardProgram(Instructions):
    cdef bint passes(self, Registers *registers) noexcept
    cdef Py_ssize_t count_passing(self, Registers *registers) noexcept
