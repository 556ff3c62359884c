from cpython.ref cimport PyObject
from libc.stdint cimport int64_t

from .hook cimport ThreadContext
from .pacing cimport Pacer, Score
from .runner cimport Outcome


cdef enum:
    LONG_CALL = 2000000  # nanoseconds; it is worth taking over in the middle

# A site's resumptions, after those that `Way` names.
cdef enum:
    PLAINLY = 0
    WAITING = 3
    WAITING_LONG = 4

# What a function's translations have to wait for.
cpdef enum Standing:
    FOUND      # for the budget, and until the function has taken as long as they do
    FAVOURED   # for the budget
    DECORATED  # only those that replace others, and only while the budget is overdrawn

cdef bint always_translate


cdef class Site(Score):
    cdef readonly list entries
    cdef public bint closed, strict, is_installed, has_large_arrays, is_called_by_blocks
    cdef public int position
    cdef public Pacer pacer  # if a loop starts here
    cdef public int64_t price  # the nanoseconds that the next trace is expected to take
    cdef readonly int64_t refusals  # runs that it left to Python, being closed or short of budget
    cdef public int64_t patience  # the refusals before its first trace, unless that is asked for
    cdef int is_outside  # of its function's loops: 0 until it is known, then 1 or -1
    cdef int64_t lead_ns  # that plain code has taken from here to a loop, or to the end
    cdef tuple ways  # its resumptions, as far as they have been asked for
    # These are kept at the start of a function, for all of it.
    cdef public Standing standing
    cdef public int64_t warm_up
    cdef public int64_t spent_ns  # on tracing
    cdef readonly int64_t seen_ns  # running it, less its long calls of others
    cdef readonly int64_t earned_ns  # saved meanwhile, in it or in what it calls
    cdef readonly bint is_unfinished  # whether a site has been postponed since the latest trace
    cdef int promising  # 0 until it is known, then 1 or -1
    cdef readonly int64_t sightings
    cdef readonly int64_t latest_ns
    cdef int64_t unfinished_runs  # that left the function, or the loop's turn, to Python
    cdef bint is_held_up  # its procedure waits for the budget
    cdef bint is_candidate, is_advised, has_rested
    cdef Outcome enter(self, ThreadContext *context, PyObject **roots, Py_ssize_t count,
                       PyObject **result) noexcept
    cdef bint is_negligible(self, ThreadContext *context) noexcept
    cdef int64_t wait_for_runs(
        self, ThreadContext *context, PyObject **roots, Py_ssize_t count) noexcept
    cdef object way(self, int which)


cdef int64_t delay_for(ThreadContext *context, int64_t price) noexcept
cdef Site payer_of(ThreadContext *context)
cdef bint may_grow(ThreadContext *context, bint is_running, int64_t spent, int64_t price=*) noexcept
cdef object grow(method, tuple args)
cdef object prepare(method, tuple args)
