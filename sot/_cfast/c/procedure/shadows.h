/* Shadow frames stand for compiled ones while those call Python.
 *
 * They are CPython's own interpreter frames, linked into the thread's chain but never run. So
 * warnings, `globals()`, `sys._getframe()` and the tracebacks of callees find what they would
 * under plain Python. */
#ifndef SOT_SHADOWS_H
#define SOT_SHADOWS_H

#include <Python.h>

typedef struct {
    PyObject *code; /* which the function had when it was called */
    int cell;       /* has the function, and those after it the locals */
    int position;   /* of the instruction that is under way */
    int has_locals; /* whether to show them */
} SotShadow;

size_t sot_shadow_bytes(PyObject *code);

/* The outermost comes first. `memory` must stay where it is until they are popped. */
void sot_push_shadows(const SotShadow *shadows, int count, PyObject *const *cells, PyObject *missing,
                      char *memory);
void sot_pop_shadows(int count);

#endif
