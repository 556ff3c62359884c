"""Finds the frames worth translating in a whole program, at a cost of about one percent.

The hook may look at one frame for every `FRAME_PRICE` that passes, and at more for the time that
translation saves. Array code starts few frames, so it is watched all the time. Code that starts
many uses those up, and then runs with no hook until an alarm rings.
"""

import atexit
import importlib
import os

from cpython.ref cimport PyObject
from libc.stdint cimport int64_t

from . cimport budget, pacing
from ..clock cimport now
from .dispatch cimport MAX_ROOTS, count_parameters
from .hook cimport (
    EVALUATED, IGNORED, REPLACED, Handling, SotFrame, ThreadContext, evaluate_plainly,
    frame_parameter, set_sampler, thread_context,
)
from .observers cimport samplers_thread
from ..raw cimport decref
from .site cimport Site
from .watcher cimport RawLook, call_frame, site_for_hook, unwatched


cdef extern from "c/untraced.h":
    pass

cdef extern from "Python.h":
    ctypedef struct RawCode "PyCodeObject":
        PyObject *co_filename
    PyObject *PyFunction_GET_CODE(PyObject *function)

cdef extern from "c/sampler/alarm.h":
    void sot_alarm_set(void (*ring)() noexcept)
    void sot_alarm_stop()
    void sot_alarm_introduce(unsigned long *identity)

cdef enum:
    FRAME_COST = 250  # nanoseconds, of a frame that goes through the hook
    FRAME_PRICE = 12000
    LATER_PRICE = 50000  # once most of what there is to find has been found
    LATER = 1000000000
    SAVING_PRICE = 1000
    FEWEST_FRAMES = 100  # each switch of the hook undoes some of the interpreter's tuning
    MOST_FRAMES = 40000
    IMPORT_FRAMES = 200
    A_GLANCE = 6  # frames
    GLANCES = 24
    LONG_PAUSE = 1000000
    GLIMPSES = 16381

cdef object assess = None, find_site = None, calls_wanted = None
cdef dict sites = None, calls_by_file = {}
cdef unsigned char glimpses[GLIMPSES]  # counts of calls, by the address of the code
cdef bint is_on = False, is_tireless = False, is_importing = False
cdef object find_and_load = importlib._bootstrap._find_and_load
cdef int64_t frames_left = 0, started = 0, refilled = 0, counted_saving = 0, paused = 0
cdef int glances_left = GLANCES, glance_depth = 2


cdef bint refill() noexcept:
    global frames_left, refilled, counted_saving
    cdef int64_t time = now()
    cdef int64_t price = LATER_PRICE if time > started + LATER else FRAME_PRICE
    cdef int64_t frames = (time - refilled) // price
    frames += max(budget.saved - counted_saving, 0) // SAVING_PRICE
    if frames >= FEWEST_FRAMES:
        frames_left, refilled = min(frames_left + frames, MOST_FRAMES), time
        counted_saving = budget.saved
    return frames_left > 0


cdef void wake() noexcept:
    if is_on and refill():
        set_sampler(sample, NULL)
    elif is_on:
        sot_alarm_set(wake)


cdef void frame_ended(int64_t pauses) noexcept:
    """What follows a long call may be another, which can be taken over only as it starts.

    So the next few calls at its depth get a glance each, whatever they spend within.
    """
    global frames_left, glances_left, glance_depth
    cdef int depth = thread_context().hooked_depth
    if pauses > 1 or (pauses and now() - paused > LONG_PAUSE):
        glances_left, glance_depth = GLANCES, depth
    if pauses and glances_left and depth <= glance_depth:
        frames_left, glances_left = max(frames_left, A_GLANCE), glances_left - 1
    wake()


cdef void attend() noexcept:
    """The running frame is about to make a call that may be long."""
    global frames_left, glances_left, glance_depth
    glances_left, glance_depth = GLANCES, thread_context().hooked_depth + 1
    if frames_left < A_GLANCE:
        frames_left = A_GLANCE
        wake()


cdef Handling run_import(SotFrame *frame, PyObject **result) noexcept:
    """An import starts very many frames, and must not use up those meant for the program."""
    global frames_left, is_importing
    cdef int64_t kept = frames_left
    frames_left, is_importing = min(frames_left, IMPORT_FRAMES), True
    result[0] = evaluate_plainly(frame)
    frames_left, is_importing = max(frames_left, kept), False
    return EVALUATED


cdef bint is_familiar(ThreadContext *context, PyObject *code) except -1:
    """Most functions that a program meets are a library's, and run once as it is imported."""
    cdef unsigned char *calls = &glimpses[(<size_t>code >> 4) % GLIMPSES]
    filename = <object>(<RawCode *>code).co_filename
    wanted = calls_by_file.get(filename)
    if wanted is None:
        wanted = unwatched(context, calls_wanted, filename)
        if wanted is None:
            return False
        calls_by_file[filename] = wanted
    calls[0] += calls[0] < 255
    return 0 < <int>wanted <= calls[0]


cdef object look_at(ThreadContext *context, PyObject *function, SotFrame *frame):
    """The function's site if it may be worth translating, else None."""
    if not is_familiar(context, PyFunction_GET_CODE(function)):
        return None
    cdef Site site = site_for_hook(context, function, sites, find_site)
    cdef int count = count_parameters(function)
    if site is None or site.warm_up < 0 or count >= MAX_ROOTS:
        return None
    if not site.is_candidate:
        site.sightings += 1
        if not site.sightings & (site.sightings - 1):
            context.is_busy, began = True, now()
            try:
                arguments = [<object>frame_parameter(frame, i) for i in range(count)]
                site.is_candidate = assess(<object>function, arguments)
            except RecursionError:
                return None
            finally:
                context.is_busy = False
                budget.spend(now() - began)
    return site if site.is_candidate else None


cdef Handling sample(
    ThreadContext *context, PyObject *function, SotFrame *frame, PyObject **result
) noexcept:
    global frames_left, paused
    cdef PyObject *site
    cdef Handling handling = IGNORED
    if frames_left <= 0 and not (is_tireless or refill()):
        paused = now()
        set_sampler(NULL, frame_ended)
        sot_alarm_set(wake)
        return IGNORED
    frames_left -= 1
    budget.spend(FRAME_COST)
    if function == NULL:
        return IGNORED
    if function == <PyObject *>find_and_load and not (is_importing or is_tireless):
        return run_import(frame, result)
    site = result[0] = (<RawLook>look_at)(context, function, frame)
    if site == NULL:
        return REPLACED
    if site != <PyObject *>None:
        handling = call_frame(<Site>site, function, frame, result)
    decref(site)
    return handling


def start(family, assessor, calls_before_a_look, bint tireless):
    """`assessor(function, arguments)` tells whether a function may be worth translating.

    It is asked after `calls_before_a_look(filename)` calls, or never if that is 0.
    A `tireless` sampler looks at every frame, so what it finds does not depend on timing.
    """
    global sites, find_site, assess, calls_wanted, is_tireless, started
    sites, find_site = family.sites, family.root_site
    assess, calls_wanted, is_tireless = assessor, calls_before_a_look, tireless
    started = now()
    look_now()


def look_now():
    """See to it that the next frames are looked at, if the sampler has been started."""
    global is_on, frames_left
    is_on = assess is not None
    if is_on:
        frames_left = max(frames_left, FEWEST_FRAMES)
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


pacing.attend = attend
sot_alarm_introduce(samplers_thread())
atexit.register(stop)
os.register_at_fork(before=pause, after_in_parent=look_now, after_in_child=look_now)
