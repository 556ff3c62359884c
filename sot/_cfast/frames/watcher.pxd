from cpython.ref cimport PyObject

from .hook cimport Handling, SotFrame, ThreadContext
from .site cimport Site

# Called through this, a function's exception comes back as a NULL, which passes `noexcept`.
ctypedef PyObject *(*RawLook)(ThreadContext *, PyObject *, SotFrame *) noexcept

cdef object site_for_hook(ThreadContext *context, PyObject *function, dict sites, find)
cdef Handling call_frame(
    Site site, PyObject *function, SotFrame *frame, PyObject **result) noexcept
cdef object unwatched(ThreadContext *context, function, argument)
