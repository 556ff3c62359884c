from cpython.ref cimport PyObject


cdef PyObject *try_to_draw(PyObject **args, Py_ssize_t count, tuple keywords) noexcept
