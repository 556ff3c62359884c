"""Calls a routine of `c/routine.h` from a plan."""

from libc.stdint cimport int32_t, int64_t, intptr_t

from .kernels cimport SotPool, SotRun, Work, level_index, thread_pool


cdef extern from "c/routine.h" nogil:
    enum:
        SOT_MAX_DIMS, SOT_DONE, SOT_REFUSED
    ctypedef struct SotArray:
        char *data
        int ndim, itemsize
        intptr_t shape[SOT_MAX_DIMS]
        intptr_t strides[SOT_MAX_DIMS]
    ctypedef struct SotCall:
        const SotArray *arrays
        const int64_t *options
        int array_count, option_count, level
        const SotPool *pool
    ctypedef int (*SotRoutine)(const SotCall *call) noexcept

cdef extern from "Python.h":
    void PyErr_SetObject(object kind, object value)

cdef enum:
    MAX_ARRAYS = 32
    MAX_OPTIONS = 256
    ELEMENTS_WORTH_THE_GIL = 16384
    GAIN = 2000  # nanoseconds, against the same call from Python


cdef class RoutineCall(Work):
    """Each array is its buffer, item size and layout. Layouts and options are int registers.

    `refusal` is the class and the message of the error for input that the routine refuses.
    """

    cdef SotRoutine routine
    cdef SotCall call
    cdef int32_t *fields
    cdef tuple refusal

    def __init__(self, size_t address, arrays, options, tuple refusal):
        cdef list fields = []
        if len(arrays) > MAX_ARRAYS or len(options) > MAX_OPTIONS:
            raise ValueError("too many arguments for a routine")
        for buffer, itemsize, layout in arrays:
            if len(layout) // 2 > SOT_MAX_DIMS:
                raise ValueError("too many dimensions for a routine")
            fields += [buffer, itemsize, len(layout) // 2, *layout]
        fields += options
        self.fields = <int32_t *>self.allocate(len(fields), sizeof(int32_t))
        for i, field in enumerate(fields):
            self.fields[i] = field
        self.routine, self.refusal = <SotRoutine>address, refusal
        self.call.array_count, self.call.option_count = len(arrays), len(options)
        self.call.level, self.call.pool = level_index(), thread_pool()

    cdef int64_t run(self, SotRun *run) noexcept:
        cdef SotArray arrays[MAX_ARRAYS]
        cdef int64_t options[MAX_OPTIONS]
        cdef SotCall call = self.call
        cdef const int32_t *field = self.fields
        cdef SotArray *array
        cdef int64_t size, elements = 0
        cdef int i, axis, status
        for i in range(call.array_count):
            array, size = &arrays[i], 1
            array.data = run.buffers[field[0]] + run.ints[field[3]]
            array.itemsize, array.ndim = field[1], field[2]
            field += 4
            for axis in range(array.ndim):
                array.shape[axis] = run.ints[field[axis]]
                array.strides[axis] = run.ints[field[array.ndim + axis]]
                size *= array.shape[axis]
            field += 2 * array.ndim
            elements += size
        for i in range(call.option_count):
            options[i] = run.ints[field[i]]
        call.arrays, call.options = arrays, options
        if elements < ELEMENTS_WORTH_THE_GIL or self.keeps_gil:
            status = self.routine(&call)
        else:
            with nogil:
                status = self.routine(&call)
        if status == SOT_REFUSED:
            PyErr_SetObject(self.refusal[0], self.refusal[1])
        return GAIN if status == SOT_DONE else -1
