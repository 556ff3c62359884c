"""Moves values between Python objects and the slots of a loop region."""

cimport cython
cimport numpy as cnp
from cpython.long cimport PyLong_FromUnsignedLongLong
from libc.stdint cimport int8_t, int16_t, int32_t, intptr_t, uint64_t
from libc.string cimport memcpy

from ..memory.buffers cimport new_scalar
from ..raw cimport (
    RawArray, RawDescr, clear_error, decref, error_occurred, is_array, items_of, new_ref,
    same_dtype, size_of, type_of,
)

import numpy as np

from ..._missing import MISSING


cdef extern from "numpy/arrayobject.h":
    """
    #define array_over(dtype, rank, shape, strides, data, flags) PyArray_NewFromDescr( \
        &PyArray_Type, (PyArray_Descr *)Py_NewRef(dtype), rank, shape, strides, data, flags, NULL)
    #define as_object(reference) (reference)
    #define exports_of(bytes) (((PyByteArrayObject *)(bytes))->ob_exports)
    """
    Py_ssize_t exports_of(object bytes)
    object array_over(
        object dtype, int rank, intptr_t *shape, intptr_t *strides, char *data, int flags)
    object as_object(PyObject *reference)  # steals it, and raises on NULL
    int64_t PyLong_AsLongLongAndOverflow(PyObject *value, int *overflow)
    uint64_t PyLong_AsUnsignedLongLong(PyObject *value)
    Py_ssize_t references "Py_REFCNT"(PyObject *value)

cnp.import_array()


cpdef enum Kind:
    CONSTANT, ROOT, INPUT
    # These can also be read from an object.
    BOOL, INT, WORD, FLOAT, COMPLEX, SCALAR, ARRAY
    # These have parts.
    CHOICE, TUPLE, LIST, CALL, SET_ITEM, SET_FIELD


cdef inline int lowest_bit(uint64_t bits) noexcept:
    cdef int index = 0
    while not bits >> index & 1:
        index += 1
    return index


cdef object float_of(Slot slot, PyObject *inputs):
    """A float that came from outside goes back as the same object, so `x is np.inf` holds."""
    cdef PyObject *known
    cdef Py_ssize_t i
    for i in range(size_of(inputs) if slot.d == slot.d else 0):
        known = items_of(inputs)[i]
        if type_of(known) == <PyObject *>float and (<Slot *>(known + 1)).i == slot.i:
            return <object>known
    return slot.d


@cython.final
cdef class Recipe:
    """`slot` holds the number, the address or the tag, and `other` an imaginary part.

    An array's `origin` slot holds twice the index of its input, plus 1 for a view, and its
    `blocks` slot the block that it lies in, if any. `layout` is its shape and then its strides.
    """

    def __init__(
        self, int kind, data=None, parts=(), *, int slot=0, int other=0, int origin=0, int blocks=0,
        layout=(),
    ):
        self.kind, self.data, self.parts = kind, data, tuple(parts)
        self.slot, self.other, self.origin, self.blocks = slot, other, origin, blocks
        self.rank = len(layout) // 2
        for i, number in enumerate(layout[:24]):
            self.layout[i] = number

    cdef object make(self, Pantry *pantry, dict arrays):
        """`arrays` gathers those made of blocks. Without it they are only lent, for a call."""
        cdef Slot *slots = pantry.run.slots
        cdef int kind = self.kind
        cdef Py_ssize_t half, i
        cdef double pair[2]
        cdef PyObject **field
        cdef PyObject *old
        if kind == CONSTANT:
            return self.data
        if kind == ROOT:
            return <object>pantry.roots[self.slot]
        if kind == INPUT:
            return <object>items_of(pantry.inputs)[self.slot]
        if kind == BOOL:
            return slots[self.slot].i != 0
        if kind == INT:
            return slots[self.slot].i
        if kind == WORD:
            return PyLong_FromUnsignedLongLong(slots[self.slot].i)
        if kind == FLOAT:
            return float_of(slots[self.slot], pantry.inputs)
        if kind == COMPLEX:
            return complex(slots[self.slot].d, slots[self.other].d)
        if kind == SCALAR:
            if (<cnp.dtype>self.data).kind != b"c":
                return as_object(new_scalar(<PyObject *>self.data, <char *>&slots[self.slot]))
            half = (<cnp.dtype>self.data).itemsize // 2
            memcpy(pair, &slots[self.slot], half)
            memcpy(<char *>pair + half, &slots[self.other], half)
            return as_object(new_scalar(<PyObject *>self.data, <char *>pair))
        if kind == ARRAY:
            return self.make_array(pantry, arrays)
        if kind == CHOICE:
            return (<Recipe>self.data[slots[self.slot].i]).make(pantry, arrays)

        cdef list items = [None] * len(self.parts)  # growing it would cost more than filling it
        for i, part in enumerate(self.parts):
            items[i] = (<Recipe>part).make(pantry, arrays)
        if kind == LIST:
            return items
        if kind == TUPLE:
            return tuple(items)
        if kind == CALL:
            return self.data(*items)
        if items[1] is MISSING:
            return None
        if kind == SET_ITEM:
            (<dict>items[0])[self.data] = items[1]
        else:
            field = <PyObject **>(<char *><PyObject *>items[0] + <Py_ssize_t>self.data)
            old, field[0] = field[0], new_ref(<PyObject *>items[1])
            decref(old)

    cdef object make_array(self, Pantry *pantry, dict arrays):
        cdef Slot *slots = pantry.run.slots
        cdef int64_t origin = slots[self.origin].i, blocks = slots[self.blocks].i
        cdef char *data = <char *>slots[self.slot].i
        cdef intptr_t shape[12]
        cdef intptr_t strides[12]
        cdef int axis, index = lowest_bit(blocks) if blocks else 0
        cdef Block *block = &pantry.run.blocks[index]
        cdef bint is_view = origin & 1, is_empty = False
        for axis in range(self.rank):
            shape[axis] = slots[self.layout[axis]].i
            strides[axis] = slots[self.layout[self.rank + axis]].i
            is_empty |= shape[axis] == 0
        if not blocks:
            base = <object>items_of(pantry.inputs)[origin >> 1]
        elif block.capacity == IS_A_RESULT:
            base = <object>pantry.owners[index]
        elif arrays is None:
            return array_over(self.data, self.rank, shape, strides, data, cnp.NPY_ARRAY_WRITEABLE)
        else:
            base = arrays.get(index)
            if base is None:
                if is_view:  # the array that it was cut from is gone, and so is its shape
                    base = np.empty(block.used, np.uint8)
                else:
                    base = array_over(
                        self.data, self.rank, shape, NULL if is_empty else strides, NULL, 0)
                memcpy(cnp.PyArray_DATA(base), block.data, block.used)
                arrays[index] = base
            data = <char *>cnp.PyArray_DATA(base) + (data - block.data)
        if not is_view:
            return base
        view = array_over(
            self.data, self.rank, shape, strides, data,
            cnp.PyArray_FLAGS(base) & cnp.NPY_ARRAY_WRITEABLE,
        )
        cnp.set_array_base(view, base)
        return view

    cdef int make_owners(self, Pantry *pantry, dict arrays) except -1:
        """Whole arrays come first, so that their views can be views of them."""
        cdef Slot *slots = pantry.run.slots
        if self.kind == ARRAY and slots[self.blocks].i and not slots[self.origin].i & 1:
            self.make_array(pantry, arrays)
        elif self.kind == CHOICE:
            (<Recipe>self.data[slots[self.slot].i]).make_owners(pantry, arrays)
        for part in self.parts:
            (<Recipe>part).make_owners(pantry, arrays)
        return 0

    cdef bint read(self, PyObject *value, Slot *slots) noexcept:
        """Put an object into the slots, if it is of this kind."""
        cdef int axis, overflow = 0, kind = self.kind
        cdef RawArray *array = <RawArray *>value
        cdef char *data = <char *>(value + 1)  # numbers follow the header
        cdef Slot *slot = &slots[self.slot]
        cdef Py_ssize_t size
        if kind == ARRAY:
            if not (is_array(value) and array.nd == self.rank):
                return False
            slot.i = <int64_t>array.data
            for axis in range(self.rank):
                slots[self.layout[axis]].i = array.dimensions[axis]
                slots[self.layout[self.rank + axis]].i = array.strides[axis]
            return same_dtype(array.descr, <RawDescr *>self.data)
        if kind == SCALAR:
            if type_of(value) != <PyObject *>(<cnp.dtype>self.data).typeobj:
                return False
            size, slot.i = (<cnp.dtype>self.data).itemsize, 0
            if (<cnp.dtype>self.data).kind == b"c":
                size //= 2
                memcpy(&slots[self.other], data + size, size)
            memcpy(slot, data, size)
            if (<cnp.dtype>self.data).kind == b"i" and size < 8:
                slot.i = <int8_t>slot.i if size == 1 else (
                    <int16_t>slot.i if size == 2 else <int32_t>slot.i)
            return True
        if type_of(value) != <PyObject *>self.data:
            return False
        if kind == BOOL:
            slot.i = <object>value is True
        elif kind == INT:
            slot.i = PyLong_AsLongLongAndOverflow(value, &overflow)
        elif kind == WORD:
            slot.i = PyLong_AsUnsignedLongLong(value)
            overflow = error_occurred() != NULL
            clear_error()
        else:
            slot.d = (<double *>data)[0]
            if kind == COMPLEX:
                slots[self.other].d = (<double *>data)[1]
        return not overflow


cdef object RANGE_ITERATOR = type(iter(range(0)))
cdef set SEQUENCE_ITERATORS = {
    type(iter(x)) for x in (np.empty(0), [], (), b"", bytearray(), "", "\N{EM DASH}")
}


cdef object describe(PyObject *pointer, Py_ssize_t holders):
    """A region leaves the iterator itself where it is, so nothing else may hold it."""
    if references(pointer) > holders:
        return None
    iterator = <object>pointer
    cls = type(iterator)
    cdef tuple parts
    if cls is RANGE_ITERATOR:
        _, (values,), index = iterator.__reduce__()
        values = values[index:] if index else values
        return "range", values.start, values.stop, values.step
    if cls in SEQUENCE_ITERATORS or cls is reversed:
        parts = iterator.__reduce__()
        kind = "reversed" if cls is reversed else "sequence"
        return (kind, parts[1][0], parts[2]) if len(parts) == 3 else None
    if cls is enumerate:
        parts = iterator.__reduce__()[1]
        return "enumerate", describe(items_of(<PyObject *>parts)[0], 2), parts[1]
    if cls is not zip:
        return None
    cdef tuple reduced = iterator.__reduce__()
    parts = reduced[1]
    inners = [describe(items_of(<PyObject *>parts)[i], 1) for i in range(len(parts))]
    return ("strict zip" if len(reduced) == 3 else "zip", *inners)


def describe_iterator(list state not None, Py_ssize_t index):
    """What is left of the iterator in a copy of a state, as a tuple, or None."""
    if not -len(state) <= index < len(state):
        raise IndexError("the state has no such item")
    return describe(items_of(<PyObject *>state)[index + len(state) * (index < 0)], 2)


def sequence_as_array(sequence):
    """A list or a tuple of ints or of floats, or bytes, as an array. Otherwise None.

    A NaN would lose its identity in a copy, and a bytearray could be changed through an array.
    """
    cdef PyObject **items
    cdef Slot *numbers
    cdef Py_ssize_t i
    cdef int overflow = 0
    if type(sequence) is bytes or (type(sequence) is bytearray and not exports_of(sequence)):
        return np.frombuffer(bytes(sequence), np.uint8)
    if (type(sequence) is not list and type(sequence) is not tuple) or not sequence:
        return None
    cls = type(sequence[0])
    if cls is not int and cls is not float:
        return None
    array = np.empty(len(sequence), cls)
    items, numbers = items_of(<PyObject *>sequence), <Slot *>cnp.PyArray_DATA(array)
    for i in range(min(len(array), len(sequence))):
        if type_of(items[i]) != <PyObject *>cls:
            return None
        if cls is float:
            numbers[i].d = (<double *>(items[i] + 1))[0]
            overflow = numbers[i].d != numbers[i].d
        else:
            numbers[i].i = PyLong_AsLongLongAndOverflow(items[i], &overflow)
        if overflow:
            return None
    return array
