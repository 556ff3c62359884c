/* Searches of dicts and sets that stop short of any comparison that could run the user's code.
 * The key that is looked for must be one that hashes and compares without it. */
#ifndef SOT_KEYS_H
#define SOT_KEYS_H

#include <Python.h>

enum { SOT_NEEDS_PYTHON = -1, SOT_ABSENT, SOT_PRESENT };

/* `*value` becomes a borrowed reference, or NULL. Neither leaves an error set. */
int sot_search_dict(PyObject *dict, PyObject *key, PyObject **value);
int sot_search_set(PyObject *set, PyObject *key);
/* In either, for a key that has not been made: a tuple of two or three ints, or for a `count` of 0
 * one int. A set's values are None. It may be used only if the hashes agree with this Python's. */
int sot_search_for_ints(PyObject *container, const int64_t *ints, int count, PyObject **value);
int sot_hashes_agree(void);

#endif
