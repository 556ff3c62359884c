/* Searches of dicts and sets that stop short of any comparison that could run the user's code.
 * The key that is looked for must be one that hashes and compares without it. */
#ifndef SOT_KEYS_H
#define SOT_KEYS_H

#include <Python.h>

enum { SOT_NEEDS_PYTHON = -1, SOT_ABSENT, SOT_PRESENT };

/* `*value` becomes a borrowed reference, or NULL. Neither leaves an error set. */
int sot_search_dict(PyObject *dict, PyObject *key, PyObject **value);
int sot_search_set(PyObject *set, PyObject *key);

#endif
