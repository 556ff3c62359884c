"""The routines of boolean masks, and the fused form of `x[mask] = f(x[mask])`."""

from libc.stdint cimport int32_t, int64_t, intptr_t

from .kernels cimport Kernel, SotKernel, SotPool, SotRun, Work, kernel_runner, thread_pool


cdef extern from "c/selection/selection.h" nogil:
    enum:
        SOT_MAX_DIMS, SOT_MAX_SELECTED
    ctypedef struct SotArray:
        char *data
        int ndim, itemsize
        intptr_t shape[SOT_MAX_DIMS]
        intptr_t strides[SOT_MAX_DIMS]
    ctypedef struct SotUpdate:
        SotArray arrays[2 + SOT_MAX_SELECTED]
        int32_t buffers[2 + SOT_MAX_SELECTED]
        int32_t array_count, buffer_count
        const SotKernel *kernel
        void *run_kernel
        const SotPool *pool
    void sot_prepare_selection()
    int sot_count(const void *call)
    int sot_gather(const void *call)
    int sot_scatter(const void *call)
    int sot_run_update(SotUpdate *update, SotRun *run)

cdef enum:
    ELEMENTS_WORTH_THE_GIL = 4096
    GAIN_PER_ARRAY = 500  # nanoseconds, against indexing it in NumPy

sot_prepare_selection()

COUNT, GATHER, SCATTER = <size_t>sot_count, <size_t>sot_gather, <size_t>sot_scatter
MAX_SOURCES = SOT_MAX_SELECTED


cdef class MaskedUpdate(Work):
    """`arrays` are the mask, the target and the sources, each as its buffer, its item size, its
    layout, and the buffer in which the kernel has the selected elements.
    """

    cdef SotUpdate c  # with the registers of the sizes and strides in their places
    cdef int32_t buffers[2 + SOT_MAX_SELECTED]
    cdef int32_t offsets[2 + SOT_MAX_SELECTED]

    def __init__(self, list arrays, Kernel kernel, int buffer_count):
        cdef SotArray *array
        cdef int i, axis
        if not 2 <= len(arrays) <= 2 + SOT_MAX_SELECTED:
            raise ValueError("too many arrays for a masked update")
        for i in range(len(arrays)):
            array = &self.c.arrays[i]
            self.buffers[i], array.itemsize, layout, self.c.buffers[i] = arrays[i]
            self.offsets[i], array.ndim = layout[0], len(layout) // 2
            for axis in range(array.ndim):
                array.shape[axis] = layout[1 + axis]
                array.strides[axis] = layout[1 + array.ndim + axis]
        self.c.array_count, self.c.buffer_count = len(arrays), buffer_count
        self.c.run_kernel, self.c.pool = <void *>kernel_runner(), thread_pool()
        if kernel is not None:
            self.c.kernel = &kernel.c
            self.owners.append(kernel)

    cdef int64_t run(self, SotRun *run) noexcept:
        cdef SotUpdate update = self.c
        cdef SotArray *array
        cdef int64_t size = 1
        cdef int i, axis, status
        for i in range(update.array_count):
            array = &update.arrays[i]
            array.data = run.buffers[self.buffers[i]] + run.ints[self.offsets[i]]
            for axis in range(array.ndim):
                array.shape[axis] = run.ints[array.shape[axis]]
                array.strides[axis] = run.ints[array.strides[axis]]
        for axis in range(update.arrays[0].ndim):
            size *= update.arrays[0].shape[axis]
        if size < ELEMENTS_WORTH_THE_GIL or self.keeps_gil:
            status = sot_run_update(&update, run)
        else:
            with nogil:
                status = sot_run_update(&update, run)
        return -1 if status else (GAIN_PER_ARRAY + size // 2) * (update.array_count - 1)
