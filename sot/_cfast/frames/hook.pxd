from cpython.ref cimport PyObject
from libc.stdint cimport int64_t


cdef extern from "c/hook/frames.h":
    ctypedef struct SotFrame:
        pass
    ctypedef struct SotPlace:
        size_t code
        Py_ssize_t offset


cdef enum:
    MAX_DEPTH = 200  # our calls use the C stack, which plain Python calls do not

ctypedef struct ThreadContext:
    bint watching      # whether the hook offers this thread's frames to the handler
    bint is_busy       # whether the frames that start now are sot's own, and so not the sampler's
    bint holds_signals  # whether their handlers must wait; see `observers`
    int hooked_depth   # frames on this thread's C stack that went through the hook
    int watched_depth  # its value when watching began
    int resumed_depth  # resume functions on this thread's C stack
    int64_t patience   # frames to look at before giving up
    int64_t credit     # an estimate of the nanoseconds saved so far, from counts of operations
    bint is_scored     # whether an enclosing race accounts for what is saved now
    bint region_can_stop
    int64_t turns_wanted, turns_taken  # of the region that is entered next, and was left last
    PyObject *payer    # the first site of the innermost translated call
    int64_t payer_began, deadline
    int64_t in_long_calls  # nanoseconds, which say nothing of what tracing their callers is worth
    PyObject *postponed  # the site that plain code is about to wait for
    int64_t wake_at     # when that may be afforded
    int64_t first_turn  # when plain code that waits for that came to a loop
    int64_t clocked    # nanoseconds that have been charged to some site, while the clock is on
    PyObject *pending  # what the resume function now starting is to be filled with
    PyObject *waiting  # a list of the handlers that do, or NULL
    int64_t waiting_since

cdef enum Handling:
    IGNORED    # the frame is yet to run
    REPLACED   # the call has been run without it
    EVALUATED  # through `evaluate_plainly`

# Unless it ignores the frame, it leaves the result, or NULL with an exception, in `result`.
ctypedef Handling (*FrameHandler)(
    ThreadContext *context, PyObject *function, SotFrame *frame, PyObject **result) noexcept

# Is told how often the sampler paused while the frame ran.
ctypedef void (*Notice)(int64_t pauses) noexcept

cdef ThreadContext *thread_context() noexcept
cdef void set_handler(FrameHandler handler) noexcept
cdef void set_sampler(FrameHandler handler, Notice frame_ended) noexcept
cdef PyObject *evaluate_plainly(SotFrame *frame) noexcept
cdef void hold_sampler(bint held) noexcept
cdef bint watch(ThreadContext *context, bint on) noexcept

# What c/frames.h offers, for the other modules.
cdef bint must_run_plain() noexcept
cdef PyObject *frame_parameter(SotFrame *frame, int index) noexcept
cdef PyObject *running_slot(int index) noexcept
cdef int peek_at_frames(void *thread, SotPlace *places, int most) noexcept nogil
cdef void fill_frame(PyObject **values, int count, PyObject *empty) noexcept
cdef int drain_frame(PyObject **values, int locals, int depth, PyObject *empty) except -1
