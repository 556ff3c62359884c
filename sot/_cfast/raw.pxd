# CPython and NumPy on raw pointers: Cython's own declarations count references at every step,
# which doubles the cost of a guard.
from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, int64_t, intptr_t


cdef extern from "Python.h":
    """
    #define SOT_MAX_CALL_ARGS 16
    static inline PyObject *sot_call_registers(PyObject **objects, int32_t callee,
                                               const int32_t *list, PyObject *keywords) {
        PyObject *args[SOT_MAX_CALL_ARGS];
        for (int i = 0; i < list[0]; i++) args[i] = objects[list[i + 1]];
        Py_ssize_t named = keywords ? PyTuple_GET_SIZE(keywords) : 0;
        return PyObject_Vectorcall(objects[callee], args, list[0] - named, keywords);
    }
    """
    enum:
        SOT_MAX_CALL_ARGS
    PyObject *sot_call_registers(
        PyObject **objects, int32_t callee, const int32_t *args, PyObject *keywords)

    PyObject *NONE "Py_None"
    void incref "Py_INCREF"(PyObject *value)
    void decref "Py_XDECREF"(PyObject *value)
    PyObject *new_ref "Py_NewRef"(PyObject *value)
    PyObject *type_of "(PyObject *)Py_TYPE"(PyObject *value)
    Py_ssize_t size_of "Py_SIZE"(PyObject *value)
    PyObject **items_of "PySequence_Fast_ITEMS"(PyObject *sequence)
    PyObject *new_int "PyLong_FromLongLong"(int64_t value)
    PyObject *new_tuple "PyTuple_New"(Py_ssize_t length)
    PyObject *new_list "PyList_New"(Py_ssize_t length)
    PyObject *dict_get "PyDict_GetItemWithError"(PyObject *table, PyObject *key)
    PyObject *error_occurred "PyErr_Occurred"()
    void clear_error "PyErr_Clear"()
    PyObject *no_memory "PyErr_NoMemory"()
    PyObject *vectorcall "PyObject_Vectorcall"(
        PyObject *callee, PyObject **args, size_t count, PyObject *keywords)

cdef extern from "numpy/arrayobject.h":
    """
    /* It learns the class from the first array, and so works before NumPy is loaded. */
    static inline int sot_is_array_if_loaded(PyObject *value) {
        static PyTypeObject *array_type;
        PyTypeObject *type = Py_TYPE(value);
        if (!array_type && type->tp_name[0] == 'n' && type->tp_flags & Py_TPFLAGS_IMMUTABLETYPE &&
            !strcmp(type->tp_name, "numpy.ndarray"))
            array_type = type;
        return type == array_type;
    }
    """
    ctypedef struct RawDescr "PyArray_Descr":
        int type_num
        char byteorder
    ctypedef struct RawArray "PyArrayObject_fields":
        char *data
        int nd
        intptr_t *dimensions
        intptr_t *strides
        RawDescr *descr
        int flags
    bint is_array "sot_is_array_if_loaded"(PyObject *value)
    intptr_t itemsize_of "PyDataType_ELSIZE"(RawDescr *descr)
    PyObject *metadata_of "PyDataType_METADATA"(RawDescr *descr)


cdef inline bint find_extent(RawArray *array, char **low, char **high) noexcept:
    """False if it has no elements."""
    cdef intptr_t reach
    cdef int axis
    low[0], high[0] = array.data, array.data + itemsize_of(array.descr)
    for axis in range(array.nd):
        if array.dimensions[axis] == 0:
            return False
        reach = (array.dimensions[axis] - 1) * array.strides[axis]
        (low if reach < 0 else high)[0] += reach
    return True


cdef inline bint same_dtype(RawDescr *actual, RawDescr *expected) noexcept:
    """Unpickling makes equal dtypes that are not the built-in objects."""
    return actual == expected or (
        actual.type_num == expected.type_num
        and actual.byteorder == expected.byteorder
        and metadata_of(actual) == NULL
    )
