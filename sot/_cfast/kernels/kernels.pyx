"""Builds the kernels of `c/kernels/kernel.h` from our vector loops and NumPy's own inner loops."""

cimport numpy as cnp
from libc.string cimport strchr

from numpy import power, remainder


cdef extern from "c/kernels/threads.h" nogil:
    enum:
        SOT_MAX_THREADS
    void sot_set_thread_count(int count)
    int sot_thread_count()
    const SotPool sot_pool

cdef extern from "c/kernels/bands.h" nogil:
    ctypedef struct SotMember:
        const SotKernel *kernel
        int32_t lag, is_edge, row
    ctypedef struct SotLocal:
        int32_t buffer, row_bytes, first, last
    ctypedef struct SotBands:
        int32_t member_count, local_count, buffer_count, row_bytes, arrays
        SotMember *members
        SotLocal *locals
    int sot_run_bands(const SotBands *bands, SotRun *run)

cdef extern from "c/kernels/bypasses.h":
    enum:
        SOT_POWER, SOT_REMAINDER
    void sot_bypass(SotLoop *loop, void **data, int kind, bint single, const SotLevel *level)

cdef extern from "c/kernels/kernel.h":
    SotFold sot_find_fold(const char *name, char type)
    enum:
        SOT_READ, SOT_READ_DENSE, SOT_READ_STRIDED, SOT_WRITE, SOT_WRITE_STRIDED, SOT_WRITE_LATE
        SOT_LOAD, SOT_STORE, SOT_ADD, SOT_SUBTRACT, SOT_SUBTRACT_FROM, SOT_MULTIPLY
        SOT_DIVIDE, SOT_DIVIDE_INTO, SOT_NEGATE, SOT_ABSOLUTE, SOT_SQUARE, SOT_SQRT
        SOT_RECTIFY, SOT_GATE, SOT_GATE_OF
    int SOT_PAIRED(int outer, int inner)

cnp.import_array()

MAX_DIMS = SOT_MAX_DIMS
MAX_ARGS = SOT_MAX_ARGS
MAX_THREADS = SOT_MAX_THREADS

cdef dict ROLES = {
    "read": SOT_READ, "read dense": SOT_READ_DENSE, "read strided": SOT_READ_STRIDED,
    "write": SOT_WRITE, "write strided": SOT_WRITE_STRIDED, "write late": SOT_WRITE_LATE,
}
cdef dict BYPASSED = {power: SOT_POWER, remainder: SOT_REMAINDER}
cdef dict LINKS = {
    "load": SOT_LOAD, "store": SOT_STORE, "add": SOT_ADD, "multiply": SOT_MULTIPLY,
    "subtract": SOT_SUBTRACT, "subtract from": SOT_SUBTRACT_FROM,
    "divide": SOT_DIVIDE, "divide into": SOT_DIVIDE_INTO,
    "negate": SOT_NEGATE, "absolute": SOT_ABSOLUTE, "square": SOT_SQUARE, "sqrt": SOT_SQRT,
    "relu": SOT_RECTIFY, "gate": SOT_GATE, "gate of": SOT_GATE_OF,
}

cdef enum:
    WORK_WORTH_THE_GIL = 20000  # in additions; releasing it costs more than less work takes


def levels():
    """The vector levels that this CPU can run, lowest first."""
    names = []
    while sot_level_at(len(names)) != NULL:
        names.append(sot_level_at(len(names)).name.decode())
    return names


cdef int chosen_index = len(levels()) - 1
cdef const SotLevel *level = sot_level_at(chosen_index)


def use_level(name):
    """Build later kernels from the loops of this level."""
    global chosen_index, level
    chosen_index = levels().index(name)
    level = sot_level_at(chosen_index)


cdef int level_index() noexcept nogil:
    return chosen_index


cdef const SotPool *thread_pool() noexcept:
    return &sot_pool


cdef SotRunKernel kernel_runner() noexcept:
    return <SotRunKernel>sot_run_kernel


def set_thread_count(int count):
    with nogil:
        sot_set_thread_count(count)


def thread_count():
    return sot_thread_count()


def has_loop(cnp.ufunc ufunc, int index):
    return ufunc.functions != NULL and 0 <= index < ufunc.ntypes and ufunc.functions[index] != NULL


cdef SotCast find_cast(cnp.dtype source, cnp.dtype target) noexcept:
    cdef const SotOwnCast *own = level.casts
    while own.source:
        if strchr(own.source, source.type) and strchr(own.target, target.type):
            return own.cast
        own += 1
    return NULL


def has_cast(source, target):
    return find_cast(source, target) != NULL


cdef inline const SotFloatLoops *float_loops(int itemsize) noexcept:
    return level.float32 if itemsize == 4 else level.float64


cdef inline void *loop_data(cnp.ufunc ufunc, int index) noexcept:
    return ufunc.data[index] if ufunc.data != NULL else NULL


cdef char first_type(ufunc, int index) except 0:
    return ord(ufunc.types[index][0])


def inner_loop(cnp.ufunc ufunc, int index):
    """The addresses of the fastest loop with the bits of this one of the ufunc, and of its data."""
    if not has_loop(ufunc, index):
        raise IndexError(f"{ufunc.__name__} has no loop {index}")
    cdef SotLoop loop = <SotLoop>ufunc.functions[index]
    cdef void *data = loop_data(ufunc, index)
    if ufunc in BYPASSED and first_type(ufunc, index) in b"fd":
        sot_bypass(&loop, &data, BYPASSED[ufunc], first_type(ufunc, index) == b"f", level)
    return <size_t>loop, <size_t>data


cdef class Work:
    """What a plan can run without the GIL, unless no other thread may see its state meanwhile."""

    def __cinit__(self):
        self.owners = []

    cdef void *allocate(self, size_t count, size_t size) except NULL:
        cdef bytearray memory = bytearray(count * size + 1)
        self.owners.append(memory)
        return <char *>memory

    cdef int64_t run(self, SotRun *run) noexcept:
        """Returns an estimate of the nanoseconds that fusion saved, or -1 on failure."""
        return 0


cdef class Kernel(Work):
    """Made with its operands, then given its operations and reductions in order."""

    def __init__(
        self, shape, reduced, operands, temporaries, int spills, int ops, int reductions,
        int cost, int passes_saved, int decisive,
    ):
        cdef SotOperand *operand
        cdef int i, axis
        if len(shape) > SOT_MAX_DIMS:
            raise ValueError("too many dimensions for a kernel")
        self.passes_saved = passes_saved
        self.c.ndim = len(shape)
        for axis in range(self.c.ndim):
            self.c.shape[axis] = shape[axis]
        self.c.reduced_from, self.c.reduced_to = reduced
        self.c.cost, self.c.decisive = cost, decisive
        self.c.spill_count = spills
        self.c.ops = <SotOp *>self.allocate(ops, sizeof(SotOp))
        self.c.reductions = <SotReduction *>self.allocate(reductions, sizeof(SotReduction))
        self.c.temporary_count = len(temporaries)
        self.c.temporary_itemsizes = <int32_t *>self.allocate(len(temporaries), sizeof(int32_t))
        for i in range(self.c.temporary_count):
            self.c.temporary_itemsizes[i] = temporaries[i]
        self.c.operand_count = len(operands)
        self.c.operands = <SotOperand *>self.allocate(len(operands), sizeof(SotOperand))
        for i in range(self.c.operand_count):
            operand = &self.c.operands[i]
            role, operand.itemsize, operand.buffer, operand.offset, strides, shifts = operands[i]
            if shifts:
                operand.shifts, self.c.has_rolls = self.keep(shifts), True
            operand.role = ROLES[role]
            for axis in range(self.c.ndim):
                operand.strides[axis] = strides[axis]

    cdef const int32_t *keep(self, numbers) except NULL:
        cdef int32_t *kept = <int32_t *>self.allocate(len(numbers), sizeof(int32_t))
        for i, number in enumerate(numbers):
            kept[i] = number
        return kept

    cdef SotOp *next_op(self, int kind, lanes, int note) except NULL:
        cdef SotOp *op = &self.c.ops[self.c.op_count]
        cdef int i
        if len(lanes) > SOT_MAX_ARGS:
            raise ValueError("too many operands for one operation")
        op.kind, op.note, op.count = kind, note, len(lanes)
        self.c.has_notes |= note >= 0
        for i in range(op.count):
            op.lanes[i] = lanes[i]
        self.c.op_count += 1
        return op

    cdef int set_links(self, SotChain *chain, links) except -1:
        cdef SotLink *link = <SotLink *>self.allocate(len(links), sizeof(SotLink))
        chain.links, chain.length = link, len(links)
        for name, link.lane, link.note, inner, link.other_lane in links:
            link.code = SOT_PAIRED(LINKS[name], LINKS[inner] if inner else 0)
            self.c.has_notes |= link.note >= 0
            link += 1
        return 0

    def add_chain(self, int itemsize, plain, paired, streams, bint overwrites):
        cdef SotOp *op = self.next_op(SOT_OP_CHAIN, (), -1)
        cdef int i
        op.floats, op.itemsize = float_loops(itemsize), itemsize
        self.set_links(&op.plain, plain)
        self.set_links(&op.paired, paired)
        op.paired.overwrites = overwrites
        for i in range(SOT_STREAMS):
            op.paired.streams[i] = streams[i % len(streams)] if streams else 0

    def add_loop(self, cnp.ufunc ufunc, int index, lanes, int note, bint foreign):
        cdef SotOp *op = self.next_op(SOT_OP_LOOP, lanes, note)
        loop, data = inner_loop(ufunc, index)
        op.loop, op.loop_data = <SotLoop><size_t>loop, <void *><size_t>data
        self.c.one_thread = self.calls_foreign_code = self.calls_foreign_code or foreign
        self.owners.append(ufunc)

    def add_take(self, int itemsize, table, lanes):
        cdef SotOp *op = self.next_op(SOT_OP_TAKE, lanes, -1)
        op.itemsize, op.table = itemsize, self.keep(table)

    def add_where(self, itemsize, lanes):
        self.next_op(SOT_OP_LOOP, lanes, -1).loop = level.where[<int>itemsize.bit_length() - 1]

    def add_cast(self, source, target, lanes, int note):
        self.next_op(SOT_OP_CAST, lanes, note).cast = find_cast(source, target)

    def add_copy(self, lanes):
        self.next_op(SOT_OP_COPY, lanes, -1)

    def add_reduction(
        self, cnp.ufunc ufunc, int index, int itemsize, int lane, int buffer, int note,
        bint float_sum,
    ):
        cdef SotReduction *reduction = &self.c.reductions[self.c.reduction_count]
        reduction.lane, reduction.itemsize = lane, itemsize
        reduction.buffer, reduction.note = buffer, note
        self.c.has_notes |= note >= 0
        reduction.combine = <SotLoop>ufunc.functions[index]
        reduction.combine_data = loop_data(ufunc, index)
        reduction.sums = float_loops(itemsize) if float_sum else NULL
        reduction.fold = sot_find_fold(ufunc.__name__.encode(), first_type(ufunc, index))
        self.c.reduction_count += 1

    cdef int64_t gain(self, int64_t size) noexcept:
        return size * (4 * self.passes_saved + 1) // 16

    cdef int64_t run(self, SotRun *run) noexcept:
        cdef int64_t size = sot_kernel_size(&self.c, run.ints)
        cdef int status
        if size * self.c.cost < WORK_WORTH_THE_GIL or self.keeps_gil:
            status = sot_run_kernel(&self.c, run, NULL)
        else:
            with nogil:
                status = sot_run_kernel(&self.c, run, NULL)
        return -1 if status else self.gain(size)


cdef class BandedKernels(Work):
    """See `c/kernels/bands.h`, whose members and locals are given as tuples of their fields."""

    cdef SotBands c
    cdef tuple kernels

    def __init__(self, members, locals, int buffers, int row_bytes, int arrays):
        cdef Kernel kernel
        cdef SotMember *member = <SotMember *>self.allocate(len(members), sizeof(SotMember))
        cdef SotLocal *local = <SotLocal *>self.allocate(len(locals), sizeof(SotLocal))
        self.c = SotBands(len(members), len(locals), buffers, row_bytes, arrays, member, local)
        self.kernels = tuple([fields[0] for fields in members])
        for kernel, member.lag, member.is_edge, member.row in members:
            member.kernel = &kernel.c
            self.calls_foreign_code |= kernel.calls_foreign_code
            member += 1
        for local.buffer, local.row_bytes, local.first, local.last in locals:
            local += 1

    cdef int64_t run(self, SotRun *run) noexcept:
        cdef int64_t gain = 0
        cdef int status
        cdef Kernel kernel
        if self.keeps_gil:
            status = sot_run_bands(&self.c, run)
        else:
            with nogil:
                status = sot_run_bands(&self.c, run)
        for kernel in self.kernels:
            gain += kernel.gain(sot_kernel_size(&kernel.c, run.ints))
        return -1 if status else gain
