/* The order in which a kernel visits its blocks, and how threads share them.
 *
 * The index space is seen as [outer][reduced][inner]. Each walk below cuts it into units that
 * are independent and whose results do not depend on how many threads there are. */
#include <stdlib.h>
#include <string.h>

#include "block.h"
#include "threads.h"

#define LONG_ROW 96 /* from here on, visiting rows one by one beats gathering several */
#define ROWS_READ_AT_ONCE 8
#define SHORT_ROW 32 /* up to here, a call of NumPy's loop for each row costs more than its work */
#define TILE_ROWS 32
#define STEPS_PER_ASKING 64 /* a worker that asks the alarm takes a cache line from the caller */
#define MAX_SPLITS 6
#define STACK_BYTES 8192

typedef struct Walk Walk;
struct Walk {
    SotSweep sweep;
    void (*visit)(const Walk *walk, SotLane *lanes, intptr_t unit);
    intptr_t outer, reduced, inner;
    intptr_t skipped_results; /* by starting past the first row */
    intptr_t units, tasks;
    intptr_t span;   /* elements, rows or columns in a unit */
    intptr_t pieces; /* units in a row */
    intptr_t height; /* of a tile */
    SotSixteenBytes *partials;
    char *memory;
};

static intptr_t min(intptr_t a, intptr_t b) { return a < b ? a : b; }
static intptr_t divide_up(intptr_t a, intptr_t b) { return (a + b - 1) / b; }

#define EACH_REDUCTION(walk, r)                                  \
    for (const SotReduction *r = (walk)->sweep.kernel->reductions; \
         r < (walk)->sweep.kernel->reductions + (walk)->sweep.kernel->reduction_count; r++)

static char *result_at(const Walk *walk, const SotReduction *r, intptr_t index) {
    return walk->sweep.run->buffers[r->buffer] + (walk->skipped_results + index) * r->itemsize;
}

/* out = combine(out, in), for `count` values of each or, with a step of 0, into one. */
static void combine(const SotReduction *r, char *out, intptr_t step, char *in, intptr_t count) {
    char *args[] = {out, in, out};
    intptr_t steps[] = {step, r->itemsize, step};
    r->combine(args, &count, steps, r->combine_data);
}

static void reduce_rows(const Walk *walk, const SotReduction *r, char *out, char *in,
                        intptr_t rows, intptr_t width) {
    if (r->sums) r->sums->sum_rows(out, in, rows, width);
    else if (width > SHORT_ROW || !r->fold || !r->fold(out, in, rows, width, width, 1, true))
        for (; rows--; out += r->itemsize, in += width * r->itemsize) {
            memcpy(out, in, r->itemsize);
            if (width > 1) combine(r, out, 0, in + r->itemsize, width - 1);
        }
    sot_collect_errors(&walk->sweep, r->note);
}

static void accumulate_rows(const Walk *walk, const SotReduction *r, char *out, char *in,
                            intptr_t rows, intptr_t width, bool first) {
    const intptr_t bytes = width * r->itemsize, pitch = walk->inner;
    if (r->sums) {
        if (first) memset(out, 0, bytes);
        r->sums->add_rows(out, in, rows, width, pitch);
    } else if (width > SHORT_ROW || !r->fold || !r->fold(out, in, width, 1, rows, pitch, first)) {
        if (first) memcpy(out, in, bytes);
        for (intptr_t row = first; row < rows; row++)
            combine(r, out, r->itemsize, in + row * pitch * r->itemsize, width);
    }
    sot_collect_errors(&walk->sweep, r->note);
}

/* No reduction: a unit is a piece of a long row, or several short rows. */
static void visit_elements(const Walk *walk, SotLane *lanes, intptr_t unit) {
    intptr_t row = unit / walk->pieces, column = unit % walk->pieces * walk->span;
    sot_evaluate(&walk->sweep, lanes, row * walk->inner + column,
                 min(walk->span, walk->inner - column));
}

/* With a transposed operand, a unit is a tile of `height` rows and `span` columns. */
static void visit_tile(const Walk *walk, SotLane *lanes, intptr_t unit) {
    const SotSweep *sweep = &walk->sweep;
    const int last = sweep->ndim - 1, across = sweep->across;
    intptr_t index[SOT_MAX_DIMS];
    for (int axis = last; axis >= 0; axis--) {
        const intptr_t step = axis == last ? walk->span : axis == across ? walk->height : 1;
        const intptr_t steps = divide_up(sweep->shape[axis], step);
        index[axis] = unit % steps * step;
        unit /= steps;
    }
    sot_evaluate_tile(sweep, lanes, index, min(walk->height, sweep->shape[across] - index[across]),
                      min(walk->span, sweep->shape[last] - index[last]));
}

/* A unit is `span` whole slices of [reduced][inner], which fit in a block together. */
static void visit_slices(const Walk *walk, SotLane *lanes, intptr_t unit) {
    const intptr_t first = unit * walk->span, count = min(walk->span, walk->outer - first);
    const intptr_t slice = walk->reduced * walk->inner;
    sot_evaluate(&walk->sweep, lanes, first * slice, count * slice);
    EACH_REDUCTION(walk, r) {
        char *in = lanes[r->lane].at;
        if (walk->inner == 1)
            reduce_rows(walk, r, result_at(walk, r, first), in, count, walk->reduced);
        else
            for (intptr_t i = 0; i < count; i++)
                accumulate_rows(walk, r, result_at(walk, r, (first + i) * walk->inner),
                                in + i * slice * r->itemsize, walk->reduced, walk->inner, true);
    }
}

/* Reducing across rows: a unit is `span` columns of one slice, added up from top to bottom. */
static void visit_columns(const Walk *walk, SotLane *lanes, intptr_t unit) {
    const intptr_t slice = unit / walk->pieces, column = unit % walk->pieces * walk->span;
    const intptr_t width = min(walk->span, walk->inner - column);
    const SotSweep *sweep = &walk->sweep;
    const bool rows_adjoin =
        width == walk->inner && (width < LONG_ROW || sweep->ndim == 1 || sweep->joins_rows);
    /* With nothing to compute or gather, rows are taken where they lie. */
    const bool only_reads = sweep->all_direct && !sweep->kernel->op_count;
    const intptr_t at_once = rows_adjoin ? sweep->block / width : only_reads ? ROWS_READ_AT_ONCE : 1;
    for (intptr_t row = 0, steps = 0; row < walk->reduced; row += at_once) {
        if (++steps % STEPS_PER_ASKING == 0 && sot_interrupted(sweep->run)) return;
        const intptr_t rows = min(at_once, walk->reduced - row);
        sot_evaluate(&walk->sweep, lanes, (slice * walk->reduced + row) * walk->inner + column,
                     rows * width);
        EACH_REDUCTION(walk, r)
        accumulate_rows(walk, r, result_at(walk, r, slice * walk->inner + column),
                        lanes[r->lane].at, rows, width, row == 0);
    }
}

static void join_halves(const Walk *walk, SotSixteenBytes *left, SotSixteenBytes *right) {
    EACH_REDUCTION(walk, r) {
        combine(r, (char *)left++, 0, (char *)right++, 1);
        sot_collect_errors(&walk->sweep, r->note);
    }
}

static void reduce_range(const Walk *walk, SotLane *lanes, intptr_t start, intptr_t count,
                         SotSixteenBytes *out) {
    if (count <= walk->sweep.block) {
        sot_evaluate(&walk->sweep, lanes, start, count);
        EACH_REDUCTION(walk, r) reduce_rows(walk, r, (char *)out++, lanes[r->lane].at, 1, count);
        return;
    }
    _Alignas(16) SotSixteenBytes right[walk->sweep.kernel->reduction_count];
    const intptr_t half = sot_pairwise_half(count);
    reduce_range(walk, lanes, start, half, out);
    if (walk->sweep.kernel->decisive == (*(char *)out != 0) || sot_interrupted(walk->sweep.run))
        return;
    reduce_range(walk, lanes, start + half, count - half, right);
    join_halves(walk, out, right);
}

static void store_row(const Walk *walk, intptr_t row, const SotSixteenBytes *values) {
    EACH_REDUCTION(walk, r) memcpy(result_at(walk, r, row), values++, r->itemsize);
}

/* Reducing along long rows: a unit is one of `pieces` subtrees of NumPy's pairwise order. */
static void visit_subtree(const Walk *walk, SotLane *lanes, intptr_t unit) {
    const int reductions = walk->sweep.kernel->reduction_count;
    intptr_t start = unit / walk->pieces * walk->reduced, count = walk->reduced;
    for (intptr_t branch = walk->pieces / 2; branch; branch /= 2) {
        intptr_t half = sot_pairwise_half(count);
        if (unit & branch) start += half, count -= half;
        else count = half;
    }
    _Alignas(16) SotSixteenBytes whole[reductions];
    reduce_range(walk, lanes, start, count,
                 walk->pieces > 1 ? walk->partials + unit * reductions : whole);
    if (walk->pieces == 1) store_row(walk, unit, whole);
}

static void join_subtrees(const Walk *walk) {
    const int reductions = walk->sweep.kernel->reduction_count;
    sot_collect_errors(&walk->sweep, -1);
    for (intptr_t row = 0; row < walk->outer; row++) {
        SotSixteenBytes *parts = walk->partials + row * walk->pieces * reductions;
        for (intptr_t gap = 1; gap < walk->pieces; gap *= 2)
            for (intptr_t left = 0; left < walk->pieces; left += 2 * gap)
                join_halves(walk, parts + left * reductions, parts + (left + gap) * reductions);
        store_row(walk, row, parts);
    }
}

static void cut_rows(Walk *walk, intptr_t pieces) {
    walk->span = min(divide_up(divide_up(walk->inner, pieces), 16) * 16, walk->sweep.block);
    walk->pieces = divide_up(walk->inner, walk->span);
    walk->units = walk->outer * walk->pieces;
}

static void choose_tile_walk(Walk *walk) {
    const SotSweep *sweep = &walk->sweep;
    const intptr_t rows = sweep->shape[sweep->across], columns = sweep->shape[sweep->ndim - 1];
    walk->visit = visit_tile;
    walk->span = min(columns, sweep->block / min(rows, TILE_ROWS) / 8 * 8);
    walk->height = sweep->block / walk->span / 8 * 8;
    walk->units = sweep->size / rows / columns * divide_up(rows, walk->height) *
                  divide_up(columns, walk->span);
}

static void choose_element_walk(Walk *walk, int threads) {
    const SotSweep *sweep = &walk->sweep;
    const intptr_t row = sweep->shape[sweep->ndim - 1];
    walk->visit = visit_elements;
    const bool joins_rows = sweep->joins_rows || (sweep->only_copies && sweep->streams[1].direct);
    if (row >= LONG_ROW && !(joins_rows && sweep->ndim > 1 && row <= sweep->block)) {
        walk->outer = sweep->size / row;
        walk->inner = row;
        const intptr_t multiple = walk->outer == 1 ? threads : 1; /* for equal shares */
        cut_rows(walk, divide_up(row, sweep->block * multiple) * multiple);
    } else {
        walk->inner = sweep->size;
        walk->span = sweep->block / row * row;
        walk->units = walk->pieces = divide_up(sweep->size, walk->span);
    }
}

static void choose_reduction_walk(Walk *walk, int threads) {
    const SotSweep *sweep = &walk->sweep;
    const SotKernel *kernel = sweep->kernel;
    walk->outer = walk->reduced = walk->inner = walk->pieces = 1;
    for (int axis = 0; axis < kernel->ndim; axis++)
        *(axis < kernel->reduced_from ? &walk->outer
          : axis < kernel->reduced_to ? &walk->reduced
                                      : &walk->inner) *= sweep->lengths[axis];
    walk->skipped_results = sweep->first_row * (walk->outer / sweep->lengths[0]) * walk->inner;
    const intptr_t slice = walk->reduced * walk->inner;
    const bool row_by_row =
        sweep->ndim > 1 && sweep->shape[sweep->ndim - 1] >= LONG_ROW && !sweep->joins_rows;
    if (slice <= sweep->block && !(row_by_row && walk->inner >= LONG_ROW)) {
        walk->visit = visit_slices;
        walk->span = row_by_row && slice >= LONG_ROW ? 1 : sweep->block / slice;
        walk->units = divide_up(walk->outer, walk->span);
    } else if (walk->inner > 1) {
        intptr_t pieces = divide_up(walk->inner, sweep->block);
        if (walk->outer * pieces < threads && walk->inner >= threads * LONG_ROW) pieces = threads;
        walk->visit = visit_columns;
        cut_rows(walk, pieces);
    } else {
        walk->visit = visit_subtree;
        while (threads > 1 && walk->outer * walk->pieces < threads * SOT_TASKS_PER_THREAD &&
               walk->pieces < 1 << MAX_SPLITS && walk->reduced / walk->pieces > 4 * sweep->block)
            walk->pieces *= 2;
        walk->units = walk->outer * walk->pieces;
    }
}

static void run_task(void *context, int task, int thread) {
    const Walk *walk = context;
    SotLane *lanes = (SotLane *)(walk->memory + thread * walk->sweep.thread_bytes);
    sot_prepare_lanes(&walk->sweep, lanes);
    sot_collect_errors(&walk->sweep, -1);
    const intptr_t end = walk->units * (task + 1) / walk->tasks;
    for (intptr_t unit = walk->units * task / walk->tasks; unit < end; unit++) {
        if ((!thread || unit % STEPS_PER_ASKING == 0) && sot_interrupted(walk->sweep.run)) return;
        walk->visit(walk, lanes, unit);
    }
}

static int walk_blocks(Walk *walk, bool alone) {
    SotSweep *sweep = &walk->sweep;
    const SotKernel *kernel = sweep->kernel;
    _Alignas(64) char on_stack[STACK_BYTES];
    if (sweep->size <= sweep->block && sweep->thread_bytes <= STACK_BYTES &&
        !kernel->reduction_count) {
        sot_prepare_lanes(sweep, (SotLane *)on_stack);
        sot_collect_errors(sweep, -1);
        sot_evaluate(sweep, (SotLane *)on_stack, 0, sweep->size);
        return 0;
    }
    intptr_t threads = alone ? 1 : sot_threads_for(sweep->size * kernel->cost, sweep->size);
    if (kernel->reduction_count) choose_reduction_walk(walk, threads);
    else if (sweep->across >= 0 && sweep->size > sweep->block) choose_tile_walk(walk);
    else choose_element_walk(walk, threads);
    threads = min(threads, walk->units);
    walk->tasks = min(walk->units, sot_tasks_for(sweep->size * kernel->cost, threads));

    const bool has_partials = walk->visit == visit_subtree && walk->pieces > 1;
    intptr_t bytes = threads * sweep->thread_bytes;
    if (has_partials) bytes += walk->units * kernel->reduction_count * sizeof(SotSixteenBytes);
    char *on_heap = NULL;
    if (bytes > STACK_BYTES && !(on_heap = malloc(bytes + 63))) return -1;
    walk->memory = on_heap ? on_heap + (-(uintptr_t)on_heap & 63) : on_stack;
    walk->partials = (SotSixteenBytes *)(walk->memory + threads * sweep->thread_bytes);
    sot_parallel(run_task, walk, walk->tasks, threads);
    if (has_partials) join_subtrees(walk);
    free(on_heap);
    return 0;
}

int sot_run_kernel(const SotKernel *kernel, SotRun *run, const SotRows *rows) {
    const SotDetour *detour = __atomic_load_n(&kernel->detour, __ATOMIC_ACQUIRE);
    if (detour) return detour->run(kernel, run, rows);
    enum { FEW = 32 };
    SotStream few[FEW];
    SotWrap few_wraps[FEW][SOT_MAX_DIMS];
    bool out_of_bounds = false;
    Walk walk;
    SotSweep *sweep = &walk.sweep;
    sweep->kernel = kernel;
    sweep->run = run;
    sweep->first_row = rows ? rows->first : 0;
    sweep->size = 1;
    for (int axis = 0; axis < kernel->ndim; axis++)
        sweep->size *= sweep->lengths[axis] =
            rows && !axis ? rows->count : run->ints[kernel->shape[axis]];
    if (!sweep->size) return 0;
    const int operands = kernel->operand_count;
    sweep->streams = operands <= FEW ? few : malloc(operands * (sizeof *few + sizeof *few_wraps));
    if (!sweep->streams) return -1;
    sweep->wraps = operands <= FEW ? few_wraps : (void *)(sweep->streams + operands);
    sweep->out_of_bounds = &out_of_bounds;
    sot_plan_sweep(sweep);
    int status = walk_blocks(&walk, (rows && !rows->is_shared) || kernel->one_thread);
    if (sweep->streams != few) free(sweep->streams);
    return out_of_bounds ? -1 : status;
}
