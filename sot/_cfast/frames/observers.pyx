"""Those who can look at a program's state while it runs: signal handlers and other threads.

Translated code keeps state in registers, so a handler must wait until that state is real again.
CPython has no switch for this. So each handler is wrapped, and a thread that `holds_signals`
keeps it in `waiting`, together with any interruption that was caught on the way.
"""

cimport cython
from cpython.ref cimport PyObject
from libc.errno cimport EINTR
from libc.signal cimport SIGINT

from ..clock cimport now
from .hook cimport thread_context
from ..raw cimport clear_error, decref, error_occurred, new_ref

import _signal
import os

from ..._errors import is_interruption


cdef extern from "c/untraced.h":
    pass

cdef extern from "<signal.h>":
    ctypedef struct Action "struct sigaction":
        pass
    int sigaction(int number, const Action *new, Action *old)

cdef extern from "Python.h":
    """
    #define raise_current() (-1)
    """
    ctypedef struct RawThread "PyThreadState":
        RawThread *prev
        RawThread *next
        PyObject *async_exc
        unsigned long thread_id
    int errno
    RawThread *PyThreadState_Get()
    void *PyEval_GetFrame()
    int check_signals "PyErr_CheckSignals"()
    int Py_AddPendingCall(int (*function)(void *) except -1, void *argument)
    int raise_current() except -1

cdef enum:
    PATIENCE = 200000000  # nanoseconds that a handler waits for a plan, before that is given up

cdef object set_handler = _signal.signal, get_handler = _signal.getsignal
cdef unsigned long overlooked[2]  # the threads of the sampler and of a test runner


cdef bint is_alone() noexcept:
    """Whether this is the only thread that can run Python. Later threads come first in the list."""
    cdef RawThread *thread = PyThreadState_Get()
    if thread.next != NULL:
        return False
    while thread.prev != NULL:
        thread = thread.prev
        if thread.thread_id != overlooked[0] and thread.thread_id != overlooked[1]:
            return False
    return True


cdef unsigned long *samplers_thread() noexcept:
    return &overlooked[0]


def runs_alone():
    return is_alone()


def overlook_threads():
    """For a test runner, whose one other thread lasts for ever and looks at nothing."""
    if PyThreadState_Get().prev != NULL:
        overlooked[1] = PyThreadState_Get().prev.thread_id


cdef list waiting(ThreadContext *context):
    """Each item is a handler with its signal's number, or an exception with None."""
    if context.waiting == NULL:
        items = []
        context.waiting, context.waiting_since = new_ref(<PyObject *>items), now()
    return <list>context.waiting


@cython.final
cdef class Handler:
    cdef object function

    def __init__(self, function):
        self.function = function

    def __call__(self, number, frame):
        # A system call that blocks would never end, and a second Ctrl-C shows that something has.
        cdef bint is_blocked = errno == EINTR
        cdef ThreadContext *context = thread_context()
        if context.holds_signals and not is_blocked:
            if (self, number) not in waiting(context):
                waiting(context).append((self, number))
                return None
            if number != SIGINT:
                return None
            waiting(context).remove((self, number))
        return self.function(number, frame)


cdef object unwrapped(handler):
    return (<Handler>handler).function if type(handler) is Handler else handler


def signal(signalnum, handler, /):
    return unwrapped(set_handler(signalnum, Handler(handler) if callable(handler) else handler))


def getsignal(signalnum, /):
    return unwrapped(get_handler(signalnum))


cdef bint has_news(ThreadContext *context) noexcept:
    """Whether a handler or an exception waits for translated code to stop."""
    global errno
    errno = 0
    if check_signals() < 0:
        postpone_error(context)
    return context.waiting != NULL or PyThreadState_Get().async_exc != NULL


cdef bint has_urgent_news(ThreadContext *context) noexcept:
    """Whether it is worth throwing work away for. A handler that only looks can wait a little."""
    if not has_news(context):
        return False
    if context.waiting == NULL or now() - context.waiting_since > PATIENCE:
        return True
    return any([number in (None, SIGINT) for _, number in <list>context.waiting])


cdef void postpone_error(ThreadContext *context) noexcept:
    """Take the current exception, to be raised where the program can catch it."""
    try:
        raise_current()
    except BaseException as error:
        waiting(context).append((error, None))
    if not context.holds_signals:
        deliver_soon()


cdef void forget_error() noexcept:
    """Clear an error that Python will meet again. An interruption will not recur, so it waits."""
    if error_occurred() == NULL:
        return
    try:
        raise_current()
    except BaseException as error:
        try:
            if is_interruption(error):
                raise
        except RecursionError:
            pass
        except BaseException as interruption:
            waiting(thread_context()).append((interruption, None))
            if not thread_context().holds_signals:
                deliver_soon()
    clear_error()


cdef int deliver(ThreadContext *context) except -1:
    """Run what waits, as if it had arrived in the current frame."""
    cdef PyObject *frame
    cdef list items
    while context.waiting != NULL:
        items = <list>context.waiting
        first, number = items.pop(0) if items else (None, None)
        if not items:
            decref(context.waiting)
            context.waiting = NULL
        try:
            if number is not None:
                frame = <PyObject *>PyEval_GetFrame()
                (<Handler>first).function(number, None if frame == NULL else <object>frame)
            elif first is not None:
                raise first
        except BaseException:
            deliver_soon()
            raise
    return 0


cdef int deliver_unless_held(void *unused) except -1:
    cdef ThreadContext *context = thread_context()
    return 0 if context.holds_signals else deliver(context)


cdef void deliver_soon() noexcept:
    """Have the interpreter do it, when it next looks for signals."""
    if thread_context().waiting != NULL:
        Py_AddPendingCall(deliver_unless_held, NULL)


cdef int wrap_handlers(void *unused) except -1:
    """Only the main thread may. What C code has set up for a signal stays as it is."""
    cdef Action action
    for number in range(1, _signal.NSIG):
        handler = get_handler(number)
        if callable(handler) and type(handler) is not Handler:
            sigaction(number, NULL, &action)
            set_handler(number, Handler(handler))
            sigaction(number, &action, NULL)
    return 0


def forget_waiting():
    """A child inherits no signals."""
    cdef ThreadContext *context = thread_context()
    decref(context.waiting)
    context.waiting, overlooked[0], overlooked[1] = NULL, 0, 0


_signal.signal, _signal.getsignal = signal, getsignal
Py_AddPendingCall(wrap_handlers, NULL)  # which the main thread runs
os.register_at_fork(after_in_child=forget_waiting)
