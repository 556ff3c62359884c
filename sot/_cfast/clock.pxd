from libc.stdint cimport int64_t
from posix.time cimport CLOCK_MONOTONIC, clock_gettime, timespec


cdef inline int64_t now() noexcept:
    """In nanoseconds."""
    cdef timespec time
    clock_gettime(CLOCK_MONOTONIC, &time)
    return <int64_t>time.tv_sec * 1000000000 + time.tv_nsec


cdef inline int64_t lap(int64_t *since) noexcept:
    """The time since then, which becomes now."""
    cdef int64_t earlier = since[0]
    since[0] = now()
    return since[0] - earlier
