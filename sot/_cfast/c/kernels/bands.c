/* The members advance down the rows as a wavefront, each its lag behind the first.
 *
 * A task takes a range of rows. It cannot know how far its neighbours have come, so each member
 * keeps its lag away from the ends of the range. That leaves a wedge, the seam, between each two
 * tasks, and the seams are filled in once all tasks have finished:
 *
 *     rows ->   0 0 0 0 0 0|0 0 0 0 0 0      The digits are lags, and the dots are a seam.
 *               1 1 1 1 1 .|. 1 1 1 1 1
 *               2 2 2 2 . .|. . 2 2 2 2
 *
 * A deep wavefront would outgrow the cache, and leave no room between the seams. So the members
 * are cut into waves, which cross the rows one after another. */
#include "bands.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

#include "threads.h"

#define BAND_BYTES (64 * 1024)  /* of each array, so that several fit in L2 together */
#define FRONT_BYTES (8 << 20)   /* of all the threads' wavefronts, which share the last cache */
#define OWN_FRONT_BYTES (1 << 20) /* of one thread's, however many there are */
#define ROWS_PER_LAG 4          /* in a task, so that half of its rows are clear of the seams */

typedef struct {
    const SotBands *bands;
    SotRun *run;
    intptr_t rows, band;
    int from, to; /* its members */
    int threads, tasks;
    bool shares_bands; /* the rows are too few to share, so each kernel shares its band */
    /* The rows of a local take turns in a ring, which each thread has. Those near a seam must
     * outlast their task, and each seam has room for them. */
    intptr_t *ring_offsets, *seam_offsets, ring_bytes, seam_bytes;
    char *memory;
    bool failed;
} Wave;

/* What a thread is working on: the rows of a task, or the seam before them. */
typedef struct {
    int task, thread;
    intptr_t start, end;
    char **buffers;
} Stretch;

static intptr_t lag_of(const Wave *wave, int member) {
    return wave->bands->members[member].lag - wave->bands->members[wave->from].lag;
}

static intptr_t ring_rows(const Wave *wave, const SotLocal *local) {
    return wave->band + lag_of(wave, local->last) - lag_of(wave, local->first);
}

/* Point a local's buffer at where its row is kept. Returns how many rows lie side by side there. */
static intptr_t place_local(const Wave *wave, const Stretch *stretch, int index, intptr_t row) {
    const SotLocal *local = &wave->bands->locals[index];
    const intptr_t margin = lag_of(wave, local->last), ring = ring_rows(wave, local);
    const intptr_t after_seam = stretch->task ? stretch->start + margin : 0;
    const intptr_t next_seam = stretch->task + 1 < wave->tasks ? stretch->end - margin : INTPTR_MAX;
    char *at = wave->memory;
    intptr_t slot, count;
    if (row < after_seam || row >= next_seam) {
        const int seam = stretch->task - (row < after_seam);
        at += wave->threads * wave->ring_bytes + seam * wave->seam_bytes + wave->seam_offsets[index];
        slot = row - (row < after_seam ? stretch->start - margin : next_seam);
        count = 2 * margin - slot;
    } else {
        at += stretch->thread * wave->ring_bytes + wave->ring_offsets[index];
        slot = (row - stretch->start + lag_of(wave, local->first)) % ring;
        count = least(ring - slot, next_seam - row);
    }
    const intptr_t shift = (slot - row) * wave->run->ints[local->row_bytes];
    stretch->buffers[local->buffer] = (char *)((uintptr_t)at + shift);
    return count;
}

static void run_rows(Wave *wave, const Stretch *stretch, int index, intptr_t first, intptr_t end) {
    const SotBands *bands = wave->bands;
    const SotMember *member = &bands->members[index];
    SotRun run = *wave->run;
    run.buffers = stretch->buffers;
    if (member->is_edge) {
        const intptr_t row = most(run.ints[member->row], 0);
        if (first <= row && row < end && sot_run_kernel(member->kernel, &run, NULL))
            wave->failed = true;
        return;
    }
    end = least(end, run.ints[member->kernel->shape[0]]);
    for (SotRows rows = {first, 0, wave->shares_bands}; rows.first < end; rows.first += rows.count) {
        rows.count = end - rows.first;
        for (int i = 0; i < bands->local_count; i++)
            if (bands->locals[i].first <= index && index <= bands->locals[i].last)
                rows.count = least(rows.count, place_local(wave, stretch, i, rows.first));
        if (sot_run_kernel(member->kernel, &run, &rows)) wave->failed = true;
    }
}

static void advance(Wave *wave, int task, int thread, bool is_seam) {
    char *buffers[wave->bands->buffer_count];
    const intptr_t start = wave->rows * task / wave->tasks, end = wave->rows * (task + 1) / wave->tasks;
    const Stretch stretch = {task, thread, start, end, memcpy(buffers, wave->run->buffers, sizeof buffers)};
    const intptr_t depth = lag_of(wave, wave->to - 1);
    const bool is_last = task + 1 == wave->tasks;
    const intptr_t finish = is_seam ? start + 2 * depth : is_last ? end + depth : end;
    for (intptr_t front = start; front < finish && !sot_interrupted(wave->run); front += wave->band)
        for (int i = wave->from; i < wave->to; i++) {
            const intptr_t lag = lag_of(wave, i);
            const intptr_t low = is_seam ? start - lag : task ? start + lag : 0;
            const intptr_t high = is_seam ? start + lag : is_last ? end : end - lag;
            run_rows(wave, &stretch, i, most(low, front - lag), least(high, front + wave->band - lag));
        }
}

static void run_task(void *wave, int task, int thread) { advance(wave, task, thread, false); }
static void run_seam(void *wave, int seam, int thread) { advance(wave, seam + 1, thread, true); }

static intptr_t work_of(const Wave *wave, int from, int to) {
    intptr_t work = 0;
    for (const SotMember *each = wave->bands->members + from; from++ < to; each++)
        work += sot_kernel_size(each->kernel, wave->run->ints) * each->kernel->cost;
    return work;
}

/* End the wave before it is deeper than this, but never within the life of a local. */
static void find_end(Wave *wave, intptr_t deepest) {
    const SotBands *bands = wave->bands;
    wave->to = wave->from;
    for (int end = wave->from + 1; end <= bands->member_count; end++) {
        for (int i = 0; i < bands->local_count; i++) /* they are in the order of their `first` */
            if (bands->locals[i].first < end) end = most(end, bands->locals[i].last + 1);
        if (wave->to > wave->from && lag_of(wave, end - 1) > most(deepest, lag_of(wave, wave->to - 1)))
            return;
        wave->to = end;
    }
}

static intptr_t padded(intptr_t bytes) { return (bytes + 127) / 64 * 64; }

/* Set up the wave that follows the current one. Returns how much memory its locals need. */
static intptr_t plan_next(Wave *wave, int threads) {
    const SotBands *bands = wave->bands;
    const int64_t *ints = wave->run->ints;
    const intptr_t row_bytes = ints[bands->row_bytes] + 1;
    intptr_t deepest = most(FRONT_BYTES / threads, OWN_FRONT_BYTES) / row_bytes / most(bands->arrays, 1);
    if (threads > 1) deepest = least(deepest, wave->rows / threads / ROWS_PER_LAG);
    wave->from = wave->to;
    find_end(wave, deepest);

    const intptr_t depth = lag_of(wave, wave->to - 1), work = work_of(wave, wave->from, wave->to);
    const intptr_t most_tasks = most(wave->rows / most(ROWS_PER_LAG * depth, 1), 1);
    wave->threads = least(threads, sot_threads_for(work, most_tasks));
    const intptr_t work_in_row = work / wave->rows / (wave->to - wave->from);
    wave->shares_bands = least(threads, sot_threads_for(work_in_row, threads)) > wave->threads;
    if (wave->shares_bands) wave->threads = 1;
    /* A seam costs a second visit, and memory. */
    wave->tasks = depth && wave->threads > 1 ? 2 * wave->threads : sot_tasks_for(work, wave->threads);
    wave->tasks = least(wave->tasks, most_tasks);
    const intptr_t task_rows = (wave->rows + wave->tasks - 1) / wave->tasks;
    const intptr_t band_count = most(task_rows / (BAND_BYTES / row_bytes + 1), 1);
    wave->band = (task_rows + band_count - 1) / band_count;

    wave->ring_bytes = wave->seam_bytes = 0;
    for (int i = 0; i < bands->local_count; i++) {
        const SotLocal *local = &bands->locals[i];
        if (local->first < wave->from || local->first >= wave->to) continue;
        wave->ring_offsets[i] = wave->ring_bytes, wave->seam_offsets[i] = wave->seam_bytes;
        wave->ring_bytes += padded(ring_rows(wave, local) * ints[local->row_bytes]);
        if (depth) wave->seam_bytes += padded(2 * lag_of(wave, local->last) * ints[local->row_bytes]);
    }
    return wave->threads * wave->ring_bytes + (wave->tasks - 1) * wave->seam_bytes;
}

int sot_run_bands(const SotBands *bands, SotRun *run) {
    intptr_t offsets[2][bands->local_count + 1], bytes = 0;
    Wave wave = {bands, run, .rows = 1, .ring_offsets = offsets[0], .seam_offsets = offsets[1]};
    int threads = sot_thread_count();
    for (const SotMember *each = bands->members; each < bands->members + bands->member_count; each++) {
        if (!each->is_edge) wave.rows = most(wave.rows, run->ints[each->kernel->shape[0]]);
        if (each->kernel->one_thread) threads = 1;
    }
    threads = sot_threads_for(work_of(&wave, 0, bands->member_count), threads);

    /* Memory is found before anything is written. The waves are kept, because another thread may
     * change the size of the pool meanwhile. */
    Wave waves[bands->member_count];
    int count = 0;
    for (; wave.to < bands->member_count; waves[count++] = wave)
        bytes = most(bytes, plan_next(&wave, threads));
    char *memory = malloc(bytes + 63);
    if (!memory) return -1;
    bool failed = false;
    for (Wave *each = waves; each < waves + count; failed |= each++->failed) {
        each->memory = memory + (-(uintptr_t)memory & 63);
        sot_parallel(run_task, each, each->tasks, each->threads);
        if (lag_of(each, each->to - 1))
            sot_parallel(run_seam, each, each->tasks - 1, least(each->threads, each->tasks - 1));
    }
    free(memory);
    return failed ? -1 : 0;
}
