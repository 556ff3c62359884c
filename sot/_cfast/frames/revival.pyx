"""Puts a state into a real generator, so that it can go on from where a simulated one stopped."""

cimport cython
from cpython.ref cimport PyObject

from .hook cimport ThreadContext, fill_frame, thread_context
from ..raw cimport items_of

from ..._missing import MISSING


@cython.final
cdef class Refill:
    """The generator's code starts by negating this, and then goes to its `yield`."""

    def __neg__(self):
        cdef PyObject *state = thread_context().pending
        fill_frame(items_of(state), len(<list>state), <PyObject *>MISSING)


def start(generator, list state not None):
    """Run it up to that `yield`. The state is its locals and cells, then its stack."""
    cdef ThreadContext *context = thread_context()
    cdef PyObject *outer = context.pending
    context.pending = <PyObject *>state
    try:
        next(generator)
    finally:
        context.pending = outer
