/* Python's `==` and `<` on simple values. Each gives -1 for others. */
#include <Python.h>

enum { MOST_NESTING = 8 };
typedef enum { OTHER, REAL, WHOLE, TEXT, TUPLE, ITSELF } Kind;

static PyTypeObject *float64_type, *int64_type;

static inline int is_real(PyObject *x) { return PyFloat_CheckExact(x) || Py_IS_TYPE(x, float64_type); }
static inline int is_numpys(PyObject *x) { return Py_IS_TYPE(x, float64_type) || Py_IS_TYPE(x, int64_type); }

#if PY_VERSION_HEX >= 0x030C0000
#define IS_SHORT(x) PyUnstable_Long_IsCompact((PyLongObject *)(x))
#define SHORT_VALUE(x) PyUnstable_Long_CompactValue((PyLongObject *)(x))
#else
#define IS_SHORT(x) ((size_t)(Py_SIZE(x) + 1) < 3)
#define SHORT_VALUE(x) (Py_SIZE(x) * (Py_ssize_t)((PyLongObject *)(x))->ob_digit[0])
#endif

static inline Kind kind_of(PyObject *x) {
    if (is_real(x)) return REAL;
    if (PyLong_CheckExact(x) || PyBool_Check(x) || Py_IS_TYPE(x, int64_type)) return WHOLE;
    if (PyTuple_CheckExact(x)) return TUPLE;
    if (PyUnicode_CheckExact(x)) return TEXT;
    return x == Py_None || Py_TYPE(x)->tp_richcompare == PyBaseObject_Type.tp_richcompare ? ITSELF : OTHER;
}

static int relate_others(PyObject *a, PyObject *b, int operation, int depth);

static inline __attribute__((always_inline)) int relate(PyObject *a, PyObject *b, int operation,
                                                        int depth) {
    if (operation == Py_EQ && a == b) return 1; /* as containers see it */
    if (is_real(a) && is_real(b)) {
        const double x = PyFloat_AS_DOUBLE(a), y = PyFloat_AS_DOUBLE(b);
        return operation == Py_LT ? isless(x, y) : x == y;
    }
    if (PyLong_CheckExact(a) && PyLong_CheckExact(b) && IS_SHORT(a) && IS_SHORT(b))
        return operation == Py_LT ? SHORT_VALUE(a) < SHORT_VALUE(b) : SHORT_VALUE(a) == SHORT_VALUE(b);
    return relate_others(a, b, operation, depth);
}

static inline int equal(PyObject *a, PyObject *b) { return relate(a, b, Py_EQ, 0); }
static inline int less(PyObject *a, PyObject *b) { return relate(a, b, Py_LT, 0); }

static inline int relate_tuples(PyObject *a, PyObject *b, int operation, int depth) {
    for (Py_ssize_t i = 0; i < Py_MIN(Py_SIZE(a), Py_SIZE(b)); i++) {
        PyObject *const x = PyTuple_GET_ITEM(a, i), *const y = PyTuple_GET_ITEM(b, i);
        const int is_equal = relate(x, y, Py_EQ, depth);
        if (is_equal < 0 || (!is_equal && operation == Py_EQ)) return is_equal;
        if (!is_equal) return relate(x, y, Py_LT, depth);
    }
    return operation == Py_LT ? Py_SIZE(a) < Py_SIZE(b) : Py_SIZE(a) == Py_SIZE(b);
}

static int relate_others(PyObject *a, PyObject *b, int operation, int depth) {
    if (PyTuple_CheckExact(a) && PyTuple_CheckExact(b))
        return depth < MOST_NESTING ? relate_tuples(a, b, operation, depth + 1) : -1;
    const Kind first = kind_of(a), second = kind_of(b);
    const int are_numbers = first && first <= WHOLE && second && second <= WHOLE;
    if (are_numbers || (first == TEXT && second == TEXT)) {
        const int answer = PyObject_RichCompareBool(a, b, operation);
        if (answer < 0) PyErr_Clear();
        return answer;
    }
    /* NumPy's scalars would make an array of the other. */
    return operation == Py_EQ && first && second && !is_numpys(a) && !is_numpys(b) ? 0 : -1;
}
