/* Several kernels that share their outermost axis, run together on one band of rows after
 * another, so that what one leaves for the next is still in the cache. */
#ifndef SOT_BANDS_H
#define SOT_BANDS_H

#include "kernel.h"

typedef struct {
    const SotKernel *kernel;
    /* How many rows it stays behind the first. Two members that touch the same memory, one of them
     * writing, do so in rows that are no further apart than their lags. Lags never decrease. */
    int32_t lag;
    int32_t is_edge, row; /* all of an edge counts as one row, which this register holds */
} SotMember;

/* A temporary that only the members from `first` to `last` use. Few of its rows exist at a time. */
typedef struct {
    int32_t buffer, row_bytes; /* the second is an integer register */
    int32_t first, last;
} SotLocal;

typedef struct {
    int32_t member_count, local_count, buffer_count;
    int32_t row_bytes; /* the register of the longest row that any kernel visits */
    int32_t arrays;    /* how many buffers with such rows are not locals */
    SotMember *members;
    SotLocal *locals;
} SotBands;

/* Needs no GIL. Returns -1 when memory runs out or a kernel fails. */
int sot_run_bands(const SotBands *bands, SotRun *run);

#endif
