"""The entries of a function that has no Python to fall back on, such as one tensor operation."""

from cpython.ref cimport PyObject
from libc.stdint cimport int64_t

from ..frames.runner cimport DECLINED, MISSED, Outcome
from ..machine.entry cimport Entry
from ..raw cimport items_of


cdef extern from *:
    """
    #define sot_identity(object) (object)
    """
    object take_result "sot_identity"(PyObject *reference)  # steals it, and raises on NULL

cdef enum:
    MAX_ENTRIES = 64


cdef class EntryCache:
    """Subclasses give `compile(roots)`. The entry that ran last is tried first."""

    cdef public tuple entries

    def __cinit__(self):
        self.entries = ()

    cpdef run(self, tuple roots):
        cdef tuple entries = self.entries
        cdef PyObject *result = NULL
        cdef int64_t gain = 0
        cdef Outcome outcome = MISSED
        cdef Py_ssize_t i
        for i in range(len(entries)):
            outcome = (<Entry>entries[i]).run(items_of(<PyObject *>roots), &result, &gain)
            if outcome != MISSED:
                if i > 3:
                    self.entries = entries[i:i + 1] + entries[:i] + entries[i + 1:]
                break
        else:
            entries = (self.compile(roots), *entries[:MAX_ENTRIES - 1])
            self.entries = entries
            outcome = (<Entry?>entries[0]).run(items_of(<PyObject *>roots), &result, &gain)
        if outcome == MISSED or outcome == DECLINED:
            raise RuntimeError("a plan did not suit the arrays that it was compiled for")
        return take_result(result)
