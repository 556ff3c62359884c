from .instructions cimport Instructions
from .registers cimport Instruction, Registers


# Where a failed instruction leaves, if not through one of the entry's side exits.
cpdef enum Escape:
    RESTART = -1
    RAISE = -2


cdef class Plan(Instructions):
    cdef const Instruction *run(self, Registers *registers) noexcept
