/* The calls of CPython behind the machine's operations on objects. */
#ifndef SOT_OBJECTS_H
#define SOT_OBJECTS_H

#include <Python.h>

#include "../machine/steps.h"

typedef struct {
    Run run;
    void *activation;
    PyObject *error; /* of the operation that failed last, or NULL */
    int has_allocated; /* something that the cycle collector follows */
} SotState;

/* Fills in all but `holds`. `after_python` is called once Python code may have run, and
 * `forget_error` to drop an error that Python will meet again. */
int sot_init_runtime(Runtime *runtime, PyObject *missing, void (*after_python)(Run *),
                     void (*forget_error)(void));

/* Takes the current exception as the state's `error`. */
void sot_keep_error(Run *run);

/* 0 for a class that has none. */
unsigned sot_class_version(PyObject *type);

/* Whether CPython keeps the attributes of its instances, and makes a dict of them only on demand. */
int sot_manages_attributes(PyObject *type);

/* The last two operands of `attribute`, for instances of a class. */
Keys *sot_find_attribute(PyObject *type, PyObject *name, i64 *index);
/* A new dict of them, if asking for the instance's own would move them there. Else None. */
PyObject *sot_copy_attributes(PyObject *instance);

#endif
