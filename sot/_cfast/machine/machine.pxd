from libc.stdint cimport int32_t, int64_t, intptr_t, uint16_t

from ..kernels.kernels cimport SotKernel, SotPool, SotRunKernel
from .native cimport Heat
from .recipes cimport Run, Slot


cdef extern from "c/machine/passes.h" nogil:
    ctypedef struct SotStep:
        uint16_t operation, out
        uint16_t operands "in"[6]
        int32_t label
    ctypedef struct SotProgram:
        const SotStep *steps
        int32_t count, handover
        void *code
    ctypedef struct SotOperation:
        const char *name
        const char *kind
        const char *body
    ctypedef struct SotFunction:
        const char *name
        void *address
    ctypedef void *SotNative
    ctypedef void *InnerLoop
    ctypedef struct SotPass:
        const SotKernel *kernel
        int32_t kind, can_warn, keeps_target
        int32_t target[13]
    ctypedef struct SotProduct:
        InnerLoop loop
        void *data
        int32_t addresses[3]
        int32_t sizes[3]
        int32_t strides[6]
    ctypedef struct SotArray:
        char *data
        int ndim, itemsize
        intptr_t shape[12]
        intptr_t strides[12]
    ctypedef struct SotCall:
        const SotArray *arrays
        int array_count
        const SotPool *pool
    ctypedef int (*SotRoutine)(const SotCall *call) noexcept
    enum:
        SOT_FILLS, SOT_UPDATES, SOT_COPIES, SOT_REDUCES, SOT_SUMS
    enum:
        FUEL "SOT_FUEL"
        SERVICE_FUEL "SOT_SERVICE_FUEL"
        LARGE_PASS "SOT_LARGE_PASS"

    const char *sot_shared_text
    const SotOperation *sot_operations
    const SotFunction *sot_math_functions
    void *sot_missing
    void sot_assemble(SotProgram *, const Slot *slots, const char *is_constant, int32_t count)
    void sot_free_code(SotProgram *program)
    int64_t sot_run_program(const SotProgram *program, int32_t start, Run *run, SotNative *native)
    void sot_begin_run(Run *run, int watched, bint errors_may_raise)
    void sot_clear_errors()
    double sot_seconds()
    int64_t sot_run_pass(const SotPass *work, Run *run, SotRunKernel runner)
    int64_t sot_run_product(const SotProduct *product, Run *run)


cdef extern from "c/machine/turns.h" nogil:
    ctypedef struct SotAxis:
        int32_t stride, size, first, step, is_free
    ctypedef struct SotAccess:
        int32_t base, origin, step, itemsize, writes, axis_count
        SotAxis axes[8]
    ctypedef struct SotSpan:
        int64_t low, high
    ctypedef struct SotCarried:
        int32_t slot, kind
    ctypedef struct SotWorker:
        const SotProgram *program
        const Slot *slots
        SotNative native
        const SotPass **passes
        const SotAccess *accesses
        const SotCarried *carried
        int32_t slot_count, access_count, carried_count, log, end
    ctypedef struct SotSharing:
        int32_t counter, length, wait, stamp, region_slots, counts_laps
        int64_t shared_turns
        double rests_until
        bint is_paying
    ctypedef struct SotHost:
        Run *run
        const SotPool *pool
        SotRunKernel runner
        SotSpan (*find_home)(Run *, int64_t) noexcept
        int (*must_stop)(Run *, double) noexcept
    enum:
        SOT_COUNTS, SOT_ADDS_INTS, SOT_ADDS_DOUBLES, SOT_ADDS_FLOATS, SOT_KEEPS_LAST

    bint sot_shares_eagerly
    void sot_begin_sharing(const SotSharing *sharing, Slot *slots)
    void sot_hasten_sharing(SotSharing *sharing, Slot *slots, double now)
    int sot_threads_for_turns(SotSharing *sharing, Run *run, const SotPool *pool)
    bint sot_can_share(SotSharing *, const SotWorker *, const SotHost *, int threads)
    int64_t sot_share_turns(SotSharing *, const SotWorker *, const SotHost *, int threads)


cdef class Program:
    cdef SotProgram c
    cdef bytes steps, slots, constants
    cdef bint has_tried

    cdef void assemble(self) noexcept
    cdef int64_t run(self, int32_t start, Run *run, SotNative *native) noexcept


cdef class Machine(Heat):
    cdef readonly Program program
    cdef tuple services
    cdef bint uses_blocks
    cdef public int64_t turn_gain  # nanoseconds, a guess
    cdef SotNative native

    cdef int64_t run(self, Run *run) noexcept


cdef void begin_run(Run *run, int watched) noexcept
cdef void clear_errors() noexcept
