from libc.stdint cimport int32_t, int64_t, intptr_t, uint8_t


cdef extern from "c/kernels/kernel.h" nogil:
    enum:
        SOT_MAX_DIMS, SOT_MAX_ARGS, SOT_STREAMS
        SOT_OP_CHAIN, SOT_OP_LOOP, SOT_OP_CAST, SOT_OP_COPY, SOT_OP_TAKE
    ctypedef struct SotPool:
        pass
    ctypedef void *SotLoop
    ctypedef void *SotCast
    ctypedef void *SotFold
    ctypedef struct SotFloatLoops:
        pass
    ctypedef struct SotOwnCast:
        const char *source "from"
        const char *target "to"
        SotCast cast
    ctypedef struct SotLevel:
        const char *name
        const SotFloatLoops *float32
        const SotFloatLoops *float64
        SotLoop where[5]
        const SotOwnCast *casts
    ctypedef struct SotLink:
        int32_t code, lane, other_lane, note
    ctypedef struct SotChain:
        SotLink *links
        int32_t length, overwrites
        int32_t streams[SOT_STREAMS]
    ctypedef struct SotOperand:
        int32_t role, itemsize, buffer, offset
        int32_t strides[SOT_MAX_DIMS]
        const int32_t *shifts
    ctypedef struct SotOp:
        int32_t kind, note, count, itemsize
        int32_t lanes[SOT_MAX_ARGS]
        SotLoop loop
        void *loop_data
        SotCast cast
        const SotFloatLoops *floats
        SotChain paired, plain
        const int32_t *table
    ctypedef struct SotReduction:
        int32_t lane, itemsize, buffer, note
        SotLoop combine
        void *combine_data
        const SotFloatLoops *sums
        SotFold fold
    ctypedef struct SotKernel:
        int32_t ndim, reduced_from, reduced_to, cost, decisive, has_notes, one_thread, has_rolls
        int32_t shape[SOT_MAX_DIMS]
        int32_t operand_count, temporary_count, spill_count, op_count, reduction_count
        SotOperand *operands
        int32_t *temporary_itemsizes
        SotOp *ops
        SotReduction *reductions
    ctypedef struct SotAlarm:
        int (*rings)(SotAlarm *) noexcept nogil
    ctypedef struct SotRun:
        const int64_t *ints
        char **buffers
        int watched
        uint8_t *notes
        SotAlarm *alarm

    const SotLevel *sot_level_at(int index)
    intptr_t sot_kernel_size(const SotKernel *kernel, const int64_t *ints)
    int sot_run_kernel(const SotKernel *kernel, SotRun *run, const void *rows)


ctypedef int (*SotRunKernel)(const SotKernel *, SotRun *, const void *rows) noexcept nogil

cdef SotRunKernel kernel_runner() noexcept
cdef int level_index() noexcept nogil
cdef const SotPool *thread_pool() noexcept


cdef class Work:
    cdef list owners
    cdef bint calls_foreign_code
    cdef public bint keeps_gil
    cdef void *allocate(self, size_t count, size_t size) except NULL
    cdef int64_t run(self, SotRun *run) noexcept


cdef class Kernel(Work):
    cdef SotKernel c
    cdef int64_t passes_saved
    cdef const int32_t *keep(self, numbers) except NULL
    cdef SotOp *next_op(self, int kind, lanes, int note) except NULL
    cdef int set_links(self, SotChain *chain, links) except -1
    cdef int64_t gain(self, int64_t size) noexcept
