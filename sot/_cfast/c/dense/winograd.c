/* 3 x 3 convolutions of float32 in a quarter of the multiplications. */
#include <stdatomic.h>

#include "convolution.h"
#include "scratch.h"

#define MOST_PANELS 2

typedef struct {
    _Alignas(64) char weights[9 * CHANNELS * PANEL];
    char points[BLOCK_OF_POINTS];
    char sums[MOST_PANELS * PANEL_OF_POINTS(MOST_PATCHES)];
    char results[PATCH_RESULTS + 1][PANEL];
    const char *pixels[MOST_PATCHES * POINTS];
} Room;

typedef struct {
    const Product *product;
    const Sweep *sweep;
    SotArray grid; /* its shape counts patches */
    Sweep patching;
    intptr_t patches, panels, patch_blocks, panel_blocks;
    atomic_bool lacks_memory;
    Lines lines;
} Job;

typedef struct {
    intptr_t first_patch, patches, first_panel, end_panel;
} Part;

static Part find_part(const Job *job, intptr_t task) {
    const intptr_t down = job->patch_blocks, across = job->panel_blocks;
    const bool by_patches = job->patches > 8 * job->panels;
    const intptr_t i = by_patches ? task / across : task % down,
                   j = by_patches ? task % across : task / down;
    const intptr_t first = i * job->patches / down;
    return (Part){first, (i + 1) * job->patches / down - first, j * job->panels / across,
                  (j + 1) * job->panels / across};
}

static Stretch find_stretch(const Job *job, intptr_t channel, intptr_t panel) {
    const intptr_t channels = least(CHANNELS, job->sweep->from->shape[3] - channel);
    return (Stretch){job->product->b.data, 9 * channel, 9 * channels, panel * COLUMNS,
                     least(COLUMNS, job->sweep->to->shape[3] - panel * COLUMNS)};
}

static const char *next_stretch(const Job *job, int task, Part part, intptr_t channel,
                                intptr_t panel) {
    if (++panel == part.end_panel) panel = part.first_panel, channel += CHANNELS;
    if (channel >= job->sweep->from->shape[3]) {
        if (task + 1 == job->patch_blocks * job->panel_blocks) return NULL;
        panel = find_part(job, task + 1).first_panel, channel = 0;
    }
    return sot_start_of(job->product, find_stretch(job, channel, panel));
}

static void finish_panel(const Job *job, Part part, intptr_t panel, Points sums, Room *room) {
    const Loops *loops = job->product->loops;
    const intptr_t *shape = job->sweep->to->shape, *grid = job->grid.shape;
    const intptr_t bytes = find_stretch(job, 0, panel).columns * sizeof(float);
    for (intptr_t i = 0, patch = part.first_patch; i < part.patches; i++, patch++) {
        const intptr_t image = patch / grid[2] / grid[1];
        const intptr_t top = patch / grid[2] % grid[1] * 4, left = patch % grid[2] * 4;
        char *results[PATCH_RESULTS], **result = results;
        intptr_t places[PATCH_RESULTS], rows = 0;
        for (intptr_t y = top; y < top + 4; y++)
            for (intptr_t x = left; x < left + 4; x++) {
                const bool is_inside = y < shape[1] && x < shape[2];
                *result++ = room->results[is_inside ? rows : PATCH_RESULTS];
                if (is_inside) places[rows++] = (image * shape[1] + y) * shape[2] + x;
            }
        prefetch_lanes(&job->product->epilogue, places, rows, panel * PANEL, PANEL);
        loops->from_points(sums, i, bytes, results);
        loops->finish(&job->product->epilogue, room->results[0], places, rows, panel * PANEL,
                      bytes);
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
    const Points points = {room->points, most(part.patches, FEW_PATCHES)};
    sot_list_windows(&job->patching, part.first_patch, points.patches, room->pixels);
    for (intptr_t channel = 0; channel < all_channels; channel += CHANNELS) {
        const intptr_t channels = least(CHANNELS, all_channels - channel);
        loops->to_points(room->pixels, channel * sizeof(float), channels * sizeof(float), points);
        char *sums = room->sums;
        for (intptr_t panel = part.first_panel; panel < part.end_panel; panel++) {
            const Stretch stretch = find_stretch(job, channel, panel);
            Ahead ahead = {&job->lines, next_stretch(job, task, part, channel, panel)};
            loops->multiply_points(points, channels, sot_strips(product, stretch, room->weights),
                                   stretch.columns * sizeof(float), job->sweep->is_backward, sums,
                                   channel > 0, &ahead);
            if (channel + channels == all_channels)
                finish_panel(job, part, panel, (Points){sums, points.patches}, room);
            sums += PANEL_OF_POINTS(points.patches);
        }
    }
}

SotStatus sot_winograd(const Product *product, const Sweep *sweep) {
    const intptr_t *shape = sweep->to->shape;
    const int64_t *before = sweep->filter.before;
    Job job = {product, sweep, {.shape = {shape[0], parts_of(shape[1], 4), parts_of(shape[2], 4)}}};
    job.patching =
        (Sweep){sweep->from, &job.grid, {{6, 6}, {4, 4}, {0}, {1, 1}}, false, sweep->zeros};
    /* Backward is forward with the filter turned round, and what is left of a full padding. */
    for (int i = 0; i < 2; i++)
        job.patching.filter.before[i] = sweep->is_backward ? 2 - before[i] : before[i];
    job.patches = shape[0] * job.grid.shape[1] * job.grid.shape[2];
    job.panels = parts_of(shape[3], COLUMNS);
    const double terms = (double)POINTS * job.patches * shape[3] * sweep->from->shape[3];
    const int threads = sot_product_threads(product->call, product->loops, terms,
                                            job.panels * parts_of(job.patches, FEW_PATCHES));
    /* Each block of panels transforms the patches anew, and each block of patches the weights. */
    job.patch_blocks = parts_of(job.patches, MOST_PATCHES);
    job.panel_blocks = parts_of(job.panels, MOST_PANELS);
    for (intptr_t tasks;
         (tasks = job.patch_blocks * job.panel_blocks) % threads && tasks < 8 * threads;)
        if (job.panel_blocks < job.panels) job.panel_blocks++;
        else if (FEW_PATCHES * job.patch_blocks < job.patches) job.patch_blocks++;
        else break;
    sot_list_lines(product, find_stretch(&job, 0, 0), &job.lines);
    product->call->pool->parallel(run_task, &job, job.patch_blocks * job.panel_blocks, threads);
    return job.lacks_memory ? SOT_OUT_OF_MEMORY : SOT_DONE;
}
