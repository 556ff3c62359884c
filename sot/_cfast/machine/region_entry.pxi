# The part of `machine.pyx` that enters a region, polls while it runs, and leaves it.

# Called through these, a function's exception passes `noexcept`.
ctypedef int (*RawEnter)(LoopEntry, PyObject **, PyObject **, int64_t *) noexcept
ctypedef int (*RawLook)(Context *) noexcept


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
    number = loop.run(run)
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
