/* The common cases of some of NumPy's functions, with the same bits. Arrays are contiguous unless
 * they have strides. Each returns false for input whose result or warnings are NumPy's own to decide. */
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

/* The orders in which NumPy and BLAS add up a few products: one after another, the same with fused
 * multiply-add, or the even and the odd ones apart. */
typedef enum { SOT_IN_TURN, SOT_FUSED, SOT_IN_PAIRS, SOT_ORDERS } SotOrder;

/* out[batch][row][column] is the sum of a[batch][row][k] * b[batch][k][column], in doubles. */
typedef struct {
    const char *a, *b;
    double *out;
    intptr_t batch, rows, depth, columns, a_strides[3], b_strides[3];
    int order;
} SotProducts;

#define SOT_LONGEST_SIDE 6
bool sot_multiply(const SotProducts *products, const SotPool *pool);

#endif
