"""The addresses of the routines in `c/dense/routines.h`, and the codes that they take."""


cdef extern from "c/dense/routines.h":
    int sot_matmul(const void *call)
    int sot_pack(const void *call)
    int sot_transpose(const void *call)
    int sot_convolve(const void *call)
    int sot_input_gradient(const void *call)
    int sot_weight_gradient(const void *call)

cdef extern from "c/dense/onednn.h":
    bint sot_attach_onednn(void *library)
    void sot_use_onednn(bint is_wanted)

cdef extern from "c/dense/loops.h":
    enum:
        STRIP, MOST_LANES
        STEP_STORE, STEP_ADD, STEP_SUBTRACT, STEP_MULTIPLY, STEP_DIVIDE
        STEP_ACTIVATE, STEP_GRADIENT

ROUTINES = {
    "matmul": <size_t>&sot_matmul,
    "pack": <size_t>&sot_pack,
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
STRIP_BYTES = STRIP
MAX_LANES = MOST_LANES


def attach_onednn(size_t library):
    return sot_attach_onednn(<void *>library)


def use_onednn(bint is_wanted):
    sot_use_onednn(is_wanted)
