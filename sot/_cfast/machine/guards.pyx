"""The guard evaluator: walks from a call's roots to all that a trace read, and checks it."""

cimport cython
cimport numpy as cnp
from cpython.mem cimport PyMem_Free, PyMem_Malloc
from cpython.ref cimport Py_DECREF, PyObject
from libc.stdint cimport INT64_MIN, int32_t, int64_t, intptr_t

from .fperrors cimport errors_may_raise
from ..memory.mappings cimport mapping_of
from ..frames.hook cimport thread_context
from ..frames.observers cimport forget_error, has_news, is_alone
from ..raw cimport (
    NONE, SOT_MAX_CALL_ARGS, RawArray, RawDescr, clear_error, dict_get, error_occurred,
    find_extent, is_array, items_of, new_int, new_ref, same_dtype, size_of,
    sot_call_registers, type_of,
)
from .registers cimport Instruction

from ..._missing import MISSING


cdef extern from "Python.h":
    """
    #include <stddef.h>
    #include <structmember.h>
    #define type_lookup(type, name) _PyType_Lookup((PyTypeObject *)(type), name)
    #define has_legacy_slots(type) \
        (((PyTypeObject *)(type))->tp_getattr || ((PyTypeObject *)(type))->tp_setattr)
    #define referent(reference) (((PyWeakReference *)(reference))->wr_object)
    #define member_of(descriptor) (((PyMemberDescrObject *)(descriptor))->d_member)
    #define object_slot(d) \
        (member_of(d)->type == T_OBJECT_EX && !member_of(d)->flags ? member_of(d)->offset : -1)
    #define object_member(d) (Py_IS_TYPE(d, &PyMemberDescr_Type) \
        && (member_of(d)->type == T_OBJECT || member_of(d)->type == T_OBJECT_EX) \
        ? member_of(d)->offset : -1)
    #if PY_VERSION_HEX >= 0x030F0000
    PyAPI_DATA(PyTypeObject) PyLazyImport_Type;
    #define is_lazy_import(value) Py_IS_TYPE(value, &PyLazyImport_Type)
    #else
    #define is_lazy_import(value) 0
    #endif
    """
    bint is_lazy_import(PyObject *value)
    PyObject *type_lookup(PyObject *cls, PyObject *name)
    bint has_legacy_slots(PyObject *cls)
    PyObject *referent(PyObject *reference)
    Py_ssize_t object_slot(PyObject *descriptor)
    Py_ssize_t object_member(PyObject *descriptor)
    object scalar_at "PyArray_Scalar"(void *data, cnp.dtype dtype, PyObject *base)
    PyObject *PyObject_GenericGetDict(PyObject *instance, void *context)
    int PyDict_Next(PyObject *table, Py_ssize_t *position, PyObject **key, PyObject **value)
    Py_ssize_t PyDict_GET_SIZE(PyObject *table)
    Py_ssize_t PyObject_Size(PyObject *value)
    bint PyLong_CheckExact(PyObject *value)
    bint PyTuple_CheckExact(PyObject *value)
    bint PyFloat_CheckExact(PyObject *value)
    double PyFloat_AS_DOUBLE(PyObject *value)
    double copysign(double size, double sign)
    int64_t PyLong_AsLongLongAndOverflow(PyObject *value, int *overflow)
    int PyObject_RichCompareBool(PyObject *a, PyObject *b, int op)
    int Py_EQ
    bint add_overflows "__builtin_add_overflow"(int64_t a, int64_t b, int64_t *out)
    bint multiply_overflows "__builtin_mul_overflow"(int64_t a, int64_t b, int64_t *out)
    const int TYPE_OFFSET "offsetof(PyObject, ob_type)"
    const int MRO_OFFSET "offsetof(PyTypeObject, tp_mro)"
    const int CELL_OFFSET "offsetof(PyCellObject, ob_ref)"
    const int FUNC_OFFSET "offsetof(PyMethodObject, im_func)"
    const int SELF_OFFSET "offsetof(PyMethodObject, im_self)"
    const int CODE_OFFSET "offsetof(PyFunctionObject, func_code)"
    const int GLOBALS_OFFSET "offsetof(PyFunctionObject, func_globals)"
    const int BUILTINS_OFFSET "offsetof(PyFunctionObject, func_builtins)"
    const int CLOSURE_OFFSET "offsetof(PyFunctionObject, func_closure)"
    const int DEFAULTS_OFFSET "offsetof(PyFunctionObject, func_defaults)"
    const int KWDEFAULTS_OFFSET "offsetof(PyFunctionObject, func_kwdefaults)"

cnp.import_array()

cdef object CLASS_DICT = type.__dict__["__dict__"]

MAX_CALL_ARGS = SOT_MAX_CALL_ARGS
FIELD_OFFSETS = {
    "__class__": TYPE_OFFSET, "__mro__": MRO_OFFSET, "cell_contents": CELL_OFFSET,
    "__func__": FUNC_OFFSET, "__self__": SELF_OFFSET, "__code__": CODE_OFFSET,
    "__globals__": GLOBALS_OFFSET, "__builtins__": BUILTINS_OFFSET, "__closure__": CLOSURE_OFFSET,
    "__defaults__": DEFAULTS_OFFSET, "__kwdefaults__": KWDEFAULTS_OFFSET,
}


cpdef enum GuardOp:
    # These make an object,
    FIELD, DICT_ITEM, SEQUENCE_ITEM, CLASS_ATTRIBUTE, INSTANCE_DICT, CALL, BOX
    # these an int,
    UNBOX, LENGTH, DIM, STRIDE, ADD, MULTIPLY, FLOOR_DIVIDE, MODULO
    # and these only check.
    IS, IS_NOT, IS_REFERENT, HAS_TYPE, EQUALS, HAS_KEYS, INT_EQUAL, INT_UNEQUAL, INT_AT_LEAST
    ARRAY, HAS_SHAPE, HAS_STRIDES, DISJOINT, ALL_DISJOINT, HAS_LOOP, ALONE, ERRORS_MAY_RAISE
    # These are only for procedures.
    SAME_DTYPE, NO_NEWS


def read_field(owner, int offset, default):
    cdef PyObject *value = (<PyObject **>(<char *><PyObject *>owner + offset))[0]
    return default if value == NULL else <object>value


def class_attribute(cls, str name, default):
    """Look a name up along a class's MRO, without running any descriptor."""
    if not isinstance(cls, type):
        raise TypeError("a class is needed")
    cdef PyObject *value = type_lookup(<PyObject *>cls, <PyObject *>name)
    return default if value == NULL else <object>value


def own_attribute(cls, str name):
    """What the class itself holds under a name, or MISSING."""
    return CLASS_DICT.__get__(cls).get(name, MISSING)


def has_legacy_attributes(cls):
    """Whether a class finds attributes through C slots that no special method stands for."""
    return isinstance(cls, type) and has_legacy_slots(<PyObject *>cls)


def instance_dict(instance):
    cdef PyObject *table = PyObject_GenericGetDict(<PyObject *>instance, NULL)
    if table == NULL:
        clear_error()
        return None
    result = <object>table
    Py_DECREF(result)
    return result


def slot_offset(descriptor):
    """Where a member descriptor keeps its value if it is one of `__slots__`, else -1."""
    return object_slot(<PyObject *>descriptor)


def member_offset(descriptor):
    """Where a member descriptor of a built-in type finds an object, or else -1."""
    return object_member(<PyObject *>descriptor)


def read_element(cnp.ndarray array not None, Py_ssize_t offset, cnp.dtype dtype not None):
    return scalar_at(array.data + offset, dtype, NULL)


def extents_overlap(cnp.ndarray a, cnp.ndarray b):
    return not disjoint(<RawArray *>a, <RawArray *>b)


cdef bint identical(PyObject *actual, PyObject *expected) noexcept:
    """Equal, and of the same types throughout. `expected` is made of built-in constants."""
    cdef Py_ssize_t i
    if actual == expected:
        return True
    if type_of(actual) != type_of(expected):
        return False
    if PyTuple_CheckExact(expected):
        if size_of(actual) != size_of(expected):
            return False
        for i in range(size_of(expected)):
            if not identical(items_of(actual)[i], items_of(expected)[i]):
                return False
        return True
    if PyFloat_CheckExact(expected) and (
        copysign(1, PyFloat_AS_DOUBLE(actual)) != copysign(1, PyFloat_AS_DOUBLE(expected))
    ):
        return False
    return PyObject_RichCompareBool(actual, expected, Py_EQ) == 1


cdef bint has_keys(PyObject *table, PyObject *keys) noexcept:
    cdef Py_ssize_t position = 0, i = 0
    cdef PyObject *key
    if PyDict_GET_SIZE(table) != size_of(keys):
        return False
    while PyDict_Next(table, &position, &key, NULL):
        if not identical(key, items_of(keys)[i]):
            return False
        i += 1
    return True


cdef inline bint may_share_a_file(RawArray *a, RawArray *b) noexcept:
    cdef PyObject *mapping = mapping_of(<PyObject *>a)
    return mapping != NULL and mapping_of(<PyObject *>b) not in (NULL, mapping)


cdef bint disjoint(RawArray *a, RawArray *b) noexcept:
    cdef char *a_low
    cdef char *a_high
    cdef char *b_low
    cdef char *b_high
    if not find_extent(a, &a_low, &a_high) or not find_extent(b, &b_low, &b_high):
        return True
    return (a_high <= b_low or b_high <= a_low) and not may_share_a_file(a, b)


cdef bint all_disjoint(PyObject **objects, const int32_t *arrays, int written) noexcept:
    """Whether each of the first `written` arrays lies apart from all the others."""
    cdef int i, j, count = arrays[0]
    cdef bint overlap = False
    cdef char **low = <char **>PyMem_Malloc(2 * count * sizeof(char *))
    cdef char **high = low + count
    if low == NULL:
        return False
    for i in range(count):
        if not find_extent(<RawArray *>objects[arrays[i + 1]], low + i, high + i):
            low[i] = high[i] = NULL
    for i in range(written):
        for j in range(i + 1, count):
            overlap |= (low[i] < high[j]) & (low[j] < high[i])
        for j in range(i + 1, count if mapping_of(objects[arrays[i + 1]]) != NULL else 0):
            overlap |= may_share_a_file(
                <RawArray *>objects[arrays[i + 1]], <RawArray *>objects[arrays[j + 1]])
    PyMem_Free(low)
    return not overlap


cdef inline bint match(const intptr_t *actual, const int32_t *expected, int64_t *ints) noexcept:
    cdef int axis
    for axis in range(expected[0]):
        if actual[axis] != ints[expected[axis + 1]]:
            return False
    return True


cdef inline bint evaluate(
    const Instruction *step, PyObject **objects, int64_t *ints, const int32_t *lists,
    PyObject *missing,
) noexcept:
    """Do one instruction. False is a miss, and may leave an exception set."""
    cdef GuardOp op = <GuardOp>step.op
    cdef PyObject *value
    cdef RawArray *array
    cdef int64_t x, y
    cdef int overflow
    if op == FIELD:
        value = (<PyObject **>(<char *>objects[step.a] + step.b))[0]
    elif op == DICT_ITEM:
        value = dict_get(objects[step.a], objects[step.b])
        if error_occurred() != NULL if value == NULL else is_lazy_import(value):
            return False
    elif op == SEQUENCE_ITEM:
        x, y = ints[step.b], size_of(objects[step.a])
        if not -y <= x < y:
            return False
        value = items_of(objects[step.a])[x + y if x < 0 else x]
    elif op == CLASS_ATTRIBUTE:
        value = type_lookup(objects[step.a], objects[step.b])
    elif op == INSTANCE_DICT:
        objects[step.out] = PyObject_GenericGetDict(objects[step.a], NULL)
        return objects[step.out] != NULL
    elif op == CALL:
        objects[step.out] = sot_call_registers(objects, step.a, lists + step.b, NULL)
        return objects[step.out] != NULL
    elif op == BOX:
        objects[step.out] = new_int(ints[step.a])
        return objects[step.out] != NULL
    elif op == UNBOX:
        if not PyLong_CheckExact(objects[step.a]):
            return False
        ints[step.out] = PyLong_AsLongLongAndOverflow(objects[step.a], &overflow)
        return not overflow
    elif op == LENGTH:
        ints[step.out] = PyObject_Size(objects[step.a])
        return ints[step.out] >= 0
    elif op == DIM:
        ints[step.out] = (<RawArray *>objects[step.a]).dimensions[step.b]
        return True
    elif op == STRIDE:
        ints[step.out] = (<RawArray *>objects[step.a]).strides[step.b]
        return True
    elif op == ADD:
        return not add_overflows(ints[step.a], ints[step.b], &ints[step.out])
    elif op == MULTIPLY:
        return not multiply_overflows(ints[step.a], ints[step.b], &ints[step.out])
    elif op == FLOOR_DIVIDE or op == MODULO:
        x, y = ints[step.a], ints[step.b]
        if y == 0 or x == INT64_MIN:
            return False
        with cython.cdivision(False):
            ints[step.out] = x // y if op == FLOOR_DIVIDE else x % y
        return True
    elif op == IS:
        return objects[step.a] == objects[step.b]
    elif op == IS_NOT:
        return objects[step.a] != objects[step.b]
    elif op == IS_REFERENT:
        # A dead reference points at None.
        return objects[step.a] == referent(objects[step.b]) and objects[step.a] != NONE
    elif op == HAS_TYPE:
        return type_of(objects[step.a]) == objects[step.b]
    elif op == EQUALS:
        return identical(objects[step.a], objects[step.b])
    elif op == HAS_KEYS:
        return has_keys(objects[step.a], objects[step.b])
    elif op == INT_EQUAL:
        return ints[step.a] == ints[step.b]
    elif op == INT_UNEQUAL:
        return ints[step.a] != ints[step.b]
    elif op == INT_AT_LEAST:
        return ints[step.a] >= ints[step.b]
    elif op == ARRAY:
        array = <RawArray *>objects[step.a]
        lists += step.c + 1  # rank, flag mask, flags
        return (
            is_array(objects[step.a])
            and array.nd == lists[0]
            and array.flags & lists[1] == lists[2]
            and same_dtype(array.descr, <RawDescr *>objects[step.b])
        )
    elif op == HAS_SHAPE:
        return match((<RawArray *>objects[step.a]).dimensions, lists + step.b, ints)
    elif op == HAS_STRIDES:
        return match((<RawArray *>objects[step.a]).strides, lists + step.b, ints)
    elif op == DISJOINT:
        return disjoint(<RawArray *>objects[step.a], <RawArray *>objects[step.b])
    elif op == ALL_DISJOINT:
        return all_disjoint(objects, lists + step.a, step.b)
    elif op == HAS_LOOP:
        return <int64_t>(<cnp.ufunc>objects[step.a]).functions[step.b] == ints[step.c]
    elif op == ALONE:
        return is_alone()
    else:
        return errors_may_raise() == step.a
    objects[step.out] = new_ref(missing if value == NULL else value)
    return True


cdef int64_t holds(int64_t check, int64_t a, int64_t b, int64_t c) noexcept:
    """One check whose operands are given, and not the numbers of their registers."""
    cdef PyObject *objects[2]
    cdef Instruction step = Instruction(check, 0, 0, 1, 0, 0)
    objects[0], objects[1] = <PyObject *>a, <PyObject *>b
    if check == SAME_DTYPE:
        return same_dtype((<RawArray *>a).descr, <RawDescr *>b)
    if check == NO_NEWS:
        return not has_news(thread_context())
    if check == ERRORS_MAY_RAISE:
        step.a = a
    elif check == HAS_LOOP:
        step.b = b
    if evaluate(&step, objects, &c, NULL, NULL):
        return True
    forget_error()
    return False


cdef class GuardProgram(Instructions):
    cdef bint passes(self, Registers *registers) noexcept:
        return GuardProgram.count_passing(self, registers) == self.count

    cdef Py_ssize_t count_passing(self, Registers *registers) noexcept:
        cdef Py_ssize_t i
        for i in range(self.count):
            if not evaluate(
                self.first + i, registers.objects, registers.ints, self.lists, self.missing
            ):
                forget_error()
                return i
        return self.count
