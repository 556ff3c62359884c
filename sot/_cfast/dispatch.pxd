from cpython.ref cimport PyObject
from libc.stdint cimport int64_t

from .clock cimport Stopwatch
from .entry cimport Outcome
from .hook cimport ThreadContext
from .pacing cimport Pacer, Score
from .races cimport Race

cdef enum:
    MAX_ROOTS = 64

# What a function's translations have to wait for.
cpdef enum Standing:
    FOUND      # for the budget, and until the function has taken as long as they do
    FAVOURED   # for the budget
    DECORATED  # only those that replace others, and only while the budget is overdrawn

cdef bint always_translate


cdef class Site(Score):
    cdef readonly list entries
    cdef public bint closed, strict, is_installed
    cdef public int position
    cdef public Pacer pacer  # if a loop starts here
    cdef public int64_t price  # the nanoseconds that the next trace is expected to take
    cdef readonly int64_t refusals  # runs that it left to Python, being closed or short of budget
    cdef int is_outside  # of its function's loops: 0 until it is known, then 1 or -1
    cdef tuple ways  # its resumptions, as far as they have been asked for
    # These are kept at the start of a function, for all of it.
    cdef public Standing standing
    cdef public int64_t warm_up
    cdef public int64_t spent_ns  # on tracing
    cdef readonly int64_t seen_ns  # running it
    cdef int promising  # 0 until it is known, then 1 or -1
    cdef readonly int64_t sightings
    cdef int64_t latest_ns
    cdef bint is_candidate, is_advised, has_rested
    cdef Outcome enter(self, ThreadContext *context, PyObject **roots, Py_ssize_t count,
                       PyObject **result) noexcept
    cdef bint is_negligible(self, ThreadContext *context) noexcept
    cdef object way(self, int which)


# One call, as its race sees it.
ctypedef struct Run:
    Race *race
    int stretch
    int64_t credit, changes, overhead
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
