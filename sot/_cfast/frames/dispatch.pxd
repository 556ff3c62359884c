from cpython.ref cimport PyObject
from libc.stdint cimport int64_t, uint64_t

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


cdef class Resume:
    cdef public object code
    cdef public list stops         # the sites that it may stop at, as far as it has
    cdef public tuple pacers       # of the loops that it stops in once tracing can be afforded
    cdef public bint skips_site    # `leads_to` is known to decline
    cdef public Site leads_to      # set if there is nothing for Python to run on the way there
    cdef public bint calls_out     # frames that start under it are worth a look
    cdef public bint awaits_callee  # its state ends with the state of an unfinished callee
    cdef public bint has_instance  # and before that has the instance which the callee initialises,
    cdef public str attribute      # or of which it is the getter for this
    cdef readonly int64_t python_ns  # adds up only while the clock is on
    cdef public int position
    cdef uint64_t fruitless_runs

    cdef bint should_watch(self) noexcept


cdef void begin_run(Run *run, Site site, Race *race) noexcept
cdef bint call(Site site, Run *run, PyObject **roots, Py_ssize_t count, PyObject **result) noexcept
cdef PyObject *end_run(Run *run, Site site, PyObject *result) noexcept
cdef PyObject *call_at(Site site, PyObject **roots, Py_ssize_t count) noexcept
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
