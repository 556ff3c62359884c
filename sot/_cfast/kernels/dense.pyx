"""The addresses of the routines in `c/dense/routines.h`, and the codes that they take."""

cimport numpy as cnp
from libc.stdint cimport intptr_t

from .kernels cimport SotPool, level_index, thread_pool


cdef extern from "c/dense/routines.h" nogil:
    ctypedef struct SotArray:
        char *data
        int ndim, itemsize
        intptr_t *shape
        intptr_t *strides
    ctypedef struct SotCall:
        const SotArray *arrays
        int level
        const SotPool *pool
    int sot_matmul(const void *call)
    int sot_chain(const void *call)
    int sot_pack(const void *call)
    int sot_transpose(const void *call)
    int sot_convolve(const void *call)
    int sot_input_gradient(const void *call)
    int sot_weight_gradient(const void *call)
    enum:
        MOST_STAGES, OF_FILTERS, OF_MATRICES, OF_ROWS

cdef extern from "c/dense/onednn.h":
    bint sot_attach_onednn(void *library)
    void sot_use_onednn(bint is_wanted)

cdef extern from "c/dense/loops.h":
    enum:
        STRIP, MOST_LANES, MOST_PACKED_ROWS
        STEP_STORE, STEP_ADD, STEP_SUBTRACT, STEP_MULTIPLY, STEP_DIVIDE
        STEP_ACTIVATE, STEP_GRADIENT

cnp.import_array()

ROUTINES = {
    "matmul": <size_t>&sot_matmul,
    "chain": <size_t>&sot_chain,
    "transpose": <size_t>&sot_transpose,
    "conv2d": <size_t>&sot_convolve,
    "conv2d_input_gradient": <size_t>&sot_input_gradient,
    "conv2d_weight_gradient": <size_t>&sot_weight_gradient,
}
STEPS = {
    "store": STEP_STORE,
    "add": STEP_ADD,
    "subtract": STEP_SUBTRACT,
    "multiply": STEP_MULTIPLY,
    "divide": STEP_DIVIDE,
    "activate": STEP_ACTIVATE,
    "gradient": STEP_GRADIENT,
}
STAGE_KINDS = {"conv2d": OF_FILTERS, "matmul": OF_MATRICES, "softmax": OF_ROWS}
MAX_STAGES = MOST_STAGES
STRIP_BYTES = STRIP
MAX_LANES = MOST_LANES
MAX_DEPTHWISE_TAPS = MOST_PACKED_ROWS


cdef void describe(SotArray *array, cnp.ndarray real) noexcept:
    array.data, array.ndim, array.itemsize = real.data, real.ndim, cnp.PyArray_ITEMSIZE(real)
    for axis in range(real.ndim):
        array.shape[axis], array.strides[axis] = real.shape[axis], real.strides[axis]


def pack(cnp.ndarray matrices not None, cnp.ndarray strips not None):
    """Calls `sot_pack`, outside any plan."""
    cdef SotArray arrays[2]
    cdef SotCall call
    describe(&arrays[0], matrices)
    describe(&arrays[1], strips)
    call.arrays, call.level, call.pool = arrays, level_index(), thread_pool()
    with nogil:
        sot_pack(&call)


def attach_onednn(size_t library):
    return sot_attach_onednn(<void *>library)


def use_onednn(bint is_wanted):
    sot_use_onednn(is_wanted)
