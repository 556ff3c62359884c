"""The PEP 523 hook. It slows all Python down, so it is installed only while somebody watches."""

import os
import sys


cdef extern from "c/hook/frames.h":
    """
    #define get_evaluator() _PyInterpreterState_GetEvalFrameFunc(PyInterpreterState_Get())
    #define set_evaluator(f) _PyInterpreterState_SetEvalFrameFunc(PyInterpreterState_Get(), f)
    static void *thread_local_memory(void) {
        static _Thread_local int64_t memory[24];
        return memory;
    }
    """
    ctypedef struct RawThread "PyThreadState":
        pass
    RawThread *PyThreadState_Get()
    PyObject *sot_frame_function(SotFrame *frame)
    PyObject *sot_frame_parameter(SotFrame *frame, int index)
    PyObject *sot_running_slot(int index)
    void sot_frame_discard(RawThread *thread, SotFrame *frame)
    int sot_peek_at_frames(RawThread *thread, SotPlace *places, int most) nogil
    void sot_frame_fill(PyObject **values, int count, PyObject *empty)
    int sot_frame_drain(PyObject **values, int locals, int depth, PyObject *empty)
    bint sot_is_traced(RawThread *thread)

    ctypedef PyObject *(*Evaluator "_PyFrameEvalFunction")(RawThread *, SotFrame *, int) noexcept
    Evaluator default_evaluator "_PyEval_EvalFrameDefault"
    Evaluator get_evaluator()
    void set_evaluator(Evaluator evaluator)
    void *thread_local_memory()

cdef extern from "c/hook/environment.h":
    enum:
        SOT_MONITORING_TOOLS
    PyObject **items_of "PySequence_Fast_ITEMS"(object sequence)
    int sot_frames_left()
    bint sot_has_default_float_mode()
    bint sot_is_monitored(object get_tool, PyObject **ids)

cdef enum:
    # A graph's effects are made before its inlined calls, 40 at most, are resumed as frames. If
    # one of those could not start, its handlers would not run. Each may count twice.
    FRAMES_TO_RESUME = 100

cdef object get_tool = sys.monitoring.get_tool if hasattr(sys, "monitoring") else None
cdef tuple TOOL_IDS = tuple(range(SOT_MONITORING_TOOLS))

cdef FrameHandler handle = NULL
cdef FrameHandler sample = NULL
cdef Notice on_frame_end = NULL
cdef Evaluator previous = NULL
cdef int watchers = 0
cdef int too_deep = 0
cdef int holds = 0
cdef int64_t pauses = 0


cdef ThreadContext *thread_context() noexcept:
    return <ThreadContext *>thread_local_memory()


cdef void set_handler(FrameHandler handler) noexcept:
    global handle
    handle = handler


cdef void set_sampler(FrameHandler handler, Notice frame_ended) noexcept:
    """Either may be NULL. The handler gets all threads' frames, some without their function."""
    global sample, on_frame_end, pauses
    pauses += handler == NULL
    sample, on_frame_end = handler, frame_ended
    update()


cdef void hold_sampler(bint held) noexcept:
    """Keep it from slowing the tracer down. Calls come in pairs."""
    global holds
    holds = max(holds + (1 if held else -1), 0)
    update()


cdef const char *find_obstacle() noexcept:
    """Debuggers and other hooks must see the real frames."""
    cdef Evaluator installed = get_evaluator()
    if (previous if installed == evaluate else installed) != default_evaluator:
        return "another tool evaluates Python's frames"
    if sot_is_traced(PyThreadState_Get()):
        return "a debugger or a line tracer is attached"
    if get_tool is not None and sot_is_monitored(get_tool, items_of(TOOL_IDS)):
        return "a tool is using sys.monitoring"
    if not sot_has_default_float_mode():
        return "the CPU is set to another rounding mode, to flush to zero, or to trap"
    if sot_frames_left() < FRAMES_TO_RESUME:
        return "the recursion limit is near"
    return NULL


cdef bint must_run_plain() noexcept:
    return find_obstacle() != NULL


def obstacle():
    """Why this thread must run everything as plain Python just now, or None."""
    cdef const char *found = find_obstacle()
    return None if found == NULL else found.decode()


cdef PyObject *frame_parameter(SotFrame *frame, int index) noexcept:
    return sot_frame_parameter(frame, index)


cdef PyObject *running_slot(int index) noexcept:
    return sot_running_slot(index)


cdef int peek_at_frames(void *thread, SotPlace *places, int most) noexcept nogil:
    return sot_peek_at_frames(<RawThread *>thread, places, most)


cdef void fill_frame(PyObject **values, int count, PyObject *empty) noexcept:
    sot_frame_fill(values, count, empty)


cdef int drain_frame(PyObject **values, int locals, int depth, PyObject *empty) except -1:
    return sot_frame_drain(values, locals, depth, empty)


cdef void update() noexcept:
    """Install or remove the hook, leaving alone one that somebody else put on top of it."""
    global previous
    cdef Evaluator installed = get_evaluator()
    if (watchers or sample != NULL and not holds) and not too_deep:
        if previous == NULL or installed == previous:
            previous = installed
            set_evaluator(evaluate)
    elif installed == evaluate:
        set_evaluator(previous)
        previous = NULL


cdef bint watch(ThreadContext *context, bint on) noexcept:
    """Start or stop watching this thread's frames, and return the earlier setting."""
    global watchers
    if context.watching == on:
        return on
    context.watching = on
    watchers += 1 if on else -1
    update()
    return not on


cdef PyObject *evaluate_plainly(SotFrame *frame) noexcept:
    return (previous if previous != NULL else default_evaluator)(PyThreadState_Get(), frame, False)


cdef PyObject *evaluate(RawThread *thread, SotFrame *frame, int throwing) noexcept:
    global too_deep
    cdef ThreadContext *context = thread_context()
    cdef Evaluator plainly = previous if previous != NULL else default_evaluator
    cdef PyObject *function = NULL
    cdef PyObject *result
    cdef Handling handling = IGNORED
    cdef int64_t earlier_pauses = pauses
    context.hooked_depth += 1
    if context.hooked_depth > MAX_DEPTH:
        too_deep += 1
        update()
        result = plainly(thread, frame, throwing)
        too_deep = max(too_deep - 1, 0)
        update()
    else:
        if context.watching or sample != NULL and not context.is_busy:
            if not throwing and not must_run_plain():
                function = sot_frame_function(frame)
        if context.watching and function != NULL:
            handling = handle(context, function, frame, &result)
        elif sample != NULL and not context.watching:
            handling = sample(context, function, frame, &result)
        if handling == REPLACED:
            sot_frame_discard(thread, frame)
        elif handling == IGNORED:
            result = plainly(thread, frame, throwing)
    context.hooked_depth -= 1
    if on_frame_end != NULL:
        on_frame_end(pauses - earlier_pauses)
    return result


def is_installed():
    return get_evaluator() == evaluate


def forget_other_threads():
    global watchers, too_deep, holds
    watchers, too_deep, holds = thread_context().watching, 0, 0
    update()


os.register_at_fork(after_in_child=forget_other_threads)
