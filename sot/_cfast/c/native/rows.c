#include "rows.h"

#include <stdlib.h>
#include <string.h>

#define LONGEST_ROW 65536 /* elements; tier 1 can cut rows, for its threads and for the cache */
#define SHORT_ROW 64       /* tier 1 joins shorter ones for NumPy's loops, even where they are rolled */
#define STRETCH 16384
#define SAVED_BYTES 8192 /* in a stretch, which leaves most of L1 to the operands */

typedef struct {
    const SotNativeKernel *native;
    SotRun *run;
    char **data;
    const i64 *numbers;
    int data_count, is_divisible, has_failed;
    i64 first, count, row, tasks;
} Job;

/* Cuts this axis and the later ones wherever a rolled operand wraps. */
static int run_pieces(const Job *job, char *const *data, i64 *numbers, int axis, i64 first,
                      i64 last, Run *run) {
    const SotKernel *kernel = &job->native->plain;
    if (axis == kernel->ndim) return job->native->rows(data, numbers, first, last, run);
    const i64 size = job->numbers[axis], stop = axis ? size : last;
    char *moved[job->data_count + 1];
    memcpy(moved, data, sizeof moved);
    for (i64 start = axis ? 0 : first, end; start < stop; start = end) {
        end = stop;
        for (int i = 0; i < kernel->operand_count; i++) {
            const int32_t *shifts = kernel->operands[i].shifts;
            const i64 from = floor_modulo(start - (shifts ? job->run->ints[shifts[axis]] : 0), size);
            if (end > start + size - from) end = start + size - from;
            moved[i] = data[i] + (axis ? from : from - start) * numbers[(i + 1) * kernel->ndim + axis];
        }
        if (axis) numbers[axis] = end - start;
        if (!run_pieces(job, moved, numbers, axis + 1, axis ? first : start, axis ? last : end, run))
            return 0;
    }
    return 1;
}

static int run_stretch(const Job *job, char *const *data, i64 first, i64 last, Run *run) {
    const SotKernel *kernel = &job->native->plain;
    if (!kernel->has_rolls) return job->native->rows(data, job->numbers, first, last, run);
    i64 numbers[(kernel->operand_count + 1) * kernel->ndim];
    return run_pieces(job, data, memcpy(numbers, job->numbers, sizeof numbers), 0, first, last, run);
}

static void run_task(void *context, int task, int thread) {
    Job *job = context;
    const SotNativeKernel *native = job->native;
    const i64 end = job->first + job->count * (task + 1) / job->tasks;
    const i64 stretch = native->saved_bytes ? SAVED_BYTES / native->saved_bytes : STRETCH;
    i64 first = job->first + job->count * task / job->tasks, step = end - first;
    if (job->is_divisible && step * job->row > stretch)
        step = stretch > job->row ? stretch / job->row : 1;

    _Alignas(64) char on_stack[SAVED_BYTES + 1024];
    const size_t bytes = (step * job->row + 16) * native->saved_bytes;
    char *data[job->data_count + 1], *saved = bytes > sizeof on_stack ? malloc(bytes) : on_stack;
    for (int i = 0; i < job->data_count; i++) data[i] = job->data[i];
    data[job->data_count] = saved;
    Run run;
    run.watched = job->run->watched, run.raised = sot_errors_raised;
    while (saved && first < end) {
        const i64 last = first + step < end ? first + step : end;
        if (!run_stretch(job, data, first, last, &run)) break;
        first = last < end && !thread && sot_interrupted(job->run) ? end : last;
    }
    if (saved != on_stack) free(saved);
    if (first == end) return;
    const SotRows rest = {first, end - first};
    if (native->run_kernel(&native->plain, job->run, job->is_divisible ? &rest : NULL))
        job->has_failed = 1;
}

static int run_natively(const SotKernel *kernel, SotRun *run, const SotRows *rows) {
    const SotNativeKernel *native = (const SotNativeKernel *)kernel->detour;
    const int ndim = kernel->ndim, operands = kernel->operand_count;
    const int tables = native->table_count;
    i64 numbers[(operands + 1) * ndim + tables * 2 * SOT_MAX_ARGS];
    char *data[operands + kernel->reduction_count + tables + native->borrowed_count];
    Job job = {native, run, data, numbers, .row = 1};
    for (int axis = 0; axis < ndim; axis++) numbers[axis] = run->ints[kernel->shape[axis]];
    for (int axis = 1; axis < ndim; axis++) job.row *= numbers[axis];
    job.first = rows ? rows->first : 0, job.count = rows ? rows->count : numbers[0];
    job.is_divisible = !kernel->reduction_count || kernel->reduced_from;
    const i64 size = job.count * job.row, work = size * kernel->cost;
    const int threads = rows && !rows->is_shared ? 1 : native->pool->threads_for(work, size);
    const bool has_few_rows = threads > (job.is_divisible ? job.count : 1); /* tier 1 cuts them */
    const bool has_short_rows =
        kernel->has_rolls && native->borrowed_count && run->ints[kernel->shape[ndim - 1]] < SHORT_ROW;
    /* An underflow leaves no infinity behind, so native code would miss it. */
    if (!*native->is_allowed || (run->watched & SOT_FP_UNDERFLOW && kernel->has_notes) || !size ||
        has_few_rows || has_short_rows || (job.is_divisible ? job.row : size) > LONGEST_ROW)
        return native->run_kernel(&native->plain, run, rows);

    for (int i = 0; i < operands; i++) {
        const SotOperand *operand = &kernel->operands[i];
        data[job.data_count++] = run->buffers[operand->buffer] + run->ints[operand->offset];
        for (int axis = 0; axis < ndim; axis++)
            numbers[(i + 1) * ndim + axis] = run->ints[operand->strides[axis]];
    }
    for (int i = 0; i < kernel->reduction_count; i++)
        data[job.data_count++] = run->buffers[kernel->reductions[i].buffer];
    i64 *layout = numbers + (operands + 1) * ndim;
    for (const SotOp *op = kernel->ops; tables && op < kernel->ops + kernel->op_count; op++) {
        if (op->kind != SOT_OP_TAKE) continue;
        data[job.data_count++] = run->buffers[op->table[0]] + run->ints[op->table[1]];
        for (int i = 2; i < 2 * op->count; i++) *layout++ = run->ints[op->table[i]];
    }
    for (int i = 0; i < native->borrowed_count; i++) data[job.data_count++] = native->borrowed[i];

    job.tasks = sot_tasks_for(work, threads);
    if (threads == 1) run_task(&job, 0, 0);
    else native->pool->parallel(run_task, &job, job.tasks, threads);
    return -job.has_failed;
}

void sot_divert(SotKernel *kernel, SotNativeKernel *native) {
    native->plain = *kernel, native->plain.detour = NULL;
    for (int i = 0; i < kernel->op_count; i++) native->table_count += kernel->ops[i].kind == SOT_OP_TAKE;
    native->detour.run = run_natively;
    __atomic_store_n(&kernel->detour, &native->detour, __ATOMIC_RELEASE);
}
