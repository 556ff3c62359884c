#define Py_BUILD_CORE_MODULE
#include "objects.h"

#include <internal/pycore_dict.h>
#include <numpy/ndarraytypes.h>
#include <stddef.h>

#include "arrays.h"
#include "keys.h"

#define SAME_PLACE(ours, field, theirs, their_field) \
    _Static_assert(offsetof(ours, field) == offsetof(theirs, their_field), #field)
SAME_PLACE(Class, version, PyTypeObject, tp_version_tag);
SAME_PLACE(Real, value, PyFloatObject, ob_fval);
SAME_PLACE(List, items, PyListObject, ob_item);
SAME_PLACE(Tuple, items, PyTupleObject, ob_item);
SAME_PLACE(Dict, keys, PyDictObject, ma_keys);
SAME_PLACE(Dict, values, PyDictObject, ma_values);
SAME_PLACE(Keys, form, PyDictKeysObject, dk_log2_size);
SAME_PLACE(Keys, version, PyDictKeysObject, dk_version);
SAME_PLACE(Keys, length, PyDictKeysObject, dk_nentries);
SAME_PLACE(Weak, referent, PyWeakReference, wr_object);
SAME_PLACE(Array, strides, PyArrayObject_fields, strides);
SAME_PLACE(Array, flags, PyArrayObject_fields, flags);
_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "a count is read as the low half of one");

#define PY(object) ((PyObject *)(object))
#define OURS(object) ((Object *)(object))
#define STATE(run) ((SotState *)(run))
#define VALUES_FROM_ITEMS(items) ((PyDictValues *)((char *)(items) - offsetof(PyDictValues, values)))
#define MOST_ITEMS 32
#define MOST_DEPTH 4

/* On 3.11 any allocation may start the collector, whose finalisers could free what is borrowed. */
#if PY_VERSION_HEX < 0x030C0000
#undef _PyGC_FINALIZED
#include <internal/pycore_interp.h>
static int *collector_is_on;
#define WITHOUT_COLLECTOR(statement) \
    do { const int was_on = *collector_is_on; *collector_is_on = 0; statement; *collector_is_on = was_on; } while (0)
#else
#define WITHOUT_COLLECTOR(statement) statement
#endif

static void (*after_python)(Run *), (*forget_error)(void);
static PyTypeObject *array_type, *scalar_type;
static destructor instance_dealloc;
static PyObject *no_arguments;

void sot_keep_error(Run *run) {
    PyObject *kind, *error, *traceback;
    PyErr_Fetch(&kind, &error, &traceback);
    PyErr_NormalizeException(&kind, &error, &traceback);
    if (traceback) PyException_SetTraceback(error, traceback);
    Py_XDECREF(kind);
    Py_XDECREF(traceback);
    Py_XSETREF(STATE(run)->error, error);
}

static Object *checked(Run *run, PyObject *made) {
    if (!made) sot_keep_error(run);
    return OURS(made);
}

/* Attributes */

static PyDictUnicodeEntry *entries_of(PyDictKeysObject *keys) {
    return (PyDictUnicodeEntry *)(keys->dk_indices + ((size_t)1 << keys->dk_log2_index_bytes));
}

int sot_manages_attributes(PyObject *type) {
    return PyType_HasFeature((PyTypeObject *)type, Py_TPFLAGS_MANAGED_DICT);
}

static PyDictKeysObject *shared_keys(PyTypeObject *type) {
    if (!sot_manages_attributes(PY(type)) || !PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE))
        return NULL;
#if PY_VERSION_HEX >= 0x030D0000
    if (!PyType_HasFeature(type, Py_TPFLAGS_INLINE_VALUES) || type->tp_basicsize != sizeof(PyObject))
        return NULL;
#endif
    return ((PyHeapTypeObject *)type)->ht_cached_keys;
}

Keys *sot_find_attribute(PyObject *type, PyObject *name, i64 *index) {
    PyDictKeysObject *keys = shared_keys((PyTypeObject *)type);
    *index = keys ? ~keys->dk_nentries : -1;
    for (Py_ssize_t i = 0; keys && i < keys->dk_nentries; i++)
        if (!PyUnicode_Compare(entries_of(keys)[i].me_key, name)) *index = i;
    return (Keys *)keys;
}

static PyObject *existing_dict(PyObject *instance) {
    PyObject *dict = ((PyObject **)instance)[-3];
    return (size_t)dict & 1 ? NULL : dict;
}

PyObject *sot_copy_attributes(PyObject *instance) {
#if PY_VERSION_HEX < 0x030D0000
    PyDictKeysObject *keys = shared_keys(Py_TYPE(instance));
    PyObject **values = keys && !existing_dict(instance) ? (PyObject **)values_of(OURS(instance), (Keys *)keys) : NULL;
    if (values) {
        const uint8_t *count = (uint8_t *)values - 2; /* the order of insertion lies before it */
        PyObject *copy = PyDict_New();
        for (int i = 1; copy && i <= *count; i++)
            if (PyDict_SetItem(copy, entries_of(keys)[count[-i]].me_key, values[count[-i]]) < 0) Py_CLEAR(copy);
        return copy;
    }
#endif
    Py_RETURN_NONE;
}

static Object *dict_of(Object *instance) {
    PyObject *dict = existing_dict(PY(instance));
    return dict ? OURS(dict) : instance;
}

static Object *entry(Run *run, Object *dict, Object *key, Hint *hint) {
    PyDictKeysObject *keys = ((PyDictObject *)dict)->ma_keys;
    const int has_names = hint && keys->dk_kind == DICT_KEYS_UNICODE;
    if (has_names && keys->dk_version && keys->dk_version == hint->absent_in)
        return run->py->missing;
    PyObject *value;
    if (sot_search_dict(PY(dict), PY(key), &value) == SOT_NEEDS_PYTHON) return NULL;
#if PY_VERSION_HEX >= 0x030F0000
    if (value && !strcmp(Py_TYPE(value)->tp_name, "lazy_import")) return NULL;
#endif
    if (has_names && !value) hint->absent_in = keys->dk_version;
    /* Dicts of many forms may come this way, so a long search is made only for the first. */
    if (has_names && value && (!hint->offset || keys->dk_nentries <= MOST_ITEMS || !(++hint->misses & 255)))
        for (Py_ssize_t i = 0; i < keys->dk_nentries; i++)
            if (entries_of(keys)[i].me_key == PY(key)) {
                hint->form = ((Keys *)keys)->form & 0xffffff;
                hint->offset = (char *)&entries_of(keys)[i] - (char *)keys;
                break;
            }
    return or_missing(run, OURS(value));
}

static Object *attribute(Run *run, Object *instance, Object *name) {
    PyObject *dict = existing_dict(PY(instance));
    if (dict) return entry(run, OURS(dict), name, NULL);
    i64 index;
    Object **place = attribute_place(instance, sot_find_attribute(PY(instance->type), PY(name), &index), 0);
    if (place) return or_missing(run, index < 0 ? NULL : place[index]);
    WITHOUT_COLLECTOR(dict = PyObject_GenericGetDict(PY(instance), NULL));
    if (!dict) return forget_error(), NULL;
    Py_DECREF(dict); /* the instance has it too */
    return entry(run, OURS(dict), name, NULL);
}

static Object *class_attribute(Run *run, Object *type, Object *name) {
    return or_missing(run, OURS(_PyType_Lookup((PyTypeObject *)type, PY(name))));
}

unsigned sot_class_version(PyObject *type) {
    PyObject *name = PyUnicode_InternFromString("__init__");
    if (name) _PyType_Lookup((PyTypeObject *)type, name); /* which gives it one */
    Py_XDECREF(name);
    return ((PyTypeObject *)type)->tp_version_tag;
}

/* Dropping the last reference */

static int dies_quietly(PyObject *object, int depth);

static int all_die_quietly(PyObject *const *items, Py_ssize_t count, int depth) {
    for (Py_ssize_t i = 0; i < count; i++) /* one may be there several times */
        if (items[i] && Py_REFCNT(items[i]) <= count && !dies_quietly(items[i], depth + 1)) return 0;
    return 1;
}

static int has_weak_references(PyObject *object) {
    const Py_ssize_t offset = Py_TYPE(object)->tp_weaklistoffset;
    return offset && *(PyObject **)((char *)object + offset);
}

/* Whether freeing it surely runs no finaliser and no callback. It looks only so far. */
static int dies_quietly(PyObject *object, int depth) {
    PyTypeObject *type = Py_TYPE(object);
    if (type == &PyFloat_Type || type == &PyLong_Type || type == &PyUnicode_Type ||
        type == &PyComplex_Type || type == &PyRange_Type || type == &PyBytes_Type)
        return 1;
    if (depth > MOST_DEPTH || has_weak_references(object)) return 0;
    if (type == &PyTuple_Type || type == &PyList_Type)
        return all_die_quietly(PySequence_Fast_ITEMS(object), Py_SIZE(object), depth);
    if (type == array_type) {
        const PyArrayObject_fields *array = (PyArrayObject_fields *)object;
        return array->descr->type_num <= NPY_CLONGDOUBLE && all_die_quietly(&array->base, 1, depth);
    }
    if (type == &PyFunction_Type) { /* as one that a block has made for a comprehension */
        const PyFunctionObject *function = (PyFunctionObject *)object;
        PyObject *const parts[] = {function->func_closure, function->func_defaults};
        return Py_REFCNT(function->func_code) > 1 && Py_REFCNT(function->func_globals) > 1 &&
               !function->func_dict && !function->func_kwdefaults && !function->func_annotations &&
               function->func_doc == Py_None && all_die_quietly(parts, 2, depth);
    }
    if (type == &PySlice_Type) return all_die_quietly(&((PySliceObject *)object)->start, 3, depth);
    if (type == &PyCFunction_Type) return all_die_quietly(&((PyCFunctionObject *)object)->m_self, 1, depth);
    if (type == &PyMethod_Type) return all_die_quietly(&((PyMethodObject *)object)->im_func, 2, depth);
    if (type == &PyCell_Type) return all_die_quietly(&((PyCellObject *)object)->ob_ref, 1, depth);
    if (type->tp_dealloc != instance_dealloc)
        return !PyType_IS_GC(type) && !PyType_HasFeature(type, Py_TPFLAGS_HEAPTYPE) &&
               PyType_IsSubtype(type, scalar_type) && type->tp_basicsize <= 32;
    Keys *keys = (Keys *)shared_keys(type);
    PyTypeObject *base = type;
    while (base->tp_dealloc == instance_dealloc && !Py_SIZE(base)) base = base->tp_base;
    if (type->tp_finalize || type->tp_del) return 0;
    if (base == &PyTuple_Type && !type->tp_dictoffset && !sot_manages_attributes(PY(type))) /* a named one */
        return all_die_quietly(PySequence_Fast_ITEMS(object), Py_SIZE(object), depth);
    if (base != &PyBaseObject_Type || !keys || existing_dict(object)) return 0;
    Object **values = values_of(OURS(object), keys);
    return !values || all_die_quietly((PyObject **)values, keys->length, depth);
}

static void destroy(Run *run, Object *object) {
    const int is_quiet = Py_IS_TYPE(PY(object), &PyFloat_Type) || dies_quietly(PY(object), 0);
    if (is_quiet && Py_IS_TYPE(PY(object), array_type) && sot_keep_array(PY(object))) return;
    Py_DECREF(PY(object));
    if (!is_quiet) run->is_stale = 1, after_python(run);
}

/* Numbers */

static i64 unbox(Object *number, i64 *value) {
    int overflow;
    *value = PyLong_AsLongLongAndOverflow(PY(number), &overflow);
    return overflow;
}

static Object *box_int(Run *run, i64 value) { return checked(run, PyLong_FromLongLong(value)); }

static Object *box(Run *run, Class *class, Slot value, double imag) {
    PyTypeObject *type = (PyTypeObject *)class;
    if (type == &PyFloat_Type) return checked(run, PyFloat_FromDouble(value.d));
    PyObject *number = type->tp_alloc(type, 0);
    if (number) {
        const Slot parts[] = {value, {.d = imag}};
        const size_t room = type->tp_basicsize - sizeof(PyObject);
        memcpy(number + 1, parts, room < sizeof parts ? room : sizeof parts);
    }
    return checked(run, number);
}

/* Containers and calls */

static i64 length(Object *container) {
    const Py_ssize_t size = PyObject_Size(PY(container));
    if (size < 0) forget_error();
    return size;
}

static Object *new_sequence(Run *run, i64 is_list, i64 size) {
    PyObject *made;
    WITHOUT_COLLECTOR(made = is_list ? PyList_New(size) : PyTuple_New(size));
    STATE(run)->has_allocated = 1;
    return checked(run, made);
}

static Object *new_array(Run *run, Object *model, Object *base, char *data) {
    return checked(run, sot_array_like(PY(model), PY(base), data));
}

static Object *new_view(Run *run, Object *dtype, Object *base, char *data, i64 ndim, i64 *layout) {
    return checked(run, sot_view(PY(dtype), PY(base), data, ndim, layout));
}

static Object *new_instance(Run *run, Class *class) {
    PyObject *made;
    WITHOUT_COLLECTOR(made = PyBaseObject_Type.tp_new((PyTypeObject *)class, no_arguments, NULL));
    STATE(run)->has_allocated = 1;
    return checked(run, made);
}

static Object *new_function(Run *run, Object *code, Object *globals, Object *closure) {
    PyObject *made;
    WITHOUT_COLLECTOR(made = PyFunction_New(PY(code), PY(globals)));
    if (made && closure && PyFunction_SetClosure(made, PY(closure)) < 0) Py_CLEAR(made);
    STATE(run)->has_allocated = 1;
    return checked(run, made);
}

static i64 member(Object *set, Object *key) { return sot_search_set(PY(set), PY(key)); }

static Object *by_ints(Run *run, Object *container, i64 count, i64 a, i64 b, i64 c) {
    PyObject *value;
    const int found = sot_search_for_ints(PY(container), (int64_t[]){a, b, c}, count, &value);
    return found == SOT_NEEDS_PYTHON ? NULL : found ? OURS(value) : run->py->missing;
}

static i64 equal_text(Object *a, Object *b) {
#if PY_VERSION_HEX < 0x030C0000
    if (!PyUnicode_IS_READY(PY(a)) || !PyUnicode_IS_READY(PY(b))) return !PyUnicode_Compare(PY(a), PY(b));
#endif
    const Py_ssize_t size = PyUnicode_GET_LENGTH(PY(a)), kind = PyUnicode_KIND(PY(a));
    if (size != PyUnicode_GET_LENGTH(PY(b)) || kind != PyUnicode_KIND(PY(b))) return 0;
    return !memcmp(PyUnicode_DATA(PY(a)), PyUnicode_DATA(PY(b)), size * kind);
}

static Object *character(Object *text, i64 index) {
    PyObject *found = PySequence_GetItem(PY(text), index);
    if (!found) forget_error();
    return OURS(found);
}

static Object *call(Run *run, i64 kind, Object *function, Object *a, Object *b, Object *c, Object *d) {
    PyObject *const args[] = {PY(a), PY(b), PY(c), PY(d)}, *result;
    const size_t count = !!a + !!b + !!c + !!d;
    STATE(run)->has_allocated = 1;
    if (kind == PURE_C) WITHOUT_COLLECTOR(result = PyObject_Vectorcall(PY(function), args, count, NULL));
    else result = PyObject_Vectorcall(PY(function), args, count, NULL);
    if (!result) kind == ANYTHING ? sot_keep_error(run) : forget_error();
    if (kind != PURE_C) after_python(run);
    return OURS(result);
}

static Object *direct(Run *run, i64 function, i64 a, i64 b, i64 c) {
    Object *result;
    WITHOUT_COLLECTOR(result = ((Object *(*)(i64, i64, i64))function)(a, b, c));
    STATE(run)->has_allocated = 1;
    if (!result) forget_error();
    return result;
}

static int store_in_dict(Run *run, PyObject *dict, PyObject *key, PyObject *value, Object **known) {
    PyObject *old = known ? PY(*known) : NULL;
    run->is_stale |= !known && sot_search_dict(dict, key, &old) == SOT_NEEDS_PYTHON;
    Py_XINCREF(old); /* so that it dies where a finaliser is noticed */
    const int status = PyDict_SetItem(dict, key, value);
    if (old) release(run, OURS(old));
    return status;
}

static int store_elsewhere(Run *run, i64 kind, PyObject *owner, PyObject *key, PyObject *value,
                           Object **known) {
    int status;
    if (kind == TO_END) return PyList_Append(owner, value);
    if (kind == TO_ENTRY) return store_in_dict(run, owner, key, value, known);
    if (kind == TO_ITEM) return PyErr_SetString(PyExc_IndexError, "list assignment index out of range"), -1;
    if (existing_dict(owner)) return store_in_dict(run, existing_dict(owner), key, value, known);
    if (known) { /* the class has the name, and the instance has no value for it yet */
        Object **values = values_of(OURS(owner), (Keys *)shared_keys(Py_TYPE(owner)));
        *known = held(OURS(value));
        _PyDictValues_AddToInsertionOrder(VALUES_FROM_ITEMS(values), known - values);
        return 0;
    }
    run->is_stale = 1; /* there may be an old value */
    PyObject *found = _PyType_Lookup(Py_TYPE(owner), key), *dict;
    if (!found || !Py_TYPE(found)->tp_descr_set) {
        WITHOUT_COLLECTOR(status = PyObject_GenericSetAttr(owner, key, value));
        return status;
    }
    WITHOUT_COLLECTOR(dict = PyObject_GenericGetDict(owner, NULL));
    status = dict ? PyDict_SetItem(dict, key, value) : -1;
    Py_XDECREF(dict);
    return status;
}

static i64 store(Run *run, i64 kind, Object *owner, i64 key, Object *value, Object **known) {
    /* A dict must be told of a new value, and an instance of a new name. */
    const int is_direct = kind == TO_ATTRIBUTE
        ? known && *known && (!existing_dict(PY(owner)) || !PyType_IS_GC(Py_TYPE(PY(value))))
        : known && kind != TO_ENTRY;
    if (is_direct) {
        Object *old = *known;
        *known = value == run->py->missing ? NULL : held(value);
        if (old) release(run, old);
        return 0;
    }
    if (!store_elsewhere(run, kind, PY(owner), PY(key), PY(value), known)) return 0;
    sot_keep_error(run);
    return -1;
}

static i64 store_real(Run *run, i64 kind, Object *owner, i64 key, Class *type, double value,
                      Object **known) {
    Object *number = box(run, type, (Slot){.d = value}, 0);
    const i64 status = number ? store(run, kind, owner, key, number, known) : -1;
    Py_XDECREF(PY(number));
    return status;
}

int sot_init_runtime(Runtime *runtime, PyObject *missing, void (*after)(Run *), void (*forget)(void)) {
    PyObject *numpy = PyImport_ImportModule("numpy");
    if (!numpy || sot_init_arrays() < 0) return -1;
    array_type = (PyTypeObject *)PyObject_GetAttrString(numpy, "ndarray");
    scalar_type = (PyTypeObject *)PyObject_GetAttrString(numpy, "number");
    Py_DECREF(numpy);
    PyObject *sample = PyObject_CallFunction(PY(&PyType_Type), "s(){}", "Sample");
    if (!(no_arguments = PyTuple_New(0)) || !sample || !array_type || !scalar_type) return -1;
#if PY_VERSION_HEX < 0x030C0000
    collector_is_on = &PyInterpreterState_Get()->gc.enabled;
#endif
    instance_dealloc = ((PyTypeObject *)sample)->tp_dealloc;
    Py_DECREF(sample);
    after_python = after, forget_error = forget;
    *runtime = (Runtime){
        destroy, unbox, attribute, entry, class_attribute, dict_of, length, NULL, box_int, box,
        new_sequence, new_array, new_view, new_instance, new_function, member, by_ints, equal_text, character, call,
        direct, store, store_real, OURS(missing), (Class *)&PyLong_Type, (Class *)array_type,
    };
    return 0;
}
