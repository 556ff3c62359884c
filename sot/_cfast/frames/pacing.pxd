from cpython.ref cimport PyObject
from libc.stdint cimport int64_t

from ..clock cimport Stopwatch
from .hook cimport ThreadContext
from .races cimport Race, Races


cdef class Score:
    cdef Races races
    cdef readonly int64_t saved_ns     # against plain runs, as measured
    cdef readonly int64_t compared_ns  # the time of the runs for which that is known
    cdef readonly int64_t rests        # runs that were plain because translation was not paying
    cdef void book(self, Race *race, int64_t runs, bint ran_plain) noexcept


cdef class Pacer(Score):
    cdef int start, stop
    cdef Pacer outer
    cdef bint has_inner
    cdef bint is_chosen  # to be translated before the loop around it
    cdef public int64_t price  # nanoseconds, of the next trace that the loop is known to need
    cdef bint is_ahead  # whether it has a region, which is winning
    cdef int64_t left  # turns until it is asked to stop, or while it waits until it looks up
    # While plain code waits for a translation:
    cdef int64_t wake_at, stride, last_look, looks, turns
    cdef int64_t wake_turn  # ends a wait early, if a slow first turn made it seem long
    cdef bint has_rung  # since its alarm was last set
    cdef int64_t timed_ns, looks_ahead_at
    cdef int iterator
    cdef readonly double plain_pace
    cdef void wait_until(self, int64_t time) noexcept
    cdef int look_ahead(self) except -1
    cdef bint is_due(self) except -1
    cdef bint holds_the_time(self) noexcept


# A turn that is under way, or several that a region or plain code takes in one go.
ctypedef struct Lap:
    PyObject *pacer
    Race *race
    int stretch
    int64_t runs, allowed, credit, changes, overhead, saved
    Stopwatch watch
    bint is_open, is_whole, runs_plain, is_booked

cdef enum:
    MOST_LAPS = 6

# The loops that one frame is in, outermost first.
ctypedef struct Laps:
    int depth
    Lap each[MOST_LAPS]

cdef enum Way:
    TRANSLATED, COUNTED, UNCOUNTED


# How long a translation at a price must wait. `site.pyx` sets it.
cdef int64_t (*delay_for)(ThreadContext *context, int64_t price) noexcept
# Has the sampler look at the next calls. `sampler.pyx` sets it, if that is loaded.
cdef void (*attend)() noexcept

cdef bint has_waiting_loop() noexcept
cdef Way arrive(
    ThreadContext *context, Laps *laps, Pacer pacer, int position, size_t signature) noexcept
cdef void ran_region(Laps *laps, int64_t turns, bint can_stop) noexcept
cdef void abandon(ThreadContext *context, Laps *laps) noexcept
cdef void leave(ThreadContext *context, Laps *laps) noexcept
