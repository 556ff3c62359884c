"""What is remembered of a call's arguments, for `jit.save`. It keeps none of them alive."""

import numpy as np

from .tensors cimport TensorBase

cdef object NDARRAY = np.ndarray
cdef frozenset CONSTANTS = frozenset({type(None), bool, int, float, str})

cdef enum:
    MAX_ITEMS = 64
    MAX_DEPTH = 6  # a container may hold itself


cdef class TensorOutline:
    """The shape and dtype of a tensor or an array."""

    cdef readonly object shape, dtype

    def __eq__(self, other):
        if type(other) is not TensorOutline:
            return NotImplemented
        return self.shape == other.shape and self.dtype == other.dtype


cdef TensorOutline of_array(array):
    cdef TensorOutline made = TensorOutline.__new__(TensorOutline)
    made.shape, made.dtype = array.shape, array.dtype
    return made


cpdef outline(value, int depth=0):
    """The value with a `TensorOutline` for each tensor, and `...` for what is not plain data."""
    if isinstance(value, TensorBase):
        return of_array((<TensorBase>value)._array)
    cls = type(value)
    if cls is NDARRAY:
        return of_array(value)
    if cls is not tuple and cls is not list and cls is not dict:
        return value if cls in CONSTANTS else ...
    if len(value) > MAX_ITEMS or depth > MAX_DEPTH:
        return ...
    if cls is dict:
        return {key: outline(x, depth + 1) for key, x in value.items() if type(key) in CONSTANTS}
    items = [outline(item, depth + 1) for item in value]
    return items if cls is list else tuple(items)
