"""The account that pays for the tracing which nobody asked for, in nanoseconds.

It holds a small allowance, a tenth of the program's own time, and the time measured as saved.
"""

from .clock cimport now


cdef enum:
    ALLOWANCE = 20000000
    SHARE = 10
    MOST = 2000000000  # or a process that has idled could stop for long

cdef int64_t started = 0, spent = 0, granted = 0


cdef int64_t balance() noexcept:
    global granted
    cdef int64_t total = granted + saved + (now() - started - spent) // SHARE - spent
    if total > MOST:
        granted -= total - MOST
    return min(total, MOST)


cdef int64_t credit_line() noexcept:
    """What a trace that has begun may take. The program is likely to run for as long again."""
    return max(balance(), 0) + min((now() - started) // SHARE, MOST)


cdef int64_t wait_for(int64_t price) noexcept:
    """How long the program must run before this can be paid."""
    return max(min(price, MOST) - balance(), 0) * SHARE


cdef void spend(int64_t elapsed) noexcept:
    global spent
    spent += elapsed


cdef void note_change(int64_t elapsed, bint is_charged) noexcept:
    """Something has been traced, assembled or compiled."""
    global changes, overhead
    changes, overhead = changes + 1, overhead + elapsed
    spend(elapsed if is_charged else 0)


def grant(int64_t nanoseconds):
    global granted
    granted += nanoseconds


def available():
    return balance()


def reset():
    global started, spent, granted
    started, spent, granted = now(), 0, ALLOWANCE - saved


reset()
