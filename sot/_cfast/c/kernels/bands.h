/* Several kernels that share their outermost axis, run together on one band of rows after
 * another, so that what one leaves for the next is still in the cache. */
#ifndef SOT_BANDS_H
#define SOT_BANDS_H

#include "kernel.h"

/* A temporary that only these kernels use. It exists for one band at a time. */
typedef struct {
    int32_t buffer, row_bytes; /* the second is an integer register */
} SotLocal;

typedef struct {
    int32_t kernel_count, local_count, buffer_count;
    int32_t row_bytes; /* the register of the longest row that any kernel visits */
    /* If not 0, the last kernel overwrites what the others read up to this many rows away. */
    int32_t lag;
    const SotKernel **kernels;
    SotLocal *locals;
} SotBands;

/* Needs no GIL. Returns -1 when memory runs out or a kernel fails. */
int sot_run_bands(const SotBands *bands, SotRun *run);

#endif
