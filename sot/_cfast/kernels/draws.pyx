"""Single random draws, taken straight from a generator's stream of bits.

NumPy spends microseconds on the arguments of some of these. Each route gives what NumPy would and
leaves the stream where NumPy would, and `sot/ops/draws.py` checks that before it is used. A draw
that is made here runs no Python code, and changes nothing but its generator.
"""
cimport cython
cimport numpy as cnp
from cpython.pycapsule cimport PyCapsule_GetPointer
from libc.math cimport fabs, isfinite
from libc.stdint cimport int64_t, uint32_t, uint64_t

from ..frames.observers cimport is_alone
from ..raw cimport clear_error, items_of, new_ref, type_of, vectorcall

from _random import Random
from types import FunctionType, MethodType

import numpy as np


cdef extern from "c/untraced.h":
    pass

cdef extern from "Python.h":
    """
    /* What a built-in method is, whether or not it is bound. */
    static inline void *sot_definition(PyObject *method) {
        if (PyCFunction_CheckExact(method)) return ((PyCFunctionObject *)method)->m_ml;
        const int is_unbound = Py_IS_TYPE(method, &PyMethodDescr_Type);
        return is_unbound ? ((PyMethodDescrObject *)method)->d_method : NULL;
    }
    #define sot_version_of(cls) (((PyTypeObject *)(cls))->tp_version_tag)
    """
    void *sot_definition(PyObject *method)
    PyObject *PyMethod_GET_FUNCTION(PyObject *method)
    PyObject *PyMethod_GET_SELF(PyObject *method)
    object take_result "(PyObject *)"(PyObject *reference)  # steals it
    bint PyGC_Disable()
    bint PyGC_Enable()
    unsigned class_version "sot_version_of"(PyObject *cls)
    int leading_zeros "__builtin_clzll"(unsigned long long value)

cdef extern from "numpy/random/bitgen.h":
    ctypedef struct bitgen_t:
        void *state
        uint32_t (*next_uint32)(void *state) noexcept
        double (*next_double)(void *state) noexcept

cnp.import_array()

cdef enum:
    MOST_WEIGHTS = 256

cpdef enum Route:
    UNIT      # `random()`
    UNIFORM   # `uniform(low, high)`
    INTEGER   # `randint(low, high)` and `integers(low, high)`
    CHOICE    # `choice(a, p=p)`
    SHIFTED   # `normal(loc, scale)`, from the standard distribution
    SCALED    # `exponential(scale)`, likewise
    AS_IT_IS  # any other that is given only numbers

cpdef enum PythonsRoute:  # the methods of `random.Random` that are written in Python
    BELOW     # `_randbelow(n)`
    RANGE     # `randrange(start, stop)`
    BETWEEN   # `randint(a, b)`
    PICK      # `choice(sequence)`
    SHUFFLE   # `shuffle(a_list)`, which changes the list too

cdef int64_t checked_version = -1  # of that class, which gets another if it is changed
cdef object GET_BITS = Random.__dict__["getrandbits"]
cdef object DECLINES = object(), INT64 = np.int64
cdef void *RANDOM = sot_definition(<PyObject *>Random.__dict__["random"])
cdef void *RANDOM_BITS = sot_definition(<PyObject *>Random.__dict__["getrandbits"])
cdef dict known = {}
cdef object NUMPYS_METHOD = None  # the class of those, whose hash runs no Python code


@cython.final
cdef class Method:
    """Of NumPy's `cls`. `standard` is the method that a shifted or scaled one draws with."""

    cdef object function, cls, standard
    cdef Route route
    cdef bint is_legacy

    def __init__(self, function, cls, Route route, standard, bint is_legacy):
        global NUMPYS_METHOD
        NUMPYS_METHOD = type(function)
        self.function, self.cls, self.standard = function, cls, standard
        self.route, self.is_legacy = route, is_legacy
        known[function] = self

    def withdraw(self):
        del known[self.function]


cdef bitgen_t *bits_of(generator) except NULL:
    return <bitgen_t *>PyCapsule_GetPointer(generator._bit_generator.capsule, "BitGenerator")


cdef uint32_t below(bitgen_t *bits, uint32_t count, bint is_legacy) noexcept:
    """The legacy way masks and rejects. The other is Lemire's."""
    cdef uint32_t mask = count - 1, value
    cdef uint64_t product
    if count == 1:
        return 0
    if is_legacy:
        for shift in range(5):
            mask |= mask >> (1 << shift)
        value = bits.next_uint32(bits.state) & mask
        while value >= count:
            value = bits.next_uint32(bits.state) & mask
        return value
    product = <uint64_t>bits.next_uint32(bits.state) * count
    while <uint32_t>product < (<uint32_t>0 - count) % count:
        product = <uint64_t>bits.next_uint32(bits.state) * count
    return product >> 32


cdef inline bint is_small(number):
    return type(number) is int and -0x40000000 < number < 0x40000000


cdef inline bint is_real(number):
    return isinstance(number, float) and type(number) in (float, np.float64) or is_small(number)


cdef Py_ssize_t read_weights(weights, double *totals) except -1:
    """Their running totals, as shares of the last. Gives 0 unless NumPy surely takes them."""
    cdef Py_ssize_t i, count
    cdef double weight, total = 0
    cdef bint is_array = type(weights) is cnp.ndarray
    if is_array and (weights.dtype.char != "d" or not weights.dtype.isnative or weights.ndim != 1):
        return 0
    if not (is_array or type(weights) in (list, tuple)) or len(weights) > MOST_WEIGHTS:
        return 0
    count = len(weights)
    for i in range(count):
        if not (is_array or is_real(weights[i])):
            return 0
        weight = (<double *>cnp.PyArray_GETPTR1(weights, i))[0] if is_array else weights[i]
        if not 0 <= weight <= 2:
            return 0
        total = totals[i] = total + weight
    for i in range(count if fabs(total - 1) < 1e-9 else 0):
        totals[i] /= total
    return count if fabs(total - 1) < 1e-9 else 0


cdef object choose(bitgen_t *bits, pool, weights, bint is_legacy):
    cdef double totals[MOST_WEIGHTS]
    cdef Py_ssize_t count, index = 0
    cdef double share
    if type(pool) in (list, tuple, range):
        if not (
            0 < len(pool) <= MOST_WEIGHTS and all([is_real(x) or type(x) is str for x in pool])
        ):
            return DECLINES
        pool = np.asarray(pool)
    if type(pool) is cnp.ndarray and cnp.PyArray_NDIM(pool) == 1:
        count = len(pool)
    elif is_small(pool):
        count, pool = pool, None
    else:
        return DECLINES
    if not 0 < count < 0x40000000 or (
        weights is not None and read_weights(weights, totals) != count
    ):
        return DECLINES
    if weights is None:
        index = below(bits, count, is_legacy)
    else:
        share = bits.next_double(bits.state)
        while index < count - 1 and totals[index] <= share:
            index += 1
    return index if pool is None else pool[index]


cdef object draw(Method method, generator, PyObject **args, Py_ssize_t count, weights):
    cdef Route route = method.route
    cdef double low, span
    cdef int64_t first, last
    cdef bitgen_t *bits
    cdef Py_ssize_t i
    if route == CHOICE:
        if count != 1:
            return DECLINES
        return choose(bits_of(generator), <object>args[0], weights, method.is_legacy)
    for i in range(count):
        if not is_real(<object>args[i]):
            return DECLINES
    if route == SHIFTED and count == 2 and <double><object>args[1] > 0:
        low, span = <object>args[0], <object>args[1]
        return low + span * <double>method.standard(generator)
    if route == SCALED and count == 1 and <double><object>args[0] > 0:
        return <double><object>args[0] * <double>method.standard(generator)
    if route >= SHIFTED or (route == UNIT and count):
        return method.function(generator, *[<object>args[i] for i in range(count)])
    bits = bits_of(generator)
    if route != INTEGER and not count:
        return bits.next_double(bits.state)
    if route == UNIFORM and count == 2:
        low = <object>args[0]
        span = <double><object>args[1] - low
        if not (span > 0 and isfinite(span)):
            return DECLINES
        return low + span * bits.next_double(bits.state)
    if route != INTEGER or not 1 <= count <= 2:
        return DECLINES
    if not (is_small(<object>args[0]) and is_small(<object>args[count - 1])):
        return DECLINES
    first, last = <object>args[0] if count == 2 else 0, <object>args[count - 1]
    if first >= last:
        return DECLINES
    first += below(bits, last - first, method.is_legacy)
    return first if method.is_legacy else INT64(first)


cdef object draw_with_numpy(
    Method method, generator, PyObject **args, Py_ssize_t count, tuple keywords
):
    if method is None or type(generator) is not method.cls:
        return DECLINES
    if not keywords:
        return draw(method, generator, args, count, None)
    if method.route != CHOICE or keywords != ("p",):
        return DECLINES
    return draw(method, generator, args, count - 1, <object>args[count - 1])


cdef Py_ssize_t python_below(generator, Py_ssize_t count) except -1:
    """`Random._randbelow`"""
    cdef Py_ssize_t value = count
    width = 64 - leading_zeros(count)
    while value >= count:
        value = GET_BITS(generator, width)
    return value


cdef object draw_with_python(PythonsRoute route, generator, PyObject **args, Py_ssize_t count):
    cdef Py_ssize_t first, last, i
    if not 1 <= count <= 2 or class_version(type_of(<PyObject *>generator)) != checked_version:
        return DECLINES
    if len(generator.__dict__) != 1:  # `gauss_next`, and nothing that hides a method
        return DECLINES
    given = <object>args[count - 1]
    if route == PICK and count == 1 and type(given) in (list, tuple, str) and given:
        return given[python_below(generator, len(given))]
    if route == SHUFFLE and count == 1 and type(given) is list:
        for i in range(len(given) - 1, 0, -1):
            first = python_below(generator, i + 1)
            given[i], given[first] = given[first], given[i]
        return None
    is_range = route == RANGE or route == (BETWEEN if count == 2 else BELOW)
    if not (is_range and is_small(<object>args[0]) and is_small(given)):
        return DECLINES
    first, last = <object>args[0] if count == 2 else 0, <Py_ssize_t>given + (route == BETWEEN)
    return first + python_below(generator, last - first) if first < last else DECLINES


cdef object draw_anyhow(PyObject **args, Py_ssize_t count, tuple keywords):
    """With no other thread, nothing comes between its parts, and NumPy's lock need not be taken."""
    cdef bint is_bound = type(<object>args[0]) is MethodType
    cdef Py_ssize_t first = 1 if is_bound else 2
    if count - len(keywords) < first or not is_alone():
        return DECLINES
    function = <object>(PyMethod_GET_FUNCTION(args[0]) if is_bound else args[0])
    generator = <object>(PyMethod_GET_SELF(args[0]) if is_bound else args[1])
    if type(function) is NUMPYS_METHOD:
        method = known.get(function)
        return draw_with_numpy(method, generator, args + first, count - first, keywords)
    if type(function) is FunctionType and not keywords and function in known:
        return draw_with_python(known[function], generator, args + first, count - first)
    return DECLINES


cdef PyObject *try_to_draw(PyObject **args, Py_ssize_t count, tuple keywords) noexcept:
    """`args` begins with what is called. NULL says that nothing has been drawn, or raised."""
    cdef void *definition = sot_definition(args[0])
    cdef PyObject *result = NULL
    cdef bint was_collecting
    if definition == RANDOM or (definition == RANDOM_BITS and is_small(<object>args[count - 1])):
        result = NULL if keywords else vectorcall(args[0], args + 1, count - 1, NULL)
    else:
        was_collecting = PyGC_Disable()  # or a finaliser might run
        try:
            drawn = draw_anyhow(args, count, keywords)
            result = NULL if drawn is DECLINES else new_ref(<PyObject *>drawn)
        except Exception:  # NumPy checks its arguments first, and will object again
            pass
        if was_collecting:
            PyGC_Enable()
    if result == NULL:
        clear_error()
    return result


def route_pythons(cls, dict routes not None):
    """Stand in for these functions of the class, as it now is, or for none."""
    global checked_version
    known.update(routes)
    checked_version = class_version(<PyObject *>cls) or -1 if routes else -1


def is_pythons(function):
    return sot_definition(<PyObject *>function) in (RANDOM, RANDOM_BITS)


def call(function, /, *args, **keywords):
    """Any call."""
    cdef tuple given = (function, *args, *keywords.values())
    cdef PyObject *drawn = try_to_draw(items_of(<PyObject *>given), len(given), tuple(keywords))
    return function(*args, **keywords) if drawn == NULL else take_result(drawn)
