/* Runs several routines a band of rows at a time, so that what they hand on stays in the cache.
 *
 * Each stage is called as it would be alone, on a slice of its arrays, and so gives the same bits.
 * A band of the last stage asks the one before for the rows that it reads, and so on. Rows that
 * two bands both read, under a filter, are kept and not computed again. */
#include <stdatomic.h>
#include <string.h>

#include "convolution.h"
#include "routines.h"
#include "scratch.h"

#define BAND_BYTES (288 << 10) /* of all the stages together */
#define LEAST_MATRIX_ROWS 200  /* since each band packs the other matrix anew */
#define LEAST_SHARED_ROWS 7    /* for a thread, which computes again the rows at its edge */
#define MOST_ARRAYS (2 + MOST_LANES)
#define MOST_OPTIONS (FILTER_OPTIONS + 3 * MOST_STEPS)

typedef struct {
    StageKind kind;
    SotRoutine routine;
    SotCall call;
    intptr_t stride, before, extent; /* of the rows that one row of its result reads */
    intptr_t row_bytes, room;        /* of its result, and where that is kept */
} Stage;

typedef struct {
    Stage stages[MOST_STAGES];
    int count, axis; /* the rows' axis, which follows those of the batch */
    intptr_t rows, band, parts, units, bytes;
    int tasks;
    atomic_int status;
} Job;

/* One thread's work on one item of the batch. */
typedef struct {
    const Job *job;
    char *room;
    intptr_t item, first[MOST_STAGES], end[MOST_STAGES]; /* the rows of each result that it has */
} Pass;

static int one_thread(intptr_t work, intptr_t parts) { return 1; }
static void in_turn(SotTask run, void *context, int tasks, int threads) {
    for (int task = 0; task < tasks; task++) run(context, task, 0);
}
static const SotPool serial = {one_thread, in_turn};

static const SotArray *result_of(const Stage *stage) {
    return &stage->call.arrays[stage->call.array_count - 1];
}

static void take_item(SotArray *array, int axes, intptr_t item) {
    for (int axis = axes - 1; axis >= 0; axis--) {
        array->data += item % array->shape[axis] * array->strides[axis];
        item /= array->shape[axis], array->shape[axis] = 1;
    }
}

static void take_rows(SotArray *array, int axis, intptr_t first, intptr_t end) {
    array->data += first * array->strides[axis], array->shape[axis] = end - first;
}

/* Makes the array stand for these rows of a stage's result, where the pass keeps them. */
static void place(SotArray *array, const Pass *pass, int stage, intptr_t first, intptr_t end) {
    const Job *job = pass->job;
    intptr_t stride = array->itemsize;
    for (int axis = array->ndim - 1; axis >= 0; stride *= array->shape[axis--]) {
        if (axis <= job->axis) array->shape[axis] = axis == job->axis ? end - first : 1;
        array->strides[axis] = stride;
    }
    const Stage *own = &job->stages[stage];
    array->data = pass->room + own->room + (first - pass->first[stage]) * own->row_bytes;
}

static void drop_batch_axes(SotArray *array, int axes) {
    array->ndim -= axes;
    memmove(array->shape, array->shape + axes, array->ndim * sizeof(intptr_t));
    memmove(array->strides, array->strides + axes, array->ndim * sizeof(intptr_t));
}

static SotStatus keep_rows(Pass *pass, int index, intptr_t first, intptr_t end);

static SotStatus compute_rows(Pass *pass, int index, intptr_t first, intptr_t end) {
    const Job *job = pass->job;
    const Stage *stage = &job->stages[index];
    const int count = stage->call.array_count, axis = job->axis;
    const intptr_t height = stage->call.arrays[0].shape[axis];
    const intptr_t start = first * stage->stride - stage->before;
    const intptr_t stop = (end - 1) * stage->stride - stage->before + stage->extent;
    const intptr_t low = least(most(start, 0), height), high = most(low, least(stop, height));
    const SotStatus status = index ? keep_rows(pass, index - 1, low, high) : SOT_DONE;
    if (status != SOT_DONE) return status;

    SotArray arrays[MOST_ARRAYS];
    int64_t options[MOST_OPTIONS];
    memcpy(arrays, stage->call.arrays, count * sizeof *arrays);
    memcpy(options, stage->call.options, stage->call.option_count * sizeof *options);
    for (int i = 0; i < count; i++) {
        SotArray *array = &arrays[i];
        const bool is_operand = i == 1 && stage->kind != OF_ROWS;
        if (!array->ndim || (is_operand && stage->kind == OF_FILTERS)) continue;
        if (i == 0 && index) place(array, pass, index - 1, low, high);
        else if (i == count - 1 && index + 1 < job->count) place(array, pass, index, first, end);
        else {
            take_item(array, axis, pass->item);
            if (!is_operand) take_rows(array, axis, i ? first : low, i ? end : high);
        }
        if (stage->kind == OF_ROWS) drop_batch_axes(array, axis);
    }
    if (stage->kind == OF_FILTERS) ((Filter *)options)->before[0] = most(0, low - start);
    SotCall call = stage->call;
    call.arrays = arrays, call.options = options;
    return stage->routine(&call);
}

static SotStatus keep_rows(Pass *pass, int index, intptr_t first, intptr_t end) {
    const Stage *stage = &pass->job->stages[index];
    const intptr_t kept = most(0, pass->end[index] - first);
    char *const room = pass->room + stage->room;
    if (kept)
        memmove(room, room + (first - pass->first[index]) * stage->row_bytes,
                kept * stage->row_bytes);
    pass->first[index] = first, pass->end[index] = most(end, first + kept);
    return first + kept < end ? compute_rows(pass, index, first + kept, end) : SOT_DONE;
}

static void run_units(void *context, int task, int thread) {
    Job *job = context;
    char *room = sot_scratch(FOR_CHAIN, job->bytes);
    SotStatus status = room ? SOT_DONE : SOT_OUT_OF_MEMORY;
    for (intptr_t unit = job->units * task / job->tasks;
         unit < job->units * (task + 1) / job->tasks; unit++) {
        Pass pass = {job, room, unit / job->parts};
        const intptr_t start = unit % job->parts * job->rows / job->parts;
        const intptr_t rows = (unit % job->parts + 1) * job->rows / job->parts - start;
        const intptr_t bands = parts_of(rows, job->band);
        for (intptr_t i = 0; i < bands && status == SOT_DONE; i++)
            status = compute_rows(&pass, job->count - 1, start + i * rows / bands,
                                  start + (i + 1) * rows / bands);
    }
    if (status != SOT_DONE) job->status = status;
}

static void read_stages(const SotCall *call, Job *job) {
    const int64_t *option = call->options;
    const SotArray *arrays = call->arrays;
    for (; option < call->options + call->option_count; job->count++) {
        Stage *stage = &job->stages[job->count];
        *stage = (Stage){option[0], (SotRoutine)(intptr_t)option[1],
                         {arrays, option + 4, option[2], option[3], call->level, &serial}, 1, 0, 1};
        const Filter *f = (const Filter *)stage->call.options;
        if (stage->kind == OF_FILTERS) {
            stage->stride = f->stride[0], stage->before = f->before[0];
            stage->extent = (f->size[0] - 1) * f->dilation[0] + 1;
        }
        arrays += option[2], option += 4 + option[3];
        const SotArray *result = result_of(stage);
        job->axis = stage->kind == OF_FILTERS ? 1 : result->ndim - 2;
        stage->row_bytes = result->itemsize;
        for (int axis = job->axis + 1; axis < result->ndim; axis++)
            stage->row_bytes *= result->shape[axis];
    }
}

/* Finds room for each result, for bands of this many rows. Returns the bytes in all. */
static intptr_t lay_out(Job *job, intptr_t rows) {
    intptr_t bytes = 0;
    for (Stage *stage = job->stages + job->count - 2; stage >= job->stages; stage--) {
        rows = least((rows - 1) * stage[1].stride + stage[1].extent,
                     result_of(stage)->shape[job->axis]);
        stage->room = bytes;
        bytes += round_up(rows * stage->row_bytes, LINE);
    }
    return bytes;
}

SotStatus sot_chain(const SotCall *call) {
    Job job = {0};
    read_stages(call, &job);
    const Stage *last = &job.stages[job.count - 1];
    intptr_t items = 1;
    for (int axis = 0; axis < job.axis; axis++) items *= result_of(last)->shape[axis];
    job.rows = result_of(last)->shape[job.axis];
    if (!items || !job.rows || !last->row_bytes) return SOT_DONE;

    job.band = last->kind == OF_FILTERS ? 1 : least(LEAST_MATRIX_ROWS, job.rows);
    while (job.band < job.rows && lay_out(&job, job.band + 1) <= BAND_BYTES) job.band++;
    int threads = call->pool->threads_for(8 * items * lay_out(&job, job.rows), INT32_MAX);
    if (threads > items * most(1, job.rows / LEAST_SHARED_ROWS)) {
        /* With too few rows to share, each stage does them all, on the threads that it wants. */
        for (int i = 0; i < job.count; i++) job.stages[i].call.pool = call->pool;
        job.band = job.rows, threads = 1;
    }
    job.bytes = lay_out(&job, job.band);
    /* Items are cut until the threads have equal shares, or so many that it hardly matters. */
    for (job.parts = 1; items * job.parts % threads && items * job.parts < 8 * threads;)
        job.parts++;
    job.parts = least(job.parts, job.rows);
    job.units = items * job.parts;
    job.tasks = least(job.units, 16 * threads);
    call->pool->parallel(run_units, &job, job.tasks, threads);
    return job.status;
}
