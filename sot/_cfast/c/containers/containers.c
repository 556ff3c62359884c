#include "containers.h"

#include <math.h>

#include "comparing.h"

#define FAILS ((PyObject *)-1)
#define ITEMS PySequence_Fast_ITEMS

static PyTypeObject *deque_type;
static PyObject *python_sum, *list_pop, *deque_limit, *deque_pushes[2], *deque_pops[2];

/* Questions, of a list or a tuple, or of a deque or a dict's values if those are not too many */

enum { ROOM = 512 };
typedef struct { PyObject **items; Py_ssize_t size; } Row;

/* Its items are borrowed into `room`. The size is -1 on failure. */
static Row gather(PyObject *sequence, PyObject **room) {
    const Py_ssize_t size = PyObject_Size(sequence);
    const int was_collecting = PyGC_Disable();
    PyObject *iterator = size <= ROOM ? PyObject_GetIter(sequence) : NULL;
    if (was_collecting) PyGC_Enable();
    if (!iterator) return PyErr_Clear(), (Row){room, -1};
    for (Py_ssize_t i = 0; i < size; i++) {
        room[i] = Py_TYPE(iterator)->tp_iternext(iterator);
        Py_DECREF(room[i]);
    }
    Py_DECREF(iterator);
    return (Row){room, size};
}

#define READ_ROW(row, sequence)                                             \
    PyObject *room[ROOM];                                                   \
    const Row row = PyList_CheckExact(sequence) || PyTuple_CheckExact(sequence) \
                        ? (Row){ITEMS(sequence), Py_SIZE(sequence)} : gather(sequence, room)

static inline PyObject *extreme(PyObject *sequence, int is_largest) {
    READ_ROW(row, sequence);
    PyObject *best = row.size > 0 ? row.items[0] : FAILS;
    for (Py_ssize_t i = 1; i < row.size; i++) {
        const int wins = is_largest ? less(best, row.items[i]) : less(row.items[i], best);
        if (wins < 0) return FAILS;
        best = wins ? row.items[i] : best;
    }
    return best;
}

static PyObject *smallest(PyObject *sequence) { return extreme(sequence, 0); }
static PyObject *largest(PyObject *sequence) { return extreme(sequence, 1); }

/* Of floats of one class. From 3.12 `sum` adds up the rounding errors of Python's own. */
static PyObject *total_of_reals(Row row) {
    PyTypeObject *const type = Py_TYPE(row.items[0]);
    double sum = 0, error = 0;
    for (Py_ssize_t i = 0; i < row.size; i++) {
        const double term = PyFloat_AS_DOUBLE(row.items[i]), rounded = sum + term;
        if (PY_VERSION_HEX >= 0x030C0000 && type == &PyFloat_Type)
            error += fabs(sum) >= fabs(term) ? (sum - rounded) + term : (term - rounded) + sum;
        sum = rounded;
    }
    PyObject *boxed = isfinite(sum += error) ? type->tp_alloc(type, 0) : NULL; /* or NumPy might warn */
    if (boxed) ((PyFloatObject *)boxed)->ob_fval = sum;
    return boxed;
}

static PyObject *total(PyObject *sequence) {
    READ_ROW(row, sequence);
    int are_alike = row.size > 0 && is_real(row.items[0]), are_pythons = row.size >= 0;
    for (PyObject **item = row.items; item < row.items + row.size; item++) {
        are_alike &= Py_IS_TYPE(*item, Py_TYPE(row.items[0]));
        are_pythons &= PyFloat_CheckExact(*item) | PyLong_CheckExact(*item) | PyBool_Check(*item);
    }
    return are_alike ? total_of_reals(row) : are_pythons ? PyObject_CallOneArg(python_sum, sequence) : NULL;
}

enum { ABSENT = -2 };

static Py_ssize_t find(PyObject *sequence, PyObject *wanted) {
    READ_ROW(row, sequence);
    for (Py_ssize_t i = 0; i < row.size; i++) {
        const int is_equal = equal(row.items[i], wanted);
        if (is_equal) return is_equal < 0 ? -1 : i;
    }
    return row.size < 0 ? -1 : ABSENT;
}

static Py_ssize_t contains(PyObject *sequence, PyObject *wanted) {
    const Py_ssize_t place = find(sequence, wanted);
    return place == -1 ? -1 : place != ABSENT;
}

static Py_ssize_t place_of(PyObject *sequence, PyObject *wanted) {
    const Py_ssize_t place = find(sequence, wanted);
    return place == ABSENT ? -1 : place;
}

static Py_ssize_t count(PyObject *sequence, PyObject *wanted) {
    READ_ROW(row, sequence);
    Py_ssize_t found = row.size < 0 ? -1 : 0;
    for (Py_ssize_t i = 0; i < row.size; i++) {
        const int is_equal = equal(row.items[i], wanted);
        if (is_equal < 0) return -1;
        found += is_equal;
    }
    return found;
}

/* Of a list or a tuple. */
static inline Py_ssize_t bisect(PyObject *row, PyObject *wanted, int is_right) {
    Py_ssize_t low = 0, high = Py_SIZE(row);
    while (low < high) {
        const Py_ssize_t middle = (low + high) / 2;
        const int is_less = is_right ? less(wanted, ITEMS(row)[middle]) : less(ITEMS(row)[middle], wanted);
        if (is_less < 0) return -1;
        if (is_less == is_right) high = middle;
        else low = middle + 1;
    }
    return low;
}

static Py_ssize_t bisect_left(PyObject *row, PyObject *wanted) { return bisect(row, wanted, 0); }
static Py_ssize_t bisect_right(PyObject *row, PyObject *wanted) { return bisect(row, wanted, 1); }

/* New sequences */

/* Of a list or a string. */
static PyObject *part(PyObject *whole, Py_ssize_t start, Py_ssize_t stop) {
    const int is_list = PyList_CheckExact(whole);
    PySlice_AdjustIndices(is_list ? Py_SIZE(whole) : PyUnicode_GetLength(whole), &start, &stop, 1);
    return is_list ? PyList_GetSlice(whole, start, stop) : PyUnicode_Substring(whole, start, stop);
}

static PyObject *repeated(PyObject *item, Py_ssize_t times) {
    PyObject *list = PyList_New(Py_MAX(times, 0));
    for (Py_ssize_t i = 0; list && i < times; i++) PyList_SET_ITEM(list, i, Py_NewRef(item));
    return list;
}

/* Changes to a list */

static PyObject *take(PyObject *list, Py_ssize_t place) {
    const Py_ssize_t size = Py_SIZE(list);
    place += place < 0 ? size : 0;
    if (place < 0 || place >= size) return NULL;
    if (size - 1 < ((PyListObject *)list)->allocated / 2) /* it gives memory back */
        return PyObject_CallFunction(list_pop, "On", list, place);
    PyObject *const taken = ITEMS(list)[place];
    memmove(ITEMS(list) + place, ITEMS(list) + place + 1, (size - 1 - place) * sizeof taken);
    Py_SET_SIZE(list, size - 1);
    return taken;
}

static PyObject *insert(PyObject *list, Py_ssize_t place, PyObject *item) {
    return PyList_Insert(list, place, item) ? NULL : Py_NewRef(Py_None);
}

/* A heap changes in two steps. A question finds where one item comes to rest, by the comparisons
 * that `heapq` makes. The items on the path from there to the root, or to the end, then move by one. */

#define PARENT(place) (((place) - 1) / 2)

static Py_ssize_t place_of_pushed(PyObject *heap, PyObject *item) {
    Py_ssize_t place = Py_SIZE(heap);
    int rises = 0;
    while (place && (rises = less(item, ITEMS(heap)[PARENT(place)])) > 0) place = PARENT(place);
    return rises < 0 ? -1 : place;
}

/* Once the root has been taken. The gap goes down to a leaf, and the last item rises from there. */
static Py_ssize_t place_of_last(PyObject *heap) {
    PyObject **items = ITEMS(heap);
    Py_ssize_t place = 0, last = Py_SIZE(heap) - 1;
    int rises = 0;
    while (2 * place + 1 < last) {
        place = 2 * place + 1;
        const int is_left = place + 1 < last ? less(items[place], items[place + 1]) : 1;
        if (is_left < 0) return -1;
        place += !is_left;
    }
    while (place && (rises = less(items[last], items[place])) > 0) place = PARENT(place);
    return rises < 0 ? -1 : place;
}

static inline void exchange(PyObject *list, Py_ssize_t i, Py_ssize_t j) {
    PyObject **items = ((PyListObject *)list)->ob_item, *first = items[i];
    items[i] = items[j], items[j] = first;
}

static PyObject *push_heap(PyObject *heap, PyObject *item, Py_ssize_t place) {
    if (PyList_Append(heap, item)) return NULL;
    for (Py_ssize_t at = Py_SIZE(heap) - 1; at > Py_MAX(place, 0); at = PARENT(at))
        exchange(heap, at, PARENT(at));
    return Py_NewRef(Py_None);
}

static PyObject *pop_heap(PyObject *heap, Py_ssize_t place) {
    for (const Py_ssize_t last = Py_SIZE(heap) - 1; 0 <= place && place < last;) {
        exchange(heap, place, last);
        place = place ? PARENT(place) : -1;
    }
    return take(heap, -1);
}

/* Deques */

static PyObject *item_of_deque(PyObject *deque, Py_ssize_t place) {
    place += place < 0 ? Py_SIZE(deque) : 0;
    if (place < 0 || place >= Py_SIZE(deque)) return FAILS;
    PyObject *const item = deque_type->tp_as_sequence->sq_item(deque, place);
    Py_DECREF(item);
    return item;
}

static inline PyObject *call_method(PyObject *method, PyObject *deque, PyObject *argument) {
    const PyMethodDef *definition = ((PyMethodDescrObject *)method)->d_method;
    if (definition->ml_flags & (METH_O | METH_NOARGS)) return definition->ml_meth(deque, argument);
    return PyObject_CallFunctionObjArgs(method, deque, argument, NULL);
}

static PyObject *pop_end(PyObject *deque, Py_ssize_t is_right) {
    return call_method(deque_pops[is_right != 0], deque, NULL);
}

static PyObject *push_end(PyObject *deque, Py_ssize_t is_right, PyObject *item) {
    PyObject *limit = ((PyGetSetDescrObject *)deque_limit)->d_getset->get(deque, NULL), *dropped;
    if (!limit) return NULL;
    const int is_full = limit != Py_None && Py_SIZE(deque) && PyLong_AsSsize_t(limit) == Py_SIZE(deque);
    Py_DECREF(limit);
    PyObject *const none = (dropped = is_full ? pop_end(deque, !is_right) : Py_NewRef(Py_None))
        ? call_method(deque_pushes[is_right != 0], deque, item) : NULL;
    if (!none) Py_CLEAR(dropped);
    Py_XDECREF(none);
    return dropped;
}

static PyObject *add_member(PyObject *set, PyObject *item) {
    return PySet_Add(set, item) ? NULL : Py_NewRef(Py_None);
}

#define DIRECT(name, operands, result) {#name, operands, result, (void *)name}
const SotDirect sot_directs[] = {
    DIRECT(smallest, "o", 'b'), DIRECT(largest, "o", 'b'), DIRECT(total, "o", 'n'),
    DIRECT(contains, "oo", '?'), DIRECT(place_of, "oo", 'i'), DIRECT(count, "oo", 'i'),
    DIRECT(bisect_left, "oo", 'i'), DIRECT(bisect_right, "oo", 'i'),
    DIRECT(part, "oii", 'n'), DIRECT(repeated, "oi", 'n'),
    DIRECT(take, "oi", 'c'), DIRECT(insert, "oio", 'c'),
    DIRECT(place_of_pushed, "oo", 'i'), DIRECT(place_of_last, "o", 'i'),
    DIRECT(push_heap, "ooi", 'c'), DIRECT(pop_heap, "oi", 'c'),
    DIRECT(item_of_deque, "oi", 'b'), DIRECT(pop_end, "oi", 'c'), DIRECT(push_end, "oio", 'c'),
    DIRECT(add_member, "oo", 'c'), {0}};

int sot_init_containers(PyObject *deque, PyObject *float64, PyObject *int64) {
    deque_type = (PyTypeObject *)deque;
    float64_type = (PyTypeObject *)float64, int64_type = (PyTypeObject *)int64;
    PyObject *builtins = PyImport_ImportModule("builtins");
    const int has_all = builtins && (python_sum = PyObject_GetAttrString(builtins, "sum")) &&
        (list_pop = PyObject_GetAttrString((PyObject *)&PyList_Type, "pop")) &&
        (deque_limit = PyObject_GetAttrString(deque, "maxlen")) &&
        (deque_pushes[0] = PyObject_GetAttrString(deque, "appendleft")) &&
        (deque_pushes[1] = PyObject_GetAttrString(deque, "append")) &&
        (deque_pops[0] = PyObject_GetAttrString(deque, "popleft")) &&
        (deque_pops[1] = PyObject_GetAttrString(deque, "pop"));
    Py_XDECREF(builtins);
    return has_all ? 0 : -1;
}
