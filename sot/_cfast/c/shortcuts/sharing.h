/* Shares the items of a job among threads. */
#ifndef SOT_SHARING_H
#define SOT_SHARING_H

#include <fenv.h>

#include "shortcuts.h"

#define SOT_FP_ERRORS (FE_DIVBYZERO | FE_OVERFLOW | FE_UNDERFLOW | FE_INVALID)

typedef bool (*SotPart)(const void *job, intptr_t first, intptr_t end);

typedef struct {
    SotPart part;
    const void *job;
    intptr_t items;
    int tasks;
    bool failed;
} SotShared;

static void sot_run_part(void *context, int task, int thread) {
    SotShared *shared = context;
    const intptr_t items = shared->items, tasks = shared->tasks;
    if (fetestexcept(SOT_FP_ERRORS)) feclearexcept(SOT_FP_ERRORS);
    if (!shared->part(shared->job, items * task / tasks, items * (task + 1) / tasks) ||
        fetestexcept(SOT_FP_ERRORS))
        shared->failed = true;
}

/* False if a part fails or raises a floating-point flag. `cost` is of one item, in additions. */
static inline bool sot_share(SotPart part, const void *job, intptr_t items, intptr_t cost,
                             const SotPool *pool) {
    const int threads = pool->threads_for(items * cost, items);
    SotShared shared = {part, job, items, threads > 1 ? 4 * threads : 1, false};
    pool->parallel(sot_run_part, &shared, shared.tasks, threads);
    return !shared.failed;
}

#endif
