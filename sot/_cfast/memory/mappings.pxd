# Two mappings of one file are the same memory at different addresses.
from cpython.ref cimport PyObject


cdef extern from "numpy/arrayobject.h":
    """
    /* The `mmap.mmap` that an array's memory belongs to, or NULL. */
    static inline PyObject *sot_mapping_of(PyObject *owner) {
        while (owner) {
            if (PyArray_Check(owner)) owner = PyArray_BASE((PyArrayObject *)owner);
            else if (PyMemoryView_Check(owner)) owner = PyMemoryView_GET_BASE(owner);
            else break;
        }
        for (PyTypeObject *type = owner ? Py_TYPE(owner) : NULL; type; type = type->tp_base)
            if (!strcmp(type->tp_name, "mmap.mmap")) return owner;
        return NULL;
    }
    """
    PyObject *mapping_of "sot_mapping_of"(PyObject *array)
