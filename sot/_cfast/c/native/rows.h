/* Runs a kernel through its native function, a stretch of rows at a time. */
#ifndef SOT_ROWS_H
#define SOT_ROWS_H

#include "../kernels/kernel.h"
#include "../machine/steps.h"

typedef struct {
    SotDetour detour;
    Rows rows;
    char **borrowed;
    int borrowed_count, table_count, saved_bytes;
    const int *is_allowed;
    int (*run_kernel)(const SotKernel *kernel, SotRun *run, const void *rows);
    const SotPool *pool;
    SotKernel plain; /* without the detour */
} SotNativeKernel;

/* From now on the kernel goes through `native`, whose other fields are set. */
void sot_divert(SotKernel *kernel, SotNativeKernel *native);

#endif
