"""Runs a procedure: a register program that grows by a block whenever a run comes to a stub.

The program is the *baseline*. A hot loop of it also has a `Unit`, which is optimised and may be
native. A unit leaves to the baseline, and only the baseline leaves to Python.
"""
cimport cython
from cpython.bytes cimport PyBytes_AS_STRING
from cpython.mem cimport PyMem_Free, PyMem_Malloc, PyMem_Realloc
from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, int64_t
from libc.string cimport memcpy, memset

from ..clock cimport lap, now
from ..frames cimport budget, races
from ..frames.dispatch cimport Resume, call_at
from ..frames.hook cimport ThreadContext, must_run_plain, thread_context
from ..frames.observers cimport deliver, forget_error, has_news, is_alone, postpone_error
from ..frames.runner cimport CONTINUES, DECLINED, MISSED, POSTPONED, RAISED, RETURNED, Outcome
from ..frames.site cimport Site, grow, may_grow, prepare
from ..kernels.draws cimport try_to_draw
from ..raw cimport decref, error_occurred, items_of, new_ref, size_of, type_of
from .entry cimport Entry, count_run, start_clock
from .fperrors cimport watched_errors
from .guards cimport holds
from .machine cimport Machine, Program, SotNative, SotStep, begin_run, clear_errors
from .native cimport may_run_native, warm
from .ranges cimport describe_range
from .recipes cimport Run, Runtime, Slot

import itertools
from collections import deque

import numpy as np

from ..frames.dispatch import Throw
from ..._missing import MISSING
from .recipes import describe_iterator


cdef extern from "c/untraced.h":
    pass

cdef extern from "Python.h":
    void *PyEval_SaveThread()
    void PyEval_RestoreThread(void *state)

cdef extern from "c/procedure/objects.h":
    ctypedef struct SotState:
        Run run
        void *activation
        PyObject *error
        bint has_allocated
    int sot_init_runtime(
        Runtime *runtime, object missing, void (*after_python)(Run *) noexcept,
        void (*forget_error)() noexcept) except -1
    void sot_keep_error(Run *run)
    unsigned sot_class_version(object cls)
    bint sot_manages_attributes(object cls)
    object sot_copy_attributes(object instance)
    void *sot_find_attribute(object cls, object name, int64_t *index)
    void *put(Run *run, int64_t cell, void *value)

cdef extern from "c/procedure/keys.h":
    int sot_search_dict(object table, object key, PyObject **value)
    int sot_search_set(object members, object key)
    bint sot_hashes_agree()

cdef enum:
    EAGER_FUEL = 2
    EAGER_HEAT = 50000
    USUAL_FUEL = 509  # turns between polls; a prime, so that nested loops get their shares
    UNIT_FUEL = 4096
    PATIENCE = 4000000  # nanoseconds between looks at signals, threads and garbage
    LOOKS_BEFORE_A_STOP = 2  # for a race's sake
    TURN_GAIN = 100  # nanoseconds, a guess
    MISS_WEIGHT = 16  # a run that ends at a block that cannot be paid for undoes so many others
    MOST_MISSES = 4 * MISS_WEIGHT
    TURNS_FOR_A_LAP = 4  # of inner loops, which may gain even in a run that ends so
    STEP_PRICE = 25000  # nanoseconds, to optimise one
    HOT_TURNS = 100000  # in which a loop has run for about as long as that takes
    STEADY_RUNS = 8  # machine code is written for the whole program, so not after each new block
    SCRATCH_WORDS = 512
    RESULT = 0  # the cell for what a run ends with

cpdef enum StubKind:
    MISS     # no block is there yet for these values
    POLL     # a loop's turn has used up the fuel
    ENTER    # a loop has a unit
    LEAVE    # Python goes on from the stub's context
    THROW    # the same, and raises the error there
    RETURN   # these two end the run
    HAND_OVER

PRICE_OF_A_STEP, TURNS_UNTIL_HOT = STEP_PRICE, HOT_TURNS
CAN_HASH_INTS = sot_hashes_agree()
SEQUENCES = (list, tuple, str, bytes, np.ndarray)

cdef Runtime runtime
cdef int baseline_fuel = USUAL_FUEL
cdef SotNative NO_NATIVE = NULL


cdef void after_python(Run *run) noexcept:
    cdef int watched = watched_errors()
    run.is_stale |= watched != run.watched
    run.watched = watched


sot_init_runtime(&runtime, MISSING, after_python, forget_error)
runtime.holds = holds


cdef object checked(cls):
    if not isinstance(cls, type):
        raise TypeError("a class is needed")
    return cls


def poll_eagerly(bint is_eager):
    """Have every loop get hot within a few turns. It is for tests."""
    global baseline_fuel
    baseline_fuel = EAGER_FUEL if is_eager else USUAL_FUEL


def polls_eagerly():
    return baseline_fuel == EAGER_FUEL


def is_found_simply(container, key):
    """Whether searching a dict or a set for this key meets none that the user's code compares."""
    cdef PyObject *value
    if isinstance(container, dict):
        return sot_search_dict(container, key, &value) >= 0
    return isinstance(container, (set, frozenset)) and sot_search_set(container, key) >= 0


def class_version(cls):
    return sot_class_version(checked(cls))


def manages_attributes(cls):
    return sot_manages_attributes(checked(cls))


def copy_attributes(instance):
    return sot_copy_attributes(instance)


def find_attribute(cls, str name not None):
    """The last two operands of the operation `attribute`."""
    cdef int64_t index = 0
    cdef size_t keys = <size_t>sot_find_attribute(checked(cls), name, &index)
    return keys, index


cdef class Stub:
    """What a `leave` of the baseline stands for. Places in the program are numbers of steps."""

    cdef public StubKind kind
    cdef public int start   # of the code of its context
    cdef public int target  # where a run goes on, or -1
    cdef public int exit    # where a run leaves for Python, or -1 until that code is made
    cdef public int64_t heat, next_look  # in turns
    cdef public int64_t price  # nanoseconds, of its unit, once that is known
    cdef public Unit unit
    cdef public Stub top  # for one that enters: the one that polls, which has the unit

    def __cinit__(self):
        self.target = self.exit = -1


cdef class Unit(Machine):
    """`inputs` and each of `exits` are pairs of slots: the unit's, then the baseline's."""

    cdef bytes inputs
    cdef tuple exits
    cdef Slot *spare
    cdef public bint is_flat  # whether it has no loop inside its own
    cdef public int64_t misses, most_misses

    def connect(self, bytes inputs not None, exits):
        """An exit is its pairs, its step in the baseline, and whether taking it is a miss."""
        self.inputs, self.exits = inputs, tuple([UnitExit(*each) for each in exits])

    def missed_exits(self):
        return [(<UnitExit>each).misses for each in self.exits]

    def __dealloc__(self):
        PyMem_Free(self.spare)


@cython.final
cdef class UnitExit:
    cdef bytes pairs
    cdef int step
    cdef bint is_miss
    cdef int64_t misses

    def __init__(self, bytes pairs not None, int step, bint is_miss):
        self.pairs, self.step, self.is_miss = pairs, step, is_miss


@cython.final
cdef class Activation:
    """The memory of one run. It is used again, so its constants need no copying."""

    cdef SotState state
    cdef Slot *slots
    cdef Py_ssize_t slot_bytes, cell_count, shadow_bytes
    cdef char *shadows
    cdef double scratch[SCRATCH_WORDS]
    cdef Program program
    cdef PyObject *services  # a list or a tuple
    cdef Unit unit
    cdef Activation next_spare
    cdef int64_t turns, looks, last_look, laps_wanted, last_tick
    cdef bint is_raising

    def __dealloc__(self):
        PyMem_Free(self.slots)
        PyMem_Free(self.state.run.cells)
        PyMem_Free(self.shadows)

    def cell(self, Py_ssize_t index):
        cdef void *value = self.state.run.cells[index] if 0 <= index < self.cell_count else NULL
        return MISSING if value == NULL else <object>value

    def slot(self, Py_ssize_t index):
        if not 0 <= index * <Py_ssize_t>sizeof(Slot) < self.slot_bytes:
            raise IndexError("there is no such slot")
        return (<char *>(self.slots + index))[:sizeof(Slot)]

    cdef int follow(self, Driver driver) except -1:
        """Catch up with the program, which may have grown."""
        if self.program is driver.program:
            return 0
        cdef Py_ssize_t size = len(driver.program.slots), known = self.cell_count
        self.slots = <Slot *>resized(self.slots, size)
        memcpy(<char *>self.slots + self.slot_bytes, <char *>driver.program.slots + self.slot_bytes,
               size - self.slot_bytes)
        self.slot_bytes = size
        self.state.run.cells = <void **>resized(self.state.run.cells, driver.cells * sizeof(void *))
        memset(self.state.run.cells + known, 0, (driver.cells - known) * sizeof(void *))
        self.cell_count, self.program = driver.cells, driver.program
        return 0


cdef void *resized(void *memory, Py_ssize_t size) except NULL:
    memory = PyMem_Realloc(memory, size or 1)
    if memory == NULL:
        raise MemoryError
    return memory


include "procedure_services.pxi"


cdef int64_t baseline_poll(Run *run, int64_t fuel) noexcept:
    return -1


cdef int64_t unit_poll(Run *run, int64_t fuel) noexcept:
    """What a look does could change what the unit has read, so it is left for that."""
    cdef Activation activation = <Activation>(<SotState *>run).activation
    cdef Unit unit = activation.unit
    activation.turns += UNIT_FUEL
    unit.work += UNIT_FUEL
    if races.is_curious:
        run.is_over = 0 < activation.laps_wanted <= run.laps
    if not is_time_to_look(activation):
        return UNIT_FUEL
    if run.is_paused:
        return -1
    run.is_paused = activation.state.has_allocated or is_due(unit) or not is_alone()
    if (run.is_paused and unit.is_flat) or not (run.is_paused or is_calm(activation)):
        return -1
    activation.last_look = now()
    return UNIT_FUEL


cdef inline bint is_time_to_look(Activation activation) noexcept:
    return now() - activation.last_look > PATIENCE


cdef inline bint is_due(Unit unit) noexcept:
    return unit.work >= unit.next_look and not unit.is_native and may_run_native()


cdef bint is_calm(Activation activation) noexcept:
    """Whether the run may go on, as far as signals, debuggers and its race are concerned."""
    cdef Run *run = &activation.state.run
    activation.looks += 1
    run.is_over |= 0 < activation.laps_wanted <= run.laps and activation.looks > LOOKS_BEFORE_A_STOP
    return not (has_news(thread_context()) or must_run_plain())


cdef bint look(Activation activation) except -1:
    """Do what Python does between instructions. Gives whether the run may go on."""
    if activation.state.has_allocated:
        activation.state.has_allocated = False
        set()  # on 3.11 an allocation is what starts the collector
    if not is_alone():
        PyEval_RestoreThread(PyEval_SaveThread())
    activation.last_look, activation.state.run.is_paused = now(), False
    after_python(&activation.state.run)
    return is_calm(activation)


cdef inline void copy_slots(bytes pairs, Slot *to, const Slot *source, int way) noexcept:
    cdef const int32_t *pair = <const int32_t *>PyBytes_AS_STRING(pairs)
    cdef Py_ssize_t i
    for i in range(len(pairs) // 8):
        to[pair[2 * i + way]] = source[pair[2 * i + 1 - way]]


cdef int run_unit(Activation activation, Unit unit) except -1:
    """Gives the step at which the baseline goes on."""
    cdef Run *run = &activation.state.run
    cdef Slot *slots = unit.spare
    cdef int64_t fuel = run.fuel
    if slots == NULL:
        first = unit.program.slots
        slots = <Slot *>memcpy(resized(NULL, len(first)), <char *>first, len(first))
    unit.spare = NULL
    copy_slots(unit.inputs, slots, activation.slots, 0)
    activation.unit, activation.services = unit, <PyObject *>unit.services
    run.slots, run.poll, run.is_stale = slots, unit_poll, False
    cdef int64_t number = unit.run(run)
    cdef UnitExit exit = <UnitExit>unit.exits[number]
    copy_slots(exit.pairs, activation.slots, slots, 1)
    PyMem_Free(unit.spare)
    unit.spare = slots
    unit.work += max(fuel - run.fuel, 0)
    exit.misses += exit.is_miss
    unit.misses += exit.is_miss
    return exit.step


cdef class Abort(Resume):
    """For an error that leaves no state to go on from."""

    def assemble(self):
        raise MemoryError("sot could not rebuild a frame")


ctypedef int (*RawRun)(Driver, PyObject **, PyObject **, int64_t *) noexcept


cdef class Driver(Entry):
    """The first `count` cells after the result's take the roots. `iterator` is the index of the one
    that a loop goes through, or 0, and it is replaced by its description where it has one.

    Subclasses give `extend(stub, activation)`, `add_exit(stub, activation)` and `optimise(stub)`.
    """

    cdef readonly Program program
    cdef int steady_runs  # since it last grew
    cdef readonly list stubs, services
    cdef public Py_ssize_t cells
    cdef public bint is_given_up
    cdef public int64_t spent_ns
    cdef readonly int64_t turns
    cdef Py_ssize_t count, iterator
    cdef bint owns_roots
    cdef int64_t misses  # of late, at blocks that could not be paid for
    cdef Activation spare

    def __init__(self, Py_ssize_t count, Py_ssize_t iterator, bint owns_roots):
        self.count, self.iterator, self.owns_roots = count, iterator, owns_roots
        self.program, self.stubs, self.services = Program(b"", b"", b""), [], []

    def add(self, Program more not None, patches):
        """Append to the program, and replace some of its steps. Runs keep the one they have."""
        old = self.program
        steps = bytearray(old.steps + more.steps)
        for index, step in patches:
            steps[index * sizeof(SotStep) : (index + 1) * sizeof(SotStep)] = step
        self.program = Program(bytes(steps), old.slots + more.slots, old.constants + more.constants)
        self.steady_runs = 0

    cdef Outcome run(self, PyObject **roots, PyObject **result, int64_t *gain) noexcept:
        if self.is_given_up:
            return MISSED
        if is_stunted(self) and not may_grow(thread_context(), False, self.spent_ns):
            return POSTPONED
        cdef int outcome = (<RawRun>activate)(self, roots, result, gain)
        return RAISED if outcome < 0 else <Outcome>outcome


cdef inline bint is_stunted(Driver driver) noexcept:
    """Whether so much of it is missing that runs would mostly go in and straight out again."""
    return driver.misses >= MOST_MISSES


cdef object describe(PyObject *iterator):
    cdef list holder = [<object>iterator]
    description = describe_range(holder[0]) if references(iterator) == 2 else None
    description = description or describe_iterator(holder, 0)
    return description if is_usual(description) else holder[0]


cdef bint is_usual(description) except -1:
    """Whether it describes only iterators that blocks can keep in registers."""
    if description is None:
        return False
    if description[0] in ("sequence", "reversed"):
        return type(description[1]) in SEQUENCES
    inners = description[1:2] if description[0] == "enumerate" else description[1:]
    return all([abs(x) < 1 << 60 if type(x) is int else is_usual(x) for x in inners])


cdef int activate(Driver driver, PyObject **roots, PyObject **result, int64_t *gain) except -1:
    cdef Activation activation = driver.spare
    cdef ThreadContext *context = thread_context()
    cdef Py_ssize_t i
    cdef int64_t began = start_clock()
    if activation is None:
        activation = Activation()
        activation.state.activation, activation.state.run.py = <void *>activation, &runtime
        activation.state.run.scratch = <char *>activation.scratch
        activation.state.run.serve, activation.state.run.fuel = serve, baseline_fuel
    cdef Run *run = &activation.state.run
    activation.follow(driver)
    driver.spare, activation.next_spare = activation.next_spare, None
    run.laps = run.is_over = run.is_paused = activation.looks = 0
    activation.turns = run.fuel
    activation.laps_wanted = context.turns_wanted * driver.owns_roots
    begin_run(run, watched_errors())
    try:
        for i in range(driver.count):
            if i and i == driver.iterator:
                described = describe(roots[i])
                run.cells[1 + i] = new_ref(<PyObject *>described)
                described = None
            elif roots[i] != <PyObject *>runtime.missing:
                run.cells[1 + i] = new_ref(roots[i])
        outcome = proceed(driver, activation, roots, result)
    finally:
        for i in range(activation.cell_count):
            if run.cells[i] != NULL:
                put(run, i, NULL)
        decref(activation.state.error)
        activation.state.error, activation.unit = NULL, None
        activation.next_spare, driver.spare = driver.spare, activation
    if outcome == RETURNED or outcome == CONTINUES:
        activation.turns -= run.fuel
        driver.hits += 1
        driver.misses -= driver.misses > 0
        driver.turns += activation.turns
        count_run()
        gain[0] += TURN_GAIN * activation.turns
        if driver.owns_roots:
            context.turns_taken = max(run.laps, 1)
            context.region_can_stop = races.is_curious or activation.looks > LOOKS_BEFORE_A_STOP
    if began:
        driver.plan_ns += lap(&began)
    return outcome


cdef void drop_roots(Driver driver, PyObject **roots) noexcept:
    """What the loop lets go of must die, so the state that it began with gives up its items."""
    cdef PyObject *root
    cdef Py_ssize_t i
    for i in range(1, driver.count):
        root, roots[i] = roots[i], new_ref(<PyObject *>None)
        decref(root)


cdef int proceed(
    Driver driver, Activation activation, PyObject **roots, PyObject **result
) except -1:
    cdef Run *run = &activation.state.run
    cdef int step = 0
    cdef bint has_begun = False, enters
    cdef Stub stub, retried = None
    cdef PyObject *kept
    error = None
    while True:
        run.slots, run.poll, activation.services = (
            activation.slots, baseline_poll, <PyObject *>driver.services)
        if not activation.program.has_tried:
            driver.steady_runs += 1
            if driver.steady_runs > STEADY_RUNS or baseline_fuel == EAGER_FUEL:
                activation.program.assemble()
        stub = <Stub>driver.stubs[activation.program.run(step, run, &NO_NATIVE)]
        if stub.kind == RETURN or stub.kind == HAND_OVER:
            result[0], run.cells[RESULT] = <PyObject *>run.cells[RESULT], NULL
            if error is not None:
                throw_in(<list>result[0], error)
            return RETURNED if stub.kind == RETURN else CONTINUES
        if stub.start and not has_begun:
            has_begun = True
            if driver.owns_roots:
                drop_roots(driver, roots)
        enters = stub.kind == ENTER
        stub = stub.top if enters else stub
        if stub.kind == THROW or activation.is_raising:
            kept = activation.state.error
            error = MemoryError() if kept == NULL else <object>kept
            decref(kept)
            activation.state.error, activation.is_raising, step = NULL, False, -1
        else:
            try:
                if (
                    stub.kind == MISS and stub.target < 0 and stub is not retried
                    and run.raised(run)
                ):
                    clear_errors()  # the flags may be older than the block
                    step, retried = stub.start, stub
                else:
                    step = pass_through(driver, activation, stub, enters)
            except BaseException as interruption:
                postpone(interruption)
                step = -1
        if step < 0 and not stub.start:
            return MISSED if driver.is_given_up else POSTPONED if driver.misses else DECLINED
        if step < 0 and (stub.exit < 0 or error is not None):
            try:
                step = prepare(driver.add_exit, (stub, activation, error is not None))
            except MemoryError:
                state = [<object>roots[0], Abort()]
                result[0] = new_ref(<PyObject *>state)
                return CONTINUES
        elif step < 0:
            step = stub.exit
        activation.follow(driver)


cdef void postpone(error) noexcept:
    PyErr_SetObject(type(error), error)
    postpone_error(thread_context())


cdef int throw_in(list state, error) except -1:
    """Have the innermost frame of a state raise this as it is resumed."""
    while state[len(state) - 1].awaits_callee:
        state = state[len(state) - 2]
    state[len(state) - 1] = Throw(state[len(state) - 1], error)
    return 0


cdef bint optimise(Driver driver, Stub top) except -1:
    """Gives whether that could be paid for."""
    cdef bint is_paid = may_grow(
        thread_context(), True, driver.spent_ns, max(top.price, STEP_PRICE)
    )
    if is_paid:
        grow(driver.optimise, (top,))
    return is_paid


cdef int pass_through(Driver driver, Activation activation, Stub stub, bint enters) except -2:
    """Gives the step at which to go on, or -1 to leave."""
    cdef Run *run = &activation.state.run
    cdef Unit unit = stub.unit
    cdef int step
    if enters:
        run.fuel -= 1
        if run.is_paused or run.fuel < 0:
            activation.turns += baseline_fuel - run.fuel
            run.fuel = baseline_fuel
            if (run.is_paused or is_time_to_look(activation)) and not look(activation):
                return -1
        step = run_unit(activation, unit)
        if unit.misses > unit.most_misses:
            stub.price = unit.program.c.count * STEP_PRICE
            if not optimise(driver, stub):
                unit.most_misses *= 2
        elif is_due(unit):
            warm(unit)
        return step
    if stub.kind == POLL:
        run.fuel = baseline_fuel
        activation.turns += baseline_fuel
        stub.heat += USUAL_FUEL if baseline_fuel == USUAL_FUEL else EAGER_HEAT
        if stub.heat >= stub.next_look:
            optimise(driver, stub)
        if races.is_curious:
            run.is_over = 0 < activation.laps_wanted <= run.laps
        return -1 if is_time_to_look(activation) and not look(activation) else stub.target
    if stub.kind == LEAVE or stub.target >= 0:
        return stub.target
    if not may_grow(thread_context(), True, driver.spent_ns):
        budget.note_change(0, False)  # such a run says nothing to a race
        done = run.laps + (activation.turns - run.fuel) // TURNS_FOR_A_LAP
        is_young = driver.turns + done * TURNS_FOR_A_LAP < MOST_MISSES * MISS_WEIGHT
        driver.misses = max(driver.misses - done, MOST_MISSES * is_young) + MISS_WEIGHT
        return -1
    driver.misses = 0
    step = grow(driver.extend, (stub, activation))
    clear_errors()
    return step
