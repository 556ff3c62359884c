/* Reductions of rows that are too short to be worth a call of NumPy's loop each. */
#ifndef SOT_FOLDS_H
#define SOT_FOLDS_H

#include <stdbool.h>
#include <stdint.h>

/* Fold `length` items, `step` items apart, into each of `count` results, whose first items are
 * `pitch` apart. Unless `is_fresh` it goes on from what `out` holds. If the order could matter, as
 * with a NaN or a negative zero, it writes nothing and returns false. */
typedef bool (*SotFold)(char *out, const char *in, intptr_t count, intptr_t pitch, intptr_t length,
                        intptr_t step, bool is_fresh);

/* For a ufunc's name and NumPy's type character, or NULL. */
SotFold sot_find_fold(const char *name, char type);

#endif
