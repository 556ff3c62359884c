#include "bands.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "threads.h"

#define BAND_BYTES (64 * 1024) /* of each array, so that several fit in L2 together */

/* A task is a run of bands. With a lag, its bands take turns in two sets of locals, and the last
 * kernel follows one band behind. The task's first band has a third set, because it and the last
 * band are read by the neighbouring tasks and so must wait until all have finished. */
#define FIRST_SET 2
#define LAGGED_SETS 3

typedef struct {
    const SotBands *bands;
    SotRun *run;
    intptr_t rows, band_count, tasks;
    intptr_t most_rows, set_bytes;
    char *memory;
    bool failed;
} Job;

static intptr_t local_bytes(const Job *job, int local) {
    return (job->most_rows * job->run->ints[job->bands->locals[local].row_bytes] + 127) / 64 * 64;
}

static void run_band(Job *job, intptr_t band, intptr_t set, int from, int to) {
    if (sot_interrupted(job->run)) return;
    const SotBands *bands = job->bands;
    const intptr_t first = job->rows * band / job->band_count;
    const SotRows rows = {first, job->rows * (band + 1) / job->band_count - first};
    char *buffers[bands->buffer_count], *at = job->memory + set * job->set_bytes;
    SotRun run = *job->run;
    run.buffers = memcpy(buffers, run.buffers, sizeof buffers);
    for (int i = 0; i < bands->local_count; at += local_bytes(job, i++)) {
        const SotLocal *local = &bands->locals[i];
        buffers[local->buffer] = (char *)((uintptr_t)at - first * run.ints[local->row_bytes]);
    }
    for (int i = from; i < to; i++)
        if (sot_run_kernel(bands->kernels[i], &run, &rows)) job->failed = true;
}

static intptr_t first_band(const Job *job, int task) { return job->band_count * task / job->tasks; }

static void run_in_step(void *context, int task, int thread) {
    Job *job = context;
    for (intptr_t band = first_band(job, task); band < first_band(job, task + 1); band++)
        run_band(job, band, thread, 0, job->bands->kernel_count);
}

static void run_lagged_part(Job *job, int task, intptr_t band, bool last_kernel) {
    const int last = job->bands->kernel_count - 1;
    intptr_t set = task * LAGGED_SETS + (band == first_band(job, task) ? FIRST_SET : band % 2);
    run_band(job, band, set, last_kernel ? last : 0, last + last_kernel);
}

static void run_lagged(void *context, int task, int thread) {
    Job *job = context;
    const intptr_t first = first_band(job, task);
    for (intptr_t band = first; band < first_band(job, task + 1); band++) {
        run_lagged_part(job, task, band, false);
        if (band - 1 > first) run_lagged_part(job, task, band - 1, true);
    }
}

static void run_edges(void *context, int task, int thread) {
    Job *job = context;
    const intptr_t first = first_band(job, task), last = first_band(job, task + 1) - 1;
    run_lagged_part(job, task, first, true);
    if (last > first) run_lagged_part(job, task, last, true);
}

int sot_run_bands(const SotBands *bands, SotRun *run) {
    Job job = {bands, run, run->ints[bands->kernels[0]->shape[0]]};
    intptr_t work = 0, fewest_rows = BAND_BYTES / (run->ints[bands->row_bytes] + 1) + 1;
    bool one_thread = false;
    for (int i = 0; i < bands->kernel_count; i++) {
        work += sot_kernel_size(bands->kernels[i], run->ints) * bands->kernels[i]->cost;
        one_thread |= bands->kernels[i]->one_thread;
    }
    if (fewest_rows < bands->lag) fewest_rows = bands->lag;
    job.band_count = job.rows > fewest_rows ? job.rows / fewest_rows : 1;
    job.most_rows = job.rows / job.band_count + 1;
    for (int i = 0; i < bands->local_count; i++) job.set_bytes += local_bytes(&job, i);

    const int threads = one_thread ? 1 : sot_threads_for(work, job.band_count);
    job.tasks = bands->lag && threads > 1 ? threads * 2 : sot_tasks_for(work, threads);
    if (job.tasks > job.band_count) job.tasks = job.band_count;
    char *memory = malloc((bands->lag ? job.tasks * LAGGED_SETS : threads) * job.set_bytes + 63);
    if (!memory) return -1;
    job.memory = memory + (-(uintptr_t)memory & 63);
    sot_parallel(bands->lag ? run_lagged : run_in_step, &job, job.tasks, threads);
    if (bands->lag) sot_parallel(run_edges, &job, job.tasks, threads);
    free(memory);
    return job.failed ? -1 : 0;
}
