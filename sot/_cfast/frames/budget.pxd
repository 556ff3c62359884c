from libc.stdint cimport int64_t


cdef int64_t overhead  # nanoseconds of all tracing, whether or not the account paid
cdef int64_t saved  # nanoseconds, as the races have measured them
cdef int64_t changes  # counts the events after which earlier timings no longer hold

cdef int64_t balance(bint is_installed) noexcept
cdef int64_t credit_line(bint is_installed) noexcept
cdef int64_t wait_for(int64_t price, bint is_installed) noexcept
cdef void foresee(double remaining) noexcept
cdef double outlook() noexcept
cdef void spend(int64_t elapsed) noexcept
cdef void note_change(int64_t elapsed, bint is_charged) noexcept
