from cpython.ref cimport PyObject


cdef int watched_errors() noexcept
cdef bint errors_may_raise() noexcept
cdef PyObject *start_raising() noexcept
cdef void stop_raising(PyObject *token) noexcept
cdef int watched_by(bytes policies) noexcept
cdef bint sift(unsigned char *notes, bytes policies) noexcept
