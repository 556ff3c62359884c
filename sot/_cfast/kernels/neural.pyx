"""The kernels of neural networks, other than matrix products and convolutions."""

cimport numpy as cnp
from libc.stdint cimport intptr_t

from .kernels cimport level_index


cdef extern from "c/neural/ufuncs.h" nogil:
    enum:
        SOT_ACTIVATION_COUNT
    ctypedef struct SotActivationInfo:
        const char *name
        const char *gradient_name
        const char *saved
    ctypedef struct SotActivationLoop:
        int activation, is_gradient, itemsize
    const SotActivationInfo *sot_activations
    void sot_run_activation(
        const SotActivationLoop *loop, int level, char **args, intptr_t count, const intptr_t *steps
    )

cdef extern from "c/neural/routines.h":
    ctypedef struct SotNamedRoutine:
        const char *name
        void *routine
    const SotNamedRoutine *sot_routines

cdef extern from *:
    """
    static const char UNARY_TYPES[] = {NPY_FLOAT, NPY_FLOAT, NPY_DOUBLE, NPY_DOUBLE};
    static const char BINARY_TYPES[] = {NPY_FLOAT, NPY_FLOAT, NPY_FLOAT,
                                        NPY_DOUBLE, NPY_DOUBLE, NPY_DOUBLE};
    """
    const char *UNARY_TYPES
    const char *BINARY_TYPES

cnp.import_array()
cnp.import_ufunc()


cdef void inner_loop(
    char **args, const intptr_t *count, const intptr_t *steps, void *data
) noexcept nogil:
    sot_run_activation(<SotActivationLoop *>data, level_index(), args, count[0], steps)


# A ufunc keeps pointers to these. They are indexed by activation, direction and type.
cdef SotActivationLoop loops[SOT_ACTIVATION_COUNT][2][2]
cdef void *loop_data[SOT_ACTIVATION_COUNT][2][2]
cdef cnp.PyUFuncGenericFunction functions[2]
functions[0] = functions[1] = <cnp.PyUFuncGenericFunction>inner_loop


cdef object make_ufunc(int code, bint is_gradient):
    cdef const SotActivationInfo *info = &sot_activations[code]
    cdef int i
    for i in range(2):
        loops[code][is_gradient][i] = SotActivationLoop(code, is_gradient, 4 << i)
        loop_data[code][is_gradient][i] = &loops[code][is_gradient][i]
    return cnp.PyUFunc_FromFuncAndData(
        functions, loop_data[code][is_gradient],
        <char *>(BINARY_TYPES if is_gradient else UNARY_TYPES), 2, 1 + is_gradient, 1,
        cnp.PyUFunc_None, <char *>(info.gradient_name if is_gradient else info.name), NULL, 0,
    )


ACTIVATION_CODES = {make_ufunc(code, False): code for code in range(SOT_ACTIVATION_COUNT)}
GRADIENTS = {
    ufunc: (make_ufunc(code, True), sot_activations[<int>code].saved.decode())
    for ufunc, code in ACTIVATION_CODES.items()
}
UFUNCS = {
    ufunc.__name__: ufunc for ufunc in (*GRADIENTS, *[pair[0] for pair in GRADIENTS.values()])
}

ROUTINES = {}
cdef const SotNamedRoutine *named = sot_routines
while named.name != NULL:
    ROUTINES[named.name.decode()] = <size_t>named.routine
    named += 1
