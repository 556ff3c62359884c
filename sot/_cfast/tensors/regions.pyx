"""Runs a program's blocks, branches and loops without a Python frame."""

cimport cython
from cpython.exc cimport PyErr_CheckSignals
from cpython.ref cimport PyObject
from libc.stdint cimport int64_t

from ..frames.runner cimport RETURNED
from ..machine.entry cimport Entry
from ..frames.hook cimport ThreadContext, thread_context, watch
from ..raw cimport decref, items_of, new_ref

from ..._errors import Unsupported
from ..._flags import _values as flags


cdef extern from "c/untraced.h":
    pass

cdef extern from "Python.h":
    tuple PyTuple_New(Py_ssize_t length)
    Py_ssize_t PyLong_AsSsize_t(PyObject *number)

cpdef enum Action:
    CALL         # one output, from `function(*inputs)`
    BLOCK        # the outputs, from `function(inputs)`
    TUPLE        # one output, which is the tuple of the inputs
    MOVE         # the outputs become the inputs, all at once
    JUMP         # go to `target`
    JUMP_UNLESS  # the same, if the input is false

cdef enum:
    TURNS_PER_PAUSE = 1024


@cython.final
cdef class Instruction:
    """Its operands are numbers of slots. `drops` are the slots that are read no more after it."""

    cdef readonly Action action
    cdef public object function
    cdef readonly tuple inputs, outputs
    cdef public tuple drops
    cdef public Py_ssize_t target

    def __init__(self, Action action, function, tuple inputs not None, tuple outputs not None):
        self.action, self.function, self.inputs, self.outputs = action, function, inputs, outputs
        self.drops = ()


cdef inline PyObject **slot(list slots, tuple numbers, Py_ssize_t i) noexcept:
    return items_of(<PyObject *>slots) + PyLong_AsSsize_t(items_of(<PyObject *>numbers)[i])


cdef inline void put(PyObject **place, PyObject *value) noexcept:
    cdef PyObject *old = place[0]
    place[0] = new_ref(value)
    decref(old)


cdef inline tuple gather(list slots, tuple numbers):
    cdef tuple values = PyTuple_New(len(numbers))
    cdef Py_ssize_t i
    for i in range(len(numbers)):
        items_of(<PyObject *>values)[i] = new_ref(slot(slots, numbers, i)[0])
    return values


cdef inline int scatter(list slots, tuple numbers, tuple values) except -1:
    cdef Py_ssize_t i
    if len(values) != len(numbers):
        raise TypeError(f"the program expected {len(numbers)} values and got {len(values)}")
    for i in range(len(numbers)):
        put(slot(slots, numbers, i), items_of(<PyObject *>values)[i])
    return 0


cdef class Driver:
    """`slots` has each slot's first content. Subclasses give `run_eagerly` and `explain`."""

    cdef readonly tuple instructions
    cdef tuple inputs
    cdef list slots
    cdef Py_ssize_t result

    def __init__(self, instructions, slots, inputs, Py_ssize_t result):
        self.instructions, self.slots = tuple(instructions), list(slots)
        self.inputs, self.result = tuple(inputs), result

    def run(self, tuple inputs not None):
        return self.execute(inputs)

    cdef execute(self, tuple inputs):
        cdef list slots = self.slots[:]
        cdef Py_ssize_t position = 0, turns = 0, i
        cdef Instruction step
        cdef tuple values = None
        scatter(slots, self.inputs, inputs)
        try:
            while position < len(self.instructions):
                step = <Instruction>items_of(<PyObject *>self.instructions)[position]
                position += 1
                if step.action == JUMP:
                    position = step.target
                    turns += 1
                    if turns % TURNS_PER_PAUSE == 0:
                        with nogil:  # as the interpreter would, let other threads run
                            pass
                    PyErr_CheckSignals()
                elif step.action == JUMP_UNLESS:
                    if not <object>slot(slots, step.inputs, 0)[0]:
                        position = step.target
                else:
                    values = gather(slots, step.inputs)
                    if step.action == CALL:
                        values = (step.function(*values),)
                    elif step.action == TUPLE:
                        values = (values,)
                    elif step.action == BLOCK:
                        try:
                            values = step.function(values)
                        except Unsupported:
                            values = self.run_eagerly(position - 1, values)
                    scatter(slots, step.outputs, values)
                    values = None
                    for i in range(len(step.drops)):
                        put(slot(slots, step.drops, i), <PyObject *>None)
        except Exception as error:
            raise self.explain(error, position - 1, values)
        return slots[self.result]


cdef class Dispatcher:
    """Calls the first program whose guards hold. Subclasses give `add`, which traces.

    Each of `programs` starts with an entry that finds the inputs, and the driver that takes them.
    If `add` gives None instead of a program and its inputs, `run_plain` makes the call.
    """

    cdef readonly object function
    cdef public tuple programs, latest
    cdef public Py_ssize_t misses  # since the last call that found a program

    def __init__(self, function):
        self.function, self.programs = function, ()

    def __call__(self, /, *args, **kwargs):
        if flags["FLAGS_sot_disable"]:
            return self.function(*args, **kwargs)
        # The frame hook must not translate what is being traced here, nor a program's helpers.
        cdef ThreadContext *context = thread_context()
        cdef bint was_watching = watch(context, False), was_busy = context.is_busy
        context.is_busy = True
        try:
            return self.dispatch(args, kwargs)
        finally:
            context.is_busy = was_busy
            watch(context, was_watching)

    cdef dispatch(self, tuple args, dict kwargs):
        cdef tuple program, inputs, roots = (self.function, args, kwargs)
        for program in self.programs:
            inputs = find_inputs(<Entry?>program[0], roots)
            if inputs is not None:
                self.latest, self.misses = program, 0
                break
        else:
            self.misses += 1
            traced = self.add(args, kwargs)
            if traced is None:
                return self.run_plain(args, kwargs)
            program, inputs = traced
        try:
            return (<Driver?>program[1]).execute(inputs)
        except Exception as error:
            if not getattr(error, "can_start_again", False):
                raise
        program, inputs = self.add(args, kwargs, use_specs=False)
        return (<Driver?>program[1]).execute(inputs)


cdef tuple find_inputs(Entry entry, tuple roots):
    """What the entry returns, or None if its guards fail."""
    cdef PyObject *result = NULL
    cdef int64_t gain = 0
    if entry.run(items_of(<PyObject *>roots), &result, &gain) != RETURNED:
        return None
    inputs = <object>result
    decref(result)
    return inputs
