"""The plan runner: binds memory, runs kernels, calls NumPy, and builds the Python results."""

cimport cython
cimport numpy as cnp
from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, int64_t

from ..memory.buffers cimport (
    aligned_data, give_back, has_layout, new_array, new_scalar, new_view, take
)
from .fperrors cimport errors_may_raise, sift, start_raising, stop_raising, watched_by
from .guards cimport GuardProgram
from ..frames.hook cimport thread_context
from ..kernels.kernels cimport SotAlarm, Work
from ..frames.observers cimport has_urgent_news
from ..raw cimport (
    RawArray, decref, error_occurred, items_of, new_list, new_ref, new_tuple, no_memory, size_of,
    sot_call_registers, type_of,
)


cdef extern from "Python.h":
    int PyDict_SetItem(PyObject *table, PyObject *key, PyObject *value)
    int PyDict_DelItem(PyObject *table, PyObject *key)
    PyObject *PyBytes_FromStringAndSize(char *data, Py_ssize_t size)
    void PyErr_Fetch(PyObject **kind, PyObject **value, PyObject **traceback)
    void PyErr_Restore(PyObject *kind, PyObject *value, PyObject *traceback)
    void PyErr_SetString(object kind, const char *message)
    bint PyErr_ExceptionMatches(PyObject *kinds)
    int check_signals "PyErr_CheckSignals"()
    bint PyTuple_Check(PyObject *value)

cdef extern from "c/alarm.h":
    ctypedef struct SotPlanAlarm:
        SotAlarm base
        int has_rung, can_go_back
    void sot_set_alarm(SotPlanAlarm *alarm, bint (*must_stop)() noexcept)
    bint sot_is_long(SotPlanAlarm *alarm)

cnp.import_array()

cdef enum:
    DOUBT_PER_MISS = 8
    MOST_DOUBT = 24

cdef Instruction NO_WAY_BACK = Instruction(0, 0, 0, 0, 0, RAISE)
cdef int64_t failures = 0


def side_exits():
    """How many runs of plans have stopped before their ends."""
    return failures


cpdef enum PlanOp:
    # These give a buffer its memory,
    USE_ARRAY, USE_NUMBER, USE_INT, USE_ARENA, USE_BLOCK
    # these make an object,
    NEW_ARRAY, NEW_BLOCK, VIEW, SCALAR, TUPLE, LIST, CALL, CALL_NUMPY, ITEM
    # and these act.
    KERNEL, CHECK_ARRAY, CHECK_TYPE, RECHECK, DROP, FREE_BLOCK, SET_ITEM, SET_FIELD, WARN


@cython.final
cdef class Guess:
    """The record of what is assumed, at one place in the code, of a result that data decides."""

    cdef int doubt
    cdef readonly bint holds  # until it has been wrong more than about one time in eight
    cdef readonly list sizes  # those that the code has shown it expects, the latest last

    def __cinit__(self):
        self.holds, self.sizes = True, []

    def still_holds(self):
        """A guard, and so asked once in each run."""
        self.doubt -= self.doubt > 0
        return self.holds


cdef inline bint judge(const Instruction *step, PyObject **objects, bint is_right) noexcept:
    """`out` is the check's guess, or 0."""
    if is_right:
        return True
    if step.out:
        (<Guess>objects[step.out]).doubt += DOUBT_PER_MISS
        if (<Guess>objects[step.out]).doubt > MOST_DOUBT:
            (<Guess>objects[step.out]).holds = False
    if step.exit == RAISE:
        PyErr_SetString(SystemError, "sot was wrong about a result, and cannot go back")
    return False


cdef inline bint can_try_again(const Instruction *call) noexcept:
    """Whether Python may repeat a call that raised. An effect may run out of memory half way."""
    return (call + 1).exit != RAISE or not PyErr_ExceptionMatches(<PyObject *>MemoryError)


cdef bint must_stop() noexcept:
    return has_urgent_news(thread_context())


cdef inline bint is_stopped(const Instruction *step) noexcept:
    """Handlers run in the frame that a side exit leads to. With no frame, they run now."""
    if thread_context().holds_signals:
        return must_stop() and step.exit != RAISE
    return check_signals() < 0


cdef inline PyObject *fill(PyObject *sequence, const int32_t *items, PyObject **objects) noexcept:
    cdef int i
    if sequence != NULL:
        for i in range(items[0]):
            items_of(sequence)[i] = new_ref(objects[items[i + 1]])
    return sequence


cdef inline bint run_kernel(const Instruction *step, Registers *registers) noexcept:
    cdef PyObject *kernel = registers.objects[step.a]
    cdef int64_t gain
    gain = (<Work>kernel).run(&registers.run)
    if gain < 0:
        if not error_occurred():
            no_memory()
        return False
    registers.gain += gain
    if (<Work>kernel).calls_foreign_code and error_occurred():
        return False
    if not registers.run.notes[-1] or step.exit == RAISE:
        return True
    if registers.errors_may_raise < 0:
        registers.errors_may_raise = errors_may_raise()
    return not registers.errors_may_raise


cdef inline bint warn(const Instruction *step, const int32_t *args, Registers *registers) noexcept:
    cdef PyObject **objects = registers.objects
    cdef PyObject *done
    objects[step.out] = PyBytes_FromStringAndSize(<char *>registers.run.notes, step.c)
    if objects[step.out] == NULL:
        return False
    done = sot_call_registers(objects, step.a, args, NULL)
    decref(done)
    return done != NULL


cdef inline bint perform(
    const Instruction *step, Registers *registers, const int32_t *lists, PyObject *missing
) noexcept:
    """Do one instruction. False is a failure, with or without an exception."""
    cdef PlanOp op = <PlanOp>step.op
    cdef PyObject **objects = registers.objects
    cdef char **buffers = registers.run.buffers
    cdef int64_t *ints = registers.ints
    cdef PyObject **field
    cdef PyObject *value
    if op == USE_ARRAY:
        buffers[step.out] = (<RawArray *>objects[step.a]).data
    elif op == USE_NUMBER:  # floats, complex numbers and NumPy scalars follow the header
        buffers[step.out] = <char *>(objects[step.a] + 1)
    elif op == USE_INT:
        buffers[step.out] = <char *>(ints + step.a)
    elif op == USE_ARENA:
        buffers[step.out] = registers.arena + step.a
    elif op == USE_BLOCK:
        buffers[step.out] = aligned_data(objects[step.a])
    elif op == KERNEL:
        return run_kernel(step, registers)
    elif op == CHECK_ARRAY:
        return judge(
            step, objects, has_layout(objects[step.a], objects[step.b], lists + step.c, ints))
    elif op == CHECK_TYPE:
        return judge(step, objects, type_of(objects[step.a]) == objects[step.b])
    elif op == RECHECK:
        return judge(step, objects, (<GuardProgram>objects[step.a]).passes(registers))
    elif op == ITEM:
        if not PyTuple_Check(objects[step.a]) or size_of(objects[step.a]) <= step.b:
            return False
        objects[step.out] = new_ref(items_of(objects[step.a])[step.b])
    elif op == DROP:
        value, objects[step.a] = objects[step.a], NULL
        decref(value)
    elif op == FREE_BLOCK:
        value, objects[step.a] = objects[step.a], NULL
        give_back(value)
    elif op == SET_ITEM:
        if objects[step.c] == missing:
            return PyDict_DelItem(objects[step.a], objects[step.b]) == 0
        return PyDict_SetItem(objects[step.a], objects[step.b], objects[step.c]) == 0
    elif op == SET_FIELD:
        field = <PyObject **>(<char *>objects[step.a] + step.b)
        value = field[0]
        field[0] = NULL if objects[step.c] == missing else new_ref(objects[step.c])
        decref(value)
    elif op == WARN:
        return not registers.run.notes[-1] or warn(step, lists + step.b, registers)
    else:
        if op == NEW_ARRAY:
            value = new_array(objects[step.b], lists + step.c, ints, step.a)
        elif op == NEW_BLOCK:
            value = take(ints[step.a])
        elif op == VIEW:
            value = new_view(objects[step.a], objects[step.b], lists + step.c, ints)
        elif op == SCALAR:
            value = new_scalar(objects[step.b], buffers[step.a] + ints[step.c])
        elif op == TUPLE:
            value = fill(new_tuple(lists[step.a]), lists + step.a, objects)
        elif op == LIST:
            value = fill(new_list(lists[step.a]), lists + step.a, objects)
        else:
            value = sot_call_registers(
                objects, step.a, lists + step.b, objects[step.c] if step.c else NULL)
        objects[step.out] = value
        return value != NULL
    return True


cdef class Plan(Instructions):
    cdef const Instruction *run(self, Registers *registers) noexcept:
        """Returns the instruction that failed, or NULL."""
        global failures
        cdef const Instruction *step = self.first
        cdef const Instruction *end = step + self.count
        cdef PyObject *token = NULL
        cdef PyObject *error[3]
        cdef const Instruction *failed = NULL
        cdef SotPlanAlarm alarm
        sot_set_alarm(&alarm, must_stop)
        registers.run.alarm = &alarm.base
        if self.policies is not None:
            registers.run.watched, registers.errors_may_raise = watched_by(self.policies), False
        while step < end:
            if step.op == KERNEL or step.op == CALL_NUMPY:
                if sot_is_long(&alarm) and is_stopped(step):
                    break
                alarm.can_go_back = step.exit != RAISE
            # With no frame to blame, NumPy must not warn: let it raise, and Python try again.
            if step.op == CALL_NUMPY and token == NULL:
                if registers.errors_may_raise < 0:
                    registers.errors_may_raise = errors_may_raise()
                token = start_raising()
                if token == NULL:
                    break
            if not perform(step, registers, self.lists, self.missing) or alarm.has_rung:
                if step.op == CALL_NUMPY and not can_try_again(step):
                    failed = &NO_WAY_BACK
                break
            if self.policies is not None and step.op == KERNEL and registers.run.notes[-1]:
                if sift(registers.run.notes, self.policies) and step.exit != RAISE:
                    break
            step += 1
        if token != NULL:
            PyErr_Fetch(&error[0], &error[1], &error[2])
            stop_raising(token)
            PyErr_Restore(error[0], error[1], error[2])
        failures += step != end
        return failed if failed != NULL or step == end else step
