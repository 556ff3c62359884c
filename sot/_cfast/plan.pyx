"""The plan runner: binds memory, runs kernels, calls NumPy, and builds the Python results."""

cimport numpy as cnp
from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, int64_t

from .buffers cimport aligned_data, give_back, has_layout, new_array, new_scalar, new_view, take
from .fperrors cimport errors_may_raise, sift, start_raising, stop_raising, watched_by
from .kernels cimport Work
from .raw cimport (
    RawArray, decref, error_occurred, items_of, new_list, new_ref, new_tuple, no_memory,
    sot_call_registers, type_of,
)


cdef extern from "Python.h":
    int PyDict_SetItem(PyObject *table, PyObject *key, PyObject *value)
    int PyDict_DelItem(PyObject *table, PyObject *key)
    PyObject *PyBytes_FromStringAndSize(char *data, Py_ssize_t size)
    void PyErr_Fetch(PyObject **kind, PyObject **value, PyObject **traceback)
    void PyErr_Restore(PyObject *kind, PyObject *value, PyObject *traceback)

cnp.import_array()


cpdef enum PlanOp:
    # These give a buffer its memory,
    USE_ARRAY, USE_NUMBER, USE_INT, USE_ARENA, USE_BLOCK
    # these make an object,
    NEW_ARRAY, NEW_BLOCK, VIEW, SCALAR, TUPLE, LIST, CALL, CALL_NUMPY
    # and these act.
    KERNEL, CHECK_ARRAY, CHECK_TYPE, DROP, FREE_BLOCK, SET_ITEM, SET_FIELD, WARN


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
        return has_layout(objects[step.a], objects[step.b], lists + step.c, ints)
    elif op == CHECK_TYPE:
        return type_of(objects[step.a]) == objects[step.b]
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
        cdef const Instruction *step = self.first
        cdef const Instruction *end = step + self.count
        cdef PyObject *token = NULL
        cdef PyObject *error[3]
        registers.run.alarm = NULL
        if self.policies is not None:
            registers.run.watched, registers.errors_may_raise = watched_by(self.policies), False
        while step < end:
            # With no frame to blame, NumPy must not warn: let it raise, and Python try again.
            if step.op == CALL_NUMPY and token == NULL:
                if registers.errors_may_raise < 0:
                    registers.errors_may_raise = errors_may_raise()
                token = start_raising()
                if token == NULL:
                    break
            if not perform(step, registers, self.lists, self.missing):
                break
            if self.policies is not None and step.op == KERNEL and registers.run.notes[-1]:
                if sift(registers.run.notes, self.policies) and step.exit != RAISE:
                    break
            step += 1
        if token != NULL:
            PyErr_Fetch(&error[0], &error[1], &error[2])
            stop_raising(token)
            PyErr_Restore(error[0], error[1], error[2])
        return step if step < end else NULL
