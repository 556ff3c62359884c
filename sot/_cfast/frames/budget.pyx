"""The account that pays for the tracing which nobody asked for, in nanoseconds.

It holds a small allowance, a share of the program's own time, and the time measured as saved. The
share is a tenth at first. It then falls, or a program that cannot gain would stay that much slower.
It falls sooner for installed packages, whose time is spread over more code than a script's is.

Time that is *foreseen* counts as if it had passed, since tracing gains most when it is done early.
"""

from ..clock cimport now


cdef enum:
    ALLOWANCE = 20000000
    FIRST_SHARE = 10
    LATER_SHARE = 50
    MOST = 2000000000  # or a process that has idled could stop for long

cdef int64_t AT_FIRST[2]
AT_FIRST[:] = [20_000_000_000, 2_000_000_000]  # by whether the code is installed

cdef int64_t started = 0, spent = 0, granted = 0, foreseen = 0


cdef int64_t age() noexcept:
    return now() - started - spent


cdef void foresee(double remaining) noexcept:
    """The program will run for at least so long, unless it is made faster."""
    global foreseen
    foreseen = max(foreseen, age() + <int64_t>min(remaining, AT_FIRST[False]))


cdef double outlook() noexcept:
    """How many times as long as so far the program is known to run."""
    return max(foreseen / <double>max(age(), 1), 1)


cdef int64_t income(bint is_installed) noexcept:
    cdef int64_t time = max(age(), foreseen), at_first = min(time, AT_FIRST[is_installed])
    return at_first // FIRST_SHARE + (time - at_first) // LATER_SHARE


cdef int64_t balance(bint is_installed) noexcept:
    global granted
    cdef int64_t total = granted + saved + income(is_installed) - spent
    if total > MOST:
        granted -= total - MOST
    return min(total, MOST)


cdef int64_t credit_line(bint is_installed) noexcept:
    """What a trace that has begun may take. The program is likely to run for as long again."""
    return max(balance(is_installed), 0) + min(income(is_installed), MOST)


cdef int64_t wait_for(int64_t price, bint is_installed) noexcept:
    """How long the program must run before this can be paid, if nothing is saved meanwhile."""
    cdef int64_t lacking = max(min(price, MOST) - balance(is_installed), 0)
    cdef int64_t time = max(age(), foreseen)
    cdef int64_t soon = min(lacking, max(AT_FIRST[is_installed] - time, 0) // FIRST_SHARE)
    return lacking and time - age() + soon * FIRST_SHARE + (lacking - soon) * LATER_SHARE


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
    return balance(False)


def reset():
    global started, spent, granted, foreseen
    started, spent, granted, foreseen = now(), 0, ALLOWANCE - saved, 0


reset()
