/* What a program can change, outside its own values, that translated code does not follow. */
#ifndef SOT_ENVIRONMENT_H
#define SOT_ENVIRONMENT_H

#include <Python.h>
#include <fenv.h>
#include <stdint.h>

#define SOT_MONITORING_TOOLS 6

/* How many more frames this thread may enter before a RecursionError. It can be assigned. */
#if PY_VERSION_HEX >= 0x030C0000
#define sot_frames_left() (PyThreadState_Get()->py_recursion_remaining)
#else
#define sot_frames_left() (PyThreadState_Get()->recursion_remaining)
#endif

/* Whether floats round to nearest, keep their subnormals and do not trap. Constants are folded,
 * and C is compiled, on that assumption. */
static inline int sot_has_default_float_mode(void) {
#if defined(__x86_64__)
    return (__builtin_ia32_stmxcsr() & 0xFFC0) == 0x1F80;
#elif defined(__aarch64__)
    uint64_t control;
    __asm__ volatile("mrs %0, fpcr" : "=r"(control));
    return !(control & 0x3C89F07); /* default NaN, flushing, rounding, traps, alternate handling */
#else
    return fegetround() == FE_TONEAREST;
#endif
}

/* Whether a tool holds one of the ids of `sys.monitoring`, whose `get_tool` is given. cProfile does
 * not count: it is there to time the program as it really runs. */
static inline int sot_is_monitored(PyObject *get_tool, PyObject *const *ids) {
    const int is_direct = PyCFunction_Check(get_tool) && PyCFunction_GET_FLAGS(get_tool) == METH_O;
    for (int i = 0; i < SOT_MONITORING_TOOLS; i++) {
        PyObject *name = is_direct
            ? PyCFunction_GET_FUNCTION(get_tool)(PyCFunction_GET_SELF(get_tool), ids[i])
            : PyObject_CallOneArg(get_tool, ids[i]);
        if (!name) {
            PyErr_Clear();
            return 1;
        }
        const int counts = name != Py_None &&
            (!PyUnicode_Check(name) || PyUnicode_CompareWithASCIIString(name, "cProfile"));
        Py_DECREF(name);
        if (counts) return 1;
    }
    return 0;
}

#endif
