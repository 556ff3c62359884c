from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, int64_t

from ..kernels.kernels cimport SotRun

# The working memory of one run of an entry, shared by its guards, its plan and its exits.
# Negative indices are roots and constants, which are borrowed; objects from 0 up are owned.
ctypedef struct Registers:
    PyObject **objects
    int64_t *ints
    char *arena
    SotRun run
    int errors_may_raise  # -1 until it is needed
    int64_t gain

# Where a field is a list, it is the position in the program's `lists` of a length and its items.
ctypedef struct Instruction:
    int32_t op, out, a, b, c, exit
