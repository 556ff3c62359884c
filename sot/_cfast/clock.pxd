from libc.stdint cimport int64_t
from posix.time cimport CLOCK_MONOTONIC, CLOCK_THREAD_CPUTIME_ID, clock_gettime, timespec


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


# On a busy machine a thread spends part of any long run asleep, which says nothing of the code.
ctypedef struct Stopwatch:
    int64_t began, worked


cdef inline int64_t thread_time() noexcept:
    """This takes a system call, and so about ten times as long as `now`."""
    cdef timespec time
    clock_gettime(CLOCK_THREAD_CPUTIME_ID, &time)
    return <int64_t>time.tv_sec * 1000000000 + time.tv_nsec


cdef inline void start(Stopwatch *watch, bint is_long) noexcept:
    watch.worked = thread_time() if is_long else 0
    watch.began = now()


cdef inline int64_t read(Stopwatch *watch, int64_t left_out) noexcept:
    """The time since its start, of which a part was somebody else's."""
    cdef double elapsed = max(now() - watch.began, 1)
    cdef double worked = thread_time() - watch.worked if watch.worked else 0
    return <int64_t>(max(elapsed - left_out, 1) * (worked / elapsed if 0 < worked < elapsed else 1))
