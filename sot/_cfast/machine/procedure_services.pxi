# The part of `procedure.pyx` that does what `serve` asks for: it calls Python, or runs a plan.

cdef extern from "Python.h":
    """
    #define next_or_null(iterator) (Py_TYPE(iterator)->tp_iternext(iterator))
    #ifdef CLOCK_MONOTONIC_COARSE
    #define SOT_TICKS CLOCK_MONOTONIC_COARSE
    #else
    #define SOT_TICKS CLOCK_MONOTONIC
    #endif
    static inline long sot_tick(void) {
        struct timespec time;
        clock_gettime(SOT_TICKS, &time);
        return time.tv_nsec >> 22;
    }
    """
    long sot_tick()
    Py_ssize_t references "Py_REFCNT"(PyObject *value)
    PyObject *next_or_null(PyObject *iterator)
    PyObject *PyObject_Vectorcall(PyObject *callee, PyObject **args, size_t count, PyObject *names)
    const size_t PY_VECTORCALL_ARGUMENTS_OFFSET
    PyObject *PyFunction_GET_CODE(PyObject *function)
    PyObject *PyFunction_GET_DEFAULTS(PyObject *function)
    bint PyFunction_Check(PyObject *value)
    bint PyErr_ExceptionMatches(object kind)
    void PyErr_Clear()
    void PyErr_SetObject(object kind, object value)
    bint PyGC_Disable()
    bint PyGC_Enable()
    int PyErr_CheckSignals()
    int PyObject_IsTrue(PyObject *value)
    PyObject *PyBool_FromLong(long value)

cdef extern from "c/procedure/shadows.h":
    ctypedef struct SotShadow:
        PyObject *code
        int cell, position, has_locals
    size_t sot_shadow_bytes(object code)
    void sot_push_shadows(
        const SotShadow *shadows, int count, PyObject **cells, PyObject *missing, char *memory)
    void sot_pop_shadows(int count)

cdef enum:
    MOST_OPERANDS = 32
    MOST_FRAMES = 16
    BRIEF = 1

MAX_OPERANDS, MAX_FRAMES = MOST_OPERANDS, MOST_FRAMES

cdef tuple PLAIN_ITERATORS = tuple([
    type(iter(each)) for each in (
        {}.items(), {}, {}.values(), set(), [], reversed([]), (), range(0), deque(),
        itertools.product(), itertools.combinations((), 0), itertools.permutations(()),
    )
])
SIMPLE_ITERATORS = PLAIN_ITERATORS

ctypedef int (*RawDeliver)(ThreadContext *) noexcept


cdef inline PyObject *advance(PyObject *iterator) noexcept:
    cdef PyObject *item = next_or_null(iterator)
    if item == NULL and (not error_occurred() or PyErr_ExceptionMatches(StopIteration)):
        PyErr_Clear()
        return new_ref(<PyObject *>runtime.missing)
    return item


cdef inline bint is_plain_iterator(PyObject *iterator) noexcept:
    """Whether its next item takes no Python code, which might look at the frames."""
    cdef Py_ssize_t i
    for i in range(len(PLAIN_ITERATORS)):
        if type_of(iterator) == items_of(<PyObject *>PLAIN_ITERATORS)[i]:
            return True
    return False


cdef class Service:
    cdef int64_t run(self, Activation activation) noexcept:
        """Gives a negative number on failure, and BRIEF if it has surely been that."""
        return -1


@cython.final
cdef class Callee:
    """Calls a function that has this `code` by way of its site, and does not keep the code alive.

    `order` has, for each parameter, the index of its argument, or -1 for its default.
    """

    cdef Site site
    cdef PyObject *code
    cdef int order[MOST_OPERANDS]
    cdef int count

    def __init__(self, Site site not None, code, order):
        self.site, self.code = site, <PyObject *>code
        for self.order[self.count] in order[:MOST_OPERANDS]:
            self.count += 1

    cdef bint call(self, PyObject **args, PyObject **result) noexcept:
        """Gives whether it could."""
        cdef PyObject *roots[1 + MOST_OPERANDS]
        cdef PyObject *defaults
        cdef int i, from_end
        if not PyFunction_Check(args[0]) or PyFunction_GET_CODE(args[0]) != self.code:
            return False
        roots[0], defaults = args[0], PyFunction_GET_DEFAULTS(args[0])
        for i in range(self.count):
            from_end = self.count - i
            if self.order[i] >= 0:
                roots[1 + i] = args[1 + self.order[i]]
            elif defaults == NULL or size_of(defaults) < from_end:
                return False
            else:
                roots[1 + i] = items_of(defaults)[size_of(defaults) - from_end]
        if defaults != NULL:
            new_ref(defaults)
        result[0] = call_at(self.site, roots, 1 + self.count)
        decref(defaults)
        return True


@cython.final
cdef class PythonCall(Service):
    """Calls `function` with what is in some cells, and puts the result into another.

    Without a function it calls the first operand, which may be the `callee`, or a random draw.
    `next` gives MISSING at the end. Each of the `frames` is a code, its first cell, its position,
    and whether its locals are there. No code is kept alive.
    """

    cdef object function
    cdef tuple keywords
    cdef Callee callee
    cdef int operands[MOST_OPERANDS]
    cdef SotShadow shadows[MOST_FRAMES]
    cdef int count, depth, result
    cdef Py_ssize_t shadow_bytes
    cdef bint is_next, takes_truth, is_draw
    cdef readonly int64_t calls, python_ns

    def __init__(
        self, function, operands, tuple keywords, int result, frames, bint takes_truth=False,
        Callee callee=None, bint is_draw=False,
    ):
        if len(operands) > MOST_OPERANDS or len(frames) > MOST_FRAMES:
            raise ValueError("a call has too many operands or frames")
        self.function, self.keywords, self.result = function, keywords, result
        self.is_next, self.takes_truth = function is next, takes_truth
        self.callee, self.is_draw = callee, is_draw
        for self.operands[self.count] in operands:
            self.count += 1
        for code, cell, position, has_locals in frames:
            self.shadows[self.depth] = SotShadow(<PyObject *>code, cell, position, has_locals)
            self.depth += 1
            self.shadow_bytes += sot_shadow_bytes(code)

    cdef int64_t run(self, Activation activation) noexcept:
        cdef Run *run = &activation.state.run
        cdef PyObject *room[MOST_OPERANDS + 2]
        cdef PyObject **args = room + 2
        cdef PyObject *result
        cdef int i
        for i in range(self.count):
            args[i] = <PyObject *>run.cells[self.operands[i]]
        self.calls += 1
        if self.is_draw:
            result = try_to_draw(args, self.count, self.keywords)
            if result != NULL:
                put(run, self.result, result)
                return BRIEF
            run.is_stale = True  # optimised code has counted on a draw
        if self.is_next and is_plain_iterator(args[0]):
            result = advance(args[0])
            if result == NULL:
                sot_keep_error(run)
            put(run, self.result, result)
            return -1 if result == NULL else BRIEF
        return PythonCall.run_under_frames(self, activation, args)

    cdef int64_t run_under_frames(self, Activation activation, PyObject **args) noexcept:
        cdef Run *run = &activation.state.run
        cdef PyObject **cells = <PyObject **>run.cells
        cdef ThreadContext *context = thread_context()
        cdef PyObject *result = NULL
        cdef int i, depth = self.depth
        cdef int64_t began = start_clock()
        if activation.shadow_bytes < self.shadow_bytes:
            PyMem_Free(activation.shadows)
            activation.shadows = <char *>PyMem_Malloc(self.shadow_bytes)
            activation.shadow_bytes = self.shadow_bytes if activation.shadows != NULL else 0
        for i in range(self.depth):
            if PyFunction_GET_CODE(cells[self.shadows[i].cell]) != self.shadows[i].code:
                depth = 0
        depth *= activation.shadows != NULL
        sot_push_shadows(
            self.shadows, depth, cells, <PyObject *>runtime.missing, activation.shadows)
        context.is_busy = context.holds_signals = False
        context.resumed_depth += 1
        if context.waiting == NULL or (<RawDeliver>deliver)(context) == 0:
            result = PythonCall.call(self, args)
        if result != NULL and self.depth and PyErr_CheckSignals() < 0:
            decref(result)
            result = NULL
        context.resumed_depth -= 1
        context.is_busy = context.holds_signals = True
        if result == NULL:
            sot_keep_error(run)
        sot_pop_shadows(depth)
        if began:
            self.python_ns += lap(&began)
        after_python(run)
        put(run, self.result, result)
        return -1 if result == NULL else 0

    cdef inline PyObject *call(self, PyObject **args) noexcept:
        """There is room for two more before `args`."""
        cdef PyObject *result
        cdef int i, count = self.count
        if self.is_next:
            return advance(args[0])
        if self.function is not None:
            args, count = args - 1, count + 1
            args[0] = <PyObject *>self.function
        if self.callee is None or not Callee.call(self.callee, args, &result):
            result = PyObject_Vectorcall(
                args[0], args + 1, count - 1 - len(self.keywords) | PY_VECTORCALL_ARGUMENTS_OFFSET,
                <PyObject *>self.keywords if self.keywords else NULL)
        if result == NULL or not self.takes_truth:
            return result
        i = PyObject_IsTrue(result)
        decref(result)
        return NULL if i < 0 else PyBool_FromLong(i)


@cython.final
cdef class PlanCall(Service):
    """Runs the plan of an entry that has no guards, and puts what it gives into a cell.

    `objects` and `ints` are pairs: a register of the entry's, and the slot that has its value.
    """

    cdef Entry entry
    cdef bytes objects, ints
    cdef int result
    cdef bint runs_python

    def __init__(
        self, Entry entry not None, bytes objects, bytes ints, int result, bint runs_python
    ):
        self.runs_python = runs_python
        self.entry, self.objects, self.ints, self.result = entry, objects, ints, result

    cdef int64_t run(self, Activation activation) noexcept:
        cdef Run *run = &activation.state.run
        cdef PyObject *result = NULL
        cdef bint is_quiet = not self.runs_python and is_alone(), has_warned = False
        cdef bint was_collecting = is_quiet and PyGC_Disable()
        cdef Outcome outcome = self.entry.run_given(
            self.objects, self.ints, <int64_t *>run.slots, &result, &has_warned)
        if was_collecting:
            PyGC_Enable()
        run.is_stale |= has_warned or not is_quiet
        if outcome == RAISED:
            sot_keep_error(run)
            activation.is_raising = True
        if outcome != RETURNED:
            return -1
        put(run, self.result, result)
        return 0


cdef int64_t serve(Run *run, int64_t number) noexcept:
    """A service may take any time, so it uses up all the fuel if the clock has ticked."""
    cdef void *activation = (<SotState *>run).activation
    cdef PyObject *service = items_of((<Activation>activation).services)[number]
    cdef int64_t outcome = (<Service>service).run(<Activation>activation)
    if outcome:
        (<SotState *>run).has_allocated = True
        return outcome
    cdef long tick = sot_tick()
    if tick == (<Activation>activation).last_tick:
        return 0
    (<Activation>activation).last_tick, (<SotState *>run).has_allocated = tick, True
    return UNIT_FUEL
