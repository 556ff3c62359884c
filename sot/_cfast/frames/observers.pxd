from .hook cimport ThreadContext


cdef bint is_alone() noexcept
cdef unsigned long *samplers_thread() noexcept
cdef bint has_news(ThreadContext *context) noexcept
cdef bint has_urgent_news(ThreadContext *context) noexcept
cdef void forget_error() noexcept
cdef void postpone_error(ThreadContext *context) noexcept
cdef int deliver(ThreadContext *context) except -1
cdef void deliver_soon() noexcept
