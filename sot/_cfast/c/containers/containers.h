/* What a block asks of a real list, tuple, string or deque, and does to one, with no Python code run.
 *
 * A question fails unless every comparison that Python would make is of *simple* values: numbers,
 * strings, tuples of them, and objects that equal only themselves. Python then takes the step. */
#ifndef SOT_CONTAINERS_H
#define SOT_CONTAINERS_H

#include <Python.h>

/* Its `operands` are each an object (o) or an int (i). Its `result` is an int (i), a truth value (?)
 * or an item that the container goes on holding (b), and then it fails with -1 and sets no error. Or
 * that is a new reference, to what it has made (n) or to what a change has taken out (c), and then
 * it fails with NULL. It frees nothing of the user's. */
typedef struct {
    const char *name, *operands;
    char result;
    void *function;
} SotDirect;

extern const SotDirect sot_directs[]; /* ends with a zero entry */

int sot_init_containers(PyObject *deque, PyObject *float64, PyObject *int64);

#endif
