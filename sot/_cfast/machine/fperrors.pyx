"""What `np.errstate` and the warning filters would do with a floating-point error right now.

A policy is a byte. Its low bits are the errors that are not ignored, and its high bits are those
that do more than show a warning, so that Python must meet them itself.
"""

import contextvars
import sys
import warnings

import numpy as np

from ..raw cimport decref, dict_get, items_of, size_of


cdef extern from "Python.h":
    int PyContextVar_Get(PyObject *variable, PyObject *default, PyObject **value)
    PyObject *PyContextVar_Set(PyObject *variable, PyObject *value)
    int PyContextVar_Reset(PyObject *variable, PyObject *token)
    bint PyList_Check(PyObject *value)
    bint PyTuple_Check(PyObject *value)

KINDS = ("divide", "over", "under", "invalid")  # in the order of their bits


def policy_of(modes, bint warnings_raise):
    cdef int bit, policy = 0
    for bit, mode in enumerate(modes):
        if mode != "ignore":
            policy |= (0x11 if warnings_raise or mode != "warn" else 0x01) << bit
    return policy


cdef object raising_state(int policy):
    """The current state, with the errors that are not ignored raising."""
    modes = {kind: "raise" if policy >> bit & 1 else "ignore" for bit, kind in enumerate(KINDS)}
    with np.errstate(**modes, call=None):
        return variable.get()


cdef class Errstate:
    cdef tuple modes
    cdef int watched
    cdef bint runs_code
    cdef object raising

    def __init__(self):
        self.modes = tuple(map(np.geterr().get, KINDS))
        policy = policy_of(self.modes, False)
        self.watched, self.runs_code = policy & 15, policy > 15
        self.raising = raising_state(policy)


cdef class Raising:
    """A function that raises the errors that a policy does not ignore, whatever its caller's."""

    cdef object function, state

    def __init__(self, function, int policy):
        self.function, self.state = function, raising_state(policy)

    def __call__(self, *args, **kwargs):
        token = variable.set(self.state)
        try:
            return self.function(*args, **kwargs)
        finally:
            variable.reset(token)


def find_variable():
    """The context variable that holds the error state, whatever this NumPy calls it."""
    context = contextvars.Context()
    context.run(np.seterr, all="raise")
    return next(iter(context), contextvars.ContextVar("unknown", default=KINDS))


def read_settings():
    return {**np.geterr(), "size": np.getbufsize(), "call": None}


cdef object variable = find_variable()
cdef object describe_state = getattr(np._core._multiarray_umath, "_get_extobj_dict", read_settings)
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
    """It is asked for each filter on each run of some plans, so most are told by their length."""
    if action == NULL or (type(<object>action) is str and len(<str>action) != len("error")):
        return False
    return <object>action == "error"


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


cdef int watched_by(bytes policies) noexcept:
    cdef unsigned char policy, watched = 0
    for policy in policies:
        watched |= policy
    return watched & 15


cdef bint sift(unsigned char *notes, bytes policies) noexcept:
    """Forget the errors that each note's policy ignores. Returns whether Python must meet one."""
    cdef const unsigned char *policy = policies
    cdef unsigned char heard = 0, fatal = 0
    cdef Py_ssize_t i
    for i in range(len(policies)):
        notes[i] &= policy[i]
        heard |= notes[i]
        fatal |= notes[i] & policy[i] >> 4
    notes[-1] = heard != 0
    return fatal != 0


def may_raise():
    return errors_may_raise()


def warnings_may_raise():
    return filters_may_raise()


def modes():
    """By kind. The tuple is the same object for as long as the modes and the buffer size are."""
    return current().modes


def modes_before(token):
    """What `modes` will give once a token is reset, or None if the buffer size would change."""
    state = token.old_value
    if state is token.MISSING:
        state = contextvars.Context().run(variable.get)
    size, undo = np.getbufsize(), variable.set(state)
    try:
        return current().modes if np.getbufsize() == size else None
    finally:
        variable.reset(undo)
