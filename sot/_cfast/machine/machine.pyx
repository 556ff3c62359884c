"""Runs a captured loop: its machine, the services that it asks for, and its polls."""

cimport cython
cimport numpy as cnp
from cpython.exc cimport PyErr_SetObject
from cpython.list cimport PyList_New
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.pystate cimport PyThreadState
from cpython.ref cimport PyObject
from libc.string cimport memcmp, memcpy, memset

from ..frames cimport races
from ..memory.buffers cimport aligned_data, give_back, take
from ..clock cimport lap
from .entry cimport Entry, start_clock
from ..frames.runner cimport CONTINUES, DECLINED, MISSED, RAISED, RETURNED, Outcome
from .fperrors cimport errors_may_raise, start_raising, stop_raising, watched_errors
from ..frames.hook cimport thread_context
from ..kernels.kernels cimport Kernel, kernel_runner, thread_pool
from ..memory.mappings cimport mapping_of
from .native cimport may_run_native, warm
from ..frames.observers cimport forget_error, has_news, is_alone, postpone_error
from .plan cimport Plan
from .ranges cimport describe_range
from ..raw cimport (
    RawArray, RawDescr, clear_error, decref, is_array, items_of, itemsize_of, new_ref,
)
from .recipes cimport BLOCKS, IS_A_RESULT, Pantry, Recipe, Slot

from ..._missing import MISSING
from .recipes import describe_iterator


cdef extern from "Python.h":
    PyThreadState *PyEval_SaveThread()
    void PyEval_RestoreThread(PyThreadState *state)
    object PyObject_Vectorcall(object callee, PyObject **args, size_t count, PyObject *names)
    Py_ssize_t references "Py_REFCNT"(PyObject *value)

cnp.import_array()

cdef enum:
    SAMPLE_FUEL = 1 << 11   # before the first poll, where `sot explain` is timing a sample
    CALL_FUEL = 120         # a call may take long, whatever it gives
    UNDERFLOW = 4           # which native code would miss
    ALL_BUT_UNDERFLOW = 11
    ROUTINE_ARRAYS = 3
    MAX_ARGS = 6
    LOOKS_BEFORE_A_STOP = 2  # for a race's sake, since coming back may take a new translation
    SMALLEST_BLOCK = 4096
    OWN_REFERENCES = 3      # to a local: in the state, in its description, and among the inputs
    ENTRY_COST = 600        # nanoseconds
    COPY_COST = 2           # of an item

cdef double PATIENCE = 0.005  # seconds between looks at signals and at what the loop read
cdef SotNative NO_NATIVE = NULL
sot_missing = <void *>MISSING

LARGE_PASS_ELEMENTS = LARGE_PASS
SHARED_TEXT = sot_shared_text.decode()
PASS_KINDS = {
    "fills": SOT_FILLS, "updates": SOT_UPDATES, "copies": SOT_COPIES, "reduces": SOT_REDUCES,
    "sums": SOT_SUMS,
}


def operations():
    """The name, kind and C of each, in the order of their codes."""
    cdef const SotOperation *each = sot_operations
    found = []
    while each.name != NULL:
        found.append((each.name.decode(), each.kind.decode(), each.body.decode()))
        each += 1
    return found


def math_function(str name):
    """The address of one of the C library's functions, or None."""
    cdef const SotFunction *each = sot_math_functions
    while each.name != NULL and each.name.decode() != name:
        each += 1
    return <size_t>each.address or None


def lasting(cnp.ndarray array not None):
    """An array in a block is only lent, so this gives a copy of it. Any other stays itself."""
    if cnp.PyArray_FLAGS(array) & cnp.NPY_ARRAY_OWNDATA or cnp.PyArray_BASE(array) != NULL:
        return array
    return cnp.PyArray_NewCopy(array, cnp.NPY_KEEPORDER)


cdef class Service:
    cdef SotPass work
    cdef SotProduct product
    cdef Recipe call, result
    cdef SotRoutine routine
    cdef tuple arrays
    cdef bint is_new
    cdef object owner
    cdef Sharing sharing

    @staticmethod
    def for_sharing(Sharing sharing not None):
        cdef Service service = Service()
        service.sharing = sharing
        return service

    @staticmethod
    def for_pass(Kernel kernel not None, str kind, bint can_warn, bint keeps_target, target):
        cdef Service service = Service()
        service.owner, service.work.kernel = kernel, &kernel.c
        service.work.kind, service.work.can_warn = PASS_KINDS[kind], can_warn
        service.work.keeps_target = keeps_target
        for i, slot in enumerate(target[:13]):
            service.work.target[i] = slot
        return service

    @staticmethod
    def for_product(size_t loop, size_t data, addresses, sizes, strides):
        cdef Service service = Service()
        service.product.loop, service.product.data = <InnerLoop>loop, <void *>data
        service.product.addresses, service.product.sizes = addresses, sizes
        service.product.strides = strides
        return service

    @staticmethod
    def for_routine(size_t address, arrays):
        cdef Service service = Service()
        service.routine, service.arrays = <SotRoutine>address, tuple(arrays[:ROUTINE_ARRAYS])
        return service

    @staticmethod
    def for_call(Recipe call not None, Recipe result, bint is_new):
        """An array that the call gives becomes the block in its recipe's `blocks` slot."""
        cdef Service service = Service()
        service.call, service.result, service.is_new = call, result, is_new
        return service


def pack_steps(list steps not None):
    """A step is its operation, result, label and operands."""
    cdef bytearray program = bytearray(len(steps) * sizeof(SotStep))
    cdef SotStep *step = <SotStep *><char *>program
    for step.operation, step.out, step.label, operands in steps:
        for i, slot in enumerate(operands[:6]):
            step.operands[i] = slot
        step += 1
    return bytes(program)


cdef class Program:
    """Packed steps, with the slots as they start, and a byte for each: whether it is a constant."""

    def __init__(
        self, bytes steps not None, bytes slots not None, bytes constants not None, int handover=-1
    ):
        self.steps, self.slots, self.constants = steps, slots, constants
        self.c.steps, self.c.count = <SotStep *><char *>steps, len(steps) // sizeof(SotStep)
        self.c.handover = handover

    def __dealloc__(self):
        sot_free_code(&self.c)

    @property
    def is_assembled(self):
        return self.c.code != NULL

    def try_out(self, bint as_machine_code):
        """For tests: the exit, the slots and the errors of a run that uses only numbers."""
        cdef Run run
        cdef bytearray slots = bytearray(self.slots)
        if as_machine_code:
            self.assemble()
        run.slots = <Slot *><char *>slots
        sot_begin_run(&run, ALL_BUT_UNDERFLOW, False)
        return self.run(0, &run, &NO_NATIVE), bytes(slots), run.raised(&run) != 0

    cdef void assemble(self) noexcept:
        if not self.has_tried:
            sot_assemble(&self.c, <Slot *><char *>self.slots, self.constants, len(self.constants))
        self.has_tried = True

    cdef int64_t run(self, int32_t start, Run *run, SotNative *native) noexcept:
        return sot_run_program(&self.c, start, run, native)


# What steps.h offers, for the other modules.
cdef void begin_run(Run *run, int watched) noexcept:
    sot_begin_run(run, watched, False)


cdef void clear_errors() noexcept:
    sot_clear_errors()


cdef class Machine(Heat):
    """A loop's program, and the services that it asks for. Its work is counted in turns."""

    def __init__(self, Program program not None, services, bint uses_blocks):
        self.program, self.services, self.uses_blocks = program, tuple(services), uses_blocks
        program.assemble()

    def use_native(self, size_t address):
        self.native, self.is_native = <SotNative>address, True


# Called through this, a function's exception passes `noexcept`.
ctypedef int (*RawEnter)(LoopEntry, PyObject **, PyObject **, int64_t *) noexcept
ctypedef PyObject *(*RawCall)(Recipe, Pantry *) noexcept
ctypedef int (*RawLook)(Context *) noexcept

ctypedef struct Context:
    Pantry pantry
    PyThreadState *released  # set while the GIL is not held
    PyObject *entry
    PyObject **services
    Py_ssize_t service_count
    PyObject **described     # the roots, as the guards take them
    PyObject *errstate       # the token that undoes the one for calls
    int64_t turns, reported, elements, large_elements
    int64_t looks, laps_wanted, calls
    bint counts_laps
    double last_look
    bint is_too_large, keeps_gil, must_yield
    bint writes_shared  # an array that others can reach


cdef inline void hold_gil(Context *context) noexcept:
    if context.released != NULL:
        PyEval_RestoreThread(context.released)
        context.released = NULL


cdef void free_block(Pantry *pantry, int index) noexcept:
    if pantry.run.blocks[index].capacity == IS_A_RESULT:
        decref(pantry.owners[index])
    elif pantry.owners[index] != NULL:
        give_back(pantry.owners[index])
    pantry.owners[index], pantry.run.blocks[index].capacity = NULL, -2


cdef int64_t grow(Run *run, int64_t index, int64_t size) noexcept:
    cdef Pantry *pantry = <Pantry *>run
    if size >> 46:
        return -1
    hold_gil(<Context *>run)
    size = max(size + size // 4, SMALLEST_BLOCK)
    free_block(pantry, index)
    pantry.owners[index] = take(size)
    if pantry.owners[index] == NULL:
        clear_error()
        return -1
    run.blocks[index].data, run.blocks[index].capacity = aligned_data(pantry.owners[index]), size
    return 0


cdef int64_t run_routine(Service service, const Slot *slots) noexcept:
    """This may run without the GIL, so it counts no references."""
    cdef SotArray arrays[ROUTINE_ARRAYS]
    cdef SotCall call
    cdef PyObject *recipe
    cdef int64_t size = 1
    cdef int i, axis, rank
    memset(&call, 0, sizeof(call))
    call.arrays, call.array_count, call.pool = arrays, len(service.arrays), thread_pool()
    for i in range(call.array_count):
        recipe = items_of(<PyObject *>service.arrays)[i]
        arrays[i].data = <char *>slots[(<Recipe>recipe).slot].i
        arrays[i].ndim = rank = (<Recipe>recipe).rank
        arrays[i].itemsize = itemsize_of(<RawDescr *>(<Recipe>recipe).data)
        for axis in range(rank):
            arrays[i].shape[axis] = slots[(<Recipe>recipe).layout[axis]].i
            arrays[i].strides[axis] = slots[(<Recipe>recipe).layout[rank + axis]].i
    for axis in range(arrays[0].ndim):
        size *= arrays[0].shape[axis]
    return -1 if size and service.routine(&call) else size


cdef bint is_unshared(PyObject *array) noexcept:
    """Whether nothing else can reach its memory, as an argument's could be."""
    while is_array(array) and references(array) == 1:
        if cnp.PyArray_FLAGS(<cnp.ndarray>array) & cnp.NPY_ARRAY_OWNDATA:
            return True
        array = cnp.PyArray_BASE(<cnp.ndarray>array)
        if array == NULL:
            break
    return False


cdef object call_recipe(Recipe call, Pantry *pantry):
    cdef PyObject *args[MAX_ARGS]
    cdef Py_ssize_t count = 0
    if len(call.parts) > MAX_ARGS:
        return call.make(pantry, None)
    try:
        for part in call.parts:
            arg = (<Recipe>part).make(pantry, None)
            args[count] = new_ref(<PyObject *>arg)
            count += 1
        return PyObject_Vectorcall(call.data, args, count, NULL)
    finally:
        while count:
            count -= 1
            decref(args[count])


cdef inline void restore_errstate(Context *context) noexcept:
    if context.errstate != NULL:
        stop_raising(context.errstate)
        context.errstate = NULL


cdef int64_t call_out(Context *context, Service service) noexcept:
    """With no frame to blame NumPy must not warn: let it raise, and Python try again."""
    cdef Pantry *pantry = &context.pantry
    cdef int index = 0
    if context.errstate == NULL and service.result is not None:
        context.errstate = start_raising()
    cdef PyObject *made = (<RawCall>call_recipe)(service.call, pantry)
    if made == NULL:
        forget_error()
        return -1
    result = <object>made
    decref(made)
    if service.result is None:
        return 0
    if not service.result.read(<PyObject *>result, pantry.run.slots):
        return -1
    if not is_array(<PyObject *>result):
        return 0
    sot_clear_errors()
    if service.is_new and not is_unshared(<PyObject *>result):
        return -1
    while not pantry.run.slots[service.result.blocks].i >> index & 1:
        index += 1
    free_block(pantry, index)
    pantry.owners[index] = new_ref(<PyObject *>result)
    pantry.run.blocks[index].capacity = IS_A_RESULT
    return cnp.PyArray_SIZE(result)


include "sharing.pxi"


cdef int64_t serve(Run *run, int64_t number) noexcept:
    cdef Context *context = <Context *>run
    cdef PyObject *service = context.services[number]
    cdef int64_t elements
    if (<Service>service).sharing is not None:
        return offer_turns(context, <PyObject *>(<Service>service).sharing)
    if (<Service>service).work.kernel != NULL:
        elements = sot_run_pass(&(<Service>service).work, run, kernel_runner())
        context.elements += elements
        context.large_elements += elements if elements > LARGE_PASS else 0
    elif (<Service>service).product.loop != NULL:
        elements = sot_run_product(&(<Service>service).product, run)
    elif (<Service>service).routine != NULL:
        elements = run_routine(<Service>service, run.slots)
    else:
        hold_gil(context)
        elements = call_out(context, <Service>service)
        if elements >= 0 and (<Service>service).result is not None:
            context.calls += 1
            context.elements += elements
            elements += CALL_FUEL * 4
    return -1 if elements < 0 else SERVICE_FUEL + elements // 4


cdef int64_t poll(Run *run, int64_t fuel) noexcept:
    cdef Context *context = <Context *>run
    cdef double now = sot_seconds()
    cdef int may
    cdef Py_ssize_t i
    for i in range(context.service_count):
        if (<Service>context.services[i]).sharing is not None:
            sot_hasten_sharing(&(<Service>context.services[i]).sharing.c, run.slots, now)
    context.turns += FUEL - fuel
    if context.large_elements > 3 * context.turns:  # three quarters of its work
        context.is_too_large = True
        return -1
    if races.is_curious and context.laps_wanted:  # so that even one long run is timed both ways
        if not context.counts_laps and context.laps_wanted <= context.turns:
            return -1
        run.is_over = context.laps_wanted <= run.laps
    if not context.last_look:
        context.last_look = now - 0.9 * PATIENCE
    if now - context.last_look > PATIENCE:
        hold_gil(context)
        may = (<RawLook>may_go_on)(context)
        if may < 0:
            postpone_error(thread_context())
        if may <= 0:
            return -1
        context.looks += 1
        run.is_over |= 0 < context.laps_wanted <= run.laps and context.looks > LOOKS_BEFORE_A_STOP
        sot_clear_errors()
        if not context.keeps_gil:
            context.released = PyEval_SaveThread()
        context.last_look = sot_seconds()
    return FUEL


cdef int may_go_on(Context *context) except -1:
    """Signal handlers run once the loop has been left, and so do threads if it has variables."""
    cdef LoopEntry entry = <LoopEntry>context.entry
    restore_errstate(context)
    if has_news(thread_context()):
        return False
    if not is_alone():
        context.must_yield = entry.has_variables
        if context.must_yield:
            return False
        if context.keeps_gil:
            PyEval_RestoreThread(PyEval_SaveThread())
    entry.add_work(context)
    return entry.still_holds(context)


cdef bint have_equal_items(cnp.ndarray a, cnp.ndarray b) noexcept:
    return a.shape[0] == b.shape[0] and not memcmp(a.data, b.data, cnp.PyArray_NBYTES(a))


cdef bint may_overlap_itself(RawArray *array) noexcept:
    """Whether some stride is too short to step over all that the shorter ones reach."""
    cdef Py_ssize_t reach, step
    cdef int axis, other
    for axis in range(array.nd):
        reach, step = itemsize_of(array.descr), abs(array.strides[axis])
        for other in range(array.nd):
            if abs(array.strides[other]) < step + (other < axis):
                reach += (array.dimensions[other] - 1) * abs(array.strides[other])
        if array.dimensions[axis] > 1 and 0 < step < reach:
            return True
    return False


@cython.final
cdef class LoopEntry(Entry):
    """`inner` checks the guards and gives the inputs, of which `readers` put some into slots.

    `copies` are the inputs that the guards make of sequences, and `written` those that the loop may
    write to. If it `has_variables`, it keeps attributes, globals or cells in its slots. `counter`
    has the slots of a `for` loop's first and current turn; without it the loop counts its laps.
    An exit is a recipe for writes and then a state, and what leaving by it costs. Exit 0 is a
    miss, and exit 1 declines.
    `iterator` is the index of the root that the loop goes through, or 0. Without a `loop` the
    entry only recognises what cannot be captured.
    """

    cdef readonly Entry inner
    cdef readonly Machine loop
    cdef public Entry blocks  # which then run the loop, unless they have been given up
    cdef tuple readers, copies, written, ways_out, counter
    cdef bint has_variables, makes_calls
    cdef Py_ssize_t count, iterator
    cdef int64_t too_large_from  # the inputs' size

    def __init__(
        self, Entry inner not None, count, iterator, Machine loop, readers=(), copies=(), exits=(),
        written=(), bint has_variables=False, bint makes_calls=False, counter=(),
    ):
        self.inner, self.loop, self.readers = inner, loop, tuple(readers)
        self.copies, self.written = tuple(copies), tuple(written)
        self.has_variables, self.makes_calls = has_variables, makes_calls
        self.counter = tuple(counter)
        self.ways_out, self.count, self.iterator = tuple(exits), count, iterator
        self.too_large_from = 1 << 62
        if loop is not None:
            inner.plan = Plan([])  # so that it counts as a graph that ran

    cdef int add_work(self, Context *context) except -1:
        cdef Machine loop = self.loop
        if loop.native == NULL and may_run_native():
            loop.work += context.turns - context.reported
            context.reported = context.turns
            if loop.work >= loop.next_look:
                warm(loop)
        return 0

    cdef bint still_holds(self, Context *context) except -1:
        cdef PyObject *fresh = NULL
        cdef int64_t unused = 0
        cdef bint holds
        self.inner.is_counted = False
        holds = self.inner.run(context.described, &fresh, &unused) == RETURNED
        self.inner.is_counted = True
        for index, _ in self.readers if holds else ():
            now, before = (<tuple>fresh)[index], (<tuple>context.pantry.inputs)[index]
            if index in self.copies:
                holds &= have_equal_items(now, before)
            else:
                holds &= now is before or not is_array(<PyObject *>now) and now == before
        decref(fresh)
        return holds

    cdef Outcome run(self, PyObject **roots, PyObject **result, int64_t *gain) noexcept:
        cdef int outcome = (<RawEnter>enter)(self, roots, result, gain)
        if outcome == DECLINED and self.blocks is not None:
            outcome = self.blocks.run(roots, result, gain)
            outcome = DECLINED if outcome == MISSED else outcome
        return RAISED if outcome < 0 else <Outcome>outcome


cdef inline list new_list_of(PyObject **items, Py_ssize_t count):
    cdef list made = PyList_New(count)
    for i in range(count):
        items_of(<PyObject *>made)[i] = new_ref(items[i])
    return made


cdef int enter(LoopEntry entry, PyObject **roots, PyObject **result, int64_t *gain) except -1:
    cdef Context context
    cdef Py_ssize_t i
    cdef PyObject *inputs = NULL
    cdef Outcome outcome
    cdef list described = new_list_of(roots, entry.count)
    if entry.iterator:
        description = None
        if references(roots[entry.iterator]) == 2:  # as `describe_iterator` requires
            description = describe_range(<object>roots[entry.iterator])
        described[entry.iterator] = description or describe_iterator(described, entry.iterator)
    outcome = entry.inner.run(items_of(<PyObject *>described), &inputs, gain)
    if outcome != RETURNED:
        return -1 if outcome == RAISED else outcome
    cdef int blocks = BLOCKS if entry.loop.uses_blocks else 0
    memset(&context.released, 0, <char *>(&context + 1) - <char *>&context.released)
    context.entry, context.described = <PyObject *>entry, items_of(<PyObject *>described)
    context.pantry.roots, context.pantry.inputs = roots, inputs
    context.pantry.run.slots = <Slot *>PyMem_Malloc(len(entry.loop.program.slots))
    for i in range(blocks):
        context.pantry.owners[i], context.pantry.run.blocks[i].capacity = NULL, -2
    try:
        return DECLINED if context.pantry.run.slots == NULL else turn(entry, &context, result, gain)
    finally:
        for i in range(blocks):
            if context.pantry.owners[i] != NULL:
                free_block(&context.pantry, i)
        PyMem_Free(context.pantry.run.slots)
        decref(inputs)


cdef int turn(LoopEntry entry, Context *context, PyObject **result, int64_t *gain) except -1:
    cdef Machine loop = entry.loop
    cdef Run *run = &context.pantry.run
    cdef PyObject *value
    cdef Py_ssize_t index
    cdef int64_t size = 0, number, cost, began
    cdef Recipe recipe
    cdef dict arrays = None
    cdef PyObject *mapping = NULL
    memcpy(run.slots, <char *>loop.program.slots, len(loop.program.slots))
    for index, recipe in entry.readers:
        value = items_of(context.pantry.inputs)[index]
        if not recipe.read(value, run.slots):
            return MISSED
        if is_array(value):
            size += cnp.PyArray_SIZE(<object>value)
            if entry.written and mapping_of(value) not in (NULL, mapping):
                if mapping != NULL:  # the two may be one memory, which no address would show
                    return DECLINED
                mapping = mapping_of(value)
    for index in entry.written:
        value = items_of(context.pantry.inputs)[index]
        if not cnp.PyArray_ISONESEGMENT(<cnp.ndarray>value):
            if may_overlap_itself(<RawArray *>value):
                return DECLINED
        # In Python no other thread comes between the read and the write of `counts[i] += 1`.
        context.writes_shared |= references(value) > OWN_REFERENCES or not cnp.PyArray_CHKFLAGS(
            <cnp.ndarray>value, cnp.NPY_ARRAY_OWNDATA)
    context.keeps_gil = entry.has_variables or context.writes_shared
    for index in entry.copies:
        gain[0] -= COPY_COST * len((<tuple>context.pantry.inputs)[index])
    if size >= entry.too_large_from:
        return DECLINED
    run.laps = run.is_over = 0
    context.laps_wanted = thread_context().turns_wanted * (entry.makes_calls or races.is_curious)
    context.counts_laps = not entry.counter
    run.fuel, run.poll, run.serve, run.grow = FUEL, poll, serve, grow
    if races.is_curious and 0 < context.laps_wanted < SAMPLE_FUEL:
        run.fuel, context.turns = SAMPLE_FUEL, SAMPLE_FUEL - FUEL
    context.services = items_of(<PyObject *>loop.services)
    context.service_count = len(loop.services)
    for index in range(context.service_count):
        if (<Service>context.services[index]).sharing is not None:
            sot_begin_sharing(&(<Service>context.services[index]).sharing.c, run.slots)
    sot_begin_run(run, watched_errors(), loop.uses_blocks and errors_may_raise())
    began = start_clock()
    number = sot_run_program(
        &loop.program.c, 0, run,
        &loop.native if may_run_native() and not run.watched & UNDERFLOW else &NO_NATIVE,
    )
    hold_gil(context)
    restore_errstate(context)
    if began:
        entry.inner.plan_ns += lap(&began)
    if number < 2:
        return DECLINED if number else MISSED
    if context.is_too_large:
        entry.too_large_from = size // 2
    context.turns += FUEL - run.fuel
    recipe, cost = entry.ways_out[number]
    size = context.turns - context.elements // 4 - context.calls * (CALL_FUEL + SERVICE_FUEL)
    gain[0] += loop.turn_gain * size - ENTRY_COST - cost
    if entry.counter:
        run.laps = run.slots[entry.counter[1]].i - run.slots[entry.counter[0]].i + 1
    thread_context().turns_taken = max(run.laps, 1)
    thread_context().region_can_stop = (
        context.turns >= SAMPLE_FUEL if races.is_curious
        else context.looks > LOOKS_BEFORE_A_STOP and entry.makes_calls
    )
    if loop.uses_blocks:
        arrays = {}
        recipe.make_owners(&context.pantry, arrays)
    state = (<list>recipe.make(&context.pantry, arrays)).pop()
    try:
        entry.add_work(context)
    except BaseException as error:  # an interruption, which must find the loop's work done
        PyErr_SetObject(type(error), error)
        postpone_error(thread_context())
    if context.must_yield:
        PyEval_RestoreThread(PyEval_SaveThread())
    result[0] = new_ref(<PyObject *>state)
    return CONTINUES
