/* Reading and writing the elements that a mask selects, in C order, without a branch for each. */
#ifndef SOT_SELECTION_H
#define SOT_SELECTION_H

#include "../kernels/kernel.h"

#define SOT_MAX_SELECTED 8

/* Call it once, before the rest. */
void sot_prepare_selection(void);

SotStatus sot_count(const SotCall *call);   /* a mask, and an int64 for the count */
SotStatus sot_gather(const SotCall *call);  /* a mask, an array, and a vector for the result */
SotStatus sot_scatter(const SotCall *call); /* a mask, a vector, and the array to write it to */

/* `target[mask] = kernel(source[mask], ...)`, a block at a time. The kernel is for vectors. */
typedef struct {
    SotArray arrays[2 + SOT_MAX_SELECTED]; /* the mask, the target, then the sources */
    int32_t buffers[2 + SOT_MAX_SELECTED]; /* in which the kernel has their selected elements */
    int32_t array_count, buffer_count;
    const SotKernel *kernel; /* NULL if the result is a source as it is */
    int (*run_kernel)(const SotKernel *kernel, SotRun *run, const SotRows *rows);
    const SotPool *pool;
} SotUpdate;

/* Needs no GIL. Returns -1 when memory runs out. */
int sot_run_update(SotUpdate *update, SotRun *run);

#endif
