"""The fields of a tensor, which guards read by offset, and the quick way to make one."""

cimport cython
from cpython.ref cimport PyObject

from ..machine.entry import aborted_runs


@cython.freelist(16)
cdef class Storage:
    """What a tensor has in common with its views.

    `is_foreign` says that another library shares the memory, and so may write without telling.
    """

    def was_written(self):
        self.writes += 1


def derive(Storage storage not None, array, tuple recipe):
    """`recipe[0](array, stale, *recipe[1:])`, computed again only after a write."""
    if storage.derived is None:
        storage.derived = {}
    writes, source, result = storage.derived.get(recipe, (-1, None, None))
    latest = storage.writes + aborted_runs()
    if writes != latest or source is not array or storage.is_foreign:
        # Another thread may be reading a result that is not out of date.
        stale = result if source is array and not storage.is_foreign else None
        result = recipe[0](array, stale, *recipe[1:])
        storage.derived[recipe] = latest, array, result
    return result


cdef class TensorBase:
    pass


cdef type tensor_class = None


def use_class(cls):
    global tensor_class
    tensor_class = <type>cls


cpdef TensorBase wrap(array, storage=None):
    """A tensor without history that takes the array as it is."""
    cdef TensorBase tensor = TensorBase.__new__(tensor_class)
    tensor._array, tensor._stop_gradient = array, True
    tensor._storage = Storage.__new__(Storage) if storage is None else storage
    return tensor


FIELD_OFFSETS = {}
for index, name in enumerate(["_view", "_stop_gradient", "_node", "_storage", "_array"], 1):
    FIELD_OFFSETS[name] = TensorBase.__basicsize__ - index * sizeof(PyObject *)
