from .instructions cimport Instructions
from .registers cimport Registers


cdef class GuardProgram(Instructions):
    cdef bint passes(self, Registers *registers) noexcept
