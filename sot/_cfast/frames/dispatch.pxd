from cpython.ref cimport PyObject
from libc.stdint cimport int64_t

from ..clock cimport Stopwatch
from .races cimport Race
from .site cimport Site


cdef enum:
    MAX_ROOTS = 64


# One call, as its race sees it.
ctypedef struct Run:
    Race *race
    int stretch
    int64_t credit, changes, overhead, in_long_calls, saved
    Stopwatch watch  # which has not begun unless the call is timed
    bint runs_plain, is_booked, was_postponed


cdef void begin_run(Run *run, Site site, Race *race) noexcept
cdef bint call(Site site, Run *run, PyObject **roots, Py_ssize_t count, PyObject **result) noexcept
cdef PyObject *end_run(Run *run, Site site, PyObject *result) noexcept
cdef int count_parameters(PyObject *function) noexcept


cdef inline bint takes_a_rest(Site site, Race *race) noexcept:
    """Whether the call can run plain with no more ado."""
    if race.runs_plain and race.left > 1 and not race.is_timed:
        race.left -= 1
        site.rests += race.plain_leads
        site.seen_ns += race.pace
        site.compared_ns += race.pace * race.plain_leads
        return True
    return False
