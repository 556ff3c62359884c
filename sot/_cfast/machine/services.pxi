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

MAX_OPERANDS, MAX_FRAMES = MOST_OPERANDS, MOST_FRAMES

ctypedef int (*RawDeliver)(ThreadContext *) noexcept


cdef class Service:
    cdef int64_t run(self, Activation activation) noexcept:
        """Gives a negative number on failure."""
        return -1


@cython.final
cdef class PythonCall(Service):
    """Calls `function` with what is in some cells, and puts the result into another.

    Without a function it calls the first operand, by way of `site` if that has this `code`. `next`
    gives MISSING at the end. Each of the `frames` is a code, its first cell, its position, and
    whether its locals are there. No code is kept alive.
    """

    cdef object function
    cdef tuple keywords
    cdef Site site
    cdef PyObject *code
    cdef int operands[MOST_OPERANDS]
    cdef SotShadow shadows[MOST_FRAMES]
    cdef int count, depth, result
    cdef Py_ssize_t shadow_bytes
    cdef bint is_next, takes_truth
    cdef readonly int64_t calls, python_ns

    def __init__(
        self, function, operands, tuple keywords, int result, frames, bint takes_truth=False,
        Site site=None, code=None,
    ):
        if len(operands) > MOST_OPERANDS or len(frames) > MOST_FRAMES:
            raise ValueError("a call has too many operands or frames")
        self.function, self.keywords, self.result = function, keywords, result
        self.is_next, self.takes_truth = function is next, takes_truth
        self.site, self.code = site, <PyObject *>code
        for self.operands[self.count] in operands:
            self.count += 1
        for code, cell, position, has_locals in frames:
            self.shadows[self.depth] = SotShadow(<PyObject *>code, cell, position, has_locals)
            self.depth += 1
            self.shadow_bytes += sot_shadow_bytes(code)

    cdef int64_t run(self, Activation activation) noexcept:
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
            result = PythonCall.call(self, cells)
        if result != NULL and self.depth and PyErr_CheckSignals() < 0:
            decref(result)
            result = NULL
        context.resumed_depth -= 1
        context.is_busy = context.holds_signals = True
        if result == NULL:
            sot_keep_error(run)
        sot_pop_shadows(depth)
        self.calls += 1
        if began:
            self.python_ns += lap(&began)
        after_python(run)
        put(run, self.result, result)
        return -1 if result == NULL else 0

    cdef inline PyObject *call(self, PyObject **cells) noexcept:
        cdef PyObject *room[MOST_OPERANDS + 2]
        cdef PyObject **args = room + 1
        cdef PyObject *result
        cdef int i, count = self.count + 1
        args[0] = <PyObject *>self.function
        for i in range(self.count):
            args[i + 1] = cells[self.operands[i]]
        if self.function is None:
            args, count = args + 1, count - 1
        if self.is_next:
            result = next_or_null(args[1])
            if result == NULL and (not error_occurred() or PyErr_ExceptionMatches(StopIteration)):
                PyErr_Clear()
                return new_ref(<PyObject *>runtime.missing)
            return result
        if self.site is not None and PyFunction_Check(args[0]) and (
            PyFunction_GET_CODE(args[0]) == self.code
        ):
            result = call_at(self.site, args, count)
        elif self.keywords:
            result = PyObject_Vectorcall(
                args[0], args + 1, count - 1 - len(self.keywords), <PyObject *>self.keywords)
        else:
            result = PyObject_Vectorcall(
                args[0], args + 1, count - 1 | PY_VECTORCALL_ARGUMENTS_OFFSET, NULL)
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
    if (<Service>service).run(<Activation>activation) < 0:
        return -1
    cdef long tick = sot_tick()
    if tick == (<Activation>activation).last_tick:
        return 0
    (<Activation>activation).last_tick, (<SotState *>run).has_allocated = tick, True
    return UNIT_FUEL
