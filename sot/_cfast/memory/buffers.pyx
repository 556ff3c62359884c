"""Memory for plans. All of it comes from NumPy, which asks the system for huge pages.

A layout is a list of int registers: the offset in bytes, the shape, then the strides.
"""

cimport numpy as cnp
from libc.stdint cimport intptr_t

from ..raw cimport RawDescr, decref, incref, is_array, same_dtype
from .recycling cimport new_recycled_array


cdef extern from "numpy/arrayobject.h":
    """
    #define from_descr(dtype, rank, shape, strides, data, flags) PyArray_NewFromDescr( \
        &PyArray_Type, (PyArray_Descr *)Py_NewRef(dtype), rank, shape, strides, data, flags, NULL)
    #define zeros(dtype, rank, shape) \
        PyArray_Zeros(rank, shape, (PyArray_Descr *)Py_NewRef(dtype), 0)
    #define new_bytes(size) PyArray_SimpleNew(1, size, NPY_UINT8)
    #define set_base(view, base) PyArray_SetBaseObject((PyArrayObject *)(view), base)
    #define scalar_at(data, dtype) PyArray_Scalar(data, (PyArray_Descr *)(dtype), NULL)
    #define update_flags(array) PyArray_UpdateFlags((PyArrayObject *)(array), NPY_ARRAY_UPDATE_ALL)
    """
    PyObject *from_descr(
        PyObject *dtype, int rank, intptr_t *shape, intptr_t *strides, char *data, int flags)
    PyObject *zeros(PyObject *dtype, int rank, intptr_t *shape)
    PyObject *new_bytes(intptr_t *size)
    int set_base(PyObject *view, PyObject *base)
    PyObject *scalar_at(char *data, PyObject *dtype)
    void update_flags(PyObject *array)

cnp.import_array()

from . import recycling

# The kinds of new array.
cpdef enum ArrayKind:
    EMPTY, ZEROED, RECYCLED

# Called as this, a function leaves its exception set for the plan to deal with.
ctypedef PyObject *(*NewArray)(PyObject *, int, intptr_t *, intptr_t *) noexcept

cdef enum:
    MAX_RANK = 64
    POOL_BLOCKS = 16
    POOL_BYTES = 64 << 20

# Freed temporaries wait here, oldest first, so that the next call need not fault pages in again.
cdef PyObject *pool[POOL_BLOCKS]
cdef int pooled = 0
cdef int64_t pooled_bytes = 0


cdef inline int64_t capacity(PyObject *block) noexcept:
    return (<RawArray *>block).dimensions[0] - 64


cdef PyObject *unpool(int index) noexcept:
    global pooled, pooled_bytes
    cdef PyObject *block = pool[index]
    cdef int i
    pooled -= 1
    pooled_bytes -= capacity(block)
    for i in range(index, pooled):
        pool[i] = pool[i + 1]
    return block


cdef PyObject *take(int64_t size) noexcept:
    cdef intptr_t padded = size + 64
    cdef int i
    for i in range(pooled - 1, -1, -1):
        if size <= capacity(pool[i]) <= 2 * size:
            return unpool(i)
    return new_bytes(&padded)


cdef void give_back(PyObject *block) noexcept:
    global pooled, pooled_bytes
    if capacity(block) > POOL_BYTES:
        decref(block)
        return
    while pooled == POOL_BLOCKS or pooled_bytes + capacity(block) > POOL_BYTES:
        decref(unpool(0))
    pool[pooled] = block
    pooled += 1
    pooled_bytes += capacity(block)


def empty_pool():
    recycling.release()
    while pooled:
        decref(unpool(0))


cdef inline int read_layout(
    const int32_t *layout, const int64_t *ints, intptr_t *shape, intptr_t *strides
) noexcept:
    cdef int axis, rank = layout[0] // 2
    for axis in range(rank):
        shape[axis] = ints[layout[2 + axis]]
        strides[axis] = ints[layout[2 + rank + axis]]
    return rank


cdef PyObject *new_array(
    PyObject *dtype, const int32_t *layout, const int64_t *ints, int kind
) noexcept:
    cdef intptr_t shape[MAX_RANK]
    cdef intptr_t strides[MAX_RANK]
    cdef int axis, rank = read_layout(layout, ints, shape, strides)
    cdef PyObject *array
    for axis in range(rank):
        if shape[axis] == 0:  # NumPy has strides of its own for empty arrays
            return from_descr(dtype, rank, shape, NULL, NULL, 0)
    if kind == RECYCLED:
        return (<NewArray>new_recycled_array)(dtype, rank, shape, strides)
    if kind == EMPTY:
        return from_descr(dtype, rank, shape, strides, NULL, 0)
    array = zeros(dtype, rank, shape)
    if array != NULL:
        for axis in range(rank):
            (<RawArray *>array).strides[axis] = strides[axis]
        update_flags(array)
    return array


cdef PyObject *new_view(
    PyObject *base, PyObject *dtype, const int32_t *layout, const int64_t *ints
) noexcept:
    cdef intptr_t shape[MAX_RANK]
    cdef intptr_t strides[MAX_RANK]
    cdef int rank = read_layout(layout, ints, shape, strides)
    cdef RawArray *owner = <RawArray *>base
    cdef PyObject *view = from_descr(
        dtype, rank, shape, strides, owner.data + ints[layout[1]],
        owner.flags & cnp.NPY_ARRAY_WRITEABLE,
    )
    if view == NULL:
        return NULL
    incref(base)
    if set_base(view, base) < 0:
        decref(view)
        return NULL
    return view


cdef PyObject *new_scalar(PyObject *dtype, char *data) noexcept:
    return scalar_at(data, dtype)


cdef bint has_layout(
    PyObject *value, PyObject *dtype, const int32_t *layout, const int64_t *ints
) noexcept:
    cdef intptr_t shape[MAX_RANK]
    cdef intptr_t strides[MAX_RANK]
    cdef int axis, rank = read_layout(layout, ints, shape, strides)
    cdef RawArray *array = <RawArray *>value
    cdef bint empty = False, same_strides = True
    if not is_array(value) or array.nd != rank or not same_dtype(array.descr, <RawDescr *>dtype):
        return False
    for axis in range(rank):
        if array.dimensions[axis] != shape[axis]:
            return False
        empty |= shape[axis] == 0
        same_strides &= shape[axis] == 1 or array.strides[axis] == strides[axis]
    return empty or same_strides
