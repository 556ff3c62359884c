/* The common cases of some of NumPy's functions, with the same bits. All arrays are contiguous.
 * Each returns false for input whose result or warnings are NumPy's own to decide. */
#ifndef SOT_SHORTCUTS_H
#define SOT_SHORTCUTS_H

#include <stdbool.h>

#include "../routine.h"

/* An array seen as [outer][length][inner], with NumPy's character for its type. */
typedef struct {
    const char *in;
    char *out;
    intptr_t outer, length, inner;
    char type;
} SotAlong;

typedef enum { SOT_SUMS, SOT_PRODUCTS, SOT_MAXIMA, SOT_MINIMA } SotScan;

bool sot_scan(const SotAlong *along, SotScan scan, const SotPool *pool);
/* The results are int64. */
bool sot_find_extremes(const SotAlong *along, bool largest, const SotPool *pool);

typedef struct {
    const double *keys, *table;
    intptr_t key_count, length;
    char *out;
    bool right;           /* of a search, whose results are int64 */
    const double *values; /* of an interpolation; NULL for a search */
} SotLookup;

bool sot_look_up(const SotLookup *lookup, const SotPool *pool);

typedef struct {
    const double *values, *weights; /* without weights, each counts as 1 */
    const double *edges;            /* one more than the bins, and evenly spaced */
    intptr_t count, bins;
    double *totals;                 /* zeros, to be added to */
} SotHistogram;

bool sot_histogram(const SotHistogram *histogram, const SotPool *pool);

#endif
