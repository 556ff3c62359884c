#include "routines.h"

#include "../kernels/threads.h"

#define LIST(name) {#name, sot_##name},
const SotNamedRoutine sot_routines[] = {SOT_EACH_ROUTINE(LIST){0}};

typedef struct {
    const SotCall *call;
    SotRange range;
    void *shared;
    intptr_t units, tasks;
} Job;

static void run_task(void *context, int task, int thread) {
    const Job *job = context;
    job->range(job->call, job->shared, job->units * task / job->tasks,
               job->units * (task + 1) / job->tasks);
}

void sot_run_ranges(const SotCall *call, SotRange range, void *shared, intptr_t units,
                    intptr_t work) {
    if (!units) return;
    const int threads = call->pool->threads_for(work, units);
    Job job = {call, range, shared, units, min(units, threads * SOT_TASKS_PER_THREAD)};
    if (threads == 1) range(call, shared, 0, units);
    else call->pool->parallel(run_task, &job, job.tasks, threads);
}

bool sot_indices_fit(const SotArray *indices, intptr_t limit, const int64_t *excused) {
    const int64_t *index = (const int64_t *)indices->data, *end = index + size_of(indices);
    for (; index < end; index++)
        if ((*index < 0 || *index >= limit) && !(excused && *index == *excused)) return false;
    return true;
}
