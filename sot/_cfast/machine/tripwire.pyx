"""Calls a function so that it raises where it would warn, for Python to call it again.

`catch_warnings` would forget which warnings have been shown, and would reach other threads.
"""

cimport cython
from cpython.list cimport PyList_Insert, PyList_SetSlice
from cpython.object cimport PyObject_Call

import sys
import warnings


cdef extern from "c/untraced.h":
    """
    static _Thread_local int calls_in_thread;
    """
    int calls_in_thread


@cython.final
cdef class Pattern:
    """In place of a filter's regular expression, it raises in the threads that are in a call."""

    def match(self, message):
        if calls_in_thread:
            raise Warning(message)


cdef tuple FILTER = ("default", Pattern(), Warning, None, 0)
cdef list NOTHING = []
cdef dict settings = vars(warnings)
cdef bint filters_are_per_context = getattr(sys.flags, "context_aware_warnings", False)


@cython.final
cdef class WithoutWarnings:
    cdef readonly object __wrapped__

    def __init__(self, function):
        self.__wrapped__ = function

    @property
    def __name__(self):
        return self.__wrapped__.__name__

    def __call__(self, *args, **kwargs):
        global calls_in_thread
        cdef Py_ssize_t i
        cdef list filters = (
            warnings._get_filters() if filters_are_per_context else settings["filters"])
        PyList_Insert(filters, 0, FILTER)
        calls_in_thread += 1
        try:
            return PyObject_Call(self.__wrapped__, args, kwargs)
        finally:
            calls_in_thread -= 1
            for i in range(len(filters)):
                if filters[i] is FILTER:
                    PyList_SetSlice(filters, i, i + 1, NOTHING)
                    break
