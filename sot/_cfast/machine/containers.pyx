"""The functions of `containers.h`, which a trace can call, and a block calls by their addresses."""
cimport cython
from cpython.ref cimport PyObject

from ..raw cimport clear_error

from collections import deque

import numpy as np


cdef extern from "c/untraced.h":
    pass

cdef extern from "c/containers/containers.h":
    ctypedef struct SotDirect:
        const char *name
        const char *operands
        char result
        void *function
    const SotDirect *sot_directs
    int sot_init_containers(object deque, object float64, object int64) except -1
    object take_result "(PyObject *)"(Py_ssize_t reference)  # steals it

ctypedef Py_ssize_t (*Function)(Py_ssize_t, Py_ssize_t, Py_ssize_t) noexcept

sot_init_containers(deque, np.float64, np.int64)


@cython.final
cdef class Direct:
    """Nothing checks the classes of its objects, so the caller must. It fails with ValueError."""

    cdef readonly str name, operands, result
    cdef readonly size_t address

    def __call__(self, *args):
        cdef Py_ssize_t words[3]
        cdef Py_ssize_t i, answer
        for i, (kind, arg) in enumerate(zip(self.operands, args, strict=True)):
            words[i] = <Py_ssize_t><PyObject *>arg if kind == "o" else <Py_ssize_t>arg
        answer = (<Function>self.address)(words[0], words[1], words[2])
        if answer == (0 if self.result in "nc" else -1):
            clear_error()
            raise ValueError("only Python can do this")
        if self.result in "i?":
            return answer if self.result == "i" else answer != 0
        return <object><PyObject *>answer if self.result == "b" else take_result(answer)

    def __repr__(self):
        return self.name


cdef dict list_functions():
    cdef const SotDirect *each = sot_directs
    cdef Direct direct
    found = {}
    while each.name != NULL:
        found[each.name.decode()] = direct = Direct()
        direct.name, direct.operands = each.name.decode(), each.operands.decode()
        direct.result, direct.address = chr(each.result), <size_t>each.function
        each += 1
    return found


DIRECT = list_functions()
