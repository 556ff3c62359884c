from cpython.ref cimport PyObject
from libc.stdint cimport int32_t, int64_t

from ..raw cimport RawArray


cdef PyObject *take(int64_t size) noexcept
cdef void give_back(PyObject *block) noexcept
cdef PyObject *new_array(
    PyObject *dtype, const int32_t *layout, const int64_t *ints, int kind) noexcept
cdef PyObject *new_view(
    PyObject *base, PyObject *dtype, const int32_t *layout, const int64_t *ints) noexcept
cdef PyObject *new_scalar(PyObject *dtype, char *data) noexcept
cdef bint has_layout(
    PyObject *value, PyObject *dtype, const int32_t *layout, const int64_t *ints) noexcept


cdef inline char *aligned_data(PyObject *block) noexcept:
    cdef char *data = (<RawArray *>block).data
    return data + (-<size_t>data & 63)
