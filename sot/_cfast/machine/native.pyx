"""Counts the work of a plan's kernels, and puts native code in their place."""

cimport cython
from libc.stdint cimport int64_t

from ..frames cimport budget
from ..clock cimport now
from ..frames.hook cimport thread_context
from ..kernels.kernels cimport (
    Kernel, SotKernel, SotPool, SotRun, SotRunKernel, Work, kernel_runner, sot_kernel_size,
    thread_pool,
)
from ..frames.observers cimport postpone_error


cdef extern from "c/native/rows.h":
    ctypedef void *Rows
    ctypedef struct SotNativeKernel:
        Rows rows
        char **borrowed
        int borrowed_count, saved_bytes
        const int *is_allowed
        SotRunKernel run_kernel
        const SotPool *pool
    void sot_divert(SotKernel *kernel, SotNativeKernel *native)

cdef enum:
    BRIEF_LOOK = 500000  # nanoseconds, in which it was only seen that the compiler still runs
    STARTING_COST = 2000  # of a kernel, in additions

# Called through this, a function's exception passes `noexcept`.
ctypedef int (*RawWarm)(Heat) noexcept

cdef int allowed = True


def allow_native(bint is_allowed):
    global allowed
    allowed = is_allowed


cdef bint may_run_native() noexcept:
    return allowed


def use_rows(Kernel kernel not None, library, size_t address, tuple borrowed, int saved_bytes):
    """`address` is that of the kernel's `Rows` function, in the library."""
    cdef SotNativeKernel *native = <SotNativeKernel *>kernel.allocate(1, sizeof(SotNativeKernel))
    native.rows, native.saved_bytes, native.is_allowed = <Rows>address, saved_bytes, &allowed
    native.run_kernel, native.pool = kernel_runner(), thread_pool()
    native.borrowed = <char **>kernel.allocate(len(borrowed), sizeof(char *))
    for address in borrowed:
        native.borrowed[native.borrowed_count] = <char *>address
        native.borrowed_count += 1
    kernel.owners.append(library)
    sot_divert(&kernel.c, native)


cdef class Heat:
    """Subclasses give `warm()`, which is called each time the `work` of tier 1 reaches
    `next_look`."""

    @property
    def tier(self):
        return 2 if self.is_native and allowed else 1


cdef int warm(Heat heat) except -1:
    cdef int64_t began = now()
    cdef bint was_native = heat.is_native
    heat.warm()
    if heat.is_native != was_native or now() - began > BRIEF_LOOK:
        budget.note_change(now() - began, True)
    return 0


@cython.final
cdef class Counted(Work):
    """Runs `work`, and adds what these of its kernels do to the heat."""

    cdef Work work
    cdef tuple kernels
    cdef Heat heat

    def __init__(self, Work work not None, kernels, Heat heat not None):
        self.work, self.kernels, self.heat = work, tuple(kernels), heat
        self.calls_foreign_code = work.calls_foreign_code

    cdef int64_t run(self, SotRun *run) noexcept:
        cdef const SotKernel *each
        if allowed and not self.heat.is_native:
            for kernel in self.kernels:
                each = &(<Kernel>kernel).c
                self.heat.work += STARTING_COST + sot_kernel_size(each, run.ints) * each.cost
            if self.heat.work >= self.heat.next_look and (<RawWarm>warm)(self.heat) < 0:
                postpone_error(thread_context())  # only an interruption gets this far
        return self.work.run(run)
