cdef class Storage:
    cdef public Py_ssize_t version
    cdef public bint is_foreign
    cdef Py_ssize_t writes
    cdef dict derived


cdef class TensorBase:
    cdef public object _array, _storage, _node, _stop_gradient, _view


cpdef TensorBase wrap(array, storage=*)
