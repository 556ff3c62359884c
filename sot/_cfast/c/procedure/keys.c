#define Py_BUILD_CORE_MODULE
#include "keys.h"

#include <internal/pycore_dict.h>

enum { PERTURB_SHIFT = 5, LINEAR_PROBES = 9, MOST_DEPTH = 4 }; /* the first two are CPython's */

static int compares_simply(PyObject *key, int depth) {
    const richcmpfunc compare = Py_TYPE(key)->tp_richcompare;
    if (compare == PyTuple_Type.tp_richcompare) {
        for (Py_ssize_t i = 0; i < PyTuple_GET_SIZE(key); i++)
            if (depth > MOST_DEPTH || !compares_simply(PyTuple_GET_ITEM(key, i), depth + 1)) return 0;
        return 1;
    }
    if (compare == PyLong_Type.tp_richcompare || compare == PyUnicode_Type.tp_richcompare ||
        compare == PyBaseObject_Type.tp_richcompare)
        return 1;
    /* Floats, bytes and NumPy's scalars are of this kind. */
    return !PyType_HasFeature(Py_TYPE(key), Py_TPFLAGS_HEAPTYPE | Py_TPFLAGS_HAVE_GC);
}

/* What is looked for: an object, or else `count` ints in a tuple, or for a count of 0 one alone. */
typedef struct {
    PyObject *object;
    const int64_t *ints;
    int count;
} Key;

static inline int is_int(PyObject *found, int64_t value) {
    int overflow;
    return PyLong_CheckExact(found) && PyLong_AsLongAndOverflow(found, &overflow) == value && !overflow;
}

static PyObject *make(Key key) {
    const int64_t *x = key.ints;
    if (!key.count) return PyLong_FromLongLong(x[0]);
    const int was_collecting = PyGC_Disable();
    PyObject *made = Py_BuildValue(key.count == 2 ? "LL" : "LLL", x[0], x[1], x[2]);
    if (was_collecting) PyGC_Enable();
    return made;
}

/* For two keys of the same hash. */
static inline int match(PyObject *found, Key key) {
    if (found == key.object) return SOT_PRESENT;
    if (!key.object && !key.count && is_int(found, key.ints[0])) return SOT_PRESENT;
    if (!key.object && key.count && PyTuple_CheckExact(found) && PyTuple_GET_SIZE(found) == key.count) {
        int i = 0;
        while (i < key.count && is_int(PyTuple_GET_ITEM(found, i), key.ints[i])) i++;
        if (i == key.count) return SOT_PRESENT;
    }
    if (!compares_simply(found, 0)) return SOT_NEEDS_PYTHON;
    PyObject *object = key.object ? Py_NewRef(key.object) : make(key);
    const int is_equal = object ? PyObject_RichCompareBool(found, object, Py_EQ) : -1;
    Py_XDECREF(object);
    if (is_equal < 0) PyErr_Clear();
    return is_equal;
}

static inline Py_hash_t hash_of_int(int64_t value) {
    const int64_t rest = value % ((INT64_C(1) << 61) - 1);
    return rest == -1 ? -2 : rest;
}

/* That of a tuple is a form of xxHash. `sot_hashes_agree` checks it. */
static inline Py_hash_t hash_of(Key key) {
    const uint64_t first = 11400714785074694791U, second = 14029467366897019727U, fifth = 2870177450012600261U;
    if (key.object) return PyObject_Hash(key.object);
    if (!key.count) return hash_of_int(key.ints[0]);
    uint64_t hash = fifth;
    for (int i = 0; i < key.count; i++) {
        hash += hash_of_int(key.ints[i]) * second;
        hash = (hash << 31 | hash >> 33) * first;
    }
    hash += key.count ^ fifth ^ 3527539;
    return hash == (uint64_t)-1 ? 1546275796 : hash;
}

int sot_hashes_agree(void) {
    const int64_t ints[] = {INT64_MIN, -1, 12345};
    int agree = 1;
    for (Key key = {NULL, ints, 0}; key.count <= 3; key.count += key.count ? 1 : 2) {
        PyObject *made = make(key);
        agree &= made && PyObject_Hash(made) == hash_of(key);
        Py_XDECREF(made);
    }
    return agree;
}

static Py_ssize_t index_at(const PyDictKeysObject *keys, size_t place) {
    const void *indices = keys->dk_indices;
    switch (keys->dk_log2_index_bytes - keys->dk_log2_size) {
    case 0: return ((const int8_t *)indices)[place];
    case 1: return ((const int16_t *)indices)[place];
    case 2: return ((const int32_t *)indices)[place];
    default: return ((const int64_t *)indices)[place];
    }
}

static inline __attribute__((always_inline)) int search_dict(PyObject *dict, Key key, PyObject **value) {
    const PyDictKeysObject *keys = ((PyDictObject *)dict)->ma_keys;
    *value = NULL;
    if (keys->dk_kind != DICT_KEYS_GENERAL) { /* all its keys are text */
        if (!key.object) return SOT_ABSENT;
        if ((*value = PyDict_GetItemWithError(dict, key.object))) return SOT_PRESENT;
        return PyErr_Occurred() ? PyErr_Clear(), SOT_NEEDS_PYTHON : SOT_ABSENT;
    }
    const Py_hash_t hash = hash_of(key);
    if (hash == -1) return PyErr_Clear(), SOT_NEEDS_PYTHON;
    const PyDictKeyEntry *entries = (void *)(keys->dk_indices + ((size_t)1 << keys->dk_log2_index_bytes));
    const size_t mask = ((size_t)1 << keys->dk_log2_size) - 1;
    for (size_t place = hash, perturb = hash;; place = 5 * place + 1 + (perturb >>= PERTURB_SHIFT)) {
        const Py_ssize_t index = index_at(keys, place &= mask);
        if (index == DKIX_EMPTY) return SOT_ABSENT;
        const int found = index >= 0 && entries[index].me_hash == hash ? match(entries[index].me_key, key) : 0;
        if (found == SOT_PRESENT) *value = entries[index].me_value;
        if (found) return found;
    }
}

static inline __attribute__((always_inline)) int search_set(PyObject *object, Key key) {
    const PySetObject *set = (PySetObject *)object;
    const Py_hash_t hash = hash_of(key);
    if (hash == -1) return PyErr_Clear(), SOT_NEEDS_PYTHON;
    for (size_t place = hash, perturb = hash;; place = 5 * place + 1 + (perturb >>= PERTURB_SHIFT)) {
        const setentry *entry = set->table + (place &= set->mask);
        for (int more = place + LINEAR_PROBES <= (size_t)set->mask ? LINEAR_PROBES : 0; more >= 0; more--) {
            if (!entry->key) return SOT_ABSENT;
            const int found = entry->hash == hash ? match(entry->key, key) : 0;
            if (found) return found;
            entry++;
        }
    }
}

int sot_search_dict(PyObject *dict, PyObject *key, PyObject **value) {
    return search_dict(dict, (Key){key}, value);
}

int sot_search_set(PyObject *set, PyObject *key) { return search_set(set, (Key){key}); }

int sot_search_for_ints(PyObject *container, const int64_t *ints, int count, PyObject **value) {
    const Key key = {NULL, ints, count};
    *value = Py_None;
    return PyDict_Check(container) ? search_dict(container, key, value) : search_set(container, key);
}
