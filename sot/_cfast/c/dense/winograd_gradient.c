/* The weights' gradient of a 3 x 3 convolution of float32, in a quarter of the multiplications. */
#include <stdatomic.h>

#include "convolution.h"
#include "scratch.h"

/* With fewer blocks of weights, the patches are summed in parts. Threads have no say in that. */
#define LEAST_TASKS 12

typedef struct {
    _Alignas(64) char image[PANEL_OF_POINTS(MOST_PATCHES)];
    char gradient[BLOCK_OF_POINTS], sums[PANEL_OF_POINTS(CHANNELS)];
    const char *pixels[MOST_PATCHES * POINTS];
} Room;

typedef struct {
    const Loops *loops;
    Sweep image, gradient;
    intptr_t patches, runs, ins, outs, panels, blocks, blocks_each, parts;
    char *result, *later_parts;
    atomic_bool lacks_memory;
} Job;

static Job describe(const Sweep *sweep) {
    const intptr_t *shape = sweep->to->shape;
    Job job = {.patches = shape[0] * parts_of(shape[1], 4) * parts_of(shape[2], 4),
               .ins = sweep->from->shape[3], .outs = shape[3]};
    job.runs = parts_of(job.patches, MOST_PATCHES);
    job.panels = parts_of(job.ins, COLUMNS), job.blocks = parts_of(job.outs, CHANNELS);
    job.parts = least(job.runs, parts_of(LEAST_TASKS, job.panels * job.blocks));
    return job;
}

static size_t part_bytes(const Job *job) { return job->outs * 9 * job->ins * sizeof(float); }

size_t sot_winograd_gradient_room(const Sweep *sweep) {
    const Job job = describe(sweep);
    return (job.parts - 1) * part_bytes(&job);
}

static void sum_block(const Job *job, intptr_t part, intptr_t panel, intptr_t block,
                      bool has_image, Room *room) {
    const Loops *loops = job->loops;
    const intptr_t bytes = least(COLUMNS, job->ins - panel * COLUMNS) * sizeof(float);
    const Points sums = {room->sums, least(CHANNELS, job->outs - block * CHANNELS)};
    const intptr_t pairs = parts_of(job->patches, 2), first_run = job->runs * part / job->parts;
    for (intptr_t run = first_run; run < job->runs * (part + 1) / job->parts; run++) {
        const intptr_t first = pairs * run / job->runs * 2;
        const intptr_t patches = pairs * (run + 1) / job->runs * 2 - first;
        const Points image = {room->image, patches}, gradient = {room->gradient, patches};
        if (!has_image) {
            sot_list_windows(&job->image, first, patches, room->pixels);
            loops->image_to_panel(room->pixels, panel * PANEL, bytes, image);
        }
        sot_list_windows(&job->gradient, first, patches, room->pixels);
        loops->gradient_to_block(room->pixels, block * CHANNELS * sizeof(float),
                                 sums.patches * sizeof(float), gradient);
        loops->correlate_points(gradient, image, bytes, sums, run > first_run);
    }
    const intptr_t tap_stride = job->ins * sizeof(float);
    char *to = part ? job->later_parts + (part - 1) * part_bytes(job) : job->result;
    loops->to_taps(sums, bytes, to + block * CHANNELS * 9 * tap_stride + panel * PANEL, tap_stride);
}

static void run_task(void *context, int task, int thread) {
    Job *job = context;
    Room *room = sot_scratch(FOR_TASK, sizeof *room);
    if (!room) job->lacks_memory = true;
    const intptr_t across = parts_of(job->blocks, job->blocks_each);
    const intptr_t first = task / job->panels % across * job->blocks_each;
    for (intptr_t i = first; room && i < least(first + job->blocks_each, job->blocks); i++)
        sum_block(job, task / job->panels / across, task % job->panels, i, i > first, room);
}

SotStatus sot_winograd_gradient(const Product *product, const Sweep *sweep, char *room) {
    const intptr_t *shape = sweep->to->shape;
    const int64_t *before = sweep->filter.before;
    const SotArray grid = {.shape = {shape[0], parts_of(shape[1], 4), parts_of(shape[2], 4)}};
    Job job = describe(sweep);
    job.image = (Sweep){sweep->from, &grid, {{6, 6}, {4, 4}, {before[0], before[1]}, {1, 1}}};
    job.gradient = (Sweep){sweep->to, &grid, {{4, 4}, {4, 4}, {0, 0}, {1, 1}}};
    job.image.zeros = job.gradient.zeros = sweep->zeros;
    job.loops = product->loops, job.result = product->epilogue.lanes[0].at, job.later_parts = room;
    const intptr_t all = job.parts * job.panels * job.blocks;
    const double terms = (double)POINTS * job.patches * job.ins * job.outs;
    const int threads = sot_product_threads(product->call, job.loops, terms, all);
    /* Blocks can share the image's points if those are made only once. */
    job.blocks_each = job.runs > job.parts ? 1 : most(1, least(all / (4 * threads), 4));
    const int tasks = job.parts * job.panels * parts_of(job.blocks, job.blocks_each);
    product->call->pool->parallel(run_task, &job, tasks, threads);
    if (job.lacks_memory) return SOT_OUT_OF_MEMORY;
    sot_add_parts(job.loops, job.result, room, job.parts - 1, part_bytes(&job), part_bytes(&job));
    return SOT_DONE;
}
