/* A routine works on whole arrays: a matrix product, say. It needs no GIL and links to nothing. */
#ifndef SOT_ROUTINE_H
#define SOT_ROUTINE_H

#include <stdint.h>

#define SOT_MAX_DIMS 12

static inline intptr_t least(intptr_t a, intptr_t b) { return a < b ? a : b; }
static inline intptr_t most(intptr_t a, intptr_t b) { return a > b ? a : b; }

typedef void (*SotTask)(void *context, int task, int thread);

/* The functions of `kernels/threads.h`, for code outside that extension. */
typedef struct {
    int (*threads_for)(intptr_t work, intptr_t parts);
    void (*parallel)(SotTask run, void *context, int tasks, int threads);
} SotPool;

/* Strides are in bytes. */
typedef struct {
    char *data;
    int ndim, itemsize;
    intptr_t shape[SOT_MAX_DIMS], strides[SOT_MAX_DIMS];
} SotArray;

typedef struct {
    const SotArray *arrays; /* the inputs, then the outputs */
    const int64_t *options;
    int array_count, option_count;
    int level; /* the index of the vector level: on x86-64 baseline, AVX2 or AVX-512 */
    const SotPool *pool;
} SotCall;

typedef enum { SOT_OUT_OF_MEMORY = -1, SOT_DONE = 0, SOT_REFUSED = 1 } SotStatus;

typedef SotStatus (*SotRoutine)(const SotCall *call);

#endif
