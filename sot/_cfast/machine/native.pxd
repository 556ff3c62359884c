from libc.stdint cimport int64_t


cdef bint may_run_native() noexcept


cdef class Heat:
    cdef public int64_t work, next_look
    cdef public bint is_native


cdef int warm(Heat heat) except -1
