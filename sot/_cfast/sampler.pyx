"""Finds the frames worth translating in a whole program, at a cost of a few percent.

The hook may look at one frame for every `FRAME_PRICE` that passes, and at more for the time that
translation saves. Array code starts few frames, so it is watched all the time. Code that starts
many uses the budget up, and then runs with no hook until an alarm rings.
"""

import atexit
import os

from cpython.ref cimport PyObject
from libc.stdint cimport int64_t

from .clock cimport now
from .dispatch cimport MAX_ROOTS, Site, count_parameters, tracing_time
from .hook cimport SotFrame, ThreadContext, frame_parameter, set_sampler
from .raw cimport decref
from .watcher cimport RawLook, call_frame, site_for_hook


cdef extern from "c/untraced.h":
    pass

cdef extern from "c/sampler/alarm.h":
    void sot_alarm_set(void (*ring)() noexcept)
    void sot_alarm_stop()

cdef enum:
    FRAME_PRICE = 5000  # nanoseconds; a hooked frame costs about 50
    SAVING_PRICE = 200
    FEWEST_FRAMES = 100  # each switch of the hook undoes some of the interpreter's tuning
    MOST_FRAMES = 50000
    A_GLANCE = 16
    FREE_TRACING = 30000000  # nanoseconds
    TRACING_SHARE = 25  # beyond that and what is saved, one part in this many of the time

cpdef enum:
    HOT = 1000

cdef object assess = None, find_site = None
cdef dict sites = None
cdef bint is_on = False, is_tireless = False
cdef int64_t budget = 0, refilled = 0, started = 0, saved = 0


cdef bint refill() noexcept:
    global budget, refilled
    cdef int64_t time = now(), frames = (time - refilled) // FRAME_PRICE
    if frames >= FEWEST_FRAMES:
        budget, refilled = min(budget + frames, MOST_FRAMES), time
    return budget > 0


cdef void wake() noexcept:
    if is_on and refill():
        set_sampler(sample, NULL)
    elif is_on:
        sot_alarm_set(wake)


cdef void frame_ended(int64_t pauses) noexcept:
    """What follows a long call may be quite different, and may start only once."""
    global budget
    if pauses > 1:
        budget = A_GLANCE
    wake()


cdef bint can_afford_a_trace() noexcept:
    return is_tireless or tracing_time() < FREE_TRACING + saved + (now() - started) // TRACING_SHARE


cdef object look_at(ThreadContext *context, PyObject *function, SotFrame *frame):
    """The function's site if it is hot, else None."""
    cdef Site site = site_for_hook(context, function, sites, find_site)
    cdef int count = count_parameters(function)
    if site is None or site.warm_up < 0 or count >= MAX_ROOTS:
        return None
    if site.heat < HOT:
        site.sightings += 1
        if not site.sightings & (site.sightings - 1):
            context.is_busy = True
            try:
                arguments = [<object>frame_parameter(frame, i) for i in range(count)]
                site.warmth = assess(<object>function, arguments)
            except RecursionError:
                return None
            finally:
                context.is_busy = False
        site.heat += site.warmth
        if site.heat >= HOT > site.warmth and not can_afford_a_trace():
            site.heat = HOT // 2
    return site if site.heat >= HOT else None


cdef bint sample(
    ThreadContext *context, PyObject *function, SotFrame *frame, PyObject **result
) noexcept:
    global budget, saved
    cdef int64_t credit = context.credit
    cdef PyObject *site
    cdef bint handled
    if budget <= 0 and not (is_tireless or refill()):
        set_sampler(NULL, frame_ended)
        sot_alarm_set(wake)
        return False
    budget -= 1
    if function == NULL:
        return False
    site = result[0] = (<RawLook>look_at)(context, function, frame)
    if site == NULL:
        return True
    handled = site != <PyObject *>None and call_frame(<Site>site, function, frame, result)
    decref(site)
    if context.credit > credit:
        budget = min(budget + (context.credit - credit) // SAVING_PRICE, MOST_FRAMES)
        saved += (context.credit - credit) * (not context.resumed_depth)
    return handled


def start(family, assessor, bint tireless):
    """`assessor(function, arguments)` gives the heat that a call adds, and at HOT it is translated.

    A `tireless` sampler has no budget, so what it finds does not depend on timing.
    """
    global sites, find_site, assess, is_tireless, started, saved
    sites, find_site = family.sites, family.root_site
    assess, is_tireless, started = assessor, tireless, now()
    saved = tracing_time()  # what was traced before is not the sampler's to pay for
    look_now()


def look_now():
    """See to it that the next frames are looked at, if the sampler has been started."""
    global is_on, budget
    is_on = assess is not None
    if is_on:
        budget = max(budget, FEWEST_FRAMES)
        set_sampler(sample, NULL)


def pause():
    global is_on
    is_on = False
    set_sampler(NULL, NULL)
    sot_alarm_stop()


def stop():
    global assess
    pause()
    assess = None


atexit.register(stop)
os.register_at_fork(before=pause, after_in_parent=look_now, after_in_child=look_now)
