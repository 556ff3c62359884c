/* Small arrays and views. Those that a procedure lets go of are kept, and made into its next. */
#ifndef SOT_ARRAYS_H
#define SOT_ARRAYS_H

#include <Python.h>

int sot_init_arrays(void);

/* With the dtype, shape and strides of `model`. It is a view at `data` if it has a `base`. */
PyObject *sot_array_like(PyObject *model, PyObject *base, char *data);

/* Takes the last reference to an array that dies quietly, or gives 0. */
int sot_keep_array(PyObject *array);
/* `layout` has the sizes, and then the strides. */
PyObject *sot_view(PyObject *dtype, PyObject *base, char *data, int ndim, const int64_t *layout);

#endif
