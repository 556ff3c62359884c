from .instructions cimport Instructions
from .registers cimport Instruction, Registers


# Where a failed instruction leaves, if not through one of the entry's side exits.
cpdef enum Escape:
    RESTART = -1
    RAISE = -2


cdef class Plan(Instructions):
    cdef public bytes policies  # for each note, if the graph changes `np.errstate`

    cdef const Instruction *run(self, Registers *registers) noexcept
