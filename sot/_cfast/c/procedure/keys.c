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

/* For two keys of the same hash. */
static int match(PyObject *found, PyObject *key) {
    if (found == key) return SOT_PRESENT;
    if (!compares_simply(found, 0)) return SOT_NEEDS_PYTHON;
    const int is_equal = PyObject_RichCompareBool(found, key, Py_EQ);
    if (is_equal < 0) PyErr_Clear();
    return is_equal;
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

int sot_search_dict(PyObject *dict, PyObject *key, PyObject **value) {
    const PyDictKeysObject *keys = ((PyDictObject *)dict)->ma_keys;
    *value = NULL;
    if (keys->dk_kind != DICT_KEYS_GENERAL) { /* all its keys are text */
        if ((*value = PyDict_GetItemWithError(dict, key))) return SOT_PRESENT;
        return PyErr_Occurred() ? PyErr_Clear(), SOT_NEEDS_PYTHON : SOT_ABSENT;
    }
    const Py_hash_t hash = PyObject_Hash(key);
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

int sot_search_set(PyObject *object, PyObject *key) {
    const PySetObject *set = (PySetObject *)object;
    const Py_hash_t hash = PyObject_Hash(key);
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
