"""Makes and reads iterators over ranges, which every entry to a loop does, without a `range`."""

from cpython.ref cimport PyObject


cdef extern from "Python.h":
    long PyLong_AsLongAndOverflow(object value, int *overflow) except? -1

# How CPython's iterator ends. Before 3.12 it keeps `start` and `count`, and an index in front.
ctypedef struct Fields:
    long start, step, count

cdef object NOTHING = range(0)
cdef object ITERATOR = type(iter(NOTHING))
cdef Py_ssize_t OFFSET = ITERATOR.__basicsize__ - sizeof(Fields)
cdef bint HAS_INDEX = OFFSET > <Py_ssize_t>sizeof(PyObject)
cdef long LARGEST = 2**60


cdef inline Fields *fields_of(iterator) noexcept:
    return <Fields *>(<char *><PyObject *>iterator + OFFSET)


cdef inline bint is_modest(number, long *value) except -1:
    cdef int overflow = 0
    value[0] = PyLong_AsLongAndOverflow(number, &overflow)
    return not overflow and -LARGEST < value[0] < LARGEST


def iterate_range(start, stop, step):
    """`iter(range(start, stop, step))`"""
    cdef long first, last, by, distance
    if not (
        IS_KNOWN and is_modest(start, &first) and is_modest(stop, &last) and is_modest(step, &by)
        and by
    ):
        return iter(range(start, stop, step))
    iterator, distance = iter(NOTHING), last - first if by > 0 else first - last
    fields_of(iterator)[0] = Fields(first, by, (distance - 1) // abs(by) + 1 if distance > 0 else 0)
    return iterator


cdef tuple read(iterator):
    cdef Fields *fields = fields_of(iterator)
    cdef long index = (<long *>fields)[-1] if HAS_INDEX else 0
    if abs(<double>fields.start) + abs(<double>fields.step) * (fields.count + 1.0) > LARGEST:
        return None
    cdef long stop = fields.start + fields.count * fields.step
    return "range", fields.start + index * fields.step, stop, fields.step


cdef tuple describe_range(iterator):
    """As `describe_iterator` would, if it is a modest one over a range. Otherwise None."""
    return read(iterator) if IS_KNOWN and type(iterator) is ITERATOR else None


def turns_left(iterator):
    """The next item, the step and the number of items. That is 0 where it is not known."""
    if (described := describe_range(iterator)) is None:
        return 0, 0, 0
    _, start, stop, step = described
    return start, step, (stop - start) // step


cdef bint has_known_layout():
    iterator = iter(range(5, 26, 3))
    next(iterator)
    return OFFSET >= <Py_ssize_t>sizeof(PyObject) and read(iterator) == ("range", 8, 26, 3)


cdef bint IS_KNOWN = has_known_layout()
