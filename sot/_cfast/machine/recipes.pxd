from cpython.ref cimport PyObject
from libc.stdint cimport int64_t


cdef extern from "c/machine/steps.h" nogil:
    ctypedef union Slot:
        int64_t i
        double d
    ctypedef struct Block:
        char *data
        int64_t capacity, used
    ctypedef struct Runtime:
        int64_t (*holds)(int64_t, int64_t, int64_t, int64_t) noexcept
        void *missing
    ctypedef struct Run:
        Slot *slots
        void **cells
        char *scratch
        const Runtime *py
        int64_t fuel, laps, is_over, watched, is_stale, is_paused
        int64_t (*poll)(Run *, int64_t) noexcept
        int64_t (*serve)(Run *, int64_t) noexcept
        int64_t (*grow)(Run *, int64_t, int64_t) noexcept
        int64_t (*raised)(Run *) noexcept
        Block blocks[64]

cdef enum:
    BLOCKS = 64
    IS_A_RESULT = -1  # the capacity of a block that is an array which NumPy made

# Where recipes find what they make objects of.
ctypedef struct Pantry:
    Run run
    PyObject **roots
    PyObject *inputs  # a tuple
    PyObject *owners[BLOCKS]

cdef class Recipe:
    cdef int kind, slot, other, origin, blocks, rank
    cdef int layout[24]
    cdef object data
    cdef tuple parts
    cdef object make(self, Pantry *pantry, dict arrays)
    cdef object make_array(self, Pantry *pantry, dict arrays)
    cdef int make_owners(self, Pantry *pantry, dict arrays) except -1
    cdef bint read(self, PyObject *value, Slot *slots) noexcept
