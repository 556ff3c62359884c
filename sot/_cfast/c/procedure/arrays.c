#include "arrays.h"

#include <numpy/arrayobject.h>

#define MOST_AXES 3
#define MOST_WORDS 64
#define SPARES 4
#define LAYOUT (NPY_ARRAY_C_CONTIGUOUS | NPY_ARRAY_F_CONTIGUOUS | NPY_ARRAY_ALIGNED)

typedef PyArrayObject_fields Fields;
typedef struct { int count; Fields *arrays[SPARES]; } Spares;

/* By rank and by size in words, which is 0 for views. */
static Spares spares[MOST_AXES + 1][MOST_WORDS + 1];

int sot_init_arrays(void) { return PyArray_ImportNumPyAPI(); }

static Spares *spares_for(const Fields *array, int is_view) {
    npy_intp bytes = PyDataType_ELSIZE(array->descr);
    for (int axis = 0; axis < array->nd; axis++) bytes *= array->dimensions[axis];
    if (array->nd > MOST_AXES) return NULL;
    if (is_view) return &spares[array->nd][0];
    return bytes && !(bytes % 8) && bytes / 8 <= MOST_WORDS ? &spares[array->nd][bytes / 8] : NULL;
}

int sot_keep_array(PyObject *object) {
    Fields *array = (Fields *)object;
    const int owns_data = array->flags & NPY_ARRAY_OWNDATA;
    if (array->_buffer_info || array->flags & NPY_ARRAY_WRITEBACKIFCOPY || !owns_data == !array->base)
        return 0;
    Spares *same = spares_for(array, !owns_data);
    if (!same || same->count == SPARES || array->mem_handler != (owns_data ? PyDataMem_DefaultHandler : NULL))
        return 0;
    same->arrays[same->count++] = array;
    Py_CLEAR(array->base);
    return 1;
}

static PyObject *make(PyArray_Descr *dtype, PyObject *base, char *data, int ndim,
                      const npy_intp *shape, const npy_intp *strides) {
    const int flags = base ? ((Fields *)base)->flags & NPY_ARRAY_WRITEABLE : 0;
    PyObject *array = PyArray_NewFromDescr(&PyArray_Type, (PyArray_Descr *)Py_NewRef(dtype), ndim, shape,
                                           strides, base ? data : NULL, flags, NULL);
    if (array && base && PyArray_SetBaseObject((PyArrayObject *)array, Py_NewRef(base)) < 0) Py_CLEAR(array);
    return array;
}

PyObject *sot_array_like(PyObject *model_object, PyObject *base, char *data) {
    const Fields *model = (Fields *)model_object, *parent = (Fields *)base;
    const int is_writeable = base ? parent->flags & NPY_ARRAY_WRITEABLE : NPY_ARRAY_WRITEABLE;
    Spares *same = spares_for(model, base != NULL);
    /* NumPy gives a view of a view the first one's base. */
    PyObject *owner = !base || parent->flags & NPY_ARRAY_OWNDATA ? base : parent->base;
    const int is_simple = !base || (owner && PyArray_CheckExact(owner) && PyArray_CHKFLAGS((PyArrayObject *)owner, NPY_ARRAY_OWNDATA));
    if (same && same->count && is_simple) {
        Fields *array = same->arrays[--same->count];
        Py_SETREF(array->descr, (PyArray_Descr *)Py_NewRef(model->descr));
        for (int axis = 0; axis < model->nd; axis++)
            array->dimensions[axis] = model->dimensions[axis], array->strides[axis] = model->strides[axis];
        array->flags = (model->flags & LAYOUT) | is_writeable | (base ? 0 : NPY_ARRAY_OWNDATA);
        if (base) array->base = Py_NewRef(owner), array->data = data;
        return (PyObject *)array;
    }
    return make(model->descr, base, data, model->nd, model->dimensions, model->strides);
}

PyObject *sot_view(PyObject *dtype, PyObject *base, char *data, int ndim, const int64_t *layout) {
    const npy_intp *shape = (const npy_intp *)layout;
    return make((PyArray_Descr *)dtype, base, data, ndim, shape, shape + ndim);
}
