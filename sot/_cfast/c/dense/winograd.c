/* 3 x 3 convolutions of float32 in a quarter of the multiplications.
 *
 * Weights are transformed a few channels at a time, just before their use. Transformed once and
 * kept, they would be four times the size, and reading them would take longer than the products. */
#include <stdatomic.h>

#include "convolution.h"
#include "scratch.h"

#define CHANNELS 32
#define CHANNEL_BYTES (CHANNELS * sizeof(float))
#define COLUMNS (PANEL / (intptr_t)sizeof(float))
#define MOST_PATCHES 36
#define PATCHES_FINISHED_TOGETHER 3

/* The spare line in each point's share keeps the points out of each other's cache sets. */
typedef struct {
    _Alignas(64) char weights[9 * CHANNELS * PANEL];
    char filters[POINTS][CHANNELS * PANEL + 64];
    char patches[POINTS][MOST_PATCHES * CHANNEL_BYTES + 64];
    char sums[POINTS][MOST_PATCHES * PANEL + 64];
    char results[PATCHES_FINISHED_TOGETHER * PATCH_RESULTS + 1][PANEL];
    const char *pixels[MOST_PATCHES * POINTS];
    intptr_t rows[MOST_PATCHES], depths[CHANNELS];
    Ahead ahead;
} Room;

typedef struct {
    const Product *product;
    const Sweep *sweep;
    SotArray grid; /* its shape counts patches */
    Sweep patching;
    intptr_t patches, blocks, panels;
    atomic_bool lacks_memory;
} Job;

typedef struct {
    intptr_t first, count, column;
} Part;

static Part find_part(const Job *job, intptr_t task) {
    const bool by_blocks = job->blocks >= job->panels;
    const intptr_t block = by_blocks ? task / job->panels : task % job->blocks;
    const intptr_t panel = by_blocks ? task % job->panels : task / job->blocks;
    const intptr_t first = block * job->patches / job->blocks;
    return (Part){first, (block + 1) * job->patches / job->blocks - first, panel * COLUMNS};
}

static Stretch find_stretch(const Job *job, intptr_t channel, intptr_t column) {
    const intptr_t channels = least(CHANNELS, job->sweep->from->shape[3] - channel);
    return (Stretch){job->product->b.data, 9 * channel, 9 * channels, column,
                     least(COLUMNS, job->sweep->to->shape[3] - column)};
}

static void finish_patches(const Job *job, Part part, intptr_t bytes, Room *room) {
    const Loops *loops = job->product->loops;
    const intptr_t *shape = job->sweep->to->shape, *grid = job->grid.shape;
    intptr_t places[PATCHES_FINISHED_TOGETHER * PATCH_RESULTS], rows = 0;
    char *const outside = room->results[PATCHES_FINISHED_TOGETHER * PATCH_RESULTS];
    for (intptr_t i = 0; i < part.count; i++) {
        const intptr_t patch = part.first + i, image = patch / grid[2] / grid[1];
        const intptr_t top = patch / grid[2] % grid[1] * 4, left = patch % grid[2] * 4;
        char *results[PATCH_RESULTS], **result = results;
        for (intptr_t y = top; y < top + 4; y++)
            for (intptr_t x = left; x < left + 4; x++) {
                const bool is_inside = y < shape[1] && x < shape[2];
                *result++ = is_inside ? room->results[rows] : outside;
                if (is_inside) places[rows++] = (image * shape[1] + y) * shape[2] + x;
            }
        loops->from_points(room->sums[0] + i * PANEL, sizeof room->sums[0], bytes, results);
        if ((i + 1) % PATCHES_FINISHED_TOGETHER && i + 1 < part.count) continue;
        loops->finish(&job->product->epilogue, room->results[0], places, rows,
                      part.column * sizeof(float), bytes);
        rows = 0;
    }
}

static void run_task(void *context, int task, int thread) {
    Job *job = context;
    const Product *product = job->product;
    const Loops *loops = product->loops;
    Room *room = sot_scratch(FOR_TASK, sizeof *room);
    if (!room) {
        job->lacks_memory = true;
        return;
    }
    const Part part = find_part(job, task);
    const intptr_t all_channels = job->sweep->from->shape[3];
    const intptr_t bytes = find_stretch(job, 0, part.column).columns * sizeof(float);
    sot_list_windows(&job->patching, part.first, part.count, room->pixels);
    for (int i = 0; i < MOST_PATCHES; i++) room->rows[i] = i * CHANNEL_BYTES;
    for (int i = 0; i < CHANNELS; i++) room->depths[i] = i * sizeof(float);

    for (intptr_t channel = 0; channel < all_channels; channel += CHANNELS) {
        const intptr_t channels = least(CHANNELS, all_channels - channel);
        const Strips weights = sot_strips(product, find_stretch(job, channel, part.column), room->weights);
        loops->to_points((Windows){room->pixels, part.count, POINTS}, channel * sizeof(float),
                         channels * sizeof(float), room->patches[0], CHANNEL_BYTES, sizeof room->patches[0]);
        loops->filters_to_points(weights, channels, bytes, job->sweep->is_backward, room->filters[0],
                                 sizeof room->filters[0]);
        room->ahead.count = room->ahead.taken = 0;
        if (channel + CHANNELS < all_channels)
            sot_look_ahead(product, find_stretch(job, channel + CHANNELS, part.column), &room->ahead);
        else if (task + 1 < job->blocks * job->panels)
            sot_look_ahead(product, find_stretch(job, 0, find_part(job, task + 1).column), &room->ahead);
        for (int point = 0; point < POINTS; point++) {
            Tile tile = {{room->patches[point], room->rows, room->depths, 0, channels},
                         {room->filters[point], STRIP, channels * STRIP}, room->sums[point], channel > 0};
            for (intptr_t left = part.count; left; left -= tile.a.row_count) {
                tile.a.row_count = tile_height(loops, left);
                sot_multiply_across(loops, &tile, bytes, &room->ahead);
                tile.a.rows += tile.a.row_count;
                tile.sums += tile.a.row_count * PANEL;
            }
        }
    }
    finish_patches(job, part, bytes, room);
}

SotStatus sot_winograd(const Product *product, const Sweep *sweep) {
    const intptr_t *shape = sweep->to->shape;
    const int64_t *before = sweep->filter.before;
    Job job = {product, sweep, {.shape = {shape[0], parts_of(shape[1], 4), parts_of(shape[2], 4)}}};
    job.patching = (Sweep){sweep->from, &job.grid, {{6, 6}, {4, 4}, {0}, {1, 1}}, false, sweep->zeros};
    /* Backward is forward with the filter turned round, and what is left of a full padding. */
    for (int i = 0; i < 2; i++)
        job.patching.filter.before[i] = sweep->is_backward ? 2 - before[i] : before[i];
    job.patches = shape[0] * job.grid.shape[1] * job.grid.shape[2];
    job.panels = parts_of(shape[3], COLUMNS);
    job.blocks = parts_of(job.patches, MOST_PATCHES);
    const double terms = (double)POINTS * job.patches * shape[3] * sweep->from->shape[3];
    const int threads = sot_product_threads(product->call, product->loops, terms,
                                            job.panels * parts_of(job.patches, MOST_TILE_ROWS));
    while (job.blocks * job.panels % threads && job.blocks * job.panels < 8 * threads && job.blocks < job.patches)
        job.blocks++;
    product->call->pool->parallel(run_task, &job, job.blocks * job.panels, threads);
    return job.lacks_memory ? SOT_OUT_OF_MEMORY : SOT_DONE;
}
