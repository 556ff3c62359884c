# The part of `machine.pyx` that connects a running region to `c/machine/turns.h`.

from libc.math cimport INFINITY

from ..frames.observers cimport has_urgent_news
from ..raw cimport find_extent

# Called through this, a function's exception passes `noexcept`.
ctypedef int64_t (*RawShare)(Context *, Sharing, int) noexcept

cdef double LONGEST_ROUND = 0.1  # for which other threads are kept waiting

CARRIES = {
    "counts": SOT_COUNTS, "keeps": SOT_KEEPS_LAST, "adds_i": SOT_ADDS_INTS,
    "adds_d": SOT_ADDS_DOUBLES, "adds_f": SOT_ADDS_FLOATS,
}


cdef class Sharing:
    """See `c/machine/turns.h`. Subclasses give `prepare()`, which may `employ` a worker."""

    cdef SotSharing c
    cdef SotWorker c_worker
    cdef readonly Machine worker
    cdef public bint is_prepared
    cdef bytearray accesses, carried, passes

    def __init__(self, int counter, int length, int wait, int stamp, bint counts_laps):
        self.c.counter, self.c.length, self.c.wait, self.c.stamp = counter, length, wait, stamp
        self.c.counts_laps = counts_laps

    @property
    def shared_turns(self):
        return self.c.shared_turns

    def employ(self, Machine worker not None, int log, int end, accesses, carried):
        """The accesses and what is carried are tuples of their fields."""
        if self.worker is not None:  # another thread came first
            return
        self.accesses = bytearray(len(accesses) * sizeof(SotAccess))
        self.carried = bytearray(len(carried) * sizeof(SotCarried))
        self.passes = bytearray(len(worker.services) * sizeof(SotPass *))
        cdef SotAccess *access = <SotAccess *><char *>self.accesses
        cdef SotCarried *each = <SotCarried *><char *>self.carried
        cdef const SotPass **passes = <const SotPass **><char *>self.passes
        self.c_worker = SotWorker(
            &worker.program.c, <Slot *><char *>worker.program.slots, NULL, passes, access, each,
            len(worker.program.constants), len(accesses), len(carried), log, end,
        )
        for access.base, access.origin, access.step, access.itemsize, writes, axes in accesses:
            access.writes = writes
            access.axis_count = -1 if axes is None else len(axes)
            for i, (stride, size, first, step, is_free) in enumerate(axes or ()):
                access.axes[i] = SotAxis(stride, size, first, step, is_free)
            access += 1
        for each.slot, kind in carried:
            each.kind = CARRIES[kind]
            each += 1
        for i, service in enumerate(worker.services):
            passes[<int>i] = &(<Service>service).work
        self.worker = worker


def share_eagerly(bint is_eager):
    """Have every loop share what it can, however short. It is for tests."""
    global sot_shares_eagerly
    sot_shares_eagerly = is_eager


cdef void join_home(SotSpan *home, SotSpan span, int64_t address) noexcept:
    if span.low <= address < span.high:
        home[0] = SotSpan(min(home.low, span.low), max(home.high, span.high))


cdef SotSpan span_of(PyObject *value) noexcept:
    cdef char *low
    cdef char *high
    if is_array(value) and find_extent(<RawArray *>value, &low, &high):
        return SotSpan(<int64_t>low, <int64_t>high)
    return SotSpan(0, 0)


cdef SotSpan find_home(Run *run, int64_t address) noexcept:
    cdef Pantry *pantry = <Pantry *>run
    cdef SotSpan home = SotSpan(address, address)
    cdef bint had_gil = (<Context *>run).released == NULL
    cdef int64_t start
    cdef Py_ssize_t i
    hold_gil(<Context *>run)
    for i in range(len(<tuple>pantry.inputs)):
        join_home(&home, span_of(items_of(pantry.inputs)[i]), address)
    for i in range(BLOCKS if (<LoopEntry>(<Context *>run).entry).loop.uses_blocks else 0):
        if run.blocks[i].capacity == IS_A_RESULT:
            join_home(&home, span_of(pantry.owners[i]), address)
        elif pantry.owners[i] != NULL:
            start = <int64_t>run.blocks[i].data
            join_home(&home, SotSpan(start, start + run.blocks[i].capacity), address)
    if not had_gil:
        (<Context *>run).released = PyEval_SaveThread()
    return home


cdef int must_end_round(Run *run, double seconds) noexcept:
    """Other threads cannot be given a turn within a round, which may yet be undone."""
    cdef Context *context = <Context *>run
    cdef bint had_gil = context.released == NULL
    hold_gil(context)
    cdef bint must = has_urgent_news(thread_context())
    must |= context.keeps_gil and seconds > LONGEST_ROUND and not is_alone()
    if not had_gil or not context.keeps_gil:
        context.released = PyEval_SaveThread()
    return must


cdef bint others_may_write(Context *context) except -1:
    """Undoing a turn would undo what another thread or process wrote beside it meanwhile."""
    cdef PyObject *array
    for index in (<LoopEntry>context.entry).written:
        array = items_of(context.pantry.inputs)[<Py_ssize_t>index]
        while array != NULL and is_array(array) and not owns_its_data(array):
            array = cnp.PyArray_BASE(<cnp.ndarray>array)
        if array == NULL or not is_array(array):
            return True
    return context.writes_shared and not is_alone()


cdef inline bint owns_its_data(PyObject *array) noexcept:
    return (<RawArray *>array).flags & cnp.NPY_ARRAY_OWNDATA


cdef int64_t share(Context *context, Sharing sharing, int threads) except -1:
    """Gives the fuel that a round has used. It is called with the GIL, and may release it."""
    cdef Run *run = &context.pantry.run
    cdef SotHost host = SotHost(run, thread_pool(), kernel_runner(), find_home, must_end_round)
    cdef Machine region = (<LoopEntry>context.entry).loop, worker
    if others_may_write(context):
        sharing.c.is_paying, sharing.c.rests_until = False, sot_seconds() + PATIENCE
        return 0
    if not sharing.is_prepared:
        sharing.prepare()
        sot_clear_errors()
        run.slots[sharing.c.stamp].d = 0
    if (worker := sharing.worker) is None:
        sharing.c.rests_until = INFINITY if sharing.is_prepared else 0
        return 0
    sharing.c.region_slots = len(region.program.slots) // sizeof(Slot)
    cdef SotWorker c_worker = sharing.c_worker
    if may_run_native():
        if worker.native == NULL and worker.work >= worker.next_look:
            warm(worker)
            sot_clear_errors()
        c_worker.native = worker.native
        if region.native != NULL and worker.native == NULL:  # tier 1 would be slower than no help
            worker.work += FUEL * sot_can_share(&sharing.c, &c_worker, &host, threads)
            sharing.c.rests_until = max(sharing.c.rests_until, sot_seconds() + PATIENCE / 10)
            return 0
    if not (context.keeps_gil or is_alone()):
        context.released = PyEval_SaveThread()
    cdef int64_t fuel = sot_share_turns(&sharing.c, &c_worker, &host, threads)
    hold_gil(context)
    worker.work += fuel
    return fuel


cdef int64_t offer_turns(Context *context, PyObject *sharing) noexcept:
    """This may run without the GIL."""
    cdef int threads = sot_threads_for_turns(
        &(<Sharing>sharing).c, &context.pantry.run, thread_pool())
    if threads < 2:
        return 0
    hold_gil(context)
    cdef int64_t fuel = (<RawShare>share)(context, <Sharing>sharing, threads)
    if fuel < 0:
        postpone_error(thread_context())
    return max(fuel, 0)
