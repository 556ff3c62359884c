"""What `np.errstate` and the warning filters would do with a floating-point error right now."""

import sys
import warnings

import numpy as np
from numpy._core.umath import _extobj_contextvar

from .raw cimport decref, dict_get, items_of, size_of


cdef extern from "Python.h":
    int PyContextVar_Get(PyObject *variable, PyObject *default, PyObject **value)
    PyObject *PyContextVar_Set(PyObject *variable, PyObject *value)
    int PyContextVar_Reset(PyObject *variable, PyObject *token)
    bint PyList_Check(PyObject *value)
    bint PyTuple_Check(PyObject *value)

KINDS = ("divide", "over", "under", "invalid")  # in the order of their bits


cdef class Errstate:
    cdef int watched
    cdef bint runs_code
    cdef object raising  # the same state, with every error that is not ignored raising

    def __init__(self):
        modes = np.geterr()
        heard = [kind for kind in KINDS if modes[kind] != "ignore"]
        self.watched = sum([1 << KINDS.index(kind) for kind in heard])
        self.runs_code = any([modes[kind] != "warn" for kind in heard])
        with np.errstate(**dict.fromkeys(heard, "raise"), call=None):
            self.raising = variable.get()


cdef object variable = _extobj_contextvar
cdef object describe_state = np._core._multiarray_umath._get_extobj_dict
cdef dict warning_settings = vars(warnings)
cdef bint filters_are_per_context = getattr(sys.flags, "context_aware_warnings", False)
cdef dict known = {}
cdef object last_seen = None
cdef Errstate last = None


cdef Errstate current():
    global last, last_seen
    cdef PyObject *state = NULL
    PyContextVar_Get(<PyObject *>variable, NULL, &state)
    decref(state)
    if state == <PyObject *>last_seen:
        return last
    settings = describe_state()
    del settings["call"]
    key = tuple(settings.values())
    found = known.get(key) or known.setdefault(key, Errstate())
    last, last_seen = found, <object>state
    return found


cdef int watched_errors() noexcept:
    """The bits of the errors that are not ignored."""
    return current().watched


cdef inline bint is_error(PyObject *action) noexcept:
    return action != NULL and <object>action == "error"


cdef bint filters_may_raise() noexcept:
    cdef PyObject *filters = dict_get(<PyObject *>warning_settings, <PyObject *>"filters")
    cdef PyObject *entry
    cdef Py_ssize_t i
    if filters_are_per_context or filters == NULL or not PyList_Check(filters):
        return True
    for i in range(size_of(filters)):
        entry = items_of(filters)[i]
        if not PyTuple_Check(entry) or size_of(entry) != 5:
            return True
        if is_error(items_of(entry)[0]) and <object>items_of(entry)[2] in RuntimeWarning.__mro__:
            return True
    return is_error(dict_get(<PyObject *>warning_settings, <PyObject *>"defaultaction"))


cdef bint errors_may_raise() noexcept:
    """Whether an error could do more than show a warning, so that Python must meet it itself."""
    cdef Errstate state = current()
    return state.runs_code or (state.watched and filters_may_raise())


cdef PyObject *start_raising() noexcept:
    cdef Errstate state = current()
    return PyContextVar_Set(<PyObject *>variable, <PyObject *>state.raising)


cdef void stop_raising(PyObject *token) noexcept:
    PyContextVar_Reset(<PyObject *>variable, token)
    decref(token)


def may_raise():
    return errors_may_raise()
